//! Timetravel, path restore and revert: exact, and at the cost of no byte.

use std::collections::BTreeSet;

use proptest::sample::Index;
use serde_json::Value;

use super::Model;
use super::disk::{State, is_folder, is_reserved, is_within, lineage, outside};
use super::store::Entry;
use crate::picture::Thing;

const REFUSALS: [&str; 3] = ["Neither", "is the first anchor", "is before the first anchor"];

impl Model {
    /// While a turn is open, a restore needs `--force`. Returns that flag if so.
    pub fn overrule(&mut self, command: &[&str], rest: &[&str]) -> &'static [&'static str] {
        if self.mid_turn().is_empty() {
            return &[];
        }
        let before = self.now.clone();
        let run = self.fp(&[command, rest].concat());
        assert!(run.code == 1 && run.stderr.contains("is mid-turn"), "{run}");
        assert_eq!(self.now.disk, before.disk, "the files were touched mid-turn");
        self.expect_interrupted_turns_sealed(&before);
        self.expect_nothing_more();
        &["--force"]
    }

    /// Runs a command that restores, checks what holds for all of them, and returns its report if it was complete.
    fn restore(&mut self, verb: &str, anchor: &str, rest: &[&str]) -> Option<Value> {
        let (command, before) = ([verb, anchor, "--yes", "--json"], self.now.clone());
        let force = self.overrule(&command, rest);
        let run = self.fp(&[&command, force, rest].concat());
        let shown = self.now.disk.iter().filter(|(path, _)| !is_reserved(path));
        self.story += &format!("  now {:?}\n", shown.collect::<Vec<_>>());
        self.expect_interrupted_turns_sealed(&before);
        if run.stdout.is_empty() {
            assert!(REFUSALS.iter().any(|refusal| run.stderr.contains(refusal)), "{run}");
            assert_eq!(before.disk, self.now.disk);
            self.expect_nothing_more();
            return None;
        }
        let (is_complete, report) = (run.code == 0, run.json());
        if report["applied"] == true {
            self.expect_open_turns_sealed(&before);
        } else {
            assert_eq!(before.disk, self.now.disk);
        }
        let target = match anchor {
            "@-" => self.store.get(&self.current).unwrap().parent.clone().unwrap(),
            id => id.to_owned(),
        };
        assert_eq!(report["target"]["id"], *target);
        self.assert_nothing_lost(&before);
        for left in report["leftAlone"].as_array().unwrap() {
            let path = left["path"].as_str().unwrap();
            let has_reason = self.now.has_folder(path) || rest.contains(&path);
            assert!(left["failed"] != true || has_reason, "{left}");
        }

        let is_travel = verb == "timetravel" && rest.is_empty();
        self.note_uncovered(&before, &report, is_travel);
        self.expect_named_anchor(&report["safetyAnchor"], &before);
        if is_travel {
            self.assert_holds(&self.current, &before);
            self.current.clone_from(&target);
            if self.old_store.get(&target).is_some_and(Entry::is_step) {
                // As an anchor, it no longer belongs to its turn.
                self.turns.made_by.remove(&target);
            }
        }
        self.now.still_ignored = self.still_ignored(&before, &target, verb, is_travel);
        self.expect_named_anchor(&report["sealed"], &self.now.clone());
        self.expect_nothing_more();
        self.sealed_disk = None;
        is_complete.then_some(report)
    }

    /// A safety anchor or a revert is the person's.
    fn expect_named_anchor(&mut self, id: &Value, files: &State) {
        let Some(id) = id.as_str() else { return };
        let new = self.unexplained.pop_front().expect("the report names a new anchor");
        assert_eq!((&*new.id, &*new.speedster), (id, "human"));
        self.add_anchor(&new, files);
        self.assert_holds(id, files);
    }

    fn assert_nothing_lost(&self, before: &State) {
        let after = &self.now.disk;
        for (path, thing) in before.disk.iter().filter(|(path, it)| after.get(*path) != Some(it)) {
            assert!(!before.is_off_limits(path), "{path} was touched");
            assert!(self.store.holds_anywhere(path, thing), "{path} was lost");
            let gives_way = lineage(path)
                .any(|above| after.get(above).is_some_and(|now| above == path || !is_folder(now)));
            let was_restored = || {
                self.states.iter().any(|(id, state)| {
                    // Anchors hold more than the model is sure of, such as folders that shelter uncovered files.
                    state.covered().contains_key(path)
                        || is_folder(thing) && state.has_folder(path)
                        || state.disk.get(path) == Some(thing)
                            && (self.store.get(id).is_none() || self.store.holds(id, path, thing))
                })
            };
            assert!(
                !before.ignores(path, &before.disk) || gives_way || was_restored(),
                "the ignored {path} was deleted"
            );
        }
    }

    fn note_uncovered(&mut self, before: &State, report: &Value, is_travel: bool) {
        let uncovered = || before.disk.iter().filter(|(path, _)| before.may_be_uncovered(path));
        self.lent.extend(uncovered().map(|(path, thing)| (path.clone(), thing.clone())));
        if !is_travel {
            let created = self.now.disk.keys().filter(|path| !before.disk.contains_key(*path));
            self.recreated.extend(created.cloned());
        }
        if let Some(origin) = report["returnTo"].as_str() {
            let left = self.left.entry(origin.to_owned()).or_default();
            left.extend(uncovered().map(|(path, _)| path.clone()));
        }
    }

    /// Whether a restore from the anchor `id` may leave this on disk, though the anchor lacks it.
    fn may_stay(&self, path: &str, thing: &Thing, before: &State, id: &str) -> bool {
        let target = &self.states[id];
        self.left.get(id).is_some_and(|paths| paths.contains(path))
            || self.lent.iter().any(|(lent_path, lent)| lent_path == path && lent == thing)
            || before.may_be_uncovered(path)
            || target.may_be_uncovered(path)
            || target.ignores(path, &self.now.disk)
    }

    fn still_ignored(
        &self,
        before: &State,
        id: &str,
        verb: &str,
        is_travel: bool,
    ) -> BTreeSet<String> {
        let (held, covered, after) = (self.states[id].covered(), before.covered(), &self.now.disk);
        let was_ever_ignored = |path: &str| {
            self.states.values().any(|it| it.may_be_uncovered(path) || it.ignores(path, after))
        };
        let stays_out = |(path, thing): &(&String, &Thing)| {
            let is_back = is_travel && held.contains_key(*path);
            let is_kept =
                || verb == "revert" && covered.contains_key(*path) && was_ever_ignored(path);
            !is_back && (self.may_stay(path, thing, before, id) || is_kept())
        };
        let paths = after.iter().filter(stays_out).map(|(path, _)| path);
        // A restore that changes nothing may also leave the exceptions as they were.
        paths
            .chain(before.still_ignored.iter().filter(|_| before.disk == *after))
            .cloned()
            .collect()
    }

    pub fn assert_restored(&self, wanted: &State, top: &str) {
        for (path, thing) in &wanted.covered() {
            if top.is_empty() || is_within(path, top) {
                assert_eq!(self.now.disk.get(path), Some(thing), "{path}");
            }
        }
    }

    pub fn travel(&mut self, anchor: &str) -> Option<Value> {
        let before = self.now.clone();
        let report = self.restore("timetravel", anchor, &[])?;
        let target = &self.states[&self.current];
        self.assert_restored(target, "");
        for (path, thing) in &self.now.files() {
            let has_reason = target.disk.get(path) == Some(thing)
                || self.now.is_never_covered(path)
                || self.may_stay(path, thing, &before, &self.current);
            assert!(has_reason, "{path} is left over");
        }
        let is_sealed = self.s.fp(&["anchor", "--json"]).json()["sealed"] == true;
        assert!(!is_sealed, "looking around adds no anchor");
        self.sealed_disk = Some(self.now.disk.clone());
        Some(report)
    }

    pub fn travel_to_step(&mut self, index: &Index) {
        let steps = self.store.entries.iter().filter(|it| it.is_step());
        let steps: Vec<_> = steps.filter(|it| self.states.contains_key(&it.id)).collect();
        if !steps.is_empty() {
            let id = index.get(&steps).id.clone();
            self.travel(&id);
            assert!(self.anchors().contains(&id), "going to a step makes it an anchor");
        }
    }

    pub fn restore_path(&mut self, id: &str, path: &str) {
        let before = self.now.disk.clone();
        let is_complete = self.restore("timetravel", id, &["--", path]).is_some();
        assert_eq!(outside(&before, path), outside(&self.now.disk, path), "only {path} may change");
        if is_complete {
            self.assert_restored(&self.states[id], path);
        }
    }

    pub fn revert(&mut self, id: &str, markers: bool) {
        let before = self.now.clone();
        if self.restore("revert", id, if markers { &["--markers"] } else { &[] }).is_none() {
            return;
        }
        // A file that is still as the turn left it is as before the turn.
        let parent = self.store.get(id).unwrap().parent.as_ref().unwrap();
        let (turn, earlier) = (self.states[id].covered(), self.states[parent].covered());
        for (path, thing) in before.covered().iter().filter(|(_, thing)| !is_folder(thing)) {
            let old = earlier.get(path).filter(|old| !is_folder(old));
            if old.is_some() && turn.get(path) == Some(thing) {
                assert_eq!(self.now.disk.get(path), old, "{path}");
            }
        }
    }
}
