//! The stored state of the turns, which changes only under the lock.

use anyhow::Result;

use super::facts::facts;
use super::quiet;
use crate::engine::store::{LockedStore, state_files};
use crate::model::anchors::{AnchorId, Forget, History};
use crate::model::turn::{Event, EventKind, Turn, Turns};

/// Past this many restored paths, a session's files are compared in full.
const MOST_RESTORED: usize = 200;

pub(super) fn load_turns(store: &LockedStore) -> Result<Turns> {
    Ok(store.dir.state_file(state_files::TURNS).load()?.unwrap_or_default())
}

pub(super) fn save_turns(store: &LockedStore, turns: &Turns) -> Result<()> {
    store.dir.state_file(state_files::TURNS).save(turns)
}

/// Changes the state, and writes it only if that made a difference.
fn edit(store: &LockedStore, change: impl FnOnce(&mut Turns)) -> Result<()> {
    let before = load_turns(store)?;
    let mut turns = before.clone();
    change(&mut turns);
    if turns == before { Ok(()) } else { save_turns(store, &turns) }
}

/// Has each session told, at its next prompt, which of `paths` it will find changed.
pub fn note_restore<'a>(store: &LockedStore, paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let paths: Vec<_> = paths.take(MOST_RESTORED + 1).map(str::to_owned).collect();
    edit(store, |turns| {
        for turn in turns.all_mut() {
            turn.restored.extend(paths.iter().cloned());
            if turn.restored.len() > MOST_RESTORED {
                turn.restore_everything();
            }
        }
    })
}

/// Has a session that was forked at `anchor` told how the files differ from that anchor's.
pub fn note_fork(
    store: &LockedStore,
    speedster: &str,
    session: &str,
    anchor: AnchorId,
) -> Result<()> {
    let event = Event::new(EventKind::End, speedster, Some(session.to_owned()));
    edit(store, |turns| {
        let turn = turns.remember(&event, &facts());
        turn.left_at = Some(anchor);
        turn.restore_everything();
    })
}

/// Drops the prompts and path names that are kept beside the history which `forget` deleted.
pub fn purge(store: &LockedStore, history: &History, forget: &Forget) -> Result<()> {
    let cutoff_ms = if let Forget::Before(unix_ms) = forget { *unix_ms } else { i64::MIN };
    quiet::drop_before(store, history, cutoff_ms)?;
    let is_in_history = |turn: &Turn| {
        let is_of_turn = |index| history.anchor_at(index).label.turn.as_ref() == Some(&turn.key);
        (0..history.records.len()).rev().any(is_of_turn)
    };
    edit(store, |turns| {
        for turn in turns.all_mut() {
            // A turn that goes on needs its prompt, unless that was forgotten with its steps.
            if !turn.is_open() || turn.is_recorded && !is_in_history(turn) {
                turn.prompt = None;
            }
            if !turn.restored.is_empty() {
                turn.restore_everything();
            }
        }
    })
}
