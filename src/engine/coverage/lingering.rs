//! Exceptions that a timetravel leaves in force. Each lasts until an ignore file that has a say
//! over its path is edited.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Rules, read_gitignore};
use crate::engine::node::Hash;
use crate::engine::path;
use crate::engine::store::StoreDir;

const FILE: &str = "lingering";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lingering {
    /// Ignored before the timetravel, although the rules that it brought back would cover them.
    pub ignored: BTreeSet<String>,
    /// Brought back by it, although today's rules ignore them.
    pub covered: BTreeSet<String>,
}

/// For each folder, a hash of the ignore files that have a say in it.
#[derive(Default, Serialize, Deserialize)]
struct Fingerprints(BTreeMap<String, Hash>);

impl Fingerprints {
    fn take(&mut self, rules: &Rules, folder: &str) -> Hash {
        if let Some(&known) = self.0.get(folder) {
            return known;
        }
        let outer = match folder {
            "" => rules.outer_ignores,
            _ => self.take(rules, path::split(folder).0),
        };
        let hash =
            Hash::of_blob(&[&outer.0[..], &read_gitignore(&rules.root.join(folder))].concat());
        self.0.insert(folder.to_owned(), hash);
        hash
    }
}

impl Lingering {
    pub fn is_empty(&self) -> bool {
        self.ignored.is_empty() && self.covered.is_empty()
    }

    pub(super) fn covers_inside(&self, folder: &str) -> bool {
        self.covered
            .range(path::join(folder, "")..)
            .next()
            .is_some_and(|next| path::below(next, folder).is_some())
    }

    /// Those that are still in force, and whether any has lapsed.
    pub fn load(store: &StoreDir, rules: &Rules) -> (Self, bool) {
        let (saved, then): (Self, Fingerprints) = store.side_file(FILE).load().unwrap_or_default();
        let (mut kept, mut now) = (saved.clone(), Fingerprints::default());
        for paths in [&mut kept.ignored, &mut kept.covered] {
            paths.retain(|path| {
                let folder = path::split(path).0;
                then.0.get(folder) == Some(&now.take(rules, folder))
            });
        }
        let has_lapsed = kept != saved;
        (kept, has_lapsed)
    }

    /// Puts them in force for the ignore files as they are now. Needs the lock.
    pub fn save(&self, store: &StoreDir, rules: impl FnOnce() -> Result<Rules>) -> Result<()> {
        if self.is_empty() {
            return store.side_file(FILE).remove();
        }
        let (rules, mut now) = (rules()?, Fingerprints::default());
        for path in self.ignored.iter().chain(&self.covered) {
            now.take(&rules, path::split(path).0);
        }
        store.side_file(FILE).save_durably(&(self, now))
    }
}
