//! What an agent has on this machine: its transcripts, its settings and its program.

use std::env;
use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::base::environment::users_command;
use crate::model::turn::Turn;

/// The last records that were added to the JSON Lines transcript of `turn` since it began.
pub fn transcript_tail(turn: &Turn) -> Vec<Value> {
    const MOST_BYTES: u64 = 256 * 1024;
    let read = || {
        let mut file = File::open(turn.transcript.as_ref()?).ok()?;
        let start = file.metadata().ok()?.len().saturating_sub(MOST_BYTES);
        file.seek(SeekFrom::Start(start.max(turn.transcript_start))).ok()?;
        let mut bytes = Vec::new();
        file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    };
    let bytes = read().unwrap_or_default();
    bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

/// A settings file of the agent's own, or null if it cannot be read.
pub fn read_settings(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default()
}

/// An agent's own program. On Windows it is often a `.cmd` file, which only a search finds.
pub fn program(name: &str) -> Command {
    users_command(which::which(name).unwrap_or_else(|_| name.into()))
}

/// The hook's own folder, unless that is just `settings`, where the agent keeps its hooks.
pub fn own_folder_unless(settings: &str) -> Vec<PathBuf> {
    Vec::from_iter(env::current_dir().ok().filter(|folder| !folder.ends_with(settings)))
}
