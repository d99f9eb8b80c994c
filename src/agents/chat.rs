//! Forking a conversation at a turn: what each agent is given, and what it gives back.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

pub const UNKNOWN_FORMAT: &str = "its record is in a format that fp does not know";
pub const UNKNOWN_TURN: &str = "its record no longer holds that turn";

/// Makes a new session that ends with the turn, and leaves the original as it is.
/// An error is a clause about the session, such as [`UNKNOWN_FORMAT`].
pub type Forker = fn(&Chat) -> Result<Fork>;

/// A turn's place in its conversation.
pub struct Chat {
    pub speedster: String,
    pub session: String,
    pub turn_id: String,
    pub transcript: Option<PathBuf>,
    pub sealed_ms: i64,
    /// The project's root.
    pub root: PathBuf,
}

pub struct Fork {
    pub session: String,
    /// The words of the command that resumes it.
    pub command: Vec<String>,
    /// Where that must run, for an agent that files its sessions by folder.
    pub folder: Option<PathBuf>,
}

impl Fork {
    /// A session that `words` and then its id resume.
    pub fn new(words: [&str; 2], session: String, folder: Option<PathBuf>) -> Self {
        let command = vec![words[0].to_owned(), words[1].to_owned(), session.clone()];
        Self { session, command, folder }
    }
}

impl Chat {
    pub fn transcript(&self) -> Result<&Path> {
        self.transcript.as_deref().context("the agent kept no record of it")
    }

    /// How many of the messages are the turn's, given each one's time and whether it is a prompt,
    /// from the turn's own prompt on. A prompt that was typed before the turn was sealed is part
    /// of it, unless it only seems so because the clock has been set back.
    pub fn turn_length(&self, messages: &[(Option<i64>, bool)]) -> usize {
        let mut latest = None;
        for (place, &(time, is_prompt)) in messages.iter().enumerate() {
            let is_during = time >= latest && time.is_some_and(|time| time < self.sealed_ms);
            if place > 0 && is_prompt && !is_during {
                return place;
            }
            latest = latest.max(time);
        }
        messages.len()
    }
}

/// The records of a JSON Lines transcript, less any that a crash cut short.
pub fn read_records(path: &Path) -> Result<Vec<Value>> {
    let file = File::open(path).with_context(|| format!("{} cannot be read", path.display()))?;
    let mut records = Vec::new();
    for line in BufReader::new(file).split(b'\n') {
        records.extend(serde_json::from_slice(&line?).ok().filter(Value::is_object));
    }
    ensure!(!records.is_empty(), UNKNOWN_FORMAT);
    Ok(records)
}

/// Writes a new transcript, which is private and appears whole or not at all.
pub fn write_records(path: &Path, records: &[Value]) -> Result<()> {
    let file = tempfile::NamedTempFile::new_in(path.parent().context(UNKNOWN_FORMAT)?)?;
    fs::write(&file, records.iter().map(|record| format!("{record}\n")).collect::<String>())?;
    file.persist_noclobber(path)?;
    Ok(())
}
