//! Reading and writing the files of [`super::state_files`]. "Could not read" is never "is not there".

use std::io::Write as _;
use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::dir::StoreDir;
use super::state_files::{FileKind, FileSpec};
use crate::base::problem::problem;
use crate::engine::fs::{checksummed, disk, sync, write};

/// Caches are written in this program's own layout, so each version keeps its own.
const CACHE_TAG: &str = concat!("fp ", env!("CARGO_PKG_VERSION"), " cache 3\n");

fn encode_cache(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(value, CACHE_TAG.as_bytes().to_vec())?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

fn encode_part(value: &impl Serialize) -> Result<Vec<u8>> {
    let part = encode_cache(value)?;
    Ok([&u32::try_from(part.len())?.to_le_bytes()[..], &part].concat())
}

fn decode_cache<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, checksum) = bytes.split_last_chunk()?;
    let value = body.strip_prefix(CACHE_TAG.as_bytes())?;
    (crc32fast::hash(body).to_le_bytes() == *checksum).then(|| postcard::from_bytes(value).ok())?
}

/// The error for a state file that was read, and is not what fp wrote.
#[derive(Debug)]
pub struct Damaged(PathBuf);

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is damaged", self.0.display())
    }
}

pub struct StateFile {
    pub dir: StoreDir,
    pub file: &'static FileSpec,
}

impl StateFile {
    pub fn path(&self) -> PathBuf {
        self.dir.own(self.file)
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(disk::look(&self.path()).with_context(|| self.cannot("read"))?.is_some())
    }

    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        disk::unless_gone(fs::read(self.path())).with_context(|| self.cannot("read"))
    }

    /// A state file's JSON, if there is such a file. Fails with [`Damaged`].
    pub fn json(&self) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.bytes()? else { return Ok(None) };
        match checksummed::unwrap(&bytes) {
            Some(json) => Ok(Some(json.to_vec())),
            None => match self.dir.as_format_1(self.file, &bytes)? {
                None => Err(self.damaged()),
                json => Ok(json),
            },
        }
    }

    pub fn is_damaged(&self) -> Result<bool> {
        match self.json() {
            Err(error) if error.is::<Damaged>() => Ok(true),
            read => read.map(|_| false),
        }
    }

    /// A writer has dealt with damage by the time that it loads.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let parse = |json: Vec<u8>| serde_json::from_slice(&json).map_err(|_| self.damaged());
        self.json()?.map(parse).transpose()
    }

    pub fn save(&self, value: &impl Serialize) -> Result<()> {
        self.save_json(&serde_json::to_vec(value)?)
    }

    pub fn save_json(&self, json: &[u8]) -> Result<()> {
        self.write(&checksummed::wrap(json))
    }

    pub fn remove(&self) -> Result<()> {
        if self.exists()? {
            write::discard(&self.path()).with_context(|| self.cannot("remove"))?;
            if self.file.kind == FileKind::State {
                sync::one(&self.path().with_file_name(""))
                    .with_context(|| self.cannot("remove"))?;
            }
        }
        Ok(())
    }

    pub fn load_cache<T: DeserializeOwned>(&self) -> Option<T> {
        decode_cache(&self.bytes().ok()??)
    }

    pub fn save_cache(&self, value: &impl Serialize) -> Result<()> {
        debug_assert_eq!(self.file.kind, FileKind::Cache);
        self.write(&encode_cache(value)?)
    }

    /// For a cache that grows in parts, so that adding to it costs no more than the part.
    pub fn append_part(&self, value: &impl Serialize) -> Result<()> {
        debug_assert_eq!(self.file.kind, FileKind::Cache);
        let mut file = fs::File::options().append(true).create(true).open(self.path())?;
        Ok(file.write_all(&encode_part(value)?)?)
    }

    /// Makes `value` its only part.
    pub fn save_part(&self, value: &impl Serialize) -> Result<()> {
        self.write(&encode_part(value)?)
    }

    /// The parts up to the first that is damaged, and whether those are all.
    pub fn load_parts<T: DeserializeOwned>(&self) -> (Vec<T>, bool) {
        let bytes = self.bytes().ok().flatten().unwrap_or_default();
        let mut rest = &bytes[..];
        let next = || {
            let (length, after) = rest.split_first_chunk()?;
            let (part, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            decode_cache(part).inspect(|_| rest = after)
        };
        (std::iter::from_fn(next).collect(), rest.is_empty())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        write::replace(&self.path(), bytes, self.file.kind == FileKind::State)
            .with_context(|| self.cannot("write"))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("Cannot {verb} {}", self.path().display())
    }

    fn damaged(&self) -> anyhow::Error {
        problem("fp cannot rely on it.", "Run `fp anchor`, which deals with that.")
            .context(Damaged(self.path()))
    }
}
