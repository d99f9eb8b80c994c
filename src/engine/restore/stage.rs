//! Before the project is touched: proving that the store has what will be replaced, and writing
//! what replaces it into a private folder.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher as _, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;

use super::keeper::Keeper;
use crate::base::fail_point;
use crate::base::progress::Progress;
use crate::engine::fs::{disk, sync, write};
use crate::model::files::{Abilities, Change, Hash, Kind, Node, leaf, path};
use crate::model::restore::LeftAlone;

pub const CHANGED: &str = "it changed while fp was working, and was kept";
/// Its owner can list, enter and change a folder with these bits.
pub const OPEN: u32 = 0o700;
const SPENT: &str = "spent";
/// Freeing the blocks of this many files takes long enough to be left to the background.
const WORTH_DEFERRING: usize = 500;

pub struct Staging<'a> {
    pub root: &'a Path,
    pub folder: PathBuf,
    pub keeper: &'a dyn Keeper,
    pub abilities: Abilities,
    pub progress: &'a Progress,
    pub secured: Secured,
}

/// The files that the keeper has been seen to give back: each by its hash, and by a digest of its
/// bytes that nobody can foresee.
#[derive(Default)]
pub struct Secured {
    key: RandomState,
    files: Mutex<HashSet<(Hash, u64)>>,
}

pub fn is_folder(place: &Path) -> io::Result<bool> {
    Ok(disk::look(place)?.is_some_and(|found| disk::kind(&found) == Some(Kind::Folder)))
}

/// The name under which a path's new version waits, and its old version lands.
pub fn slot_name(path: &str) -> String {
    format!(".fp-restore-{}", Hash::of_blob(path.as_bytes()))
}

