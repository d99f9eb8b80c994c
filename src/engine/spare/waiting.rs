//! The turns of a folder that has no store yet, because it has no file to seal. `git clone URL .`
//! and scaffolders refuse a folder that has one.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::data_folder::DataFolder;
use crate::base::environment::{DAY_MS, now_ms};
use crate::engine::fs::{checksummed, disk, owner, write};
use crate::model::files::Hash;
use crate::model::turn::Turns;

pub struct WaitingTurns {
    data: DataFolder,
    file: PathBuf,
}

fn load_recent(file: &Path) -> Result<Option<Turns>> {
    let saved = checksummed::load::<(i64, Turns)>(file)?;
    Ok(saved.filter(|(unix_ms, _)| (now_ms() - unix_ms).abs() < DAY_MS).map(|(_, turns)| turns))
}

impl WaitingTurns {
    pub fn of(root: &Path) -> Result<Self> {
        let (data, name) =
            (DataFolder::of_user()?, Hash::of_blob(root.as_os_str().as_encoded_bytes()));
        Ok(Self { file: data.waiting().join(name.to_string()), data })
    }

    pub fn load(&self) -> Result<Option<Turns>> {
        load_recent(&self.file)
    }

    /// A prompt is kept only for as long as its turn is open.
    pub fn save(&self, mut turns: Turns) -> Result<()> {
        turns.all_mut().iter_mut().filter(|turn| !turn.is_open()).for_each(|it| it.prompt = None);
        self.data.create()?;
        write::make_private_folders(&self.data.waiting())?;
        checksummed::save(&self.file, &(now_ms(), turns), false)?;
        owner::hand_back(&self.file, [self.data.path(); 2]);
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        Ok(write::discard(&self.file)?)
    }

    pub(super) fn expire(data: &DataFolder) -> Result<()> {
        let folder = data.waiting();
        for file in disk::names_in(&folder)?.iter().map(|name| folder.join(name)) {
            if load_recent(&file)?.is_none() {
                write::discard(&file)?;
            }
        }
        Ok(())
    }
}
