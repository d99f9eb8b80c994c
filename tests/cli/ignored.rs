//! Ignored files that a timetravel borrows and gives back.

use crate::harness::Sandbox;
use crate::turns::claude;

/// `config` is absent at `empty`, held by `old`, and ignored at `now`.
fn with_ignored_config() -> Sandbox {
    let s = Sandbox::new();
    s.anchor("empty");
    s.turn("old", "config", "placeholder");
    s.write("config", "mine");
    s.turn("now", ".gitignore", "config\n");
    s
}

#[test]
fn it_is_given_back_whatever_was_done_in_the_past() {
    let deeds: [fn(&Sandbox); 6] = [
        |s| claude(s).turn("elsewhere", "g"),
        |s| claude(s).turn("edit it", "config"),
        |s| {
            s.remove("config");
            s.anchor("delete it");
        },
        |s| drop(s.turn("ignore it there too", ".gitignore", "config\nother\n")),
        |s| {
            claude(s).turn("elsewhere", "g");
            s.travel("empty");
        },
        |s| {
            claude(s).turn("elsewhere", "g");
            let rows = s.fp(&["log", "--all", "--json"]).json();
            assert!(rows["anchors"][1]["title"].as_str().unwrap().starts_with("Before"));
            s.fp_with_git(&["forget", rows["anchors"][1]["id"].as_str().unwrap(), "--yes"]).ok();
        },
    ];
    for (index, deed) in deeds.iter().enumerate() {
        let s = with_ignored_config();
        let before = s.picture();
        s.travel("old");
        deed(&s);
        s.travel("now");
        assert_eq!(s.picture(), before, "{index}");
        s.assert_nothing_to_seal();
    }
}

#[test]
fn an_anchor_that_never_had_it_gets_it_by_any_way() {
    for way in [&["empty"][..], &["old", "empty"]] {
        let s = with_ignored_config();
        way.iter().for_each(|stop| drop(s.travel(stop)));
        assert_eq!(s.read("config"), "mine");
        s.assert_nothing_to_seal();
    }
}

#[test]
fn it_can_be_asked_back_by_name_and_stays_ignored() {
    let s = with_ignored_config();
    s.travel("old");
    assert_eq!(s.fp(&["status", "--json"]).json()["borrowed"][0], "config");
    s.fp(&["timetravel", "now", "--yes", "--", "config"]).ok();
    assert_eq!(s.read("config"), "mine");
    s.write("config", "hunter2");
    s.turn("later", "f", "1");
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn an_anchor_that_deleted_the_borrowed_file_is_restored_exactly() {
    let s = with_ignored_config();
    s.travel("old");
    s.remove("config");
    s.anchor("deleted");
    s.turn("again", "config", "other");
    s.travel("deleted");
    assert!(!s.exists("config"));
}

#[test]
fn once_it_is_back_it_is_the_persons_to_delete() {
    let s = with_ignored_config();
    s.turn("later", "f", "1");
    s.travel("old");
    s.travel("now");
    s.remove("config");
    for way in [&["later"][..], &["old", "now"], &["empty", "old", "later"]] {
        way.iter().for_each(|stop| drop(s.travel(stop)));
        assert!(!s.exists("config"), "{way:?}");
    }
}

#[test]
fn own_work_in_its_place_is_neither_replaced_nor_stored() {
    let s = with_ignored_config();
    s.travel("old");
    s.turn("ignore it there too", ".gitignore", "config\nother\n");
    s.write("config", "hunter2");
    s.travel("now");
    assert!(s.read("config") == "hunter2" && !s.store_contains("hunter2"));
}

#[test]
fn forgetting_the_path_takes_the_borrowed_version_too() {
    let s = with_ignored_config();
    s.travel("old");
    s.fp_with_git(&["forget", "--path", "config", "--yes"]).ok();
    assert!(!s.store_git(&["cat-file", "--batch-all-objects", "--batch"]).contains("\nmine\n"));
    s.travel("now");
}
