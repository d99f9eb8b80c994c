//! Turns that move to another project, or work in one besides their own.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::turns::{Session, claude, history, history_in, open_turns};

/// A session of Claude Code that was launched in the sandbox's project.
struct Claude<'a> {
    sandbox: &'a Sandbox,
    /// Where `/cd` has taken it.
    own: PathBuf,
    shell: PathBuf,
    prompt: &'a str,
    minutes_ahead: i64,
}

impl<'a> Claude<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        sandbox.write("start", "");
        let (own, shell) = (sandbox.project.clone(), sandbox.project.clone());
        Self { sandbox, own, shell, prompt: "", minutes_ahead: 0 }
    }

    fn transcript(&self) -> PathBuf {
        let name = self.own.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.sandbox.home.join(".claude/projects").join(name).join("c1.jsonl")
    }

    fn add_folder(&self, folder: &Path) {
        let snapshot = json!({ "additionalWorkingDirectories": [folder] });
        let record = json!({ "attachment": { "snapshot": snapshot } });
        self.sandbox.write(self.transcript(), format!("{record}\n"));
    }

    fn send(&self, phase: &str, mut payload: Value) -> Value {
        payload["cwd"] = json!(self.shell);
        payload["transcript_path"] = json!(self.transcript());
        payload["prompt_id"] = json!(self.prompt);
        let launched_in = ("CLAUDE_PROJECT_DIR", self.sandbox.project.to_str().unwrap());
        // A turn's start is compared with the times of files, whose clock is coarse.
        let tick = || thread::sleep(Duration::from_millis(20));
        tick();
        self.sandbox.catch_up();
        self.sandbox.pass_minutes(self.minutes_ahead);
        let answer = claude(self.sandbox).hook_with(phase, payload, &[launched_in]);
        tick();
        answer
    }

    fn step(&self, tool: &str, input: Value) -> Value {
        self.send("step", json!({ "tool_calls": [{ "tool_name": tool, "tool_input": input }] }))
    }

    fn uses(&self, tool: &str, input: Value) {
        assert_eq!(self.step(tool, input), Value::Null);
    }

    fn writes(&self, path: &str, text: &str) {
        self.sandbox.write(path, text);
        self.uses("Write", json!({ "file_path": self.sandbox.path(path) }));
    }

    fn runs(&self, command: &str) {
        self.sandbox.sh(command);
        self.uses("Bash", json!({ "command": command }));
    }

    fn turn(&mut self, prompt: &'a str, work: impl FnOnce(&mut Self)) {
        self.prompt = prompt;
        assert_eq!(self.send("pre", json!({ "prompt": prompt })), Value::Null);
        work(self);
        assert_eq!(self.send("post", json!({})), Value::Null);
    }
}

/// A repository beside the project, in which `f` and `g` are committed.
fn other_repository(sandbox: &Sandbox, text: &str) -> PathBuf {
    sandbox.write("../other/f", text);
    sandbox.write("../other/g", text);
    for args in [
        &["init", "-q"][..],
        &["config", "core.autocrlf", "true"],
        &["add", "."],
        &["commit", "-qm", "a"],
    ] {
        sandbox.git(&[&["-C", "../other"], args].concat());
    }
    sandbox.top.join("other")
}

fn in_other(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.fp(&[&["-C", "../other"], args].concat()).ok()
}

#[test]
fn after_cd_turns_are_sealed_in_the_new_project_wherever_the_shell_goes() {
    let sandbox = Sandbox::with_git();
    sandbox.write("../other/sub/f", "");
    let mut session = Claude::new(&sandbox);
    session.turn("before", |it| it.writes("a", ""));
    (session.own, session.shell) = (sandbox.top.join("other"), sandbox.top.join("other"));
    sandbox.write("mine", "");
    session.turn("after", |it| {
        it.shell.push("sub");
        it.runs("touch ../other/sub/b");
    });
    session.turn("further down", |it| it.writes("../other/c", ""));
    assert_eq!(history(&sandbox), ["claude-code: before: A a"]);
    assert_eq!(
        history_in(&sandbox, "../other"),
        ["claude-code: after: A sub/b", "claude-code: further down: A c"]
    );
}

