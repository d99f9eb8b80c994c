//! Turns, whichever agent takes them.

use serde_json::{Value, json};

use crate::harness::{FP, Run, Sandbox};

/// One session of an agent that speaks the common dialect.
pub struct Session<'a> {
    pub sandbox: &'a Sandbox,
    pub slug: &'a str,
    pub id: &'a str,
}

impl Session<'_> {
    pub fn hook_with(&self, phase: &str, mut payload: Value, variables: &[(&str, &str)]) -> Value {
        payload["session_id"] = json!(self.id);
        let mut command = self.sandbox.command(FP);
        command
            .args(["hook", "--speedster", self.slug, "--phase", phase])
            .envs(variables.iter().copied());
        let run = self.sandbox.run_with_stdin(command, payload.to_string());
        assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{run}");
        if run.stdout.is_empty() { Value::Null } else { run.json() }
    }

    /// The prompt is also the turn's id.
    pub fn pre(&self, prompt: &str) -> Value {
        self.hook_with("pre", json!({ "prompt": prompt, "prompt_id": prompt }), &[])
    }

    pub fn writes(&self, path: &str) {
        self.sandbox.write(path, path);
        assert_eq!(self.hook_with("step", json!({}), &[]), Value::Null);
    }

    pub fn post(&self) {
        assert_eq!(self.hook_with("post", json!({}), &[]), Value::Null);
    }

    /// What a hook tells the user. The agent is in `folder`, which may be gone.
    pub fn said_in(&self, folder: &str, phase: &str, prompt: &str) -> String {
        let mut payload = json!({ "session_id": self.id, "cwd": self.sandbox.path(folder) });
        payload["prompt"] = json!((phase == "pre").then_some(prompt));
        let mut command = self.sandbox.command(FP);
        command.current_dir(&self.sandbox.top).args([
            "hook",
            "--speedster",
            self.slug,
            "--phase",
            phase,
        ]);
        let said = self.sandbox.run_with_stdin(command, payload.to_string()).ok();
        let answer = serde_json::from_str::<Value>(&said).unwrap_or_default();
        answer["systemMessage"].as_str().unwrap_or_default().to_owned()
    }

    pub fn said(&self, phase: &str) -> String {
        self.said_in(self.sandbox.project.to_str().unwrap(), phase, "work")
    }

    /// A turn with one step. Returns what its hooks told the user.
    pub fn play(&self, work: impl FnOnce()) -> String {
        let before = self.said("pre");
        work();
        [before, self.said("step"), self.said("post")].concat()
    }

    /// A turn with one step, in which a shell runs `script`. Gives the anchor that the files are on.
    #[cfg(unix)]
    pub fn runs(&self, prompt: &str, script: &str) -> String {
        self.pre(prompt);
        self.sandbox.sh(script);
        self.hook_with("step", json!({}), &[]);
        self.post();
        self.sandbox.fp(&["_parent", "kkkkkkkk"]).ok().trim().to_owned()
    }

    pub fn turn(&self, prompt: &str, path: &str) {
        assert_eq!(self.pre(prompt), Value::Null);
        self.writes(path);
        self.post();
    }
}

pub fn claude(sandbox: &Sandbox) -> Session<'_> {
    Session { sandbox, slug: "claude-code", id: "c1" }
}

fn codex(sandbox: &Sandbox) -> Session<'_> {
    Session { sandbox, slug: "codex", id: "x1" }
}

/// Each anchor as `speedster: title: changes`, oldest first, less the first.
pub fn history(sandbox: &Sandbox) -> Vec<String> {
    history_in(sandbox, ".")
}

