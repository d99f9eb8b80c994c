//! A command as a turn.

use anyhow::Result;

use super::anchors::AnchorReport;
use super::turns;
use super::writing::{Listener, write};
use crate::engine::Project;
use crate::model::turn::{Event, EventKind};

/// Gives the warnings for the person.
pub fn begin(project: &Project, start: &Event, listener: &mut dyn Listener) -> Result<Vec<String>> {
    write(project, listener, |writer| Ok(turns::handle(writer, start)?.warnings))
}

/// Gives the turn's anchor, if it changed anything.
pub fn end(
    project: &Project,
    start: Event,
    listener: &mut dyn Listener,
) -> Result<Option<AnchorReport>> {
    write(project, listener, |writer| {
        let finished = turns::handle(writer, &Event { kind: EventKind::End, ..start })?.finished;
        finished.map(|id| AnchorReport::of(&writer.history, id)).transpose()
    })
}
