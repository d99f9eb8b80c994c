//! Keeping the store small and sound. It deletes only what it has read back from a new pack, or
//! knows that no anchor needs. The slow part, packing, runs without the lock.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::net::Net;
use crate::base::environment::{DAY_MS, now_ms};
use crate::base::fail_point;
use crate::engine::history::{HistoryEditor, Reachable, Unlisted, load_history, unlisted};
use crate::engine::project::Project;
use crate::engine::seal::ScanWriter;
use crate::engine::store::{
    Backend, LockedStore, Objects, PruneMode, Repacker, StoreDir, UpkeepCounters,
};
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::Unreadable;
use crate::model::anchors::{History, KEEP};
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

pub fn drop_old_steps(editor: &mut HistoryEditor<'_>) -> Result<usize> {
    let history = &*editor.history;
    let (mut dropped, mut leads_to_kept) = (BTreeSet::new(), HashSet::new());
    let is_old = history.sealed_before(now_ms() - STEP_LIFETIME_MS, now_ms());
    for (index, _) in history.steps().rev() {
        let may_go = !leads_to_kept.contains(&index)
            && is_old[index]
            && history.read_anchor(index).is_ok_and(|it| it.label.extras(KEEP).next().is_none());
        if may_go {
            dropped.insert(index);
        } else {
            leads_to_kept.extend(history.records[index].parent());
        }
    }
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
        ScanWriter { store, scanner: &scanner, scan: &scan, adjust: &|_| () }.write_afresh()
    };
    // A project that cannot be scanned is no reason to do without upkeep.
    store_again().ok();
    Ok(())
}

/// One compaction: what it has found out about the objects, and has copied of them.
pub struct Compaction {
    /// Without one, only loose objects are packed.
    mode: Option<PruneMode>,
    objects: Arc<Objects>,
    repacker: Repacker,
    needed: Reachable,
    pub lost: HashSet<Hash>,
    unlisted: Vec<Unlisted>,
    copied: Result<()>,
}

impl Compaction {
    /// Needs no lock. Without a `mode`, it looks only at what is needed.
    pub fn begin(dir: &StoreDir, mode: Option<PruneMode>) -> Result<Self> {
        let objects = Arc::new(Objects::at(&dir.git_dir()));
        let (history, mut needed) = (load_history(dir, &objects)?.0, Reachable::default());
        if mode.is_some() {
            objects.mend_indices();
        }
        needed.add(dir, &history)?;
        let (lost, unlisted) = match mode {
            Some(_) => {
                (needed.lost(&objects), unlisted(dir, &objects, &history, |hash| needed.has(hash))?)
            }
            None => Default::default(),
        };
        let repacker = Repacker::new(dir.clone(), objects.clone())?;
        Ok(Self { mode, objects, repacker, needed, lost, unlisted, copied: Ok(()) })
    }

    pub fn strays(&self) -> Vec<Hash> {
        self.unlisted.iter().filter(|it| it.is_stray).map(|it| it.commit).collect()
    }

    /// The slow part, which needs no lock.
    pub fn pack(&mut self, report: &mut Upkeep) -> Result<()> {
        let Self { mode, objects, repacker, needed, lost, copied, .. } = self;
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

    /// A writer reuses an object without touching it, so nothing is safe to prune outside the lock.
    /// Unless an anchor is seen to need them, `forgotten_files` go even if another cannot be read.
    pub fn prune(
        self,
        store: &LockedStore,
        history: &History,
        net: &Net,
        forgotten_files: &HashSet<Hash>,
        report: &mut Upkeep,
    ) -> Result<()> {
        let Self { mode, objects, mut repacker, mut needed, lost, unlisted, copied } = self;
        let (dir, objects) = (&store.dir, &*objects);
        needed.add(dir, history)?;
        // An earlier revision may be all that leads from an unreadable commit to its parent.
        let dropped = unlisted.iter().filter(|it| it.is_alone && !it.is_stray).map(|it| &it.commit);
        let condemned: HashSet<_> = dropped.chain(forgotten_files).collect();
        let is_wanted = |hash: Hash| {
            mode.is_none() || needed.has(hash) || needed.is_blind && !condemned.contains(&hash)
        };
        store.close_objects();
        Backend::tidy(dir, &history.heads())?;
        if let Some(mode) = mode {
            let rest = repacker.old_hashes().into_iter().filter(|hash| is_wanted(*hash));
            let copied = copied.and_then(|()| repacker.copy(rest));
            let left = repacker.prune(is_wanted, mode)?;
            let unread =
                left.first().map(|path| format!("{} cannot be read in full", path.display()));
            report.not_pruned =
                copied.err().map(describe).or(unread).or(needed.is_blind.then(|| BLIND.to_owned()));
        }
        fail_point::pass("pruned");
        let sound = needed.objects.iter().map(|(hash, _)| *hash).filter(|it| !lost.contains(it));
        let spare_pruned = net.spare().map_or(Ok(()), |spare| match mode {
            Some(PruneMode::Purge) => spare.prune(store, sound, true),
            // What the store has lost, the spare may give back another day.
            Some(PruneMode::Spare) if lost.is_empty() => spare.prune(store, sound, false),
            _ => spare.drop_packed(|hash| repacker.has_copied(hash)),
        });
        if mode == Some(PruneMode::Purge) {
            let why = spare_pruned.err().map(|error| format!("in the spare: {error:#}"));
            report.not_pruned = report.not_pruned.take().or(why);
        }
        let mut stamps = store.stamps.borrow_mut();
        stamps.note_upkeep(objects, |hash| repacker.has_copied(hash) || !is_wanted(hash));
        if mode.is_some() && lost.is_empty() {
            // All that anchors need has just been read.
            stamps.lift_doubt();
        }
        stamps.save(dir, objects);

        dir.discard_unfinished()?;
        // A writer may have added up the store meanwhile.
        UpkeepCounters::load(dir).without_sum().save(dir);
        Ok(())
    }
}

fn describe(error: anyhow::Error) -> String {
    format!("{error:#}")
}
