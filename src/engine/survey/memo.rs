//! The last walk, as it is read back from the store.

use std::sync::mpsc;

use super::Folder;
use crate::engine::store::SideFile;

/// Without a file, or with a damaged one, nothing is remembered.
#[derive(Default)]
pub struct Memo(pub(super) Folder);

impl Memo {
    pub fn load(file: &SideFile) -> Self {
        Self(file.load_cache().unwrap_or_default())
    }
}

/// A memo that another core loads while the next walk is being prepared.
pub struct EarlyMemo(mpsc::Receiver<Memo>);

impl EarlyMemo {
    pub fn load(file: SideFile) -> Self {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(Memo::load(&file))));
        Self(receiver)
    }

    pub fn wait(self) -> Memo {
        // There may be no other thread to take the job.
        while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        self.0.recv().unwrap_or_default()
    }
}
