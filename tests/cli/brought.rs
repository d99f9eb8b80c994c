//! What git brings into a turn is not the speedster's work.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::turns::claude;

/// `f` has the numbers up to 40. On `origin/shared`, a teammate has changed its line 5, added
/// `lib/mate` and deleted `old`.
pub fn with_a_teammate() -> Sandbox {
    let s = Sandbox::with_git();
    s.sh("git config --global user.name Test; git config --global user.email test@example.com
        git config --global pull.rebase false; git config --global core.editor true
        seq 40 >f; echo old >old; git add -A; git commit -qm first
        git clone -q . ../mate; git remote add origin ../mate; cd ../mate; git branch -m shared
        sed -i.bak 's/^5$/theirs/' f; rm f.bak old; mkdir lib; echo theirs >lib/mate
        git add -A; git commit -qm theirs; cd ../project; git fetch -q");
    s
}

/// Replaces a line of `f`.
pub fn set(line: &str, text: &str) -> String {
    format!("sed -i.bak 's/^{line}$/{text}/' f; rm f.bak")
}

/// The lines that a diff adds and removes.
pub fn changed_lines(s: &Sandbox, args: &[&str]) -> Vec<String> {
    let patch = s.fp(&[&["diff"], args].concat()).ok();
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    patch.lines().filter(is_change).map(str::to_owned).collect()
}

fn authors(s: &Sandbox, path: &str) -> Vec<(String, String)> {
    let lines = s.fp(&["blame", path, "--json"]).json()["lines"].clone();
    let pair =
        |line: &Value| ["text", "speedster"].map(|key| line[key].as_str().unwrap().to_owned());
    let pairs = lines.as_array().unwrap().iter().map(pair);
    pairs.filter(|[_, by]| by != "human").map(|[text, by]| (text, by)).collect()
}

#[test]
fn however_git_brings_it_only_the_turns_own_line_is_the_turns() {
    let own = set("30", "agent");
    let local = format!("{}; git commit -qam local", set("20", "local"));
    let scenes = [
        ("", format!("git pull -q origin shared; {own}")),
        ("", format!("{own}; git commit -qam own; git pull -q origin shared")),
        ("", format!("{own}; git commit -qam own; git pull -q --rebase origin shared")),
        ("", format!("{own}; git stash -q; git merge -q origin/shared; git stash pop -q")),
        ("", format!("git checkout -q shared; {own}; git commit -qam own")),
        ("", format!("git reset -q --hard origin/shared; {own}")),
        ("", format!("git checkout -qB main origin/shared; {own}")),
        ("", format!("git pull -q origin shared; {own}; git commit -qa --amend")),
        (&local, format!("git pull -q origin shared; {own}")),
        (
            "",
            format!(
                "git checkout -qb side; {own}; git commit -qam own; git checkout -q main; git merge -q origin/shared; git merge -q side"
            ),
        ),
        (&local, format!("{own}; git commit -qam own; git rebase -q origin/shared")),
        (&local, format!("git pull -q --rebase origin shared; {own}; git commit -qa --amend")),
        (&local, format!("git merge -q --no-commit origin/shared; {own}")),
        (
            &local,
            format!(
                "{own}; git commit -qa --fixup HEAD; git rebase -qi --autosquash origin/shared"
            ),
        ),
        (&set("20", "unsealed"), format!("git pull -q --autostash origin shared; {own}")),
        (
            "git config core.autocrlf true; rm f old; git checkout -q .",
            "git pull -q origin shared; sed -i.bak 's/^30/agent/' f; rm f.bak".to_owned(),
        ),
        ("", format!("git pull -q origin shared; git reflog expire --expire=never --all; {own}")),
    ];
    for (before, script) in scenes {
        let s = with_a_teammate();
        s.sh(before);
        let start = s.picture();
        claude(&s).runs("Work", &script);
        let end = s.picture();
        assert_eq!(changed_lines(&s, &["@"]), ["-30", "+agent"], "{script}");
        assert_eq!(changed_lines(&s, &["--session", "last"]), ["-30", "+agent"], "{script}");
        let by = |text: &str, speedster: &str| (text.to_owned(), speedster.to_owned());
        assert_eq!(authors(&s, "f"), [by("theirs", "git"), by("agent", "claude-code")], "{script}");
        assert_eq!(authors(&s, "lib/mate"), [by("theirs", "git")], "{script}");

        let wanted = s.read("f").replace("agent", "30");
        let report = s.fp(&["revert", "@", "--yes", "--json"]).json();
        assert_eq!(report["warnings"], json!([]), "{script}");
        assert_eq!(
            (s.read("f"), s.exists("lib/mate"), s.exists("old")),
            (wanted, true, false),
            "{script}"
        );
        s.travel("@-");
        assert_eq!(s.picture(), end);
        s.travel("@-");
        assert_eq!(s.picture(), start);
    }
}

#[test]
fn a_turns_own_commits_stay_its_own_whatever_it_does_with_them() {
    let own = set("30", "agent");
    for script in [
        format!("{own}; git commit -qam own"),
        format!("{own}; git commit -qa --amend"),
        format!("git reset -q --soft HEAD~1; {own}; git commit -qam squashed"),
        format!("git reset -q HEAD~1; {own}"),
        format!("git reset -q origin/shared; {own}"),
        format!(
            "git checkout -qb side; {own}; git commit -qam own; git checkout -q main; git merge -q side"
        ),
        format!("git checkout -q shared; git checkout -q main; {own}; git commit -qam own"),
        format!("echo x >x; git add x; git commit -qm x; git reset -q --hard HEAD~1; {own}"),
    ] {
        let s = with_a_teammate();
        s.sh(&format!("{}; git commit -qam local", set("20", "local")));
        let before = s.read("f");
        claude(&s).runs("Work", &script);
        let diff = s.fp(&["diff", "@"]);
        assert_eq!(
            (changed_lines(&s, &["@"]), &*diff.stderr),
            (vec!["-30".into(), "+agent".into()], ""),
            "{script}"
        );
        assert_eq!(s.fp(&["revert", "@", "--yes"]).stderr, "", "{script}");
        assert_eq!(s.read("f"), before, "{script}");
    }
}

#[test]
fn what_the_turn_did_to_a_teammates_lines_is_its_own() {
    let s = with_a_teammate();
    claude(&s).runs(
        "Work",
        &format!("git pull -q origin shared; {}; echo mine >lib/mate", set("theirs", "fixed")),
    );
    assert_eq!(changed_lines(&s, &["@"]), ["-theirs", "+fixed", "-theirs", "+mine"]);
    s.fp(&["revert", "@", "--yes"]).ok();
    assert_eq!(s.git(&["status", "--porcelain"]), "");
}

#[test]
fn what_the_turn_did_to_a_file_that_git_had_just_brought_is_its_own() {
    for (script, own) in
        [("rm lib/mate", "D\tlib/mate\n"), ("mv lib/mate lib/new", "R100\tlib/mate\tlib/new\n")]
    {
        let s = with_a_teammate();
        claude(&s).runs("Work", &format!("git pull -q origin shared; {script}"));
        assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), own);
        assert!(
            !s.exists("lib/new") || authors(&s, "lib/new") == [("theirs".into(), "git".into())]
        );
        s.fp(&["revert", "@", "--yes"]).ok();
        assert_eq!(s.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn a_path_that_git_never_wrote_was_not_deleted_by_the_turn() {
    for before in ["git sparse-checkout set other", "mkdir .fp; echo lib >.fp/safe"] {
        let s = with_a_teammate();
        s.sh(before);
        claude(&s).runs("Work", "git pull -q origin shared; echo own >own");
        assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "A\town\n", "{before}");
    }
}

#[test]
fn the_persons_edit_follows_a_file_that_a_teammate_renamed() {
    for (commit, pull) in [("", "--rebase --autostash"), ("git commit -qam mine", "--no-edit")] {
        let s = with_a_teammate();
        s.sh(&format!(
            "(cd ../mate; git mv f g; git commit -qm moved); {}\n{commit}",
            set("20", "mine")
        ));
        claude(&s).runs("Work", &format!("git pull -q {pull} origin shared; echo own >own"));
        assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "A\town\n", "{pull}");
        assert_eq!(authors(&s, "g"), [("theirs".into(), "git".into())], "{pull}");
    }
}

