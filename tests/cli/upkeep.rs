use insta::assert_snapshot;

use crate::harness::Sandbox;

fn titles(s: &Sandbox) -> Vec<String> {
    let log = s.fp(&["log", "--all", "--json"]).json();
    log["anchors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|anchor| anchor["title"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn gc_shrinks_the_store_and_keeps_every_anchor() {
    let s = Sandbox::new();
    let ids: Vec<_> =
        (0..30).map(|turn| s.turn(&format!("turn {turn}"), "src/f", &turn.to_string())).collect();
    let report = s.fp_with_git(&["gc", "--json"]).json();
    assert!(
        report["bytesAfter"].as_u64().unwrap() * 2 < report["bytesBefore"].as_u64().unwrap(),
        "{report}"
    );
    s.store_git(&["fsck", "--strict"]);
    for (turn, id) in ids.iter().enumerate() {
        assert_eq!(s.show(id, "src/f"), Some(turn.to_string()));
    }
}

#[test]
fn without_git_packs_are_joined_and_keep_their_deltas() {
    let s = Sandbox::new();
    let text = |turn: u8| [&crate::picture::noise(100_000)[..], &[turn]].concat();
    for turn in 0..10 {
        s.write("f", text(turn));
        s.anchor(&format!("turn {turn}"));
    }
    s.fp_with_git(&["gc"]).ok();
    s.turn("later", "g", "hunter2");
    s.remove("g");
    s.anchor("latest");
    let without_git = s.fp(&["gc"]);
    assert!(without_git.stderr.contains("`git` is not on PATH"), "{without_git}");
    s.fp(&["forget", "later", "turn 4", "--yes"]).ok();
    let packs = s.packs("pack");
    assert!(packs.len() == 1 && packs[0].metadata().unwrap().len() < 400_000);
    assert!(!s.store_contains("hunter2"));
    s.store_git(&["fsck", "--strict"]);
    for turn in (0..10).filter(|turn| *turn != 4) {
        assert_eq!(s.fp(&["_show", &format!("turn {turn}"), "f"]).bytes, text(turn));
    }
}

#[test]
fn packs_do_not_pile_up_even_without_git() {
    let s = Sandbox::new();
    for turn in 0..52 {
        (0..100).for_each(|file| s.write(file.to_string(), format!("{turn} {file}")));
        s.anchor(&format!("turn {turn}"));
    }
    let are_joined = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        s.packs("pack").len() < 5
    };
    assert!((0..1200).any(are_joined));
    // Waits for it to end.
    s.fp_with_git(&["gc"]).ok();
    assert_eq!(s.show("turn 0", "7").unwrap(), "0 7");
}

#[test]
fn what_was_sealed_while_the_clock_was_set_back_is_not_old() {
    let s = Sandbox::new();
    let (agent, year) = (crate::turns::claude(&s), 365 * 24 * 60);
    s.turn("first", "f", "1");
    s.pass_minutes(-year);
    agent.turn("in between", "g");
    s.pass_minutes(year);
    s.turn("last", "f", "2");
    assert_eq!(s.fp_with_git(&["gc", "--json"]).json()["stepsDropped"], 0);
    s.fp_with_git(&["forget", "--before", "30d", "--yes"]).ok();
    s.remove(".jj/repo/store/.git/fp/history");
    assert_eq!(titles(&s), ["last", "in between", "first"]);
}

#[test]
fn what_a_large_restore_replaced_is_deleted_in_the_background() {
    let s = Sandbox::new();
    for version in ["A", "B"] {
        (0..500).for_each(|file| s.write(file.to_string(), version));
        s.anchor(version);
    }
    s.travel("A");
    let is_empty = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        std::fs::read_dir(s.path(".jj/repo/store/.git/fp/trash")).unwrap().next().is_none()
    };
    assert!((0..1200).any(is_empty));
    assert_eq!((s.read("499"), s.exists(".jj/repo/store/.git/fp/staging")), ("A".into(), false));
}

