//! The last scan, as it is read back from the store.

use std::sync::mpsc;

use super::dir::StoreDir;
use super::state_files;
use crate::model::scan::ScannedFolder;

/// Without a file, or with a damaged one, nothing is remembered.
pub fn load_scan_cache(dir: &StoreDir) -> ScannedFolder {
    dir.state_file(state_files::SCAN_CACHE).load_cache().unwrap_or_default()
}

/// One that another core loads while the next scan is being prepared.
pub struct PrefetchedScanCache(mpsc::Receiver<ScannedFolder>);

impl PrefetchedScanCache {
    pub fn start(dir: StoreDir) -> Self {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(load_scan_cache(&dir))));
        Self(receiver)
    }

    pub fn wait(self) -> ScannedFolder {
        // There may be no other thread to take the job.
        while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        self.0.recv().unwrap_or_default()
    }
}