#[test]
fn a_worktree_that_takes_the_transcript_along_mid_turn_takes_the_turn_over() {
    let sandbox = Sandbox::with_git();
    sandbox.write(".gitignore", ".claude\n");
    let mut session = Claude::new(&sandbox);
    sandbox.commit_all("start");
    let tree = ".claude/worktrees/w";
    session.turn("work apart", |it| {
        it.writes("a", "");
        sandbox.git(&["worktree", "add", "-q", tree]);
        (it.own, it.shell) = (sandbox.path(tree), sandbox.path(tree));
        it.uses("EnterWorktree", json!({}));
        it.writes(".claude/worktrees/w/b", "");
    });
    assert!(open_turns(&sandbox).is_empty());
    assert_eq!(history(&sandbox), ["claude-code: work apart: A a"]);
    assert_eq!(history_in(&sandbox, tree), ["claude-code: work apart: A b"]);
}

#[test]
fn a_first_edit_in_another_repository_can_be_taken_back() {
    for text in ["1\n", "1\r\n"] {
        let sandbox = Sandbox::with_git();
        other_repository(&sandbox, text);
        sandbox.write("../other/g", "mine");
        Claude::new(&sandbox).turn("edit both", |it| {
            it.writes("a", "");
            it.writes("../other/f", "2");
            it.writes("../other/new/file", "");
        });
        assert_eq!(history(&sandbox), ["claude-code: edit both: A a"]);
        assert_eq!(history_in(&sandbox, "../other"), ["claude-code: edit both: M f A new/file"]);
        in_other(&sandbox, &["timetravel", "@-", "--yes"]);
        assert_eq!([sandbox.read("../other/f"), sandbox.read("../other/g")], [text, "mine"]);
        assert!(!sandbox.exists("../other/new"));
    }
}

#[test]
fn any_agents_edit_in_a_folder_with_a_store_keeps_the_persons_edits_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("start", "");
    sandbox.write("../other/f", "1");
    in_other(&sandbox, &["anchor"]);
    sandbox.write("../other/mine", "");
    let codex = Session { sandbox: &sandbox, slug: "codex", id: "x" };
    codex.pre("edit it");
    sandbox.write("../other/f", "2");
    let patch = json!({ "command": "*** Begin Patch\n*** Update File: ../other/f\n" });
    let step = json!({ "cwd": sandbox.project, "tool_name": "apply_patch", "tool_input": patch });
    codex.hook_with("step", step, &[]);
    codex.post();
    assert_eq!(
        history_in(&sandbox, "../other"),
        ["human: Human safepoint: A mine", "codex: edit it: M f"]
    );
}

#[test]
fn an_added_folder_is_sealed_at_the_first_look_and_then_at_every_prompt() {
    let sandbox = Sandbox::with_git();
    let other = other_repository(&sandbox, "1\n");
    sandbox.write("../other/f", "mine");
    let mut session = Claude::new(&sandbox);
    session.add_folder(&other);
    session.turn("edit", |it| {
        it.uses("Read", json!({ "file_path": other.join("f") }));
        it.writes("../other/f", "2");
    });
    sandbox.write("../other/draft", "mine");
    session.turn("clear up", |it| it.runs("cd ../other; rm *"));
    assert_eq!(
        history_in(&sandbox, "../other"),
        [
            "claude-code: edit: M f",
            "human: Human safepoint: A draft",
            "claude-code: clear up: D draft D f D g"
        ]
    );
    assert_eq!(in_other(&sandbox, &["show", "@~3", "--", "f"]), "mine");
}

#[test]
fn no_store_is_begun_in_a_plain_folder_a_repository_that_is_only_read_or_the_agents_own() {
    let sandbox = Sandbox::with_git();
    let other = other_repository(&sandbox, "1\n");
    let mut session = Claude::new(&sandbox);
    session.add_folder(&sandbox.top.join("plain"));
    sandbox.git(&["init", "-q", "../home/.claude"]);
    session.turn("look around", |it| {
        it.uses("Read", json!({ "file_path": other.join("f") }));
        it.runs("cat ../other/f");
        it.writes("../plain/note", "");
        it.writes("../home/.claude/plans/plan.md", "");
    });
    for folder in ["other", "plain", "home/.claude", "."] {
        assert!(!sandbox.top.join(folder).join(".jj").exists(), "{folder}");
    }
}

