//! Objects and packs that cannot be read, for a while or for good, with no spare to mend them.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::Sandbox;
use crate::picture::noise;
use crate::turns::claude;

fn three_packed() -> (Sandbox, [String; 3]) {
    let s = Sandbox::new().without_spare();
    s.write("dir/constant", "constant");
    let ids = ["1", "2", "3"].map(|version| s.turn(version, "f", version));
    s.fp_with_git(&["gc"]).ok();
    (s, ids)
}

/// With an id of its own: those of tests follow from the anchors that can be seen.
fn seal_fourth(s: &Sandbox) -> String {
    s.write("f", "4");
    let mut fp = s.command(crate::harness::FP);
    let report = s.run(fp.args(["anchor", "-m", "4", "--json"]).env("FP_TEST_SEED", "2")).json();
    report["anchor"]["id"].as_str().unwrap().to_owned()
}

fn assert_all_restore(s: &Sandbox, ids: &[String]) {
    for (index, id) in ids.iter().enumerate() {
        s.travel(id);
        assert_eq!(
            (s.read("f"), s.read("dir/constant")),
            ((index + 1).to_string(), "constant".into())
        );
    }
    s.assert_sound();
}

/// Takes the files away, does `meanwhile`, and puts them back.
fn without(s: &Sandbox, files: &[PathBuf], meanwhile: impl FnOnce()) {
    let bytes: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    files.iter().for_each(|file| s.remove(file));
    meanwhile();
    for (file, bytes) in files.iter().zip(bytes).filter(|(file, _)| !file.exists()) {
        s.write(file, bytes);
    }
}

fn object(s: &Sandbox, title: &str, suffix: &str) -> PathBuf {
    let commit = s.store_git(&["log", "--all", &format!("--grep=^{title}$"), "--format=%H"]);
    s.loose_object(&s.store_git(&["rev-parse", &format!("{commit}{suffix}")]))
}

/// Changes bytes in the middle, and leaves the size and the time as they were.
fn rot(s: &Sandbox, file: &Path) {
    let (mut bytes, time) = (fs::read(file).unwrap(), file.metadata().unwrap().modified().unwrap());
    let middle = bytes.len() / 2;
    bytes[middle..middle + 8].iter_mut().for_each(|byte| *byte ^= 0xff);
    s.remove(file);
    s.write(file, bytes);
    fs::File::open(file).unwrap().set_modified(time).unwrap();
}

#[test]
fn anchors_outlast_the_absence_of_their_pack() {
    for lost_too in [
        &[][..],
        &["store/.git/fp/history"],
        &["store/.git/fp/history", "store/.git/fp/whereabouts", "op_heads/heads"],
    ] {
        let (s, ids) = three_packed();
        let mut ids = ids.to_vec();
        without(&s, &[s.packs("pack"), s.packs("idx")].concat(), || {
            lost_too.iter().for_each(|path| s.remove(format!(".jj/repo/{path}")));
            assert!(s.fp(&["log"]).ok().contains("(unreadable)"));
            assert!(!lost_too.is_empty() || s.anchor_ids().len() == 3);
            assert_eq!(s.fp(&["check", "--verify"]).code, 1);
            ids.push(seal_fourth(&s));
            assert_eq!(s.show("4", "dir/constant").unwrap(), "constant");
            let gc = s.fp_with_git(&["gc"]);
            assert!(gc.code == 1 && gc.stderr.contains("cannot be read"), "{gc}");
            drop(s.fp_with_git(&["forget", "--before", "1d", "--yes"]));
        });
        s.fp_with_git(&["gc"]).ok();
        assert!(s.anchor_ids().iter().rev().eq(&ids), "{lost_too:?}");
        assert_eq!(s.fp(&["status", "--json"]).json()["timelines"], 1);
        assert_all_restore(&s, &ids);
    }
}

