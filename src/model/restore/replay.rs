//! Which turns a revert takes back, or an apply brings in.

use anyhow::Result;

use crate::base::problem::problem;
use crate::model::anchors::{AnchorId, AnchorRef, History, Label, Pending, Session};
use crate::model::diff::Comparison;
use crate::model::diff::hunks::Picks;
use crate::model::files::PathFilter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Revert,
    Apply,
}

impl Direction {
    /// The name of its command.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Revert => "revert",
            Self::Apply => "apply",
        }
    }

    /// The same, to begin a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Revert => "Revert",
            Self::Apply => "Apply",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Replay {
    pub direction: Direction,
    /// For a preview: the turns that are not sealed yet, newest first.
    pub pending: Vec<Pending>,
    /// Newest first.
    pub turns: Vec<AnchorId>,
    pub paths: PathFilter,
    /// `None` for every hunk.
    pub picks: Option<Picks>,
    /// Write conflict markers instead of stopping.
    pub markers: bool,
    /// An anchor's id, or "session" and the session's.
    pub subject: String,
    /// For the anchor that seals the result. Its title is still without the verb.
    pub label: Label,
}

impl Replay {
    /// What each turn changed, newest first.
    pub fn changes(&self) -> impl Iterator<Item = Comparison> {
        let sealed = self.turns.iter().map(|&turn| Comparison::Turn(turn));
        self.pending.iter().map(|pending| pending.changes).chain(sealed)
    }

    pub fn result_label(&self) -> Label {
        let part = if self.picks.is_some() { "part of " } else { "" };
        let title = format!("{} {part}{}", self.direction.title(), self.label.title);
        Label { title, ..self.label.clone() }
    }

    pub fn of_turn(
        direction: Direction,
        history: &History,
        pending: &[Pending],
        target: AnchorRef,
    ) -> Result<Self> {
        let (anchor, pending, turns) = match target {
            AnchorRef::Sealed(id) => (history.anchor(id)?, Vec::new(), vec![id]),
            AnchorRef::Pending(at) => {
                (pending[at].anchor.clone(), pending[at..=at].into(), Vec::new())
            }
        };
        let title = format!("\"{}\"", anchor.label.title);
        Self::new(direction, history, pending, turns, [anchor.id.to_string(), title])
    }

    /// Only what is on the current path can be taken back, and only what is sealed brought in.
    pub fn of_session(
        direction: Direction,
        history: &History,
        pending: &[Pending],
        typed: &str,
    ) -> Result<Self> {
        let (Session { id, turns, .. }, pending) = match direction {
            Direction::Revert => (Session::on_current_path(history, pending, typed)?, pending),
            Direction::Apply => (Session::up_to_newest(history, typed)?, &[][..]),
        };
        let turns = turns.iter().rev().map(|anchor| anchor.id).collect();
        let pending = pending.iter().filter(|pending| pending.anchor.label.session == id);
        let name = format!("session {id}");
        Self::new(direction, history, pending.cloned().collect(), turns, [name.clone(), name])
    }

    fn new(
        direction: Direction,
        history: &History,
        pending: Vec<Pending>,
        turns: Vec<AnchorId>,
        [subject, title]: [String; 2],
    ) -> Result<Self> {
        for &turn in &turns {
            if history.parent(turn)?.is_none() {
                let lack = match direction {
                    Direction::Revert => "there is no earlier state to revert it to",
                    Direction::Apply => "it has files, and no changes to apply",
                };
                let message = format!("{turn} is the first anchor, so {lack}.");
                return Err(problem(message, "Run `fp log` and choose a later turn."));
            }
        }
        Ok(Self {
            direction,
            pending,
            turns,
            paths: PathFilter::default(),
            picks: None,
            markers: false,
            subject,
            label: Label::human(title),
        })
    }
}