#[test]
fn another_project_that_is_busy_off_or_gone_holds_no_prompt_up() {
    let sandbox = Sandbox::with_git();
    other_repository(&sandbox, "1\n");
    let mut session = Claude::new(&sandbox);
    session.turn("first", |it| it.writes("../other/f", "2"));

    let codex = Session { sandbox: &sandbox, slug: "codex", id: "x" };
    assert_eq!(codex.said_in("../other", "pre", "busy"), "");
    sandbox.write("../other/g", "2");
    session.turn("second", |it| it.writes("a", ""));
    codex.said_in("../other", "post", "");

    sandbox.write("../other/.fp/off", "");
    session.turn("third", |it| it.writes("../other/f", "3"));
    assert_eq!(history_in(&sandbox, "../other"), ["claude-code: first: M f", "codex: busy: M g"]);
    sandbox.remove("../other");
    session.turn("fourth", |it| it.writes("b", ""));
    assert_eq!(history(&sandbox), ["claude-code: second: A a", "claude-code: fourth: A b"]);
}

#[test]
fn going_back_over_a_first_write_deletes_no_file_that_was_there() {
    let works: [fn(&mut Claude); 4] = [
        |it| {
            it.sandbox.sh("cd ../other; (cat notes; echo more) >new; mv new notes");
            it.uses("Edit", json!({ "file_path": it.sandbox.path("../other/notes") }));
        },
        |it| it.runs("sed -i.old 's/other//' ../other/notes"),
        |it| it.runs("cd ../other && sort notes >new && mv new notes"),
        |it| it.runs("echo more >>../other/notes; chmod -R u+w ../other"),
    ];
    for work in works {
        let sandbox = Sandbox::with_git();
        let mut session = Claude::new(&sandbox);
        session.add_folder(&other_repository(&sandbox, "1\n"));
        sandbox.write("../other/notes", "mine\n");
        session.turn("add to it", |it| {
            work(it);
            it.writes("../other/f", "2");
        });
        in_other(&sandbox, &["timetravel", "@-", "--yes"]);
        assert!(sandbox.read("../other/notes").starts_with("mine\n"));
        assert_eq!(sandbox.read("../other/f"), "1\n");
    }
}

