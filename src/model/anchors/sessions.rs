//! From what a person types to a session and its turns. The id of a turn names its session too, and
//! says on which path.

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::anchor::{Anchor, AnchorId, Label};
use super::change_index::{ChangeIndex, Owner};
use super::history::History;
use super::pending::Pending;
use crate::base::problem::problem;
use crate::base::text::inert;

/// Names the speedster's session that sealed last, unless a session's id starts like this.
pub const LAST: &str = "last";

pub struct Session {
    pub id: String,
    /// Its anchors on one path, oldest first.
    pub turns: Vec<Anchor>,
    /// How many more it has off that path.
    pub elsewhere: usize,
}

/// Which sessions a list is limited to.
#[derive(Clone, Debug, Default)]
pub enum SessionFilter {
    #[default]
    Any,
    StartingWith(String),
    Only(String),
}

impl SessionFilter {
    pub fn typed(history: &History, typed: Option<&str>) -> Result<Self> {
        let Some(typed) = typed else { return Ok(Self::Any) };
        if typed == LAST {
            let owners = Owners::of(history);
            let all = owners.among(owners.path_first());
            if !all.iter().any(|owner| owner.session.starts_with(LAST)) {
                let session = owners.session_up_to_first(typed, owners.path_first().collect())?;
                return Ok(Self::Only(session.id));
            }
        }
        Ok(Self::StartingWith(typed.to_owned()))
    }

    pub fn accepts(&self, label: &Label) -> bool {
        match self {
            Self::Any => true,
            Self::StartingWith(start) => label.session.starts_with(start),
            Self::Only(id) => label.session == *id,
        }
    }
}

impl Session {
    /// With its turns on the current path or, if it has none there, on the way to its newest.
    pub fn typed(history: &History, typed: &str) -> Result<Self> {
        let owners = Owners::of(history);
        match owners.turn_named(typed) {
            Some(turn) => owners.session_around(turn),
            None => owners.session_up_to_first(typed, owners.path_first().collect()),
        }
    }

    /// With its turns on the way to its newest, wherever the files are.
    pub fn up_to_newest(history: &History, typed: &str) -> Result<Self> {
        let owners = Owners::of(history);
        match owners.turn_named(typed) {
            Some(turn) => owners.session_around(turn),
            None => owners.session_up_to_first(typed, history.timelines().all().collect()),
        }
    }

    /// With its turns on the current path only, which `pending` are about to lengthen.
    pub fn on_current_path(history: &History, pending: &[Pending], typed: &str) -> Result<Self> {
        let owners = Owners::of(history);
        if let Some(turn) = owners.turn_named(typed) {
            if !owners.path(history.current).any(|index| index == turn.0) {
                let message = format!("{typed} is off the current path.");
                return Err(problem(message, "Name the session by a turn that is on it."));
            }
            return owners.session_around(turn);
        }
        let pending: Vec<_> = pending.iter().map(|it| Owner::of(&it.anchor.label)).collect();
        let on_path = [pending.iter().collect(), owners.among(owners.path(history.current))];
        owners.session(choose(on_path.concat(), typed, " on the current path")?, history.current)
    }
}

struct Owners<'a> {
    history: &'a History,
    /// By index; `None` for a step, and for an anchor that cannot be read.
    known: Vec<Option<Owner>>,
}

impl<'a> Owners<'a> {
    fn of(history: &'a History) -> Self {
        let owner = |index: usize| match ChangeIndex::entry(history, index) {
            Some(entry) => Some(entry.owner.clone()),
            None if history.records[index].is_step => None,
            None => history.read_anchor(index).ok().map(|anchor| Owner::of(&anchor.label)),
        };
        Self { history, known: (0..history.records.len()).into_par_iter().map(owner).collect() }
    }

    /// Newest first.
    fn path(&self, end: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(end, |&index| self.history.records[index].parent())
    }

