//! A command as a turn.

use anyhow::Result;

use super::anchors::AnchorReport;
use super::recover::vanished;
use super::turns;
use super::writing::{Listener, write_with};
use crate::engine::{NoFiles, Project, WriteOptions};
use crate::model::turn::{Event, EventKind};

/// Gives the warnings for the person.
pub fn begin(project: &Project, start: &Event, listener: &mut dyn Listener) -> Result<Vec<String>> {
    Ok(handle(project, start, listener)?.0)
}

/// Gives the turn's anchor, if it changed anything.
pub fn end(
    project: &Project,
    start: Event,
    listener: &mut dyn Listener,
) -> Result<Option<AnchorReport>> {
    let end = Event { kind: EventKind::End, ..start };
    let attended =
        vanished::attend(project.root(), Some(project), &end, &mut |it| listener.notify(it))?;
    if attended == vanished::Attended::Gone {
        return Ok(None);
    }
    let (warnings, anchor) = handle(project, &end, listener)?;
    warnings.into_iter().for_each(|warning| listener.notify(warning));
    Ok(anchor)
}

/// Gives the warnings for the person, and the anchor of a turn that has ended.
fn handle(
    project: &Project,
    event: &Event,
    listener: &mut dyn Listener,
) -> Result<(Vec<String>, Option<AnchorReport>)> {
    let options = WriteOptions { needs_files: true, ..WriteOptions::default() };
    let handled = write_with(project, options, listener, |writer| {
        let outcome = turns::handle(writer, event)?;
        let anchor = outcome.finished.map(|id| AnchorReport::of(&writer.history, id));
        Ok((outcome.warnings, anchor.transpose()?))
    });
    match handled {
        Err(error) if error.is::<NoFiles>() => {
            Ok((turns::handle_without_store(project, event)?.warnings, None))
        }
        handled => handled,
    }
}