#[test]
fn a_rebase_that_spans_two_turns_leaves_the_persons_commits_theirs() {
    let s = with_a_teammate();
    s.sh(&format!(
        "{}; git commit -qam one; echo mine >mine; git add -A; git commit -qm two",
        set("5", "mine")
    ));
    claude(&s).runs("Rebase", "git rebase -q origin/shared >/dev/null 2>&1 || true");
    assert!(!s.fp(&["diff", "@", "--name-status"]).ok().contains("mate"));
    claude(&s).runs("Resolve", "git checkout -q --theirs f; git add f; git rebase --continue 2>&1");
    assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "M\tf\n");
}

#[test]
fn a_hard_reset_over_the_persons_edits_can_be_taken_back() {
    let s = with_a_teammate();
    s.sh(&set("20", "mine"));
    claude(&s).runs("Work", "git reset -q --hard origin/shared");
    s.fp(&["revert", "@", "--yes"]).ok();
    assert!(s.read("f").contains("mine\n") && s.read("f").contains("theirs\n"));
}

#[test]
fn leaving_a_branch_that_the_person_committed_to_between_turns_is_gits() {
    let s = with_a_teammate();
    claude(&s).runs("One", "echo one >one");
    s.sh("git checkout -qb side; git add -A; git commit -qm one");
    claude(&s).runs("Two", "git checkout -q main; echo two >two");
    assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "A\ttwo\n");
}

