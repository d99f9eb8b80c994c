//! Who is working in a project. Nothing here writes.

use anyhow::Result;
use serde::Serialize;

use super::facts::facts;
use crate::base::environment::now_ms;
use crate::base::text::{age, inert};
use crate::engine::Project;
use crate::engine::spare::WaitingTurns;
use crate::engine::store::state_files;
use crate::model::anchors::{HUMAN, Label};
use crate::model::rescue::Cause;
use crate::model::turn::{Event, Turn, Turns};

/// A record that cannot be read shows no turn.
fn load(project: &Project) -> Turns {
    let load = || match project.store()? {
        Some(dir) => dir.state_file(state_files::TURNS).load(),
        None => WaitingTurns::of(project.root())?.load(),
    };
    load().ok().flatten().unwrap_or_default()
}

/// A turn that is under way.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenTurn {
    pub speedster: String,
    pub session: String,
    /// `None` if the agent sent no prompt.
    pub title: Option<String>,
    /// When it began, in milliseconds since the epoch.
    pub since_ms: i64,
    #[serde(skip)]
    pub pid: Option<u32>,
    /// Its steps carry this.
    #[serde(skip)]
    pub key: String,
}

impl OpenTurn {
    pub(super) fn of(turn: &Turn) -> Self {
        Self {
            speedster: turn.speedster.clone(),
            session: turn.session.clone(),
            title: Some(turn.title()).filter(|title| !title.is_empty()),
            since_ms: turn.started_ms,
            pid: turn.pid,
            key: turn.key.clone(),
        }
    }

    /// `codex is mid-turn ("add a file", started 2m ago)`.
    pub fn describe(&self) -> String {
        let title = self.title.as_ref().map(|title| format!("\"{title}\", ")).unwrap_or_default();
        let age = age(self.since_ms, now_ms());
        inert(&format!("{} is mid-turn ({title}started {age})", self.speedster)).into_owned()
    }
}

pub fn open_turns(project: &Project) -> Vec<OpenTurn> {
    load(project).live(&facts()).iter().map(OpenTurn::of).collect()
}

/// The turns under way from which a restore would pull the files; not the one that runs it.
pub fn in_the_way(project: &Project) -> Vec<OpenTurn> {
    try_in_the_way(project).unwrap_or_default()
}

/// The same for a guard, which must not take a failed read for no turn.
pub fn try_in_the_way(project: &Project) -> Result<Vec<OpenTurn>> {
    let facts = facts();
    let live = project.load_state::<Turns>(state_files::TURNS)?.live(&facts);
    Ok(live.iter().filter(|turn| !facts.is_inside(turn)).map(OpenTurn::of).collect())
}

/// The turn that launched this process.
pub fn own_turn(project: &Project) -> Option<OpenTurn> {
    launching_turn(project).as_ref().map(OpenTurn::of)
}

fn launching_turn(project: &Project) -> Option<Turn> {
    let facts = facts();
    load(project).live(&facts).into_iter().find(|turn| facts.is_inside(turn))
}

/// What a speedster seals from inside its turn is part of that turn, and not the person's.
pub fn claim(project: &Project, label: Label) -> Label {
    // A label that names no session has its speedster's slug for one.
    let fits = |turn: &Turn| [HUMAN, &turn.speedster, &turn.session].contains(&&*label.session);
    match launching_turn(project).filter(fits) {
        Some(turn) => {
            let title = if label.title.trim().is_empty() { turn.title() } else { label.title };
            let Turn { speedster, session, key, prompt, .. } = turn;
            Label { title, speedster, session, turn: Some(key), prompt, ..label }
        }
        None => label,
    }
}

/// Who has made the changes since the last prompt or stop.
pub fn cause_of_changes(project: &Project) -> Cause {
    load(project).all().iter().rfind(|turn| turn.is_open()).map_or(Cause::Person, Cause::from)
}

/// Whether the next command that writes has an interrupted turn to seal.
pub fn has_stale(project: &Project) -> bool {
    !load(project).close_stale(&facts()).is_empty()
}

/// The turns that ended without their post after writing something, and are not sealed yet.
pub fn interrupted(project: &Project) -> Vec<OpenTurn> {
    let turns = load(project);
    let live = turns.live(&facts());
    let is_left = |turn: &&Turn| turn.is_open() && turn.is_recorded && !live.contains(turn);
    turns.all().iter().filter(is_left).map(OpenTurn::of).collect()
}

/// The open turn of the sender of `event`.
pub fn turn_of(project: &Project, event: &Event) -> Option<Turn> {
    last_turn_of(project, event).filter(Turn::is_open)
}

/// The latest turn of the sender of `event`, open or not.
pub fn last_turn_of(project: &Project, event: &Event) -> Option<Turn> {
    load(project).all().iter().find(|turn| turn.is_of(event)).cloned()
}

/// Whether `event` would seal nothing, say nothing and leave nothing to remember.
pub fn changes_nothing(project: &Project, event: &Event) -> bool {
    let before = load(project);
    let mut turns = before.clone();
    turns.on(event, &facts()).is_empty() && turns == before
}

/// Whether `event` names a turn of which the project has not heard.
pub fn is_new_to(project: &Project, event: &Event) -> bool {
    let knows = |turn: &Turn| turn.is_of(event) && (turn.has_id_of(event) || turn.follows(event));
    event.turn_id.is_some() && !load(project).all().iter().any(knows)
}
