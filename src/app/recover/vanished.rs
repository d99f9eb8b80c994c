//! What a hook or a command does when it finds the store gone.
//!
//! During a turn that is the agent's doing, and the store goes back. Between turns it may be meant.

use std::path::Path;

use anyhow::Result;

use super::spares_at;
use crate::app::turns;
use crate::app::writing::release;
use crate::base::environment::now_ms;
use crate::engine::spare::{DataFolder, Fate, Spare, Told, note_vanished};
use crate::engine::worktree::Scanner;
use crate::engine::{Project, Writer, real_path};
use crate::model::scan::Limits;
use crate::model::turn::{Event, EventKind, Turn};

const PUT_BACK: &str = "The store was deleted during a turn, and has been put back from its spare. `fp timetravel @-` takes back the last turn; `fp forget --all` deletes the store for good.";
const HELD_BACK: &str = "The store was deleted with all the files. It goes back from its spare once the folder has a file again, or the turn ends.";

#[derive(PartialEq)]
pub enum Attended {
    Nothing,
    PutBack,
    /// There is no folder for the store, or none yet.
    Gone,
}

/// The vanished project that `folder` was in, unless a living one is nearer.
fn spare_around(folder: &Path, found: Option<&Project>) -> Option<Spare> {
    let (folder, spares) = (real_path(folder).ok()?, DataFolder::of_user().ok()?.spares().ok()?);
    let living = found.filter(|project| project.has_store()).map(Project::root);
    let is_nearer =
        |root: &&Path| folder.starts_with(root) && living.is_none_or(|it| !it.starts_with(root));
    let mut roots: Vec<_> = spares.iter().map(Spare::root).filter(is_nearer).collect();
    roots.dedup();
    let gone = |root| spares_at(root).ok()?.into_iter().find(|spare| spare.fate() == Fate::Gone);
    roots.into_iter().rev().find_map(gone)
}

/// A turn that was interrupted gets no end, so it counts only for a while, and only in its own folder.
fn was_mid_turn(spare: &Spare, event: Option<&Event>) -> bool {
    let is_under_way = |turn: &Turn| {
        event.is_some_and(|event| event.kind != EventKind::Start && turn.is_of(event))
            || turn.is_recent(now_ms()) && spare.is_same_folder()
    };
    // The spare has not heard of an end that came while there was no folder, but the user has.
    spare.record.told != Told::Yes
        && spare.last_seen().is_ok_and(|seen| seen.open_turns.iter().any(is_under_way))
}

fn put_back(spare: &mut Spare) -> Result<()> {
    let writer = Writer::open_from_spare(&Project::at(spare.root())?, spare, None)?;
    writer.store.notices.leave(PUT_BACK.to_owned())?;
    release(writer);
    Ok(())
}

/// For an event in `folder`, which was `found` to be in a project or not.
pub fn attend(
    folder: &Path,
    found: Option<&Project>,
    event: &Event,
    tell: &mut dyn FnMut(String),
) -> Result<Attended> {
    let is_as_usual = |project: &Project| {
        project.start().is_dir()
            && project.has_store()
            && (event.kind == EventKind::Start || turns::turn_of(project, event).is_some())
    };
    let is_off = found.is_some_and(Project::is_off);
    let spare = (!is_off && !found.is_some_and(is_as_usual)).then(|| spare_around(folder, found));
    let Some(mut spare) = spare.flatten() else { return Ok(Attended::Nothing) };
    let told = if event.kind.is_answered_aloud() { Told::Yes } else { Told::Perhaps };
    let mut tell_once = |spare: &mut Spare, notice: String| {
        if spare.record.told < told {
            tell(notice);
            note_vanished(spare, told).ok();
        }
    };
    let (project, how) = (Project::at(spare.root())?, spare.how_to_get_back());
    if !project.root().is_dir() {
        tell_once(&mut spare, how);
        return Ok(Attended::Gone);
    }
    let is_empty = || {
        Scanner::new(&project).and_then(|it| it.has_files(Limits::PROJECT)).is_ok_and(|has| !has)
    };
    if !was_mid_turn(&spare, Some(event)) {
        // Where a new store is started, that tells of the old one.
        if found.is_some_and(|found| found.root() == project.root()) && is_empty() {
            tell_once(&mut spare, how);
        }
        return Ok(Attended::Nothing);
    }
    // The agent may have emptied the folder for a clone or a scaffolder, which a store would stop.
    if event.kind.is_mid_turn() && is_empty() {
        tell_once(&mut spare, HELD_BACK.to_owned());
        return Ok(Attended::Gone);
    }
    put_back(&mut spare)?;
    if !event.kind.is_answered_aloud() {
        tell(PUT_BACK.to_owned());
    }
    Ok(Attended::PutBack)
}

/// A command that came before the next hook would otherwise start a new store.
pub fn put_back_for_command(project: &Project) -> Result<()> {
    let spare = own_spare(project).filter(|spare| was_mid_turn(spare, None));
    spare.map_or(Ok(()), |mut spare| put_back(&mut spare))
}

fn own_spare(project: &Project) -> Option<Spare> {
    let spares = (!project.has_store()).then(|| spares_at(project.root()).ok()).flatten();
    spares?.into_iter().find(|spare| spare.fate() == Fate::Gone)
}

/// For a command that has found no anchors in `folder`, or no folder.
pub fn advice(folder: &Path) -> Option<String> {
    let found = Project::discover(folder).ok();
    let spare = spare_around(folder, found.as_ref())?;
    let is_meant = !spare.root().is_dir() || found.is_some_and(|it| it.root() == spare.root());
    is_meant.then(|| spare.how_to_get_back())
}
