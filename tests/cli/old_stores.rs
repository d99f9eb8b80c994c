//! Stores that earlier releases made must open whole in every later one.
#![cfg(unix)]

use crate::harness::Sandbox;

/// Made by `tests/fixtures/stores/make`; never change or remove one.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores");

#[test]
fn format_1_opens_whole_with_or_without_its_caches() {
    for caches in [&[][..], &["history", "survey"]] {
        let s = Sandbox::new();
        s.run(s.command_with_path("tar").args([
            "-xpzf",
            &format!("{FIXTURES}/format-1.tar.gz"),
            "--no-same-owner",
        ]))
        .ok();
        caches.iter().for_each(|cache| s.remove(format!(".jj/repo/fp/{cache}")));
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
