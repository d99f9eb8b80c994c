//! A session's work as a whole: as a diff, and as a series of commits.
#![cfg(unix)]

use insta::assert_snapshot;

use crate::brought::{changed_lines, set, with_a_teammate};
use crate::harness::Sandbox;
use crate::turns::{Session, claude};

#[test]
fn its_diff_has_none_of_the_persons_edits() {
    let s = Sandbox::new();
    s.sh("seq 40 >f; echo start >log; seq 50 70 >name; printf '\\0a' >image");
    claude(&s).runs(
        "One",
        &format!("{}; echo one >>log; echo x >scratch; printf '\\0b' >image", set("5", "one")),
    );
    s.sh(&format!(
        "{}; echo mine >>log; echo mine >mine; chmod +x f; printf '\\0c' >image",
        set("6", "mine")
    ));
    Session { id: "other", ..claude(&s) }.runs("Other", "echo other >other");
    claude(&s).runs(
        "Two",
        &format!("{}; echo two >>log; rm scratch; mv name renamed; mkdir empty", set("7", "two")),
    );
    s.write("f", "unsealed");
    assert_snapshot!(s.fp(&["diff", "--session", "c"]), @"
    diff --git a/f b/f
    index 1c99002..4369934 100644
    --- a/f
    +++ b/f
    @@ -2,9 +2,9 @@
     2
     3
     4
    -5
    +one
     6
    -7
    +two
     8
     9
     10
    diff --git a/image b/image
    index daa8f618e0690a8d31f6b1f9d29a5dee879911c1..10f50c4d4bd377007eaba60150cf5a6569eac0d1 100644
    Binary files a/image and b/image differ
    diff --git a/log b/log
    index d44e18f..758d2db 100644
    --- a/log
    +++ b/log
    @@ -1 +1,3 @@
     start
    +one
    +two
    diff --git a/name b/renamed
    similarity index 100%
    rename from name
    rename to renamed
    --- stderr
    Note: Empty folders or permissions also differ, which a patch cannot show: empty/
    ");
    assert_eq!(changed_lines(&s, &["--session", "last", "--", "log"]), ["+one", "+two"]);
    assert_eq!(s.fp(&["diff", "--session", "other", "--json"]).json()["files"][0]["path"], "other");
}

#[test]
fn last_and_a_prefix_name_it_in_every_command() {
    let s = with_a_teammate();
    Session { id: "abc-2", ..claude(&s) }.runs("Earlier", "echo 1 >earlier");
    Session { id: "abc", ..claude(&s) }.runs("Later", "echo 2 >later");
    s.write("mine", "mine");
    s.anchor("mine");
    for command in [&["log", "--stat"][..], &["diff"], &["handoff"], &["revert", "-n"]] {
        for (typed, has, lacks) in [("last", "later", "earlier"), ("abc-", "earlier", "later")] {
            let shown = s.fp(&[command, &["--session", typed]].concat()).ok();
            assert!(
                shown.contains(has) && !shown.contains(&format!(" {lacks}\n")),
                "{command:?}: {shown}"
            );
        }
    }
    assert!(s.fp(&["diff", "--session", "ab"]).stderr.contains("More than one session fits"));
    let mut complete = s.command(crate::harness::FP);
    complete.env("FP_COMPLETE", "fish").args(["--", "fp", "export", "--session", ""]);
    assert!(s.run(&mut complete).ok().starts_with("abc\tLater\nabc-2\tEarlier\nlast\t"));
}

#[test]
fn turns_that_a_timetravel_left_behind_are_left_out_unless_they_are_all() {
    let s = Sandbox::new();
    s.turn("start", "f", "1");
    claude(&s).turn("One", "one");
    claude(&s).turn("Two", "two");
    s.travel("One");
    assert_snapshot!(s.fp(&["diff", "--session", "c1", "--name-status"]), @"
    A	one
    --- stderr
    Note: This is without 1 turn that the session made on another path.
    ");
    s.travel("start");
    assert_eq!(s.fp(&["diff", "--session", "c1", "--name-status"]).ok(), "A\tone\nA\ttwo\n");
    assert!(s.fp(&["diff", "--session", "s1"]).stderr.contains("is the first anchor"));
}

/// Three turns, with the person's edits before and between them. Each is also a commit in git.
fn three_turns() -> Sandbox {
    let s = with_a_teammate();
    s.sh("seq 100 140 >g; echo '*.txt text' >.gitattributes; echo build >.gitignore; git add -A; git commit -qm base");
    let turns = [
        (
            "One",
            format!(
                "{}; mkdir d; printf 'a\\r\\nb\\r\\n' >d/new.txt; ln -s f link",
                set("10", "one")
            ),
        ),
        (
            "Two",
            format!(
                "{}; mv g d/moved; chmod +x f; rm old; mkdir old; echo x >old/x",
                set("one", "two")
            ),
        ),
        ("Nothing", "mkdir empty; echo x >build".to_owned()),
        (
            "Three",
            "printf 'a\\r\\nc\\r\\n' >d/new.txt; rm -r old; echo back >old; rm mine-1".to_owned(),
        ),
    ];
    for (number, (prompt, script)) in turns.iter().enumerate() {
        s.sh(&format!(
            "{}; echo secret >mine-{number}; [ ! -e g ] || echo mine >>g",
            set(&format!("3{number}"), "mine")
        ));
        let snapshot =
            "cp .git/index ../index; export GIT_INDEX_FILE=../index; git add -A; git write-tree";
        let before = s.git(&["commit-tree", "-m", "before", s.sh(snapshot).trim()]);
        claude(&s).runs(prompt, script);
        s.git(&[
            "tag",
            prompt,
            &s.git(&["commit-tree", "-m", prompt, "-p", &before, s.sh(snapshot).trim()]),
        ]);
    }
    s
}

#[test]
fn its_commits_are_what_cherry_picking_its_turns_gives() {
    let s = three_turns();
    let (before, status) = (s.picture(), s.git(&["status", "--porcelain"]));
    let run = s.fp(&["export", "--session", "last", "--branch", "out"]);
    assert!(
        run.stdout.contains("as 3 commits after") && run.stderr.contains("changed nothing"),
        "{run}"
    );
    assert_eq!((s.picture(), s.git(&["status", "--porcelain"])), (before, status));
    s.sh("git worktree add -q ../picked; cd ../picked; git cherry-pick One Two Three");
    let series = |branch: &str| s.git(&["log", "--format=%s %T", &format!("main..{branch}")]);
    assert_eq!(series("out"), series("picked"));
    s.git(&["fsck", "--strict"]);

    s.fp(&["export", "--session", "c", "--branch", "one", "--squash"]).ok();
    s.fp(&["export", "--session", "c", "--branch", "named", "-m", "Mine\n\nBody"]).ok();
    let tree = s.git(&["rev-parse", "out^{tree}"]);
    assert_eq!(
        s.git(&["log", "--format=%T %B", "main..one"]),
        format!("{tree} One\n\n- One\n- Two\n- Three")
    );
    assert_eq!(s.git(&["log", "--format=%T %B", "main..named"]), format!("{tree} Mine\n\nBody"));
}

#[test]
fn a_turn_that_builds_on_the_persons_edit_is_named_and_nothing_is_written() {
    let s = with_a_teammate();
    claude(&s).runs("One", "echo one >one");
    s.sh(&set("20", "mine"));
    claude(&s).runs("Two", &set("mine", "two"));
    let git_folder = || crate::picture::picture_of(&s.path(".git"), &[]);
    let before = git_folder();
    let run = s.fp(&["export", "--session", "c1", "--branch", "out"]);
    assert_snapshot!(run.to_string().replace(&s.git(&["rev-parse", "--short", "HEAD"]), "HEAD"), @r#"
    --- stderr
    Error: zmvmpyrt "Two" cannot be separated from edits that are neither the session's nor in the commit HEAD, so nothing was written:
      f
    Hint: `fp export zmvmpyrt` makes one commit of the files as they were, with those edits.
    --- exit 1
    "#);
    assert_eq!(git_folder(), before);
}

#[test]
fn it_is_built_on_what_it_pulled_or_else_on_where_it_began() {
    let s = with_a_teammate();
    claude(&s).runs("One", &format!("{}; git commit -qam own", set("30", "one")));
    claude(&s).runs("Two", "git pull -q origin shared; echo two >>lib/mate");
    s.fp(&["export", "--session", "c1", "--branch", "out"]).ok();
    assert_eq!(
        s.git(&["log", "--format=%s", "--name-only", "origin/shared..out"]),
        "Two\n\nlib/mate\nOne\n\nf"
    );

    let s = with_a_teammate();
    s.sh("echo local >local; git add -A; git commit -qm local; git tag local");
    claude(&s).runs("One", "echo one >>local; git commit -qam own; git pull -q origin shared");
    s.fp(&["export", "--session", "c1", "--branch", "out"]).ok();
    assert_eq!(s.git(&["log", "--format=%s", "--name-only", "local..out"]), "One\n\nlocal");
}

#[test]
fn a_large_export_is_one_pack_that_git_reads() {
    let s = with_a_teammate();
    claude(&s).runs("Many", "mkdir many; for n in $(seq 300); do echo $n >many/$n; done");
    let loose = || s.git(&["count-objects"]);
    let before = loose();
    for (branch, what) in [("session", &["--session", "c1"][..]), ("anchor", &["@", "-m", "Named"])]
    {
        s.fp(&[&["export", "--branch", branch], what].concat()).ok();
        assert_eq!(s.git(&["show", &format!("{branch}:many/300")]), "300");
        assert!(branch == "anchor" || loose() == before);
    }
    assert_eq!(s.git(&["log", "-1", "--format=%s", "anchor"]), "Named");
    assert_eq!(
        s.sh("ls -l .git/objects/pack | cut -c1-10 | tail -n+2"),
        "-r--r--r--\n-r--r--r--\n"
    );
    s.git(&["fsck", "--strict"]);
}

/// The files that an export of the session changes, from the commit that it builds on.
fn exported(s: &Sandbox) -> String {
    let report = s.fp(&["export", "--session", "c1", "--branch", "out", "--json"]).json();
    s.git(&["diff", "--name-status", report["base"].as_str().unwrap(), "out"])
}

#[test]
fn what_it_threw_away_is_not_its_work_and_what_it_merged_is() {
    let on_a_branch = "git checkout -qb side; echo one >one; git add -A; git commit -qm one";
    for (scripts, net) in [
        (&[on_a_branch, "git reset -q --hard HEAD~; echo two >two"][..], "A\ttwo"),
        (&[on_a_branch, "git checkout -q main", "git merge -q side"], "A\tone"),
        (
            &[on_a_branch, "git pull -q --rebase origin shared; echo two >>lib/mate"],
            "M\tlib/mate\nA\tone",
        ),
    ] {
        let s = with_a_teammate();
        scripts.iter().for_each(|script| _ = claude(&s).runs(script, script));
        assert_eq!(s.fp(&["diff", "--session", "c1", "--name-status"]).ok().trim_end(), net);
        assert_eq!(exported(&s), net);
    }
}

#[test]
fn a_file_that_it_only_stopped_ignoring_is_not_its_work() {
    let s = with_a_teammate();
    s.sh("echo notes >.gitignore; git add -A; git commit -qm ignore; echo private >notes");
    claude(&s).runs("One", "echo dist >.gitignore");
    let diff = s.fp(&["diff", "--session", "c1", "--name-status"]);
    assert!(diff.stdout == "M\t.gitignore\n" && diff.stderr.contains("such as notes"), "{diff}");
    assert_eq!(exported(&s), "M\t.gitignore");
}

#[test]
fn the_persons_edits_do_not_reach_git_by_way_of_a_stash() {
    for edit in ["echo private >>f", "echo private >notes"] {
        let s = with_a_teammate();
        s.sh(edit);
        claude(&s).runs("Stash", "git stash -qu; git pull -q origin shared");
        claude(&s).runs("Pop", "git stash pop -q; echo own >own");
        let run = s.fp(&["export", "--session", "c1", "--branch", "out"]);
        assert!(run.stderr.contains("\"Pop\" cannot be separated"), "{run}");
    }
}

#[test]
fn it_can_build_on_what_the_person_committed_meanwhile() {
    let s = with_a_teammate();
    claude(&s).runs("One", "echo one >one");
    s.sh("echo mine >mine; git add mine; git commit -qm mine");
    claude(&s).runs("Two", "echo two >>mine");
    assert_eq!(exported(&s), "M\tmine\nA\tone");
}

#[test]
fn a_newest_turn_that_cannot_be_read_is_not_passed_over() {
    let s = Sandbox::new().without_spare();
    s.turn("start", "f", "1");
    claude(&s).turn("One", "one");
    s.write("two", "2");
    s.anchor_with(&["-m", "Lost", "--speedster", "codex"]);
    let objects = s.store_git(&["cat-file", "--batch-all-objects", "--batch-check"]);
    let commits = objects.lines().filter(|line| line.contains(" commit ")).map(|line| &line[..40]);
    let mut lost = commits.filter(|id| s.store_git(&["cat-file", "-p", id]).contains("Lost"));
    s.remove(s.loose_object(lost.next().unwrap()));
    s.remove(".jj/repo/store/.git/fp/changes");
    for (command, session) in [("diff", "last"), ("diff", "c1"), ("log", "last"), ("apply", "c1")] {
        let run = s.fp(&[command, "--session", session]);
        assert!(run.code == 1 && run.stderr.contains("cannot be read"), "{command}: {run}");
    }
    assert!(s.fp(&["log", "--since", "1h"]).ok().contains("(unreadable)"));
}