pub fn history_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let timeline = sandbox.fp(&["-C", folder, "_timeline"]).json();
    let describe = |row: &Value| {
        let [id, agent, title] = ["id", "agent", "subject"].map(|key| row[key].as_str().unwrap());
        let files = sandbox.fp(&["-C", folder, "_files", id]).ok();
        format!("{agent}: {title}: {}", files.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    timeline["rows"].as_array().unwrap()[1..].iter().rev().skip(1).map(describe).collect()
}

pub fn open_turns(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.fp(&["status", "--json"]).json()["openTurns"].as_array().unwrap().clone()
}

fn back(sandbox: &Sandbox) -> Run {
    sandbox.fp(&["timetravel", "@-", "--yes"])
}

fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

#[test]
fn edits_between_turns_are_the_persons() {
    let sandbox = Sandbox::with_git();
    let agent = claude(&sandbox);
    agent.turn("add a\n\nand explain it", "a");
    sandbox.write("mine", "");
    agent.turn("add b", "b");
    agent.turn("add c", "c");
    assert_eq!(
        history(&sandbox),
        [
            "claude-code: add a: A a",
            "human: Human safepoint: A mine",
            "claude-code: add b: A b",
            "claude-code: add c: A c"
        ]
    );
    let anchors = &sandbox.fp(&["log", "--json"]).json()["anchors"];
    assert_eq!([&anchors[2]["session"], &anchors[2]["phase"]], ["human-c1", "pre"]);
    assert_eq!([&anchors[3]["prompt"], &anchors[3]["phase"]], ["add a\n\nand explain it", "post"]);
}

#[test]
fn a_change_of_branch_titles_the_safepoint() {
    let sandbox = Sandbox::with_git();
    claude(&sandbox).turn("add a", "a");
    sandbox.git(&["checkout", "-qb", "feature"]);
    sandbox.write("b", "");
    claude(&sandbox).pre("go on");
    assert_eq!(history(&sandbox)[1], "human: git: main → feature: A b");
}

#[test]
fn a_repeated_stop_leaves_later_edits_to_the_person() {
    for id in [json!("one"), Value::Null] {
        let sandbox = Sandbox::new();
        let hook = |phase, is_continued: bool| {
            let payload =
                json!({ "prompt": "work", "prompt_id": id, "stop_hook_active": is_continued });
            assert_eq!(claude(&sandbox).hook_with(phase, payload, &[]), Value::Null);
        };
        hook("pre", false);
        sandbox.write("a", "");
        hook("post", false);
        // Another hook sends the agent back to work, twice.
        sandbox.write("b", "");
        hook("post", true);
        sandbox.write("c", "");
        hook("step", false);
        hook("post", false);
        sandbox.write("mine", "");
        hook("post", false);
        hook("post", false);
        let turns = history(&sandbox);
        assert_eq!(turns[..2], ["claude-code: work: A a", "claude-code: work: A b"], "{id}");
        assert!(turns[2].starts_with("claude-code") && turns[2].ends_with(": A c"), "{turns:?}");
        assert_eq!(sandbox.fp(&["diff", "--name-status"]).ok(), "A\tmine\n");
    }
}

#[test]
fn a_repeated_stop_claims_nothing_in_a_work_tree_that_the_turn_only_ended_in() {
    let (s, hook) = with_worktree("../linked");
    hook(&s, "pre", "../linked", "one");
    s.write("mine", "");
    hook(&s, "post", "", "one");
    hook(&s, "post", "", "one");
    assert_eq!(history(&s), [""; 0]);
}

#[test]
fn no_turn_starts_while_a_bisect_runs() {
    let s = Sandbox::new();
    s.turn("one", "f", "good");
    s.turn("two", "f", "bad");
    let script = r#"unset FP_DISABLE
        for payload in '{"prompt":"go"}' '{"prompt":"go"}' '{"cut'; do
            echo "$payload" | "$0" hook --speedster claude-code --phase pre
        done >../answers
        "$0" run -- touch ../ran 2>../refusal
        grep -q good f"#;
    s.run(s.command_with_path(FP).args(["bisect", "--", "sh", "-c", script, FP])).ok();
    let answers = s.read("../answers");
    let answers: Vec<Value> = answers.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!([&answers[0]["decision"], &answers[1]["decision"]], ["block", "block"]);
    assert!(answers[2]["systemMessage"].as_str().unwrap().contains("`fp bisect` is running"));
    assert!(!s.exists("../ran") && s.read("../refusal").contains("`fp bisect` is running"));
    assert_eq!(s.fp(&["status", "--json"]).json()["hookFailure"], Value::Null);
    claude(&s).turn("afterwards", "a");
}

#[test]
fn a_turn_neither_ends_nor_lingers_when_the_clock_is_set_back() {
    let sandbox = Sandbox::new();
    claude(&sandbox).pre("work");
    claude(&sandbox).writes("a");
    sandbox.pass_minutes(-24 * 60);
    assert!(back(&sandbox).stderr.contains("is mid-turn"));
    sandbox.pass_minutes(31);
    back(&sandbox).ok();
    assert_eq!(history(&sandbox), ["claude-code: work: A a"]);
}

#[test]
fn turns_without_an_anchor_keep_their_order_and_their_week_when_the_clock_is_set_back() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.turn("first", "a");
    sandbox.pass_minutes(-30 * 24 * 60);
    let titles = ["ask", "try", "ask again", "try again"];
    for title in titles {
        agent.pre(title);
        if title.starts_with("try") {
            agent.writes("scratch");
            sandbox.remove("scratch");
        }
        agent.post();
        sandbox.pass_minutes(-60);
    }
    let handoff = sandbox.fp(&["handoff", "--json"]).json();
    let told: Vec<_> = handoff["turns"].as_array().unwrap().iter().map(|it| &it["title"]).collect();
    assert_eq!(told[2..], titles);

    let has_question_after = |days: i64| {
        sandbox.pass_minutes(days * 24 * 60);
        sandbox.fp_with_git(&["gc"]).ok();
        sandbox.fp(&["log", "--steps"]).ok().contains("ask again")
    };
    assert!(has_question_after(31) && !has_question_after(8));
}