#[test]
fn a_merge_that_spans_two_turns_is_brought_once() {
    let s = with_a_teammate();
    s.sh(&format!("{}; git commit -qam local", set("5", "local")));
    claude(&s).runs("Merge", "git merge -q origin/shared || true");
    assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "M\tf\n");
    claude(&s).runs("Resolve", "git checkout -q --ours f; git commit -qam merged");
    let diff = s.fp(&["diff", "@", "--name-status"]);
    assert_eq!((&*diff.stdout, &*diff.stderr), ("M\tf\n", ""));
}

#[test]
fn a_clone_into_an_empty_folder_is_gits() {
    let source = with_a_teammate();
    let s = Sandbox::new();
    claude(&s)
        .runs("Clone", &format!("git clone -q '{}' .; echo own >own", source.project.display()));
    assert_eq!(s.fp(&["diff", "@", "--name-status"]).ok(), "A\town\n");
}

#[test]
fn a_turn_that_is_open_or_was_interrupted_is_kept_apart_too() {
    for is_interrupted in [false, true] {
        let s = with_a_teammate();
        claude(&s).pre("Work");
        s.sh("git pull -q origin shared");
        claude(&s).writes("first");
        claude(&s).writes("second");
        s.pass_minutes(if is_interrupted { 60 } else { 0 });
        let plan = s.fp(&["revert", "@", "--dry-run", "--json"]).json();
        s.fp(&["revert", "@", "--force", "--expect", plan["digest"].as_str().unwrap()]).ok();
        assert_eq!(s.git(&["status", "--porcelain"]), "");
        let steps = s.fp(&["show", "@-", "--json"]).json()["steps"].clone();
        assert_eq!(
            (steps[0]["brought"].as_array().unwrap().len(), &steps[1]["brought"]),
            (3, &Value::Null)
        );
    }
}

#[test]
fn a_file_under_a_filter_is_never_given_gits_form() {
    let s = with_a_teammate();
    s.sh("git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
        echo 'lib/* filter=up' >.gitattributes");
    claude(&s).runs("Work", "git pull -q origin shared; echo own >own");
    s.fp(&["revert", "@", "--yes"]).ok();
    assert_eq!((s.read("lib/mate"), s.exists("own")), ("THEIRS\n".into(), false));
}

#[test]
fn the_views_say_what_was_left_out() {
    let s = with_a_teammate();
    let id = claude(&s).runs("Work", &format!("git pull -q origin shared; {}", set("30", "agent")));
    let rows = |args: &[&str]| {
        let log = s.fp(&[&["log", "-n1"], args].concat()).ok();
        log.lines()
            .filter(|line| line.starts_with(['@', '│']) && !line.contains("here"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_snapshot!(rows(&[]), @"
    @ pnuksxtt  09:00  claude-code  Work  ~1
    │   git brought  +1 ~1 -1
    ");
    assert_snapshot!(rows(&["--", "lib"]), @"@ pnuksxtt  09:00  git          Brought during a turn  +1");
    assert_eq!(rows(&["--speedster", "claude-code", "-S", "theirs"]), "");
    assert_snapshot!(s.fp(&["diff", &id, "--stat"]), @"
     f | 2 +-
     1 file changed, 1 insertion(+), 1 deletion(-)
    --- stderr
    Note: What git brought to 3 files is left out. `fp diff pnuksxtt- pnuksxtt` shows everything.
    ");
    assert_snapshot!(s.fp(&["revert", &id, "--dry-run"]), @"
    Revert pnuksxtt Work (claude-code, just now)
      change  f
      What git brought to 3 files is left out.
    1 file will change.
    ");
    assert_eq!(s.fp(&["diff", "@-", "@", "--name-status"]).ok(), "M\tf\nA\tlib/mate\nD\told\n");
}

#[test]
fn a_commit_by_the_person_raises_no_warning() {
    let s = with_a_teammate();
    claude(&s).runs("One", "echo one >one");
    s.commit_all("one");
    claude(&s).runs("Two", "echo two >two");
    s.write("mine", "mine");
    s.commit_all("mine");
    s.anchor("mine");
    for turn in ["Two", "mine"] {
        assert_eq!(s.fp(&["revert", turn, "--dry-run"]).stderr, "");
    }
}

#[test]
fn the_persons_own_pull_is_taken_back_whole_with_a_warning() {
    let s = with_a_teammate();
    s.anchor("start");
    s.sh("git pull -q origin shared");
    s.anchor("pulled");
    assert!(s.fp(&["revert", "@", "--yes"]).stderr.contains("is not kept apart"));
    assert!(s.exists("old") && !s.exists("lib"));
}

#[test]
fn where_git_cannot_tell_a_revert_warns() {
    for (before, after) in
        [("git config core.logAllRefUpdates false; rm -r .git/logs", ""), ("", "rm -rf .git")]
    {
        let s = with_a_teammate();
        s.sh(before);
        claude(&s).runs("Work", "git pull -q origin shared");
        s.sh(after);
        let plan = s.fp(&["revert", "@", "--dry-run"]);
        assert!(
            plan.stderr.contains("is not kept apart") && plan.stdout.contains("lib/mate"),
            "{plan}"
        );
    }
}
