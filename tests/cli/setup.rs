use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};

const CLAUDE: &str = "../home/.claude/settings.json";
const GEMINI: &str = "../home/.gemini/settings.json";
const CODEX: &str = "../home/.codex/hooks.json";

/// Every file and folder under `folder`, with the files' bytes.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(contents(&path));
        }
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

fn settings(sandbox: &Sandbox, path: &str) -> Value {
    let text = sandbox.read(path).replace(sandbox.home.to_str().unwrap(), "~");
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap()
}

/// With the agents' programs in `~/bin`.
pub fn checked(sandbox: &Sandbox, slug: &str) -> Value {
    let mut command = sandbox.command(FP);
    let report =
        sandbox.run(command.env("PATH", sandbox.home.join("bin")).args(["check", "--json"]));
    let report = report.json();
    let agents = report["agents"].as_array().unwrap();
    assert!(report["ok"] == false || agents.iter().all(|agent| agent["todo"] == json!([])));
    agents.iter().find(|agent| agent["slug"] == slug).unwrap().clone()
}

#[test]
fn installed_agents_are_wired_and_check_agrees() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{}");
    sandbox.write("../home/.cursor/argv.json", "{}");
    insta::assert_snapshot!(sandbox.fp(&["check"]), @r"
    ✗ fp                  missing at ~/.local/bin/fp
        Run `fp setup` to make the copy that hooks run.
    ✗ PATH                ~/.local/bin is not on PATH
        Run `fp setup` to put fp on PATH.
    ✗ git excludes        missing from ~/.config/git/ignore
        Run `fp setup` to add .jj/ and .fp/ to git's global excludes.
    - store               none yet in $SANDBOX/project
    ✗ Claude Code         not wired
        Run `fp setup --agents claude-code` to wire it.
    - Codex               not installed
    ✗ Cursor              not wired
        Run `fp setup --agents cursor` to wire it.
    - Gemini CLI          not installed
    - Antigravity         not installed
    - opencode            not installed
    - Copilot in VS Code  not installed
    - Copilot CLI         not installed
    - Kilo                not installed
    - Windsurf            not installed
    - Devin               not installed
    - Grok                not installed
    - Pi                  not installed
    - Qwen Code           not installed
    - Cline               not installed
    --- exit 1
    ");
    insta::assert_snapshot!(sandbox.fp(&["setup", "--yes"]), @r"
    fp            written     ~/.local/bin/fp
    PATH          written     ~/.profile
    git excludes  written     ~/.config/git/ignore
    Claude Code   written     ~/.claude/settings.json
    Cursor        written     ~/.cursor/hooks.json
    --- stderr
    Note: A spare of each project's history, and copies of its secrets, databases and other ignored files, are kept in ~/.local/share/flashpoint, for you alone; `fp setup --no-spare` turns that off.
    Note: Open a new terminal to have `fp` on PATH.
    ");
    insta::assert_snapshot!(sandbox.fp(&["setup", "--check"]), @r"
    ✓ fp                  0.1.0 at ~/.local/bin/fp
    ✓ PATH                ~/.local/bin is on PATH in new terminals
    ✓ git excludes        in ~/.config/git/ignore
    - store               none yet in $SANDBOX/project
    - Claude Code         wired, but has never called
    - Codex               not installed
    - Cursor              wired, but has never called
    - Gemini CLI          not installed
    - Antigravity         not installed
    - opencode            not installed
    - Copilot in VS Code  not installed
    - Copilot CLI         not installed
    - Kilo                not installed
    - Windsurf            not installed
    - Devin               not installed
    - Grok                not installed
    - Pi                  not installed
    - Qwen Code           not installed
    - Cline               not installed
    ");
}

#[test]
fn each_agent_gets_entries_in_its_own_shape() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--all"]).ok();
    let command = |slug, phase| format!("~/.local/bin/fp hook --speedster {slug} --phase {phase}");
    let handler =
        |slug, phase| json!({ "type": "command", "command": command(slug, phase), "timeout": 30 });
    let of = |path: &str| settings(&sandbox, &format!("../home/{path}"));

    let claude = settings(&sandbox, CLAUDE);
    assert_eq!(claude["hooks"]["Stop"], json!([{ "hooks": [handler("claude-code", "post")] }]));
    assert_eq!(settings(&sandbox, CODEX)["hooks"]["Interrupt"][0]["hooks"][0]["timeout"], 3);
    let gemini = &settings(&sandbox, GEMINI)["hooks"]["BeforeAgent"][0]["hooks"][0];
    assert_eq!(gemini["command"], command("gemini", "pre") + " || exit 1");
    assert_eq!(gemini["timeout"], 30_000);
    assert_eq!(of(".qwen/settings.json")["hooks"]["Stop"][0]["hooks"][0]["timeout"], 30_000);
    for (slug, file) in [("devin", ".config/devin/config.json"), ("grok", ".grok/hooks/fp.json")] {
        assert_eq!(of(file)["hooks"]["Stop"], json!([{ "hooks": [handler(slug, "post")] }]));
    }
    let cursor = of(".cursor/hooks.json");
    assert_eq!(cursor["version"], 1);
    assert_eq!(
        cursor["hooks"]["stop"],
        json!([{ "command": command("cursor", "post"), "timeout": 30 }])
    );
    assert_eq!(
        of(".gemini/config/hooks.json")["fp"]["Stop"],
        json!([handler("antigravity", "post")])
    );
    assert_eq!(
        of(".copilot/hooks/fp.json")["hooks"]["Stop"],
        json!([handler("copilot-cli", "post")])
    );
    let windsurf = of(".codeium/windsurf/hooks.json");
    assert_eq!(
        windsurf["hooks"]["pre_user_prompt"],
        json!([{ "command": command("windsurf", "pre") }])
    );
    assert!(sandbox.read("../home/.config/kilo/plugins/fp.js").contains(r#""speedster":"kilo""#));
    for agent in sandbox.fp(&["check", "--json"]).json()["agents"].as_array().unwrap() {
        assert_eq!(agent["state"], "wired", "{agent}");
    }
}

#[test]
fn a_second_run_changes_nothing_and_remove_leaves_no_trace() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{\n  \"model\": \"opus\"\n}\n");
    sandbox.write(GEMINI, "{\n\t// mine\n\t\"theme\": \"dark\"\n}");
    sandbox.write("../home/.codex/config.toml", "# mine\r\nmodel = \"o3\"\r\n");
    sandbox.write("../home/.profile", b"alias caf\xe9=ls");
    sandbox.write("../home/.profile.backup", "my own backup");
    sandbox.write("../home/.config/git/ignore", ".DS_Store\n");
    let before = contents(&sandbox.home);

    sandbox.fp(&["setup", "--all", "--mcp", "--no-steps"]).ok();
    let wired = contents(&sandbox.home);
    assert!(!sandbox.read(CLAUDE).contains("--phase step"));
    assert_eq!(sandbox.read(format!("{GEMINI}.backup")), "{\n\t// mine\n\t\"theme\": \"dark\"\n}");
    assert_eq!(sandbox.read("../home/.profile.backup"), "my own backup");
    assert!(!sandbox.fp(&["setup", "--yes"]).ok().contains("written"));
    assert!(contents(&sandbox.home) == wired);

    sandbox.fp(&["setup", "--remove"]).ok();
    assert_eq!(contents(&sandbox.home), before);
}

#[test]
fn settings_as_people_keep_them_lose_nothing() {
    let own = r#""hooks": { "AfterAgent": [{ "hooks": [{ "command": "say done" }] }] }"#;
    let files = [
        format!("// top\n{{\n  /* a */ {own} // b\n}}\n"),
        format!("{{\n  {own},\n  \"list\": [1, 2,],\n}}\n"),
        format!("{{\r\n\t{own},\r\n\t\"n\": 1.50e3\r\n}}\r\n"),
        format!("\u{feff}{{\n    \"é\": \"\\u00e9\",\n    {own}\n}}"),
        format!("{{{own}}}"),
        "// nothing yet\n".to_owned(),
        String::new(),
    ];
    let sandbox = Sandbox::new();
    for original in files {
        sandbox.write(GEMINI, &original);
        sandbox.fp(&["setup", "--agents", "gemini"]).ok();
        let merged = sandbox.read(GEMINI);
        let mut rest = merged.chars();
        assert!(
            original.chars().filter(|c| *c != ' ').all(|c| rest.any(|other| other == c)),
            "{merged}"
        );
        let crlf = merged.matches("\r\n").count();
        assert_eq!(crlf, if original.contains('\r') { merged.matches('\n').count() } else { 0 });
        let posts = settings(&sandbox, GEMINI)["hooks"]["AfterAgent"].clone();
        assert_eq!(posts.as_array().unwrap().last().unwrap()["hooks"][0]["name"], "fp post");
        assert_eq!(posts[0].to_string().contains("say done"), original.contains("say done"));
        sandbox.fp(&["setup", "--remove"]).ok();
        assert_eq!(sandbox.read(GEMINI), original);
    }
}

#[test]
fn a_file_that_does_not_parse_is_left_alone_and_named() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let twice = br#"{"hooks": {}, "hooks": {}}"#;
    for bytes in
        [&b"{\"a\": "[..], b"[]", b"{\"hooks\": []}", b"{\"hooks\": {\"Stop\": 1}}", twice, &utf16]
    {
        sandbox.write(CLAUDE, bytes);
        let run = sandbox.fp(&["setup", "--agents", "claude-code,cursor"]);
        assert!(run.stdout.contains("left alone  ~/.claude/settings.json: "), "{run}");
        assert_eq!(run.code, 1);
        assert_eq!(fs::read(sandbox.path(CLAUDE)).unwrap(), bytes);
    }
    assert_eq!(checked(&sandbox, "cursor")["state"], "wired");
    assert_eq!(
        checked(&sandbox, "claude-code")["todo"][0],
        "Mend ~/.claude/settings.json: it is not UTF-8."
    );
}

#[test]
fn comments_that_the_agent_cannot_read_are_kept_and_named() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{ // mine\n}");
    let run = sandbox.fp(&["setup", "--yes"]);
    assert!(run.stderr.contains("Take the comments out of ~/.claude/settings.json"), "{run}");
    assert!(sandbox.read(CLAUDE).contains("// mine"));
    assert_eq!(checked(&sandbox, "claude-code")["state"], "partial");
}

#[cfg(unix)]
#[test]
fn a_link_into_dotfiles_stays_a_link_and_a_private_file_private() {
    use std::os::unix::fs::{PermissionsExt as _, symlink};
    let sandbox = Sandbox::new();
    let real = sandbox.home.join("dotfiles/claude.json");
    sandbox.write(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.home.join(".claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(CLAUDE)).unwrap();
    sandbox.fp(&["setup", "--yes"]).ok();
    assert!(sandbox.path(CLAUDE).is_symlink() && sandbox.read(&real).contains("--phase pre"));
    for file in [real, sandbox.path(format!("{CLAUDE}.backup"))] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
    assert_eq!(fs::read_dir(sandbox.home.join("dotfiles")).unwrap().count(), 1);
}

#[test]
fn old_entries_are_replaced_where_they_stand() {
    let sandbox = Sandbox::new();
    let group = |commands: &[&str]| json!({ "hooks": commands.iter().map(|c| json!({ "command": c })).collect::<Vec<_>>() });
    let old = "/old/fp hook --speedster codex --phase post";
    sandbox.write(
        CODEX,
        json!({ "hooks": { "Stop": [group(&[old]), group(&["say done"])] } }).to_string(),
    );
    let hooks = json!({ "Stop": [group(&["jjckpt hook post", "say done"])], "PreToolUse": [group(&["jjckpt x"])] });
    sandbox.write(CLAUDE, json!({ "hooks": hooks }).to_string());
    sandbox.write("../home/.config/opencode/plugin/jjckpt.js", "old");
    sandbox.write(
        "../home/.copilot/hooks/old.json",
        r#"{"hooks":{"Stop":[{"command":"jjckpt post"}]}}"#,
    );
    let states = || {
        ["codex", "claude-code", "opencode", "copilot-cli"]
            .map(|slug| checked(&sandbox, slug)["state"].clone())
    };
    assert_eq!(states(), ["stale", "jjckpt", "jjckpt", "jjckpt"]);

    sandbox.fp(&["setup", "--all"]).ok();
    assert_eq!(states(), ["wired"; 4]);
    let stop = &settings(&sandbox, CODEX)["hooks"]["Stop"];
    assert_eq!(stop[0]["hooks"][0]["command"], old.replace("/old", "~/.local/bin"));
    assert_eq!(stop[1], group(&["say done"]));
    let claude = settings(&sandbox, CLAUDE);
    assert_eq!(claude["hooks"]["Stop"][0], group(&["say done"]));
    assert_eq!(claude["hooks"].get("PreToolUse"), None);
    assert_eq!(sandbox.read("../home/.config/opencode/plugin/jjckpt.js.backup"), "old");
}

#[test]
fn check_sees_what_has_gone_missing_and_what_only_the_user_can_do() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--agents", "claude-code,codex"]).ok();
    assert!(checked(&sandbox, "codex")["todo"][0].as_str().unwrap().contains("approve"));
    let approvals = ["user_prompt_submit", "post_tool_use", "stop", "interrupt", "session_end"]
        .map(|event| {
            let file = sandbox.home.join(".codex").join("hooks.json");
            format!("[hooks.state.'{}:{event}:0:0']\ntrusted_hash = 'sha256:0'\n", file.display())
        });
    sandbox.write("../home/.codex/config.toml", approvals.concat());
    sandbox.fp(&["check"]).ok();

    sandbox.write(CLAUDE, sandbox.read(CLAUDE).replace("\"Stop\"", "\"Stopp\""));
    let before = contents(&sandbox.home);
    assert_eq!(checked(&sandbox, "claude-code")["state"], "partial");
    assert!(contents(&sandbox.home) == before);
    sandbox.remove("../home/.local/bin");
    assert_eq!(checked(&sandbox, "codex")["state"], "stale");
    assert_eq!(sandbox.fp(&["check"]).code, 1);
}

#[test]
fn a_declined_agent_stays_unwired_and_needs_no_attention() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{}");
    sandbox.write("../home/.cursor/argv.json", "{}");
    sandbox.fp(&["setup", "--yes"]).ok();
    sandbox.fp(&["setup", "--remove", "--agents", "cursor"]).ok();
    sandbox.fp(&["setup", "--agents", "gemini"]).ok();
    sandbox.fp(&["setup", "--yes"]).ok();
    assert!(!sandbox.exists("../home/.cursor/hooks.json"));
    assert_eq!(checked(&sandbox, "claude-code")["state"], "wired");
    assert_eq!(checked(&sandbox, "cursor")["declined"], true);
    sandbox.fp(&["check"]).ok();
}

#[test]
fn the_mcp_server_is_registered_beside_others_and_can_go_alone() {
    let sandbox = Sandbox::new();
    let toml = "[mcp_servers.other] # mine\ncommand = \"x\"\n";
    sandbox.write("../home/.codex/config.toml", toml);
    sandbox
        .write("../home/.cursor/mcp.json", r#"{"mcpServers":{"fp":{"command":"flight-planner"}}}"#);
    let run = sandbox.fp(&["setup", "--all", "--mcp"]);
    assert!(run.stdout.contains("~/.cursor/mcp.json: another server there is named fp"), "{run}");
    let server = json!({ "command": "~/.local/bin/fp", "args": ["mcp"] });
    assert_eq!(settings(&sandbox, "../home/.claude.json")["mcpServers"]["fp"], server);
    assert_eq!(settings(&sandbox, GEMINI)["mcpServers"]["fp"], server);
    assert!(sandbox.read("../home/.codex/config.toml").contains("[mcp_servers.fp]\ncommand = "));
    assert_eq!(checked(&sandbox, "opencode")["mcp"], true);
    assert_eq!(
        checked(&sandbox, "cursor")["todo"][0],
        "Run `fp setup --agents cursor` to register the MCP server."
    );

    sandbox.fp(&["setup", "--remove", "--mcp"]).ok();
    assert_eq!(sandbox.read("../home/.codex/config.toml"), toml);
    assert!(sandbox.read("../home/.cursor/mcp.json").contains("flight-planner"));
    assert!(!sandbox.exists("../home/.claude.json"));
    assert_eq!(checked(&sandbox, "gemini")["state"], "wired");
}

#[test]
fn without_a_terminal_setup_needs_to_be_told() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.fp(&["setup"]), @r"
    --- stderr
    Error: There is no terminal to ask which agents to wire, so nothing was changed.
    Hint: Add `--yes` for the installed ones, or name them with `--agents`.
    --- exit 1
    ");
    assert_eq!(sandbox.fp(&["setup", "--agents", "claud"]).code, 2);
    assert!(contents(&sandbox.home).is_empty());
}

#[cfg(unix)]
#[test]
fn a_new_shell_finds_fp_and_git_ignores_stores() {
    let sandbox = Sandbox::with_git();
    sandbox.write("../home/.gitconfig", "[core]\nexcludesFile = ~/my ignores\n");
    sandbox.fp(&["setup", "--yes"]).ok();
    let mut shell = sandbox.command_with_path("bash");
    let found = sandbox.run(shell.args(["-c", ". ~/.profile; command -v fp"])).ok();
    assert_eq!(found, "$SANDBOX/home/.local/bin/fp\n");
    assert_eq!(sandbox.git(&["check-ignore", ".jj/x", ".fp/x"]), ".jj/x\n.fp/x");

    let untouched = Sandbox::new();
    untouched.fp(&["setup", "--yes", "--no-path"]).ok();
    assert!(!untouched.exists("../home/.profile"));
    untouched.fp(&["check"]).ok();
}

#[cfg(unix)]
#[test]
fn the_stable_copy_is_replaced_while_it_runs() {
    use std::io::Write as _;
    use std::process::Stdio;
    let sandbox = Sandbox::new();
    let stable = sandbox.home.join(".local/bin/fp");
    sandbox.fp(&["setup", "--yes"]).ok();
    // Another process makes it differ: this one must never hold a program open for writing.
    sandbox.run(sandbox.command_with_path("sh").args(["-c", "echo >> ~/.local/bin/fp"])).ok();
    let mut hook = sandbox.command(&stable);
    hook.args(["hook", "--speedster", "codex", "--phase", "post"]).stdin(Stdio::piped());
    let mut running = hook.spawn().unwrap();
    sandbox.fp(&["setup", "--yes"]).ok();
    assert!(fs::read(&stable).unwrap() == fs::read(crate::harness::FP).unwrap());
    running.stdin.take().unwrap().write_all(b"{}").unwrap();
    assert!(running.wait().unwrap().success());
}

#[test]
fn remove_finds_what_has_moved_and_leaves_no_trace_of_several_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.cursor/hooks.json", r#"{"hooks": {"stop": []}}"#);
    sandbox.write("../home/.gitconfig", "");
    let before = contents(&sandbox.home);
    sandbox.write("../home/.gitconfig", "[core]\nexcludesFile = ~/ignores\n");
    let mut elsewhere = sandbox.command(crate::harness::FP);
    elsewhere.env("CLAUDE_CONFIG_DIR", sandbox.home.join("work")).args(["setup", "--all", "--mcp"]);
    sandbox.run(&mut elsewhere).ok();
    sandbox.write("../home/.gitconfig", "");
    sandbox.fp(&["setup", "--all", "--no-steps"]).ok();
    assert_eq!(sandbox.fp(&["setup", "--remove", "--titles"]).code, 2);
    sandbox.fp(&["setup", "--remove"]).ok();
    assert_eq!(contents(&sandbox.home), before);
}

