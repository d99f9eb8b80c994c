//! The store's format: refusing a newer one, and the layout of format 1.

use std::fs;

use anyhow::{Context as _, Result};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::dir::{FORMAT_1_GIT_DIR, GIT_DIR, StoreDir};
use super::state_files::{self, FileKind, FileSpec};
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::engine::fs::{disk, sync, write};

/// Raised when an older fp could misread the store.
const FORMAT: u32 = 2;
/// With the format's number, the name of an empty file. No damage to a file changes its name.
const MARK: &str = "format-";
/// What only format 1 has.
const OBSOLETE: [&str; 3] = ["lingering", "trail", "size-notice"];

impl StoreDir {
    fn stated_format(&self) -> Result<Option<u32>> {
        let bytes = self.state_file(state_files::FORMAT).bytes()?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    fn marked_format(&self) -> Result<Option<u32>> {
        let names = disk::names_in(&self.own_folder()).context("Cannot read the store")?;
        Ok(names.iter().filter_map(|name| name.strip_prefix(MARK)?.parse().ok()).max())
    }

    pub fn check_format(&self) -> Result<()> {
        let format = match self.stated_format()? {
            Some(FORMAT) => return Ok(()),
            stated => stated.max(self.marked_format()?),
        };
        match format.filter(|&format| format > FORMAT) {
            Some(format) => Err(problem(
                format!(
                    "The store in {} has format {format}; this fp reads up to format {FORMAT}.",
                    self.top().display()
                ),
                "Upgrade fp and run `fp setup` again. Nothing was changed.",
            )),
            None => Ok(()),
        }
    }

    /// Whether the store is new, or has not been wholly migrated from format 1.
    pub fn needs_migration(&self) -> Result<bool> {
        let mark = self.own_folder().join(format!("{MARK}{FORMAT}"));
        Ok(disk::look(&mark).context("Cannot read the store")?.is_none())
    }

    pub fn is_format_damaged(&self) -> Result<bool> {
        Ok(self.stated_format()? != Some(FORMAT) && !self.needs_migration()?)
    }

    /// From here on, an older fp keeps out.
    pub fn state_format(&self) -> Result<()> {
        self.state_file(state_files::FORMAT).write(FORMAT.to_string().as_bytes())
    }

    /// Moves format 1's state files into its git folder, and then gives that its new name. Readers
    /// find each file before, between and after. Needs the lock, and can be run again.
    pub fn move_out_of_sight(&self) -> Result<()> {
        if !self.has_format_1_layout() {
            return Ok(());
        }
        let (outer, private, store) =
            (self.own_folder(), self.private_folder(), self.repo().join("store"));
        fs::create_dir_all(&private)?;
        for name in disk::names_in(&outer)? {
            if !state_files::is_outer(&name) && !name.starts_with(MARK) {
                fs::rename(outer.join(&name), private.join(&name))?;
                fail_point::pass("migrate");
            }
        }
        sync::each(vec![private, outer])?;
        fs::rename(store.join(FORMAT_1_GIT_DIR), store.join(GIT_DIR))?;
        fail_point::pass("migrate");
        // An older fp that is already waiting for the lock must fail, and not start an empty one.
        Ok(write::replace(&store.join(FORMAT_1_GIT_DIR), b"", true)?)
    }

    /// The JSON in a state file that has no checksum because it is of format 1.
    pub fn as_format_1(&self, file: &FileSpec, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        if !self.needs_migration()? {
            return Ok(None);
        }
        if file == state_files::QUIET_TURNS {
            let lines = bytes.split(|&byte| byte == b'\n');
            let turns = lines.filter_map(|line| serde_json::from_slice(line).ok());
            return Ok(Some(serde_json::to_vec(&turns.collect::<Vec<Value>>())?));
        }
        Ok(serde_json::from_slice::<IgnoredAny>(bytes).is_ok().then(|| bytes.to_vec()))
    }

    /// A file that only format 1 has.
    pub fn format_1_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        debug_assert!(OBSOLETE.contains(&name));
        let path = self.place_of(name);
        disk::unless_gone(fs::read(&path))
            .with_context(|| format!("Cannot read {}", path.display()))
    }

    /// Gives each state file its checksum, and marks the migration as done. Can be run again.
    pub fn finish_migration(&self) -> Result<()> {
        for file in Self::checksummed_state().map(|file| self.state_file(file)) {
            if !file.is_damaged()?
                && let Some(json) = file.json()?
            {
                file.save_json(&json)?;
                fail_point::pass("migrate");
            }
        }
        for name in OBSOLETE {
            write::discard(&self.place_of(name))?;
        }
        Ok(write::replace(&self.own_folder().join(format!("{MARK}{FORMAT}")), b"", true)?)
    }

    fn checksummed_state() -> impl Iterator<Item = &'static FileSpec> {
        state_files::ALL.iter().copied().filter(|file| {
            matches!(file.kind, FileKind::State | FileKind::Session) && *file != state_files::FORMAT
        })
    }

    pub fn damaged_state(&self) -> Result<Vec<&'static FileSpec>> {
        let mut damaged = Vec::from_iter(self.is_format_damaged()?.then_some(state_files::FORMAT));
        for file in Self::checksummed_state() {
            damaged.extend(self.state_file(file).is_damaged()?.then_some(file));
        }
        Ok(damaged)
    }
}
