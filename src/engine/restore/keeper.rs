//! Where a restore gets the files that it writes, and keeps those that it replaces.

use anyhow::Result;
use gix::objs::Kind as ObjectKind;

use crate::engine::fs::disk;
use crate::engine::rescue::Vault;
use crate::engine::store::Objects;
use crate::model::ObjectSource as _;
use crate::model::files::Hash;
use crate::model::rescue::MOST_FILE_BYTES;

pub trait Keeper: Sync {
    /// The largest file that it holds.
    fn most_bytes(&self) -> u64;

    /// Why a file was not restored that it could not give.
    fn damaged(&self) -> &'static str;

    /// Proven to be what `hash` names.
    fn give(&self, hash: Hash) -> Result<Vec<u8>>;

    fn gives_back(&self, hash: Hash, bytes: &[u8]) -> bool;

    /// So that it survives a power cut.
    fn keep(&self, hash: Hash, bytes: &[u8]) -> Result<()>;
}

impl Keeper for Objects {
    fn most_bytes(&self) -> u64 {
        disk::MAX_FILE_BYTES
    }

    fn damaged(&self) -> &'static str {
        "the store's copy is damaged"
    }

    fn give(&self, hash: Hash) -> Result<Vec<u8>> {
        self.read_blob(hash)
    }

    fn gives_back(&self, hash: Hash, bytes: &[u8]) -> bool {
        Objects::gives_back(self, hash, bytes)
    }

    fn keep(&self, hash: Hash, bytes: &[u8]) -> Result<()> {
        self.write(ObjectKind::Blob, hash, bytes)?;
        self.sync(|_| false).map(drop)
    }
}

impl Keeper for Vault {
    fn most_bytes(&self) -> u64 {
        MOST_FILE_BYTES
    }

    fn damaged(&self) -> &'static str {
        "its rescue copy is damaged"
    }

    fn give(&self, hash: Hash) -> Result<Vec<u8>> {
        self.read(hash)
    }

    fn gives_back(&self, hash: Hash, bytes: &[u8]) -> bool {
        self.read(hash).is_ok_and(|kept| kept == bytes)
    }

    fn keep(&self, hash: Hash, bytes: &[u8]) -> Result<()> {
        self.write(hash, bytes)
    }
}