#[test]
fn a_turn_with_no_net_change_keeps_its_steps_and_its_prompt() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.turn("add a", "a");
    agent.pre("try something");
    agent.writes("scratch");
    sandbox.remove("scratch");
    agent.post();
    agent.pre("what does a do?");
    agent.post();
    agent.post();
    assert_eq!(history(&sandbox).len(), 1);
    insta::assert_snapshot!(sandbox.fp(&["log", "--steps"]), @"
    Timeline #1

    Today, 2026-03-02
    ╷ session c1
    │ no change: what does a do? (claude-code)
    │ only steps: try something (claude-code)
    │   · kpxpwxlt  09:00  step 1  +1
    @ pnuksxtt  09:00  claude-code  add a  +1
    │   · muwwoskn  09:00  step 1  +1
    ╷ your edits
    ● plvvwkkv  09:00  human        Human safepoint

    @ you are here   files: +added ~modified -deleted
    ");

    let log = sandbox.fp(&["log", "--steps", "--json"]).json();
    let step = log["anchors"][0]["looseSteps"][0]["id"].as_str().unwrap();
    sandbox.fp(&["timetravel", step, "--yes"]).ok();
    assert_eq!(sandbox.read("scratch"), "scratch");
    assert_eq!(history(&sandbox)[1], "claude-code: try something (step): A scratch");

    sandbox.pass_minutes(8 * 24 * 60);
    sandbox.run(sandbox.command_with_path(FP).arg("gc")).ok();
    assert!(!sandbox.fp(&["log", "--steps"]).ok().contains("what does a do"));
}

#[test]
fn an_interrupted_turn_is_the_speedsters_up_to_its_last_step() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.pre("add a");
    agent.writes("a");
    sandbox.write("mine", "");
    agent.turn("add b", "b");
    assert_eq!(
        history(&sandbox),
        ["claude-code: add a: A a", "human: Human safepoint: A mine", "claude-code: add b: A b"]
    );
}

