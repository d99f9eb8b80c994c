//! Naming an anchor by a count, a timeline or a time. The clock starts at 09:00 on 2 March 2026.

use crate::harness::{FP, Sandbox};
use crate::turns::claude;

const MOVES: &str = ".jj/repo/store/.git/fp/moves";

/// An anchor whose file `f` holds its title.
fn seal(s: &Sandbox, title: &str) -> String {
    s.turn(title, "f", title)
}

#[track_caller]
fn assert_names(s: &Sandbox, cases: &[(&str, &str)]) {
    for (typed, title) in cases {
        assert_eq!(s.fp(&["_show", typed, "f"]).ok(), *title, "{typed}");
    }
}

#[track_caller]
fn assert_refused(s: &Sandbox, typed: &str, words: &str) {
    let run = s.fp(&["timetravel", typed, "--yes"]);
    assert!(run.code == 1 && run.stderr.contains(words), "{typed}: {run}");
}

/// A at 09:00, B at 10:00 and C at 11:00. It is noon.
fn morning() -> Sandbox {
    let s = Sandbox::new().without_spare();
    for title in ["A", "B", "C"] {
        seal(&s, title);
        s.pass_minutes(60);
    }
    s
}

#[test]
fn counts_and_timelines_compose() {
    let s = morning();
    assert_names(&s, &[("@~0", "C"), ("@~", "B"), ("@~2", "A"), ("@~~", "A"), ("C~1-", "A")]);
    s.travel("@~2");
    assert_names(&s, &[("latest~1", "B")]);
    seal(&s, "D");
    assert_names(&s, &[("#1", "C"), ("#2", "D"), ("#2-", "A"), ("#1~1", "B")]);
    let huge = "9".repeat(30);
    for typed in ["@~2", &format!("@~{huge}~{huge}-")] {
        assert_refused(&s, typed, "before the first anchor");
    }
    for typed in ["#0", "#3", &format!("#{huge}")] {
        assert_refused(&s, typed, "The last is `#2`");
    }
}

#[test]
fn a_time_names_the_anchor_at_its_end() {
    let s = morning();
    assert_names(&s, &[("09:59", "A"), ("10:00", "B"), ("90 minutes ago", "B"), ("11:30~2", "A")]);
    assert_names(&s, &[("today", "C"), ("3h ago", "A"), ("2026-03-02 10:30-", "A")]);
    for typed in ["08:59", "15:00", "yesterday", "99999999999 years ago"] {
        assert_refused(&s, typed, "before the first anchor");
    }
    for typed in ["today 15:00", "tomorrow", "2027-01-01"] {
        assert_refused(&s, typed, "in the future");
    }
    s.pass_minutes(21 * 60);
    seal(&s, "D");
    assert_names(&s, &[("10:30", "B"), ("yesterday 9:30", "A"), ("yesterday", "C")]);
    assert_names(&s, &[("monday", "C"), ("2026-03-02", "C"), ("2026-03-03", "D")]);
}

#[test]
#[cfg(unix)]
fn times_are_local_even_as_summer_time_begins_or_ends() {
    let s = morning();
    let named = |zone, typed| s.run(s.command(FP).env("TZ", zone).args(["_show", typed, "f"])).ok();
    assert_eq!(named("EET-2", "11:30"), "A");
    // At 10:00 UTC on this day, clocks go from 10:00 to 11:00, or from 11:00 to 10:00.
    let (forward, back) = ("GMT0BST,J61/10,J300", "GMT0BST,J10,J61/11");
    assert_eq!(["09:59", "10:30", "12:00"].map(|typed| named(forward, typed)), ["A", "B", "C"]);
    assert_eq!(named(back, "10:30"), "B");
}

#[test]
fn titles_win_and_mistakes_are_no_times() {
    let s = morning();
    for title in ["10:00", "#1", "B~1", "11:00", "other"] {
        seal(&s, title);
    }
    s.turn("11:00", "f", "again");
    assert_names(&s, &[("10:00", "10:00"), ("10:00-", "C"), ("#1", "#1"), ("#1~2", "C")]);
    assert_names(&s, &[("B~1", "B~1"), ("B~1~1", "#1")]);
    for typed in ["11:00", "11:00~1"] {
        assert_refused(&s, typed, "fits 2 anchors");
    }
    for typed in ["tuesdy", "42", "may", "a", "", "~1", "#", "#x", "@~x", "10:30 02/03/2026"] {
        assert_refused(&s, typed, "There is no anchor");
    }
    assert_refused(&s, "10.30", "A time looks like");
    s.mkdir("2026-03-02");
    assert_refused(&s, "2026-03-02", "both a path and a time");
}

