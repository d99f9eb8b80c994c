//! Noticing that the store's files have been damaged, while the project still has what they held.
//!
//! An anchor builds on objects that it does not read. Their files never change, so it is enough
//! to look at their stamps. Damage that leaves those as they are is found by upkeep.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::dir::StoreDir;
use super::objects::{FileStamp, Objects};
use super::state_files;
use crate::base::quick_hash::quick_hash;
use crate::model::files::Hash;
use crate::model::scan::Scan;

#[derive(Default, Serialize, Deserialize)]
pub struct ObjectStamps {
    /// Set until the store's copies of the project's files have been read back.
    is_in_doubt: bool,
    packs: BTreeMap<String, FileStamp>,
    /// Sorted [`Noted`]s. As bytes they cost a step, which has no use for them, nothing to load.
    #[serde(with = "serde_bytes")]
    loose: Vec<u8>,
}

/// An object's hash, and then a digest of its file's stamp.
type Noted = [u8; HASH_BYTES + 8];
const HASH_BYTES: usize = size_of::<Hash>();

fn noted(objects: &Objects, hash: Hash) -> Option<Noted> {
    [&hash.0[..], &quick_hash(objects.loose_stamp(hash)?).to_le_bytes()].concat().try_into().ok()
}

fn hash_of(noted: &Noted) -> Hash {
    Hash::from_bytes(&noted[..HASH_BYTES])
}

impl ObjectStamps {
    /// Compares it with the packs. Needs the lock.
    pub fn load(dir: &StoreDir, objects: &Objects) -> Self {
        let (saved, packs) = (
            dir.state_file(state_files::OBJECT_STAMPS).load_cache::<Self>(),
            objects.pack_stamps(),
        );
        let is_as_noted =
            |saved: &Self| saved.packs.iter().all(|(name, stamp)| packs.get(name) == Some(stamp));
        let is_in_doubt = !saved.as_ref().is_some_and(|it| !it.is_in_doubt && is_as_noted(it));
        Self { is_in_doubt, ..saved.unwrap_or_default() }
    }

    /// Whether a pack has changed or gone, or nothing is known.
    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    pub fn lift_doubt(&mut self) {
        self.is_in_doubt = false;
    }

    /// Whether a loose copy of something in the project has changed or gone, and no other is left.
    pub fn doubts_copy_of(&self, scan: &Scan, objects: &Objects) -> bool {
        // A project has many more files than loose objects, and few of them begin alike.
        let (start, mut is_start) =
            (|it: &[u8]| usize::from(it[0]) << 8 | usize::from(it[1]), vec![false; 1 << 16]);
        self.all_loose().iter().for_each(|noted| is_start[start(noted)] = true);
        let is_lost = |hash: Hash| {
            is_start[start(&hash.0)]
                && self.find(hash).is_some_and(|then| noted(objects, hash) != Some(then))
                && !objects.has(hash)
        };
        !self.loose.is_empty() && scan.has_hash(is_lost)
    }

    /// Whether the loose object is the very file that was noted, which happens after its sync.
    pub fn is_as_synced(&self, hash: Hash, objects: &Objects) -> bool {
        self.find(hash).is_some_and(|then| noted(objects, hash) == Some(then))
    }

    fn all_loose(&self) -> &[Noted] {
        self.loose.as_chunks().0
    }

    fn find(&self, hash: Hash) -> Option<Noted> {
        let all = self.all_loose();
        all.binary_search_by_key(&hash, hash_of).ok().map(|index| all[index])
    }

    pub fn note(&mut self, objects: &Objects, loose: BTreeSet<Hash>) {
        let mut all: Vec<_> = loose.into_iter().filter_map(|hash| noted(objects, hash)).collect();
        all.extend(self.all_loose());
        all.sort_by_key(hash_of);
        all.dedup_by_key(|noted| hash_of(noted));
        self.loose = all.into_flattened();
    }

    /// For upkeep, which has deleted the loose objects that `is_gone` and changed the packs.
    pub fn note_upkeep(&mut self, objects: &Objects, is_gone: impl Fn(Hash) -> bool) {
        let kept = self.all_loose().iter().filter(|noted| !is_gone(hash_of(noted)));
        self.loose = kept.flatten().copied().collect();
        self.packs = objects.pack_stamps();
    }

    /// Adds the packs that are new. Without the file, the next writer reads everything back.
    pub fn save(&mut self, dir: &StoreDir, objects: &Objects) {
        for (name, stamp) in objects.pack_stamps() {
            self.packs.entry(name).or_insert(stamp);
        }
        dir.state_file(state_files::OBJECT_STAMPS).save_cache(self).ok();
    }
}
