//! The ids of the anchors and steps that `fp forget` has dropped.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::engine::store::{StoreDir, state_files};
use crate::model::anchors::{AnchorId, Record};
use crate::model::files::Hash;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Tombstones(pub BTreeSet<AnchorId>);

impl Tombstones {
    pub fn load(store: &StoreDir) -> Result<Self> {
        Ok(store.state_file(state_files::FORGOTTEN).load()?.unwrap_or_default())
    }

    /// Its commit is noted too, for a child that names it and cannot be read now.
    pub fn add(&mut self, record: &Record) {
        self.0.extend([record.id, made_up_id(record.commit)]);
    }

    /// It may have been forgotten while it was unreadable, under the id that it had then.
    pub fn has(&self, id: AnchorId, commit: Hash) -> bool {
        self.0.contains(&id) || self.0.contains(&made_up_id(commit))
    }
}

/// The id of an anchor whose commit cannot be read.
pub fn made_up_id(commit: Hash) -> AnchorId {
    AnchorId(*commit.0.first_chunk().expect("a hash is longer than an id"))
}
