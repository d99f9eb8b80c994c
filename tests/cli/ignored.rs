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
fn forgetting_a_borrowed_path_waits_until_it_is_back() {
    let s = with_ignored_config();
    s.travel("old");
    let refused = s.fp_with_git(&["forget", "--path", "config", "--yes"]);
    assert_eq!(refused.code, 1);
    let way_back = refused.stderr.trim_end().rsplit_once("fp ").unwrap().1.replace(" --", " -y --");
    s.fp(&way_back.split(' ').collect::<Vec<_>>()).ok();
    s.fp_with_git(&["forget", "--path", "config", "--yes"]).ok();
    assert!(s.read("config") == "mine" && !s.store_contains("\nmine\n"));
}

#[test]
fn forget_names_a_borrowed_file_that_would_have_no_way_back() {
    for what in [&["--all"][..], &["empty", "now", "latest"]] {
        let s = with_ignored_config();
        s.travel("old");
        let preview = s.fp(&[&["forget", "--dry-run"], what].concat()).ok();
        assert!(preview.contains("had borrowed, go too:\n  config\n"), "{preview}");
        s.fp_with_git(&[&["forget", "--yes"], what].concat()).ok();
        assert!(!s.exists(".jj") || !s.store_contains("\nmine\n"));
    }
}

#[test]
fn passing_through_the_safety_anchor_later_leaves_it_as_it_is_by_then() {
    for content in [None, Some("newer")] {
        let s = with_ignored_config();
        let safety = s.travel("old")["returnTo"].as_str().unwrap().to_owned();
        s.travel(&safety);
        content.map_or_else(|| s.remove("config"), |text| s.write("config", text));
        claude(&s).turn("elsewhere", "g");
        s.travel("@-");
        assert_eq!(s.exists("config").then(|| s.read("config")).as_deref(), content);
        s.fp(&["timetravel", &safety, "--yes", "--", "config"]).ok();
        s.travel("now");
        assert_eq!(s.read("config"), "mine", "it can be had by name, and for good");
    }
}

#[test]
fn a_path_restore_and_a_revert_borrow_too() {
    for path in [".", "config"] {
        let s = with_ignored_config();
        s.fp(&["timetravel", "old", "--yes", "--", path]).ok();
        assert_eq!(s.read("config"), "placeholder");
        s.travel("now");
        assert_eq!(s.read("config"), "mine");
    }
    let s = Sandbox::new();
    s.turn("made", "out", "1");
    s.remove("out");
    s.anchor("deleted");
    s.turn("now", ".gitignore", "out\n");
    s.fp(&["revert", "deleted", "--yes"]).ok();
    assert!(s.exists("out"));
    s.travel("now");
    assert!(!s.exists("out"));
    s.fp(&["revert", "deleted", "--yes"]).ok();
    claude(&s).turn("elsewhere", "g");
    s.travel("@-");
    assert!(s.exists("out"), "to work on with it is to keep it");
}

#[test]
fn a_database_is_never_left_with_the_journal_of_another() {
    let s = Sandbox::new();
    s.write(".fp/ignore", "!app.db\n");
    s.turn("old", "app.db", "old");
    s.write("app.db-wal", "later");
    s.turn("later", "app.db", "later");
    s.fp(&["timetravel", "old", "--yes", "--", "app.db"]).ok();
    assert!(!s.exists("app.db-wal"));

    s.write(".fp/ignore", "");
    ["app.db", "app.db-wal"].into_iter().for_each(|path| s.write(path, "mine"));
    let (_, before) = (s.turn("now", "f", "1"), s.picture());
    s.travel("old");
    assert!(s.read("app.db") == "old" && !s.exists("app.db-wal"));
    s.write("app.db-wal", "of the old one");
    s.travel("now");
    assert_eq!(s.picture(), before);
}
