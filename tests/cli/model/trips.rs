//! Going away and coming back, which must leave even the ignored files as they were.

use proptest::sample::Index;

use super::Model;
use super::disk::{differences, is_within, overlap};
use super::edits::Edit;
use super::turns::CLAUDE;
use crate::picture::{Picture, Thing};

impl Model {
    /// Whether `path` may differ among the files `is`, once one is back at the anchor `home`.
    fn may_differ(&self, path: &str, is: &Picture, home: &str, lent: &[(String, Thing)]) -> bool {
        // An anchor's own version wins, as does one that was on loan before.
        self.states[home].has_folder(path)
            || is.iter().any(|(it, thing)| overlap(it, path) && self.store.holds(home, it, thing))
            || lent.iter().any(|(it, thing)| overlap(it, path) && is.get(it) == Some(thing))
            || self.recreated.contains(path) && !is.contains_key(path)
    }

    pub fn visit(&mut self, id: &str) {
        let (before, lent) = (self.now.clone(), self.lent.clone());
        let there = self.travel(id).unwrap_or_default();
        let Some(home) = there["returnTo"].as_str() else { return };
        // A file that was given back may be in no anchor, since that was forgotten.
        let has_unheld = lent.iter().any(|(path, thing)| {
            before.disk.get(path) != Some(thing)
                && self.now.disk.get(path) == Some(thing)
                && !self.store.holds_anywhere(path, thing)
        });
        let Some(back) = self.travel(home) else { return };
        // An anchor's own path wins over an ignored file, which has to be saved then.
        let gave_way = before.disk.iter().any(|(path, thing)| {
            before.may_be_uncovered(path) && self.now.disk.get(path) != Some(thing)
        });
        assert!(
            back["safetyAnchor"].is_null() || gave_way || has_unheld,
            "looking around adds no anchor"
        );
        self.assert_restored(&before, "");
        let (was, is) = (before.files(), self.now.files());
        for path in differences(&was, &is) {
            assert!(self.may_differ(path, &is, home, &lent), "{path} is not as it was");
        }
    }

    pub fn wander(&mut self, stops: &[(Index, Option<String>)]) {
        self.seal();
        let (home, before, lent) = (self.current.clone(), self.now.clone(), self.lent.clone());
        let is_tip =
            !self.store.entries.iter().any(|it| !it.is_step() && it.parent == Some(home.clone()));
        let mut written = Vec::new();
        for (index, path) in stops {
            if self.travel(&self.pick_anchor(index)).is_none() {
                return;
            }
            let Some(path) = path else { continue };
            let here = &self.now;
            // What a speedster does to a file that is ignored there too is no business of fp's.
            let is_displaced =
                |it: &&String| is_within(it, path) || is_within(path, it) && !here.has_folder(it);
            let displaced = here.disk.keys().filter(is_displaced);
            written.extend(displaced.filter(|it| here.may_be_uncovered(it)).cloned());
            if !here.covered().contains_key(path) || here.has_folder(path) {
                written.push(path.clone());
            }
            self.take_turn(CLAUDE, false, &[(Edit::Write(path.clone(), 2), false)], true);
        }
        if self.travel(&home).is_none() {
            return;
        }
        let (was, is) = (before.files(), self.now.files());
        let had_turns = stops.iter().any(|(_, path)| path.is_some());
        for path in differences(&was, &is) {
            // After a turn, only the ends of timelines are asked what they ignore.
            let is_ignored = before.may_be_uncovered(path) || before.ignores(path, &self.now.disk);
            let has_reason = written.iter().any(|other| overlap(other, path))
                || self.may_differ(path, &is, &home, &lent)
                || !was.contains_key(path) && had_turns && !(is_tip && is_ignored);
            assert!(has_reason, "{path} is not as it was");
        }
    }

    pub fn bisect(&mut self) {
        self.seal();
        let (before, script) =
            (self.now.clone(), ["--", "/bin/sh", "-c", "echo junk > junk; test ! -e a"]);
        let force = self.overrule(&["bisect"], &script);
        let run = self.fp(&[&["bisect"], force, &script].concat());
        assert!(run.code <= 1, "{run}");
        // It keeps what the command wrote as steps. Without anchors to search, it overrules no turn.
        self.unexplained.retain(|new| !new.is_step());
        if self.store.ancestry(&self.current).count() > 1 || run.stderr.contains("files are back") {
            self.expect_open_turns_sealed(&before);
        }
        self.expect_nothing_more();
        let covered = before.covered();
        let others = self.now.disk.keys().filter(|path| !covered.contains_key(*path));
        self.now.still_ignored.extend(others.cloned());
        assert!(!self.s.exists("junk"));
        if !run.stderr.contains("could not be restored: a folder with files") {
            assert!(!run.stderr.contains("could not be restored"), "{run}");
            self.assert_restored(&before, "");
            assert_eq!(self.now.files(), before.files(), "ignored files are back too");
        }
    }
}
