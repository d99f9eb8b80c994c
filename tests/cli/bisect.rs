#![cfg(unix)]

use insta::assert_snapshot;

use crate::harness::{FP, Run, Sandbox};

/// Twenty turns, of which the thirteenth breaks the check; and an unsealed edit.
fn twenty_turns() -> Sandbox {
    let s = Sandbox::new();
    s.write("node_modules/dependency", "");
    for turn in 1..=20 {
        if turn == 13 {
            s.write("broken", "");
        }
        s.turn(&format!("Turn {turn}"), "turn", &turn.to_string());
    }
    s.write("mine", "unsealed");
    s
}

fn bisect(s: &Sandbox, options: &[&str], script: &str) -> Run {
    s.run(s.command_with_path(FP).arg("bisect").args(options).args(["--", "sh", "-c", script]))
}

const CHECK: &str =
    "echo junk >> output; echo junk >> turn; test -e node_modules/dependency && test ! -e broken";

fn assert_as_before(s: &Sandbox, before: &crate::picture::Picture) {
    s.assert_nothing_to_seal();
    assert_eq!(&s.picture(), before);
    assert_eq!(
        (s.anchor_ids().len(), s.fp(&["status", "--json"]).json()["timelines"].as_u64()),
        (21, Some(1))
    );
}

