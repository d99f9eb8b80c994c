//! Turns that changed no file. No anchor or step holds their prompts, so a list beside the
//! history does, for as long as steps are kept.

use std::cell::LazyCell;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::environment::now_ms;
use crate::engine::store::state_files;
use crate::engine::{Project, Reader, Writer};
use crate::model::turn::{Turn, moment_of};

const LIFETIME_MS: i64 = 7 * 24 * 3_600_000;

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

fn load(project: &Project) -> Result<Vec<QuietTurn>> {
    project.load_state(state_files::QUIET_TURNS)
}

fn edit(writer: &Writer, change: impl FnOnce(&mut Vec<QuietTurn>)) -> Result<()> {
    let mut turns = load(writer.project())?;
    let before = turns.len();
    change(&mut turns);
    let file = writer.project().state_file(state_files::QUIET_TURNS)?;
    file.filter(|_| turns.len() != before).map_or(Ok(()), |file| file.save(&turns))
}

pub(super) fn add(writer: &Writer, turn: &Turn) -> Result<()> {
    let prompt = turn.prompt.clone().filter(|prompt| !prompt.is_empty());
    let (Some(anchor), Some(prompt)) = (writer.current(), prompt) else {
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
    edit(writer, |turns| turns.push(quiet))
}

/// Oldest first; none if the list cannot be read.
pub fn list(reader: &Reader) -> Vec<QuietTurn> {
    load(reader.project()).unwrap_or_default()
}

pub fn drop_old(writer: &Writer) -> Result<()> {
    drop_before(writer, now_ms() - LIFETIME_MS)
}

/// Also drops the turns whose anchor is gone.
pub(super) fn drop_before(writer: &Writer, unix_ms: i64) -> Result<()> {
    // A turn is no older than an anchor that came before it, whatever the clock said.
    let recent = unix_ms..=now_ms();
    let is_recent = |&index: &usize| recent.contains(&writer.anchor_at(index).unix_ms);
    let first_recent = LazyCell::new(|| writer.timelines().all().filter(is_recent).min());
    let stays = |turn: &QuietTurn| {
        let place = writer.resolve(&turn.anchor).and_then(|id| writer.index_of(id));
        place.is_ok_and(|place| {
            turn.unix_ms >= unix_ms || first_recent.is_some_and(|first| first <= place)
        })
    };
    edit(writer, |turns| turns.retain(stays))
}
