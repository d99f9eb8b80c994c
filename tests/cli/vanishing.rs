//! The project or its store is deleted.
#![cfg(unix)]

use insta::assert_snapshot;

use crate::harness::Sandbox;
use crate::turns::{claude, history};

/// A clone with one turn, a secret, and a path that only `.fp/ignore` keeps out.
fn scene() -> Sandbox {
    let s = Sandbox::with_git();
    s.write("src/f", "1");
    s.commit_all("first");
    s.git(&["remote", "add", "origin", "https://me:token@example.com/shop.git"]);
    s.write(".env", "KEY=1");
    s.write(".fp/ignore", "scratch\n");
    claude(&s).play(|| s.write("src/f", "2"));
    s
}

#[test]
fn a_spare_with_a_damaged_record_is_named_and_not_deleted_unasked() {
    let s = scene();
    let spare = s.spares().remove(0);
    s.remove(&s.project);
    std::fs::create_dir(&s.project).unwrap();
    s.empty_out(spare.join("record"));
    let listed = s.fp(&["recover"]);
    assert!(listed.stderr.contains("its record cannot be read"), "{listed}");
    assert!(!listed.stdout.contains("nothing to recover"), "{listed}");
    let refused = s.fp(&["setup", "--no-spare", "--agents", "codex"]);
    assert!(refused.code == 1 && refused.stderr.contains("of 1 project"), "{refused}");
    assert!(s.home_contains("KEY=1"));
}

