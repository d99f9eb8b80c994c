//! Random sequences of edits, turns and commands, checked against a plain model of the product.
//!
//! `FP_MODEL_CASES` sets the number of sequences and `FP_MODEL_SEED` their seed.
#![cfg(unix)]

mod actions;
mod anchors;
mod disk;
mod edits;
mod forget;
mod found;
mod restores;
mod store;
mod trips;
mod turns;

use std::collections::{BTreeSet, HashMap, VecDeque};

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use self::disk::{State, is_folder};
use self::store::{Entry, Store};
use self::turns::Turns;
use crate::harness::{FP, Run, Sandbox, setting};
use crate::picture::{Picture, Thing, picture_of};

struct Model {
    s: Sandbox,
    now: State,
    store: Store,
    /// The store before the last command.
    old_store: Store,
    /// What the last command added to the store, and no prediction has explained yet.
    unexplained: VecDeque<Entry>,
    /// The anchor that the files should be on.
    current: String,
    /// The disk as it was when it last had nothing to seal.
    sealed_disk: Option<Picture>,
    /// The disk at each anchor and step.
    states: HashMap<String, State>,
    turns: Turns,
    /// Every path that has been a file or a link.
    file_paths: BTreeSet<String>,
    /// For each anchor, the paths that were uncovered when a timetravel left it.
    left: HashMap<String, BTreeSet<String>>,
    /// The uncovered things that any restore has found, which a later one may give back.
    lent: Vec<(String, Thing)>,
    /// The paths that a revert or a path restore has created. If ignored, they go on the way back.
    recreated: BTreeSet<String>,
    writes: u32,
    /// What was done so far, for when it fails.
    story: String,
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The story:\n{}", self.story);
        }
    }
}

impl Model {
    fn new() -> Self {
        let s = Sandbox::new();
        edits::make_repository(&s, ".git");
        s.write(".git/info/exclude", ".jj/\n.fp/\n");
        turns::wire_steps(&s);
        let mut model = Self {
            store: store::read(&s.project),
            old_store: store::read(&s.project),
            s,
            now: State::default(),
            unexplained: VecDeque::new(),
            current: String::new(),
            sealed_disk: None,
            states: HashMap::new(),
            turns: Turns::default(),
            file_paths: BTreeSet::new(),
            left: HashMap::new(),
            lent: Vec::new(),
            recreated: BTreeSet::new(),
            writes: 0,
            story: String::new(),
        };
        model.read_disk();
        model.seal();
        model
    }

    /// Returns the picture before this one.
    fn read_disk(&mut self) -> Picture {
        let disk = picture_of(&self.s.project, &[".jj"]);
        let files =
            disk.iter().filter(|(path, thing)| !is_folder(thing) && !disk::is_reserved(path));
        self.file_paths.extend(files.map(|(path, _)| path.clone()));
        std::mem::replace(&mut self.now.disk, disk)
    }

    /// Runs a command that may change the files and add anchors.
    fn fp(&mut self, args: &[&str]) -> Run {
        let run = self.s.fp(args);
        self.story += &format!("  fp {}: exit {}\n", args.join(" "), run.code);
        self.read_disk();
        self.read_store();
        run
    }

    #[track_caller]
    fn assert_files_untouched(&mut self) {
        assert_eq!(self.read_disk(), self.now.disk, "the files were touched");
    }

    /// Every anchor must still restore, and the store must be sound.
    fn finish(&mut self) {
        self.story += "The end\n";
        for id in self.anchors() {
            self.travel(&id);
        }
        let store = self.s.verified();
        assert_eq!([&store["todo"], &store["damage"]], [&json!([]); 2], "{store}");
        assert!(store["hookFailure"].is_null(), "{store}");
        self.lose_and_recover();
    }

    /// The spare alone must give back the whole history, and every covered file.
    fn lose_and_recover(&mut self) {
        let (s, root) = (&self.s, self.s.project.to_str().unwrap());
        s.fp(&["anchor"]).ok();
        let (before, picture) = (store::read(&s.project), s.picture());
        let current = before.current.as_ref().unwrap();
        let is_covered = |(path, thing): &(&String, &Thing)| {
            !is_folder(thing)
                && before.holds(current, path, thing)
                && s.show("kkkkkkkk", path).is_some()
        };
        let covered: Vec<_> = picture.iter().filter(is_covered).collect();
        s.rename(root, s.top.join("far/away").to_str().unwrap());
        s.run(s.command(FP).current_dir(&s.top).args(["recover", root, "--yes"])).ok();
        let (after, recovered) = (store::read(&s.project), s.picture());
        assert_eq!((&after.entries, &after.current), (&before.entries, &before.current));
        for (path, thing) in covered {
            assert_eq!(recovered.get(path), Some(thing), "{path}");
        }
        s.assert_sound();
    }
}

#[test]
fn random_sessions_keep_every_promise() {
    let (cases, seed) = (setting("FP_MODEL_CASES", 50), setting("FP_MODEL_SEED", 1));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&vec(actions::action(), 10..40), |actions| {
        let mut model = Model::new();
        actions.iter().for_each(|action| model.act(action));
        model.finish();
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
