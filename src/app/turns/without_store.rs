//! Turns in a folder that has no file to seal. It gets no store until it has one.

use anyhow::Result;

use super::alarm::alarms;
use super::facts::facts;
use super::record::save_turns;
use super::sealing::{EventOutcome, safepoint_label};
use crate::engine::rescue::look_without_store;
use crate::engine::spare::WaitingTurns;
use crate::engine::{Project, Reader, Writer, seal_nothing};
use crate::model::rescue::Cause;
use crate::model::turn::{Event, TurnEffect};

/// If the turn cannot be remembered, its first files are sealed as a first anchor.
pub fn handle_without_store(project: &Project, event: &Event) -> Result<EventOutcome> {
    let (waiting, history) =
        (WaitingTurns::of(project.root()).ok(), Reader::open(project)?.history);
    let mut turns = waiting.as_ref().and_then(|it| it.load().ok()?).unwrap_or_default();
    let (mut outcome, rescue) = (EventOutcome::default(), |cause| {
        look_without_store(project, &history, cause).unwrap_or_default()
    });
    for effect in turns.on(event, &facts()) {
        match effect {
            TurnEffect::Safepoint(_) | TurnEffect::CatchUp { other: None, .. } => {
                drop(rescue(Cause::Person))
            }
            TurnEffect::Finish(turn) | TurnEffect::Close(turn) => {
                outcome.warnings.extend(alarms(project, &turn, false, rescue(Cause::from(&turn))))
            }
            TurnEffect::Block(other) => outcome.block_for(&other),
            TurnEffect::Warn(other) => outcome.warn_of(&other),
            _ => {}
        }
    }
    waiting.map(|waiting| waiting.save(turns));
    Ok(outcome)
}

/// Gives a new store the turn that was waiting for it, and an empty anchor to go back to.
pub fn adopt_waiting(writer: &mut Writer) -> Result<()> {
    let project = writer.project.clone();
    let Some(waiting) =
        writer.history.is_empty().then(|| WaitingTurns::of(project.root()).ok()).flatten()
    else {
        return Ok(());
    };
    let Some(turns) = waiting.load().ok().flatten() else { return Ok(()) };
    save_turns(&writer.store, &turns)?;
    if let Some(turn) = turns.all().iter().find(|turn| turn.is_open()) {
        seal_nothing(&mut writer.editor(), &project, safepoint_label(turn))?;
    }
    // It is not read again once there is a history.
    waiting.remove().ok();
    Ok(())
}
