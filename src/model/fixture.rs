//! A project and its store as tables, for testing the model without a disk.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result};
use gix::objs::Kind as ObjectKind;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::anchors::{Anchor, AnchorId, GitHead, History, Label, Record};
use super::coverage::{
    Checker, Exceptions, GitIndex, Loans, MARKERS, NestedRules, Presence, RepoRules, RuleTexts,
    Rules, Scope, Tracking, Verdict,
};
use super::disk::Disk;
use super::files::{
    Abilities, Change, Gaps, Hash, Kind, Mounts, Node, PathFilter, Uncovered, UsualModes, leaf,
    path,
};
use super::objects::{ObjectSource, Unreadable};
use super::restore::{Goal, PlanInputs, Planned, Planner, Wanted};
use super::scan::{Scan, ScanEntry, ScanItem, ScannedFile, ScannedFolder, Unsealed, summarize};

/// Runs a property on seeded cases.
pub fn for_all<S: Strategy>(strategy: S, property: impl Fn(S::Value)) {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let run = |value| {
        property(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, run).unwrap_or_else(|failure| panic!("{failure}"));
}

#[derive(Default)]
struct Objects {
    bytes: Mutex<HashMap<Hash, Vec<u8>>>,
    commits: Mutex<HashMap<Hash, Anchor>>,
}

impl ObjectSource for Objects {
    fn read(&self, _: ObjectKind, hash: Hash) -> Result<Vec<u8>> {
        self.bytes.lock().unwrap().get(&hash).cloned().context(Unreadable)
    }

    fn read_commit(&self, commit: Hash) -> Result<(Anchor, Option<Hash>)> {
        Ok((self.commits.lock().unwrap().get(&commit).cloned().context(Unreadable)?, None))
    }
}

/// What git tracks.
struct Tracked(Vec<String>);

impl GitIndex for Tracked {
    fn tracking(&self, path: &str) -> Result<Tracking> {
        Ok(match self.0.iter().find(|tracked| path::is_within(tracked, path)) {
            Some(tracked) if tracked == path => Tracking::Itself,
            Some(_) => Tracking::Inside,
            None => Tracking::None,
        })
    }
}

pub struct World {
    /// The text of each file; `None` for a folder.
    pub files: BTreeMap<String, Option<String>>,
    pub tracked: Vec<String>,
    pub exceptions: Exceptions,
    pub history: History,
    objects: Arc<Objects>,
}

impl Disk for World {
    fn presence(&self, path: &str, is_folder: bool) -> Presence {
        let has = |name: &&str| self.files.contains_key(&path::join(path, name));
        match self.files.contains_key(path) {
            true if is_folder && MARKERS.iter().any(has) => Presence::Marked,
            true => Presence::Plain,
            false => Presence::Absent,
        }
    }

    fn is_folder(&self, path: &str) -> Result<bool> {
        Ok(self.files.get(path) == Some(&None))
    }

    fn file_hash(&self, path: &str) -> Result<Option<Option<Hash>>> {
        Ok(self.text(path).map(|text| Some(Hash::of_blob(text.as_bytes()))))
    }

    fn gitignore(&self, folder: &str) -> Result<Vec<u8>> {
        Ok(self.text(&path::join(folder, ".gitignore")).unwrap_or_default().into())
    }

    fn nested_rules(&self, _: &str) -> Result<Result<NestedRules, Uncovered>> {
        Ok(Ok(NestedRules::default()))
    }
}

impl World {
    /// With a file at each of the paths, which are separated by white space.
    pub fn with(paths: &str) -> Self {
        let objects = Arc::new(Objects::default());
        let (files, tracked, exceptions) = Default::default();
        let mut world =
            Self { files, tracked, exceptions, history: History::empty(objects.clone()), objects };
        paths.split_whitespace().for_each(|path| world.write(path, "x"));
        world
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path)?.as_deref()
    }

    /// In place of whatever is in the way.
    pub fn write(&mut self, path: &str, text: &str) {
        self.remove(path);
        self.files.extend(path::ancestors(path).map(|above| (above.to_owned(), None)));
        self.files.insert(path.to_owned(), Some(text.to_owned()));
    }

    pub fn remove(&mut self, path: &str) {
        self.files.retain(|other, _| !path::is_within(other, path));
    }

    pub fn rules(&self) -> Rules {
        let index = Box::new(Tracked(self.tracked.clone()));
        let repo =
            RepoRules { excludes: Vec::new(), git_folders: Vec::new(), index, index_stamp: None };
        let [own_ignore, own_safe] =
            [".fp/ignore", ".fp/safe"].map(|file| self.text(file).unwrap_or_default().into());
        Rules::new(RuleTexts { own_ignore, own_safe, repo: Some(repo), ..RuleTexts::default() })
    }

    pub fn exclusion(&self, path: &str) -> Option<Uncovered> {
        let rules = self.rules().with_exceptions(self.exceptions.clone());
        Checker::new(&rules, self).exclusion(path, self.text(path).is_none()).unwrap()
    }

    /// The covered files, with a space between them.
    pub fn covered(&self) -> String {
        let files = self.files.keys().filter(|path| self.text(path).is_some());
        files.filter(|path| self.exclusion(path).is_none()).cloned().collect::<Vec<_>>().join(" ")
    }

    pub fn scan(&self) -> Scan {
        self.scan_under(self.rules().with_exceptions(self.exceptions.clone()))
    }

    fn scan_under(&self, rules: Rules) -> Scan {
        let mut root = self.scan_folder(&rules, &rules.outermost, "", Verdict::Covered);
        root.hash_trees().unwrap();
        let abilities = Abilities { modes: true, links: true };
        let summary = summarize(&root, Some(UsualModes::default()), abilities);
        Scan::new(rules, root, Default::default(), summary)
    }

    fn scan_folder(
        &self,
        rules: &Rules,
        outer: &Scope,
        folder: &str,
        verdict: Verdict,
    ) -> ScannedFolder {
        let scope =
            outer.enter(folder, verdict, self.gitignore(folder).unwrap(), Default::default());
        let entry = |(path, text): (&String, &Option<String>)| {
            let is_folder = text.is_none();
            let ruling =
                rules.rule(&scope, path, is_folder, self.presence(path, is_folder)).unwrap();
            let item = match (ruling.verdict, text) {
                (Verdict::Out(why), _) => ScanItem::Out(why),
                (verdict, None) => {
                    ScanItem::Folder(self.scan_folder(rules, &scope, path, verdict).into())
                }
                (_, Some(text)) => {
                    let hash = Some(Hash::of_blob(text.as_bytes()));
                    self.objects.bytes.lock().unwrap().extend(hash.zip(Some(text.clone().into())));
                    ScanItem::File(ScannedFile {
                        kind: Kind::File,
                        mode: 0o644,
                        size: 0,
                        stamp: None,
                        hash,
                        is_watched: false,
                    })
                }
            };
            ScanEntry { name: path::split(path).1.into(), is_folder, ruling, item }
        };
        let inside = self.files.iter().filter(|(path, _)| path::split(path).0 == folder);
        ScannedFolder { mode: 0o755, entries: inside.map(entry).collect(), ..Default::default() }
    }

    /// Adds an anchor on top of the current one, whether or not anything has changed.
    pub fn seal(&mut self) -> AnchorId {
        self.seal_with(|_| ())
    }

    pub fn seal_with(&mut self, edit: impl FnOnce(&mut Gaps)) -> AnchorId {
        let base = self.history.snapshot_at(self.history.current).unwrap();
        let Unsealed { changes, quiet, mut gaps } =
            Unsealed::between(&base, &self.scan(), self).unwrap();
        edit(&mut gaps);
        let stored = &self.objects.bytes;
        let put = |_, hash, bytes: &[u8]| {
            stored.lock().unwrap().insert(hash, bytes.to_vec());
            Ok(())
        };
        let tree = base.write_with(&[changes, quiet].concat(), gaps, &put).unwrap();
        let order = self.history.next_order;
        let commit = Hash::of_blob(&order.to_be_bytes());
        let (id, label) = (AnchorId(*commit.0.first_chunk().unwrap()), Label::human(""));
        let anchor =
            Anchor { id, label, git: GitHead::default(), unix_ms: 0, order, revision: 0, tree };
        self.history.records.push(Record::new(&anchor, commit, self.history.current));
        (self.history.current, self.history.next_order) = (Some(order as usize), order + 1);
        self.objects.commits.lock().unwrap().insert(commit, anchor);
        id
    }

    /// For a timetravel, of everything or of some paths.
    pub fn plan(&self, id: AnchorId, paths: &PathFilter, loans: Loans) -> Planned {
        let (rules, goal) = (self.rules(), Goal::timetravel(id, paths.clone()));
        let inputs = PlanInputs {
            history: &self.history,
            disk: self,
            rules: &rules,
            goal: &goal,
            bisect: None,
        };
        let wanted =
            |scan: &Scan| Wanted::as_in(self.history.snapshot(id).unwrap(), paths, scan).unwrap();
        let scan = self.scan();
        let first = wanted(&scan);
        let mut planner = Planner::new(inputs, loans, scan, first).unwrap();
        if let Some(scan) = planner.wider_rules().map(|rules| self.scan_under(rules)) {
            let second = wanted(&scan);
            planner.take_wider_scan(scan, second);
        }
        planner.finish(Mounts::new()).unwrap()
    }

    /// Makes exactly the plan's changes, so that one which is missing shows.
    pub fn carry_out(&mut self, planned: &Planned) {
        for Change { path, after, .. } in &planned.plan.changes {
            let text =
                |node: Node| String::from_utf8(self.history.bytes(node.hash).unwrap()).unwrap();
            match after {
                Some(_) => self.files.insert(path.clone(), leaf(*after).map(text)),
                None => self.files.remove(path),
            };
        }
        self.exceptions = planned.exceptions.clone();
    }
}

/// Few names, so that files and folders keep taking one another's place.
pub fn any_path() -> impl Strategy<Value = String> {
    let name = select(&["a", "a", "b", "data", ".env", "x.log"][..]);
    vec(name, 1..=3).prop_map(|names| names.join("/"))
}

/// Lines for an ignore file.
pub fn any_lines() -> impl Strategy<Value = String> {
    let lines = ["a", "b/", "data", "/a/b", "!data", "!x.log", "!.env", "!a/b/**"];
    subsequence(lines.to_vec(), 0..=3).prop_map(|lines| lines.join("\n"))
}