/// Back to A at noon, on to B at 12:10, and D on that at 16:00.
fn afternoon() -> Sandbox {
    let s = morning();
    s.travel("A");
    s.pass_minutes(10);
    s.travel("B");
    s.pass_minutes(230);
    seal(&s, "D");
    s.pass_minutes(60);
    s
}

#[test]
fn a_time_follows_timetravels() {
    let s = afternoon();
    assert_names(&s, &[("11:59", "C"), ("12:05", "A"), ("12:15", "B"), ("16:00", "D")]);
}

#[test]
fn a_move_that_is_not_on_record_counts_as_made_halfway() {
    let s = afternoon();
    s.empty_out(MOVES);
    assert_names(&s, &[("11:00", "C"), ("13:00", "C"), ("14:00", "B"), ("16:00", "D")]);
    s.travel("A");
    s.remove(MOVES);
    assert_names(&s, &[("16:10", "D"), ("5m ago", "A")]);
}

#[test]
fn a_forgotten_anchors_time_goes_to_its_parent() {
    let s = afternoon();
    s.fp(&["forget", "B", "--yes"]).ok();
    assert_names(&s, &[("10:30", "A"), ("11:59", "C"), ("12:15", "A"), ("16:00", "D")]);
}

#[test]
fn what_cannot_be_read_is_not_taken_for_missing() {
    let s = morning();
    let commit = s.store_git(&["log", "--all", "--format=%H", "--grep=^B$"]);
    s.empty_out(s.loose_object(&commit));
    assert_refused(&s, "10:30", "cannot be read");
    assert_names(&s, &[("11:30", "C")]);
    s.mkdir(MOVES);
    assert_refused(&s, "11:30", "Cannot read");
}

#[test]
fn a_clock_that_was_set_back_reorders_nothing() {
    let s = morning();
    s.pass_minutes(-150);
    seal(&s, "D");
    s.pass_minutes(20);
    assert_names(&s, &[("09:10", "A"), ("10 minutes ago", "D")]);
    s.pass_minutes(180);
    assert_names(&s, &[("09:40", "A"), ("10:30", "B"), ("11:30", "D")]);
}

#[test]
fn a_step_counts_only_from_the_timetravel_to_it() {
    let s = morning();
    let agent = claude(&s);
    agent.pre("work");
    s.write("f", "step");
    agent.writes("g");
    s.pass_minutes(10);
    s.write("f", "end");
    agent.post();
    s.pass_minutes(50);
    let log = s.fp(&["log", "--steps", "--json"]).json();
    assert_names(&s, &[("12:05", "C")]);
    s.travel(log["anchors"][0]["steps"][0]["id"].as_str().unwrap());
    s.pass_minutes(60);
    assert_names(&s, &[("12:05", "C"), ("12:55", "end"), ("13:05", "step")]);
}

#[test]
fn a_turn_that_is_about_to_be_sealed_counts() {
    let cases =
        [("@~2", "A"), ("work~1", "B"), ("#1", "C"), ("#2", "f"), ("#2-", "B"), ("12:05~1", "B")];
    for (typed, text) in cases {
        let s = morning();
        s.travel("B");
        claude(&s).pre("work");
        claude(&s).writes("f");
        s.pass_minutes(10);
        let preview = s.fp(&["timetravel", typed, "--force", "--dry-run", "--json"]).json();
        let digest = preview["digest"].as_str().unwrap();
        s.fp(&["timetravel", typed, "--force", "--expect", digest]).ok();
        assert_eq!(s.read("f"), text, "{typed}");
    }
}

#[test]
fn forget_takes_no_time_for_an_anchor() {
    let s = Sandbox::new();
    s.turn("old", "f", "1");
    s.pass_minutes(3 * 60);
    s.turn("new", "f", "2");
    assert!(s.fp(&["forget", "2h", "--yes"]).stderr.contains("--before"));
    assert_eq!(s.anchor_ids().len(), 2);
}
