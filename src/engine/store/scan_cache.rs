//! The last walk, as it is read back from the store.

use std::sync::mpsc;

use super::state_io::StateFile;
use crate::model::ScannedFolder;

/// Without a file, or with a damaged one, nothing is remembered.
#[derive(Default)]
pub struct ScanCache(pub ScannedFolder);

impl ScanCache {
    pub fn load(file: &StateFile) -> Self {
        Self(file.load_cache().unwrap_or_default())
    }
}

/// A memo that another core loads while the next walk is being prepared.
pub struct PrefetchedScanCache(mpsc::Receiver<ScanCache>);

impl PrefetchedScanCache {
    pub fn load(file: StateFile) -> Self {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(ScanCache::load(&file))));
        Self(receiver)
    }

    pub fn wait(self) -> ScanCache {
        // There may be no other thread to take the job.
        while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        self.0.recv().unwrap_or_default()
    }
}
