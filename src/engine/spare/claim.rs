//! Which spare is a store's. A store names its spare, and the spare knows the store's folder again
//! wherever that has been moved; a copy has the name, but is another folder.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use uuid::Uuid;

use super::data_folder::DataFolder;
use super::expiry::note_vanished;
use super::mirror::Mirror;
use super::record::{Fate, Identity, Rebuilding, Record, Spare, Told, id_in};
use crate::base::text::quoted_path;
use crate::engine::fs::disk;
use crate::engine::store::{LockedStore, StoreDir, state_files};

/// The spare of a store whose lock is held.
pub struct ClaimedSpare {
    pub spare: Spare,
    pub(super) mirror: Option<Mirror>,
    /// Whether it had all that the store had when the lock was taken.
    pub(super) was_current: bool,
}

impl ClaimedSpare {
    /// `None` if spares are turned off.
    pub fn of(root: &Path, store: &LockedStore) -> Result<Option<Self>> {
        let (data, dir) = (DataFolder::of_user()?, &store.dir);
        let identity = Identity::of(dir)?;
        let spare = match identity.as_ref().map(|identity| identity.id) {
            Some(id) => match Spare::load(&data, id)? {
                Some(spare) => may_keep(spare, root, store)?,
                // Its record is lost, or it was made in another data folder.
                None => Some(Spare::start(data.clone(), id, root, Some(dir))?),
            },
            None => find_unnamed(&data, root, store)?,
        };
        let spare = match spare {
            Some(spare) => spare.with_home(root, dir)?,
            None => Spare::start(data, Uuid::new_v4(), root, Some(dir))?,
        };
        let was_damaged = identity.is_none() && dir.state_file(state_files::IDENTITY).exists()?;
        spare.name_in(dir, identity)?;
        was_damaged.then(|| store.notices.tell_of_damage(state_files::IDENTITY, ""));
        if spare.data.is_off()? {
            return spare.empty().map(|()| None);
        }
        let mirror = spare.mirror()?;
        let token = mirror.as_ref().map(|mirror| mirror.token).filter(|token| *token != 0);
        let was_current =
            token.is_some() && token == store.spare_token && spare.objects().folder().is_dir();
        Ok(Some(Self { spare, mirror, was_current }))
    }
}

/// A store that is not the folder which the spare knew has come from another file system, or is a
/// copy. It gets the spare only if no other store has it, and nothing in the spare would be lost.
fn may_keep(spare: Spare, root: &Path, store: &LockedStore) -> Result<Option<Spare>> {
    let is_free = || spare.root() == root || spare.fate() == Fate::Gone;
    let keeps = spare.was_made_of(&store.dir) || is_free() && spare.is_all_in(store)?;
    Ok(keeps.then_some(spare))
}

fn find_unnamed(data: &DataFolder, root: &Path, store: &LockedStore) -> Result<Option<Spare>> {
    if store.dir.is_hollow()? {
        return Spare::storeless(data, root);
    }
    let fits = |spare: &Spare| {
        let is_here =
            spare.was_made_of(&store.dir) || spare.root() == root && spare.is_same_folder();
        is_here && spare.is_all_in(store).is_ok_and(|is_in| is_in)
    };
    Ok(data.spares()?.into_iter().find(fits))
}

impl Spare {
    /// For a new store: says once where the history of the last one in its place is.
    pub fn tell_of_earlier(&self, store: &LockedStore) -> Result<()> {
        for mut spare in self.data.recoverable()?.into_iter().filter(|it| it.root() == self.root())
        {
            if spare.id != self.id && spare.record.told != Told::Yes {
                store
                    .notices
                    .leave(format!("A new history starts here. {}", spare.how_to_get_back()))?;
                note_vanished(&mut spare, Told::Yes)?;
            }
        }
        Ok(())
    }

    /// That it is gone, and the commands for that.
    pub fn how_to_get_back(&self) -> String {
        let root = quoted_path(self.root());
        let what = if self.root().is_dir() { "The store that was in" } else { "The folder" };
        format!(
            "{what} {} is gone, but fp has a spare of its history and files.\nTo get them back: {}\nTo delete them: fp recover --forget {root}",
            self.root().display(),
            self.recover_command()
        )
    }

