//! Each agent's payloads and dialect, and the ways in which a hook can go wrong. The payloads
//! named `from-docs` follow the agent's documentation; the others were recorded.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{FP, Run, Sandbox};
use crate::turns::{Session, claude, history, open_turns};

/// The agent's slug, and its pre and post samples.
pub const SAMPLES: [[&str; 3]; 11] = [
    ["claude-code", "UserPromptSubmit", "Stop"],
    ["codex", "UserPromptSubmit", "Stop"],
    ["gemini", "BeforeAgent", "AfterAgent"],
    ["copilot-cli", "UserPromptSubmit", "Stop"],
    ["vscode-copilot", "UserPromptSubmit.from-docs", "Stop.from-docs"],
    ["cursor", "beforeSubmitPrompt.from-docs", "stop.from-docs"],
    ["antigravity", "PreInvocation.from-docs", "Stop.from-docs"],
    ["windsurf", "pre_user_prompt.from-docs", "post_cascade_response.from-docs"],
    ["devin", "UserPromptSubmit.from-docs", "Stop.from-docs"],
    ["grok", "UserPromptSubmit", "Stop"],
    ["qwen", "UserPromptSubmit", "Stop"],
];

pub fn sample(sandbox: &Sandbox, slug: &str, event: &str) -> Value {
    let path = format!("{}/tests/cli/payloads/{slug}-{event}.json", env!("CARGO_MANIFEST_DIR"));
    let project = json!(sandbox.project).to_string();
    let text = fs::read_to_string(path).unwrap();
    serde_json::from_str(&text.replace("/home/dev/project", project.trim_matches('"'))).unwrap()
}

pub fn with(mut payload: Value, changes: Value) -> Value {
    payload.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    payload
}

/// Runs a hook where its agent would: only Windsurf and an empty payload rely on the folder.
fn hook(sandbox: &Sandbox, slug: &str, phase: &str, payload: &Value) -> Run {
    hook_wired_for(slug, sandbox, slug, phase, payload)
}

/// The agent `slug` runs a hook from the settings of `wired`.
pub fn hook_wired_for(
    wired: &str,
    sandbox: &Sandbox,
    slug: &str,
    phase: &str,
    payload: &Value,
) -> Run {
    let mut command = sandbox.command(FP);
    command.args(["hook", "--speedster", wired, "--phase", phase]);
    if slug != "windsurf" {
        command.current_dir(&sandbox.home);
    }
    if slug == "copilot-cli" {
        command.env("COPILOT_CLI", "1");
    }
    if slug == "devin" {
        command.env("DEVIN_PROJECT_DIR", &sandbox.project);
    }
    sandbox.run_with_stdin(command, payload.to_string())
}

#[track_caller]
fn quietly(sandbox: &Sandbox, slug: &str, phase: &str, payload: &Value) {
    assert_eq!(hook(sandbox, slug, phase, payload).to_string(), "", "{slug} {phase}");
}

fn play(sandbox: &Sandbox, slug: &str, phase: &str, event: &str) {
    quietly(sandbox, slug, phase, &sample(sandbox, slug, event));
}

fn raw(sandbox: &Sandbox, arguments: &str, payload: impl Into<Vec<u8>>) -> Run {
    let mut command = sandbox.command(FP);
    command.args(arguments.split(' '));
    let run = sandbox.run_with_stdin(command, payload);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{run}");
    assert!(!run.stdout.contains("decision"), "{run}");
    run
}

const PRE: &str = "hook --speedster claude-code --phase pre";
const POST: &str = "hook --speedster claude-code --phase post";

#[test]
fn every_agents_turn_is_sealed_without_a_word() {
    for [slug, pre, post] in SAMPLES {
        let sandbox = Sandbox::new();
        play(&sandbox, slug, "pre", pre);
        assert_eq!(open_turns(&sandbox)[0]["session"], "00000000-0000-4000-8000-000000000001");
        sandbox.write("a", "");
        play(&sandbox, slug, "post", post);
        assert_eq!(history(&sandbox), [format!("{slug}: add a file: A a")]);
        assert!(open_turns(&sandbox).is_empty());
    }
}