#[test]
fn upkeep_keeps_what_an_unreadable_commit_or_folder_may_need() {
    for (suffix, has_cache) in [("", true), ("", false), ("^{tree}", true)] {
        let s = Sandbox::new().without_spare();
        s.write("dir/constant", "constant");
        let ids = ["1", "2", "3"].map(|version| s.turn(version, "f", version));
        without(&s, &[object(&s, "2", suffix)], || {
            if !has_cache {
                s.remove(".jj/repo/store/.git/fp/history");
            }
            assert_eq!(s.verified()["damage"].as_array().unwrap().len(), 1);
            assert_eq!(s.fp(&["revert", "--session", "s1", "--yes"]).code, 1);
            // The children of a rewritten anchor are rewritten too, where they can be read.
            s.travel("1");
            s.fp(&["anchor", "-m", "named"]).ok();
            assert_eq!((s.fp_with_git(&["gc"]).code, s.anchor_ids().len()), (1, 3));
        });
        s.fp_with_git(&["gc"]).ok();
        s.remove(".jj/repo/store/.git/fp/history");
        assert_eq!((s.anchor_ids().len(), s.show("named", "f").unwrap()), (3, "1".into()));
        assert_all_restore(&s, &ids);
        s.store_git(&["fsck", "--strict"]);
    }
}

#[test]
fn an_index_is_rebuilt_from_its_pack() {
    let remove = |s: &Sandbox, index: &Path| s.remove(index);
    let empty = |s: &Sandbox, index: &Path| s.empty_out(index);
    for (damage, mender) in
        [(remove as fn(&Sandbox, &Path), "anchor"), (empty, "anchor"), (rot, "gc")]
    {
        let (s, ids) = three_packed();
        damage(&s, &s.packs("idx")[0]);
        assert_ne!(s.verified()["todo"], json!([]));
        s.fp_with_git(&[mender]).ok();
        assert_eq!(s.anchor_ids().len(), 3);
        assert_all_restore(&s, &ids);
    }
}

#[test]
fn a_damaged_copy_is_stored_again_before_the_next_turn_can_delete_the_file() {
    for suffix in [":dir/keep", ":dir", "pack"] {
        let s = Sandbox::new().without_spare();
        s.write("dir/keep", noise(100_000));
        let (a, at_a) = (s.turn("A", "f", "1"), s.picture());
        if suffix == "pack" {
            s.fp_with_git(&["gc"]).ok();
            s.empty_out(&s.packs("pack")[0]);
        } else {
            s.empty_out(object(&s, "A", suffix));
        }
        claude(&s).pre("clean up");
        s.remove("dir");
        claude(&s).post();
        s.travel(if suffix == "pack" { "@-" } else { &a });
        assert_eq!(s.picture(), at_a, "{suffix}");
    }
}

#[test]
fn upkeep_finds_rot_that_no_stamp_shows_and_mends_it_from_the_project() {
    let s = Sandbox::new().without_spare();
    s.write("keep", noise(100_000));
    let a = s.anchor("A");
    s.fp_with_git(&["gc"]).ok();
    rot(&s, &s.packs("pack")[0]);
    assert_eq!(s.verified()["damage"], json!([{ "anchor": a, "paths": ["keep"] }]));
    s.fp_with_git(&["gc"]).ok();
    s.assert_sound();
    s.store_git(&["fsck", "--strict"]);
}

#[test]
fn damage_elsewhere_does_not_keep_a_secret_in_the_store() {
    for suffix in [":old/file", ":old", ":.fp/meta", "", "pack"] {
        let s = Sandbox::new().without_spare();
        s.write("old/file", noise(100_000));
        s.mkdir("old/empty");
        s.anchor("old");
        s.remove("old");
        s.turn("leak", "token", "hunter2");
        s.remove("token");
        let last = s.turn("last", "f", "1");
        if suffix == "pack" {
            s.fp_with_git(&["gc"]).ok();
            rot(&s, &s.packs("pack")[0]);
            let (damaged, gc) = (s.packs("pack"), s.fp_with_git(&["gc"]));
            assert!(gc.stderr.contains("cannot be read") && damaged[0].exists(), "{gc}");
        } else {
            s.remove(object(&s, "old", suffix));
        }
        let run = s.fp_with_git(&["forget", "--path", "token", "--yes"]);
        // It vouches for the result only if it could look everywhere.
        assert_eq!(run.code == 0, ![":old", ""].contains(&suffix), "{suffix}: {run}");
        let mut all = s.command_with_path("git");
        all.args([
            "--git-dir=.jj/repo/store/.git",
            "cat-file",
            "--batch-all-objects",
            "--batch-check",
        ]);
        s.write("../token", "hunter2");
        assert!(!s.run(&mut all).stdout.contains(&s.git(&["hash-object", "../token"])), "{suffix}");
        assert_eq!((s.anchor_ids().len(), s.show(&last, "f").unwrap()), (3, "1".into()));
        s.fp_with_git(&["forget", &s.anchor_ids()[2], "--yes"]).ok();
        s.assert_sound();
    }
}

