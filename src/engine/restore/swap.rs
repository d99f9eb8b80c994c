//! Moving staged files into the project. Each step looks before it acts and can be run again,
//! so a restore that was cut short is finished by the same code that began it.
//!
//! A file is never overwritten or unlinked where it stands. It is swapped out, compared with the
//! store's copy once more, and swapped back if an editor got there in between.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;

use super::stage::{CHANGED, OPEN, Staging, is_folder, slot_name};
use crate::base::fail_point;
use crate::engine::fs::{disk, owner, sync, write};
use crate::model::files::{Change, Kind, Node, folder, leaf, path};
use crate::model::restore::{LeftAlone, Plan};

fn exists(place: &Path) -> io::Result<bool> {
    Ok(disk::look(place)?.is_some())
}

impl Staging<'_> {
    /// Makes the changes, and reports those that were made and those that failed. Once it returns,
    /// no power cut takes them back.
    pub fn swap_in(&self, changes: &[Change], opened: &[(String, u32)]) -> Result<Plan> {
        for (path, mode) in opened {
            // If it stays shut, the paths inside are named.
            self.set_folder_mode(path, mode | OPEN).ok();
        }
        let removed =
            |change: &&Change| leaf(change.before).is_some() && leaf(change.after).is_none();
        let (done, total) = (AtomicU64::new(0), changes.len() as u64);
        let attempt = |change: &Change, step: &dyn Fn(&Change, &Path) -> Result<()>| {
            fail_point::pass("swap");
            (self.progress)(
                "Restoring files",
                (done.fetch_add(1, Ordering::Relaxed) + 1).min(total),
                total,
            );
            let result = match self.is_reachable(&change.path) {
                Ok(true) => step(change, &self.root.join(&change.path)),
                Ok(false) if change.after.is_none() => Ok(()),
                Ok(false) => Err(anyhow::anyhow!("its folder could not be restored")),
                Err(error) => Err(error.into()),
            };
            result.err().map(|error| LeftAlone::failure(&change.path, format_args!("{error:#}")))
        };

        // Removals go first: where letter case is folded, `readme` must leave before `README` comes.
        let files = changes.par_iter().filter(removed);
        let mut failed: Vec<_> = files
            .filter_map(|change| attempt(change, &|change, place| self.remove_file(change, place)))
            .collect();
        let gone = changes
            .iter()
            .rev()
            .filter(|change| folder(change.before).is_some() && folder(change.after).is_none());
        failed.extend(gone.filter_map(|change| attempt(change, &|_, place| remove_folder(place))));
        let new = changes
            .iter()
            .filter(|change| folder(change.before).is_none() && folder(change.after).is_some());
        failed.extend(new.filter_map(|change| attempt(change, &|_, place| make_folder(place))));
        let files = changes.par_iter().filter(|change| leaf(change.after).is_some());
        failed.par_extend(
            files.filter_map(|change| {
                attempt(change, &|change, place| self.place_file(change, place))
            }),
        );

        let mut modes: BTreeMap<_, _> =
            opened.iter().map(|(path, mode)| (path.as_str(), *mode)).collect();
        modes.extend(
            changes
                .iter()
                .filter_map(|change| Some((change.path.as_str(), folder(change.after)?.mode))),
        );
        for (&path, &mode) in modes.iter().rev() {
            fail_point::pass("mode");
            failed.extend(
                self.set_folder_mode(path, mode).err().map(|error| LeftAlone::failure(path, error)),
            );
        }

        let parents = changes.iter().map(|change| path::split(&change.path).0);
        let folders: BTreeSet<_> = parents.chain(modes.into_keys()).collect();
        let folders = folders.into_iter().filter(|path| self.is_reachable(path).unwrap_or(true));
        sync::each(folders.map(|path| self.root.join(path)).collect())
            .context("Cannot sync the restored files")?;

        let mut named = HashSet::new();
        failed.retain(|failure| named.insert(failure.path.clone()));
        let changes =
            changes.iter().filter(|change| !named.contains(&change.path)).cloned().collect();
        Ok(Plan { changes, left_alone: failed, ..Plan::default() })
    }

    fn set_folder_mode(&self, path: &str, mode: u32) -> Result<()> {
        let place = self.root.join(path);
        if self.is_reachable(path)? && is_folder(&place)? {
            self.set_mode(&place, mode)?;
            ensure!(
                !self.abilities.modes || disk::mode(&place.metadata()?) == mode,
                "its mode could not be set"
            );
        }
        Ok(())
    }

    /// A slot next to the path, for when a rename cannot cross from the store to its mount.
    fn slot_beside(&self, path: &str) -> PathBuf {
        self.root.join(path::join(path::split(path).0, &slot_name(path)))
    }

    fn remove_file(&self, change: &Change, place: &Path) -> Result<()> {
        let before = change.before.context("nothing to remove")?;
        let slots = [self.slot(&change.path), self.slot_beside(&change.path)];
        for slot in &slots {
            // Cut short between the move and the second look.
            if exists(slot)? {
                self.drop_displaced(slot, self.is(slot, before)?, || {
                    write::rename_to_free(slot, place)
                })?;
            }
        }
        if !exists(place)? || change.after.is_some() && is_folder(place)? {
            return Ok(());
        }
        let bytes = self.secure(place, before)?.context(CHANGED)?;
        fail_point::pass("looked");
        let slot = match fs::rename(place, &slots[0]) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                fs::rename(place, &slots[1]).map(|()| &slots[1])?
            }
            result => result.map(|()| &slots[0])?,
        };
        fail_point::pass("displaced");
        self.drop_displaced(slot, self.read_if_like(slot, before).ok() == Some(Some(bytes)), || {
            write::rename_to_free(slot, place)
        })
    }

    /// Lets go of a file that was moved out of the project, or puts it back if it is not the
    /// one that the store has.
    fn drop_displaced(
        &self,
        slot: &Path,
        is_stored: bool,
        put_back: impl FnOnce() -> io::Result<()>,
    ) -> Result<()> {
        if is_stored {
            let spent = self.spent().join(slot.file_name().expect("a slot has a name"));
            return Ok(fs::rename(slot, spent).or_else(|_| fs::remove_file(slot))?);
        }
        match put_back() {
            // The editor has saved a still newer version in its place.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove_file(slot)?,
            result => result?,
        }
        bail!(CHANGED)
    }

    fn place_file(&self, change: &Change, place: &Path) -> Result<()> {
        let after = change.after.context("nothing to place")?;
        let (slot, beside) = (self.slot(&change.path), self.slot_beside(&change.path));
        if !exists(&slot)? {
            // A restore that was cut short has placed it, unless the staged file was lost.
            let is_as_before =
                leaf(change.before).map_or(Ok(false), |before| self.is(place, before))?;
            let is_placed = exists(place)? && !is_as_before;
            ensure!(is_placed, "it is not as the interrupted restore should have left it");
            return Ok(());
        }
        let before = leaf(change.before);
        let displaced = match before {
            Some(before) => match self.secure(place, before)? {
                Some(bytes) => Some((before, bytes)),
                None => return self.after_earlier_swap(place, [&slot, &beside], before, after),
            },
            None => None,
        };
        write::discard(&beside)?;
        let displaced = displaced.as_ref().map(|(node, bytes)| (*node, bytes.as_slice()));
        match self.swap(&slot, place, displaced, after) {
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|error: &io::Error| error.kind() == ErrorKind::CrossesDevices) =>
            {
                let result = self
                    .write(&beside, after)
                    .and_then(|()| Ok(sync::each(vec![beside.clone()])?))
                    .and_then(|()| self.swap(&beside, place, displaced, after));
                write::discard(&beside)?;
                result.and(Ok(write::discard(&slot)?))
            }
            result => result,
        }
    }

    /// The file is not the one that was planned for: someone edited it, or a restore that was cut
    /// short had swapped it already and not yet looked at what came out.
    fn after_earlier_swap(
        &self,
        place: &Path,
        slots: [&Path; 2],
        before: Node,
        after: Node,
    ) -> Result<()> {
        let is_placed = self.is(place, after)?;
        for slot in slots.into_iter().rev() {
            if exists(slot)? {
                let is_stored = !is_placed || self.is(slot, before)? || self.is(slot, after)?;
                self.drop_displaced(slot, is_stored, || fs::rename(slot, place))?;
            }
        }
        ensure!(is_placed, CHANGED);
        Ok(())
    }

    fn swap(
        &self,
        slot: &Path,
        place: &Path,
        displaced: Option<(Node, &[u8])>,
        after: Node,
    ) -> Result<()> {
        let model =
            if displaced.is_some() { place } else { place.parent().expect("a path has a folder") };
        if owner::copy_owner(slot, &model.symlink_metadata()?) && after.kind == Kind::File {
            // A change of owner clears the set-id bits.
            self.set_mode(slot, after.mode)?;
        }
        let staged = slot.symlink_metadata()?;
        ensure!(
            !self.abilities.modes || disk::mode(&staged) == after.mode,
            "its mode could not be set"
        );
        fail_point::pass("looked");
        match displaced {
            None => match write::rename_to_free(slot, place) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    ensure!(self.is(place, after)?, "something else is in its place");
                    return Ok(());
                }
                result => result?,
            },
            Some((before, bytes)) if write::exchange(slot, place)? => {
                fail_point::pass("displaced");
                self.drop_displaced(
                    slot,
                    self.read_if_like(slot, before).ok().flatten().as_deref() == Some(bytes),
                    || fs::rename(slot, place),
                )?;
            }
            Some(_) => fs::rename(slot, place)?,
        }
        let placed = place.symlink_metadata()?;
        ensure!((disk::kind(&placed), placed.len()) == (Some(after.kind), staged.len()), CHANGED);
        Ok(())
    }
}

fn remove_folder(place: &Path) -> Result<()> {
    if !is_folder(place)? {
        return Ok(());
    }
    match fs::remove_dir(place) {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
            bail!("something is still in it")
        }
        result => Ok(result?),
    }
}

/// It stays private until its files are in and it gets its own mode.
fn make_folder(place: &Path) -> Result<()> {
    match write::make_private_folder(place) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(is_folder(place)?, "something else is in its place");
            write::set_mode(place, OPEN).ok();
        }
        result => {
            result?;
            owner::copy_owner(
                place,
                &place.parent().expect("a path has a folder").symlink_metadata()?,
            );
        }
    }
    Ok(())
}
