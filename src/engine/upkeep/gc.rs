//! Keeping the store small and sound. It deletes only what it has read back from a new pack, or
//! knows that no anchor needs. The slow part, packing, runs without the lock.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::base::environment::now_ms;
use crate::base::fail_point;
use crate::base::text::count;
use crate::engine::fs::disk;
use crate::engine::history::{Reachable, Unlisted};
use crate::engine::project::Project;
use crate::engine::reader::Reader;
use crate::engine::store::{
    Backend, DAY_MS, MOST_PACKS, PruneMode, Repacker, StoreDir, Unreadable, UpkeepCounters,
    state_files,
};
use crate::engine::writer::Writer;
use crate::model::Hash;

/// The trailer that exempts a step from being dropped.
pub const KEEP: &str = "Keep";
const STEP_LIFETIME_MS: i64 = 7 * DAY_MS;
/// A store up to this size is repacked whole each time; a larger one weekly, or at many packs.
const SMALL_STORE_BYTES: u64 = 64 << 20;
const QUIET: Duration = Duration::from_secs(2);
const MOST_WAITS: u32 = 15;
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

/// What upkeep has found out about the objects.
struct Census {
    reader: Reader,
    needed: Reachable,
    lost: HashSet<Hash>,
    unlisted: Vec<Unlisted>,
}

impl Census {
    /// Unless `is_whole`, it is only of what is needed.
    fn take(project: &Project, is_whole: bool) -> Result<Self> {
        let (reader, mut needed) = (project.read()?, Reachable::default());
        if is_whole {
            reader.objects.mend_indices();
        }
        needed.add(&reader)?;
        let (lost, unlisted) = match is_whole {
            true => (needed.lost(&reader.objects), reader.unlisted(|hash| needed.has(hash))?),
            false => Default::default(),
        };
        Ok(Self { reader, needed, lost, unlisted })
    }

    fn strays(&self) -> Vec<Hash> {
        self.unlisted.iter().filter(|it| it.is_stray).map(|it| it.commit).collect()
    }
}

/// A restore is often followed by another, which emptying the trash would slow down.
fn wait_for_quiet(dir: &StoreDir) {
    let has_trash = || disk::names_in(&dir.own(state_files::TRASH)).is_ok_and(|it| !it.is_empty());
    let last_write = || dir.own(state_files::LOCK).metadata().and_then(|it| it.modified()).ok();
    let mut seen = None;
    for _ in 0..MOST_WAITS {
        if !has_trash() || std::mem::replace(&mut seen, last_write()) == seen {
            return;
        }
        std::thread::sleep(QUIET);
    }
}

/// Another process may be at it too.
fn empty_trash(dir: &StoreDir) {
    let trash = dir.own(state_files::TRASH);
    for name in disk::names_in(&trash).unwrap_or_default() {
        disk::discard(&trash.join(name)).ok();
    }
}

impl Writer {
    fn drop_old_steps(&mut self) -> Result<usize> {
        let (mut dropped, mut leads_to_kept) = (BTreeSet::new(), HashSet::new());
        let is_old = self.sealed_before(now_ms() - STEP_LIFETIME_MS);
        for (index, _) in self.steps().rev() {
            let may_go = !leads_to_kept.contains(&index)
                && is_old[index]
                && self.read_anchor(index).is_ok_and(|it| it.label.extras(KEEP).next().is_none());
            if may_go {
                dropped.insert(index);
            } else {
                leads_to_kept.extend(self.history.records[index].parent());
            }
        }
        if self.rewrite(&dropped, BTreeMap::new())? {
            self.publish()?;
        }
        Ok(dropped.len())
    }
}

impl Project {
    /// Compacts the store now, after any upkeep that is under way.
    pub fn gc(&self) -> Result<Upkeep> {
        let dir = self.store()?.ok_or_else(|| self.no_anchors())?;
        let _alone = self.exclude_upkeep(&dir)?;
        self.compact(&dir, Some(PruneMode::Spare), &HashSet::new())
    }

    /// Empties the trash, and compacts the store if that is due and nobody else is at it.
    pub fn gc_if_due(&self) -> Result<Option<Upkeep>> {
        let Some(dir) = self.store()? else { return Ok(None) };
        dir.check_format()?;
        wait_for_quiet(&dir);
        empty_trash(&dir);
        let alone = dir.lock_file(state_files::UPKEEP_LOCK)?;
        let counters = UpkeepCounters::load(&dir);
        match alone.try_lock() {
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Ok(()) if counters.is_due() => {}
            _ => return Ok(None),
        }
        let packs = self.read()?.objects.pack_stamps().len() as u32 / 2;
        let is_whole =
            dir.size() < SMALL_STORE_BYTES || packs > MOST_PACKS || counters.is_due_whole();
        let report = self.compact(&dir, is_whole.then_some(PruneMode::Spare), &HashSet::new())?;
        if report.unreadable > 0 {
            self.write_store_only()?.leave_notice(format!(
                "{} in the store cannot be read. `fp check --verify` names the anchors.",
                count(report.unreadable, "object")
            ))?;
        }
        Ok(Some(report))
    }

