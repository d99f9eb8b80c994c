//! fp's own files in the store. None of them holds history: a missing or damaged one reads as empty.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::disk;

/// Caches are written in this program's own layout, so each version keeps its own.
const CACHE_TAG: &str = concat!("fp ", env!("CARGO_PKG_VERSION"), " cache 1\n");

pub struct SideFile(pub(super) PathBuf);

impl SideFile {
    pub fn path(&self) -> &std::path::Path {
        &self.0
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    pub fn save(&self, value: &impl Serialize) -> Result<()> {
        self.write(&serde_json::to_vec(value)?, false)
    }

    /// Like [`Self::save`], and it survives a power cut.
    pub fn save_durably(&self, value: &impl Serialize) -> Result<()> {
        self.write(&serde_json::to_vec(value)?, true)
    }

    pub fn remove(&self) -> Result<()> {
        Ok(disk::discard(&self.0)?)
    }

    pub(in crate::engine) fn load_cache<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = fs::read(&self.0).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let value = body.strip_prefix(CACHE_TAG.as_bytes())?;
        (crc32fast::hash(body).to_le_bytes() == *checksum)
            .then(|| postcard::from_bytes(value).ok())?
    }

    pub(in crate::engine) fn save_cache(&self, value: &impl Serialize) -> Result<()> {
        let mut bytes = postcard::to_extend(value, CACHE_TAG.as_bytes().to_vec())?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        self.write(&bytes, false)
    }

    fn write(&self, bytes: &[u8], durable: bool) -> Result<()> {
        disk::replace(&self.0, bytes, durable)
            .with_context(|| format!("Cannot write {}", self.0.display()))
    }
}
