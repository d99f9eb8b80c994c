//! The names of objects.

use std::fmt;

use gix::objs::Kind as ObjectKind;
use serde::{Deserialize, Serialize};
use sha1::{Digest as _, Sha1};

/// The hash that names an object in the store.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hash(#[serde(with = "serde_bytes")] pub [u8; 20]);

impl Hash {
    pub const KIND: gix::hash::Kind = gix::hash::Kind::Sha1;

    /// Uses the processor's own SHA-1, which gix does not. A crafted collision could still lose
    /// nothing, since a restore compares the bytes themselves.
    pub fn of(kind: ObjectKind, bytes: &[u8]) -> Self {
        let header = gix::objs::encode::loose_header(kind, bytes.len() as u64);
        Self(Sha1::new_with_prefix(header).chain_update(bytes).finalize().into())
    }

    pub fn of_blob(bytes: &[u8]) -> Self {
        Self::of(ObjectKind::Blob, bytes)
    }

    pub fn empty_tree() -> Self {
        Self::KIND.empty_tree().into()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.try_into().expect("the store's hashes are SHA-1"))
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        Some(Self(gix::ObjectId::from_hex(text.as_bytes()).ok()?.as_bytes().try_into().ok()?))
    }

    pub fn git(self) -> gix::ObjectId {
        self.0.into()
    }
}

impl From<gix::ObjectId> for Hash {
    fn from(id: gix::ObjectId) -> Self {
        Self::from_bytes(id.as_bytes())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.git(), f)
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
