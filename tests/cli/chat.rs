//! `timetravel --chat`. That the agents resume what fp writes is tested in `tests/agents`.

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::turns::{Session, claude};

const TRANSCRIPT: &str = "../home/projects/c1.jsonl";

/// Turns `a`, `b` and `c`, each of which adds that file, with an edit of the person's before `b`.
fn three_turns() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut transcript = String::new();
    for name in ["a", "b", "c"] {
        let payload = json!({ "prompt": name, "prompt_id": name, "transcript_path": sandbox.path(TRANSCRIPT) });
        claude(&sandbox).hook_with("pre", payload, &[]);
        claude(&sandbox).writes(name);
        claude(&sandbox).post();
        sandbox.write("mine", "");
        let records = [
            json!({ "type": "queue-operation", "content": name }),
            json!({ "uuid": format!("ask {name}"), "promptId": name, "sessionId": "c1", "cwd": sandbox.project }),
            json!({ "uuid": format!("answer {name}"), "sessionId": "c1" }),
        ];
        transcript.extend(records.map(|record| format!("{record}\n")));
    }
    sandbox.write(TRANSCRIPT, transcript + "{\"cut sho");
    sandbox
}

fn forked(sandbox: &Sandbox, chat: &Value) -> Vec<Value> {
    let session = chat["session"].as_str().unwrap();
    let text = sandbox.read(TRANSCRIPT.replace("c1", session));
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records
        .inspect(|record| assert_eq!(record["sessionId"], session))
        .map(|record| record["uuid"].clone())
        .collect()
}

#[test]
fn the_new_session_ends_with_the_turn_and_the_original_is_untouched() {
    let sandbox = three_turns();
    let original = sandbox.read(TRANSCRIPT);
    insta::assert_snapshot!(sandbox.fp(&["timetravel", "b", "--chat", "--dry-run"]), @r"
    Timetravel to zmvmpyrt b (claude-code, just now)
      delete  c
    1 file will change.
    A new claude-code session will end with zmvmpyrt b
    ");
    assert_eq!(sandbox.home.join("projects").read_dir().unwrap().count(), 1);

    let chat = &sandbox.fp(&["timetravel", "b", "--chat", "--yes", "--json"]).json()["chat"];
    assert_eq!(forked(&sandbox, chat), ["ask a", "answer a", "ask b", "answer b"]);
    let session = chat["session"].as_str().unwrap();
    assert_eq!(chat["resumeCommand"], format!("claude --resume {session}"));
    assert!(!sandbox.exists("c") && sandbox.read(TRANSCRIPT) == original);
    Session { id: session, ..claude(&sandbox) }.turn("the files are as it left them", "d");
}

#[test]
fn chat_only_leaves_the_files_and_the_new_session_hears_how_they_differ() {
    let sandbox = three_turns();
    sandbox.write("sub/file", "");
    let chat =
        &sandbox.fp(&["-C", "sub", "timetravel", "b-", "--chat-only", "--json"]).json()["chat"];
    assert_eq!(forked(&sandbox, chat), ["ask a", "answer a"]);
    assert!(sandbox.exists("c") && chat["resumeCommand"].as_str().unwrap().starts_with("cd "));
    let answer = Session { id: chat["session"].as_str().unwrap(), ..claude(&sandbox) }.pre("go on");
    assert!(answer.to_string().contains("b (added), c (added), mine (added)"), "{answer}");
}

#[test]
fn a_session_that_cannot_be_forked_stops_the_timetravel() {
    let sandbox = three_turns();
    sandbox.write("d", "");
    sandbox.fp(&["anchor", "-m", "d", "--speedster", "cursor"]).ok();
    let travel = |anchor| sandbox.fp(&["timetravel", anchor, "--chat", "--yes"]).to_string();
    let mut messages = travel("d") + &travel("a-");
    for text in ["{\"uuid\":\"1\",\"promptId\":\"other\"}\n", "{\"version\":9}\n", "not json"] {
        sandbox.write(TRANSCRIPT, text);
        messages += &travel("a");
    }
    sandbox.remove(TRANSCRIPT);
    messages += &travel("a");
    let errors: Vec<_> = messages.lines().filter(|line| line.starts_with("Error")).collect();
    insta::assert_snapshot!(errors.join("\n"), @r"
    Error: fp cannot fork the sessions of cursor. Nothing was changed.
    Error: No speedster took a turn up to plvvwkkv, so there is no conversation to take back.
    Error: The claude-code session c1 cannot be forked: its record no longer holds that turn. Nothing was changed.
    Error: The claude-code session c1 cannot be forked: its record is in a format that fp does not know. Nothing was changed.
    Error: The claude-code session c1 cannot be forked: its record is in a format that fp does not know. Nothing was changed.
    Error: The claude-code session c1 cannot be forked: $SANDBOX/project/../home/projects/c1.jsonl cannot be read: No such file or directory (os error 2). Nothing was changed.
    ");
    assert!(sandbox.exists("d") && messages.contains("`fp handoff "));
}

#[test]
fn a_session_is_cut_at_its_turn_though_the_clock_was_set_back() {
    let sandbox = Sandbox::new();
    let agent = Session { slug: "gemini", ..claude(&sandbox) };
    let mut transcript = format!("{}\n", json!({ "sessionId": "c1" }));
    // Each turn is an hour before the last. The sandbox's clock starts at 09:00.
    for (name, hour) in [("a", "08:59"), ("b", "07:59"), ("c", "06:59")] {
        let time = format!("2026-03-02T{hour}:00Z");
        let path = sandbox.path(TRANSCRIPT);
        agent.hook_with(
            "pre",
            json!({ "prompt": name, "timestamp": time, "transcript_path": path }),
            &[],
        );
        agent.writes(name);
        agent.post();
        let record = json!({ "type": "user", "timestamp": time, "content": [{ "text": name }] });
        transcript += &format!("{record}\n");
        sandbox.pass_minutes(-60);
    }
    sandbox.write(TRANSCRIPT, transcript);
    sandbox.fp(&["timetravel", "b", "--chat-only"]).ok();
    sandbox.remove(TRANSCRIPT);
    let fork = std::fs::read_dir(sandbox.home.join("projects")).unwrap().next().unwrap().unwrap();
    let prompt = |line| serde_json::from_str::<Value>(line).unwrap()["content"][0]["text"].clone();
    let text = sandbox.read(fork.path());
    assert_eq!(text.lines().skip(1).map(prompt).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_stale_digest_forks_no_session() {
    let sandbox = three_turns();
    let plan = sandbox.fp(&["timetravel", "a", "--chat", "-n", "--json"]).json();
    let travel =
        || sandbox.fp(&["timetravel", "a", "--chat", "--expect", plan["digest"].as_str().unwrap()]);
    let sessions = || std::fs::read_dir(sandbox.home.join("projects")).unwrap().count();
    sandbox.write("late", "");
    assert_eq!((travel().code, sessions()), (1, 1));
    sandbox.remove("late");
    assert_eq!((travel().code, sessions()), (0, 2));
}
