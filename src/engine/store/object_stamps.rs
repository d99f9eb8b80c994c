//! Noticing that the store's files have been damaged, while the project still has what they held.
//!
//! An anchor builds on objects that it does not read. Their files never change, so it is enough
//! to look at their stamps. Damage that leaves those as they are is found by upkeep.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::dir::StoreDir;
use super::objects::{FileStamp, Objects};
use super::state_files;
use crate::model::files::Hash;
use crate::model::scan::Scan;

#[derive(Default, Serialize, Deserialize)]
pub struct ObjectStamps {
    /// Set until the store's copies of the project's files have been read back.
    is_in_doubt: bool,
    packs: BTreeMap<String, FileStamp>,
    loose: HashMap<Hash, FileStamp>,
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
        let is_lost = |hash: Hash| {
            self.loose.get(&hash).is_some_and(|stamp| objects.loose_stamp(hash) != Some(*stamp))
                && !objects.has(hash)
        };
        !self.loose.is_empty() && scan.has_hash(is_lost)
    }

    pub fn note(&mut self, objects: &Objects, loose: BTreeSet<Hash>) {
        let stamp = |hash: Hash| Some((hash, objects.loose_stamp(hash)?));
        self.loose.extend(loose.into_iter().filter_map(stamp));
    }

    /// For upkeep, which has deleted the loose objects that `is_gone` and changed the packs.
    pub fn note_upkeep(&mut self, objects: &Objects, is_gone: impl Fn(Hash) -> bool) {
        self.loose.retain(|hash, _| !is_gone(*hash));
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
