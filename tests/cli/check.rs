//! Whether `fp check` knows that hooks which look right really run.

use std::fs::File;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};
use crate::setup::checked;
use crate::turns::{Session, claude};

fn line_of(sandbox: &Sandbox, name: &str) -> String {
    sandbox.fp(&["check"]).stdout.lines().find(|line| line.contains(name)).unwrap().to_owned()
}

fn wired_today(slug: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.catch_up();
    sandbox.fp(&["setup", "--agents", slug]).ok();
    sandbox.pass_minutes(2);
    sandbox
}

pub fn install(sandbox: &Sandbox, program: &str, script: &str) {
    sandbox.write("../script", format!("#!/bin/sh\n{script}"));
    // Another process copies it: this one must never hold a program open for writing.
    sandbox.sh(&format!("mkdir -p ~/bin; install ../script ~/bin/{program}"));
}

/// Writes a file in the home folder, later than any so far by the file system's coarse clock.
fn record(sandbox: &Sandbox, path: &str, text: &str) -> File {
    std::thread::sleep(Duration::from_millis(20));
    sandbox.write(sandbox.home.join(path), text);
    File::open(sandbox.home.join(path)).unwrap()
}

#[test]
fn it_says_when_each_agent_was_last_seen_in_any_project() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--agents", "claude-code,cursor"]).ok();
    assert_eq!(
        line_of(&sandbox, "Claude Code"),
        "- Claude Code         wired, but has never called"
    );
    assert_eq!(checked(&sandbox, "claude-code")["lastTurnMs"], Value::Null);

    sandbox.write("../other/f", "");
    claude(&sandbox).said_in("../other", "pre", "work");
    let seen_ms = sandbox.last_command_ms();
    sandbox.pass_minutes(180);
    assert_eq!(checked(&sandbox, "claude-code")["lastTurnMs"], seen_ms);
    assert_eq!(line_of(&sandbox, "Claude Code"), "✓ Claude Code         wired; last turn 3h ago");

    // It is the caller that counts, and not whose settings the hook is in.
    let cursors = json!({ "cursor_version": "3", "workspace_roots": [sandbox.project] });
    claude(&sandbox).hook_with("pre", cursors, &[]);
    assert_eq!(checked(&sandbox, "claude-code")["lastTurnMs"], seen_ms);
    assert!(checked(&sandbox, "cursor")["lastTurnMs"].is_i64());
}