    pub fn exclude_upkeep(&self, dir: &StoreDir) -> Result<File> {
        dir.check_format()?;
        let lock = dir.lock_file(state_files::UPKEEP_LOCK)?;
        lock.lock()?;
        Ok(lock)
    }

    /// Without a way to `prune`, only loose objects are packed. Unless an anchor is seen to need
    /// them, `forgotten_files` go even if another cannot be read.
    pub fn compact(
        &self,
        dir: &StoreDir,
        prune: Option<PruneMode>,
        forgotten_files: &HashSet<Hash>,
    ) -> Result<Upkeep> {
        let mut report = Upkeep { bytes_before: dir.size(), ..Upkeep::default() };
        empty_trash(dir);
        {
            let mut writer = self.write_store_only()?;
            report.steps_dropped = writer.drop_old_steps()?;
            UpkeepCounters::load(dir).restarted(prune.is_some()).save(dir);
        }
        let mut census = Census::take(self, prune.is_some())?;
        if !census.lost.is_empty() || !census.strays().is_empty() {
            self.write_store_only()?.mend(&census.strays())?;
            census = Census::take(self, true)?;
        }
        let Census { reader, mut needed, lost, unlisted } = census;
        report.unreadable = lost.len();

        let objects = &reader.objects;
        let mut repacker = Repacker::new(dir, objects)?;
        let loose: HashSet<_> = objects.loose_hashes().context(Unreadable)?.into_iter().collect();
        let wanted: Vec<_> = (needed.objects.iter())
            .filter(|(hash, _)| !lost.contains(hash) && (prune.is_some() || loose.contains(hash)))
            .map(|(hash, path)| (*hash, path.as_str()))
            .collect();
        let describe = |error: anyhow::Error| format!("{error:#}");
        report.not_packed = repacker.pack_with_git(&wanted).err().map(describe);
        // Without deltas, loose objects are as good as they are until they can all be joined.
        let copied = prune.map_or(Ok(()), |_| repacker.copy(wanted.iter().map(|(hash, _)| *hash)));
        repacker.drop_copied_loose()?;
        fail_point::pass("packed");

        // A writer reuses an object without touching it, so nothing is safe to prune outside the lock.
        let writer = self.write_store_only()?;
        needed.add(&writer)?;
        // An earlier revision may be all that leads from an unreadable commit to its parent.
        let dropped = unlisted.iter().filter(|it| it.is_alone && !it.is_stray).map(|it| &it.commit);
        let condemned: HashSet<_> = dropped.chain(forgotten_files).collect();
        let is_wanted = |hash: Hash| {
            prune.is_none() || needed.has(hash) || needed.is_blind && !condemned.contains(&hash)
        };
        writer.close_objects();
        Backend::tidy(dir, &writer.history.heads())?;
        if let Some(resolve) = prune {
            let rest = repacker.old_hashes().into_iter().filter(|hash| is_wanted(*hash));
            let copied = copied.and_then(|()| repacker.copy(rest));
            let left = repacker.prune(is_wanted, resolve)?;
            let unread =
                left.first().map(|path| format!("{} cannot be read in full", path.display()));
            report.not_pruned =
                copied.err().map(describe).or(unread).or(needed.is_blind.then(|| BLIND.to_owned()));
        }
        fail_point::pass("pruned");
        let mut stamps = writer.stamps.borrow_mut();
        stamps.note_upkeep(objects, |hash| repacker.has_copied(hash) || !is_wanted(hash));
        if prune.is_some() && lost.is_empty() {
            // All that anchors need has just been read.
            stamps.lift_doubt();
        }
        stamps.save(dir, objects);
        drop(stamps);
        for name in
            disk::names_in(&dir.own_folder())?.iter().filter(|name| name.starts_with(".tmp"))
        {
            disk::discard(&dir.own_folder().join(name)).ok();
        }
        // A writer may have added up the store meanwhile.
        UpkeepCounters::load(dir).without_sum().save(dir);
        drop(writer);

        report.bytes_after = dir.size();
        self.watch_size(dir, report.bytes_after)?;
        Ok(report)
    }
}
