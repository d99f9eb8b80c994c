use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::restoring::Flags;
use super::{Globals, completions, restoring};
use crate::app::restore::{RestoreRequest, RevertScope};
use crate::app::turns;
use crate::model::anchors::Label;

/// Take back one turn and keep everything since
///
/// Later turns and your unsealed edits stay, and the result is sealed. If later work changed the
/// same lines, nothing is changed and the files are listed.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to take back
    #[arg(required_unless_present = "session", conflicts_with = "session", add = completions::anchors())]
    anchor: Option<String>,
    /// Take back every turn of this session
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    /// On a conflict, write conflict markers instead of stopping
    #[arg(long)]
    markers: bool,
    #[command(flatten)]
    flags: Flags,
    /// Take back only the changes to these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let request = RestoreRequest::Revert {
        turns: args
            .anchor
            .map_or(RevertScope::Session(args.session.unwrap_or_default()), RevertScope::Anchor),
        paths: globals.filter(&project, &args.paths)?,
        markers: args.markers,
        by: Box::new(turns::claim(&project, Label::human(""))),
    };
    restoring::run(&project, globals, &args.flags, &request)
}
