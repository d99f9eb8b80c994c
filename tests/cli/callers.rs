//! What is particular to one agent, and agents that call under another's slug.

use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};
use crate::hooks::{SAMPLES, hook_wired_for, sample, with};
use crate::turns::{claude, history, open_turns};

/// An agent that sends its samples, with changes.
struct Caller<'a> {
    sandbox: &'a Sandbox,
    slug: &'a str,
    /// The slugs under which it calls, for each event.
    wired: Vec<&'a str>,
}

fn caller<'a>(sandbox: &'a Sandbox, slug: &'a str) -> Caller<'a> {
    Caller { sandbox, slug, wired: vec![slug] }
}

impl Caller<'_> {
    /// All that its hooks print.
    fn send(&self, phase: &str, changes: Value) -> String {
        let [_, pre, post] = SAMPLES.into_iter().find(|[slug, ..]| *slug == self.slug).unwrap();
        let event = if phase == "pre" { pre } else { post };
        let payload = with(sample(self.sandbox, self.slug, event), changes);
        let call = |wired| hook_wired_for(wired, self.sandbox, self.slug, phase, &payload);
        self.wired.iter().map(|wired| call(wired).to_string()).collect()
    }

    #[track_caller]
    fn quietly(&self, phase: &str, changes: Value) {
        assert_eq!(self.send(phase, changes), "", "{} {phase}", self.slug);
    }

    /// A turn that writes `a`, which the person then takes back.
    fn is_taken_back(&self) {
        self.quietly("pre", json!({}));
        self.sandbox.write("a", "");
        self.quietly("post", json!({}));
        self.sandbox.travel("@-");
    }
}

fn commands_of_steps(sandbox: &Sandbox) -> Vec<Value> {
    let log = sandbox.fp(&["log", "--steps", "--json"]).json();
    let steps = log["anchors"][0]["steps"].as_array().unwrap();
    steps.iter().map(|step| step["tools"][0]["command"].clone()).collect()
}

#[test]
fn a_turn_that_also_fires_other_agents_hooks_is_one_turn_under_its_own_slug() {
    for [slug, ..] in SAMPLES {
        let mut wired = vec!["claude-code", slug];
        wired.extend((slug == "grok").then_some("cursor"));
        for first in 0..wired.len() {
            let sandbox = Sandbox::new();
            let under = |wired| Caller { wired, ..caller(&sandbox, slug) };
            sandbox.anchor("start");
            under(vec![wired[first]]).quietly("pre", json!({}));
            assert_eq!(open_turns(&sandbox)[0]["speedster"], slug);
            sandbox.write("a", "");
            under(wired.clone()).quietly("pre", json!({}));
            under(vec![wired[first]]).quietly("post", json!({}));
            sandbox.write("mine", "");
            under(wired.clone()).quietly("post", json!({}));
            assert_eq!(history(&sandbox), [format!("{slug}: add a file: A a")]);
            assert!(open_turns(&sandbox).is_empty());
        }
    }
}

