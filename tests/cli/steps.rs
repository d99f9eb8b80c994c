//! Steps that look only where their tools point, and that wait for no disk.

use std::fs;

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::turns::{claude, history};

/// A turn that is under way, in a project with a few folders.
pub fn scene() -> Sandbox {
    let s = Sandbox::with_git();
    for path in ["top", "a/f", "a/g", "a/deep/f", "b/f"] {
        s.write(path, "1");
    }
    claude(&s).pre("work");
    s
}

pub fn after_tools(s: &Sandbox, calls: Value, variables: &[(&str, &str)]) {
    claude(s).hook_with("step", json!({ "cwd": s.project, "tool_calls": calls }), variables);
}

pub fn edit_of(s: &Sandbox, path: &str) -> Value {
    json!({ "tool_name": "Edit", "tool_input": { "file_path": s.path(path) } })
}

pub fn shell() -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": "make" } })
}

/// What each step changed, oldest first.
pub fn steps(s: &Sandbox) -> Vec<String> {
    let history = s.stored_history();
    let describe = |(step, _)| {
        let changes = history.changes_at(step, &Default::default()).unwrap();
        let listed = changes.iter().filter(|change| change.is_worth_listing());
        listed.map(|it| format!("{} {}", it.status(), it.path)).collect::<Vec<_>>().join(", ")
    };
    history.steps().map(describe).collect()
}

#[test]
fn after_edit_tools_only_their_files_are_looked_at_and_the_rest_follows() {
    let s = scene();
    s.sh("echo 2 > a/f; echo 2 > a/g; mkdir -p c/d; echo 2 > c/d/new; echo 2 > b/f");
    after_tools(&s, json!([edit_of(&s, "a/f"), edit_of(&s, "c/d/new")]), &[]);
    s.sh("echo 3 > a/f; echo 3 > top");
    after_tools(&s, json!([edit_of(&s, "a/f"), shell()]), &[]);
    s.sh("echo 4 > a/f; echo 4 > top");
    after_tools(&s, json!([edit_of(&s, "a/f")]), &[]);
    assert_eq!(steps(&s), ["M a/f, A c/d/new", "M a/f, M a/g, M b/f, M top", "M a/f"]);
    claude(&s).post();
    assert_eq!(s.show("@", "top").as_deref(), Some("4\n"));
    s.assert_nothing_to_seal();
}

#[test]
fn a_patch_may_delete_and_an_edit_may_lie_outside() {
    let s = scene();
    s.sh("rm b/f; echo 2 > top; echo 2 > ../outside");
    after_tools(&s, json!([edit_of(&s, "../outside")]), &[]);
    let patch = "*** Begin Patch\n*** Delete File: b/f\n*** End Patch";
    after_tools(
        &s,
        json!([{ "tool_name": "apply_patch", "tool_input": { "command": patch } }]),
        &[],
    );
    assert_eq!(steps(&s), ["D b/f"]);
}

#[test]
fn an_edit_through_a_link_is_found_where_it_lands() {
    for (link, edited) in
        [("ln -s a/f link", "link"), ("ln -s a link", "link/f"), ("ln a/f link", "link")]
    {
        let s = scene();
        s.sh(link);
        after_tools(&s, json!([shell()]), &[]);
        s.write(edited, "2");
        after_tools(&s, json!([edit_of(&s, edited)]), &[]);
        assert!(steps(&s)[1].starts_with("M a/f"), "{link}: {:?}", steps(&s));
    }
}

#[test]
fn any_doubt_about_a_tool_means_a_walk() {
    let other = json!({ "tool_name": "mcp__files__sync", "tool_input": { "path": "top" } });
    let unnamed = json!({ "tool_name": "Edit", "tool_input": {} });
    let misnamed = json!({ "tool_name": "Write", "tool_input": { "file_path": "~/top" } });
    let rules = json!({ "tool_name": "Write", "tool_input": { "file_path": ".fp/ignore" } });
    for call in [other, unnamed, misnamed, rules] {
        let s = scene();
        s.sh("echo 2 > b/f; mkdir .fp; touch .fp/ignore");
        after_tools(&s, json!([call]), &[]);
        assert_eq!(steps(&s), ["M b/f"], "{call}");
    }
}

