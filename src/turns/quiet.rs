//! Turns that changed no file. No anchor or step holds their prompts, so a list beside the
//! history does, for as long as steps are kept. It is JSON Lines, which a hook can add to unread.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Turn;
use crate::engine::{Project, Reader, Writer};
use crate::environment::now_ms;

const FILE: &str = "quiet-turns";
const LIFETIME_MS: i64 = 7 * 24 * 3_600_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuietTurn {
    /// The id of the anchor that the files were on.
    pub anchor: String,
    pub title: String,
    pub speedster: String,
    pub session: String,
    pub prompt: String,
    pub unix_ms: i64,
}

fn path(project: &Project) -> Option<PathBuf> {
    project.side_file(FILE).map(|file| file.path().to_owned())
}

fn line(turn: &QuietTurn) -> Result<String> {
    Ok(serde_json::to_string(turn)? + "\n")
}

pub(super) fn add(writer: &Writer, turn: &Turn) -> Result<()> {
    let prompt = turn.prompt.clone().filter(|prompt| !prompt.is_empty());
    let (Some(path), Some(anchor), Some(prompt)) =
        (path(writer.project()), writer.current(), prompt)
    else {
        return Ok(());
    };
    let quiet = QuietTurn {
        anchor: anchor.to_string(),
        title: turn.title(),
        speedster: turn.speedster.clone(),
        session: turn.session.clone(),
        prompt,
        unix_ms: turn.started_ms,
    };
    Ok(File::options().append(true).create(true).open(path)?.write_all(line(&quiet)?.as_bytes())?)
}

/// Oldest first. A line that a crash cut short is skipped.
pub fn list(reader: &Reader) -> Vec<QuietTurn> {
    let bytes = path(reader.project()).and_then(|path| fs::read(path).ok()).unwrap_or_default();
    bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

pub fn drop_old(writer: &Writer) -> Result<()> {
    drop_before(writer, now_ms() - LIFETIME_MS)
}

/// Also drops the turns whose anchor is gone.
pub(super) fn drop_before(writer: &Writer, unix_ms: i64) -> Result<()> {
    let Some(path) = path(writer.project()).filter(|path| path.exists()) else { return Ok(()) };
    let mut turns = list(writer);
    turns.retain(|turn| turn.unix_ms >= unix_ms && writer.resolve(&turn.anchor).is_ok());
    Ok(fs::write(path, turns.iter().map(line).collect::<Result<String>>()?)?)
}
