//! What passes between an agent and `fp hook`, before and after the agent's own dialect.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize as _, Deserializer};
use serde_json::Value;

use super::raw_json::RawJson;
use crate::model::turn::{Event, EventKind};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum HookPhase {
    /// A prompt was sent
    Pre,
    /// The turn or the session ended
    Post,
    /// A tool ran
    Step,
}

impl HookPhase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pre => "pre",
            Self::Post => "post",
            Self::Step => "step",
        }
    }

    /// What a call in this phase means, unless its payload says otherwise.
    pub fn kind(self) -> EventKind {
        match self {
            Self::Pre => EventKind::Start,
            Self::Post => EventKind::End,
            Self::Step => EventKind::Step,
        }
    }
}

/// The JSON object on a hook's stdin. Values are decoded only when asked for: most of a large
/// payload is tool output, which may not even be valid Unicode.
pub struct Payload<'a> {
    json: &'a [u8],
    keys: HashMap<String, IgnoredAny>,
}

const UNREADABLE: &str = "The agent's hook payload could not be read";

impl<'a> Payload<'a> {
    pub fn new(mut json: &'a [u8]) -> Result<Self> {
        // Cursor on Windows sends up to two byte order marks.
        while let Some(rest) = json.strip_prefix("\u{feff}".as_bytes()) {
            json = rest;
        }
        if json.trim_ascii().is_empty() {
            return Ok(Self::empty());
        }
        // The parser would quote any other value, and the failure is kept outside the store.
        ensure!(json.trim_ascii().starts_with(b"{"), "{UNREADABLE}: it is not a JSON object");
        Ok(Self { json, keys: serde_json::from_slice(json).context(UNREADABLE)? })
    }

    pub fn empty() -> Self {
        Self { json: b"{}", keys: HashMap::new() }
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    pub(super) fn event_name(&self) -> Option<String> {
        self.raw().members().text(&["hook_event_name"])
    }

    pub(super) fn raw(&self) -> RawJson<'a> {
        RawJson(self.json)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.json).context(UNREADABLE)
    }
}

/// For text that a person typed. JavaScript can cut it in the middle of a character.
pub fn lossy<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    let bytes = Option::<serde_bytes::ByteBuf>::deserialize(json)?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// An event and where it happened.
pub struct HookCall {
    pub event: Event,
    /// The folders that the agent was started in.
    pub folders: Vec<PathBuf>,
    /// The folder that it is in now, for an agent that can move.
    pub works_in: Option<PathBuf>,
    /// Looks up the folders that the person has added to the session, which is slow.
    pub added_folders: Option<fn(&Event) -> Vec<PathBuf>>,
}

impl HookCall {
    pub fn new(event: Event, folders: Vec<PathBuf>) -> Self {
        Self { event, folders, works_in: None, added_folders: None }
    }
}

/// What fp has to say. Usually nothing.
#[derive(Default)]
pub struct HookAnswer {
    /// Why the prompt must not run.
    pub block: Option<String>,
    /// For the user.
    pub warning: Option<String>,
    /// For the model.
    pub context: Option<String>,
}

impl HookAnswer {
    pub fn warn(&mut self, message: &str) {
        let earlier = self.warning.take().map(|warning| warning + "\n").unwrap_or_default();
        self.warning = Some(earlier + message);
    }
}

#[derive(Default)]
pub struct Reply {
    pub stdout: Option<Value>,
    pub stderr: Option<String>,
    pub exit_code: u8,
}

impl Reply {
    pub fn json(value: Value) -> Self {
        Self { stdout: Some(value), ..Self::default() }
    }

    /// For an agent with no way to warn: stderr at least reaches its log.
    pub fn logged(answer: &HookAnswer) -> Self {
        Self { stderr: answer.warning.clone(), ..Self::default() }
    }
}
