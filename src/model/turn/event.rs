//! What an agent reports, in no dialect.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::tools::ReportedTools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// A prompt was sent.
    Start,
    /// A tool ran.
    Step,
    /// A tool ran that can only read.
    Read,
    /// A subagent was launched, whose prompt will look like the person's.
    Delegate,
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

    pub fn is_mid_turn(self) -> bool {
        matches!(self, Self::Step | Self::Read | Self::Delegate)
    }
}

/// One program that reports each turn as two speedsters, in sessions that do not name each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Twin {
    EchoedBy(&'static str),
    EchoOf(&'static str),
}

/// The roots of the other projects that a session has reached.
pub type OtherProjects = BTreeSet<String>;

/// A start in such a project. It opens a turn only once that has written there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visit {
    /// No tool has, but one may.
    Ahead,
    /// One may have, in a turn that began at this time.
    SinceMs(i64),
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub speedster: String,
    pub session: String,
    /// The agent's own name for the turn.
    pub turn_id: Option<String>,
    /// Whether a refused prompt has the same id when it is sent again.
    pub reuses_refused_id: bool,
    pub prompt: Option<String>,
    pub tools: ReportedTools,
    pub transcript: Option<PathBuf>,
    /// A process that lives as long as the session.
    pub pid: Option<u32>,
    pub from_subagent: bool,
    /// The subagent's own session, if `session` is its parent's.
    pub subagent_session: Option<String>,
    pub twin: Option<Twin>,
    pub also_in: OtherProjects,
    pub visit: Option<Visit>,
    /// An end by the person's hand, which agents also report when no turn is running.
    pub is_interrupt: bool,
    /// An end after which subagents or commands run on, and another end may come.
    pub leaves_work: bool,
    /// The agent was sent back to work after it had ended this turn. For a start: it may have been.
    pub is_continued: bool,
    /// Whether the sender can be told to wait.
    pub can_block: bool,
    /// Whether the answer can reach the model.
    pub can_be_told: bool,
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
            reuses_refused_id: false,
            prompt: None,
            tools: ReportedTools::default(),
            transcript: None,
            pid: None,
            from_subagent: false,
            subagent_session: None,
            twin: None,
            also_in: OtherProjects::new(),
            visit: None,
            is_interrupt: false,
            leaves_work: false,
            is_continued: false,
            can_block: true,
            can_be_told: kind == EventKind::Start,
            is_guessed: false,
        }
    }

    /// The start of its turn, for a project that did not hear the real one.
    pub fn as_start(&self) -> Self {
        Self { kind: EventKind::Start, can_block: false, is_continued: false, ..self.clone() }
    }

    /// Whether `speedster` may be the same program as the sender.
    pub fn may_be_from(&self, speedster: &str) -> bool {
        self.speedster == speedster
            || matches!(self.twin, Some(Twin::EchoedBy(twin) | Twin::EchoOf(twin)) if twin == speedster)
    }
}
