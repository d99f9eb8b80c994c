//! Deleting from a spare what upkeep has deleted from its store.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::claim::ClaimedSpare;
use super::links::{Effort, Linker, pack_files};
use super::record::Spare;
use crate::base::fail_point;
use crate::engine::fs::{disk, write};
use crate::engine::store::{Objects, Pack, StoreDir};
use crate::model::files::Hash;

/// The files that a spare had while the lock was held. Only these can go, so the rest needs no lock.
pub struct SparePruning {
    spare: Spare,
    dir: StoreDir,
    loose: Vec<Hash>,
    in_pack_folder: Vec<String>,
}

impl ClaimedSpare {
    /// Also clears away what a crash has left, which a writer could be making.
    pub fn begin_pruning(&self, dir: &StoreDir) -> Result<SparePruning> {
        let objects = self.spare.objects();
        for name in disk::names_in(objects.folder())? {
            write::discard_temporary(&objects.folder().join(&name))?;
        }
        write::discard_temporary(&self.spare.folder())?;
        let (loose, in_pack_folder) =
            (objects.loose_hashes()?, disk::names_in(&objects.pack_folder())?);
        Ok(SparePruning { spare: self.spare.clone(), dir: dir.clone(), loose, in_pack_folder })
    }
}

impl SparePruning {
    /// Makes the spare's objects the store's. Each of `needed` must be in a file that stays, or
    /// nothing goes. With `must_purge`, the rest goes even if the spare has no room for the new.
    pub fn prune(&self, needed: impl Iterator<Item = Hash>, must_purge: bool) -> Result<()> {
        self.dir.hand_back(self.spare.root());
        let (from, to) = (&Objects::at(&self.dir.git_dir()), self.spare.objects());
        let (loose, packs) = (from.loose_hashes()?, pack_files(from)?);
        let mut linker = Linker::new(from, &to, Effort::Whole);
        let given = (loose.iter().map(|hash| linker.loose(*hash)).collect::<Result<Vec<_>>>())
            .and_then(|_| packs.iter().try_for_each(|name| linker.pack_file(name).map(drop)))
            .and_then(|()| Ok(linker.sync()?));
        let (loose, packs): (HashSet<_>, HashSet<_>) =
            (loose.into_iter().collect(), packs.into_iter().collect());
        let holder = if given.is_ok() || !must_purge { given.map(|()| &to)? } else { from };
        let staying = packs.iter().filter_map(|name| name.strip_suffix(".idx"));
        let staying =
            staying.map(|stem| Pack::at(holder.pack_folder().join(stem))).filter(Pack::is_open);
        let packed: HashSet<_> =
            staying.flat_map(|pack| pack.contents()).map(|(hash, _)| hash).collect();
        let stays = |hash: Hash| {
            packed.contains(&hash) || loose.contains(&hash) && holder.loose_stamp(hash).is_some()
        };
        ensure!(needed.into_iter().all(stays), "The store lacks objects that the spare may have");

        fail_point::pass("spare listed");
        let mut linker = Linker::new(from, &to, Effort::Whole);
        for &hash in self.loose.iter().filter(|hash| !loose.contains(hash)) {
            write::discard(&to.loose_path(hash))?;
            // A writer may have stored it anew meanwhile.
            linker.loose(hash)?;
        }
        for name in self.in_pack_folder.iter().filter(|name| !packs.contains(*name)) {
            fail_point::pass("prune");
            write::discard(&to.pack_folder().join(name))?;
            linker.pack_file(name)?;
        }
        Ok(())
    }

    /// After upkeep that only packed loose objects: drops those that the spare gives back without them.
    pub fn drop_packed(&self, was_packed: impl Fn(Hash) -> bool) -> Result<()> {
        let objects = self.spare.objects();
        let packed: HashSet<_> = objects.packed_hashes().into_iter().collect();
        let mut copies =
            self.loose.iter().filter(|hash| was_packed(**hash) && packed.contains(hash));
        Ok(copies.try_for_each(|hash| write::discard(&objects.loose_path(*hash)))?)
    }
}
