//! The spare: whose it is, what it mends, and what reaches it.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt as _;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};
use crate::picture::picture_of;
use crate::turns::claude;

const DAY: i64 = 24 * 60;

fn three_turns() -> Sandbox {
    let s = Sandbox::new();
    s.write("dir/constant", "constant");
    for version in ["1", "2", "3"] {
        s.turn(version, "f", version);
    }
    s
}

#[track_caller]
fn assert_three_turns(s: &Sandbox) {
    for version in ["1", "2", "3"] {
        s.travel(version);
        assert_eq!([s.read("f"), s.read("dir/constant")], [version, "constant"]);
    }
    s.assert_sound();
}

fn spare_state(s: &Sandbox) -> Value {
    s.fp(&["status", "--json"]).json()["spare"].clone()
}

#[test]
fn it_is_made_of_links_that_only_the_owner_can_reach() {
    let s = three_turns();
    s.fp_with_git(&["gc"]).ok();
    s.turn("4", "f", "4");
    let [spare] = &s.spares()[..] else { panic!("{:?}", s.spares()) };
    let files = |top: std::path::PathBuf| -> Vec<_> {
        let found = picture_of(&top, &[])
            .into_keys()
            .map(|path| (top.join(&path).metadata().unwrap(), path));
        found
            .filter(|(found, _)| found.is_file())
            .map(|(found, path)| (path, found.ino()))
            .collect()
    };
    assert_eq!(files(spare.join("objects")), files(s.path(".jj/repo/store/.git/objects")));
    assert_eq!(
        [&s.data_folder(), spare].map(|it| it.metadata().unwrap().mode() & 0o777),
        [0o700; 2]
    );
    assert_eq!(spare_state(&s), json!({ "state": "current", "path": spare }));
}