#[cfg(unix)]
#[test]
fn another_program_named_fp_is_named_and_put_back() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.local/lib/fp.js", "a launcher");
    sandbox.mkdir("../home/.local/bin");
    sandbox.symlink("../lib/fp.js", "../home/.local/bin/fp");
    let before = sandbox.fp(&["setup", "--yes"]).ok();
    assert!(
        before.contains("~/.local/bin/fp: what was there is now ~/.local/bin/fp.backup"),
        "{before}"
    );
    sandbox.fp(&["setup", "--remove"]).ok();
    assert_eq!(
        fs::read_link(sandbox.home.join(".local/bin/fp")).unwrap(),
        Path::new("../lib/fp.js")
    );
    assert_eq!(fs::read_dir(sandbox.home.join(".local/bin")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_shell_file_stays_valid_and_a_special_file_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.profile", "# pasted from Windows\r\n");
    sandbox.write("../home/.gitconfig", "[core]\nexcludesFile = ~/pipe\n");
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.home.join("pipe")).unwrap();
    let run = sandbox.fp(&["setup", "--yes"]);
    assert!(run.stdout.contains("left alone  ~/pipe: it is not a regular file"), "{run}");
    sandbox
        .run(sandbox.command_with_path("bash").arg("-n").arg(sandbox.home.join(".profile")))
        .ok();
    sandbox.fp(&["setup", "--remove"]).ok();
    assert_eq!(sandbox.read("../home/.profile"), "# pasted from Windows\r\n");
}

