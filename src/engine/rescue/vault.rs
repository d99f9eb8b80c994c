//! The folder of a project's rescue copies: their index, and one file for each hash.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use crate::base::fail_point;
use crate::engine::fs::{checksummed, disk, sync, write};
use crate::engine::project::Project;
use crate::engine::spare::Spare;
use crate::model::files::{Hash, Kind};
use crate::model::rescue::{Index, MOST_FILE_BYTES, Version};

pub struct Vault(PathBuf);

impl Vault {
    pub fn beside(spare_folder: &Path) -> Self {
        Self(spare_folder.join("rescue"))
    }

    pub fn of(project: &Project) -> Result<Option<Self>> {
        Ok(Spare::of(project)?.map(|spare| Self::beside(&spare.folder())))
    }

    pub(super) fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    pub(super) fn file(&self, hash: Hash) -> PathBuf {
        self.files().join(hash.to_string())
    }

    pub fn staging(&self) -> PathBuf {
        self.0.join("staging")
    }

    /// For files that no index lists, and that may be the only copy of something.
    pub fn set_aside(&self) -> PathBuf {
        self.0.join("set-aside")
    }

    /// `None` if it is damaged.
    fn read_index(&self) -> Result<Option<Index>> {
        let path = self.0.join("index");
        let bytes = disk::unless_gone(fs::read(&path));
        Ok(match bytes.with_context(|| format!("Cannot read {}", path.display()))? {
            None => Some(Index::default()),
            Some(bytes) => checksummed::unwrap(&bytes).and_then(|it| postcard::from_bytes(it).ok()),
        })
    }

    pub fn index(&self) -> Result<Index> {
        self.read_index()?.with_context(|| format!("The index in {} is damaged", self.0.display()))
    }

    /// After damage it is empty, and this also gives the folder to which the copies have been moved.
    pub(super) fn index_to_edit(&self) -> Result<(Index, Option<PathBuf>)> {
        if let Some(index) = self.read_index()? {
            return Ok((index, None));
        }
        let aside = self.set_aside().join(uuid::Uuid::new_v4().to_string());
        write::make_private_folders(&self.set_aside())?;
        disk::unless_gone(fs::rename(self.files(), &aside))?;
        write::discard(&self.0.join("index"))?;
        Ok((Index::default(), Some(aside)))
    }

    /// Also deletes each copy that `index` does not list. Needs the lock.
    pub(super) fn save(&self, index: &Index) -> Result<()> {
        write::make_private_folders(&self.0)?;
        fail_point::pass("rescued");
        let (path, bytes) = (self.0.join("index"), checksummed::wrap(&postcard::to_stdvec(index)?));
        write::replace(&path, &bytes, true)
            .with_context(|| format!("Cannot write {}", path.display()))?;
        fail_point::pass("indexed");
        self.drop_unlisted(index)
    }

    fn drop_unlisted(&self, index: &Index) -> Result<()> {
        let listed = index.hashes();
        for name in disk::names_in(&self.files())? {
            if !Hash::from_hex(&name).is_some_and(|hash| listed.contains(&hash)) {
                write::discard(&self.files().join(name))?;
            }
        }
        Ok(write::discard_temporary(&self.0)?)
    }

    /// Deletes the versions for which `goes` holds, and says of which paths. Needs the lock.
    pub fn forget(&self, goes: impl Fn(&str, &Version) -> bool) -> Result<Vec<String>> {
        if disk::look(&self.0)?.is_none() {
            return Ok(Vec::new());
        }
        let mut index = self.index_to_edit()?.0;
        let paths = index.forget(goes);
        write::discard(&self.staging())?;
        // On a full drive, this is what makes room for the index.
        self.drop_unlisted(&index)?;
        self.save(&index).map(|()| paths)
    }

    /// For a project in which no turn has come to do it. Needs the lock.
    pub fn drop_old(&self, now_ms: i64) -> Result<()> {
        let Some(before) = self.read_index()? else { return Ok(()) };
        let mut index = before.clone();
        index.drop_old(now_ms);
        if index == before { Ok(()) } else { self.save(&index) }
    }

    pub fn read(&self, hash: Hash) -> Result<Vec<u8>> {
        let (bytes, _) = disk::read_at_most(&self.file(hash), Kind::File, MOST_FILE_BYTES)?;
        ensure!(Hash::of_blob(&bytes) == hash, "Its rescue copy is damaged");
        Ok(bytes)
    }

    pub fn size_of(&self, hash: Hash) -> u64 {
        self.file(hash).metadata().map_or(0, |found| found.len())
    }

    /// Whether there is room to stage these copies.
    pub fn can_stage(&self, hashes: impl Iterator<Item = Hash>) -> bool {
        let probe = tempfile::tempfile_in(&self.0).and_then(|mut file| file.write_all(b"?"));
        probe
            .and_then(|()| write::ensure_room(&self.0, hashes.map(|it| self.size_of(it)).sum()))
            .is_ok()
    }

    /// So that it survives a power cut.
    pub fn write(&self, hash: Hash, bytes: &[u8]) -> Result<()> {
        write::make_private_folders(&self.files())?;
        Ok(write::replace(&self.file(hash), bytes, true)?)
    }

    pub(super) fn sync(&self, hashes: impl Iterator<Item = Hash>) -> Result<()> {
        let files: Vec<_> = hashes.map(|hash| self.file(hash)).collect();
        if files.is_empty() {
            Ok(())
        } else {
            Ok(sync::each([files, vec![self.files()]].concat())?)
        }
    }
}
