//! What a step records of the tools that made it.

use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};
use crate::turns::claude;

fn hook(s: &Sandbox, slug: &str, phase: &str, payload: impl Into<Vec<u8>>) {
    let mut command = s.command(FP);
    command.args(["hook", "--speedster", slug, "--phase", phase]);
    assert_eq!(s.run_with_stdin(command, payload).to_string(), "", "{slug}");
}

/// A project in which `slug` has begun a turn.
fn mid_turn(slug: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write("src/f", "0");
    hook(&s, slug, "pre", "{}");
    s
}

/// The tools of the newest commit in this phase, as `[tool, command, paths]`.
fn recorded(s: &Sandbox, phase: &str) -> Value {
    let commits = s.store_git(&["log", "--all", "--format=%B%x00"]);
    let order = |commit: &&str| {
        commit.lines().find_map(|line| line.strip_prefix("Fp-Order: ")?.parse::<u32>().ok())
    };
    let in_phase = commits.split('\0').filter(|it| it.contains(&format!("Fp-Phase: {phase}\n")));
    let trailers = in_phase.max_by_key(order).unwrap().lines();
    let tool = |json| {
        let it: Value = serde_json::from_str(json).unwrap();
        json!([it["tool"], it["command"], it["paths"]])
    };
    trailers.filter_map(|line| line.strip_prefix("Fp-Tool: ")).map(tool).collect()
}

/// Changes a file, reports a step, and gives what that recorded.
fn step(s: &Sandbox, slug: &str, payload: impl Into<Vec<u8>>) -> Value {
    s.write("src/f", s.read("src/f") + "1");
    hook(s, slug, "step", payload);
    recorded(s, "step")
}

fn call(tool: &str, input: Value) -> Value {
    json!({ "tool_name": tool, "tool_input": input })
}

fn shell(command: &str) -> String {
    call("Bash", json!({ "command": command })).to_string()
}

const PATCH: &str = "*** Begin Patch\n*** Update File: src/f\n*** Move to: src/g\n@@\n \
    *** Add File: hunter2\n+hunter2\n*** Delete File: old\n*** End Patch";

#[test]
fn each_agents_commands_and_paths_are_recorded_and_no_contents() {
    let usual: fn(&str, Value) -> Value = call;
    let copilot =
        |tool: &str, args: Value| json!({ "toolName": tool, "toolArgs": args.to_string() });
    let antigravity = |tool: &str, args| json!({ "toolCall": { "name": tool, "args": args } });
    let windsurf = |tool: &str, info| json!({ "agent_action_name": format!("post_{tool}"), "tool_info": info });
    let agents = [
        ("claude-code", usual, ["Bash", "command"], ["Write", "file_path"]),
        ("claude-code", usual, ["PowerShell", "command"], ["NotebookEdit", "notebook_path"]),
        ("codex", usual, ["Bash", "command"], ["mcp__files__write", "path"]),
        ("gemini", usual, ["run_shell_command", "command"], ["write_file", "file_path"]),
        ("opencode", usual, ["bash", "command"], ["write", "filePath"]),
        ("kilo", usual, ["bash", "command"], ["edit", "filePath"]),
        ("copilot-cli", copilot, ["bash", "command"], ["create", "path"]),
        ("vscode-copilot", usual, ["run_in_terminal", "command"], ["create_file", "filePath"]),
        ("cursor", usual, ["Shell", "command"], ["Write", "file_path"]),
        (
            "antigravity",
            antigravity,
            ["run_command", "CommandLine"],
            ["write_to_file", "TargetFile"],
        ),
        ("windsurf", windsurf, ["run_command", "command_line"], ["write_code", "file_path"]),
        ("unheard-of", usual, ["exec", "command"], ["write", "path"]),
    ];
    for (slug, payload, [runs, command], [writes, path]) in agents {
        let s = mid_turn(slug);
        let ran = payload(runs, json!({ command: "rm data" }));
        assert_eq!(step(&s, slug, ran.to_string()), json!([[runs, "rm data", []]]), "{slug}");
        let wrote = payload(writes, json!({ path: s.path("src/f"), "content": "hunter2" }));
        assert_eq!(step(&s, slug, wrote.to_string()), json!([[writes, null, ["src/f"]]]), "{slug}");
        assert!(!s.store_contains("hunter2"), "{slug}");
    }
}

#[test]
fn a_patch_gives_its_paths() {
    let paths = ["src/f", "src/g", "old"];
    let edits =
        ["src/f", "src/g", "src/f", "old"].map(|it| json!({ "filePath": it, "new": "hunter2" }));
    let in_shell = format!("apply_patch <<EOF\n{PATCH}\nEOF\nmake");
    for (slug, tool, input, command) in [
        ("codex", "apply_patch", json!({ "command": PATCH }), None),
        (
            "codex",
            "Bash",
            json!({ "command": ["sh", "-c", in_shell] }),
            Some("apply_patch <<EOF\n[masked]\nEOF\nmake"),
        ),
        ("opencode", "apply_patch", json!({ "patchText": PATCH }), None),
        ("copilot-cli", "Edit", json!(PATCH), None),
        ("vscode-copilot", "apply_patch", json!({ "input": PATCH }), None),
        ("vscode-copilot", "multi_replace_string_in_file", json!({ "replacements": edits }), None),
    ] {
        let s = mid_turn(slug);
        assert_eq!(step(&s, slug, call(tool, input).to_string()), json!([[tool, command, paths]]));
        assert!(!s.store_contains("hunter2"), "{slug}");
    }
}