#[test]
fn an_edit_tool_brings_in_nothing_that_is_ignored_or_secret() {
    let s = scene();
    s.sh("echo '*.out' > a/.gitignore; mkdir -p node_modules/x");
    after_tools(&s, json!([shell()]), &[]);
    for path in ["a/deep/x.out", "a/.env", "node_modules/x/y"] {
        s.write(path, "hunter2");
        after_tools(&s, json!([edit_of(&s, path)]), &[]);
    }
    assert_eq!(steps(&s), ["A a/.gitignore"]);
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn a_step_after_a_restore_does_not_build_on_what_was_there_before() {
    let s = scene();
    claude(&s).writes("b/f");
    claude(&s).post();
    claude(&s).pre("more");
    s.fp(&["timetravel", "@-", "--yes", "--force"]).ok();
    s.write("top", "2");
    after_tools(&s, json!([edit_of(&s, "top")]), &[]);
    assert_eq!(steps(&s), ["M b/f", "M top"]);
}

#[test]
fn every_step_changes_the_tip_and_a_long_turn_keeps_them_all() {
    let s = scene();
    let mut tips = std::collections::HashSet::new();
    for number in 0..40 {
        claude(&s).writes(&format!("new{number}"));
        assert!(tips.insert(s.fp(&["_tip"]).ok()));
        assert!(s.stored_history().unsynced.len() <= 16);
    }
    claude(&s).post();
    assert_eq!((steps(&s).len(), s.stored_history().unsynced.len()), (40, 0));
    s.assert_sound();
}

#[test]
fn the_steps_of_a_turn_that_changed_nothing_in_the_end_are_synced_too() {
    let s = scene();
    claude(&s).writes("passing");
    s.remove("passing");
    claude(&s).post();
    assert_eq!((steps(&s), s.stored_history().unsynced.len()), (vec!["A passing".to_owned()], 0));
}

#[test]
fn gits_own_pruning_in_the_store_takes_no_step_and_no_relinked_anchor() {
    let s = scene().without_spare();
    claude(&s).writes("passing");
    s.remove("passing");
    claude(&s).writes("kept");
    claude(&s).post();
    s.turn("later", "top", "2");
    s.travel("@~2");
    s.fp(&["anchor", "-m", "a name"]).ok();
    s.store_git(&["prune", "--expire=now"]);
    assert_eq!(steps(&s), ["A passing", "A kept, D passing"]);
    s.assert_sound();
}

/// As a power cut leaves a file that was never written out.
fn tear(s: &Sandbox, hash: &str) {
    fs::remove_file(s.loose_object(hash)).unwrap();
    fs::write(s.loose_object(hash), "").unwrap();
}

#[test]
fn a_torn_step_is_dropped_and_no_anchor_rests_on_it() {
    for part in ["commit", "tree", "file"] {
        let s = scene().without_spare();
        claude(&s).writes("first");
        claude(&s).writes("second");
        let stored = s.stored_history();
        let last = stored.records.len() - 1;
        match part {
            "commit" => tear(&s, &stored.records[last].commit.to_string()),
            "tree" => tear(&s, &stored.anchor_at(last).tree.to_string()),
            _ => tear(&s, &s.git(&["hash-object", "second"])),
        }
        s.assert_sound();
        let told = claude(&s).pre("next").to_string();
        assert!(told.contains("has lost 1 step, which a power cut can do"), "{part}: {told}");
        assert_eq!(steps(&s), ["A first"]);
        assert_eq!(history(&s), ["claude-code: work: A first", "human: Human safepoint: A second"]);
        assert_eq!(s.show("@", "second").as_deref(), Some("second"));
        s.assert_sound();
    }
}

#[test]
fn a_step_that_has_kept_a_torn_file_goes_too_and_one_that_has_not_stays() {
    let s = scene().without_spare();
    claude(&s).writes("torn");
    claude(&s).writes("second");
    tear(&s, &s.git(&["hash-object", "torn"]));
    s.remove("torn");
    claude(&s).writes("third");
    claude(&s).said("post");
    assert_eq!(steps(&s), ["A second, A third"]);
    s.assert_sound();
}

#[test]
fn a_walk_adds_only_the_changed_folders_to_its_cache() {
    let s = Sandbox::new();
    (0..1200).for_each(|number| s.write(format!("{}/{number}", number % 40), "1"));
    s.anchor("first");
    s.assert_nothing_to_seal();
    let cache = s.path(".jj/repo/store/.git/fp/survey");
    let (whole, mut sizes) = (fs::read(&cache).unwrap().len(), Vec::new());
    for number in 0..12 {
        let before = fs::read(&cache).unwrap();
        s.turn("edit", &format!("{number}/{number}"), "2");
        let after = fs::read(&cache).unwrap();
        sizes.extend(after.strip_prefix(&*before).map(<[u8]>::len));
        assert!(after.len() < whole * 3 / 2);
        assert_eq!(s.fp(&["_files", "@"]).ok(), format!("M\t{number}/{number}\n"));
    }
    assert!(sizes.len() >= 8 && sizes.iter().all(|size| *size < whole / 8), "{sizes:?} of {whole}");
}

#[test]
fn a_project_is_recovered_at_the_last_step_that_is_whole() {
    let s = scene();
    claude(&s).writes("first");
    claude(&s).writes("second");
    // The spare has the same file under another name.
    let object = s.loose_object(&s.git(&["hash-object", "second"]));
    s.chmod(&object, 0o644);
    fs::write(object, "").unwrap();
    s.lose_and_recover();
    assert_eq!((s.read("first"), s.exists("second")), ("first".to_owned(), false));
}

/// A hook for which `file` cannot be opened.
#[cfg(target_os = "linux")]
pub fn hook_with_fault(s: &Sandbox, phase: &str, file: &std::path::Path) {
    let mut strace = s.command_with_path("strace");
    strace.args(["-f", "-o", "/dev/null", "-e", "inject=openat:error=EIO", "-P"]).arg(file);
    strace.args([crate::harness::FP, "hook", "--speedster", "claude-code", "--phase", phase]);
    s.run_with_stdin(strace, r#"{"session_id": "c1", "prompt": "next"}"#).ok();
}

#[cfg(target_os = "linux")]
#[test]
fn a_step_that_cannot_be_read_for_the_moment_stays_and_no_anchor_rests_on_it() {
    let s = scene().without_spare();
    claude(&s).writes("passing");
    let object = s.loose_object(&s.git(&["hash-object", "passing"]));
    s.remove("passing");
    hook_with_fault(&s, "pre", &object);
    assert_eq!((steps(&s), history(&s)), (vec!["A passing".to_owned()], Vec::new()));
    s.assert_sound();
}
