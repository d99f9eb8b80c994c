//! Keeping the store small. The slow part, packing, runs without the lock; only deleting needs it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, File, TryLockError};

use anyhow::Result;
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::node::leaf;
use super::path::PathFilter;
use super::project::Project;
use super::reader::Reader;
use super::store::{Backend, Repacker, StoreDir};
use super::writer::Writer;
use super::{disk, fail_point};
use crate::environment::now_ms;
use crate::text::inert;

/// The trailer that exempts a step from being dropped.
pub const KEEP: &str = "Keep";
const LEDGER: &str = "upkeep";
const SIZE_NOTICE: &str = "size-notice";
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
const STEP_LIFETIME_MS: i64 = 7 * DAY_MS;
const DUE_AFTER_WRITES: u32 = 400;
const DUE_AFTER_BYTES: u64 = 512 << 20;
/// A store up to this size is repacked whole each time; a larger one weekly, or at this many packs.
const SMALL_STORE_BYTES: u64 = 64 << 20;
const MOST_PACKS: usize = 50;
const NOTABLE_BYTES: u64 = 2 << 30;
/// Each write leaves small files, which take long to add up. So the sum is kept, and holds for this much.
const SUM_HOLDS_WRITES: u32 = 20;
const SUM_HOLDS_BYTES: u64 = 1 << 20;

/// What has been written since upkeep last ran.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    writes: u32,
    bytes: u64,
    ran_ms: i64,
    ran_whole_ms: i64,
    told_size: bool,
    sum: Option<Sum>,
}

/// The store's size on disk when the ledger stood at `at_bytes`.
#[derive(Serialize, Deserialize)]
struct Sum {
    size: u64,
    at_bytes: u64,
}

impl Ledger {
    fn load(dir: &StoreDir) -> Self {
        dir.side_file(LEDGER).load().unwrap_or_else(|| Self {
            ran_ms: now_ms(),
            ran_whole_ms: now_ms(),
            ..Self::default()
        })
    }

