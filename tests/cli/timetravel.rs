use insta::assert_snapshot;

use crate::harness::Sandbox;

fn three_turns() -> (Sandbox, [String; 3]) {
    let s = Sandbox::new();
    let ids = [s.turn("One", "a", "1"), s.turn("Two", "src/b", "2"), s.turn("Three", "a", "3")];
    (s, ids)
}

#[test]
fn previews_refuses_without_a_terminal_and_says_how_to_return() {
    let (s, _) = three_turns();
    s.write("unsealed", "mine");
    let before = s.picture();
    assert_snapshot!(s.fp(&["timetravel", "One", "--dry-run"]), @"
    Timetravel to plvvwkkv One (claude-code, just now)
      change  a
      delete  src/b
      delete  unsealed
    3 files will change.
    Your unsealed changes go into a safety anchor first.
    ");
    assert_snapshot!(s.fp(&["timetravel", "One"]), @"
    --- stderr
    Timetravel to plvvwkkv One (claude-code, just now)
      change  a
      delete  src/b
      delete  unsealed
    3 files will change.
    Your unsealed changes go into a safety anchor first.
    Error: There is no terminal to ask for confirmation, so nothing was changed.
    Hint: Add `--yes` to go ahead.
    --- exit 1
    ");
    assert_eq!((s.picture(), s.anchor_ids().len()), (before.clone(), 3));
    assert_snapshot!(s.fp(&["timetravel", "One", "--yes"]), @"
    Now at plvvwkkv One (claude-code, just now)
      changed  a
      deleted  src/b
      deleted  unsealed
    3 files changed.
    Your unsealed changes are kept in the safety anchor kpxpwxlt
    To return: fp timetravel kpxpwxlt
    ");
    s.travel("latest");
    assert_eq!(s.picture(), before);
}

#[test]
fn going_back_forks_only_once_something_changes() {
    let (s, [one, two, three]) = three_turns();
    s.travel("@--");
    s.assert_nothing_to_seal();
    assert_snapshot!(s.fp(&["status"]).ok().lines().take(3).collect::<Vec<_>>().join("\n"), @"
    At plvvwkkv One (claude-code, just now)
    On timeline #1, with 2 anchors ahead: `fp timetravel latest` goes to the newest
    No unsealed changes.
    ");
    assert_eq!(s.travel("latest")["target"]["id"], three.as_str());
    s.travel(&two);
    s.write("a", "another way");
    assert_snapshot!(s.fp(&["anchor", "-m", "Fork"]), @"
    Sealed kpxpwxlt Fork  ~1
    --- stderr
    Note: This is a flashpoint: timeline #2 begins here. `fp log --all` shows the others.
    ");
    s.travel(&one);
    assert_eq!(s.travel("latest")["target"]["title"], "Fork");
    s.travel(&three);
    assert_eq!(s.read("a"), "3");
}

#[test]
fn anchors_are_named_in_every_documented_way() {
    let (s, [one, two, three]) = three_turns();
    let resolve = |typed: &str| {
        s.fp(&["timetravel", typed, "--dry-run", "--json"]).json()["target"]["id"].clone()
    };
    for (typed, id) in [
        ("@", &three),
        ("latest-", &two),
        ("Two-", &one),
        (&one[..4], &one),
        (&format!("{three}--"), &one),
        (&two.to_uppercase(), &two),
    ] {
        assert_eq!(resolve(typed), id.as_str(), "{typed}");
    }
    s.turn("Two", "a", "again");
    assert_snapshot!(s.fp(&["diff", "Two"]), @"
    --- stderr
    Error: `Two` fits 2 anchors:
      kpxpwxlt  Two
      muwwoskn  Two
    Hint: Use one of the ids.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["diff", "nothing"]), @"
    --- stderr
    Error: There is no anchor `nothing`.
    Hint: Run `fp log --all` to see the anchors and their ids.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["diff", "One-"]), @"
    --- stderr
    Error: `One-` is before the first anchor.
    Hint: Run `fp log` to see how far back the anchors go.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["timetravel"]), @"
    --- stderr
    Error: There is no terminal on which to choose an anchor.
    Hint: Name one, as in `fp timetravel @- --yes`; `fp log` lists them.
    --- exit 1
    ");
}

#[test]
fn warns_of_another_git_commit_and_of_dependencies() {
    let s = Sandbox::with_git();
    s.write("Cargo.lock", "1");
    s.commit_all("init");
    let first = s.anchor("first");
    s.git(&["checkout", "-qb", "feature"]);
    s.write("Cargo.lock", "2");
    s.commit_all("bump");
    s.anchor("second");
    assert_snapshot!(s.fp(&["timetravel", &first, "--dry-run"]), @"
    Timetravel to plvvwkkv first (human, just now)
      change  Cargo.lock
    1 file will change.
    --- stderr
    Warning: plvvwkkv was sealed on main at fa5ae66, and git is now on feature at 6b2d8d6. Git stays there, so it will show all that differs as changes. To take back only one turn, use `fp revert`.
    Warning: Cargo.lock changes, but installed dependencies and databases are not restored. Install or migrate again.
    ");
}

#[test]
fn paths_are_restored_as_an_ordinary_edit_relative_to_where_one_stands() {
    let (s, [_, two, three]) = three_turns();
    s.write("src/b", "edited");
    s.write("src/new", "new");
    s.write("other", "stays");
    assert_snapshot!(s.fp(&["-C", "src", "timetravel", &two, "--yes", "--", ".", "../a"]), @"
    Restored from muwwoskn Two (claude-code, just now)
      changed  a
      changed  src/b
      deleted  src/new
    3 files changed.
    Your unsealed changes are kept in the safety anchor kpxpwxlt
    To return: fp timetravel kpxpwxlt -- . ../a
    ");
    assert_eq!(
        (s.read("a"), s.read("src/b"), s.read("other")),
        ("1".into(), "2".into(), "stays".into())
    );
    assert!(!s.exists("src/new"));
    s.anchor("after");
    assert_eq!(s.fp(&["status", "--json"]).json()["timelines"], 1);
    assert_eq!(s.show("@-", "src/new").unwrap(), "new");
    assert_snapshot!(s.fp(&["timetravel", &three, "--yes", "--", "typo"]), @"
    --- stderr
    Error: Neither pnuksxtt nor the project has typo
    Hint: Run `fp log -- typo` to find the anchors that had it.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["timetravel", &three, "--yes", "--", "../home"]), @"
    --- stderr
    Error: ../home is outside the project.
    Hint: Name a path inside $SANDBOX/project
    --- exit 1
    ");
}

#[test]
fn log_finds_a_deleted_file_and_its_hint_brings_it_back() {
    let (s, _) = three_turns();
    s.remove("src");
    s.anchor("Clean up");
    s.turn("Later", "a", "4");
    let log = s.fp(&["log", "--", "src/b"]).ok();
    assert_snapshot!(log, @"
    Timeline #1

    Today, 2026-03-02
    ╷ your edits
    ● kpxpwxlt  09:00  human        Clean up  -1
    ╷ session s1
    ● muwwoskn  09:00  claude-code  Two  +1

    files: +added ~modified -deleted
    Deleted in kpxpwxlt. To bring it back: fp timetravel pnuksxtt -- src/b
    ");
    let hint: Vec<_> = log.rsplit_once("fp ").unwrap().1.split_whitespace().collect();
    s.fp(&[&hint[..2], &["--yes"], &hint[2..]].concat()).ok();
    assert_eq!((s.read("src/b"), s.read("a")), ("2".into(), "4".into()));
}

#[test]
fn a_path_that_was_asked_for_and_not_restored_is_a_failure() {
    let (s, [one, ..]) = three_turns();
    for path in [".env", "src/app.db"] {
        s.write(path, "wrecked");
        let run = s.fp(&["timetravel", &one, "--yes", "--", path]);
        assert!(run.code == 1 && run.stdout.contains(&format!("not restored  {path}")), "{run}");
    }
    assert_snapshot!(s.fp(&["revert", "@", "--yes", "--", "a", "typo"]), @"
    --- stderr
    Error: pnuksxtt did not change typo in any way that fp covers.
    Hint: Run `fp diff pnuksxtt --stat` to see what it changed.
    --- exit 1
    ");
}

#[cfg(unix)]
#[test]
fn the_folder_one_stands_in_can_go_and_come_back() {
    let s = Sandbox::with_git();
    s.write("a", "1");
    s.commit_all("init");
    s.anchor("one");
    s.turn("two", "sub/f", "1");
    let script = r#"cd sub; export PWD; "$0" revert two --yes && "$0" timetravel two --yes -- f"#;
    assert_snapshot!(s.run(s.command("/bin/sh").args(["-c", script, crate::harness::FP])).stderr, @"Warning: The folder you are in is gone now. Change to $SANDBOX/project");
    assert_eq!(s.read("sub/f"), "1");
}

#[test]
fn the_way_back_includes_a_file_that_stood_where_a_folder_was_needed() {
    let s = Sandbox::new();
    s.turn("A", "d/f", "1");
    s.remove("d");
    let (_, before) = (s.turn("B", "d", "a file"), s.picture());
    let report = s.fp(&["timetravel", "A", "--yes", "--json", "--", "d/f"]).json();
    let way_back: Vec<_> = report["returnCommand"].as_str().unwrap().split(' ').collect();
    s.fp(&[&["timetravel", "--yes"], &way_back[2..]].concat()).ok();
    assert_eq!(s.picture(), before);
}