#[test]
fn an_interrupted_turn_without_a_step_gets_the_changes_only_if_no_steps_are_wired() {
    for (flag, expected) in
        [("--no-steps", "claude-code: add a: A a"), ("--steps", "human: Human safepoint: A a")]
    {
        let sandbox = Sandbox::new();
        sandbox.fp(&["setup", "--agents", "claude-code", flag]).ok();
        claude(&sandbox).pre("add a");
        sandbox.write("a", "");
        claude(&sandbox).pre("again");
        assert_eq!(history(&sandbox), [expected]);
    }
}

#[test]
fn going_back_after_esc_takes_back_just_that_turn() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    let transcript = sandbox.home.join("transcript.jsonl");
    let interrupt = json!({ "type": "user", "message": { "content": [{ "text": "[Request interrupted by user]" }] } });
    agent.turn("add a", "a");
    sandbox.write(&transcript, format!("{interrupt}\n"));
    agent.hook_with("pre", json!({ "prompt": "add b", "transcript_path": transcript }), &[]);
    agent.writes("b");
    assert_eq!(open_turns(&sandbox).len(), 1, "an earlier interrupt is not this turn's");

    sandbox.write(&transcript, format!("{interrupt}\n{interrupt}\n"));
    let preview = sandbox.fp(&["timetravel", "@-", "--dry-run", "--json"]).json();
    assert_eq!([&preview["target"]["title"], &preview["midTurn"]], [&json!("add a"), &json!([])]);
    back(&sandbox).ok();
    assert!(sandbox.exists("a") && !sandbox.exists("b"));
    assert_eq!(history(&sandbox), ["claude-code: add a: A a", "claude-code: add b: A b"]);

    // The same, typed into the agent's own shell.
    agent.hook_with("pre", json!({ "prompt": "add c", "transcript_path": transcript }), &[]);
    agent.writes("c");
    sandbox.write(&transcript, format!("{interrupt}\n").repeat(3));
    let mut command = sandbox.command(FP);
    sandbox.run(command.env("CLAUDE_CODE_SESSION_ID", "c1").args(["timetravel", "@-", "-y"])).ok();
    assert!(sandbox.exists("a") && !sandbox.exists("c"));
}

#[test]
fn restores_stop_for_a_speedster_that_is_mid_turn() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.turn("add a", "a");
    agent.pre("add b");
    agent.writes("b");
    insta::assert_snapshot!(back(&sandbox), @r#"
    --- stderr
    Error: claude-code is mid-turn ("add b", started just now), so nothing was changed.
    Hint: Stop it or wait for it, or add `--force` to go ahead anyway.
    --- exit 1
    "#);
    for command in [&["revert", "@", "--yes"][..], &["bisect", "--", "true"]] {
        assert!(sandbox.fp(command).stderr.contains("is mid-turn"));
    }
    assert!(sandbox.fp(&["status"]).ok().contains("claude-code is mid-turn (\"add b\""));
    assert_eq!(
        sandbox.fp(&["timetravel", "@", "-n", "--json"]).json()["midTurn"][0]["title"],
        "add b"
    );
    assert!(sandbox.exists("b"));

    sandbox.fp(&["timetravel", "@-", "--yes", "--force"]).ok();
    assert!(sandbox.exists("a") && !sandbox.exists("b"));
    assert_eq!(history(&sandbox)[1], "claude-code: add b: A b");
}

#[test]
fn expiry_lifts_the_guard_and_the_block_but_a_late_post_keeps_its_prompt() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.pre("slow work");
    sandbox.pass_minutes(20);
    agent.writes("a");
    sandbox.pass_minutes(29);
    assert_eq!(open_turns(&sandbox).len(), 1);
    sandbox.pass_minutes(1);
    codex(&sandbox).turn("other work", "x");
    sandbox.write("b", "");
    agent.post();
    assert_eq!(
        history(&sandbox),
        ["claude-code: slow work: A a", "codex: other work: A x", "claude-code: slow work: A b"]
    );
}

