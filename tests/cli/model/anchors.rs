//! Which anchors a command adds, and what they hold.
//!
//! After each command the model says, in order, what it expects to have been sealed. Whatever else
//! has appeared in the store is a failure.

use proptest::sample::Index;

use super::Model;
use super::disk::{State, is_folder, is_reserved, outside};
use super::store::{self, Entry};

impl Model {
    /// Oldest first, without the steps.
    pub fn anchors(&self) -> Vec<String> {
        let anchors = self.store.entries.iter().filter(|entry| !entry.is_step());
        anchors.map(|entry| entry.id.clone()).collect()
    }

    pub fn pick_anchor(&self, index: &Index) -> String {
        index.get(&self.anchors()).clone()
    }

    /// Nothing that the store had may be gone, and no anchor may have changed.
    pub fn read_store(&mut self) {
        let old = std::mem::replace(&mut self.store, store::read(&self.s.project));
        for was in &old.entries {
            let is = self.store.get(&was.id).unwrap_or_else(|| panic!("{was:?} is gone"));
            assert!(is == was || was.is_step(), "{was:?} has become {is:?}");
            if was.is_step() && !is.is_step() {
                assert_eq!(self.store.current.as_ref(), Some(&is.id), "{was:?} became an anchor");
                assert_eq!(is.parent.as_ref(), old.base_of(&is.id));
                assert_eq!((&is.speedster, &is.prompt), (&was.speedster, &was.prompt));
            }
        }
        for new in self.store.entries.iter().filter(|entry| old.get(&entry.id).is_none()) {
            self.story += &format!("  added {new:?}\n");
            self.unexplained.push_back(new.clone());
        }
        self.old_store = old;
    }

    /// `files` must be sealed by now: by a new anchor of `session`, or else by the current one.
    pub fn expect_sealed(&mut self, session: &str, files: &State) -> Option<Entry> {
        let new = self.unexplained.pop_front_if(|new| new.session == session && !new.is_step());
        if let Some(new) = &new {
            assert!(self.sealed_disk.as_ref() != Some(&files.disk), "no change, and yet {new:?}");
            self.assert_stores_nothing_uncovered(&new.id, files);
            self.add_anchor(new, files);
        }
        self.assert_holds(&self.current, files);
        self.sealed_disk = Some(files.disk.clone());
        new
    }

    pub fn add_anchor(&mut self, new: &Entry, files: &State) {
        assert_eq!(new.parent.as_deref().unwrap_or_default(), self.current, "{new:?}");
        self.states.insert(new.id.clone(), files.clone());
        self.current.clone_from(&new.id);
    }

    #[track_caller]
    pub fn expect_nothing_more(&self) {
        assert!(self.unexplained.is_empty(), "unexpected: {:?}", self.unexplained);
        assert_eq!(self.store.current.as_deref().unwrap_or_default(), self.current);
    }

    /// It has each covered file, and none that had been deleted.
    pub fn assert_holds(&self, id: &str, files: &State) {
        for path in self.file_paths.iter().filter(|path| !files.may_be_uncovered(path)) {
            match files.disk.get(path).filter(|thing| !is_folder(thing)) {
                Some(thing) => assert!(self.store.holds(id, path, thing), "{id} misses {path}"),
                // A safety anchor keeps its copy of an ignored file, which a timetravel does not bring back.
                None if self.states[id].may_be_uncovered(path) => {}
                None => assert_eq!((self.store.file)(id, path), None, "{id} still has {path}"),
            }
        }
    }

    pub fn assert_stores_nothing_uncovered(&self, id: &str, files: &State) {
        for (path, thing) in &files.files() {
            let is_barred = files.is_never_covered(path) && !is_reserved(path);
            assert!(!is_barred || !self.store.holds(id, path, thing), "{id} has stored {path}");
        }
    }

    /// `fp anchor`
    pub fn seal(&mut self) {
        let (before, was_on) = (self.now.clone(), self.current.clone());
        let report = self.fp(&["anchor", "--json"]).json();
        assert_eq!(self.now.disk, before.disk, "the files were touched");
        self.expect_interrupted_turns_sealed(&before);
        let is_on_interrupted = (self.current != was_on).then(|| self.current.clone());
        self.expect_steps_sealed();
        if let Some(new) = self.expect_sealed("human", &before) {
            assert_eq!((&*new.speedster, new.phase, new.prompt), ("human", "manual", None));
        }
        self.expect_nothing_more();
        assert_eq!(report["anchor"]["id"], *self.current);
        assert_eq!(report["sealed"], self.current != is_on_interrupted.unwrap_or(was_on));
    }

    /// The commands that only look change nothing, though a preview seals an interrupted turn.
    pub fn look(&mut self, id: &str) {
        let before = self.now.clone();
        self.assert_status_shows_open_turns();
        for args in [
            &["log", "--all", "--steps"][..],
            &["diff", id],
            &["diff", id, "--since"],
            &["timetravel", id, "--dry-run"],
            &["revert", id, "--dry-run"],
            &["blame", "a"],
            &["export", id, "--branch", id],
        ] {
            let (run, may_refuse) = (self.s.fp(args), !["log", "diff"].contains(&args[0]));
            assert!(run.code == 0 || run.code == 1 && may_refuse, "{run}");
        }
        self.read_disk();
        self.read_store();
        assert_eq!(outside(&self.now.disk, ".git"), outside(&before.disk, ".git"));
        self.expect_interrupted_turns_sealed(&before);
        self.expect_nothing_more();
    }

    pub fn gc(&mut self) {
        self.s.fp_with_git(&["gc"]).ok();
        self.assert_files_untouched();
        self.read_store();
        self.expect_nothing_more();
    }
}
