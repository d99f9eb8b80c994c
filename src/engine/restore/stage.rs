//! Before the project is touched: proving that the store has what will be replaced, and writing
//! what replaces it into a private folder.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context as _, Result, ensure};
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::LeftAlone;
use crate::engine::disk::{self, Abilities};
use crate::engine::node::{Change, Hash, Kind, Node, leaf};
use crate::engine::project::Progress;
use crate::engine::store::Objects;
use crate::engine::{fail_point, path};

pub const CHANGED: &str = "it changed while fp was working, and was kept";
/// Its owner can list, enter and change a folder with these bits.
pub const OPEN: u32 = 0o700;

pub struct Staging<'a> {
    pub root: &'a Path,
    pub folder: PathBuf,
    pub objects: &'a Objects,
    pub abilities: Abilities,
    pub progress: &'a Progress,
}

/// The name under which a path's new version waits, and its old version lands.
pub fn slot_name(path: &str) -> String {
    format!(".fp-restore-{}", Hash::of_blob(path.as_bytes()))
}

impl Staging<'_> {
    pub fn clear(&self) -> Result<()> {
        Ok(disk::discard(&self.folder)?)
    }

    pub fn slot(&self, path: &str) -> PathBuf {
        self.folder.join(slot_name(path))
    }

    /// Whether `path` can be reached without passing through a link.
    pub fn is_reachable(&self, path: &str) -> bool {
        path::ancestors(path)
            .all(|above| disk::kind_at(&self.root.join(above)) == Some(Kind::Folder))
    }

    /// The bytes at `place`, if what is there is of `node`'s kind and mode.
    pub fn read_if_like(&self, place: &Path, node: Node) -> Option<Vec<u8>> {
        let metadata = place.symlink_metadata().ok()?;
        let is_like = disk::kind(&metadata) == Some(node.kind)
            && (!self.abilities.modes || disk::mode(&metadata) == node.mode);
        is_like.then(|| disk::read(place, node.kind).ok())?
    }

    pub fn is(&self, place: &Path, node: Node) -> bool {
        self.read_if_like(place, node).is_some_and(|bytes| Hash::of_blob(&bytes) == node.hash)
    }

    /// The bytes at `place` if they are `node`'s and the store gives the same back. A damaged
    /// copy is replaced first, since the file is then the only good one.
    pub fn secure(&self, place: &Path, node: Node) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.read_if_like(place, node) else { return Ok(None) };
        if self.objects.read_unchecked(node.hash).as_ref() != Some(&bytes) {
            if Hash::of_blob(&bytes) != node.hash {
                return Ok(None);
            }
            if self.objects.read_blob(node.hash).is_err() {
                self.objects.write(ObjectKind::Blob, node.hash, &bytes)?;
                self.objects.sync()?;
            }
            ensure!(
                self.objects.read_blob(node.hash)? == bytes,
                "it has other bytes under the same hash"
            );
        }
        Ok(Some(bytes))
    }

    /// Stages each change and returns those that can go ahead. Fails, with the project
    /// untouched, if something that would be replaced cannot be kept in the store.
    pub fn stage(
        &self,
        changes: Vec<Change>,
        left_alone: &mut Vec<LeftAlone>,
    ) -> Result<Vec<Change>> {
        disk::make_private_folder(&self.folder)?;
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
            let written = leaf(change.after)
                .map_or(Ok(()), |after| self.write(&self.slot(&change.path), after));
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
        self.objects.sync()?;
        disk::sync(&self.folder)?;
        Ok(staged)
    }

    /// Staged files are not synced, so after a crash those that still wait are checked. One that
    /// cannot be written again is left out, and its path is named.
    pub fn renew(&self, changes: &[Change]) {
        changes.par_iter().for_each(|change| {
            let (slot, place) = (self.slot(&change.path), self.root.join(&change.path));
            // Once a file is in place, its slot may hold the only copy of an editor's save.
            let is_waiting = || leaf(change.before).is_none_or(|before| self.is(&place, before));
            if let Some(after) = leaf(change.after)
                && slot.symlink_metadata().is_ok()
                && !self.is(&slot, after)
                && is_waiting()
            {
                disk::discard(&slot).ok();
                self.write(&slot, after).map_err(|_| disk::discard(&slot)).ok();
            }
        });
    }

    /// Writes `node` to a free `place`. Until it has its mode, only its owner can read it.
    pub fn write(&self, place: &Path, node: Node) -> Result<()> {
        let bytes =
            self.objects.read_blob(node.hash).ok().context("the store's copy is damaged")?;
        match node.kind {
            Kind::Link => {
                ensure!(self.abilities.links, "symlinks cannot be made here");
                disk::make_link(str::from_utf8(&bytes)?, place)?;
            }
            _ => {
                disk::make_private_file(place, &bytes)?;
                self.set_mode(place, node.mode)?;
            }
        }
        Ok(())
    }

    pub fn set_mode(&self, place: &Path, mode: u32) -> io::Result<()> {
        if self.abilities.modes { disk::set_mode(place, mode) } else { Ok(()) }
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
            (mode & OPEN != OPEN && self.is_reachable(path)).then(|| (path.to_owned(), mode))
        };
        parents.into_iter().filter_map(read_only).collect()
    }
}
