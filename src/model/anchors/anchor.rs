//! An anchor: its id, and what is said about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::git_moves::GitMoves;
use crate::base::text::{local_time, one_line};
use crate::model::files::Hash;

pub const HUMAN: &str = "human";

/// Shown as its first 8 letters, which are chosen to be unique in the store.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AnchorId(#[serde(with = "serde_bytes")] pub [u8; 16]);

impl AnchorId {
    pub const SHOWN_BYTES: usize = 4;
    /// Stands for the working copy in the porcelain; no anchor gets it.
    pub const WORKING_COPY: Self = Self([0xff; 16]);

    /// Hex digits from `z` down to `k`, as jj spells a change id.
    fn letters(&self) -> impl Iterator<Item = char> {
        self.0.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| char::from(b'z' - digit))
    }

    /// In any letter case.
    pub fn starts_with(&self, typed: &str) -> bool {
        let mut letters = self.letters();
        typed.chars().all(|typed| letters.next() == Some(typed.to_ascii_lowercase()))
    }
}

impl fmt::Display for AnchorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.letters().take(2 * Self::SHOWN_BYTES).collect::<String>())
    }
}

impl fmt::Debug for AnchorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The person's edits, found before a turn.
    Pre,
    /// A speedster's turn.
    Post,
    #[default]
    Manual,
    /// A state inside a turn, which is not an anchor.
    Step,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pre => "pre",
            Self::Post => "post",
            Self::Manual => "manual",
            Self::Step => "step",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        [Self::Pre, Self::Post, Self::Manual, Self::Step]
            .into_iter()
            .find(|phase| phase.as_str() == text)
    }
}

/// What the one who seals an anchor says about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// If empty, the local time becomes the title.
    pub title: String,
    pub speedster: String,
    pub session: String,
    pub phase: Phase,
    pub name: Option<String>,
    /// Shared by a turn's anchor and its steps.
    pub turn: Option<String>,
    pub prompt: Option<String>,
    /// Further trailers in order, as keys without `Fp-` and any text. A key may repeat.
    pub extra: Vec<(String, String)>,
}

impl Label {
    /// The person's own anchor.
    pub fn human(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            speedster: HUMAN.into(),
            session: HUMAN.into(),
            ..Self::default()
        }
    }

    /// The values of the further trailers named `key`.
    pub fn extras<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.extra.iter().filter(move |(found, _)| found == key).map(|(_, value)| value.as_str())
    }
}

/// An anchor or a step.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub id: AnchorId,
    pub label: Label,
    /// The real repository's HEAD when it was sealed.
    pub git: GitHead,
    pub unix_ms: i64,
    /// Counts up in order of birth, whatever the clock does.
    pub order: u64,
    /// Counts the rewrites, so that recovery can tell the newest.
    pub revision: u32,
    pub tree: Hash,
}

impl Anchor {
    pub fn is_step(&self) -> bool {
        self.label.phase == Phase::Step
    }

    /// Whether it only stands in for one whose commit cannot be read.
    pub fn is_unreadable(&self) -> bool {
        self.tree == Hash::empty_tree()
    }

    /// This step as the anchor of its turn, which has `label`.
    pub fn as_turn(&self, mut label: Label) -> Self {
        GitMoves::recorded_in(&self.label).iter().for_each(|moves| moves.record_in(&mut label));
        Self { label, ..self.clone() }
    }

    /// Puts the title and the name on one line each, as they will be read back.
    pub fn tidy(&mut self) {
        self.label.title = one_line(&self.label.title);
        if self.label.title.is_empty() {
            self.label.title = local_time(self.unix_ms);
        }
        self.label.name = self.label.name.as_deref().map(one_line).filter(|name| !name.is_empty());
    }
}

/// Where the repository's HEAD points. Both are absent without git.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitHead {
    pub commit: Option<String>,
    pub branch: Option<String>,
}
