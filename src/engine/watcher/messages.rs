//! What is said to a watcher, and what it answers. Each connection carries one request.

use std::io::Read;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// With more changes than this, a walk is no slower than looking at each.
pub const MOST_PATHS: usize = 500;

/// A moment in the life of one watcher.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub(super) watcher: u64,
    pub(super) events: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// For [`News`].
    News(Option<Mark>),
    /// For [`WatcherStatus`].
    Status,
    /// A folder that was not watched before counts as changed, so that it is scanned once more.
    WatchOnly(Vec<String>),
    WatchToo(Vec<String>),
    Missed(usize),
}

#[derive(Serialize, Deserialize)]
pub struct News {
    /// Every write that has ended by now comes before this.
    pub mark: Mark,
    /// The files and folders that have changed since the mark that was given, if it can tell.
    pub paths: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WatcherStatus {
    pub pid: u32,
    pub folders: usize,
    /// How many it may watch.
    pub allowance: usize,
    /// Whether the system has refused it a watch, after which it holds none.
    pub is_starved: bool,
    /// The changes that walks have found, and that it had not reported.
    pub missed: usize,
}

pub fn read<T: DeserializeOwned>(mut connection: impl Read) -> Result<T> {
    let mut bytes = Vec::new();
    connection.read_to_end(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}
