//! Changing files that are the user's: a backup first, through links, and in one step.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

/// The files and folders that setup itself has made.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Footprint(BTreeSet<PathBuf>);

/// One run's changes.
pub struct Files {
    made: BTreeSet<PathBuf>,
    changed: BTreeSet<PathBuf>,
}

/// The bytes of a file, or `None` if there is none.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    ensure!(!path.exists() || path.is_file(), "it is not a regular file");
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            ensure!(!path.is_symlink(), "it is a link to a file that does not exist");
            Ok(None)
        }
        result => Ok(Some(result?)),
    }
}

pub fn read_text(path: &Path) -> Result<Option<String>> {
    read(path)?.map(|bytes| String::from_utf8(bytes).ok().context("it is not UTF-8")).transpose()
}

/// Readers see the old file or the new one. Without `permissions` it is private.
pub fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// `x.backup`, then `x.backup.2` and so on.
fn backup_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| match number {
        1 => path.with_added_extension("backup"),
        _ => path.with_added_extension(format!("backup.{number}")),
    })
}

impl Files {
    pub fn new(footprint: Footprint) -> Self {
        Self { made: footprint.0, changed: BTreeSet::new() }
    }

    pub fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing = folder.ancestors().take_while(|folder| !folder.exists());
        self.made.extend(missing.map(Path::to_owned));
        fs::create_dir_all(folder)
    }

    /// Gives `path` this content, and tells whether that changed it.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<bool> {
        let Some(old) = read(path)? else {
            self.make_folder(path.parent().context("it has no folder")?)?;
            replace(path, bytes, None)?;
            self.made.insert(path.to_owned());
            self.changed.insert(path.to_owned());
            return Ok(true);
        };
        if old == bytes {
            return Ok(false);
        }
        let permissions = path.metadata()?.permissions();
        ensure!(!permissions.readonly(), "it is read-only");
        self.back_up(path, &old)?;
        replace(&dunce::canonicalize(path)?, bytes, Some(permissions))?;
        Ok(true)
    }

    /// Like [`Self::write`], for content that says nothing: a file that setup made goes instead.
    pub fn write_blank(&mut self, path: &Path, bytes: &[u8]) -> Result<bool> {
        if !self.made.contains(path) || path.is_symlink() {
            return self.write(path, bytes);
        }
        self.remove_own(path)
    }

    /// Removes a file that holds nothing of the user's.
    pub fn remove_own(&mut self, path: &Path) -> Result<bool> {
        match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            result => Ok(result.map(|()| true)?),
        }
    }

    /// Moves a file or a link out of the way, and returns its new name.
    pub fn retire(&mut self, path: &Path) -> Result<PathBuf> {
        let name = backup_names(path).find(|name| !exists(name)).expect("the names never end");
        fs::rename(path, &name)?;
        self.made.insert(name.clone());
        Ok(name)
    }

    /// An earlier backup is never overwritten: it may be the user's own.
    fn back_up(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.changed.contains(path) {
            return Ok(());
        }
        let is_free = |name: &PathBuf| !exists(name);
        let holds_these = |name: &PathBuf| fs::read(name).is_ok_and(|held| held == bytes);
        let name = backup_names(path).find(|name| is_free(name) || holds_these(name));
        let name = name.filter(is_free);
        if let Some(name) = &name {
            replace(name, bytes, Some(path.metadata()?.permissions()))
                .context("its backup cannot be written")?;
            self.made.insert(name.clone());
        }
        self.changed.insert(path.to_owned());
        Ok(())
    }

    /// The backups that setup has made, oldest first.
    pub fn backups(&self, path: &Path) -> Vec<PathBuf> {
        backup_names(path)
            .take_while(|name| exists(name))
            .filter(|name| self.made.contains(name))
            .collect()
    }

    /// The backup that holds the file as setup first found it.
    pub fn first_backup(&self, path: &Path) -> Option<PathBuf> {
        self.backups(path).into_iter().next().filter(|_| !self.made.contains(path))
    }

    /// Clears away what has lost its purpose, and returns what remains of setup's making.
    pub fn finish(mut self) -> Footprint {
        // A file that is back to what setup first found needs no backup.
        for path in self.changed.union(&self.made) {
            let first = self.first_backup(path).and_then(|first| fs::read(first).ok());
            if first == fs::read(path).ok() {
                self.backups(path).iter().for_each(|backup| drop(fs::remove_file(backup)));
            }
        }
        // Only empty folders go, and the innermost come last in the set.
        for path in self.made.iter().rev() {
            fs::remove_dir(path).ok();
        }
        self.made.retain(|path| exists(path));
        Footprint(self.made)
    }
}
