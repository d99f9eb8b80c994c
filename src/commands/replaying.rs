//! What `revert` and `apply` share: the flags that say how much, and the picking.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::restoring::Flags;
use super::{Globals, notify, restoring};
use crate::app::anchors::TypedTurns;
use crate::app::restore::{ReplayRequest, RestoreRequest};
use crate::app::turns;
use crate::model::anchors::Label;
use crate::model::restore::Direction;
use crate::terminal::{self, picker};

#[derive(clap::Args)]
pub struct Part {
    /// Pick files, hunks and lines on the screen: `f` unfolds, Space ticks, `c` goes on, `q` quits
    #[arg(long, short, conflicts_with = "hunks")]
    interactive: bool,
    /// Only this hunk, by its id from `--dry-run --json`; can be repeated
    #[arg(long = "hunk", value_name = "ID", value_delimiter = ',')]
    hunks: Vec<String>,
    /// On a conflict, write conflict markers instead of stopping
    #[arg(long)]
    markers: bool,
    #[command(flatten)]
    flags: Flags,
    /// Only the changes to these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(
    direction: Direction,
    turns: TypedTurns,
    part: Part,
    globals: &Globals,
) -> Result<ExitCode> {
    let project = globals.project()?;
    project.require_store()?;
    let mut request = ReplayRequest {
        direction,
        turns,
        paths: globals.filter(&project, &part.paths)?,
        picks: ReplayRequest::whole_hunks(part.hunks),
        markers: part.markers,
        by: turns::claim(&project, Label::human("")),
    };
    if part.interactive {
        picker::require_screen()?;
        let hunks = request.hunks(&project, &mut notify)?;
        // With nothing to pick from, the plan says why.
        if !hunks.files.is_empty() || !hunks.folders.is_empty() {
            request.picks = Some(picker::pick(&hunks, direction)?).filter(|it| !it.is_empty());
            if request.picks.is_none() {
                terminal::say("Nothing was picked, so nothing was changed.");
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    restoring::run(&project, globals, &part.flags, &RestoreRequest::Replay(Box::new(request)))
}
