//! Which ignored paths a restore borrows, and which it gives back. See `docs/coverage.md`.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Goal;
use crate::engine::anchor::AnchorId;
use crate::engine::compare::Seen;
use crate::engine::coverage::{Exceptions, Judge, Loans, Rules};
use crate::engine::disk;
use crate::engine::node::{Change, Hash, Kind, Node, Uncovered, leaf, same};
use crate::engine::path::{self, PathFilter};
use crate::engine::reader::Reader;
use crate::engine::snapshot::Snapshot;
use crate::engine::survey::Survey;
use crate::engine::upkeep::KEEP;

/// How many of the newest anchors and steps are searched for a version of an ignored file.
const MOST_SEARCHED: usize = 100;
/// How many timelines are asked whether they ignore a path that is created.
const MOST_TIMELINES: usize = 8;

/// What some paths are, or must become.
pub type Nodes = BTreeMap<String, Option<Node>>;

/// The start of a series of timetravels that must end with every file as it was.
#[derive(Serialize, Deserialize)]
pub struct Home {
    pub anchor: AnchorId,
    /// The paths that it still holds, although they have become ignored since.
    #[serde(default)]
    pub disowned: BTreeSet<String>,
}

#[derive(Default)]
pub struct Due {
    pub back: Nodes,
    /// The loans that end without that, since the person has put work of their own there.
    pub lapsed: Vec<String>,
}

/// The anchors that may hold a version of an ignored file, loaded when the first is asked for.
pub struct Holders<'a> {
    reader: &'a Reader,
    most: usize,
    files: OnceCell<Vec<Snapshot<'a>>>,
}

impl<'a> Holders<'a> {
    /// Only a timetravel borrows. The way back from any other restore is the current anchor.
    pub fn new(reader: &'a Reader, goal: &Goal) -> Self {
        let most = if matches!(goal, Goal::Travel(_)) { MOST_SEARCHED } else { 0 };
        Self { reader, most, files: OnceCell::new() }
    }

    pub fn hold(&self, path: &str, hash: Hash) -> bool {
        let Self { reader, most, .. } = *self;
        let load = || {
            let lasts = |&index: &usize| {
                let anchor = reader.anchor_at(index);
                !anchor.is_step() || anchor.label.extras(KEEP).next().is_some()
            };
            let newest = (0..reader.history.records.len()).rev().take(most).filter(lasts);
            let indices = reader.history.current.into_iter().chain(newest);
            indices.filter_map(|index| reader.snapshot_at(Some(index)).ok()).collect()
        };
        let holds = |files: &Snapshot<'_>| {
            files.get(path).is_ok_and(|held| leaf(held).is_some_and(|held| held.hash == hash))
        };
        self.files.get_or_init(load).iter().any(holds)
    }
}

impl Reader {
    /// A loan is due at an anchor that is older than it, and that has no version of its own.
    pub(super) fn due(
        &self,
        goal: &Goal,
        home: Option<&Home>,
        loans: &Loans,
        survey: &Survey,
        holders: &Holders<'_>,
    ) -> Result<Due> {
        let mut due = Due::default();
        let (id, filter) = match goal {
            Goal::Travel(id) if !loans.is_empty() => (*id, &PathFilter::default()),
            Goal::Paths(id, filter) if !loans.is_empty() => (*id, filter),
            _ => return Ok(due),
        };
        let order_of = |id| anyhow::Ok(self.history.records[self.index_of(id)?].order);
        // What was on loan at home stays so until the way back.
        let order = order_of(id)?.max(home.map_or(Ok(0), |home| order_of(home.anchor))?);
        let target = self.snapshot(id)?;
        let is_disowned =
            |path: &str| home.is_some_and(|home| home.anchor == id && home.disowned.contains(path));
        for (path, loan) in
            loans.iter().filter(|(path, it)| order < it.since && filter.matches(path))
        {
            let held = target.get(path)?;
            let is_only_saved = target.meta.was_uncovered(path) && same(held, loan.was);
            if held.is_some() && !is_only_saved && !is_disowned(path) {
                continue;
            }
            let may_replace = match survey.seen(path) {
                Seen::Uncovered(Uncovered::Ignored) => {
                    home.is_some() || !self.has_own_work(path, holders)?
                }
                Seen::Uncovered(Uncovered::Safe) => {
                    loan.was.is_none() && !self.has_own_work(path, holders)?
                }
                _ => true,
            };
            let mut has_place = true;
            for above in path::ancestors(path).filter(|_| loan.was.is_some()) {
                let there = due.back.get(above).map_or_else(|| target.get(above), |it| Ok(*it))?;
                has_place &= leaf(there).is_none();
            }
            if !may_replace {
                due.lapsed.push(path.clone());
            } else if has_place {
                due.back.insert(path.clone(), loan.was);
            }
        }
        Ok(due)
    }

    /// The paths that are created although they would not be covered: today, or at an anchor to
    /// which the person is likely to return, which is `home` or the end of a recent timeline.
    pub(super) fn created_but_ignored(
        &self,
        changes: &[Change],
        present: &Exceptions,
        home: Option<&Home>,
    ) -> Result<BTreeSet<String>> {
        let created: Vec<_> = (changes.iter().filter(|change| change.before.is_none()))
            .filter_map(|change| Some((&change.path, change.after?.is_folder())))
            .collect();
        let mut ignored = BTreeSet::new();
        if created.is_empty() {
            return Ok(ignored);
        }
        let folders: BTreeSet<_> =
            created.iter().flat_map(|(path, _)| path::ancestors(path)).chain([""]).collect();
        let timelines = self.timelines();
        let home = home.and_then(|home| self.history.position(home.anchor));
        let likely = timelines.tips().take(MOST_TIMELINES).chain(timelines.latest()).chain(home);
        let mut rule_sets = BTreeSet::new();
        for files in likely.filter_map(|index| self.snapshot_at(Some(index)).ok()) {
            let gitignore = |folder| leaf(files.get(&path::join(folder, ".gitignore")).ok()?);
            rule_sets
                .insert(folders.iter().map(|it| Some(gitignore(it)?.hash)).collect::<Vec<_>>());
            let named = created.iter().filter(|(path, _)| files.meta.was_uncovered(path));
            ignored.extend(named.map(|(path, _)| (*path).clone()));
        }
        let rules = Rules::load(&self.project)?.with_exceptions(present.clone());
        let texts = |hashes: Vec<Option<Hash>>| {
            let text =
                |hash: Option<Hash>| hash.and_then(|it| self.bytes(it).ok()).unwrap_or_default();
            folders
                .iter()
                .map(|folder| folder.to_string())
                .zip(hashes.into_iter().map(text))
                .collect()
        };
        for gitignores in rule_sets.into_iter().map(texts).chain([HashMap::new()]) {
            let mut judge = Judge::assuming(&rules, gitignores);
            for &(path, is_folder) in &created {
                ignored.extend(judge.exclusion_once_there(path, is_folder)?.map(|_| path.clone()));
            }
        }
        Ok(ignored)
    }

    /// Whether there is a file at `path` in a version that no anchor has.
    fn has_own_work(&self, path: &str, holders: &Holders<'_>) -> Result<bool> {
        let place = self.project.root().join(path);
        Ok(disk::look(&place)?.is_some_and(|found| match disk::kind(&found) {
            Some(Kind::Folder) => false,
            kind => !kind
                .and_then(|kind| disk::blob_hash(&place, kind))
                .is_some_and(|hash| holders.hold(path, hash)),
        }))
    }
}