#[test]
fn the_size_in_status_follows_the_store() {
    let s = Sandbox::new();
    let size = || s.fp(&["status", "--json"]).json()["storeBytes"].as_u64().unwrap();
    s.turn("first", "f", "");
    let first = size();
    (0..25).for_each(|turn| drop(s.turn("small", "f", &turn.to_string())));
    let small = size();
    s.write("large", crate::picture::noise(2 << 20));
    s.anchor("large");
    assert!(first < small && small + (1 << 20) < size(), "{first} {small} {}", size());
    let report = s.fp_with_git(&["gc", "--json"]).json();
    assert_eq!(report["bytesAfter"], size());
}

#[test]
fn upkeep_starts_by_itself_in_the_background() {
    let s = Sandbox::new();
    s.turn("one", "f", "1");
    s.fp_with_git(&["gc", "--auto"]).ok();
    assert!(s.store_git(&["count-objects", "-v"]).contains("packs: 0"), "it is not due yet");
    s.pass_minutes(25 * 60);
    s.write("f", "2");
    s.fp_with_git(&["anchor"]).ok();
    let is_packed = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        s.store_git(&["count-objects", "-v"]).starts_with("count: 0")
    };
    assert!((0..1200).any(is_packed));
    // Waits for it to end.
    s.fp_with_git(&["gc"]).ok();
}

#[test]
fn forgetting_an_anchor_keeps_the_ids_and_files_of_the_rest() {
    let s = Sandbox::new();
    let one = s.turn("one", "f", "1");
    s.write("kept", "from the forgotten turn");
    s.turn("pasted hunter2", "f", "hunter2");
    let three = s.turn("three", "f", "3");
    s.fp_with_git(&["gc"]).ok();
    let before = s.picture();
    assert_snapshot!(s.fp(&["forget", "@-"]), @"
    --- stderr
    Forget 1 anchor:
      muwwoskn pasted hunter2 (claude-code, just now)
    Later anchors keep their files. To be rid of a secret, use `fp forget --path`.
    Error: There is no terminal to ask for confirmation, so nothing was changed.
    Hint: Add `--yes` to go ahead.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["forget", "@", "--yes"]), @"
    --- stderr
    Error: The current anchor cannot be forgotten, since the files are on it.
    Hint: Seal a newer anchor or timetravel to another first; `fp forget --all` deletes everything.
    --- exit 1
    ");
    s.fp_with_git(&["forget", "@-", "--yes"]).ok();
    assert_eq!((s.anchor_ids(), s.picture()), (vec![three.clone(), one.clone()], before.clone()));
    assert!(!s.store_contains("hunter2"));
    s.travel("@-");
    s.travel(&three);
    assert_eq!(s.picture(), before);
}

#[test]
fn forgetting_by_age_and_off_path() {
    let s = Sandbox::new();
    s.turn("old", "f", "1");
    s.pass_minutes(23 * 60);
    s.turn("base", "f", "2");
    s.turn("abandoned", "f", "3");
    s.travel("base");
    s.turn("fork", "f", "4");
    s.fp_with_git(&["forget", "--off-path", "--yes"]).ok();
    assert_eq!(titles(&s), ["fork", "base", "old"]);
    s.fp_with_git(&["forget", "--before", "12h", "--yes"]).ok();
    assert_eq!(titles(&s), ["fork", "base"]);
    s.fp_with_git(&["forget", "--before", "0d", "--yes"]).ok();
    assert_eq!(titles(&s), ["fork"]);
    s.assert_nothing_to_seal();
    assert_eq!(s.fp(&["forget", "--before", "soon"]).code, 2);
}

#[test]
fn a_forgotten_path_leaves_every_anchor_and_joins_the_safe_zone() {
    let s = Sandbox::new();
    s.write(".fp/safe", "earlier");
    let one = s.turn("one", "conf/my [key].txt", "hunter2");
    s.write("conf/my [key].txt", "hunter3");
    let two = s.turn("two", "f", "1");
    s.fp_with_git(&["gc"]).ok();
    let run = s.fp_with_git(&["-C", "conf", "forget", "--path", "my [key].txt", "--yes"]);
    assert_snapshot!(run.stderr, @"Note: conf/my [key].txt is still on disk, so it has joined `.fp/safe` and will not be stored again.");
    assert_eq!(
        (s.anchor_ids(), s.read(".fp/safe")),
        (vec![two, one.clone()], "earlier\n/conf/my\\ \\[key\\].txt\n".into())
    );
    s.assert_nothing_to_seal();
    s.travel(&one);
    assert_eq!(s.read("conf/my [key].txt"), "hunter3");
    assert!(!s.store_contains("hunter2") && !s.store_contains("hunter3"));
}

