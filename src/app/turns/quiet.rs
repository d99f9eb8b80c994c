//! Turns that changed no file. No anchor or step holds their prompts, so a list beside the
//! history does, for as long as steps are kept.

use std::cell::LazyCell;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::environment::{DAY_MS, now_ms};
use crate::engine::Project;
use crate::engine::store::{LockedStore, state_files};
use crate::model::anchors::{History, resolve};
use crate::model::turn::{Turn, moment_of};

const LIFETIME_MS: i64 = 7 * DAY_MS;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuietTurn {
    /// The id of the anchor that the files were on.
    pub anchor: String,
    pub title: String,
    pub speedster: String,
    pub session: String,
    pub prompt: String,
    pub unix_ms: i64,
}

fn edit(store: &LockedStore, change: impl FnOnce(&mut Vec<QuietTurn>)) -> Result<()> {
    let file = store.dir.state_file(state_files::QUIET_TURNS);
    let mut turns: Vec<_> = file.load()?.unwrap_or_default();
    let before = turns.len();
    change(&mut turns);
    if turns.len() == before { Ok(()) } else { file.save(&turns) }
}

impl QuietTurn {
    /// The index of its anchor, unless that is gone.
    pub fn place(&self, history: &History) -> Option<usize> {
        history.position(resolve::anchor(history, &self.anchor).ok()??)
    }
}

pub(super) fn add(store: &LockedStore, history: &History, turn: &Turn) -> Result<()> {
    let prompt = turn.prompt.clone().filter(|prompt| !prompt.is_empty());
    let (Some(anchor), Some(prompt)) = (history.current(), prompt) else {
        return Ok(());
    };
    let quiet = QuietTurn {
        anchor: anchor.to_string(),
        title: turn.title(),
        speedster: turn.speedster.clone(),
        session: turn.session.clone(),
        prompt,
        unix_ms: moment_of(&turn.key).unwrap_or(turn.started_ms),
    };
    edit(store, |turns| turns.push(quiet))
}

/// Oldest first; none if the list cannot be read.
pub fn list(project: &Project) -> Vec<QuietTurn> {
    project.load_state(state_files::QUIET_TURNS).unwrap_or_default()
}

pub fn drop_old(store: &LockedStore, history: &History) -> Result<()> {
    drop_before(store, history, now_ms() - LIFETIME_MS)
}

/// Also drops the turns whose anchor is gone.
pub(super) fn drop_before(store: &LockedStore, history: &History, unix_ms: i64) -> Result<()> {
    // A turn is no older than an anchor that came before it, whatever the clock said.
    let recent = unix_ms..=now_ms();
    let is_recent = |&index: &usize| recent.contains(&history.anchor_at(index).unix_ms);
    let first_recent = LazyCell::new(|| history.timelines().all().filter(is_recent).min());
    let stays = |turn: &QuietTurn| {
        turn.place(history).is_some_and(|place| {
            turn.unix_ms >= unix_ms || first_recent.is_some_and(|first| first <= place)
        })
    };
    edit(store, |turns| turns.retain(stays))
}
