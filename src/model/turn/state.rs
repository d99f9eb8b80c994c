//! What is remembered of a turn.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::event::{Event, EventKind, OtherProjects};
use super::machine::EXPIRY_MS;
use super::prompt;
use super::subagents::Subagents;
use crate::model::anchors::AnchorId;

/// How long after one report of a prompt its twin's can come.
const ECHO_MS: i64 = 60_000;

/// The latest turn of one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Ties the turn's steps to its anchor.
    pub key: String,
    pub speedster: String,
    pub session: String,
    pub turn_id: Option<String>,
    pub(super) previous_turn_id: Option<String>,
    pub prompt: Option<String>,
    pub transcript: Option<PathBuf>,
    /// The transcript's length when the turn began.
    pub transcript_start: u64,
    pub pid: Option<u32>,
    pub started_ms: i64,
    pub(super) active_ms: i64,
    pub(super) stage: Stage,
    pub has_steps: bool,
    /// Whether the session reports its prompts, so that an end alone is no new turn.
    pub(super) reports_prompts: bool,
    /// Whether the history has its prompt yet.
    pub is_recorded: bool,
    /// The anchor that the files were on when the session last saw them.
    pub left_at: Option<AnchorId>,
    /// The paths that were restored since.
    pub restored: BTreeSet<String>,
    #[serde(skip_serializing_if = "OtherProjects::is_empty")]
    pub also_in: OtherProjects,
    #[serde(skip_serializing_if = "Subagents::is_empty")]
    pub(super) subagents: Subagents,
    /// The session in which the speedster's twin reports the same turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) echo: Option<String>,
    /// Whether its last end left work running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_work_left: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    Running,
    /// Ended, and yet steps came: they are still to be sealed, but it holds the folder no more.
    Trailing,
    /// Closed without its post, which may still come.
    Lapsed,
    Ended,
}

impl Turn {
    pub fn title(&self) -> String {
        prompt::title(self.prompt.as_deref().unwrap_or_default())
    }

    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Trailing)
    }

    pub fn is_running(&self) -> bool {
        self.stage == Stage::Running
    }

    /// Whether `start` may be another report of its prompt.
    pub(super) fn has_just_begun_like(&self, start: &Event, now_ms: i64) -> bool {
        start.kind == EventKind::Start
            && self.is_running()
            && !self.has_steps
            && now_ms - self.started_ms < ECHO_MS
            && self.prompt == start.prompt.as_deref().map(prompt::keep)
    }

    /// Whether it has given a sign of life within the time for which that holds the folder.
    pub fn is_recent(&self, now_ms: i64) -> bool {
        now_ms - self.active_ms < EXPIRY_MS
    }

    pub fn restore_everything(&mut self) {
        // The empty path is the root.
        self.restored = BTreeSet::from([String::new()]);
    }

    /// The event by which it carries on in another work tree.
    pub fn start_elsewhere(&self) -> Event {
        Event {
            turn_id: self.turn_id.clone(),
            prompt: self.prompt.clone(),
            transcript: self.transcript.clone(),
            pid: self.pid,
            can_block: false,
            can_be_told: false,
            ..Event::new(EventKind::Start, &self.speedster, Some(self.session.clone()))
        }
    }

    /// Leaves of it only what its session is still to be told.
    pub fn withdraw(&mut self) {
        (self.stage, self.turn_id, self.prompt) = (Stage::Ended, None, None);
    }

    pub fn is_of(&self, event: &Event) -> bool {
        self.speedster == event.speedster && self.session == event.session
    }

    pub fn has_id_of(&self, event: &Event) -> bool {
        self.turn_id.is_some() && self.turn_id == event.turn_id
    }

    /// Whether `event` only says again that this turn has ended.
    pub fn is_repeated_by(&self, event: &Event) -> bool {
        // For a session that reports nothing but ends, and no ids, each end is a new turn.
        let is_same = match event.turn_id {
            Some(_) => self.has_id_of(event),
            None => self.reports_prompts || self.has_steps,
        };
        let is_plain_end =
            event.kind == EventKind::End && !event.is_continued && !event.from_subagent;
        self.stage == Stage::Ended && is_plain_end && is_same && !self.has_work_left
    }

    /// Whether `event` is of the turn before this one.
    pub fn follows(&self, event: &Event) -> bool {
        self.previous_turn_id.is_some() && self.previous_turn_id == event.turn_id
    }
}

/// When the turn with this key began, on a clock that does not run backwards between two anchors.
pub fn moment_of(key: &str) -> Option<i64> {
    i64::from_str_radix(key.split_once('-')?.0, 16).ok()
}