#[test]
fn what_a_turn_launches_is_part_of_it() {
    let sandbox = Sandbox::new();
    let inside = [("CLAUDE_CODE_SESSION_ID", "c1")];
    claude(&sandbox).pre("delegate");
    assert_eq!(
        codex(&sandbox).hook_with("pre", json!({ "prompt": "child" }), &inside),
        Value::Null
    );
    sandbox.write("a", "");
    codex(&sandbox).hook_with("post", json!({}), &inside);
    sandbox.run(sandbox.command(FP).envs(inside).args(["anchor", "-m", "halfway"])).ok();
    sandbox.run(sandbox.command(FP).envs(inside).args(["timetravel", "@", "--yes"])).ok();
    assert_eq!(open_turns(&sandbox)[0]["session"], "c1");
    sandbox.write("b", "");
    claude(&sandbox).post();
    assert_eq!(history(&sandbox), ["claude-code: halfway: A a", "claude-code: delegate: A b"]);
}

#[test]
fn a_second_speedster_is_blocked_once_for_each_pair() {
    let sandbox = Sandbox::new();
    let (first, second) = (claude(&sandbox), codex(&sandbox));
    first.pre("add a");
    sandbox.write("a", "");
    let answer = second.pre("add x");
    insta::assert_snapshot!(answer, @r#"{"decision":"block","reason":"fp: claude-code is mid-turn (\"add a\", started just now) in this folder, and two agents would overwrite each other's work. Wait for it, or give this one a worktree of its own (`git worktree add`). To go ahead anyway, send the prompt again."}"#);
    assert_eq!(second.pre("add x"), answer, "the same prompt, reported twice");
    assert!(history(&sandbox).is_empty());

    second.turn("add x, really", "x");
    first.writes("b");
    first.post();
    second.pre("more");
    assert_eq!(first.pre("more too"), Value::Null);
    assert_eq!(
        history(&sandbox),
        ["claude-code: add a: A a", "codex: add x, really: A x", "claude-code: add a: A b"]
    );
    assert_eq!(sandbox.fp(&["status", "--json"]).json()["timelines"], 1);
    assert_eq!(Session { id: "x2", ..second }.pre("new pair")["decision"], "block");
}

#[test]
fn a_second_session_of_one_speedster_is_only_warned() {
    let sandbox = Sandbox::new();
    claude(&sandbox).pre("add a");
    let answer = Session { id: "c2", ..claude(&sandbox) }.pre("add b");
    assert!(answer["systemMessage"].as_str().unwrap().contains("worktree"));
    assert_eq!((answer.get("decision"), open_turns(&sandbox).len()), (None, 2));
}

#[test]
fn the_model_hears_once_which_files_a_restore_changed() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    codex(&sandbox).turn("add a", "a");
    agent.turn("add b", "b");
    back(&sandbox).ok();
    sandbox.write("mine", "");
    insta::assert_snapshot!(agent.pre("go on"), @r#"{"hookSpecificOutput":{"hookEventName":"UserPromptSubmit","additionalContext":"Since your last turn the user has restored files with fp (a timetravel or revert). These are no longer as you left them, so read them again before relying on them: b (deleted)."}}"#);
    agent.post();
    agent.turn("add c", "c");
    codex(&sandbox).turn("its files are as it left them", "x");

    back(&sandbox).ok();
    sandbox.fp(&["timetravel", "latest", "--yes"]).ok();
    codex(&sandbox).turn("there and back is no change", "y");
    sandbox.fp(&["revert", "@", "--yes"]).ok();
    assert!(context(&codex(&sandbox).pre("after a revert")).ends_with(": y (deleted)."));
}

#[test]
fn prompts_are_cut_and_masked_and_forget_takes_them_too() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    let key = format!("sk-ant-{}", "k3y".repeat(12));
    let holds = |text: &str| {
        let mut grep = sandbox.command_with_path("grep");
        sandbox.run(grep.args(["-rqa", text]).arg(&sandbox.top)).code == 0
    };
    agent.hook_with(
        "pre",
        json!({ "prompt": format!("use {key}\n{}", "zebra ".repeat(900)) }),
        &[],
    );
    agent.writes("a");
    agent.post();
    let anchor = &sandbox.fp(&["log", "--json"]).json()["anchors"][0];
    assert_eq!(anchor["title"], "use [masked]");
    assert_eq!(anchor["prompt"].as_str().unwrap().chars().count(), 2000);
    codex(&sandbox).hook_with("pre", json!({ "prompt": "a question about a giraffe" }), &[]);
    codex(&sandbox).post();
    assert!(holds("giraffe") && holds("zebra") && !holds(&key));
    sandbox.run(sandbox.command_with_path(FP).args(["forget", "--all", "--yes"])).ok();
    assert!(!holds("giraffe") && !holds("zebra"));
}

