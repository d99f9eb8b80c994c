//! Stores that earlier releases made must open whole in every later one.
#![cfg(unix)]

use crate::harness::Sandbox;
use crate::picture::{holds, picture_of};

/// Made by the scripts beside them; never change or remove one.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores");

fn unpack(name: &str) -> Sandbox {
    let (s, archive) = (Sandbox::new(), format!("{FIXTURES}/{name}.tar.gz"));
    s.run(s.command_with_path("tar").args(["-xpzf", &archive, "--no-same-owner"])).ok();
    s
}

#[test]
fn each_format_opens_whole_with_or_without_its_caches() {
    let cases =
        ["format-1", "format-2"].map(|name| [(name, &[][..]), (name, &["history", "survey"])]);
    for (name, caches) in cases.into_iter().flatten() {
        let s = unpack(name);
        let folder = if name == "format-1" { "fp" } else { "store/.git/fp" };
        caches.iter().for_each(|cache| s.remove(format!(".jj/repo/{folder}/{cache}")));
        s.assert_nothing_to_seal();
        let log = s.fp(&["log", "--all", "--steps", "--json"]).json();
        let anchors = log["anchors"].as_array().unwrap();
        let steps = anchors.iter().flat_map(|anchor| anchor["steps"].as_array()).flatten();
        let mut seen = String::new();
        for anchor in anchors.iter().chain(steps) {
            let fields = [
                "id",
                "parent",
                "title",
                "name",
                "speedster",
                "session",
                "phase",
                "prompt",
                "unixMs",
                "timeline",
                "current",
                "tasks",
                "notes",
            ];
            seen.extend(fields.map(|field| format!("{} ", anchor[field])));
            s.travel(anchor["id"].as_str().unwrap());
            seen += &format!("{:#?}\n", s.picture());
        }
        insta::allow_duplicates! { insta::assert_snapshot!("format_1", seen) }
        s.turn("It goes on", "new", "1");
    }
}

#[test]
fn a_spare_of_each_format_rebuilds_its_project() {
    let s = Sandbox::new();
    std::fs::create_dir_all(s.data_folder()).unwrap();
    let archive = format!("{FIXTURES}/spare-2.tar.gz");
    s.run(s.command_with_path("tar").current_dir(s.data_folder()).args([
        "-xpzf",
        &archive,
        "--no-same-owner",
    ]))
    .ok();
    let listing = s.fp(&["recover", "--json"]).json();
    s.fp(&["recover", listing["projects"][0]["root"].as_str().unwrap(), "--to", ".", "--yes"]).ok();
    assert_eq!(
        [s.read("f"), s.read("dev.db-wal"), s.read(".fp/safe")],
        ["3\n", "log\n", "private\n"]
    );
    s.fp(&["recover", ".env", "--yes"]).ok();
    s.travel("Start");
    assert_eq!([s.read("f"), s.read(".env")], ["1\n", "KEY=1\n"]);
    s.assert_sound();
}

/// Its files are on an old anchor, with one ignored file borrowed and one kept ignored.
fn assert_state_is_carried_over(s: &Sandbox) {
    s.assert_nothing_to_seal();
    assert!(s.fp(&["log", "--all", "--steps"]).ok().contains("no change: What is in data?"));
    s.turn("in the past", "f", "4");
    s.remove(".jj/repo/op_heads/heads");
    s.fp_with_git(&["gc"]).ok();
    s.travel("now");
    assert_eq!([s.read("config"), s.read("data")], ["mine\n", "hunter2\n"]);
    assert!(!s.store_contains("hunter2") && !s.store_contains("to be forgotten"));
    s.assert_sound();
    let seen = picture_of(&s.path(".jj"), &[".git"]);
    assert!(!holds(&seen, "What is in data?") && !seen.keys().any(|it| it.contains("objects")));
}

#[test]
fn looking_at_format_1_does_not_migrate_it() {
    let s = unpack("format-1-in-the-past");
    let before = picture_of(&s.project, &[]);
    assert_eq!(s.fp(&["diff"]).ok(), "");
    assert!(s.fp(&["log", "--all", "--steps"]).ok().contains("What is in data?"));
    assert!(s.fp(&["timetravel", "now", "--dry-run"]).ok().contains("change  config"));
    assert_eq!(picture_of(&s.project, &[]), before);
    assert_state_is_carried_over(&s);
}

#[cfg(debug_assertions)]
#[test]
fn the_migration_from_format_1_can_be_killed_anywhere() {
    for point in 1.. {
        let s = unpack("format-1-in-the-past");
        let run = s.run(
            s.command(crate::harness::FP).arg("anchor").env("FP_TEST_KILL_AT", point.to_string()),
        );
        assert!(s.fp(&["log", "--all", "--steps"]).ok().contains("What is in data?"), "{point}");
        assert_eq!(s.fp(&["diff"]).ok(), "", "{point}");
        assert_state_is_carried_over(&s);
        if run.code == 0 {
            return assert!(point > 5, "{point}");
        }
    }
}
