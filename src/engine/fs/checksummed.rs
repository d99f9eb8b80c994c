//! JSON after a line with its CRC-32, which is how fp keeps state.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{disk, write};

fn header(json: &[u8]) -> String {
    format!("crc32 {:08x}\n", crc32fast::hash(json))
}

pub fn wrap(json: &[u8]) -> Vec<u8> {
    [header(json).as_bytes(), json].concat()
}

/// The JSON, unless the bytes are damaged.
pub fn unwrap(bytes: &[u8]) -> Option<&[u8]> {
    let (line, json) = bytes.split_at_checked(header(b"").len())?;
    (line == header(json).as_bytes()).then_some(json)
}

/// `None` if the file is missing or damaged.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = disk::unless_gone(fs::read(path));
    let bytes = bytes.with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(unwrap(&bytes)?).ok()))
}

pub fn save(path: &Path, value: &impl Serialize, durable: bool) -> Result<()> {
    write::replace(path, &wrap(&serde_json::to_vec(value)?), durable)
        .with_context(|| format!("Cannot write {}", path.display()))
}
