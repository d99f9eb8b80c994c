//! From what a person types to a session and its turns.

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::anchor::{Anchor, HUMAN, Label};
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
            let anchors = Anchors::of(history);
            if !anchors.all().any(|anchor| anchor.label.session.starts_with(LAST)) {
                return Ok(Self::Only(anchors.choose(typed)?));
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
        let anchors = Anchors::of(history);
        let id = anchors.choose(typed)?;
        let newest = anchors.all().find(|anchor| anchor.label.session == id);
        let end = newest.and_then(|newest| history.position(newest.id));
        anchors.session(id, end)
    }

    /// With its turns on the current path only, which `pending` are about to lengthen.
    pub fn on_current_path(history: &History, pending: &[Pending], typed: &str) -> Result<Self> {
        let anchors = Anchors::of(history);
        let on_path = pending.iter().map(|it| &it.anchor).chain(anchors.path(history.current));
        let id = choose(on_path.collect(), typed, " on the current path")?;
        anchors.session(id, history.current)
    }
}

/// Every anchor, by its index; no step.
struct Anchors<'a> {
    history: &'a History,
    read: Vec<Option<Anchor>>,
}

impl<'a> Anchors<'a> {
    fn of(history: &'a History) -> Self {
        let read =
            |index: usize| (!history.records[index].is_step).then(|| history.anchor_at(index));
        Self { history, read: (0..history.records.len()).into_par_iter().map(read).collect() }
    }

    /// Newest first.
    fn path(&self, end: Option<usize>) -> impl Iterator<Item = &Anchor> {
        std::iter::successors(end, |&index| self.history.records[index].parent())
            .filter_map(|index| self.read[index].as_ref())
    }

    /// The current path, and then all anchors; newest first.
    fn all(&self) -> impl Iterator<Item = &Anchor> {
        self.path(self.history.current).chain(self.read.iter().rev().flatten())
    }

    fn choose(&self, typed: &str) -> Result<String> {
        choose(self.all().collect(), typed, "")
    }

    fn session(&self, id: String, end: Option<usize>) -> Result<Session> {
        let is_own = |anchor: &&Anchor| anchor.label.session == id;
        let path: Vec<_> = self.path(end).collect();
        // One that cannot be read may be a turn of the session, unless it is from well before it.
        let since = path.iter().rposition(is_own).map_or(0, |oldest| oldest + 2);
        if let Some(anchor) = path.iter().take(since).find(|anchor| anchor.is_unreadable()) {
            return Err(problem(
                format!("{} cannot be read, and may be a turn of that session.", anchor.id),
                "Run `fp check --verify`, or take the turns one by one.",
            ));
        }
        let turns: Vec<_> = path.into_iter().rev().filter(is_own).cloned().collect();
        let elsewhere = self.read.iter().flatten().filter(is_own).count() - turns.len();
        Ok(Session { id, turns, elsewhere })
    }
}

/// The session among `anchors` that has this id, or is the only one to start with it, or is the last.
fn choose(anchors: Vec<&Anchor>, typed: &str, place: &str) -> Result<String> {
    let sessions = anchors.iter().map(|anchor| anchor.label.session.as_str());
    let fitting: BTreeSet<_> =
        sessions.filter(|session| !typed.is_empty() && session.starts_with(typed)).collect();
    let is_turn = |anchor: &&&Anchor| anchor.label.speedster != HUMAN && !anchor.is_unreadable();
    let last = || anchors.iter().find(is_turn).map(|anchor| anchor.label.session.as_str());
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