#[test]
fn copies_of_a_forgotten_path_are_named() {
    let s = Sandbox::new();
    s.turn("one", "key", "hunter2");
    s.rename("key", "moved");
    s.anchor("two");
    assert_eq!(
        s.fp_with_git(&["forget", "--path", "key", "--yes", "--json"]).json()["copies"][0],
        "moved"
    );
}

#[test]
fn forgetting_everything_needs_no_git_and_fp_goes_on() {
    let s = Sandbox::new();
    s.turn("pasted hunter2", "f", "hunter2");
    s.turn("two", "f", "2");
    s.fp(&["forget", "--all", "--yes"]).ok();
    assert!(!s.exists(".jj") && !s.home_contains("hunter2"));
    s.anchor("again");
    assert_eq!(s.show("@", "f").unwrap(), "2");
}

#[test]
fn a_later_turns_steps_go_along_only_if_they_alone_would_keep_the_bytes() {
    for next_turn_removes_it in [false, true] {
        let s = Sandbox::new();
        s.anchor("start");
        s.turn("A", "key", "hunter2");
        s.write("scratch", "only in a step");
        let mut hook = s.command(crate::harness::FP);
        hook.args(["hook", "--speedster", "claude-code", "--phase", "step"]);
        s.run_with_stdin(hook, r#"{"session_id": "later"}"#).ok();
        s.remove("scratch");
        if next_turn_removes_it {
            s.remove("key");
        }
        s.write("f", "1");
        let mut hook = s.command(crate::harness::FP);
        hook.args(["hook", "--speedster", "claude-code", "--phase", "post"]);
        s.run_with_stdin(hook, r#"{"session_id": "later"}"#).ok();
        s.fp_with_git(&["forget", "A", "--yes"]).ok();
        assert_eq!(
            [s.store_contains("hunter2"), s.store_contains("only in a step")],
            [!next_turn_removes_it; 2]
        );
    }
}

#[test]
fn a_later_step_that_moved_or_edited_a_forgotten_file_goes_too() {
    for (path, content) in [("moved", "hunter2"), ("key", "hunter2 and more")] {
        let s = Sandbox::new();
        let agent = crate::turns::claude(&s);
        s.anchor("start");
        s.turn("leak", "key", "hunter2");
        agent.pre("clean up");
        s.remove("key");
        s.write(path, content);
        agent.writes("other");
        s.remove(path);
        agent.post();
        s.fp_with_git(&["forget", "leak", "--yes"]).ok();
        assert!(!s.store_contains("hunter2"), "{path}");
    }
}

#[cfg(all(unix, debug_assertions))]
#[test]
fn the_spare_is_pruned_without_the_lock_and_keeps_what_is_sealed_meanwhile() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    s.turn("B", "f", "comes back");
    s.turn("C", "f", "3");
    s.fp_paused_at("forgotten", &["forget", "B", "--yes"], |fp| fp.kill().unwrap()).to_string();
    let seal_again = |_: &mut _| drop(s.turn("D", "f", "comes back"));
    s.fp_paused_at("spare listed", &["gc"], seal_again).to_string();
    s.lose_and_recover();
    assert_eq!(s.read("f"), "comes back");
    s.assert_sound();
}

#[cfg(all(unix, debug_assertions))]
#[test]
fn a_forget_whose_store_comes_back_from_the_spare_meanwhile_reports_no_success() {
    let s = Sandbox::new();
    s.turn("A", "key", "hunter2");
    let claude = crate::turns::claude(&s);
    claude.pre("work");
    let put_back = |_: &mut _| {
        s.remove(".jj");
        claude.said("step");
    };
    let forget = s.fp_paused_at("spare listed", &["forget", "--path", "key", "--yes"], put_back);
    assert!(forget.code == 1 && forget.stderr.contains("The store was deleted"), "{forget}");
}
