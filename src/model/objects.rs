//! What is stored, by its hash.

use std::fmt;

use anyhow::Result;
use gix::objs::Kind as ObjectKind;

use super::anchors::Anchor;
use super::files::Hash;

/// A map from hashes to objects. Both fail with [`Unreadable`].
pub trait ObjectSource: Send + Sync {
    fn read(&self, kind: ObjectKind, hash: Hash) -> Result<Vec<u8>>;

    /// The anchor in a commit, and the hash of its parent.
    fn read_commit(&self, commit: Hash) -> Result<(Anchor, Option<Hash>)>;

    fn read_blob(&self, hash: Hash) -> Result<Vec<u8>> {
        self.read(ObjectKind::Blob, hash)
    }
}

/// Stores one object, given its hash.
pub type Put<'a> = dyn Fn(ObjectKind, Hash, &[u8]) -> Result<()> + Sync + 'a;

/// The error for an object of which no copy can be read.
#[derive(Debug)]
pub struct Unreadable;

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cannot read the store")
    }
}
