//! One spare, whose store it is, and what has become of that.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::data_folder::DataFolder;
use crate::base::fail_point;
use crate::engine::fs::volume::{FolderMark, Volume};
use crate::engine::fs::{checksummed, disk, owner, write};
use crate::engine::project::Project;
use crate::engine::store::{Damaged, Objects, StoreDir, state_files};
use crate::model::files::Hash;

/// Of all that is in a spare's folder.
const FORMAT: u32 = 2;
const RECORD: &str = "record";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    root: OsString,
    root_mark: FolderMark,
    pub root_mode: u32,
    /// `None` for a folder that has rescue copies and no store.
    pub(super) store_mark: Option<FolderMark>,
    volume: Volume,
    /// When the store was first found gone.
    pub gone_since_ms: Option<i64>,
    pub told: Told,
    pub rebuilding: Option<Rebuilding>,
}

/// Whether the user has heard that the store is gone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Told {
    No,
    /// After a tool call, which not every agent shows.
    Perhaps,
    Yes,
}

/// A `fp recover` that has begun, and can be run again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rebuilding {
    pub former_root: OsString,
    pub commit: Option<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Living,
    /// Deleted, or moved to where fp has not been since.
    Gone,
    /// Its drive is not there, or its folder cannot be looked at.
    OutOfReach,
}

#[derive(Clone)]
pub struct Spare {
    pub(super) data: DataFolder,
    pub(super) id: Uuid,
    pub record: Record,
}

/// What a store says of its spare. If the store is a copy, that is another store's.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub id: Uuid,
    /// Each in which it has had one.
    pub data_folders: Vec<OsString>,
    /// The store's folder, if that was made from the spare and the record has yet to say so.
    pub heir: Option<FolderMark>,
}

impl Identity {
    pub fn of(dir: &StoreDir) -> Result<Option<Self>> {
        match dir.state_file(state_files::IDENTITY).load() {
            Err(error) if error.is::<Damaged>() => Ok(None),
            identity => identity,
        }
    }
}

pub(super) fn id_in(dir: &StoreDir) -> Result<Option<Uuid>> {
    Ok(Identity::of(dir)?.map(|identity| identity.id))
}

impl Record {
    pub(super) fn new(root: &Path, store: Option<&StoreDir>) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            root: root.into(),
            root_mark: FolderMark::of(root)?,
            root_mode: disk::mode(&root.metadata()?),
            store_mark: store.map(|dir| FolderMark::of(&dir.own_folder())).transpose()?,
            volume: Volume::under(root)?,
            gone_since_ms: None,
            told: Told::No,
            rebuilding: None,
        })
    }
}

pub(super) fn has_contents(folder: &Path) -> bool {
    !disk::names_in(folder).is_ok_and(|names| names.iter().all(|it| it == RECORD))
}

impl Spare {
    /// `None` if its record is missing or damaged.
    pub(super) fn load(data: &DataFolder, id: Uuid) -> Result<Option<Self>> {
        let json: Option<serde_json::Value> = checksummed::load(&data.folder_of(id).join(RECORD))?;
        let Some(json) = json else { return Ok(None) };
        ensure!(json["format"] == FORMAT, "The spare was made by a newer fp");
        Ok(Some(Self { data: data.clone(), id, record: serde_json::from_value(json)? }))
    }

