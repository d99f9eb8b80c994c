//! What an agent has on this machine: its transcripts, its settings and its program.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::base::environment::{now_ms, unix_ms, users_command};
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

/// When the last of the records at `pattern` in `folder` was begun, if that was after `since_ms`.
/// A name in the pattern may start with `*`. `has_turn` is given the start of a record.
pub fn record_after(
    folder: PathBuf,
    pattern: &str,
    has_turn: fn(&[u8]) -> bool,
    since_ms: i64,
) -> Option<i64> {
    const MOST_BYTES: u64 = 1 << 20;
    let descend = |folders: Vec<PathBuf>, name: &str| match name.strip_prefix('*') {
        Some(ending) => (folders.iter().flat_map(fs::read_dir).flatten().flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(ending.as_bytes()))
            .map(|entry| entry.path())
            .collect(),
        None => folders.iter().map(|folder| folder.join(name)).collect(),
    };
    let begun = |record: PathBuf| {
        // Agents go on writing to old records, even without a turn.
        let file = record.metadata().ok()?;
        let begun_ms = unix_ms(file.created().into_iter().chain(file.modified()).min()?);
        is_past(begun_ms, since_ms).then_some((begun_ms, record))
    };
    let is_of_turn = |(_, record): &(i64, PathBuf)| {
        let mut start = Vec::new();
        let read = File::open(record).and_then(|it| it.take(MOST_BYTES).read_to_end(&mut start));
        read.is_ok() && has_turn(&start)
    };
    let records = pattern.split('/').fold(vec![folder], descend).into_iter();
    let later: BTreeSet<_> = records.filter_map(begun).collect();
    later.into_iter().rfind(is_of_turn).map(|(begun_ms, _)| begun_ms)
}

/// Whether `time_ms` is after `since_ms`, and does not only seem so because the clock was set back.
pub fn is_past(time_ms: i64, since_ms: i64) -> bool {
    const CLOCKS_DIFFER_MS: i64 = 60_000;
    since_ms < time_ms && time_ms < now_ms() + CLOCKS_DIFFER_MS
}

/// A settings file of the agent's own, or null if it cannot be read.
pub fn read_settings(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default()
}

/// An agent's own program. On Windows it is often a `.cmd` file, which only a search finds.
pub fn program(name: &str) -> Command {
    users_command(which::which(name).unwrap_or_else(|_| name.into()))
}

/// What an agent's program prints, if it succeeds within `patience`.
pub fn output_of(command: &mut Command, patience: Duration) -> Result<String> {
    // A pipe could be held open by a daemon that the agent starts.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let (mut child, began) = (command.spawn()?, Instant::now());
    while began.elapsed() < patience {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "The agent failed ({status})");
            output.rewind()?;
            return Ok(console::strip_ansi_codes(&std::io::read_to_string(output)?).into_owned());
        }
        thread::sleep(began.elapsed() / 10);
    }
    child.kill()?;
    child.wait()?;
    bail!("The agent did not answer in time")
}

/// The hook's own folder, unless that is just `settings`, where the agent keeps its hooks.
pub fn own_folder_unless(settings: &str) -> Vec<PathBuf> {
    Vec::from_iter(env::current_dir().ok().filter(|folder| !folder.ends_with(settings)))
}