#[test]
fn every_agent_is_blocked_in_its_own_dialect() {
    let sandbox = Sandbox::new();
    let mut answers = String::new();
    for [slug, pre, _] in SAMPLES {
        let holder = Session { sandbox: &sandbox, slug: "other", id: slug };
        holder.pre("busy");
        let run = hook(&sandbox, slug, "pre", &sample(&sandbox, slug, pre)).to_string();
        let (start, end) = (run.find("fp: ").unwrap(), run.find("again.").unwrap());
        answers += &format!("{slug}: {}MESSAGE{}", &run[..start], &run[end + 6..]);
        holder.post();
    }
    insta::assert_snapshot!(answers, @r#"
    claude-code: {"decision":"block","reason":"MESSAGE"}
    codex: {"decision":"block","reason":"MESSAGE"}
    gemini: {"decision":"block","reason":"MESSAGE"}
    copilot-cli: {"decision":"block","reason":"MESSAGE"}
    vscode-copilot: {"decision":"block","reason":"MESSAGE"}
    cursor: {"continue":false,"user_message":"MESSAGE"}
    antigravity: {"terminationBehavior":"terminate","injectSteps":[{"errorMessage":{"userMessage":"MESSAGE"}}]}
    windsurf: --- stderr
    MESSAGE
    --- exit 2
    devin: {"decision":"block","reason":"MESSAGE"}
    grok: {"decision":"block","reason":"MESSAGE"}
    qwen: {"decision":"block","reason":"MESSAGE"}
    "#);
}

#[test]
fn subagents_are_part_of_their_parents_turn() {
    let parent = |number: u8| json!({ "session_id": format!("00000000-0000-4000-8000-00000000000{number}") });
    let child = json!({ "conversationId": "child", "lastUserInput": "" });
    let cases = [
        (
            SAMPLES[1],
            parent(5),
            ["UserPromptSubmit-subagent", "PostToolUse"],
            with(parent(5), json!({ "agent_id": "7" })),
        ),
        (SAMPLES[3], parent(4), ["UserPromptSubmit-subagent", "Stop-subagent"], json!({})),
        (SAMPLES[6], json!({}), [SAMPLES[6][1], SAMPLES[6][2]], child),
    ];
    for ([slug, pre, post], parent, [child_pre, child_post], child) in cases {
        let sandbox = Sandbox::new();
        let send = |phase, event, changes: &Value| {
            quietly(&sandbox, slug, phase, &with(sample(&sandbox, slug, event), changes.clone()));
        };
        send("pre", pre, &parent);
        sandbox.write("a", "");
        send("pre", child_pre, &child);
        sandbox.write("b", "");
        send("post", child_post, &child);
        assert_eq!((history(&sandbox).len(), open_turns(&sandbox).len()), (0, 1), "{slug}");
        send("post", post, &parent);
        assert_eq!(history(&sandbox), [format!("{slug}: add a file: A a A b")]);
    }
}

#[test]
fn without_a_folder_it_is_the_hooks_own_but_never_the_agents_settings() {
    for (slug, settings) in
        [("cursor", "../home/.cursor"), ("antigravity", "../home/.gemini/config")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("f", "");
        sandbox.write(format!("{settings}/hooks.json"), "{}");
        for (folder, is_warned) in [(".", false), (settings, true)] {
            let run = sandbox.fp(&["-C", folder, "hook", "--speedster", slug, "--phase", "pre"]);
            assert_eq!((run.code, run.stderr.contains("no folder")), (0, is_warned), "{run}");
        }
        assert!(sandbox.exists(".jj") && !sandbox.exists(format!("{settings}/.jj")));
    }
}

#[test]
fn a_post_that_comes_after_the_next_prompt_ends_nothing() {
    let sandbox = Sandbox::new();
    let [slug, pre, post] = SAMPLES[7];
    play(&sandbox, slug, "pre", pre);
    quietly(
        &sandbox,
        slug,
        "pre",
        &with(sample(&sandbox, slug, pre), json!({ "execution_id": "next" })),
    );
    play(&sandbox, slug, "post", post);
    assert_eq!(open_turns(&sandbox).len(), 1);
}

#[test]
fn errors_and_interrupts_end_a_turn() {
    for (slug, event) in [
        ("claude-code", "StopFailure"),
        ("claude-code", "Interrupt"),
        ("codex", "Interrupt"),
        ("grok", "StopCancelled"),
    ] {
        let sandbox = Sandbox::new();
        let end = sample(&sandbox, slug, event);
        quietly(&sandbox, slug, "pre", &with(end.clone(), json!({ "prompt": "add a" })));
        sandbox.write("a", "");
        quietly(&sandbox, slug, "post", &end);
        assert_eq!(history(&sandbox), [format!("{slug}: add a: A a")]);
    }
}

#[test]
fn the_end_of_a_session_claims_none_of_the_persons_edits() {
    let sandbox = Sandbox::new();
    play(&sandbox, "claude-code", "post", "SessionEnd");
    assert!(!sandbox.exists(".jj"));
    play(&sandbox, "claude-code", "pre", "UserPromptSubmit");
    sandbox.write("a", "");
    play(&sandbox, "claude-code", "step", "PostToolBatch");
    sandbox.write("mine", "");
    let reading = json!({ "tool_calls": [{ "tool_name": "Read" }, { "tool_name": "Grep" }] });
    quietly(
        &sandbox,
        "claude-code",
        "step",
        &with(sample(&sandbox, "claude-code", "PostToolBatch"), reading),
    );
    play(&sandbox, "claude-code", "post", "SessionEnd");
    play(&sandbox, "claude-code", "post", "SessionEnd");
    assert_eq!(history(&sandbox), ["claude-code: add a file: A a"]);
    assert!(open_turns(&sandbox).is_empty());
}

#[test]
fn a_finished_background_task_gets_a_readable_title() {
    let sandbox = Sandbox::new();
    play(&sandbox, "claude-code", "pre", "UserPromptSubmit-task-notification");
    assert_eq!(open_turns(&sandbox)[0]["title"], "Agent \"d\" finished");
}

#[test]
fn a_workspace_has_a_turn_in_each_root_and_a_block_in_one_holds_for_all() {
    let sandbox = Sandbox::new();
    let [slug, pre, post] = SAMPLES[5];
    sandbox.write("../other/b", "");
    let send = |phase, event, id| {
        let changes = json!({ "workspace_roots": [sandbox.top.join("other"), sandbox.project], "generation_id": id });
        hook(&sandbox, slug, phase, &with(sample(&sandbox, slug, event), changes)).ok()
    };
    let other = |key: &str| sandbox.fp(&["-C", "../other", "status", "--json"]).json()[key].clone();
    claude(&sandbox).pre("busy");
    assert!(send("pre", pre, "1").contains("\"continue\":false"));
    assert_eq!(other("openTurns"), json!([]));
    assert_eq!(send("pre", pre, "2"), "");
    sandbox.write("a", "");
    sandbox.write("../other/b", "changed");
    send("post", post, "2");
    assert_eq!(history(&sandbox), ["cursor: add a file: A a"]);
    assert_eq!(other("current")["title"], "add a file");
}

#[test]
fn odd_payloads_that_can_be_read_are_no_failure() {
    let huge = format!(r#"{{"prompt":"add a","tool_response":"{}\ud83d"}}"#, "x".repeat(20 << 20));
    for payload in ["\u{feff}\u{feff}{\"prompt\":\"add a\",\"cwd\":null}\r\n", &huge] {
        let sandbox = Sandbox::new();
        assert_eq!(raw(&sandbox, PRE, payload).stdout, "");
        sandbox.write("a", "");
        assert_eq!(raw(&sandbox, POST, "").stdout, "");
        assert_eq!(history(&sandbox), ["claude-code: add a: A a"]);
    }
}

#[test]
fn an_unreadable_payload_still_seals_and_never_blocks() {
    let too_big = format!("{{\"prompt\":\"{}\"}}", "x".repeat(65 << 20));
    for payload in
        [&b"{\"session_id\":\"c"[..], b"[]", b"\xff\xfe{\0", b"{\"prompt\":7}", too_big.as_bytes()]
    {
        let sandbox = Sandbox::new();
        claude(&sandbox).pre("add a");
        sandbox.write("a", "");
        assert!(
            raw(&sandbox, POST, payload).json()["systemMessage"]
                .as_str()
                .unwrap()
                .contains("payload")
        );
        assert_eq!(history(&sandbox), ["claude-code: add a: A a"]);
        Session { sandbox: &sandbox, slug: "codex", id: "x" }.pre("busy");
        raw(&sandbox, PRE, payload).ok();
        assert_eq!(open_turns(&sandbox).len(), 1);
    }
}

#[test]
fn bad_flags_exit_0_with_a_warning() {
    for arguments in [
        "hook",
        "hook --speedster codex --phase during",
        &format!("{PRE} --new"),
        &format!("-C nowhere {PRE}"),
    ] {
        let sandbox = Sandbox::new();
        assert!(raw(&sandbox, arguments, "{}").json()["systemMessage"].is_string(), "{arguments}");
        assert!(sandbox.fp(&["status", "--json"]).json()["hookFailure"].is_object());
    }
    assert!(Sandbox::new().fp(&["hook", "--help"]).ok().contains("--phase"));
    assert_eq!(Sandbox::new().fp(&["log", "--grep", "hook", "--new"]).code, 2);
}

#[test]
fn a_failure_is_told_once_and_shown_until_it_is_old() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--yes"]).ok();
    claude(&sandbox).turn("add a", "a");
    let lock = sandbox
        .run(sandbox.command_with_path("find").args([".jj", "-name", "lock", "-path", "*fp*"]))
        .ok();
    let lock = lock.trim();
    sandbox.remove(lock);
    fs::create_dir(sandbox.path(lock)).unwrap();
    assert!(raw(&sandbox, PRE, "{}").json()["systemMessage"].is_string());
    assert_eq!(raw(&sandbox, POST, "{}").stdout, "");
    assert!(sandbox.fp(&["status"]).ok().contains("A hook of claude-code failed just now: "));
    let check = sandbox.fp(&["check"]);
    assert!(check.code == 1 && check.stdout.contains("A hook of claude-code failed"), "{check}");

    sandbox.remove(lock);
    claude(&sandbox).turn("add b", "b");
    assert!(sandbox.fp(&["check"]).ok().contains("hooks have worked since"));
    sandbox.pass_minutes(24 * 60);
    assert_eq!(sandbox.fp(&["status", "--json"]).json()["hookFailure"], Value::Null);
}

#[test]
fn a_store_with_every_file_emptied_blocks_nothing() {
    let sandbox = Sandbox::new();
    claude(&sandbox).turn("add a", "a");
    let empty_all =
        [".jj", "-type", "f", "-exec", "sh", "-c", "chmod u+w \"$0\"; : > \"$0\"", "{}", ";"];
    sandbox.run(sandbox.command_with_path("find").args(empty_all)).ok();
    let answers = raw(&sandbox, PRE, "{}").stdout + &raw(&sandbox, POST, "{}").stdout;
    assert!(answers.contains("systemMessage") || sandbox.fp(&["_show", "@", "a"]).ok() == "a");
}

#[cfg(all(unix, debug_assertions))]
#[test]
fn a_first_anchor_that_was_killed_is_owned_up_to_once() {
    let mut times_told = 0;
    for point in 1.. {
        let sandbox = Sandbox::new();
        sandbox.write("old", "");
        let mut command = sandbox.command(FP);
        command.args(PRE.split(' ')).env("FP_TEST_KILL_AT", point.to_string());
        if sandbox.run_with_stdin(command, r#"{"prompt":"add a"}"#).code == 0 {
            break;
        }
        if raw(&sandbox, POST, "{}").stdout.contains("no anchor from before that turn") {
            times_told += 1;
            assert_eq!(sandbox.fp(&["status", "--json"]).json()["current"]["title"], "add a");
        }
        assert_eq!(raw(&sandbox, PRE, "{}").stdout, "");
    }
    assert!(times_told > 0);
}

#[cfg(target_os = "linux")]
#[test]
fn limits_on_threads_and_file_size_never_stop_the_agent() {
    use std::os::unix::process::CommandExt as _;
    for (limit, seals) in [("--nproc=1", true), ("--fsize=100000", false)] {
        let sandbox = Sandbox::new();
        sandbox.anchor("start");
        sandbox.write("large", crate::picture::noise(1 << 20));
        // Root may start threads past any limit.
        sandbox.fp_as_user(&["status"]).ok();
        let copy = Some(sandbox.top.join("fp")).filter(|copy| copy.exists());
        let mut command = sandbox.command_with_path("timeout");
        command
            .args(["60", "prlimit", limit])
            .arg(copy.clone().unwrap_or(FP.into()))
            .args(POST.split(' '));
        if copy.is_some() {
            command.uid(65534).gid(65534);
        }
        let run = sandbox.run_with_stdin(command, "{}");
        assert_eq!((run.code, run.stdout.is_empty()), (0, seals), "{limit}: {run}");
        assert_eq!(sandbox.anchor_ids().len(), 1 + usize::from(seals));
    }
}

#[cfg(all(unix, debug_assertions))]
#[test]
fn a_panic_is_only_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "");
    let answer = claude(&sandbox).hook_with("pre", json!({}), &[("FP_TEST_PANIC_AT", "commit")]);
    assert_eq!(
        answer,
        json!({ "systemMessage": "fp: A bug in fp: at commit\n`fp check` says more." })
    );
}