#[test]
fn a_turn_stays_in_its_project_unless_it_moves_into_a_worktree() {
    let sandbox = Sandbox::with_git();
    let agent = claude(&sandbox);
    let started = [("CLAUDE_PROJECT_DIR", sandbox.project.to_str().unwrap())];
    let (elsewhere, worktree) = (sandbox.top.join("elsewhere"), sandbox.path("trees/one"));
    sandbox.write(elsewhere.join("file"), "");
    sandbox.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    agent.pre("add a");
    sandbox.write("a", "");
    agent.hook_with("post", json!({ "cwd": elsewhere }), &started);
    assert_eq!(history(&sandbox), ["claude-code: add a: A a"]);
    assert!(!elsewhere.join(".jj").exists());

    agent.pre("work apart");
    sandbox.git(&["worktree", "add", "-q", "trees/one"]);
    agent.hook_with("step", json!({ "cwd": worktree }), &started);
    sandbox.write("trees/one/b", "");
    agent.hook_with("post", json!({ "cwd": worktree }), &started);
    assert!(open_turns(&sandbox).is_empty());
    assert_eq!(sandbox.fp(&["-C", "trees/one", "_files", "@"]).ok(), "A\tb\n");
    assert_eq!(
        sandbox.fp(&["-C", "trees/one", "status", "--json"]).json()["current"]["title"],
        "work apart"
    );
}

#[test]
fn three_dozen_hooks_at_once_make_one_line() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for number in 0..36 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                let name = number.to_string();
                sandbox.write(&name, "");
                Session { id: &name, ..claude(sandbox) }.post();
            });
        }
    });
    let status = sandbox.fp(&["status", "--json"]).json();
    assert_eq!([&status["timelines"], &status["unsealed"]], [&json!(1), &json!([])]);
}

#[test]
fn an_anchor_by_hand_during_a_turn_leaves_the_speedster_its_work() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.pre("work");
    agent.writes("x");
    sandbox.write("mine", "1");
    sandbox.anchor("mid");
    agent.writes("y");
    agent.post();
    assert_eq!(
        history(&sandbox),
        ["claude-code: work: A x", "human: mid: A mine", "claude-code: work: A y"]
    );
    let log = sandbox.fp(&["log", "--steps", "--json"]).json();
    assert_eq!([0, 2].map(|row| log["anchors"][row]["steps"].as_array().unwrap().len()), [1, 1]);

    agent.pre("more");
    agent.writes("z");
    assert!(sandbox.fp(&["anchor", "-m", "good"]).ok().ends_with(" [good] more  +1\n"));
}

