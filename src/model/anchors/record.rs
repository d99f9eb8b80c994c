//! As much of an anchor as finding it takes, without reading its commit.

use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, AnchorId};
use crate::model::files::Hash;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    pub id: AnchorId,
    pub commit: Hash,
    pub parent: Option<u32>,
    pub is_step: bool,
    /// Of the title and the name.
    pub checksums: [TextChecksum; 2],
    pub order: u64,
    pub revision: u32,
    pub linkage: Linkage,
}

impl Record {
    pub fn new(anchor: &Anchor, commit: Hash, parent: Option<usize>) -> Self {
        let checksums = [&anchor.label.title, anchor.label.name.as_deref().unwrap_or_default()]
            .map(Self::checksum);
        Self {
            id: anchor.id,
            commit,
            parent: parent.map(|parent| parent as u32),
            is_step: anchor.is_step(),
            checksums,
            order: anchor.order,
            revision: anchor.revision,
            linkage: Linkage::Linked,
        }
    }

    pub fn checksum(text: &str) -> TextChecksum {
        TextChecksum(crc32fast::hash(text.as_bytes()))
    }

    pub fn parent(&self) -> Option<usize> {
        self.parent.map(|parent| parent as usize)
    }
}

/// How a record stands to its commit.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Linked,
    /// The commit names another parent, since it could not be read when that was rewritten.
    Stranded,
    /// Something names the commit, but it has not been read: all but its hash is made up.
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextChecksum(#[serde(with = "postcard::fixint::le")] u32);