    fn is_due(&self) -> bool {
        self.writes >= DUE_AFTER_WRITES
            || self.bytes >= DUE_AFTER_BYTES
            || now_ms() - self.ran_ms > DAY_MS
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upkeep {
    pub bytes_before: u64,
    pub bytes_after: u64,
    pub steps_dropped: usize,
    /// Why objects could not be packed and pruned, if they could not.
    pub not_packed: Option<String>,
}

impl Writer {
    /// Counts a write towards the next upkeep.
    pub(super) fn note_write(&mut self) {
        let mut ledger = Ledger::load(&self.dir);
        ledger.writes += 1;
        ledger.bytes += self.objects.take_bytes_written();
        if ledger.writes.is_multiple_of(SUM_HOLDS_WRITES) {
            ledger.sum = Some(Sum { size: self.dir.size(), at_bytes: ledger.bytes });
        }
        self.upkeep_is_due = ledger.is_due();
        self.dir.side_file(LEDGER).save(&ledger).ok();
    }

    fn drop_old_steps(&mut self) -> Result<usize> {
        let mut dropped = BTreeSet::new();
        let mut leads_to_kept = HashSet::new();
        for (index, record) in
            self.history.records.iter().enumerate().rev().filter(|(_, record)| record.is_step)
        {
            let step = self.anchor_at(index);
            if leads_to_kept.contains(&index)
                || now_ms() - step.unix_ms <= STEP_LIFETIME_MS
                || step.label.extras(KEEP).next().is_some()
            {
                leads_to_kept.extend(record.parent());
            } else {
                dropped.insert(index);
            }
        }
        if !dropped.is_empty() {
            self.rewrite(&dropped, BTreeMap::new(), false)?;
            self.publish()?;
        }
        Ok(dropped.len())
    }

    /// Lets go of every pack, which Windows will not delete while it is mapped.
    fn close_objects(&self) {
        self.backend.take();
        self.objects.close();
    }
}

impl Project {
    /// What the store takes on disk, less perhaps the last few small anchors.
    pub fn store_size(&self) -> u64 {
        let Some(dir) = self.store() else { return 0 };
        let Ledger { sum, bytes, .. } = Ledger::load(&dir);
        let holds = |sum: &Sum| bytes < sum.at_bytes + SUM_HOLDS_BYTES;
        sum.filter(holds).map_or_else(|| dir.size(), |sum| sum.size)
    }

    /// Compacts the store now, after any upkeep that is under way.
    pub fn gc(&self) -> Result<Upkeep> {
        let dir = self.store().ok_or_else(|| self.no_anchors())?;
        let _alone = self.exclude_upkeep(&dir)?;
        self.compact(&dir, true)
    }

    /// Compacts the store if that is due and nobody else is at it.
    pub fn gc_if_due(&self) -> Result<Option<Upkeep>> {
        let Some(dir) = self.store() else { return Ok(None) };
        let alone = dir.lock_file("upkeep.lock")?;
        let is_taken = matches!(alone.try_lock(), Err(TryLockError::WouldBlock));
        let ledger = Ledger::load(&dir);
        if is_taken || !ledger.is_due() {
            return Ok(None);
        }
        let is_small = dir.size() < SMALL_STORE_BYTES;
        let whole = is_small
            || Repacker::new(&dir, true).packs().len() > MOST_PACKS
            || now_ms() - ledger.ran_whole_ms > 7 * DAY_MS;
        self.compact(&dir, whole).map(Some)
    }

    pub(super) fn exclude_upkeep(&self, dir: &StoreDir) -> Result<File> {
        dir.check_format()?;
        let lock = dir.lock_file("upkeep.lock")?;
        lock.lock()?;
        Ok(lock)
    }

    /// Unless `whole`, loose objects are packed and nothing is pruned.
    pub(super) fn compact(&self, dir: &StoreDir, whole: bool) -> Result<Upkeep> {
        let mut report = Upkeep { bytes_before: dir.size(), ..Upkeep::default() };
        let heads = {
            let mut writer = self.write_store_only()?;
            report.steps_dropped = writer.drop_old_steps()?;
            let ledger = Ledger::load(dir);
            let ran_whole_ms = if whole { now_ms() } else { ledger.ran_whole_ms };
            dir.side_file(LEDGER).save(&Ledger {
                writes: 0,
                bytes: 0,
                ran_ms: now_ms(),
                ran_whole_ms,
                sum: None,
                ..ledger
            })?;
            writer.history.heads()
        };
        let mut repacker = Repacker::new(dir, whole);
        let mut packed = repacker.pack(&heads, &[]).and_then(|()| repacker.drop_packed_loose());
        fail_point::pass("packed");

        let writer = self.write_store_only()?;
        let heads_now = writer.history.heads();
        writer.close_objects();
        // jj-lib reuses an object without touching it, so nothing is safe to prune outside the lock.
        if whole {
            packed = packed
                .and_then(|()| repacker.pack(&heads_now, &heads))
                .and_then(|()| repacker.prune());
        }
        fail_point::pass("pruned");
        let trash = dir.own("trash");
        Backend::tidy(dir, &heads_now)?;
        for entry in fs::read_dir(dir.own(""))?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(".tmp"))
        {
            disk::discard(&entry.path()).ok();
        }
        // A writer may have added up the store meanwhile. A full disk must not keep the trash.
        dir.side_file(LEDGER).save(&Ledger { sum: None, ..Ledger::load(dir) }).ok();
        drop(writer);
        disk::discard(&trash)?;

        report.not_packed = packed.err().map(|error| format!("{error:#}"));
        report.bytes_after = dir.size();
        self.watch_size(dir, report.bytes_after)?;
        Ok(report)
    }

    fn watch_size(&self, dir: &StoreDir, bytes: u64) -> Result<()> {
        let is_large = bytes > NOTABLE_BYTES;
        if is_large == Ledger::load(dir).told_size {
            return Ok(());
        }
        if is_large {
            dir.side_file(SIZE_NOTICE).save(&self.read()?.size_notice(bytes))?;
        }
        dir.side_file(LEDGER).save(&Ledger { told_size: is_large, ..Ledger::load(dir) })
    }
}

impl Writer {
    /// The message that the store has grown large. It is handed out once.
    pub fn take_size_notice(&self) -> Option<String> {
        let file = self.dir.side_file(SIZE_NOTICE);
        file.load().filter(|_| file.remove().is_ok())
    }
}

impl Reader {
    fn size_notice(&self, bytes: u64) -> String {
        let mut counted = HashSet::new();
        let mut by_path: HashMap<String, u64> = HashMap::new();
        for change in (0..self.history.records.len())
            .flat_map(|index| self.changes_at(index, &PathFilter::default()).unwrap_or_default())
        {
            if let Some(node) = leaf(change.after).filter(|node| counted.insert(node.hash)) {
                let top = change.path.split_inclusive('/').take(2).collect();
                *by_path.entry(top).or_default() += self.objects.size_of(node.hash);
            }
        }
        let mut largest: Vec<_> = by_path.into_iter().collect();
        largest.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        let most = largest.first().map_or(0, |(_, bytes)| *bytes);
        largest.retain(|(_, bytes)| *bytes >= most / 20);
        let causes: Vec<_> = largest
            .iter()
            .take(3)
            .map(|(path, bytes)| format!("{} ({})", inert(path), ByteSize(*bytes)))
            .collect();
        format!(
            "fp's store has grown to {}, mostly from {}. List such paths in `.fp/ignore` to stop it, and run `fp forget --path PATH` to get the space back.",
            ByteSize(bytes),
            causes.join(", ")
        )
    }
}
