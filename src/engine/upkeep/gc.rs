//! Keeping the store small and sound. It deletes only what it has read back from a new pack, or
//! knows that no anchor needs. All that is slow runs without the lock.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::net::Net;
use crate::base::environment::{DAY_MS, now_ms};
use crate::base::fail_point;
use crate::engine::fs::write;
use crate::engine::history::{HistoryEditor, Reachable, Unlisted, load_history, unlisted};
use crate::engine::project::Project;
use crate::engine::seal::ScanWriter;
use crate::engine::spare::SparePruning;
use crate::engine::store::{
    Backend, LockedStore, Objects, PruneMode, Repacker, StoreDir, UpkeepCounters, state_files,
};
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::Unreadable;
use crate::model::anchors::{AnchorId, History, KEEP};
use crate::model::files::Hash;

const STEP_LIFETIME_MS: i64 = 7 * DAY_MS;
const BLIND: &str = "an anchor cannot be read in full, so whatever it may need is kept";

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upkeep {
    pub bytes_before: u64,
    pub bytes_after: u64,
    pub steps_dropped: usize,
    /// Why git could not pack the objects, which is what makes deltas of them.
    pub not_packed: Option<String>,
    /// Why objects that no anchor needs may still be in the store.
    pub not_pruned: Option<String>,
    /// How many objects that anchors need cannot be read.
    pub unreadable: usize,
}

/// Reads every commit, so it is for a reader.
pub fn old_steps(history: &History) -> HashSet<AnchorId> {
    let (mut old, mut leads_to_kept) = (HashSet::new(), HashSet::new());
    let is_old = history.sealed_before(now_ms() - STEP_LIFETIME_MS, now_ms());
    for index in (0..history.records.len()).rev().filter(|&it| history.records[it].is_step) {
        let may_go = !leads_to_kept.contains(&index)
            && is_old[index]
            && history.read_anchor(index).is_ok_and(|it| it.label.extras(KEEP).next().is_none());
        if may_go {
            old.insert(history.id_at(index));
        } else {
            leads_to_kept.extend(history.records[index].parent());
        }
    }
    old
}

/// One of the `old` that has become an anchor since then stays.
pub fn drop_steps(editor: &mut HistoryEditor<'_>, old: &HashSet<AnchorId>) -> Result<usize> {
    let records = &editor.history.records;
    let goes = |&index: &usize| records[index].is_step && old.contains(&records[index].id);
    let dropped: BTreeSet<_> = (0..records.len()).filter(goes).collect();
    if editor.rewrite(&dropped, BTreeMap::new())? {
        editor.publish()?;
    }
    Ok(dropped.len())
}

/// Takes `strays` back into the history, and stores again each object that cannot be read and that
/// the project still has.
pub fn mend_objects(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    strays: &[Hash],
) -> Result<()> {
    if !strays.is_empty() {
        editor.adopt(strays)?;
    }
    let (history, store) = (&*editor.history, editor.store);
    let store_again = || {
        let (scanner, base) = (Scanner::new(project)?, history.snapshot_at(history.current).ok());
        let scan = scanner.scan_into(store, history, base.as_ref(), Dirty::Everything)?;
        ScanWriter { store, scanner: &scanner, scan: &scan, adjust: &|_| Ok(()) }.write_afresh()
    };
    // A project that cannot be scanned is no reason to do without upkeep.
    store_again().ok();
    Ok(())
}

/// The objects that must stay.
struct Wanted {
    needed: Reachable,
    /// Unless an anchor is seen to need them, these go even if another cannot be read.
    condemned: HashSet<Hash>,
}

impl Wanted {
    fn has(&self, hash: Hash) -> bool {
        self.needed.has(hash) || self.needed.is_blind && !self.condemned.contains(&hash)
    }
}

/// One compaction: what it has found out about the objects, and has copied of them.
pub struct Compaction {
    /// Without one, only loose objects are packed.
    mode: Option<PruneMode>,
    objects: Arc<Objects>,
    repacker: Repacker,
    wanted: Wanted,
    pub lost: HashSet<Hash>,
    unlisted: Vec<Unlisted>,
    copied: Result<()>,
}

impl Compaction {
    /// Needs no lock. Without a `mode`, it looks only at what is needed.
    pub fn begin(
        dir: &StoreDir,
        mode: Option<PruneMode>,
        forgotten_files: &HashSet<Hash>,
    ) -> Result<Self> {
        let objects = Arc::new(Objects::at(&dir.git_dir()));
        let (history, mut needed) = (load_history(dir, &objects)?.0, Reachable::default());
        if mode.is_some() {
            objects.mend_indices();
        }
        needed.add(dir, &history)?;
        let (lost, unlisted): (_, Vec<_>) = match mode {
            Some(_) => {
                (needed.lost(&objects), unlisted(dir, &objects, &history, |hash| needed.has(hash))?)
            }
            None => Default::default(),
        };
        let repacker = Repacker::new(dir.clone(), objects.clone())?;
        // An earlier revision may be all that leads from an unreadable commit to its parent.
        let dropped = unlisted.iter().filter(|it| it.is_alone && !it.is_stray).map(|it| &it.commit);
        let wanted =
            Wanted { needed, condemned: dropped.chain(forgotten_files).copied().collect() };
        Ok(Self { mode, objects, repacker, wanted, lost, unlisted, copied: Ok(()) })
    }

