//! Doing what was confirmed and no more. The questions themselves are tested in `ui.rs`.

use serde_json::{Value, json};

use crate::harness::{FP, Run, Sandbox};
use crate::turns::{Session, claude, history, open_turns};

/// `args` with `flags` after the command's name.
fn with(s: &Sandbox, args: &[&str], flags: &[&str]) -> Run {
    s.fp_with_git(&[&args[..1], flags, &args[1..]].concat())
}

fn plan(s: &Sandbox, args: &[&str]) -> Value {
    with(s, args, &["--dry-run", "--json"]).json()
}

fn expect(s: &Sandbox, args: &[&str], plan: &Value) -> Run {
    with(s, args, &["--json", "--expect", plan["digest"].as_str().unwrap()])
}

#[track_caller]
fn assert_refused(s: &Sandbox, reason: &str, attempt: impl FnOnce() -> Run) {
    let state = || (s.picture(), s.fp(&["_tip"]).ok(), open_turns(s));
    let (before, run) = (state(), attempt());
    assert!(run.code == 1 && run.stderr.contains(reason), "{run}");
    assert_eq!(state(), before, "{run}");
}

const STALE: &str = "Error: The digest does not fit";

#[test]
fn a_digest_binds_the_bytes_that_a_restore_replaces() {
    let commands = [&["timetravel", "@-"][..], &["timetravel", "@-", "--", "f"], &["revert", "@"]];
    for args in commands {
        let s = Sandbox::new();
        s.turn("one", "f", "1\n\n\nend\n");
        s.turn("two", "f", "2\n\n\nend\n");
        let old = plan(&s, args);
        s.write("f", "2\n\n\nmine\n");
        let new = plan(&s, args);
        assert_eq!(old["changes"], new["changes"]);
        assert_refused(&s, STALE, || expect(&s, args, &old));
        assert_refused(&s, STALE, || with(&s, args, &["--yes", "--expect", ""]));
        assert_eq!(expect(&s, args, &new).json()["applied"], true);
        assert!(s.read("f").starts_with('1'));
    }
}

#[test]
#[cfg(unix)]
fn a_digest_binds_modes_but_no_file_outside_the_plan() {
    let (s, args) = (Sandbox::new(), ["timetravel", "@-", "--", "f"]);
    s.turn("one", "f", "1");
    s.turn("two", "f", "2");
    s.chmod("f", 0o600);
    let shown = plan(&s, &args);
    s.chmod("f", 0o700);
    assert_refused(&s, STALE, || expect(&s, &args, &shown));
    s.chmod("f", 0o600);
    s.write("other", "");
    expect(&s, &args, &shown).ok();
}

#[test]
fn a_digest_binds_what_each_form_of_forget_deletes() {
    let forms = [&["@-"][..], &["--off-path"], &["--before", "1h"], &["--path", "f"], &["--all"]];
    for form in forms {
        let (s, args) = (Sandbox::new(), [&["forget"], form].concat());
        let ids = ["1", "2", "3"].map(|text| s.turn(text, "f", text));
        s.travel(&ids[1]);
        s.pass_minutes(120);
        let tip = s.fp(&["_tip"]).ok();
        let old = plan(&s, &args);
        assert_eq!((&old["applied"], s.fp(&["_tip"]).ok()), (&json!(false), tip));
        s.turn("4", "f", "4");
        if form == ["--off-path"] {
            s.travel(&ids[0]);
        }
        assert_refused(&s, STALE, || expect(&s, &args, &old));
        let new = plan(&s, &args);
        let done = expect(&s, &args, &new).json();
        assert_eq!([&done["applied"], &done["anchors"]], [&json!(true), &new["anchors"]]);
    }
}

#[test]
fn forget_counts_the_anchors_that_it_does_not_list() {
    let s = Sandbox::new();
    (0..23).for_each(|number| drop(s.turn("turn", "f", &number.to_string())));
    assert_refused(&s, "… and 3 more", || s.fp(&["forget", "--all"]));
    assert_eq!(s.fp(&["forget", "--all", "--dry-run"]).ok().lines().count(), 25);
}

/// A sealed turn that adds `a`, and an open one that has added `b`, with or without a step.
fn mid_turn(has_steps: bool) -> Sandbox {
    let s = Sandbox::new();
    claude(&s).turn("add a", "a");
    claude(&s).pre("add b");
    s.write("b", "b");
    if has_steps {
        claude(&s).writes("b");
    }
    s
}

#[test]
fn a_preview_mid_turn_seals_nothing_and_is_the_plan_that_runs() {
    let cases = [
        (&["timetravel", "@-"][..], "b"),
        (&["timetravel", "latest--"], "a b"),
        (&["timetravel", "@"], ""),
        (&["timetravel", "@-", "--", "b"], "b"),
        (&["revert", "@"], "b"),
        (&["revert", "add b"], "b"),
        (&["revert", "@-"], "a"),
        (&["revert", "--session", "c1"], "a b"),
    ];
    for ((args, gone), has_steps) in cases.iter().flat_map(|case| [(case, true), (case, false)]) {
        let (s, args) = (mid_turn(has_steps), [&args[..1], &["--force"], &args[1..]].concat());
        let tip = s.fp(&["_tip"]).ok();
        let shown = plan(&s, &args);
        assert_eq!((s.fp(&["_tip"]).ok(), open_turns(&s).len()), (tip, 1));
        let done = expect(&s, &args, &shown).json();
        for field in ["/changes", "/hasUnsealed", "/warnings", "/target/title"] {
            assert_eq!(shown.pointer(field), done.pointer(field), "{field} of {args:?}");
        }
        let missing: Vec<_> = ["a", "b"].into_iter().filter(|path| !s.exists(path)).collect();
        assert_eq!(missing.join(" "), *gone, "{args:?}");
        assert_eq!(history(&s)[1], "claude-code: add b: A b");
    }
}

