//! The faults that random sequences have found, each at its smallest.

use serde_json::json;

use crate::harness::Sandbox;
use crate::turns::{claude, history, open_turns};

#[test]
fn a_forget_mid_turn_leaves_that_turn_its_prompt() {
    let s = Sandbox::with_git();
    claude(&s).pre("add a");
    claude(&s).writes("a");
    s.fp_with_git(&["forget", "--off-path", "--yes"]).ok();
    claude(&s).post();
    assert_eq!(history(&s), ["claude-code: add a: A a"]);
}

#[test]
fn a_revert_with_only_a_conflict_that_takes_no_markers_leaves_the_turn_open() {
    let s = Sandbox::with_git();
    s.anchor("Start");
    let added = s.turn("Add a", "a", "1");
    claude(&s).pre("change a");
    claude(&s).writes("a");
    let report = s.fp(&["revert", &added, "--markers", "--force", "--yes", "--json"]).json();
    assert_eq!((&report["applied"], s.read("a")), (&false.into(), "a".into()), "{report}");
    assert_eq!(open_turns(&s).len(), 1);
}

#[test]
fn an_interrupted_turn_that_took_its_own_changes_back_seals_nothing() {
    let s = Sandbox::with_git();
    s.anchor("Start");
    s.write("config/.env", "KEY=1");
    s.git(&["init", "-q", "nested"]);
    claude(&s).pre("try something");
    claude(&s).writes("a");
    s.remove("a");
    claude(&s).hook_with("step", json!({}), &[]);
    claude(&s).pre("never mind");
    assert_eq!(history(&s), [""; 0]);
}

#[test]
fn a_step_from_before_a_timetravel_is_not_sealed_again() {
    let s = Sandbox::with_git();
    let start = s.anchor("Start");
    claude(&s).pre("add a");
    claude(&s).writes("a");
    s.write(".gitignore", "a");
    s.fp(&["timetravel", &start, "--force", "--yes"]).ok();
    let anchors = s.anchor_ids();
    // `a` stays on disk and ignored, so this step finds no change.
    claude(&s).hook_with("step", json!({}), &[]);
    claude(&s).pre("never mind");
    assert_eq!(s.anchor_ids(), anchors);
}

#[test]
fn a_folder_in_the_way_of_a_borrowed_file_stays_covered() {
    let s = Sandbox::with_git();
    let (start, covered) = (s.anchor("Start"), s.turn("Add a", "a", "theirs"));
    s.turn("Ignore it", ".gitignore", "a");
    s.write("a", "mine");
    s.travel(&covered);
    s.remove("a");
    s.write("a/.env", "KEY=1");
    assert_eq!(s.fp(&["timetravel", &start, "--yes"]).code, 1);
    let work = s.turn("Work", "a/work", "1");
    assert_eq!(s.show(&work, "a/work").as_deref(), Some("1"));
}