#[test]
fn finds_the_guilty_turn_and_forks_nothing() {
    let s = twenty_turns();
    let before = s.picture();
    assert_snapshot!(bisect(&s, &[], CHECK), @"
    The first bad anchor is qmyluzov Turn 13 (claude-code, just now)
      added     broken
      modified  turn
    To look:         fp diff qmyluzov
    To take it back: fp revert qmyluzov
    --- stderr
    Trying rlzprqxn Before bisect (human, just now) [the bad end]
      bad
    Trying plvvwkkv Turn 1 (claude-code, just now) [the good end]
      good
    Trying kwwvvkyp Turn 11 (claude-code, just now) [20 suspects, about 5 runs left]
      good
    Trying lllzslqx Turn 16 (claude-code, just now) [10 suspects, about 4 runs left]
      bad
    Trying qmyluzov Turn 13 (claude-code, just now) [5 suspects, about 3 runs left]
      bad
    Trying mztsnwys Turn 12 (claude-code, just now) [2 suspects, about 1 run left]
      good
    The files are back as they were.
    Note: What was in the way at a stop is kept; `fp diff` shows these steps: oquxnkst kmwlxzlx pmxqkvty prxxqovk vrqqxkps uruxmwul
    ");
    assert_as_before(&s, &before);
}

#[test]
fn checks_both_ends_and_honours_skips() {
    let s = twenty_turns();
    let before = s.picture();
    for (options, script, complaint) in [
        (&[][..], "true", "does not fail"),
        (&["--good", "Turn 15"], CHECK, "does not pass"),
        (&["--good", "Turn 9", "--bad", "Turn 2"], CHECK, "comes before"),
    ] {
        let run = bisect(&s, options, script);
        assert!(run.code == 1 && run.stderr.contains(complaint), "{run}");
    }
    assert_eq!(s.fp(&["bisect", "--", "no-such-program"]).code, 1);
    let run = bisect(&s, &[], "grep -qx 12 turn && exit 125; test ! -e broken");
    assert_eq!(run.code, 1);
    assert_snapshot!(run.stdout, @"
    Some anchors could not be tested, so the first bad one is one of these:
      mztsnwys Turn 12 (claude-code, just now)
      qmyluzov Turn 13 (claude-code, just now)
    ");
    assert_as_before(&s, &before);
}

#[test]
fn ctrl_c_and_a_crash_both_lead_back() {
    for signal in ["INT", "TERM", "KILL"] {
        let s = twenty_turns();
        let before = s.picture();
        let run = bisect(
            &s,
            &[],
            &format!(
                "echo junk > output; grep -qx 1 turn && kill -{signal} $PPID; test ! -e broken"
            ),
        );
        assert_eq!(run.code, if signal == "KILL" { -1 } else { 1 }, "{run}");
        assert_eq!(s.picture() == before, signal != "KILL");
        s.fp(&["anchor"]).ok();
        assert_as_before(&s, &before);
    }
}

#[test]
fn upkeep_leaves_the_files_of_a_killed_bisect_where_they_are() {
    let s = twenty_turns();
    assert_eq!(bisect(&s, &[], "grep -qx 1 turn && kill -KILL $PPID; false").code, -1);
    s.write("newer", "precious");
    let before = s.picture();
    assert!(s.fp(&["status"]).ok().contains("A bisect has brought the files here."));
    for command in [&["gc"][..], &["forget", "--all", "--yes"], &["forget", "--path", "newer"]] {
        let run = s.fp_with_git(command);
        assert!(run.code == 1 && run.stderr.contains("A bisect was cut short"), "{run}");
        assert_eq!(s.picture(), before);
    }
    assert!(s.fp(&["anchor"]).stderr.contains("What had been written since is saved"));
    s.fp_with_git(&["gc"]).ok();
}

#[test]
fn a_file_that_a_visit_replaced_and_that_cannot_go_back_is_named() {
    for (path, script) in
        [("out", "truncate -s 60M out"), ("a.local", "git rm -q --cached -f a.local")]
    {
        let s = Sandbox::with_git();
        s.write("a.local", "old");
        s.git(&["add", "a.local"]);
        s.turn("A", "out", "old");
        ["a.local", "out"].into_iter().for_each(|path| s.write(path, "mine"));
        s.turn("B", ".gitignore", "out");
        let run = bisect(&s, &[], &format!("test ! -e .gitignore && {script}"));
        assert!(
            run.code == 1 && run.stderr.contains(&format!("{path} could not be restored")),
            "{run}"
        );
    }
}

#[test]
fn other_writers_wait_their_turn() {
    let s = twenty_turns();
    let run = bisect(&s, &[], &format!("'{FP}' anchor"));
    assert!(run.stderr.contains("`fp bisect` is running"), "{run}");
}

#[test]
fn ignored_paths_that_old_anchors_hold_end_as_they_were() {
    for ending in ["true", "kill -KILL $PPID"] {
        let s = Sandbox::new();
        s.write("dist/old", "1");
        s.write("data/schema", "old");
        s.turn("A", "config", "old");
        s.remove("dist");
        s.turn("B", ".gitignore", "config\ndist/\ndata/\n");
        ["config", "data/schema", "data/db"].into_iter().for_each(|path| s.write(path, "mine"));
        s.turn("C", "broken", "");
        let before = s.picture();
        let run = bisect(&s, &[], &format!("test -e dist && grep -q old config && {ending}"));
        assert_eq!(run.stdout.contains("The first bad anchor"), ending == "true", "{run}");
        s.fp(&["anchor"]).ok();
        assert_eq!((s.picture(), s.anchor_ids().len()), (before, 3));
    }
}

#[test]
fn an_ignored_file_that_the_command_writes_to_at_an_old_anchor_ends_as_it_was() {
    let s = Sandbox::new();
    s.turn("A", "data", "old");
    s.write("data", "mine");
    s.turn("B", ".gitignore", "data\n");
    s.turn("C", "other", "");
    let before = s.picture();
    bisect(&s, &[], "test ! -e .gitignore && echo run >> data").ok();
    s.assert_nothing_to_seal();
    assert_eq!(s.picture(), before);
}

#[test]
fn paths_that_became_ignored_since_the_last_anchor_end_as_they_were() {
    let s = Sandbox::new();
    ["data", "dist/gone", "run.log/inside"].into_iter().for_each(|path| s.write(path, "old"));
    s.anchor("A");
    s.remove("run.log/inside");
    s.turn("B", "broken", "");
    s.write(".fp/ignore", "data\ndist/\n");
    s.remove("run.log");
    s.remove("dist/gone");
    ["data", "dist/new", "run.log"].into_iter().for_each(|path| s.write(path, "mine"));
    let before = s.picture();
    bisect(&s, &[], "test ! -e broken").ok();
    assert_eq!(s.picture(), before);
    s.write("data", "still ignored");
    s.assert_nothing_to_seal();
}

#[test]
fn a_file_that_is_saved_meanwhile_is_kept_and_named() {
    let s = twenty_turns();
    let run = bisect(&s, &[], "test -e mine && echo precious > mine; test ! -e broken");
    let step = run.stderr.trim_end().rsplit(' ').next().unwrap();
    s.pass_minutes(30 * 24 * 60);
    s.fp_with_git(&["gc"]).ok();
    assert_eq!(s.show(step, "mine").unwrap(), "precious\n");
}