#[test]
fn a_prompt_that_is_reported_under_several_slugs_is_blocked_under_each() {
    let sandbox = Sandbox::new();
    claude(&sandbox).pre("busy");
    let grok = Caller { wired: vec!["grok", "claude-code", "cursor"], ..caller(&sandbox, "grok") };
    assert_eq!(grok.send("pre", json!({})).matches(r#""decision":"block""#).count(), 3);
    grok.quietly("pre", json!({ "promptId": "again" }));
}

#[test]
fn qwen_gets_through_a_block_although_it_sends_the_same_id_again() {
    let sandbox = Sandbox::new();
    claude(&sandbox).pre("busy");
    let qwen = caller(&sandbox, "qwen");
    assert!(qwen.send("pre", json!({})).contains(r#""decision":"block""#));
    qwen.quietly("pre", json!({}));
}

#[test]
fn an_agent_that_another_has_started_is_not_taken_for_it() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(FP);
    command.args(["hook", "--speedster", "claude-code", "--phase", "pre"]);
    command.env("DEVIN_PROJECT_DIR", &sandbox.home).env("GROK_HOOK_EVENT", "stop");
    let payload = sample(&sandbox, "claude-code", "UserPromptSubmit");
    sandbox.run_with_stdin(command, payload.to_string()).ok();
    assert_eq!(open_turns(&sandbox)[0]["speedster"], "claude-code");
}

#[test]
fn devins_editor_also_fires_windsurfs_hooks_in_any_order() {
    for order in [[0, 1], [1, 0]] {
        let sandbox = Sandbox::new();
        let twins = [caller(&sandbox, "devin"), caller(&sandbox, "windsurf")];
        for name in ["a", "b"] {
            let changes = [
                json!({ "prompt_id": name, "prompt": name }),
                json!({ "trajectory_id": "other", "execution_id": name, "tool_info": { "user_prompt": name } }),
            ];
            order.iter().for_each(|&it| twins[it].quietly("pre", changes[it].clone()));
            assert_eq!(open_turns(&sandbox).len(), 1);
            sandbox.write(name, "");
            order.iter().for_each(|&it| twins[it].quietly("post", changes[it].clone()));
        }
        let alone = json!({ "trajectory_id": "other" });
        twins[1].quietly("pre", alone.clone());
        sandbox.write("c", "");
        twins[1].quietly("post", alone);
        assert_eq!(
            history(&sandbox),
            ["devin: a: A a", "devin: b: A b", "windsurf: add a file: A c"]
        );
        assert!(open_turns(&sandbox).is_empty());
    }
}

#[test]
fn groks_late_and_extra_stops_end_no_other_turn() {
    let sandbox = Sandbox::new();
    let grok = caller(&sandbox, "grok");
    grok.quietly("pre", json!({ "promptId": "first" }));
    grok.quietly("pre", json!({ "prompt": "<user_query>\nsecond try\n</user_query>" }));
    grok.quietly("post", json!({ "promptId": "first", "hookEventName": "stop_cancelled" }));
    let child = json!({ "sessionId": "child", "promptId": "job", "subagentType": "general" });
    grok.quietly("pre", child.clone());
    sandbox.write("a", "");
    grok.quietly("post", child);
    assert_eq!(open_turns(&sandbox).len(), 1);
    grok.quietly("post", json!({}));
    sandbox.write("mine", "");
    grok.quietly("post", json!({ "promptId": null, "reason": "shutdown" }));
    assert_eq!(history(&sandbox), ["grok: second try: A a"]);
}

#[test]
fn a_prompt_that_grok_gave_back_is_over_once_it_says_that_it_waits() {
    let sandbox = Sandbox::new();
    let grok = caller(&sandbox, "grok");
    let notice = |kind| json!({ "hookEventName": "notification", "notificationType": kind });
    grok.quietly("pre", json!({}));
    grok.quietly("post", notice("permission_prompt"));
    assert_eq!(open_turns(&sandbox).len(), 1);
    grok.quietly("post", notice("idle_prompt"));
    assert!(open_turns(&sandbox).is_empty());
}

#[test]
fn cursor_and_grok_hear_of_a_restore_after_their_first_tool_that_works() {
    let cursor =
        |event| json!({ "generation_id": "2", "hook_event_name": event, "tool_name": "Read" });
    let grok = |event| json!({ "promptId": "2", "hookEventName": event, "toolName": "read_file" });
    for (slug, [pre, failed, worked], context) in [
        (
            "cursor",
            ["beforeSubmitPrompt", "postToolUseFailure", "postToolUse"].map(cursor),
            "/additional_context",
        ),
        (
            "grok",
            ["user_prompt_submit", "post_tool_use_failure", "post_tool_use"].map(grok),
            "/hookSpecificOutput/additionalContext",
        ),
    ] {
        let sandbox = Sandbox::new();
        let agent = caller(&sandbox, slug);
        agent.is_taken_back();
        agent.quietly("pre", pre);
        agent.quietly("step", failed);
        let answer: Value = serde_json::from_str(&agent.send("step", worked.clone())).unwrap();
        assert!(answer.pointer(context).unwrap().as_str().unwrap().ends_with("a (deleted)."));
        agent.quietly("step", worked);
    }
}

#[test]
fn a_tool_that_failed_makes_a_step() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--all"]).ok();
    for (slug, file, event) in [
        ("cursor", ".cursor/hooks.json", "postToolUseFailure"),
        ("copilot-cli", ".copilot/hooks/fp.json", "PostToolUseFailure"),
        ("grok", ".grok/hooks/fp.json", "PostToolUseFailure"),
    ] {
        let settings: Value = serde_json::from_str(&sandbox.read(sandbox.home.join(file))).unwrap();
        assert!(settings["hooks"][event].to_string().contains("--phase step"), "{slug}");
        let agent = caller(&sandbox, slug);
        sandbox.write(slug, "");
        agent.quietly("pre", json!({}));
        sandbox.write(slug, "half");
        let input = json!({ "command": "make" });
        let failure =
            json!({ "hook_event_name": event, "tool_name": "Shell", "tool_input": input });
        agent.quietly("step", failure);
        sandbox.write(slug, "whole");
        agent.quietly("post", json!({}));
        assert_eq!(commands_of_steps(&sandbox), ["make"], "{slug}");
    }
}

#[test]
fn an_agents_own_commands_are_part_of_its_turn() {
    for (slug, variable) in [
        ("cursor", "CURSOR_CONVERSATION_ID"),
        ("grok", "GROK_SESSION_ID"),
        ("qwen", "QWEN_CODE_SESSION_ID"),
    ] {
        let sandbox = Sandbox::new();
        caller(&sandbox, slug).quietly("pre", json!({}));
        sandbox.write("a", "");
        let session = open_turns(&sandbox)[0]["session"].as_str().unwrap().to_owned();
        let fp = |session: &str, args: [&str; 3]| {
            sandbox.run(sandbox.command(FP).env(variable, session).args(args))
        };
        fp(&session, ["anchor", "-m", "halfway"]).ok();
        assert_eq!(history(&sandbox), [format!("{slug}: halfway: A a")]);
        assert_eq!(fp("another", ["timetravel", "@-", "--yes"]).code, 1);
        fp(&session, ["timetravel", "@-", "--yes"]).ok();
    }
}

#[test]
fn a_subagent_in_vs_code_does_not_split_the_turn() {
    let sandbox = Sandbox::new();
    let copilot = caller(&sandbox, "vscode-copilot");
    let launch = || json!({ "hook_event_name": "SubagentStart", "agent_id": "7", "prompt": null });
    copilot.quietly("pre", json!({}));
    sandbox.write("a", "");
    copilot.quietly("pre", launch());
    copilot.quietly("pre", launch());
    for job in ["b", "c"] {
        copilot.quietly("pre", json!({ "prompt": job, "timestamp": job }));
        sandbox.write(job, "");
    }
    copilot.quietly("post", json!({}));
    assert_eq!(history(&sandbox), ["vscode-copilot: add a file: A a A b A c"]);

    // A launch that was cancelled takes no later prompt for its own.
    copilot.quietly("pre", json!({ "timestamp": "2" }));
    copilot.quietly("pre", launch());
    sandbox.pass_minutes(1);
    copilot.quietly("pre", json!({ "prompt": "mine", "timestamp": "3" }));
    assert_eq!(open_turns(&sandbox)[0]["title"], "mine");
}

#[test]
fn antigravity_calls_the_model_many_times_in_a_turn() {
    let sandbox = Sandbox::new();
    let agent = caller(&sandbox, "antigravity");
    agent.quietly("pre", json!({}));
    sandbox.write("a", "");
    agent.quietly("pre", json!({ "invocationNum": 1 }));
    sandbox.write("b", "");
    agent.quietly("post", json!({}));
    assert_eq!(history(&sandbox), ["antigravity: add a file: A a A b"]);
}

#[test]
fn what_antigravity_leaves_running_is_its_work_but_holds_nothing_up() {
    let sandbox = Sandbox::new();
    let agent = caller(&sandbox, "antigravity");
    agent.quietly("pre", json!({}));
    sandbox.write("a", "");
    agent.quietly("post", json!({ "fullyIdle": false }));
    assert!(open_turns(&sandbox).is_empty());
    sandbox.write("b", "");
    agent.quietly("post", json!({ "conversationId": "child", "lastUserInput": "" }));
    agent.quietly("post", json!({}));
    sandbox.write("mine", "");
    agent.quietly("post", json!({}));
    assert_eq!(history(&sandbox), ["antigravity: add a file: A a", "antigravity: add a file: A b"]);
}

#[test]
fn antigravity_without_a_workspace_is_where_it_was_started() {
    let sandbox = Sandbox::new();
    let agent = caller(&sandbox, "antigravity");
    agent.quietly("pre", json!({ "workspacePaths": [] }));
    sandbox.write("a", "");
    agent.quietly("post", json!({ "workspacePaths": [] }));
    assert_eq!(history(&sandbox), ["antigravity: add a file: A a"]);
}

#[test]
fn antigravity_hears_of_a_restore_in_a_step_that_is_not_kept() {
    let sandbox = Sandbox::new();
    let agent = caller(&sandbox, "antigravity");
    agent.is_taken_back();
    let answer: Value = serde_json::from_str(&agent.send("pre", json!({}))).unwrap();
    let told = answer["injectSteps"][0]["ephemeralMessage"].as_str().unwrap();
    assert!(told.ends_with("a (deleted)."), "{answer}");
}

#[test]
fn qwens_rounds_are_one_turn_and_its_waiting_again_ends_it() {
    let sandbox = Sandbox::new();
    let qwen = caller(&sandbox, "qwen");
    let notice = |kind| json!({ "hook_event_name": "Notification", "notification_type": kind });
    qwen.quietly("pre", json!({}));
    sandbox.write("a", "");
    qwen.quietly("step", json!({ "hook_event_name": "PostToolBatch" }));
    qwen.quietly("pre", json!({ "prompt": "", "timestamp": "later" }));
    qwen.quietly("post", notice("permission_prompt"));
    assert_eq!(open_turns(&sandbox).len(), 1);
    qwen.quietly("post", notice("idle_prompt"));
    assert!(open_turns(&sandbox).is_empty());
    assert_eq!(history(&sandbox), ["qwen: add a file: A a"]);
}

#[test]
fn an_interrupt_between_turns_claims_none_of_the_persons_edits() {
    let sandbox = Sandbox::new();
    let session = claude(&sandbox);
    session.turn("add a", "a");
    sandbox.write("mine", "");
    session.hook_with("post", json!({ "hook_event_name": "Interrupt", "prompt_id": "new" }), &[]);
    assert_eq!(history(&sandbox), ["claude-code: add a: A a"]);
}