    pub fn strays(&self) -> Vec<Hash> {
        self.unlisted.iter().filter(|it| it.is_stray).map(|it| it.commit).collect()
    }

    /// The slow part, which needs no lock.
    pub fn pack(&mut self, report: &mut Upkeep) -> Result<()> {
        let Self { mode, objects, repacker, wanted: Wanted { needed, .. }, lost, copied, .. } =
            self;
        report.unreadable = lost.len();
        let loose: HashSet<_> = objects.loose_hashes().context(Unreadable)?.into_iter().collect();
        let wanted: Vec<_> = (needed.objects.iter())
            .filter(|(hash, _)| !lost.contains(hash) && (mode.is_some() || loose.contains(hash)))
            .map(|(hash, path)| (*hash, path.as_str()))
            .collect();

        report.not_packed = repacker.pack_with_git(&wanted).err().map(describe);
        // Without deltas, loose objects are as good as they are until they can all be joined.
        *copied = mode.map_or(Ok(()), |_| repacker.copy(wanted.iter().map(|(hash, _)| *hash)));
        repacker.drop_copied_loose()?;
        fail_point::pass("packed");
        Ok(())
    }

    /// Takes in what has been sealed meanwhile, so that little is left to do under the lock.
    pub fn catch_up(&mut self, dir: &StoreDir) -> Result<()> {
        self.wanted.needed.add(dir, &load_history(dir, &self.objects)?.0)?;
        if self.mode.is_some() {
            self.repacker.take_stock();
            self.copy_the_rest();
        }
        Ok(())
    }

    /// Whatever has turned out to be wanted, and is only in an old pack.
    fn copy_the_rest(&mut self) {
        let mut rest = self.repacker.uncopied();
        rest.retain(|hash| self.wanted.has(*hash));
        if self.copied.is_ok() {
            self.copied = self.repacker.copy(rest.into_iter());
        }
    }

    /// A writer reuses an object without touching it, so nothing is safe to prune outside the lock.
    pub fn prune(
        mut self,
        store: &LockedStore,
        history: &History,
        net: &Net,
        report: &mut Upkeep,
    ) -> Result<Aftermath> {
        let dir = &store.dir;
        self.wanted.needed.add(dir, history)?;
        store.close_objects();
        let heads = [history.heads(), history.unsynced.clone()].concat();
        let (refs, mut remains) = (Backend::keep_only(dir, &heads)?, Vec::new());
        Backend::tidy(dir)?;
        if let Some(mode) = self.mode {
            self.copy_the_rest();
            let pruned = self.repacker.prune(|hash| self.wanted.has(hash), mode)?;
            let unread =
                pruned.left.first().map(|it| format!("{} cannot be read in full", it.display()));
            let failure = self.copied.as_ref().err().map(|error| format!("{error:#}"));
            report.not_pruned =
                failure.or(unread).or(self.wanted.needed.is_blind.then(|| BLIND.to_owned()));
            remains = pruned.remains;
        }
        fail_point::pass("pruned");
        let mut stamps = store.stamps.borrow_mut();
        let is_gone =
            |hash| self.repacker.has_copied(hash) || self.mode.is_some() && !self.wanted.has(hash);
        stamps.note_upkeep(&self.objects, is_gone);
        if self.mode.is_some() && self.lost.is_empty() {
            // All that anchors need has just been read.
            stamps.lift_doubt();
        }
        stamps.save(dir, &self.objects);

        dir.discard_unfinished()?;
        // A writer may have added up the store meanwhile.
        UpkeepCounters::load(dir).without_sum().save(dir);
        let spare = net.spare().map(|spare| spare.begin_pruning(dir));
        let locked_at = dir.own(state_files::LOCK).metadata()?.modified()?;
        Ok(Aftermath { compaction: self, locked_at, refs, _remains: remains, spare })
    }
}

/// What is left to delete once the lock is free again.
pub struct Aftermath {
    compaction: Compaction,
    /// By the file system's clock.
    locked_at: SystemTime,
    refs: Vec<PathBuf>,
    _remains: Vec<File>,
    spare: Option<Result<SparePruning>>,
}

impl Aftermath {
    pub fn clear_away(self, dir: &StoreDir, report: &mut Upkeep) -> Result<()> {
        self.refs.iter().try_for_each(|file| write::discard(file))?;
        // A writer may have reset the table meanwhile. What is left goes next time.
        Backend::drop_old_metadata(dir, self.locked_at).ok();
        let Compaction { mode, repacker, wanted, lost, .. } = &self.compaction;
        let sound =
            wanted.needed.objects.iter().map(|(hash, _)| *hash).filter(|it| !lost.contains(it));
        let prune = |spare: SparePruning| match mode {
            Some(PruneMode::Purge) => spare.prune(sound, true),
            // What the store has lost, the spare may give back another day.
            Some(PruneMode::Spare) if lost.is_empty() => spare.prune(sound, false),
            _ => spare.drop_packed(|hash| repacker.has_copied(hash)),
        };
        let spare_pruned = self.spare.map_or(Ok(()), |spare| prune(spare?));
        if *mode == Some(PruneMode::Purge) {
            let why = spare_pruned.err().map(|error| format!("in the spare: {error:#}"));
            report.not_pruned = report.not_pruned.take().or(why);
        }
        Ok(())
    }
}

fn describe(error: anyhow::Error) -> String {
    format!("{error:#}")
}
