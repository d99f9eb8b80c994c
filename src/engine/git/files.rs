//! Reading git's files as git does, without taking a fault for an absence.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context as _, Result};

use crate::engine::fs::disk;

pub fn cannot_read(path: &Path) -> String {
    format!("Cannot read {}", path.display())
}

/// Whether the failure is one that git meets too, and passes over: not a fault of the moment.
pub fn is_out_of_reach(error: &io::Error) -> bool {
    disk::is_gone(error)
        || matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::InvalidFilename)
}

/// `None` if `path` is not there. Any other failure names it.
pub fn if_there<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    disk::unless_gone(result).with_context(|| cannot_read(path))
}

/// `None` also behind a folder that may not be entered, such as another user's home under `sudo`.
pub fn look_for(path: &Path) -> Result<Option<fs::Metadata>> {
    match path.metadata() {
        Err(error) if is_out_of_reach(&error) => Ok(None),
        result => if_there(path, result),
    }
}

pub fn read_if_there(path: &Path) -> Result<Vec<u8>> {
    Ok(if_there(path, fs::read(path))?.unwrap_or_default())
}