    /// The project's own, as far as a reader can tell.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        let data = DataFolder::of_user()?;
        let Some(dir) = project.store()? else { return Self::storeless(&data, project.root()) };
        let spare = id_in(&dir)?.map(|id| Self::load(&data, id)).transpose()?.flatten();
        Ok(spare.filter(|spare| spare.is_of(project.root(), &dir).unwrap_or(false)))
    }

    pub(super) fn storeless(data: &DataFolder, root: &Path) -> Result<Option<Self>> {
        let fits =
            |it: &Self| it.record.store_mark.is_none() && it.root() == root && it.is_same_folder();
        Ok(data.spares()?.into_iter().find(fits))
    }

    /// The folder of the one that a store names.
    pub fn folder_named_by(dir: &StoreDir) -> Result<Option<PathBuf>> {
        id_in(dir)?.map(|id| Ok(DataFolder::of_user()?.folder_of(id))).transpose()
    }

    pub fn root(&self) -> &Path {
        Path::new(&self.record.root)
    }

    pub fn folder(&self) -> PathBuf {
        self.data.folder_of(self.id)
    }

    pub fn objects(&self) -> Objects {
        Objects::at(&self.folder())
    }

    pub fn size(&self) -> u64 {
        disk::size_below(&self.folder())
    }

    /// With spares turned off, only the record is kept, for the list of projects.
    pub fn has_contents(&self) -> bool {
        has_contents(&self.folder())
    }

    pub(super) fn was_made_of(&self, dir: &StoreDir) -> bool {
        FolderMark::of(&dir.own_folder()).is_ok_and(|mark| self.record.store_mark == Some(mark))
    }

    /// Whether the folder at its root is still the one that it knew, and not a new one.
    pub fn is_same_folder(&self) -> bool {
        FolderMark::of(self.root()).is_ok_and(|mark| mark == self.record.root_mark)
    }

    /// Its store, if that is where it was last seen.
    pub fn store(&self) -> Option<StoreDir> {
        self.try_store().ok().flatten()
    }

    fn try_store(&self) -> Result<Option<StoreDir>> {
        // Looking for a store takes a folder that is shut for one that has none.
        disk::look(&self.root().join(".jj").join("repo"))?;
        let Some(dir) = StoreDir::find(self.root())? else { return Ok(None) };
        Ok(self.is_of(self.root(), &dir)?.then_some(dir))
    }

    /// An older backup in the store's place has its name, but is not the store.
    fn is_of(&self, root: &Path, dir: &StoreDir) -> Result<bool> {
        let id = id_in(dir)?;
        Ok(match self.was_made_of(dir) {
            true => id.is_none_or(|id| id == self.id),
            false => {
                id == Some(self.id)
                    && self.root() == root
                    && self.is_all_in(&Objects::at(&dir.git_dir()))?
            }
        })
    }

    /// Finds a project that has only been renamed, before fp has written there.
    pub(super) fn following_rename(mut self) -> Self {
        let renamed = (!self.is_same_folder())
            .then(|| self.record.root_mark.find_beside(self.root()))
            .flatten();
        let has_store = |root: &PathBuf| {
            StoreDir::find(root).is_ok_and(|dir| dir.is_some_and(|it| self.was_made_of(&it)))
        };
        if let Some(root) = renamed.filter(has_store) {
            self.record.root = root.into();
        }
        self
    }

    pub(super) fn was_on_drive_of(&self, path: &Path) -> bool {
        Volume::under(path).is_ok_and(|volume| volume == self.record.volume)
    }

    pub fn fate(&self) -> Fate {
        match self.try_store() {
            Ok(Some(_)) => Fate::Living,
            Ok(None) if self.record.store_mark.is_none() && self.is_same_folder() => Fate::Living,
            Ok(None) if self.was_on_drive_of(self.root()) => Fate::Gone,
            _ => Fate::OutOfReach,
        }
    }

    pub(super) fn save_record(&self) -> Result<()> {
        self.data.create()?;
        let folder = self.folder();
        write::make_private_folders(&folder)
            .with_context(|| format!("Cannot create {}", folder.display()))?;
        checksummed::save(&folder.join(RECORD), &self.record, true)?;
        self.hand_back();
        fail_point::pass("recorded");
        Ok(())
    }

    /// Saves the record if that changes it.
    pub fn edit_record(&mut self, edit: impl FnOnce(&mut Record)) -> Result<()> {
        let before = self.record.clone();
        edit(&mut self.record);
        if self.record == before { Ok(()) } else { self.save_record() }
    }

    /// For a folder that has no store, and so no other lock.
    pub fn lock(&self) -> Result<File> {
        let file = File::create(self.folder().join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    /// Gives what root has written here to the owner of the data folder.
    pub fn hand_back(&self) {
        owner::hand_back(&self.folder(), [self.data.path(); 2]);
    }

    /// Deletes all but the record.
    pub(super) fn empty(&self) -> Result<()> {
        let folder = self.folder();
        for name in disk::names_in(&folder)?.iter().filter(|name| *name != RECORD) {
            let path = folder.join(name);
            write::discard(&path).with_context(|| format!("Cannot remove {}", path.display()))?;
            fail_point::pass("emptied");
        }
        Ok(())
    }

    /// Leaves the rescue copies. The next writer that uses this spare fills it again.
    pub fn drop_history(&self) -> Result<()> {
        Ok(["state", "objects"]
            .iter()
            .try_for_each(|it| write::discard(&self.folder().join(it)))?)
    }

    /// The record goes last, so that whatever a kill leaves can still be found.
    pub fn delete(&self) -> Result<()> {
        self.empty()?;
        Ok(write::discard(&self.folder())?)
    }
}