#[test]
fn a_preview_reckons_with_two_open_turns_and_with_conflict_markers() {
    let s = mid_turn(true);
    Session { id: "c2", ..claude(&s) }.pre("add c");
    s.write("c", "");
    let args = ["timetravel", "@-", "--force"];
    expect(&s, &args, &plan(&s, &args)).ok();
    assert!(s.exists("b") && !s.exists("c"));

    let s = mid_turn(true);
    claude(&s).writes("b");
    s.write("a", "theirs\n");
    claude(&s).writes("b");
    s.write("a", "mine\n");
    assert_refused(&s, "--markers", || s.fp(&["revert", "@", "--force", "--yes"]));
    let args = ["revert", "@", "--force", "--markers"];
    assert_eq!(expect(&s, &args, &plan(&s, &args)).json()["applied"], true);
    assert!(s.read("a").starts_with("<<<<<<<"));
}

#[test]
fn a_refusal_leaves_an_overruled_turn_open() {
    for has_steps in [true, false] {
        let s = mid_turn(has_steps);
        let cases = [
            (&["timetravel", "@-"][..], "no terminal"),
            (&["timetravel", "@-", "--expect", "0"], STALE),
            (&["revert", "@", "--expect", "0"], STALE),
            (&["timetravel", "nowhere", "--yes"], "no anchor"),
            (&["timetravel", "@-", "--yes", "--", "nothing"], "Neither"),
            (&["revert", "@", "--yes", "--", "a"], "did not change"),
            (&["bisect", "--good", "nowhere", "--", "true"], "no anchor"),
            (&["bisect", "--good", "@", "--", "true"], "comes before"),
            (&["bisect", "--good", "@", "--bad", "@-", "--", "true"], "comes before"),
            (&["bisect", "--", "no-such-program"], "Cannot run"),
        ];
        for (args, reason) in cases {
            assert_refused(&s, reason, || with(&s, args, &["--force"]));
        }
        let args = ["timetravel", "@-"];
        assert_refused(&s, "is mid-turn", || expect(&s, &args, &plan(&s, &args)));
        let bisect = ["bisect", "--force", "--good", "@-", "--", "test", "!", "-e", "b"];
        assert!(s.fp_with_git(&bisect).ok().contains("add b"));
    }
}

/// Windows has no such names.
#[cfg(unix)]
mod names_that_look_like_patterns {
    use super::*;

    /// `what?.md` is changed with `whats.md`, and then deleted while that changes again.
    fn three_turns() -> Sandbox {
        let s = Sandbox::new();
        s.turn("start", "whats.md", "0");
        for text in ["1", "2"] {
            s.write("what?.md", text);
            s.turn(text, "whats.md", text);
        }
        s.remove("what?.md");
        s.turn("3", "whats.md", "3");
        s
    }

    fn paths(list: &Value) -> Vec<&str> {
        list.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
    }

    #[test]
    fn mean_the_file_that_an_anchor_holds() {
        let s = three_turns();
        for args in [["timetravel", "1"], ["revert", "3"]] {
            let changes = |path| plan(&s, &[args[0], args[1], "--", path])["changes"].clone();
            assert_eq!(paths(&changes("what?.md")), ["what?.md"]);
            assert_eq!(paths(&changes("wha??.md")), ["what?.md", "whats.md"]);
        }
        let diff = s.fp(&["diff", "2", "--json", "--", "what?.md"]).json();
        assert_eq!(paths(&diff["files"]), ["what?.md"]);
        let log = s.fp(&["log", "--json", "--", "what?.md"]).json();
        assert_eq!(log["anchors"].as_array().unwrap().len(), 3);
        assert_eq!(plan(&s, &["forget", "--path", "w*"])["files"], json!(["what?.md", "whats.md"]));
        s.fp_with_git(&["forget", "--path", "what?.md", "--yes"]).ok();
        assert_eq!((s.show("2", "what?.md"), s.show("2", "whats.md")), (None, Some("2".into())));
    }

    #[test]
    fn stay_names_in_what_fp_prints() {
        let s = three_turns();
        let done = s.fp(&["timetravel", "1", "--yes", "--json", "--", "what?.md"]).json();
        s.remove("what?.md");
        s.write("whats.md", "mine");
        let back = done["returnCommand"].as_str().unwrap().replacen(
            "fp timetravel",
            "\"$0\" timetravel -y",
            1,
        );
        assert_refused(&s, "Neither", || s.run(s.command("/bin/sh").args(["-c", &back, FP])));

        claude(&s).turn("work", "what?.md");
        s.turn("4", "whats.md", "4");
        s.fp(&["timetravel", "1", "--yes", "--", "what?.md"]).ok();
        let notice = claude(&s).pre("go on").to_string();
        assert!(notice.contains("what?.md (changed).") && !notice.contains("whats"), "{notice}");
    }

    #[test]
    fn may_be_folders_above_a_pattern() {
        let s = Sandbox::new();
        s.turn("start", "other", "");
        ["a?/x.md", "ab/x.md", "[id]/x.md"].iter().for_each(|path| s.write(path, ""));
        let changed = |args: &[&str]| s.fp(&[&["diff", "--name-status"], args].concat()).ok();
        assert_eq!(changed(&["--", "a?/*.md"]), "A\ta?/x.md\n");
        assert_eq!(changed(&["-C", "a?", "--", "*.md"]), "A\ta?/x.md\n");
        assert_eq!(changed(&["--", "[id]/*.md"]), "A\t[id]/x.md\n");
        assert_eq!(changed(&["--", "a*.md"]), "A\ta?/x.md\nA\tab/x.md\n");
    }
}
