//! The stored record of timetravels, by which a time names an anchor.
//!
//! It is kept as a cache, since every hook checks every state file. It is JSON all the same, so that
//! it outlasts this version of fp.

use anyhow::Result;

use crate::engine::store::{Damaged, StoreDir, state_files};
use crate::model::anchors::Moves;

pub fn load_moves(dir: &StoreDir) -> Result<Moves> {
    match dir.state_file(state_files::MOVES).load() {
        Err(error) if error.is::<Damaged>() => Ok(Moves::default()),
        loaded => Ok(loaded?.unwrap_or_default()),
    }
}

pub(super) fn edit_moves(dir: &StoreDir, change: impl FnOnce(&mut Moves)) -> Result<()> {
    let before = load_moves(dir)?;
    let mut moves = before.clone();
    change(&mut moves);
    if moves == before { Ok(()) } else { dir.state_file(state_files::MOVES).save(&moves) }
}