#[test]
fn hooks_can_be_silenced() {
    let sandbox = Sandbox::new();
    claude(&sandbox).hook_with("pre", json!({}), &[("FP_DISABLE", "1")]);
    sandbox.write(".fp/off", "");
    claude(&sandbox).turn("add a", "a");
    assert!(!sandbox.exists(".jj"));
}

#[test]
fn the_home_folder_is_refused_and_nothing_is_created() {
    let sandbox = Sandbox::new();
    let pre = || hook(&sandbox, "claude-code", "pre", &json!({})).ok();
    assert!(pre().contains("home folder"));
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    sandbox.fp(&["setup", "--yes"]).ok();
    assert_eq!([pre().is_empty(), pre().is_empty()], [false, true]);
}

#[test]
fn a_big_folder_outside_git_is_refused_once_and_not_scanned_again() {
    let sandbox = Sandbox::new();
    for number in 0..22 {
        fs::File::create(sandbox.path(format!("{number}.iso"))).unwrap().set_len(49 << 20).unwrap();
    }
    assert!(raw(&sandbox, PRE, "{}").stdout.contains("fp anchor"));
    (0..22).for_each(|number| sandbox.remove(format!("{number}.iso")));
    claude(&sandbox).turn("add a", "a");
    assert!(!sandbox.exists(".jj"), "a scan would have found it small");

    sandbox.fp(&["anchor"]).ok();
    claude(&sandbox).turn("add b", "b");
    assert_eq!(history(&sandbox), ["claude-code: add b: A b"]);
}

