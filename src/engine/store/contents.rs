//! Filling and deleting a store as a whole, in steps that a kill cannot leave half done.

use std::fs;

use anyhow::{Context as _, Result};

use super::dir::StoreDir;
use super::state_files::{self, FileSpec};
use crate::base::fail_point;
use crate::engine::fs::{checksummed, disk, sync, write};

impl StoreDir {
    /// Whether it is new, or has lost its contents. Only [`Self::fill`] ends that.
    pub fn is_hollow(&self) -> Result<bool> {
        Ok(disk::look(&self.private_folder()).context("Cannot read the store")?.is_none())
    }

    /// Gives a hollow store these state files, all at once. Needs the lock.
    pub fn fill<'a>(
        &self,
        state: impl Iterator<Item = (&'static FileSpec, &'a str)>,
    ) -> Result<()> {
        let scratch = self.git_dir().join("fp.new");
        write::discard(&scratch)?;
        write::make_private_folder(&scratch)?;
        for (file, json) in state {
            write::replace(&scratch.join(file.name), &checksummed::wrap(json.as_bytes()), true)?;
        }
        fs::rename(scratch, self.private_folder())?;
        Ok(sync::one(&self.git_dir())?)
    }

    /// Deletes the store. Its contents go in one step, and its marks last, so whatever a kill leaves
    /// is a store that is not finished. Needs the lock.
    pub fn remove(&self) -> Result<()> {
        let scratch = self.own(state_files::NEW);
        write::discard(&scratch)?;
        fs::rename(self.repo().join("store"), &scratch)?;
        fail_point::pass("unmade");
        write::discard(&scratch)?;
        for (folder, kept) in [(self.top().to_owned(), "repo"), (self.repo(), ".git")] {
            for name in disk::names_in(&folder)?.iter().filter(|name| *name != kept) {
                write::discard(&folder.join(name))?;
            }
        }
        Ok(write::discard(self.top())?)
    }
}