#[test]
fn a_batch_keeps_its_first_tools_that_write() {
    let s = mid_turn("claude-code");
    let outside = s.top.join("outside");
    let mut calls = vec![
        call("Read", json!({ "file_path": "f" })),
        call("Edit", json!({ "file_path": "f" })),
        call("Write", json!({ "file_path": outside })),
        call("mcp__db__migrate", json!({ "sql": "hunter2" })),
    ];
    calls.extend(vec![call("Bash", json!({ "command": "é".repeat(3000) })); 30]);
    let batch = json!({ "cwd": s.path("src"), "tool_calls": calls });
    let mut wanted = vec![
        json!(["Edit", null, ["src/f"]]),
        json!(["Write", null, ["$SANDBOX/outside"]]),
        json!(["mcp__db__migrate", null, []]),
    ];
    wanted.resize(20, json!(["Bash", "é".repeat(2000), []]));
    assert_eq!(step(&s, "claude-code", batch.to_string()), json!(wanted));
}

#[test]
fn an_odd_input_costs_nothing_but_itself() {
    let s = mid_turn("codex");
    let deep = "[".repeat(1000) + &"]".repeat(1000);
    let huge = format!(r#"{{"content":"{}","path":"a"}}"#, "x".repeat(50 << 20));
    let cases: [(&[u8], Value, &[&str]); 9] = [
        (b"null", Value::Null, &[]),
        (b"1e999", Value::Null, &[]),
        (br#""text""#, Value::Null, &[]),
        (deep.as_bytes(), Value::Null, &[]),
        (br#"{"command":{"a":1},"path":[7]}"#, Value::Null, &[]),
        (br#"{"command":["rm","a b"]}"#, json!("rm 'a b'"), &[]),
        (b"{\"\\ud800\":1, \"command\" : \"rm \xff\"}", json!("rm \u{fffd}"), &[]),
        (br#"{"command":"a\n\nFp-Name: b\u001b"}"#, json!("a\n\nFp-Name: b\u{1b}"), &[]),
        (huge.as_bytes(), Value::Null, &["a"]),
    ];
    for (number, (input, command, paths)) in cases.into_iter().enumerate() {
        let start = format!(r#"{{"tool_name":"t{number}","tool_input":"#);
        let tools = step(&s, "codex", [start.as_bytes(), input, b"}"].concat());
        assert_eq!(tools, json!([[format!("t{number}"), command, paths]]));
    }
    let s = mid_turn("windsurf");
    let odd = json!({ "agent_action_name": "post_write_code", "tool_info": "text" });
    assert_eq!(step(&s, "windsurf", odd.to_string()), json!([["write_code", null, []]]));
}

#[test]
fn secrets_and_written_text_stay_out_of_the_store() {
    let s = mid_turn("codex");
    for command in [
        "export TOKEN=«hunter2»; make",
        "curl -H 'Authorization: Bearer «hunter2»' -u me:«hunter2» localhost",
        "mysql -p«hunter2» db; login --password «hunter2»",
        "echo «ANY=hunter2» > .env",
        "cat > .env <<EOF\n«ANY=hunter2»\nEOF\nrm data",
    ] {
        let kept = command.replace("«hunter2»", "[masked]").replace("«ANY=hunter2»", "[masked]");
        let tools = step(&s, "codex", shell(&command.replace(['«', '»'], "")));
        assert_eq!(tools, json!([["Bash", kept, []]]));
    }
    assert!(!s.store_contains("hunter2") && !s.home_contains("hunter2"));
}

#[test]
fn only_a_step_that_changed_something_has_them() {
    let s = Sandbox::new();
    s.write("src/f", "0");
    let agent = claude(&s);
    let report =
        |command| agent.hook_with("step", serde_json::from_str(&shell(command)).unwrap(), &[]);
    agent.pre("work");
    report("changes nothing");
    for text in ["1", "2"] {
        s.write("src/f", text);
        report("make");
    }
    assert_eq!(recorded(&s, "step"), json!([["Bash", "make", []]]));
    assert!(!s.store_contains("changes nothing"));

    // The next prompt seals the turn from its last step.
    agent.pre("stop");
    agent.post();
    assert_eq!(recorded(&s, "post"), json!([]));
    let log = s.fp(&["log", "--steps", "--json"]).json();
    s.travel(log["anchors"][0]["steps"][1]["id"].as_str().unwrap());
    assert_eq!((s.read("src/f"), recorded(&s, "post")), ("1".to_owned(), json!([])));
}