#[cfg(unix)]
#[test]
fn an_upgrade_from_the_first_version_leaves_codex_nothing_to_approve() {
    let sandbox = Sandbox::new();
    let as_first_written = |slug: &str, events: &[(&str, &str, u8)]| {
        let entry = |&(event, phase, timeout): &(&str, &str, u8)| {
            let binary = sandbox.home.join(".local/bin/fp");
            let command = format!("{} hook --speedster {slug} --phase {phase}", binary.display());
            let handler = json!({ "type": "command", "command": command, "timeout": timeout });
            (event.to_owned(), json!([{ "hooks": [handler] }]))
        };
        json!({ "hooks": events.iter().map(entry).collect::<BTreeMap<_, _>>() }).to_string()
    };
    let (pre, stop) = (("UserPromptSubmit", "pre", 30), ("Stop", "post", 30));
    let codex = [
        pre,
        ("PostToolUse", "step", 30),
        stop,
        ("Interrupt", "post", 3),
        ("SessionEnd", "post", 3),
    ];
    let codex = as_first_written("codex", &codex);
    sandbox.write(CODEX, &codex);
    // An event that an older Claude Code lacks would stop it at a dialog on every start.
    let claude = [
        pre,
        ("PostToolBatch", "step", 30),
        stop,
        ("StopFailure", "post", 30),
        ("SessionEnd", "post", 30),
    ];
    let claude = as_first_written("claude-code", &claude);
    sandbox.write(CLAUDE, &claude);

    sandbox.fp(&["setup", "--yes"]).ok();
    assert_eq!([sandbox.read(CODEX), sandbox.read(CLAUDE)], [codex, claude]);
    assert_eq!(checked(&sandbox, "codex")["state"], "wired");
}

#[test]
fn no_entry_comes_before_a_tool_or_needs_its_args() {
    let sandbox = Sandbox::new();
    sandbox.fp(&["setup", "--all"]).ok();
    let report = sandbox.fp(&["check", "--json"]).json();
    let agents = report["agents"].as_array().unwrap();
    assert_eq!(agents.len(), 15);
    for agent in agents {
        let config = sandbox.read(agent["config"].as_str().unwrap()).to_lowercase();
        for word in [
            "pretool",
            "beforetool",
            "execute.before",
            "\"tool_call\"",
            "pre_run",
            "pre_write",
            "\"args\"",
        ] {
            assert!(!config.contains(word), "{}: {word}", agent["slug"]);
        }
    }
}