#[test]
fn commands_that_only_read_mention_an_interrupted_turn() {
    let sandbox = Sandbox::new();
    let agent = claude(&sandbox);
    agent.pre("wreck");
    agent.writes("x");
    assert_eq!(sandbox.fp(&["diff", "@"]).stderr, "");
    sandbox.pass_minutes(31);
    for args in [&["diff", "@"][..], &["log"], &["status"]] {
        assert!(sandbox.fp(args).stderr.contains("\"wreck\" was interrupted"), "{args:?}");
    }
    assert_eq!(sandbox.anchor_ids().len(), 1);
}

#[test]
fn a_turn_that_wrote_nothing_takes_no_work_of_another() {
    let sandbox = Sandbox::new();
    let (worker, asker) = (claude(&sandbox), Session { id: "c2", ..claude(&sandbox) });
    worker.pre("work");
    asker.pre("just a question");
    worker.writes("a");
    asker.post();
    worker.post();
    assert_eq!(history(&sandbox), ["claude-code: work: A a"]);
}

#[test]
fn an_anchor_or_a_revert_from_inside_a_turn_is_that_sessions() {
    let sandbox = Sandbox::new();
    let inside = |args: &[&str]| {
        sandbox.run(sandbox.command(FP).env("CLAUDE_CODE_SESSION_ID", "c1").args(args)).ok()
    };
    claude(&sandbox).pre("work");
    sandbox.write("a", "");
    inside(&["anchor", "--speedster", "claude-code"]);
    inside(&["revert", "@", "--yes"]);
    assert_eq!(
        sandbox.fp(&["log", "--session", "c1", "--json"]).json()["anchors"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_turn_ends_in_every_work_tree_that_it_was_in_and_in_no_other() {
    let sandbox = Sandbox::with_git();
    let (agent, worktree) = (claude(&sandbox), sandbox.top.join("linked"));
    let started = [("CLAUDE_PROJECT_DIR", sandbox.project.to_str().unwrap())];
    let there = |args: &[&str]| sandbox.fp(&[&["-C", "../linked", "--json"], args].concat()).json();
    let newest = |place: usize| {
        let anchor = &there(&["log"])["anchors"][place];
        format!("{} {} {}", anchor["speedster"], anchor["title"], anchor["changes"]["added"])
    };
    sandbox.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    sandbox.write(worktree.join("mine"), "");

    agent.pre("visit");
    agent.hook_with(
        "step",
        json!({ "cwd": worktree, "tool_name": "Read", "agent_id": "sub" }),
        &started,
    );
    sandbox.write(worktree.join("a"), "");
    agent.hook_with("post", json!({ "cwd": sandbox.project }), &started);
    assert_eq!(
        [1, 0].map(newest),
        [r#""human" "Human safepoint" 1"#, r#""claude-code" "visit" 1"#]
    );
    assert!(open_turns(&sandbox).is_empty() && there(&["status"])["openTurns"] == json!([]));

    agent.hook_with("pre", json!({ "cwd": worktree, "prompt": "begin there" }), &started);
    sandbox.write(worktree.join("b"), "");
    sandbox.write("mine too", "");
    agent.hook_with("post", json!({ "cwd": sandbox.project }), &started);
    assert_eq!(
        (newest(0).as_str(), history(&sandbox).len()),
        (r#""claude-code" "begin there" 1"#, 0)
    );

    let stranger = Sandbox::with_git();
    let started = [("CLAUDE_PROJECT_DIR", stranger.project.to_str().unwrap())];
    claude(&stranger).pre("look elsewhere");
    stranger.write("c", "");
    claude(&stranger).hook_with("post", json!({ "cwd": worktree }), &started);
    assert_eq!(history(&stranger), ["claude-code: look elsewhere: A c"]);
}

/// A project with a linked worktree at `place`, and a way to send hooks from an agent started in the project.
fn with_worktree(place: &str) -> (Sandbox, impl Fn(&Sandbox, &str, &str, &str)) {
    let sandbox = Sandbox::with_git();
    sandbox.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    sandbox.git(&["worktree", "add", "-q", place]);
    sandbox.anchor("start");
    let hook = |sandbox: &Sandbox, phase: &str, folder: &str, prompt: &str| {
        let mut payload = json!({ "cwd": sandbox.path(folder), "prompt_id": prompt });
        if phase == "pre" {
            payload["prompt"] = json!(prompt);
        }
        let started = [("CLAUDE_PROJECT_DIR", sandbox.project.to_str().unwrap())];
        assert_eq!(claude(sandbox).hook_with(phase, payload, &started), Value::Null);
    };
    (sandbox, hook)
}

#[test]
fn a_turn_that_removes_its_worktree_takes_none_of_the_persons_edits() {
    let (s, hook) = with_worktree("linked");
    s.write("mine", "");
    hook(&s, "pre", "linked", "tidy up");
    s.git(&["worktree", "remove", "--force", "linked"]);
    hook(&s, "step", "", "tidy up");
    s.write("theirs", "");
    hook(&s, "post", "", "tidy up");
    let turns = history(&s);
    assert_eq!((turns.len(), turns[0].as_str()), (2, "human: Human safepoint: A mine"));
    assert!(turns[1].starts_with("claude-code") && turns[1].ends_with(": A theirs"), "{turns:?}");

    let (s, _) = with_worktree("linked");
    s.write("mine", "");
    let payload = json!({ "cwd": s.path("linked"), "prompt": "tidy up" });
    codex(&s).hook_with("pre", payload.clone(), &[]);
    s.git(&["worktree", "remove", "--force", "linked"]);
    codex(&s).hook_with("post", payload, &[]);
    assert_eq!(history(&s), [""; 0]);
}

#[test]
fn a_new_prompt_closes_the_interrupted_turn_in_another_work_tree() {
    let (s, hook) = with_worktree("../linked");
    hook(&s, "pre", "", "one");
    s.write("theirs", "");
    hook(&s, "step", "", "one");
    hook(&s, "step", "../linked", "one");
    s.write("mine", "");
    hook(&s, "pre", "../linked", "two");
    assert!(open_turns(&s).is_empty());
    hook(&s, "post", "../linked", "two");
    assert_eq!(history(&s), ["claude-code: one: A theirs"]);
}

#[test]
fn a_clone_inside_a_worktree_is_part_of_that_worktree() {
    let (s, hook) = with_worktree("../linked");
    s.git(&["init", "-q", "../linked/inner"]);
    hook(&s, "pre", "../linked", "one");
    s.write("../linked/inner/brief", "");
    hook(&s, "step", "../linked/inner", "one");
    s.remove("../linked/inner/brief");
    hook(&s, "post", "../linked/inner", "one");
    let log = s.fp(&["-C", "../linked", "log", "--steps", "--", "inner/brief"]).ok();
    assert!(log.contains("step"), "{log}");
}

#[test]
fn a_turn_keeps_its_project_when_its_folder_becomes_a_clone_or_goes() {
    let sandbox = Sandbox::with_git();
    let (agent, folder) = (codex(&sandbox), sandbox.path("app"));
    sandbox.mkdir("app");
    agent.hook_with("pre", json!({ "cwd": folder, "prompt": "start over" }), &[]);
    sandbox.git(&["init", "-q", "app"]);
    sandbox.write("app/a", "");
    agent.hook_with("post", json!({ "cwd": folder }), &[]);
    assert!(!sandbox.exists("app/.jj"));

    sandbox.remove("app/.git");
    agent.hook_with("pre", json!({ "cwd": folder, "prompt": "remove it" }), &[]);
    let mut hook = sandbox.command_with_path("sh");
    hook.args(["-c", r#"cd app; rm -r ../app; exec "$0" hook --speedster codex --phase post"#, FP]);
    let payload = json!({ "cwd": folder, "session_id": "x1" });
    assert_eq!(sandbox.run_with_stdin(hook, payload.to_string()).to_string(), "");
    assert_eq!(history(&sandbox), ["codex: start over: A app/a", "codex: remove it: D app/a"]);
}
