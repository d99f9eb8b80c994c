//! Where all spares are, and the switch that turns them off.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use uuid::Uuid;

use super::record::{Fate, Spare, has_contents};
use crate::engine::fs::{disk, owner, write};

/// On Windows, the plain name is the folder that `fp setup --remove` deletes.
const NAME: &str = if cfg!(windows) { "flashpoint-data" } else { "flashpoint" };

#[derive(Clone)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    pub fn of_user() -> Result<Self> {
        let base = dirs::data_local_dir().filter(|base| base.is_absolute());
        Ok(Self(base.context("The home folder is unknown")?.join(NAME)))
    }

    pub(super) fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn folder_of(&self, id: Uuid) -> PathBuf {
        self.0.join("spares").join(id.to_string())
    }

    pub(super) fn waiting(&self) -> PathBuf {
        self.0.join("waiting")
    }

    pub(super) fn create(&self) -> Result<()> {
        // A service's home is often a path that is meant not to exist.
        let home = dirs::home_dir().filter(|home| self.0.starts_with(home) && !home.is_dir());
        ensure!(home.is_none(), "The home folder does not exist");
        let create = || {
            write::make_private_folders(&self.0.join("spares"))?;
            // The folder may lie in a repository, or in a project.
            self.write_once(".gitignore", b"*\n")
        };
        create().with_context(|| format!("Cannot create {}", self.0.display()))
    }

    fn write_once(&self, name: &str, bytes: &[u8]) -> std::io::Result<()> {
        let file = self.0.join(name);
        if disk::look(&file)?.is_none() {
            write::replace(&file, bytes, false)?;
            owner::hand_back(&file, [&self.0; 2]);
        }
        Ok(())
    }

    /// The folder of each spare, whether or not it can be read.
    pub(super) fn ids(&self) -> Result<Vec<Uuid>> {
        let names = disk::names_in(&self.0.join("spares"));
        let names = names.with_context(|| format!("Cannot read {}", self.0.display()))?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// Those whose record can be read, by path.
    pub fn spares(&self) -> Result<Vec<Spare>> {
        let load = |id| Spare::load(self, id).ok().flatten().map(Spare::following_rename);
        let mut spares: Vec<_> = self.ids()?.into_iter().filter_map(load).collect();
        spares.sort_by(|a, b| a.root().cmp(b.root()));
        Ok(spares)
    }

    /// The folders of the rest, if they hold anything.
    pub fn unreadable(&self) -> Result<Vec<PathBuf>> {
        let ids =
            self.ids()?.into_iter().filter(|id| !matches!(Spare::load(self, *id), Ok(Some(_))));
        Ok(ids.map(|id| self.folder_of(id)).filter(|folder| has_contents(folder)).collect())
    }

    /// Those whose project has vanished, or is being rebuilt.
    pub fn recoverable(&self) -> Result<Vec<Spare>> {
        let is_away = |it: &Spare| it.record.rebuilding.is_some() || it.fate() != Fate::Living;
        Ok(self.spares()?.into_iter().filter(|it| is_away(it) && it.has_contents()).collect())
    }

    pub fn count_with_contents(&self) -> Result<usize> {
        Ok(self.ids()?.into_iter().filter(|id| has_contents(&self.folder_of(*id))).count())
    }

    pub fn size(&self) -> u64 {
        disk::size_below(&self.0)
    }

    pub fn is_off(&self) -> Result<bool> {
        let found = disk::look(&self.0.join("off"));
        Ok(found.with_context(|| format!("Cannot read {}", self.0.display()))?.is_some())
    }

    pub fn turn_on(&self) -> Result<()> {
        Ok(write::discard(&self.0.join("off"))?)
    }

    /// Deletes every spare and rescue copy.
    pub fn turn_off(&self) -> Result<()> {
        self.create()?;
        self.write_once("off", b"")?;
        write::discard(&self.waiting())?;
        for id in self.ids()? {
            match Spare::load(self, id).ok().flatten().filter(|spare| spare.store().is_some()) {
                Some(spare) => spare.empty()?,
                None => write::discard(&self.folder_of(id))?,
            }
        }
        Ok(())
    }
}
