//! Looking at a project's history. A reader takes no lock and writes nothing.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::Result;
use rayon::prelude::*;

use super::fs::disk;
use super::fs::disk::Abilities;
use super::history;
use super::history::{History, Origin};
use super::project::Project;
use super::store::{Objects, OpLog, PrefetchedScanCache, ScanCache, StoreDir, state_files};
use super::worktree::Keeping;
use crate::base::environment::now_ms;
use crate::model::coverage::Rules;
use crate::model::{
    Anchor, AnchorId, Change, Comparable as _, Hash, Label, Limits, Node, PathFilter, Phase, Scan,
    Snapshot, Timelines, Uncovered, UncoveredPath, Unsealed, UsualModes, Walked, leaf, resolve,
};

pub struct Reader {
    pub project: Project,
    pub store: Option<StoreDir>,
    pub objects: Objects,
    pub history: History,
    pub origin: Origin,
    /// Set for a writer, whose surveys store what they read: the file system's time at the lock.
    pub locked_at_ns: Option<i128>,
    /// For a writer's first walk, which nearly always follows.
    pub early_memo: Mutex<Option<PrefetchedScanCache>>,
}

/// How the files stand against the current anchor.
pub struct Workspace {
    pub unsealed: Vec<Change>,
    pub cannot_hold: Vec<UncoveredPath>,
    /// Paths that stay ignored after a timetravel, although the ignore files would cover them.
    pub still_ignored: Vec<String>,
    /// Ignored files that a timetravel has replaced, and gives back on the way back.
    pub borrowed: Vec<String>,
}

impl Project {
    /// With no store, the history is empty.
    pub fn read(&self) -> Result<Reader> {
        Reader::open(self, self.store()?)
    }

    /// A short token that changes whenever history or the current anchor does.
    pub fn tip(&self) -> Result<String> {
        let Some(store) = self.store()? else { return Ok("none".to_owned()) };
        store.check_format()?;
        Ok(format!("{:016x}", disk::digest(OpLog::at(&store).token())))
    }
}

impl Reader {
    pub fn open(project: &Project, store: Option<StoreDir>) -> Result<Self> {
        store.as_ref().map_or(Ok(()), StoreDir::check_format)?;
        let objects = Objects::at(&store.as_ref().map(StoreDir::git_dir).unwrap_or_default());
        let (history, origin) =
            store.as_ref().map_or(Ok((History::default(), Origin::Cache)), |store| {
                History::load(store, &objects)
            })?;
        Ok(Self {
            project: project.clone(),
            store,
            objects,
            history,
            origin,
            locked_at_ns: None,
            early_memo: Mutex::default(),
        })
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn is_empty(&self) -> bool {
        self.history.current.is_none()
    }

    /// The anchor that the files are on.
    pub fn current(&self) -> Option<AnchorId> {
        self.history.current.map(|index| self.id_at(index))
    }

    /// Its indices are those of [`Self::id_at`] and [`Self::anchor_at`].
    pub fn timelines(&self) -> Timelines {
        self.history.timelines()
    }

    pub fn id_at(&self, index: usize) -> AnchorId {
        self.history.records[index].id
    }

    /// Fails for an anchor that has been forgotten since its id was resolved.
    pub fn index_of(&self, id: AnchorId) -> Result<usize> {
        self.history.position(id).ok_or_else(|| resolve::unknown(&id.to_string()))
    }

    pub fn read_anchor(&self, index: usize) -> Result<Anchor> {
        Ok(history::read_commit(&self.objects, self.history.records[index].commit)?.0)
    }

    /// For display: an anchor that cannot be read keeps its place, so that the rest can be shown.
    pub fn anchor_at(&self, index: usize) -> Anchor {
        let record = &self.history.records[index];
        let unreadable = || Anchor {
            id: record.id,
            label: Label {
                phase: if record.is_step { Phase::Step } else { Phase::Manual },
                speedster: "unknown".to_owned(),
                session: "unknown".to_owned(),
                ..Label::human("(unreadable)")
            },
            git: Default::default(),
            unix_ms: 0,
            order: record.order,
            revision: record.revision,
            tree: Hash::empty_tree(),
        };
        self.read_anchor(index).unwrap_or_else(|_| unreadable())
    }

    /// For each anchor and step, whether it is known to be older than `unix_ms`. None is older than
    /// one that was born before it, though a clock that was set back says so.
    pub fn sealed_before(&self, unix_ms: i64) -> Vec<bool> {
        let time_of = |index| self.read_anchor(index).ok().map(|anchor| anchor.unix_ms);
        let times: Vec<_> = (0..self.history.records.len()).into_par_iter().map(time_of).collect();
        let (present, mut follows_newer) = (unix_ms..=now_ms(), false);
        let is_older = |time: Option<i64>| {
            follows_newer |= time.is_some_and(|time| present.contains(&time));
            !follows_newer && time.is_some_and(|time| time < unix_ms)
        };
        times.into_iter().map(is_older).collect()
    }

    pub fn anchor(&self, id: AnchorId) -> Result<Anchor> {
        Ok(self.anchor_at(self.index_of(id)?))
    }

    /// For a step, the step before it or the anchor on which its turn began.
    pub fn parent(&self, id: AnchorId) -> Result<Option<AnchorId>> {
        Ok(self.history.records[self.index_of(id)?].parent().map(|parent| self.id_at(parent)))
    }

    /// The index of every step, oldest first, with that of the anchor on which it was taken.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (usize, Option<usize>)> {
        let steps =
            (0..self.history.records.len()).filter(|&index| self.history.records[index].is_step);
        steps.map(|index| (index, self.history.anchor_under(index)))
    }

