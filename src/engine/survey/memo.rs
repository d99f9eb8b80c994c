//! The last walk, which is read back on another core while the next one is being prepared.

use std::sync::{Once, mpsc};

use super::Folder;
use crate::engine::store::SideFile;

/// Folders can nest 2,000 deep, and all that handles them recurses.
const STACK_BYTES: usize = 64 << 20;

pub struct Memo(mpsc::Receiver<Option<Folder>>);

impl Memo {
    /// Without a file, or with a damaged one, nothing is remembered.
    pub fn load(file: Option<SideFile>) -> Self {
        static THREADS: Once = Once::new();
        THREADS.call_once(|| {
            drop(rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global())
        });
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(file.and_then(|file| file.load_cache()))));
        Self(receiver)
    }

    pub(super) fn take(self) -> Folder {
        self.0.recv().ok().flatten().unwrap_or_default()
    }
}
