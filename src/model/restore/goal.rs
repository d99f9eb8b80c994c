//! What a restore is asked to do.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::problem::problem;
use crate::model::anchors::{AnchorId, AnchorRef, History, Label, Pending, Session};
use crate::model::diff::Comparison;
use crate::model::files::PathFilter;

#[derive(Clone, Debug)]
pub enum Goal {
    /// Put all files back, and be on that anchor.
    Travel(AnchorId),
    /// Put some files back, as an ordinary edit.
    Paths(AnchorId, PathFilter),
    /// Take turns back, and seal the result.
    Revert(Box<Revert>),
}

impl Goal {
    /// With no path named, all files go back.
    pub fn timetravel(id: AnchorId, paths: PathFilter) -> Self {
        if paths.is_everything() { Self::Travel(id) } else { Self::Paths(id, paths) }
    }
}

/// The start of a series of timetravels that must end with every file as it was.
#[derive(Serialize, Deserialize)]
pub struct BisectStart {
    pub anchor: AnchorId,
    /// The paths that it still holds, although they have become ignored since.
    #[serde(default)]
    pub disowned: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Revert {
    /// For a preview: the turns to take back that are not sealed yet, newest first.
    pub pending: Vec<Pending>,
    /// Newest first.
    pub turns: Vec<AnchorId>,
    pub paths: PathFilter,
    /// Write conflict markers instead of stopping.
    pub markers: bool,
    /// What is being taken back, in a few words.
    pub subject: String,
    /// For the anchor that seals the result.
    pub label: Label,
}

impl Revert {
    /// What each turn changed, newest first.
    pub fn changes(&self) -> impl Iterator<Item = Comparison> {
        let sealed = self.turns.iter().map(|&turn| Comparison::Turn(turn));
        self.pending.iter().map(|pending| pending.changes).chain(sealed)
    }

    pub fn of_turn(history: &History, pending: &[Pending], target: AnchorRef) -> Result<Self> {
        let (anchor, pending, turns) = match target {
            AnchorRef::Sealed(id) => (history.anchor(id)?, Vec::new(), vec![id]),
            AnchorRef::Pending(at) => {
                (pending[at].anchor.clone(), pending[at..=at].into(), Vec::new())
            }
        };
        let title = format!("Revert \"{}\"", anchor.label.title);
        Self::new(history, pending, turns, anchor.id.to_string(), title)
    }

    /// Takes back a session's turns on the current path.
    pub fn of_session(history: &History, pending: &[Pending], typed: &str) -> Result<Self> {
        let Session { id, turns, .. } = Session::on_current_path(history, pending, typed)?;
        let turns = turns.iter().rev().map(|anchor| anchor.id).collect();
        let pending = pending.iter().filter(|pending| pending.anchor.label.session == id);
        let (subject, title) = (format!("session {id}"), format!("Revert session {id}"));
        Self::new(history, pending.cloned().collect(), turns, subject, title)
    }

    fn new(
        history: &History,
        pending: Vec<Pending>,
        turns: Vec<AnchorId>,
        subject: String,
        title: String,
    ) -> Result<Self> {
        for &turn in &turns {
            if history.parent(turn)?.is_none() {
                let message = format!(
                    "{turn} is the first anchor, so there is no earlier state to revert it to."
                );
                return Err(problem(message, "Run `fp log` and choose a later turn."));
            }
        }
        Ok(Self {
            pending,
            turns,
            paths: PathFilter::default(),
            markers: false,
            subject,
            label: Label::human(title),
        })
    }
}
