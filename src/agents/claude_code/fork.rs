//! A new session from the start of a transcript.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::folders;
use crate::agents::chat::{Chat, Fork, UNKNOWN_FORMAT, UNKNOWN_TURN, read_records, write_records};

/// Claude Code forks a session only at its end, so fp writes the messages that lead up to the end
/// of the turn into a new transcript. Records without a `uuid` are bookkeeping, and some of them
/// quote later prompts.
pub fn fork(chat: &Chat) -> Result<Fork> {
    let path = chat.transcript()?;
    let mut records = read_records(&folders::follow_moves(path))?;
    records.retain(|record| record["uuid"].is_string());
    ensure!(records.iter().any(|record| record["promptId"].is_string()), UNKNOWN_FORMAT);
    let is_of_turn = |record: &Value| record["promptId"] == chat.turn_id;
    let start = records.iter().position(is_of_turn).context(UNKNOWN_TURN)?;
    let is_later = |record: &Value| record["promptId"].is_string() && !is_of_turn(record);
    if let Some(length) = records[start..].iter().position(is_later) {
        records.truncate(start + length);
    }
    let session = Uuid::new_v4().to_string();
    for record in &mut records {
        record["sessionId"] = json!(session);
    }
    write_records(&path.with_file_name(format!("{session}.jsonl")), &records)?;
    let folders = || records.iter().filter_map(|record| record["cwd"].as_str()).map(Path::new);
    let folder = folders().find(|it| folders::is_filed_under(path, it)).or(folders().next());
    let folder = folder.map(PathBuf::from);
    Ok(Fork::new(["claude", "--resume"], session, folder))
}