impl Staging<'_> {
    pub fn clear(&self) -> Result<()> {
        Ok(write::discard(&self.folder)?)
    }

    /// Where the files that came out go once they are known to be stored, if there is such a folder.
    pub fn spent(&self) -> PathBuf {
        self.folder.join(SPENT)
    }

    pub fn slot(&self, path: &str) -> PathBuf {
        self.folder.join(slot_name(path))
    }

    /// Moves the slots whose bytes the store does not have to `folder`, and says if there was one.
    pub fn set_aside(&self, folder: &Path) -> Result<bool> {
        let mut has_moved = false;
        for name in disk::names_in(&self.folder)?.into_iter().filter(|name| name != SPENT) {
            let slot = self.folder.join(&name);
            let bytes = disk::kind_at(&slot).and_then(|kind| self.read(&slot, kind).ok());
            if !bytes
                .is_some_and(|it| it.is_empty() || self.keeper.gives_back(Hash::of_blob(&it), &it))
            {
                fs::create_dir_all(folder)?;
                fs::rename(slot, folder.join(uuid::Uuid::new_v4().to_string()))?;
                sync::one(folder)?;
                has_moved = true;
            }
        }
        Ok(has_moved)
    }

    /// Whether `path` can be reached without passing through a link.
    pub fn is_reachable(&self, path: &str) -> io::Result<bool> {
        if disk::is_surely_a_folder(self.root, path::split(path).0) {
            return Ok(true);
        }
        for above in path::ancestors(path) {
            if !is_folder(&self.root.join(above))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read(&self, place: &Path, kind: Kind) -> io::Result<Vec<u8>> {
        Ok(disk::read_at_most(place, kind, self.keeper.most_bytes())?.0)
    }

    /// The bytes at `place`, if what is there is of `node`'s kind and mode.
    pub fn read_if_like(&self, place: &Path, node: Node) -> io::Result<Option<Vec<u8>>> {
        let is_like = disk::look(place)?.is_some_and(|metadata| {
            disk::kind(&metadata) == Some(node.kind)
                && (!self.abilities.modes || disk::mode(&metadata) == node.mode)
                && metadata.len() <= self.keeper.most_bytes()
        });
        if is_like { disk::unless_gone(self.read(place, node.kind)) } else { Ok(None) }
    }

    pub fn is(&self, place: &Path, node: Node) -> io::Result<bool> {
        Ok(self.read_if_like(place, node)?.is_some_and(|bytes| Hash::of_blob(&bytes) == node.hash))
    }

    /// The bytes at `place` if they are `node`'s and the store gives the same back. A damaged
    /// copy is replaced first, since the file is then the only good one.
    pub fn secure(&self, place: &Path, node: Node) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.read_if_like(place, node)? else { return Ok(None) };
        let file = (node.hash, self.secured.key.hash_one(&bytes));
        let is_secured = self.secured.files.lock().unwrap().contains(&file);
        if !is_secured && !self.keeper.gives_back(node.hash, &bytes) {
            if Hash::of_blob(&bytes) != node.hash {
                return Ok(None);
            }
            if self.keeper.give(node.hash).is_err() {
                self.keeper.keep(node.hash, &bytes)?;
            }
            ensure!(
                self.keeper.give(node.hash)? == bytes,
                "it has other bytes under the same hash"
            );
        }
        self.secured.files.lock().unwrap().insert(file);
        Ok(Some(bytes))
    }

    /// Stages each change and returns those that can go ahead. Fails, with the project
    /// untouched, if something that would be replaced cannot be kept in the store.
    pub fn stage(
        &self,
        changes: Vec<Change>,
        left_alone: &mut Vec<LeftAlone>,
    ) -> Result<Vec<Change>> {
        write::make_private_folder(&self.folder)?;
        if changes.iter().filter(|change| leaf(change.before).is_some()).count() >= WORTH_DEFERRING
        {
            write::make_private_folder(&self.spent())?;
        }
        let (done, total) = (AtomicU64::new(0), changes.len() as u64);
        let stage = |change: Change| -> Result<Result<Change, LeftAlone>> {
            (self.progress)("Preparing files", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            fail_point::pass("stage");
            if let Some(before) = leaf(change.before) {
                let secured = self.secure(&self.root.join(&change.path), before);
                let failure =
                    || format!("The store cannot keep {}, so nothing was changed", change.path);
                if secured.with_context(failure)?.is_none() {
                    return Ok(Err(LeftAlone::failure(&change.path, CHANGED)));
                }
            }
            let slot = self.slot(&change.path);
            let written = leaf(change.after).map_or(Ok(()), |after| self.write(&slot, after));
            if written.is_err() {
                write::discard(&slot)?;
            }
            Ok(written
                .map_err(|error| LeftAlone::failure(&change.path, format_args!("{error:#}")))
                .map(|()| change))
        };
        let mut staged = Vec::new();
        for result in changes.into_par_iter().map(stage).collect::<Result<Vec<_>>>()? {
            match result {
                Ok(change) => staged.push(change),
                Err(failure) => left_alone.push(failure),
            }
        }
        self.sync_slots(&staged)?;
        Ok(staged)
    }

    /// A file that a power cut could still empty must not enter the project.
    fn sync_slots(&self, changes: &[Change]) -> Result<()> {
        let files =
            changes.iter().filter(|change| change.after.is_some_and(|it| it.kind == Kind::File));
        let slots = files.map(|change| self.slot(&change.path)).chain([self.folder.clone()]);
        sync::each(slots.collect()).context("Cannot sync the files to be restored")
    }

    /// After a crash, the staged files that still wait are checked. One that cannot be written
    /// again is left out, and its path is named.
    pub fn renew(&self, changes: &[Change]) -> Result<()> {
        changes.par_iter().try_for_each(|change| {
            let (slot, place) = (self.slot(&change.path), self.root.join(&change.path));
            // Once a file is in place, its slot may hold the only copy of an editor's save.
            let is_waiting =
                || leaf(change.before).map_or(Ok(true), |before| self.is(&place, before));
            if let Some(after) = leaf(change.after)
                && disk::look(&slot)?.is_some()
                && !self.is(&slot, after)?
                && is_waiting()?
            {
                write::discard(&slot)?;
                self.write(&slot, after).or_else(|_| write::discard(&slot))?;
            }
            anyhow::Ok(())
        })?;
        self.sync_slots(changes)
    }

    /// Writes `node` to a free `place`. Until it has its mode, only its owner can read it.
    pub fn write(&self, place: &Path, node: Node) -> Result<()> {
        let bytes = self.keeper.give(node.hash).ok().context(self.keeper.damaged())?;
        match node.kind {
            Kind::Link => {
                ensure!(self.abilities.links, "symlinks cannot be made here");
                write::make_link(str::from_utf8(&bytes)?, place)?;
            }
            _ => {
                write::make_private_file(place, &bytes)?;
                self.set_mode(place, node.mode)?;
            }
        }
        Ok(())
    }

    pub fn set_mode(&self, place: &Path, mode: u32) -> io::Result<()> {
        if self.abilities.modes { write::set_mode(place, mode) } else { Ok(()) }
    }

    /// The folders that must be opened to make these changes, outermost first, with their modes.
    pub fn read_only_folders(&self, changes: &[Change]) -> Vec<(String, u32)> {
        let parents: BTreeSet<_> =
            changes.iter().map(|change| path::split(&change.path).0).collect();
        let read_only = |path: &str| {
            let metadata = self
                .root
                .join(path)
                .symlink_metadata()
                .ok()
                .filter(|metadata| metadata.is_dir())?;
            let mode = disk::mode(&metadata);
            (mode & OPEN != OPEN && self.is_reachable(path).ok()?).then(|| (path.to_owned(), mode))
        };
        parents.into_iter().filter_map(read_only).collect()
    }
}