#[cfg(unix)]
#[test]
fn a_missing_binary_is_only_a_warning_in_gemini() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--agents", "gemini"]).ok();
    sandbox.remove("../home/.local/bin/fp");
    let settings: Value =
        serde_json::from_str(&sandbox.read("../home/.gemini/settings.json")).unwrap();
    let line = settings["hooks"]["AfterAgent"][0]["hooks"][0]["command"].as_str().unwrap();
    assert_eq!(sandbox.run(sandbox.command_with_path("bash").args(["-c", line])).code, 1);
}

#[cfg(unix)]
#[test]
fn a_title_from_the_model_keeps_the_id_and_a_failure_keeps_the_title() {
    let sandbox = Sandbox::new();
    claude(&sandbox).turn("add a", "a");
    let current = || sandbox.fp(&["status", "--json"]).json()["current"].clone();
    let before = current();
    let retitle = |script: &str| {
        crate::check::install(&sandbox, "claude", script);
        let path = sandbox.home.join("bin");
        sandbox.run(sandbox.command(FP).env("PATH", path).args(["_title", "@"])).code
    };
    assert_eq!((retitle("echo Not logged in; exit 1"), retitle("echo")), (1, 1));
    assert_eq!(current(), before);
    assert_eq!(retitle(r#"[ "$FP_DISABLE" ] && printf 'Sure!\n"Add \033[1ma file"\n'"#), 0);
    assert_eq!([&current()["id"], &current()["title"]], [&before["id"], &json!("Add a file")]);
}

#[test]
fn check_reports_the_store_and_an_image_that_would_hold_it() {
    let sandbox = Sandbox::new().without_spare();
    sandbox.fp(&["setup", "--yes"]).ok();
    claude(&sandbox).turn("add an image", "Dockerfile");
    let store = || sandbox.fp(&["check", "--verify", "--json"]).json()["store"].clone();
    assert_eq!([&store()["anchors"], &store()["damage"]], [&json!(2), &json!([])]);
    assert!(store()["todo"][0].as_str().unwrap().starts_with("Add `.jj` to .dockerignore"));
    sandbox.write(".dockerignore", "target\r\n**/.jj/\r\n");
    sandbox.fp(&["check", "--verify"]).ok();

    let blob = sandbox.git(&["hash-object", "Dockerfile"]);
    sandbox.remove(format!(".jj/repo/store/.git/objects/{}/{}", &blob[..2], &blob[2..]));
    assert_eq!(store()["damage"][0]["paths"], json!(["Dockerfile"]));
    assert_eq!(sandbox.fp(&["check", "--verify"]).code, 1);
}

#[test]
fn a_prompt_that_was_cut_inside_a_character_is_kept() {
    let sandbox = Sandbox::new();
    let run = raw(&sandbox, "hook --speedster codex --phase pre", r#"{"prompt": "smile \ud83d"}"#);
    assert_eq!(run.to_string(), "");
    assert!(open_turns(&sandbox)[0]["title"].as_str().unwrap().starts_with("smile \u{fffd}"));
}
