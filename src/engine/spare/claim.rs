//! Which spare is a store's. A store names its spare, and the spare knows the store's folder again
//! wherever that has been moved; a copy has the name, but is another folder.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use uuid::Uuid;

use super::data_folder::DataFolder;
use super::mirror::Mirror;
use super::record::{Fate, Identity, Rebuilding, Record, Spare, id_in};
use crate::engine::fs::disk;
use crate::engine::fs::volume::FolderMark;
use crate::engine::store::{LockedStore, StoreDir, state_files};

/// The spare of a store whose lock is held.
pub struct ClaimedSpare {
    pub spare: Spare,
    /// Whether the store has only now been given it.
    pub is_new: bool,
    /// Why its record could not be saved. It can still be read.
    pub trouble: Option<anyhow::Error>,
    pub(super) mirror: Option<Mirror>,
    /// Whether it had all that the store had when the lock was taken.
    pub(super) was_current: bool,
}

impl ClaimedSpare {
    /// `None` if spares are turned off.
    pub fn of(root: &Path, store: &LockedStore) -> Result<Option<Self>> {
        let (data, dir) = (DataFolder::of_user()?, &store.dir);
        let identity = Identity::of(dir)?;
        let spare = match &identity {
            Some(identity) => match Spare::load(&data, identity.id)? {
                Some(spare) => may_keep(spare, identity, root, store)?,
                // Its record is lost, or it was made in another data folder.
                None => Some(Spare::start(data.clone(), identity.id, root, Some(dir))?),
            },
            None => find_unnamed(&data, root, store)?,
        };
        let mut spare =
            spare.map_or_else(|| Spare::start(data, Uuid::new_v4(), root, Some(dir)), Ok)?;
        let trouble = spare.note_home(root, dir).err();
        let is_new = identity.as_ref().is_none_or(|identity| identity.id != spare.id);
        let was_damaged = identity.is_none() && dir.state_file(state_files::IDENTITY).exists()?;
        let heir = identity.as_ref().and_then(|it| it.heir).filter(|_| trouble.is_some());
        spare.name_in(dir, identity, heir)?;
        was_damaged.then(|| store.notices.tell_of_damage(state_files::IDENTITY, ""));
        if spare.data.is_off()? {
            return spare.empty().map(|()| None);
        }
        let mirror = spare.mirror()?;
        let token = mirror.as_ref().map(|mirror| mirror.token).filter(|token| *token != 0);
        let was_current =
            token.is_some() && token == store.spare_token && spare.objects().folder().is_dir();
        Ok(Some(Self { spare, is_new, trouble, mirror, was_current }))
    }
}

/// A store that is not the folder which the spare knew is a copy, unless it is in that one's place or
/// has come from another drive. Even then, nothing in the spare may be lost.
fn may_keep(
    spare: Spare,
    identity: &Identity,
    root: &Path,
    store: &LockedStore,
) -> Result<Option<Spare>> {
    let is_heir =
        || identity.heir.is_some() && identity.heir == FolderMark::of(&store.dir.own_folder()).ok();
    let has_moved =
        || spare.root() == root || !spare.was_on_drive_of(root) && spare.fate() == Fate::Gone;
    let keeps = spare.was_made_of(&store.dir)
        || is_heir()
        || has_moved() && spare.is_all_in(&store.objects)?;
    Ok(keeps.then_some(spare))
}

fn find_unnamed(data: &DataFolder, root: &Path, store: &LockedStore) -> Result<Option<Spare>> {
    let is_hollow = store.dir.is_hollow()?;
    let fits = |spare: &Spare| {
        let is_here = spare.root() == root && spare.is_same_folder();
        match spare.record.store_mark {
            None => is_here,
            Some(mark) if mark.is_unique() && spare.was_made_of(&store.dir) => true,
            _ => is_here && !is_hollow && spare.is_all_in(&store.objects).is_ok_and(|is_in| is_in),
        }
    };
    Ok(data.spares()?.into_iter().find(fits))
}

impl Spare {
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

    fn note_home(&mut self, root: &Path, dir: &StoreDir) -> Result<()> {
        let is_as_noted = self.root() == root
            && self.was_made_of(dir)
            && self.is_same_folder()
            && self.record.root_mode == disk::mode(&root.metadata()?);
        if is_as_noted && self.record.gone_since_ms.is_none() {
            return Ok(());
        }
        let (new, rebuilding) = (Record::new(root, Some(dir))?, self.record.rebuilding.take());
        self.record = new;
        self.record.rebuilding = rebuilding;
        self.save_record()
    }

    fn name_in(
        &self,
        dir: &StoreDir,
        before: Option<Identity>,
        heir: Option<FolderMark>,
    ) -> Result<()> {
        let (folder, before) = (self.data.path().as_os_str(), before.filter(|it| it.id == self.id));
        let mut data_folders =
            before.as_ref().map(|it| it.data_folders.clone()).unwrap_or_default();
        if !data_folders.iter().any(|known| known == folder) {
            data_folders.push(folder.to_owned());
        }
        let identity = Some(Identity { id: self.id, data_folders, heir })
            .filter(|it| Some(it) != before.as_ref());
        identity.map_or(Ok(()), |identity| dir.state_file(state_files::IDENTITY).save(&identity))
    }

    /// The store's spares in other data folders, from when it was used with another home or as
    /// another user.
    pub fn others_of(dir: &StoreDir) -> Result<Vec<Self>> {
        let Some(Identity { id, data_folders, .. }) = Identity::of(dir)? else {
            return Ok(Vec::new());
        };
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
        // The store says so too, since the data folder may be full.
        self.name_in(&dir, Identity::of(&dir)?, self.record.store_mark)?;
        self.save_record().ok();
        Ok(())
    }
}