#[test]
fn a_moved_project_keeps_it_and_a_copy_gets_its_own() {
    let s = three_turns();
    let own = s.spares();
    s.sh("cp -a ../project ../copy; mv ../project ../moved; echo copy > ../copy/f");
    assert_eq!(s.fp_outside(&["-C", "moved", "recover", "--json"]).json()["projects"], json!([]));
    s.fp_outside(&["-C", "moved", "anchor"]).ok();
    assert_eq!((s.spares(), s.vanished()), (own, vec![]));
    s.fp_outside(&["-C", "copy", "anchor"]).ok();
    assert_eq!(s.spares().len(), 2);
    for (name, text) in [("moved", "3"), ("copy", "copy\n")] {
        s.remove(s.top.join(name));
        s.fp_outside(&["recover", name, "--yes"]).ok();
        assert_eq!(s.read(s.top.join(name).join("f")), text);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_move_to_another_drive_keeps_it_but_no_copy_of_a_vanished_project_gets_it() {
    let (s, drive) = (three_turns(), tempfile::tempdir_in("/dev/shm").unwrap());
    let [older, moved] =
        ["older", "moved"].map(|name| format!("{}/{name}", drive.path().display()));
    s.sh(&format!("cp -a . {older}"));
    s.turn("4", "f", "4");
    s.sh(&format!("cp -a . ../copy; mv ../project {moved}"));
    for copy in [&older, "copy"] {
        s.fp_outside(&["-C", copy, "forget", "--all", "--yes"]).ok();
        assert_eq!(s.vanished(), ["project"]);
    }
    s.fp_outside(&["-C", &moved, "anchor"]).ok();
    assert_eq!((s.vanished().len(), s.spares().len()), (0, 1));
}

#[test]
fn an_older_backup_in_the_projects_place_does_not_hide_the_newer_work() {
    let s = three_turns();
    s.sh("cp -a . ../backup");
    s.turn("4", "f", "4");
    s.sh("cd ..; rm -r project; mv backup project");
    assert_eq!(s.vanished(), ["project"]);
    assert!(claude(&s).play(|| ()).contains("To get them back"));
    s.fp(&["recover", ".", "--to", "../newer", "--yes"]).ok();
    assert_eq!(s.read("../newer/f"), "4");
}

#[test]
fn what_it_has_lost_is_found_by_verify() {
    let s = three_turns();
    let tree = s.store_git(&[
        "rev-parse",
        &(s.store_git(&["log", "--all", "--grep=^3$", "--format=%H"]) + ":dir"),
    ]);
    s.remove(s.spares()[0].join("objects").join(&tree[..2]).join(&tree[2..]));
    assert_eq!(s.verified()["todo"], json!(["The spare has lost 1 object. `fp gc` mends that."]));
    s.remove(&s.project);
    let run = s.fp_outside(&["recover", "project", "--yes"]);
    assert!(
        run.code == 1 && run.stdout.contains("not restored  dir") && s.read("f") == "3",
        "{run}"
    );
}

#[test]
fn an_older_backup_that_is_copied_over_the_store_costs_no_anchor() {
    let s = three_turns();
    s.sh("cp -a .jj/repo ../backup");
    s.turn("4", "f", "4");
    s.sh("cd .jj/repo; rm -r store op_*; cp -a ../../../backup/{store,op_*} .");
    s.fp_with_git(&["gc"]).ok();
    assert_eq!(s.show("4", "f").unwrap(), "4");
    assert_three_turns(&s);
}

#[test]
fn a_damaged_store_mends_itself() {
    for damage in [
        "rm -r store/.git/objects",
        "rm -r store/.git/objects/pack",
        "for f in store/.git/objects/*/*; do rm -f $f; echo rot > $f; done",
        "rm -r store/.git/objects/* store/.git/fp/history op_heads/heads store/.git/refs",
        "rm -r store",
        "rm -r fp",
        "rm -r fp/identity store/.git/objects",
        "rm -r store/.git/fp",
    ] {
        let s = three_turns();
        s.fp_with_git(&["gc"]).ok();
        s.turn("loose", "g", "");
        s.sh(&format!("cd .jj/repo; {damage}"));
        claude(&s).play(|| s.write("h", ""));
        assert_eq!((s.spares().len(), s.anchor_ids().len()), (1, 5), "{damage}");
        s.remove(s.data_folder());
        assert_three_turns(&s);
    }
}

#[test]
fn what_only_an_old_anchor_needs_is_read_from_it_and_never_pruned_from_it() {
    let s = three_turns();
    s.write("../one", "1");
    s.remove(s.loose_object(&s.git(&["hash-object", "../one"])));
    assert_eq!(s.show("1", "f").unwrap(), "1");
    assert_eq!(
        s.verified()["todo"],
        json!(["The store has lost 1 object, which its spare has. `fp gc` mends that."])
    );
    s.fp_with_git(&["gc"]).ok();
    s.remove(s.data_folder());
    assert_three_turns(&s);
}

#[test]
fn the_only_copy_of_the_safe_rules_comes_back() {
    let s = Sandbox::new();
    s.write(".fp/safe", "private\n");
    s.write("private", "hunter2");
    s.turn("A", "f", "1");
    s.remove(".fp");
    s.empty_out(".jj/repo/store/.git/fp/safe");
    s.turn("B", "f", "2");
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn a_spare_that_is_lost_or_damaged_is_made_again() {
    for damage in
        ["rm -r $PWD", "rm record", ": > record", "rm state", "rm -r objects", "rm -f objects/*/*"]
    {
        let s = three_turns();
        s.sh(&format!("cd '{}'; {damage}", s.spares()[0].display()));
        s.turn("4", "f", "4");
        // Single files are compared by upkeep.
        damage.ends_with('*').then(|| s.fp_with_git(&["gc"]).ok());
        s.lose_and_recover();
        assert_three_turns(&s);
    }
}

#[test]
fn its_objects_alone_are_enough() {
    let s = three_turns();
    s.empty_out(s.spares()[0].join("state"));
    s.lose_and_recover();
    assert_eq!(s.read("f"), "3");
    assert_three_turns(&s);
}

#[test]
fn damage_to_the_last_step_does_not_hold_back_the_rest() {
    let s = three_turns();
    s.write(".env", "KEY=1");
    claude(&s).play(|| ());
    let tree = s.store_git(&["log", "--all", "--grep=^3$", "--format=%T"]);
    s.remove(s.spares()[0].join("objects").join(&tree[..2]).join(&tree[2..]));
    s.remove(&s.project);
    let run = s.fp_outside(&["recover", "project", "--yes"]);
    assert!(
        run.code == 1 && run.stdout.contains("not restored  the files of the last step"),
        "{run}"
    );
    s.travel("2");
    assert_eq!([s.read("f"), s.read(".env")], ["2", "KEY=1"]);
}

#[test]
fn what_is_forgotten_leaves_it_and_does_not_come_back() {
    for what in [&["secret", "hunter2"][..], &["--path", "token"]] {
        let s = three_turns();
        s.turn("secret", "token", "hunter2");
        s.fp_with_git(&["gc"]).ok();
        s.turn("hunter2", "token", "hunter2, loose");
        s.remove("token");
        s.anchor("after");
        s.fp(&["anchor", "-m", "renamed"]).ok();
        assert!(s.home_contains("hunter2, loose"));
        s.fp(&[&["forget", "--yes"], what].concat()).ok();
        let is_gone = || !s.home_contains("hunter2, loose") && !s.store_contains("\nhunter2\n1");
        assert!(is_gone(), "{what:?}");
        s.lose_and_recover();
        assert!(is_gone() && s.anchor_ids().iter().all(|id| s.show(id, "token").is_none()));
        assert_three_turns(&s);
    }
}

#[test]
fn forget_reaches_a_spare_in_another_data_folder() {
    for what in [&["--all"][..], &["--path", "token", "--path", ".env"]] {
        let s = three_turns();
        s.write(".env", "hunter3");
        let mut fp = s.command(FP);
        fp.env("XDG_DATA_HOME", s.home.join("snap")).args([
            "run",
            "/bin/sh",
            "-c",
            "echo hunter2 > token",
        ]);
        s.run(&mut fp).ok();
        let kept =
            || s.sh("find ../home/snap -path '*/objects/*' -type f -o -path '*/files/*' | wc -l");
        assert_ne!(kept().trim(), "0");
        s.fp(&[&["forget", "--yes"], what].concat()).ok();
        assert_eq!(kept().trim(), "0");
    }
}

#[test]
fn a_vanished_project_is_kept_for_thirty_days_from_when_it_was_found_gone() {
    let s = three_turns();
    s.write("../other/f", "");
    s.fp(&["-C", "../other", "anchor"]).ok();
    s.remove("../other");
    for (days, is_kept) in [(100, true), (29, true), (2, false)] {
        s.pass_minutes(days * DAY);
        s.fp_with_git(&["gc"]).ok();
        assert_eq!(s.spares().len(), 1 + usize::from(is_kept), "{days}");
    }
}

#[test]
fn a_home_that_cannot_be_written_stops_no_anchor() {
    let s = Sandbox::new();
    s.write(s.home.join(".local"), "a file");
    s.write(".env", "KEY=1");
    s.write("f", "1");
    assert_eq!(claude(&s).play(|| s.write("f", "2")), "");
    assert_eq!(s.anchor_ids().len(), 2);
    for command in ["status", "check"] {
        assert!(s.fp(&[command]).stdout.contains("There is no spare"), "{command}");
    }
    s.fp(&["forget", "@-", "--yes"]).ok();
    s.remove(s.home.join(".local"));
    s.fp(&["anchor"]).ok();
    assert_eq!(spare_state(&s)["state"], "current");
}

#[cfg(target_os = "linux")]
#[test]
fn on_another_file_system_a_large_copy_is_left_to_the_background() {
    let (s, data) = (three_turns(), tempfile::tempdir_in("/dev/shm").unwrap());
    assert_ne!(data.path().metadata().unwrap().dev(), s.top.metadata().unwrap().dev());
    s.remove(s.home.join(".local/share"));
    std::os::unix::fs::symlink(data.path(), s.home.join(".local/share")).unwrap();
    s.turn("small", "g", "");
    assert_eq!(spare_state(&s)["state"], "current");

    let upkeep = fs::File::create(s.path(".jj/repo/fp/upkeep.lock")).unwrap();
    upkeep.lock().unwrap();
    s.sh("head -c 3000000 /dev/urandom > large");
    s.write(".env", "KEY=1");
    claude(&s).play(|| ());
    assert_eq!(spare_state(&s)["state"], "pending");
    upkeep.unlock().unwrap();
    let is_current = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        spare_state(&s)["state"] == "current"
    };
    assert!((0..600).any(is_current));
    s.fp_with_git(&["gc"]).ok();
    let before = s.picture();
    s.lose_and_recover();
    assert_eq!(s.picture(), before);
    assert_three_turns(&s);
}

#[test]
fn all_projects_are_listed() {
    let s = three_turns();
    for name in ["other", "gone"] {
        s.write(format!("../{name}/f"), "");
        s.fp(&["-C", &format!("../{name}"), "anchor", "-m", name]).ok();
    }
    s.remove("../gone");
    insta::with_settings!({ filters => vec![(r"[\d.]+ KiB", "SIZE")] }, {
        assert_snapshot!(s.fp_outside(&["status", "--all"]), @"
        $SANDBOX/other  1 anchor, SIZE
          plvvwkkv other (human, just now)
        $SANDBOX/project  3 anchors, SIZE
          pnuksxtt 3 (claude-code, just now)
        `fp recover` lists 1 more project that cannot be found.
        ")
    });
}

#[test]
fn turning_it_off_asks_and_then_keeps_nothing() {
    let s = three_turns();
    s.write(".env", "hunter2");
    claude(&s).play(|| s.write("f", "hunter3"));
    let refused = s.fp(&["setup", "--no-spare", "--agents", "codex"]);
    assert!(refused.code == 1 && refused.stderr.contains("of 1 project"), "{refused}");
    assert!(s.home_contains("hunter2") && !s.home.join(".codex").exists());

    s.fp(&["setup", "--no-spare", "--yes"]).ok();
    assert!(!s.home_contains("hunter"));
    s.fp(&["setup", "--yes"]).ok();
    claude(&s).play(|| s.write("f", "hunter4"));
    s.fp_with_git(&["gc"]).ok();
    assert!(!s.home_contains("hunter") && spare_state(&s)["state"] == "off");
    assert!(s.fp(&["status", "--all"]).ok().contains("5 anchors"));

    s.fp(&["setup", "--spare", "--yes"]).ok();
    claude(&s).play(|| ());
    assert!(s.fp(&["setup", "--remove"]).stderr.contains("fp setup --remove --no-spare"));
    s.lose_and_recover();
    assert_eq!([s.read(".env"), s.read("f")], ["hunter2", "hunter4"]);
}
