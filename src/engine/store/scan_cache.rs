//! The last scan, as it is read back from the store.

use super::dir::StoreDir;
use super::objects::stamp_of;
use super::state_files;
use crate::model::scan::ScannedFolder;

/// Without a file, or with a damaged one, nothing is remembered.
pub fn load_scan_cache(dir: &StoreDir) -> ScannedFolder {
    dir.state_file(state_files::SCAN_CACHE).load_cache().unwrap_or_default()
}

/// Whether loading it takes longer than starting a thread.
pub(super) fn is_scan_cache_large(dir: &StoreDir) -> bool {
    stamp_of(&dir.own(state_files::SCAN_CACHE)).is_some_and(|(size, _)| size > 32 << 10)
}
