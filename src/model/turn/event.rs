//! What an agent reports, in no dialect.

use std::path::PathBuf;

use super::tools::ReportedTools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// A prompt was sent.
    Start,
    /// A tool ran.
    Step,
    /// The turn ended just now.
    End,
    /// The turn is over, but may have been for a while.
    Leave,
}

impl EventKind {
    /// Not every agent shows what a hook says after a tool, or once the session is over.
    pub fn is_answered_aloud(self) -> bool {
        matches!(self, Self::Start | Self::End)
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub speedster: String,
    pub session: String,
    /// The agent's own name for the turn.
    pub turn_id: Option<String>,
    pub prompt: Option<String>,
    pub tools: ReportedTools,
    pub transcript: Option<PathBuf>,
    /// A process that lives as long as the session.
    pub pid: Option<u32>,
    pub from_subagent: bool,
    /// The agent was sent back to work after it had ended this turn.
    pub is_continued: bool,
    /// Whether the sender can be told to wait.
    pub can_block: bool,
    /// The payload was unreadable, so only the kind and the speedster are known.
    pub is_guessed: bool,
}

impl Event {
    pub fn new(kind: EventKind, speedster: &str, session: Option<String>) -> Self {
        Self {
            kind,
            speedster: speedster.to_owned(),
            session: session.filter(|id| !id.is_empty()).unwrap_or_else(|| speedster.to_owned()),
            turn_id: None,
            prompt: None,
            tools: ReportedTools::default(),
            transcript: None,
            pid: None,
            from_subagent: false,
            is_continued: false,
            can_block: true,
            is_guessed: false,
        }
    }

    /// The start of its turn, for a project that did not hear the real one.
    pub fn as_start(&self) -> Self {
        Self { kind: EventKind::Start, can_block: false, ..self.clone() }
    }
}