    /// The current path, and then everything; newest first.
    fn path_first(&self) -> impl Iterator<Item = usize> {
        self.path(self.history.current).chain((0..self.known.len()).rev())
    }

    fn among(&self, indices: impl Iterator<Item = usize>) -> Vec<&Owner> {
        indices.filter_map(|index| self.known[index].as_ref()).collect()
    }

    fn is_of(&self, index: usize, session: &str) -> bool {
        self.known[index].as_ref().is_some_and(|owner| owner.session == session)
    }

    /// The anchor that has `typed` for its whole id, and its session; but a session's id comes first.
    fn turn_named(&self, typed: &str) -> Option<(usize, &str)> {
        let has_id = |id: AnchorId| id.starts_with(typed) && id.to_string() == typed;
        let index = self.history.records.iter().rposition(|record| has_id(record.id))?;
        let is_a_session = self.known.iter().flatten().any(|it| it.session.starts_with(typed));
        Some((index, self.known[index].as_ref().filter(|_| !is_a_session)?.session.as_str()))
    }

    /// With its turns on the current path if that one is there, and otherwise on its timeline.
    fn session_around(&self, (index, id): (usize, &str)) -> Result<Session> {
        self.session(id.to_owned(), self.history.timelines().end_of_path_through(index))
    }

    fn session_up_to_first(&self, typed: &str, indices: Vec<usize>) -> Result<Session> {
        let id = choose(self.among(indices.iter().copied()), typed, "")?;
        let end = indices.iter().copied().find(|&index| self.is_of(index, &id));
        // A later one that cannot be read may be its newest turn, or the one that `last` means.
        let mut passed = indices.into_iter().take_while(|&index| Some(index) != end);
        match passed.find(|&index| Some(index) > end && self.is_unreadable(index)) {
            Some(index) => Err(self.in_doubt(index)),
            None => self.session(id, end),
        }
    }

    fn is_unreadable(&self, index: usize) -> bool {
        self.known[index].is_none() && !self.history.records[index].is_step
    }

    fn in_doubt(&self, index: usize) -> anyhow::Error {
        let id = self.history.id_at(index);
        problem(
            format!("{id} cannot be read, and may be a turn of that session."),
            "Run `fp check --verify`, or take the turns one by one.",
        )
    }

    fn session(&self, id: String, end: Option<usize>) -> Result<Session> {
        let (path, is_own): (Vec<_>, _) =
            (self.path(end).collect(), |index: &usize| self.is_of(*index, &id));
        // One that cannot be read may be a turn of the session, unless it is from well before it.
        let since = path.iter().rposition(is_own).map_or(0, |oldest| oldest + 2);
        if let Some(&index) = path.iter().take(since).find(|&&index| self.is_unreadable(index)) {
            return Err(self.in_doubt(index));
        }
        let own = path.into_par_iter().rev().filter(is_own);
        let turns = own.map(|index| self.history.read_anchor(index)).collect::<Result<Vec<_>>>()?;
        let elsewhere = (0..self.known.len()).filter(is_own).count() - turns.len();
        Ok(Session { id, turns, elsewhere })
    }
}

/// The session among `owners` that has this id, or is the only one to start with it, or is the last.
fn choose(owners: Vec<&Owner>, typed: &str, place: &str) -> Result<String> {
    let sessions = owners.iter().map(|owner| owner.session.as_str());
    let fitting: BTreeSet<_> =
        sessions.filter(|session| !typed.is_empty() && session.starts_with(typed)).collect();
    let last =
        || owners.iter().find(|owner| owner.is_speedster).map(|owner| owner.session.as_str());
    let found = match fitting.len() {
        0 if typed == LAST => last(),
        1 => fitting.first().copied(),
        _ => fitting.get(typed).copied(),
    };
    found.map(str::to_owned).ok_or_else(|| {
        let fault = if fitting.is_empty() { "No session" } else { "More than one session" };
        problem(
            format!("{fault}{place} fits `{}`.", inert(typed)),
            "Run `fp log` to see the sessions.",
        )
    })
}