#[test]
fn a_first_command_that_deletes_can_be_taken_back_but_for_what_is_not_covered() {
    let sandbox = Sandbox::with_git();
    let mut session = Claude::new(&sandbox);
    session.add_folder(&other_repository(&sandbox, "1\n"));
    sandbox.sh("cd ../other; mkdir -p src/deep old .fp; echo 1 >src/deep/run; chmod +x src/deep/run
        ln -s deep src/link; echo MARKER >src/private; echo private >.fp/safe; touch old/gone old/kept");
    sandbox.git(&["-C", "../other", "add", "src", "old"]);
    sandbox.remove("../other/old/gone");
    session.turn("clear up", |it| it.runs("cd ../other; rm -r src g; echo >made"));
    assert_eq!(
        history_in(&sandbox, "../other"),
        ["claude-code: clear up: D g A made D src/deep/run D src/link"]
    );
    in_other(&sandbox, &["timetravel", "@-", "--yes"]);
    assert_eq!(
        sandbox.sh("cd ../other; test -x src/link/run; ls . old src | xargs"),
        ".: f g old src old: kept src: deep link\n"
    );
}

#[test]
fn a_turn_that_writes_nothing_there_neither_holds_a_project_nor_claims_its_edits() {
    let sandbox = Sandbox::with_git();
    let (mut session, other) = (Claude::new(&sandbox), other_repository(&sandbox, "1\n"));
    session.add_folder(&other);
    let meanwhile = |name: &str| {
        assert_eq!(
            sandbox.fp(&["-C", "../other", "status", "--json"]).json()["openTurns"],
            json!([])
        );
        sandbox.write(other.join(name), "");
    };
    session.turn("look", |it| {
        it.uses("Read", json!({ "file_path": other.join("f") }));
        it.runs("ls ../other");
        meanwhile("a");
    });
    session.turn("edit", |it| it.writes("../other/f", "2"));
    session.turn("elsewhere", |it| {
        meanwhile("b");
        it.runs("true");
    });
    assert_eq!(
        history_in(&sandbox, "../other"),
        ["human: Human safepoint: A a", "claude-code: edit: M f"]
    );
}

#[test]
fn an_edit_that_was_refused_starts_nothing() {
    let sandbox = Sandbox::with_git();
    let other = other_repository(&sandbox, "1\n");
    sandbox.write("../other/f", "mine");
    let mut session = Claude { minutes_ahead: 1, ..Claude::new(&sandbox) };
    session.turn("try", |it| it.uses("Edit", json!({ "file_path": other.join("f") })));
    assert!(!other.join(".jj").exists());
}

#[test]
fn an_edit_beside_another_speedsters_turn_is_not_given_to_that() {
    let sandbox = Sandbox::with_git();
    let other = other_repository(&sandbox, "1\n");
    let codex = Session { sandbox: &sandbox, slug: "codex", id: "x" };
    sandbox.catch_up();
    codex.said_in("../other", "pre", "busy");
    sandbox.write("../other/g", "2");
    Claude::new(&sandbox).turn("edit", |it| {
        sandbox.write("../other/f", "2");
        let answer = it.step("Edit", json!({ "file_path": other.join("f") }));
        assert!(answer["systemMessage"].as_str().unwrap().contains("codex is mid-turn"));
    });
    codex.said_in("../other", "post", "");
    assert_eq!(history_in(&sandbox, "../other"), ["codex: busy: M g", "claude-code: edit: M f"]);
}

#[test]
fn an_edit_through_a_link_is_sealed_where_it_leads() {
    let sandbox = Sandbox::with_git();
    other_repository(&sandbox, "1\n");
    sandbox.sh("ln -s ../other lib");
    Claude::new(&sandbox).turn("edit", |it| it.writes("lib/f", "2"));
    assert_eq!(history_in(&sandbox, "../other"), ["claude-code: edit: M f"]);
}

#[test]
fn without_steps_an_added_folder_is_looked_at_when_the_turn_ends() {
    let sandbox = Sandbox::with_git();
    sandbox.fp(&["setup", "--agents", "claude-code", "--no-steps"]).ok();
    let mut session = Claude::new(&sandbox);
    session.add_folder(&other_repository(&sandbox, "1\n"));
    session.turn("edit", |it| it.sandbox.write("../other/f", "2"));
    sandbox.write("../other/g", "mine");
    session.turn("again", |it| it.sandbox.write("../other/g", "3"));
    assert_eq!(
        history_in(&sandbox, "../other"),
        ["claude-code: edit: M f", "human: Human safepoint: M g", "claude-code: again: M g"]
    );
}

#[test]
fn a_patch_reaches_another_project_after_many_files_of_its_own() {
    let sandbox = Sandbox::with_git();
    other_repository(&sandbox, "1\n");
    Claude::new(&sandbox).turn("edit many", |it| {
        let paths = (0..60).map(|number| number.to_string()).chain(["../other/f".to_owned()]);
        let heading = |path: String| {
            sandbox.write(&path, "2");
            format!("*** Update File: {path}\n")
        };
        it.uses("apply_patch", json!({ "input": paths.map(heading).collect::<String>() }));
    });
    assert_eq!(history_in(&sandbox, "../other"), ["claude-code: edit many: M f"]);
}

#[test]
fn a_tracked_file_that_git_cannot_read_is_named_and_not_passed_over() {
    let sandbox = Sandbox::with_git();
    let other = other_repository(&sandbox, "1\n");
    let blob = sandbox.git(&["-C", "../other", "rev-parse", ":f"]);
    let object = other.join(".git/objects").join(&blob[..2]).join(&blob[2..]);
    sandbox.remove(&object);
    sandbox.write(&object, "damaged");
    Claude::new(&sandbox).turn("edit", |it| {
        sandbox.write("../other/f", "2");
        let answer = it.step("Edit", json!({ "file_path": other.join("f") }));
        assert!(answer["systemMessage"].to_string().contains("git's copy of f"), "{answer}");
    });
    assert_eq!(in_other(&sandbox, &["show", "@", "--", "f"]), "2");
}