#[test]
fn a_session_that_fp_never_heard_of_needs_attention_until_a_turn_is_seen() {
    for (slug, path, text) in [
        ("claude-code", ".claude/projects/-a/s.jsonl", "{}"),
        ("gemini", ".gemini/tmp/a/chats/session-s.jsonl", r#"{"type":"gemini"}"#),
        ("copilot-cli", ".copilot/session-state/s/events.jsonl", r#"{"type":"user.message"}"#),
        ("opencode", ".local/state/opencode/prompt-history.jsonl", r#"{"input":"go"}"#),
        ("grok", ".grok/sessions/a/s/updates.jsonl", r#"{"update":"user_message_chunk"}"#),
        ("pi", ".pi/agent/sessions/a/s.jsonl", "{}"),
        ("qwen", ".qwen/projects/a/chats/s.jsonl", r#"{"type":"user"}"#),
        ("cline", ".cline/data/sessions/s/s.messages.json", r#"["<user_input>"]"#),
    ] {
        let sandbox = wired_today(slug);
        install(&sandbox, slug.trim_end_matches("-cli"), "exit 1");
        let state = || checked(&sandbox, slug)["state"].clone();
        let file = record(&sandbox, path, text);
        let todo = checked(&sandbox, slug)["todo"].to_string();
        assert!(state() == "silent" && todo.contains("fp heard nothing"), "{slug}: {todo}");

        for time in [UNIX_EPOCH, SystemTime::now() - Duration::from_secs(3600)] {
            file.set_modified(time).unwrap();
            assert_eq!(state(), "wired", "{slug}: from before the wiring");
        }
        file.set_modified(SystemTime::now()).unwrap();
        Session { sandbox: &sandbox, slug, id: "s" }.pre("heard");
        assert_eq!(state(), "wired", "{slug}");
    }
}

#[test]
fn a_session_without_a_prompt_or_an_old_one_that_is_touched_needs_none() {
    let sandbox = Sandbox::new();
    record(&sandbox, ".qwen/projects/a/chats/old.jsonl", r#"{"type":"user"}"#);
    std::thread::sleep(Duration::from_millis(20));
    sandbox.fp(&["setup", "--agents", "qwen"]).ok();
    sandbox.pass_minutes(100 * 365 * 24 * 60);
    record(&sandbox, ".qwen/projects/a/chats/old.jsonl", r#"{"type":"user"}{"type":"system"}"#);
    record(&sandbox, ".qwen/projects/a/chats/new.jsonl", r#"{"type":"system"}"#);
    assert_eq!(checked(&sandbox, "qwen")["state"], "wired");
}

#[test]
fn claude_codes_own_commands_and_edits_of_its_settings_change_nothing() {
    let sandbox = wired_today("claude-code");
    let state = || checked(&sandbox, "claude-code")["state"].clone();
    let command = r#"{"type":"user","message":{"content":"<command-name>/model</command-name>"}}"#;
    record(&sandbox, ".claude/projects/-a/s.jsonl", command);
    assert_eq!(state(), "wired");
    record(
        &sandbox,
        ".claude/projects/-a/s.jsonl",
        &format!("{command}\n{}", r#"{"type":"assistant"}"#),
    );
    record(&sandbox, ".claude/settings.json", &sandbox.read("../home/.claude/settings.json"));
    assert_eq!(state(), "silent");

    let mut hook = sandbox.command(FP);
    hook.args(["hook", "--speedster", "claude-code", "--phase", "step"]);
    sandbox.run_with_stdin(hook, "not a payload").ok();
    assert_eq!(checked(&sandbox, "claude-code")["lastTurnMs"], Value::Null);
}

#[test]
fn qwen_reads_settings_as_people_save_them() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.qwen/settings.json", "\u{feff}// mine\r\n{}\r\n");
    sandbox.fp(&["setup", "--yes"]).ok();
    assert_eq!(checked(&sandbox, "qwen")["state"], "wired");
}

#[test]
fn a_version_that_is_too_old_is_never_called_wired() {
    let sandbox = wired_today("opencode");
    install(&sandbox, "opencode", "echo 0.9.1");
    Session { sandbox: &sandbox, slug: "opencode", id: "s" }.pre("heard");
    let report = checked(&sandbox, "opencode");
    assert_eq!([&report["state"], &report["version"]], ["unsupported", "0.9.1"]);
    assert!(report["todo"][0].as_str().unwrap().ends_with("`opencode` is 0.9.1. Update it."));
    for known in ["1.19.5", "opencode2 v2.2.5"] {
        install(&sandbox, "opencode", &format!("echo {known}"));
        assert_eq!(checked(&sandbox, "opencode")["state"], "wired");
    }
}

#[test]
fn a_later_major_version_is_doubted_until_it_has_had_a_turn() {
    let sandbox = wired_today("opencode");
    let session = Session { sandbox: &sandbox, slug: "opencode", id: "s" };
    sandbox.pass_minutes(-60);
    session.pre("with the version before");
    sandbox.pass_minutes(60);
    install(&sandbox, "opencode", "echo 3.0.0");
    assert_eq!(checked(&sandbox, "opencode")["state"], "unsupported");
    session.pre("with the new one");
    assert_eq!(checked(&sandbox, "opencode")["state"], "wired");
}

#[test]
fn a_program_from_npm_is_not_started_to_learn_its_version() {
    let sandbox = wired_today("gemini");
    install(&sandbox, "gemini", "echo 0.99.0");
    sandbox.write("../home/lib/node_modules/@a/b/package.json", r#"{"version":"0.72.0"}"#);
    sandbox
        .sh("cd; d=lib/node_modules/@a/b/dist; mkdir $d; mv bin/gemini $d; ln -s ../$d/gemini bin");
    assert_eq!(checked(&sandbox, "gemini")["version"], "0.72.0");
}