#[test]
fn recovery_never_brings_back_a_forgotten_anchor() {
    let (s, ids) = three_packed();
    let backup = s.copy();
    s.fp(&["forget", "2", "--yes"]).ok();
    for file in [backup.packs("pack"), backup.packs("idx")].concat() {
        fs::copy(&file, s.path(file.strip_prefix(&backup.project).unwrap())).unwrap();
    }
    ["store/.git/fp/history", "op_heads/heads"]
        .into_iter()
        .for_each(|path| s.remove(format!(".jj/repo/{path}")));
    let four = s.turn("4", "f", "4");
    s.fp_with_git(&["gc"]).ok();
    assert_eq!(s.anchor_ids(), [four, ids[2].clone(), ids[0].clone()]);
    s.assert_sound();
}

#[test]
fn an_anchor_that_the_history_lost_track_of_is_found_and_listed_again() {
    let (s, ids) = three_packed();
    without(&s, &[s.packs("pack"), s.packs("idx")].concat(), || {
        for path in ["store/.git/fp/history", "op_heads/heads", "store/.git/refs/jj"] {
            s.remove(format!(".jj/repo/{path}"));
        }
        seal_fourth(&s);
    });
    assert!(s.verified()["todo"].to_string().contains("3 anchors"), "{}", s.verified());
    s.fp_with_git(&["gc"]).ok();
    assert_all_restore(&s, &ids);
}

#[test]
fn an_earlier_revision_condemns_none_of_the_files_of_an_unreadable_anchor() {
    let s = Sandbox::new().without_spare();
    let a = s.turn("A", "f", "only in A");
    s.fp(&["anchor", "-m", "named"]).ok();
    s.turn("B", "f", "2");
    let commit = s.store_git(&["log", "--all", "--grep=Fp-Name", "--format=%H"]);
    without(&s, &[s.loose_object(&commit)], || assert_eq!(s.fp_with_git(&["gc"]).code, 1));
    assert_eq!(s.show(&a, "f").unwrap(), "only in A");
}

#[test]
fn no_cut_or_garbling_of_one_of_jjs_files_costs_a_timeline() {
    let scene = Sandbox::new().without_spare();
    ["A", "B"].into_iter().for_each(|title| drop(scene.turn(title, "f", title)));
    scene.travel("A");
    scene.turn("C", "f", "C");
    let view =
        fs::read_dir(scene.path(".jj/repo/op_store/views")).unwrap().next().unwrap().unwrap();
    let (path, bytes) = (view.path(), fs::read(view.path()).unwrap());
    let view = path.strip_prefix(&scene.project).unwrap();
    let flipped = [&bytes[..5], &[!bytes[5]], &bytes[6..]].concat();
    for (file, bytes) in [
        (view, &bytes[..22]),
        (view, &flipped),
        (Path::new(".jj/repo/store/.git/config"), b"garbage["),
        (Path::new(".jj/repo/op_store/type"), b""),
        (Path::new(".jj/repo/store/extra/heads/lost"), b""),
    ] {
        let s = scene.copy();
        s.write(file, bytes);
        s.turn("D", "f", "D");
        s.fp_with_git(&["gc"]).ok();
        assert_eq!((s.anchor_ids().len(), s.show("B", "f")), (4, Some("B".into())), "{file:?}");
        s.fp(&["blame", "f"]).ok();
        s.assert_sound();
    }
}

#[test]
fn what_is_off_the_path_is_not_guessed() {
    let s = Sandbox::new().without_spare();
    ["A", "B", "C"].into_iter().for_each(|title| drop(s.turn(title, "f", title)));
    s.remove(object(&s, "B", ""));
    s.remove(".jj/repo/store/.git/fp/history");
    let run = s.fp(&["forget", "--off-path", "--yes"]);
    assert!(run.code == 1 && run.stderr.contains("the current path is not known"), "{run}");
}
