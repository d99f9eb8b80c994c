//! The store as a guest in a folder that other programs pack, fill or want for themselves.
#![cfg(unix)]

use crate::harness::Sandbox;
use crate::picture::{holds, picture_of};
use crate::turns::{claude, history, open_turns};

#[test]
fn all_that_is_private_lies_below_a_dot_git() {
    let s = Sandbox::with_git();
    s.write(".fp/safe", "hunter2-rule\n");
    s.write("f", "");
    claude(&s).turn("hunter2 in a prompt", "hunter2-name");
    claude(&s).pre("hunter2 in a quiet turn");
    claude(&s).post();
    s.travel("@-");
    claude(&s).pre("hunter2 in an open turn");
    s.git(&["clean", "-fdxq"]);
    let seen = picture_of(&s.project, &[".git"]);
    assert!(s.store_contains("hunter2 in an open turn") && !holds(&seen, "hunter2"));
    assert!(!seen.keys().any(|path| path.contains("objects")), "{seen:?}");
}

#[test]
fn an_empty_folder_stays_empty_and_its_turn_can_be_taken_back() {
    let s = Sandbox::new();
    s.sh("git init -q ../origin; echo 1 > ../origin/f");
    s.git(&["-C", "../origin", "add", "f"]);
    s.git(&["-C", "../origin", "commit", "-qm", "first"]);
    assert_eq!(claude(&s).play(|| ()), "");
    claude(&s).said_in(".", "pre", "Clone it here");
    claude(&s).said("step");
    assert_eq!(open_turns(&s)[0]["title"], "Clone it here");
    s.git(&["clone", "-q", "../origin", "."]);
    claude(&s).said("step");
    claude(&s).said("post");
    assert_eq!(history(&s), ["claude-code: Clone it here: A f"]);
    s.travel("@-");
    assert!(!s.exists("f") && !s.data_folder().join("waiting").read_dir().unwrap().any(|_| true));
}

#[test]
fn its_waiting_prompt_can_be_deleted() {
    for command in [&["forget", "--all", "--yes"], &["setup", "--no-spare", "--yes"]] {
        let s = Sandbox::new();
        claude(&s).said_in(".", "pre", "hunter2");
        assert!(s.home_contains("hunter2"));
        s.fp(command).ok();
        assert!(!s.home_contains("hunter2") && !s.exists(".jj"));
    }
}

#[test]
fn it_stays_empty_for_a_command_and_for_an_agent_that_moves_into_its_new_folder() {
    let s = Sandbox::new();
    s.fp_with_git(&["run", "-m", "scaffold", "sh", "-c", r#"test -z "$(ls -A)" && echo > f"#]).ok();
    assert_eq!(history(&s), ["sh: scaffold: A f"]);

    let s = Sandbox::new();
    claude(&s).said("pre");
    s.write("app/f", "");
    claude(&s).said_in("app", "post", "");
    assert!(history(&s) == ["claude-code: work: A app/f"] && !s.exists("app/.jj"));
}

#[test]
fn a_folder_with_nothing_but_a_database_gets_rescue_copies_and_no_store() {
    let s = Sandbox::with_git();
    s.write("only.db", "rows");
    assert!(claude(&s).play(|| s.remove("only.db")).contains("fp recover only.db"));
    assert!(!s.exists(".jj") && s.fp(&["recover"]).ok().contains("only.db"));
    s.fp(&["recover", "only.db", "--yes"]).ok();
    assert_eq!((s.read("only.db"), s.spares().len()), ("rows".into(), 1));
}

#[test]
fn the_command_that_check_gives_makes_way_for_jj() {
    let s = Sandbox::with_git();
    let (first, spares) = (s.turn("A", "f", "1"), s.spares());
    s.sh(s.verified()["makeWayForJj"].as_str().unwrap());
    match std::env::var_os("FP_TEST_JJ") {
        Some(jj) => drop(s.run(s.command_with_path(jj).args(["git", "init", "--colocate"])).ok()),
        None => s.write(".jj/repo/store/type", "git"),
    }
    s.turn("B", "f", "2");
    s.travel(&first);
    assert_eq!((s.read("f"), s.spares()), ("1".into(), spares));
    assert!(s.verified()["makeWayForJj"].is_null());
}
