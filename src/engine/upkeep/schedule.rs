//! When upkeep runs, and how much it does.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::Result;

use crate::engine::fs::disk;
use crate::engine::store::{MOST_PACKS, Objects, StoreDir, UpkeepCounters, state_files};

/// A store up to this size is repacked whole each time; a larger one weekly, or at many packs.
const SMALL_STORE_BYTES: u64 = 64 << 20;

const QUIET: Duration = Duration::from_secs(2);

const MOST_WAITS: u32 = 15;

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

/// Held for as long as one upkeep or `forget` lasts.
pub struct UpkeepLock {
    _file: File,
}

impl UpkeepLock {
    /// Waits for any other.
    pub fn acquire(dir: &StoreDir) -> Result<Self> {
        dir.check_format()?;
        let file = dir.lock_file(state_files::UPKEEP_LOCK)?;
        file.lock()?;
        Ok(Self { _file: file })
    }

    /// Empties the trash. Then, if upkeep is due and nobody else is at it, also says whether the
    /// whole store is to be repacked.
    pub fn acquire_if_due(dir: &StoreDir) -> Result<Option<(Self, bool)>> {
        dir.check_format()?;
        wait_for_quiet(dir);
        dir.empty_trash();
        let (file, counters) =
            (dir.lock_file(state_files::UPKEEP_LOCK)?, UpkeepCounters::load(dir));
        match file.try_lock() {
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Ok(()) if counters.is_due() => {}
            _ => return Ok(None),
        }
        let packs = Objects::at(&dir.git_dir()).pack_stamps().len() as u32 / 2;
        let is_whole =
            dir.size() < SMALL_STORE_BYTES || packs > MOST_PACKS || counters.is_due_whole();
        Ok(Some((Self { _file: file }, is_whole)))
    }
}
