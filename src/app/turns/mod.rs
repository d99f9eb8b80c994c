//! Turns: who is working in a project, and what each of their events seals.
//!
//! `state` decides and `sealing` acts. The state lives in the store, and changes only under its
//! lock.

pub mod quiet;
mod restore_notice;
mod sealing;

use std::cell::RefCell;
use std::env;

use anyhow::Result;
use serde::Serialize;

pub use self::quiet::QuietTurn;
pub use self::sealing::{
    AGENT_TURN, TRANSCRIPT, close_others, close_stale, handle, pending, seal_steps_so_far,
};
use crate::agents;
use crate::agents::AGENTS;
use crate::base::environment::now_ms;
use crate::base::text::{age, inert};
use crate::engine::store::state_files;
use crate::engine::upkeep::Forget;
use crate::engine::{Project, Writer};
use crate::model::turn::{Event, EventKind, Facts, Turn, Turns};
use crate::model::{AnchorId, HUMAN, Label};

/// How `fp run` and fp's plugins tell the commands of a turn which session they belong to.
pub const SESSION_VARIABLE: &str = "FP_SESSION_ID";
/// Past this many restored paths, a session's files are compared in full.
const MOST_RESTORED: usize = 200;

/// For looking only: a record that cannot be read shows no turn.
fn load(project: &Project) -> Turns {
    load_to_change(project).unwrap_or_default()
}

fn load_to_change(project: &Project) -> Result<Turns> {
    project.load_state(state_files::TURNS)
}

fn save(writer: &Writer, turns: &Turns) -> Result<()> {
    writer.project().state_file(state_files::TURNS)?.map_or(Ok(()), |file| file.save(turns))
}

/// Changes the state, and writes it only if that made a difference.
fn edit(writer: &Writer, change: impl FnOnce(&mut Turns)) -> Result<()> {
    let before = load_to_change(writer.project())?;
    let mut turns = before.clone();
    change(&mut turns);
    if turns == before { Ok(()) } else { save(writer, &turns) }
}

thread_local! {
    static ACTING_FOR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Makes this thread a part of `session`'s turn, as if the environment named it. For a server,
/// whose environment is older than the turn.
pub fn act_for(session: Option<String>) {
    ACTING_FOR.set(session);
}

fn facts() -> Facts {
    let sessions = AGENTS.iter().filter_map(|agent| agent.launching_session());
    let launched_by = sessions
        .chain(env::var(SESSION_VARIABLE))
        .chain(ACTING_FOR.with_borrow(Clone::clone))
        .collect();
    Facts { now_ms: now_ms(), launched_by, has_left, has_exited }
}

fn has_left(turn: &Turn) -> bool {
    agents::find(&turn.speedster).is_some_and(|agent| agent.has_left(turn))
}

#[cfg(unix)]
fn has_exited(pid: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
fn has_exited(_pid: u32) -> bool {
    false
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
}

impl OpenTurn {
    fn of(turn: &Turn) -> Self {
        Self {
            speedster: turn.speedster.clone(),
            session: turn.session.clone(),
            title: Some(turn.title()).filter(|title| !title.is_empty()),
            since_ms: turn.started_ms,
            pid: turn.pid,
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
    let live = load_to_change(project)?.live(&facts);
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

/// Whether `event` names a turn of which the project has not heard.
pub fn is_new_to(project: &Project, event: &Event) -> bool {
    let knows = |turn: &Turn| turn.is_of(event) && (turn.has_id_of(event) || turn.follows(event));
    event.turn_id.is_some() && !load(project).all().iter().any(knows)
}

/// Has each session told, at its next prompt, which of `paths` it will find changed.
pub fn note_restore<'a>(writer: &Writer, paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let paths: Vec<_> = paths.take(MOST_RESTORED + 1).map(str::to_owned).collect();
    edit(writer, |turns| {
        for turn in turns.all_mut() {
            turn.restored.extend(paths.iter().cloned());
            if turn.restored.len() > MOST_RESTORED {
                turn.restore_everything();
            }
        }
    })
}

/// Has a session that was forked at `anchor` told how the files differ from that anchor's.
pub fn note_fork(writer: &Writer, speedster: &str, session: &str, anchor: AnchorId) -> Result<()> {
    let event = Event::new(EventKind::End, speedster, Some(session.to_owned()));
    edit(writer, |turns| {
        let turn = turns.remember(&event, &facts());
        turn.left_at = Some(anchor);
        turn.restore_everything();
    })
}

/// Drops the prompts and path names that are kept beside the history which `forget` deleted.
pub fn purge(writer: &Writer, forget: &Forget) -> Result<()> {
    let (is_all, cutoff_ms) = match forget {
        Forget::All => (true, i64::MAX),
        Forget::Before(unix_ms) => (false, *unix_ms),
        _ => (false, i64::MIN),
    };
    quiet::drop_before(writer, cutoff_ms)?;
    edit(writer, |turns| {
        for turn in turns.all_mut() {
            if is_all || !turn.is_open() || turn.is_recorded {
                turn.prompt = None;
            }
            if !turn.restored.is_empty() {
                turn.restore_everything();
            }
        }
    })
}
