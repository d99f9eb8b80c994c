//! What has been written since upkeep last ran, and so when it is due.

use serde::{Deserialize, Serialize};

use super::dir::StoreDir;
use super::objects::Objects;
use super::state_files;
use crate::base::environment::{DAY_MS, now_ms};

const DUE_AFTER_WRITES: u32 = 400;
const DUE_AFTER_BYTES: u64 = 512 << 20;
pub const MOST_PACKS: u32 = 50;
/// Each write leaves small files, which take long to add up. So the sum is kept, and holds for this much.
const SUM_HOLDS_WRITES: u32 = 20;
const SUM_HOLDS_BYTES: u64 = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct UpkeepCounters {
    writes: u32,
    /// Those that were published along with another write.
    steps: u32,
    bytes: u64,
    packs: u32,
    ran_ms: i64,
    ran_whole_ms: i64,
    pub told_size: bool,
    sum: Option<Sum>,
}

/// The store's size on disk when the count stood at `at_bytes`.
#[derive(Serialize, Deserialize)]
struct Sum {
    size: u64,
    at_bytes: u64,
}

/// In either direction, since the clock may have been set back.
fn is_days_from(then_ms: i64, days: i64) -> bool {
    (now_ms() - then_ms).abs() > days * DAY_MS
}

impl UpkeepCounters {
    pub fn load(dir: &StoreDir) -> Self {
        let fresh = || Self { ran_ms: now_ms(), ran_whole_ms: now_ms(), ..Self::default() };
        dir.state_file(state_files::UPKEEP).load_cache().unwrap_or_else(fresh)
    }

    /// Even on a full disk, upkeep must go on.
    pub fn save(&self, dir: &StoreDir) {
        dir.state_file(state_files::UPKEEP).save_cache(self).ok();
    }

    pub fn is_due(&self) -> bool {
        self.writes + self.steps >= DUE_AFTER_WRITES
            || self.bytes >= DUE_AFTER_BYTES
            || self.packs > MOST_PACKS
            || is_days_from(self.ran_ms, 1)
    }

    pub fn is_due_whole(&self) -> bool {
        is_days_from(self.ran_whole_ms, 7)
    }

    pub fn restarted(self, is_whole: bool) -> Self {
        let ran_whole_ms = if is_whole { now_ms() } else { self.ran_whole_ms };
        Self { ran_ms: now_ms(), ran_whole_ms, told_size: self.told_size, ..Self::default() }
    }

    pub fn without_sum(self) -> Self {
        Self { sum: None, ..self }
    }

    /// Counts a write towards the next upkeep, and says whether that is due.
    pub fn note_write(dir: &StoreDir, objects: &Objects, steps: usize) -> bool {
        let (mut counters, (bytes, packs)) = (Self::load(dir), objects.take_written());
        counters.writes += 1;
        counters.steps += steps as u32;
        counters.bytes += bytes;
        counters.packs += packs;
        if counters.writes.is_multiple_of(SUM_HOLDS_WRITES) {
            counters.sum = Some(Sum { size: dir.size(), at_bytes: counters.bytes });
        }
        counters.save(dir);
        counters.is_due()
    }

    /// What the store takes on disk, less perhaps the last few small anchors.
    pub fn store_size(dir: &StoreDir) -> u64 {
        let Self { sum, bytes, .. } = Self::load(dir);
        let holds = |sum: &Sum| bytes < sum.at_bytes + SUM_HOLDS_BYTES;
        sum.filter(holds).map_or_else(|| dir.size(), |sum| sum.size)
    }
}
