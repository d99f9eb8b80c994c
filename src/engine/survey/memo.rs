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

    /// Loads it on another core, while the next walk is being prepared.
    pub fn load_aside(file: SideFile) -> mpsc::Receiver<Self> {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(Self::load(&file))));
        receiver
    }
}