    pub fn recover_command(&self) -> String {
        let root = quoted_path(self.root());
        let is_empty = || disk::names_in(self.root()).is_ok_and(|names| names.is_empty());
        let is_as_left =
            || self.is_same_folder() && matches!(StoreDir::find(self.root()), Ok(None));
        match self.fate() {
            Fate::Living => format!("fp recover {root}"),
            Fate::Gone if is_empty() || is_as_left() => format!("fp recover {root}"),
            Fate::Gone => format!("fp recover {root} --to {}", quoted_path(&self.free_place())),
            Fate::OutOfReach => format!("fp recover {root} --to DIR"),
        }
    }

    fn start(data: DataFolder, id: Uuid, root: &Path, store: Option<&StoreDir>) -> Result<Self> {
        let spare = Self { data, id, record: Record::new(root, store)? };
        spare.save_record().map(|()| spare)
    }

    /// For the rescue copies of a folder that has nothing to seal. `None` if spares are turned off.
    pub fn without_store(root: &Path) -> Result<Option<Self>> {
        let data = DataFolder::of_user()?;
        match Self::storeless(&data, root)? {
            _ if data.is_off()? => Ok(None),
            None => Self::start(data, Uuid::new_v4(), root, None).map(Some),
            found => Ok(found),
        }
    }

    fn with_home(mut self, root: &Path, dir: &StoreDir) -> Result<Self> {
        let is_as_noted = self.root() == root
            && self.was_made_of(dir)
            && self.is_same_folder()
            && self.record.root_mode == disk::mode(&root.metadata()?);
        if !is_as_noted || self.record.gone_since_ms.is_some() {
            let (new, rebuilding) = (Record::new(root, Some(dir))?, self.record.rebuilding.take());
            self.record = new;
            self.record.rebuilding = rebuilding;
            self.save_record()?;
        }
        Ok(self)
    }

    fn name_in(&self, dir: &StoreDir, before: Option<Identity>) -> Result<()> {
        let (folder, before) = (self.data.path().as_os_str(), before.filter(|it| it.id == self.id));
        let mut identity = before.unwrap_or(Identity { id: self.id, data_folders: Vec::new() });
        if identity.data_folders.iter().any(|known| known == folder) {
            return Ok(());
        }
        identity.data_folders.push(folder.to_owned());
        dir.state_file(state_files::IDENTITY).save(&identity)
    }

    /// The store's spares in other data folders, from when it was used with another home or as
    /// another user.
    pub fn others_of(dir: &StoreDir) -> Result<Vec<Self>> {
        let Some(Identity { id, data_folders }) = Identity::of(dir)? else { return Ok(Vec::new()) };
        let own = DataFolder::of_user().ok().and_then(|own| dunce::canonicalize(own.path()).ok());
        let mut others = Vec::new();
        for folder in data_folders.into_iter().map(PathBuf::from) {
            if own.is_none() || dunce::canonicalize(&folder).ok() != own {
                others.extend(
                    Self::load(&DataFolder::at(folder), id)?.filter(|it| it.was_made_of(dir)),
                );
            }
        }
        Ok(others)
    }

    /// Has the next writer at `root` make its store from this spare.
    pub fn move_in(&mut self, root: &Path, rebuilding: Option<Rebuilding>) -> Result<()> {
        let is_other = StoreDir::find(root)?.map(|dir| id_in(&dir)).transpose()?;
        ensure!(
            is_other.is_none_or(|id| id == Some(self.id)),
            "Another store has been started there"
        );
        let dir = StoreDir::claim(root)?;
        self.record = Record::new(root, Some(&dir))?;
        self.record.rebuilding = rebuilding;
        self.save_record()?;
        self.name_in(&dir, Identity::of(&dir)?)
    }

    /// A folder beside its root that does not exist, to suggest.
    fn free_place(&self) -> PathBuf {
        let place = |number: u32| {
            let mut name = self.root().as_os_str().to_owned();
            name.push(if number == 1 {
                "-recovered".to_owned()
            } else {
                format!("-recovered-{number}")
            });
            PathBuf::from(name)
        };
        (1..).map(place).find(|place| place.symlink_metadata().is_err()).expect("one is free")
    }
}