#[test]
fn the_folder_comes_back_at_its_last_step() {
    let s = scene();
    s.chmod(".", 0o700);
    claude(&s).said("pre");
    s.write("private/tool", "last step");
    s.chmod("private/tool", 0o750);
    s.chmod("private", 0o500);
    s.symlink("src/f", "link");
    s.mkdir("empty");
    claude(&s).said("step");
    let before = s.picture();
    s.chmod("private", 0o700);
    s.remove(&s.project);
    assert_snapshot!(claude(&s).said("post"), @"
    fp: The folder $SANDBOX/project is gone, but fp has a spare of its history and files.
    To get them back: fp recover $SANDBOX/project
    To delete them: fp recover --forget $SANDBOX/project
    ");
    assert_eq!((claude(&s).said("pre"), s.vanished()), (String::new(), vec!["project".to_owned()]));

    let unasked = s.fp_outside(&["recover", "project"]);
    s.fp_outside(&["recover", "project", "--dry-run"]).ok();
    assert!(unasked.code == 1 && !s.project.exists());
    insta::with_settings!({ filters => vec![(r"\b[0-9a-f]{7}(?:[0-9a-f]{33})?\b", "COMMIT")] }, {
        assert_snapshot!(s.fp_outside(&["recover", "project", "--yes"]), @r#"
        Rebuilt $SANDBOX/project as it was just now, at "work":
          3 files and 1 folder, and the history of 3 anchors
        From the rescue copies, as they were at the last prompt or stop:
          created  .env
        That was in the middle of a turn. For the files as they were before it: fp timetravel @-
        `.git` was not kept. It was on main at COMMIT. Commits that were never pushed are gone, but their files are here.
        To fetch it again, leaving the files as they are:
          cd $SANDBOX/project
          git init -b main && git remote add -- origin https://example.com/shop.git && git fetch origin
          git reset COMMIT
        "#)
    });
    assert_eq!((s.picture(), s.read(".fp/ignore")), (before, "scratch\n".into()));
    assert_eq!(s.sh("ls -ld . | cut -c1-10"), "drwx------\n");
    assert!(history(&s)[1].starts_with("claude-code: work: ") && s.vanished().is_empty());
    s.assert_nothing_to_seal();
    s.travel("@--");
    assert_eq!(s.read("src/f"), "1");
    assert!(!s.store_contains("KEY=1") && !s.home_contains("token@"));
}

#[test]
fn a_removed_worktree_comes_back_elsewhere_and_the_advice_gets_its_commits() {
    let s = scene();
    s.git(&["worktree", "add", "-q", "../side"]);
    claude(&s).said_in("../side", "pre", "try");
    s.write("../side/src/f", "committed");
    s.git(&["-C", "../side", "commit", "-qam", "unpushed"]);
    s.write("../side/new", "attempt");
    claude(&s).said_in("../side", "post", "");
    s.git(&["worktree", "remove", "--force", "../side"]);
    assert!(s.fp(&["recover"]).ok().contains("$SANDBOX/side (worktree gone)"));

    s.write("../full/mine", "");
    assert_eq!(s.fp(&["recover", "../side", "--to", "../full", "--yes"]).code, 1);
    let said =
        String::from_utf8(s.fp(&["recover", "../side", "--to", "../back", "--yes"]).bytes).unwrap();
    s.sh(said.split_once("as they are:\n").unwrap().1);
    assert_eq!(s.git(&["-C", "../back", "log", "-1", "--format=%s"]), "unpushed");
    assert_eq!(s.git(&["-C", "../back", "status", "--short"]), "?? new");
    assert_eq!([s.read("../back/new"), s.read("src/f")], ["attempt", "2"]);
}

#[test]
fn a_store_that_a_turn_deletes_is_put_back() {
    for script in [
        "git clean -ffdxq; echo new > index.html",
        "rm -rf .jj .fp .git .env; echo new > index.html",
        "cd ..; rm -rf project; mkdir project; echo new > project/index.html",
        "rm -rf .jj; git init -q .jj; echo new > index.html",
    ] {
        for folder in [".", "src"] {
            let s = scene();
            claude(&s).said_in(folder, "pre", "scaffold");
            s.sh(script);
            s.write("scratch", "hunter2");
            let said =
                [claude(&s).said_in(folder, "step", ""), claude(&s).said_in(folder, "post", "")];
            assert!(said.iter().all(|it| it.contains("has been put back")), "{script}: {said:?}");
            assert_eq!(said[1].contains("deleted .env"), !s.exists(".env"), "{said:?}");
            assert!(history(&s)[1].starts_with("claude-code: scaffold: A index.html"), "{script}");
            s.travel("@-");
            assert!(s.read("src/f") == "2" && !s.exists("index.html") && !s.exists("src/.jj"));
            assert!(!s.home_contains("hunter2") && s.spares().len() == 1, "{script}");
        }
    }
}

#[test]
fn so_it_is_after_an_interrupt_and_for_a_command_that_comes_first() {
    let next: [fn(&Sandbox) -> String; 2] =
        [|s| claude(s).said_in(".", "pre", "stop!"), |s| s.fp(&["anchor"]).stderr];
    for next in next {
        let s = scene();
        claude(&s).said("pre");
        s.git(&["clean", "-ffdxq"]);
        assert!(s.fp(&["log"]).stderr.contains("fp recover"));
        assert!(next(&s).contains("has been put back"));
        assert_eq!(history(&s)[0], "claude-code: work: M src/f");
    }
}

#[test]
fn a_folder_that_a_turn_has_emptied_stays_empty_for_its_clone() {
    let s = scene();
    s.git(&["clone", "-q", ".", "../upstream"]);
    claude(&s).said("pre");
    s.sh("find . -mindepth 1 -delete");
    assert!(claude(&s).said("step").contains("It goes back from its spare once"));
    s.git(&["clone", "-q", "../upstream", "."]);
    claude(&s).said("post");
    assert_eq!(history(&s), ["claude-code: work: M src/f"; 2]);
}

#[test]
fn one_that_a_turn_leaves_empty_is_filled_by_one_command() {
    let s = scene();
    let before = s.picture();
    claude(&s).play(|| drop(s.sh("find . -mindepth 1 -delete")));
    s.fp(&["recover", ".", "--yes"]).ok();
    assert_eq!(s.picture(), before);
}

#[test]
fn between_turns_fp_starts_anew_and_says_once_where_the_old_one_is() {
    for script in
        ["rm -r .jj", "cd ..; rm -rf project; mkdir -p project/src; echo 2 > project/src/f"]
    {
        let s = scene();
        s.sh(script);
        let said = claude(&s).play(|| s.write("src/f", "3"));
        insta::allow_duplicates! {
            assert_snapshot!(said, @"
            fp: A new history starts here. The store that was in $SANDBOX/project is gone, but fp has a spare of its history and files.
            To get them back: fp recover $SANDBOX/project --to $SANDBOX/project-recovered
            To delete them: fp recover --forget $SANDBOX/project
            ")
        }
        assert_eq!((claude(&s).play(|| ()), s.anchor_ids().len()), (String::new(), 2));
        assert_eq!(s.fp(&["recover", ".", "--yes"]).code, 1);
        s.fp(&["recover", ".", "--to", "../old", "--yes"]).ok();
        assert_eq!(
            [s.read("../old/src/f"), s.read("../old/.env"), s.read("src/f")],
            ["2", "KEY=1", "3"]
        );
    }
}

#[test]
fn before_that_it_goes_back_in_place_and_replaces_nothing() {
    let s = scene();
    s.write("kept", "");
    s.anchor("with a file");
    s.sh("rm -r .jj kept; echo edited > src/f; echo KEY=2 > .env");
    s.fp(&["recover", ".", "--yes"]).ok();
    assert_eq!([s.read("src/f"), s.read(".env"), s.read("kept")], ["edited\n", "KEY=2\n", ""]);
    assert_eq!(s.anchor_ids().len(), 3);
}

#[test]
fn what_is_kept_can_be_deleted_but_not_a_living_projects() {
    let s = scene();
    assert_eq!(s.fp(&["recover", "--forget", ".", "--yes"]).code, 1);
    s.remove(&s.project);
    assert_eq!(s.fp_outside(&["recover", "--forget", "project"]).code, 1);
    assert!(s.home_contains("KEY=1"));
    s.fp_outside(&["recover", "--forget", "project", "--yes"]).ok();
    assert!(s.spares().is_empty() && !s.home_contains("KEY=1"));
}

#[test]
fn it_works_from_the_folder_that_was_deleted() {
    let s = scene();
    let said = s.sh(r#"rm -rf "$PWD"; "$0" log 2>&1 || "$0" recover . --yes"#);
    assert!(said.contains("To get them back: fp recover $SANDBOX/project\n"), "{said}");
    assert_eq!(s.read("src/f"), "2");
}

#[test]
fn a_project_that_a_turn_moves_aside_keeps_its_spare() {
    let s = scene();
    let own = s.spares();
    claude(&s).said("pre");
    s.sh("cd ..; mv project project.old; mkdir project; echo new > project/f");
    assert_eq!([claude(&s).said("step"), claude(&s).said("post")], [""; 2]);
    s.fp(&["forget", "--all", "--yes"]).ok();
    assert_eq!((s.spares(), s.vanished()), (own, vec![]));
    assert!(s.fp(&["status", "--all"]).ok().contains("project.old"));
}

#[test]
fn a_new_project_in_the_same_session_inherits_nothing() {
    let s = scene();
    claude(&s).said("pre");
    s.remove(&s.project);
    claude(&s).said("post");
    std::fs::create_dir(&s.project).unwrap();
    claude(&s).said_in(".", "pre", "a new app");
    s.write("new", "");
    claude(&s).said("step");
    claude(&s).said("post");
    assert_eq!(
        (history(&s), s.vanished()),
        (vec!["claude-code: a new app: A new".into()], vec!["project".into()])
    );
}

#[test]
fn a_link_to_the_deleted_folder_still_leads_to_its_spare() {
    let s = scene();
    s.symlink(&s.project, "../link");
    claude(&s).said_in("../link", "pre", "work");
    s.remove(&s.project);
    assert!(
        claude(&s)
            .said_in(s.top.join("link/src").to_str().unwrap(), "post", "")
            .contains("fp recover")
    );
    s.fp_outside(&["recover", "link", "--yes"]).ok();
    assert_eq!(s.read("src/f"), "2");
}

#[test]
fn a_store_that_is_moved_away_and_back_into_its_successor_is_named() {
    let s = scene();
    claude(&s).said("pre");
    s.rename(".jj", "../aside");
    claude(&s).said("step");
    s.sh("mv ../aside .jj");
    claude(&s).said("post");
    let run = s.fp(&["forget", "--path", "src", "--yes"]);
    assert!(run.code == 1 && run.stderr.contains(".jj/aside holds another store"), "{run}");
}
