//! Giving one folder of objects the files of another: as hard links or, failing that, as copies.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result};

use crate::base::fail_point;
use crate::engine::fs::{disk, sync, write};
use crate::engine::store::{Objects, stamp_of};
use crate::model::files::Hash;

/// Copying this much takes less time than starting a process to do it.
const QUICK_BYTES: u64 = 1 << 20;
/// What a file costs beside its bytes.
const FILE_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Someone is waiting, so a large copy is left to the background.
    Quick,
    Whole,
}

pub struct Linker<'a> {
    from: &'a Objects,
    to: &'a Objects,
    /// How much more may be copied.
    room: u64,
    pub is_behind: bool,
    trusts_stamps: bool,
    copies: Vec<PathBuf>,
}

/// The data of each pack comes before its index, without which it does not count.
pub fn pack_files(objects: &Objects) -> io::Result<Vec<String>> {
    let mut names = disk::names_in(&objects.pack_folder())?;
    names.retain(|name| {
        name.starts_with("pack-") && (name.ends_with(".pack") || name.ends_with(".idx"))
    });
    names.sort_by_key(|name| name.ends_with(".idx"));
    Ok(names)
}

impl<'a> Linker<'a> {
    pub fn new(from: &'a Objects, to: &'a Objects, effort: Effort) -> Self {
        let room = if effort == Effort::Quick { QUICK_BYTES } else { u64::MAX };
        Self { from, to, room, is_behind: false, trusts_stamps: true, copies: Vec::new() }
    }

    /// For damage that leaves a file's size and time as they were.
    pub fn replacing(self) -> Self {
        Self { trusts_stamps: false, ..self }
    }

    /// Loose objects go first: one that upkeep deletes meanwhile is in a pack by then.
    pub fn add_missing(&mut self) -> Result<()> {
        let present: HashSet<_> = self.to.loose_hashes()?.into_iter().collect();
        for hash in self.from.loose_hashes()?.into_iter().filter(|hash| !present.contains(hash)) {
            self.loose(hash)?;
        }
        self.add_missing_packs()
    }

    pub fn add_missing_packs(&mut self) -> Result<()> {
        let present: HashSet<_> = pack_files(self.to)?.into_iter().collect();
        let missing = pack_files(self.from)?.into_iter().filter(|name| !present.contains(name));
        missing.into_iter().try_for_each(|name| self.pack_file(&name).map(drop))
    }

    /// These two replace a file that differs, and say whether there was one to give.
    pub fn loose(&mut self, hash: Hash) -> Result<bool> {
        self.give(&self.from.loose_path(hash), &self.to.loose_path(hash))
    }

    pub fn pack_file(&mut self, name: &str) -> Result<bool> {
        self.give(&self.from.pack_folder().join(name), &self.to.pack_folder().join(name))
    }

    fn give(&mut self, from: &Path, to: &Path) -> Result<bool> {
        if self.is_behind {
            return Ok(true);
        }
        fail_point::pass("link");
        let given = disk::unless_gone(self.link_or_copy(from, to));
        Ok(given.with_context(|| format!("Cannot write {}", to.display()))?.is_some())
    }

    fn link_or_copy(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let folder = to.parent().expect("an object is in a folder");
        match fs::hard_link(from, to) {
            Ok(()) => return Ok(()),
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && from.exists() && !folder.exists() =>
            {
                write::make_private_folders(folder)?;
                return self.link_or_copy(from, to);
            }
            Err(_)
                if self.trusts_stamps
                    && stamp_of(to).is_some_and(|stamp| Some(stamp) == stamp_of(from)) =>
            {
                return Ok(());
            }
            Err(_) => {}
        }
        if let Ok(link) = tempfile::Builder::new().make_in(folder, |path| fs::hard_link(from, path))
        {
            // Renaming a link over another name of the same file leaves both.
            return fs::rename(link.path(), to);
        }
        let mut source = File::open(from)?;
        let found = source.metadata()?;
        let Some(room) = self.room.checked_sub(found.len() + FILE_BYTES) else {
            self.is_behind = true;
            return Ok(());
        };
        self.room = room;
        write::ensure_room(folder, found.len())?;
        let mut copy = tempfile::NamedTempFile::new_in(folder)?;
        io::copy(&mut source, copy.as_file_mut())?;
        copy.as_file().set_modified(found.modified()?)?;
        copy.persist(to)?;
        self.copies.push(to.to_owned());
        Ok(())
    }

    /// Makes what was copied survive a power cut, and the folders that list what was linked.
    pub fn sync(self) -> io::Result<()> {
        let top = self.to.folder();
        let folders = disk::names_in(top)?.into_iter().map(|name| top.join(name));
        sync::each(self.copies.into_iter().chain(folders).chain([top.to_owned()]).collect())
    }
}
