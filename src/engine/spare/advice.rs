//! What to tell the user about a spare whose store is gone.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::data_folder::DataFolder;
use super::expiry::note_vanished;
use super::record::{Fate, Spare, Told, id_in};
use crate::base::text::quoted_path;
use crate::engine::fs::disk;
use crate::engine::store::{LockedStore, StoreDir};

/// For a store that has just got its identity: says once where the history of the last one in its
/// place is.
pub fn tell_of_earlier(root: &Path, store: &LockedStore) -> Result<()> {
    let own = id_in(&store.dir)?;
    for mut spare in DataFolder::of_user()?.recoverable()? {
        if spare.root() == root && Some(spare.id) != own && spare.record.told != Told::Yes {
            store
                .notices
                .leave(format!("A new history starts here. {}", spare.how_to_get_back()))?;
            note_vanished(&mut spare, Told::Yes)?;
        }
    }
    Ok(())
}

impl Spare {
    /// That it is gone, and the commands for that.
    pub fn how_to_get_back(&self) -> String {
        let root = quoted_path(self.root());
        let what = if self.root().is_dir() { "The store that was in" } else { "The folder" };
        format!(
            "{what} {} is gone, but fp has a spare of its history and files.\nTo get them back: {}\nTo delete them: fp recover --forget {root}",
            self.root().display(),
            self.recover_command()
        )
    }

    pub fn recover_command(&self) -> String {
        let root = quoted_path(self.root());
        let is_empty = || disk::names_in(self.root()).is_ok_and(|names| names.is_empty());
        let is_as_left =
            || self.is_same_folder() && matches!(StoreDir::find(self.root()), Ok(None));
        match self.fate() {
            Fate::Living => format!("fp recover {root}"),
            Fate::Gone if is_empty() || is_as_left() => format!("fp recover {root}"),
            Fate::Gone => format!("fp recover {root} --to {}", quoted_path(&self.free_place())),
            Fate::OutOfReach => format!("fp recover {root} --to DIR"),
        }
    }

    /// A folder beside its root that does not exist, to suggest.
    fn free_place(&self) -> PathBuf {
        let place = |number: u32| {
            let mut name = self.root().as_os_str().to_owned();
            name.push(if number == 1 {
                "-recovered".to_owned()
            } else {
                format!("-recovered-{number}")
            });
            PathBuf::from(name)
        };
        (1..).map(place).find(|place| place.symlink_metadata().is_err()).expect("one is free")
    }
}