    /// The files of the anchor at `index`; `None` has no files.
    pub fn snapshot_at(&self, index: Option<usize>) -> Result<Snapshot<'_>> {
        let Some(index) = index else {
            return Ok(Snapshot::empty(&self.objects, UsualModes::default()));
        };
        Snapshot::load(&self.objects, self.read_anchor(index)?.tree)
    }

    pub fn snapshot(&self, id: AnchorId) -> Result<Snapshot<'_>> {
        self.snapshot_at(Some(self.index_of(id)?))
    }

    /// What the anchor or step at `index` changed.
    pub fn changes_at(&self, index: usize, filter: &PathFilter) -> Result<Vec<Change>> {
        self.snapshot_at(self.history.records[index].parent())?
            .changes_to(&self.snapshot_at(Some(index))?, filter)
    }

    pub fn changes_between(
        &self,
        from: AnchorId,
        to: AnchorId,
        filter: &PathFilter,
    ) -> Result<Vec<Change>> {
        self.snapshot(from)?.changes_to(&self.snapshot(to)?, filter)
    }

    /// The bytes of the file or link at `path` in an anchor or, for `None`, covered on disk.
    pub fn file(&self, id: Option<AnchorId>, path: &str) -> Result<Option<Vec<u8>>> {
        match id {
            Some(id) => {
                leaf(self.snapshot(id)?.get(path)?).map(|node| self.bytes(node.hash)).transpose()
            }
            None => leaf(self.scan()?.seen(path).node())
                .map(|node| self.workspace_bytes(path, node))
                .transpose(),
        }
    }

    /// The bytes of a file or link in an anchor.
    pub fn bytes(&self, hash: Hash) -> Result<Vec<u8>> {
        self.objects.read_blob(hash)
    }

    /// The bytes of a file or link that a survey found at `path`, which a reader has not stored.
    pub fn workspace_bytes(&self, path: &str, node: Node) -> Result<Vec<u8>> {
        match disk::read(&self.project.root().join(path), node.kind) {
            Err(error) if disk::is_gone(&error) => Ok(Vec::new()),
            result => Ok(result?),
        }
    }

    pub fn workspace(&self) -> Result<Workspace> {
        let scan = self.scan()?;
        let unsealed = Unsealed::between(&self.snapshot_at(self.history.current)?, &scan)?.changes;
        let ignored = scan
            .outside
            .iter()
            .filter(|outside| outside.why == Uncovered::Ignored)
            .map(|outside| &outside.path);
        let still_ignored =
            ignored.filter(|path| scan.rules.exceptions.ignored.contains(*path)).cloned().collect();
        let cannot_hold =
            scan.outside.iter().filter(|outside| outside.why.cannot_be_held()).cloned().collect();
        let mut borrowed: Vec<_> =
            self.borrowed_files()?.into_iter().map(|(path, _)| path).collect();
        borrowed.dedup();
        Ok(Workspace { unsealed, cannot_hold, still_ignored, borrowed })
    }

    pub fn scan(&self) -> Result<Scan> {
        self.survey_beside(self.snapshot_at(self.history.current).ok().as_ref())
    }

    /// A survey to be compared with `base`, which the caller has loaded already.
    pub fn survey_beside(&self, base: Option<&Snapshot<'_>>) -> Result<Scan> {
        let base = base.filter(|_| !self.is_empty());
        let usual = base.map(|base| base.meta.usual);
        let rules = Rules::load(&self.project)?;
        let mut overrides = self.overrides()?;
        let store = self.store.as_ref().filter(|_| self.locked_at_ns.is_some());
        let has_passed =
            overrides.end_loans(|_, loan| loan.is_passing && loan.since < self.history.next_order);
        if overrides.lapse(&rules)? || has_passed {
            store.map_or(Ok(()), |store| overrides.save(store))?;
        }
        let walked = self.walk(rules.with_exceptions(overrides.exceptions), base)?;
        store.map_or(Ok(()), |store| walked.rules.safe_files.keep(self.project.root(), store))?;
        let cache = store.map(|store| store.state_file(state_files::SCAN_CACHE));
        let keeping = cache.as_ref().map(|cache| Keeping { objects: &self.objects, cache });
        walked.read(keeping, usual, self.abilities()?, &self.project.progress)
    }

    /// `earlier` taken again, with the ignored paths in `forced` as if they were covered, and the files in
    /// `lifted` as if git tracked them. It stores nothing, since they must stay out unless they are replaced.
    pub fn survey_with(
        &self,
        earlier: &Scan,
        forced: &BTreeSet<String>,
        lifted: BTreeSet<String>,
    ) -> Result<Scan> {
        let mut exceptions = earlier.rules.exceptions.clone();
        exceptions.covered.extend(forced.iter().cloned());
        let rules = Rules::load(&self.project)?.with_exceptions(exceptions).lifting(lifted);
        let walked = self.walk(rules.leaving_out(earlier.rules.excess.clone()), None)?;
        walked.read(None, Some(earlier.meta().usual), self.abilities()?, &self.project.progress)
    }

    fn walk(&self, rules: Rules, base: Option<&Snapshot<'_>>) -> Result<Walked> {
        let cache = || {
            let early = self.early_memo.lock().unwrap().take().map(PrefetchedScanCache::wait);
            let load = || {
                self.store
                    .as_ref()
                    .map(|it| ScanCache::load(&it.state_file(state_files::SCAN_CACHE)))
            };
            early.or_else(load).unwrap_or_default()
        };
        Walked::take(rules, cache, self.locked_at_ns.unwrap_or(0), Limits::PROJECT, base)
    }

    fn abilities(&self) -> Result<Abilities> {
        self.store.as_ref().map_or(Ok(Abilities::NATIVE), StoreDir::abilities)
    }
}
