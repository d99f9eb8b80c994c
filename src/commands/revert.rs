use std::process::ExitCode;

use anyhow::Result;

use super::replaying::Part;
use super::{Globals, completions, replaying};
use crate::app::anchors::TypedTurns;
use crate::model::restore::Direction;

/// Take back one turn, or part of it, and keep everything since
///
/// Later turns, your unsealed edits and what git brought into the turn stay, and the result is
/// sealed. If later work changed the same lines, nothing is changed and the files are listed.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to take back
    #[arg(required_unless_present = "session", conflicts_with = "session", add = completions::anchors())]
    anchor: Option<String>,
    /// Take back every turn of this session; the start of its id or `last` will do
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    #[command(flatten)]
    part: Part,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let turns = TypedTurns::either(args.anchor, args.session)?;
    replaying::run(Direction::Revert, turns, args.part, globals)
}
