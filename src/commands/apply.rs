use std::process::ExitCode;

use anyhow::Result;

use super::replaying::Part;
use super::{Globals, completions, replaying};
use crate::app::anchors::TypedTurns;
use crate::model::restore::Direction;

/// Bring one turn's changes, or part of them, from any timeline into the present
///
/// They are merged into the files as they are, without what git brought into the turn, and the
/// result is sealed. If other work changed the same lines, nothing is changed and the files are
/// listed.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to bring in
    #[arg(required_unless_present = "session", conflicts_with = "session", add = completions::anchors())]
    anchor: Option<String>,
    /// Bring in every turn of this session; the start of its id or `last` will do
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    #[command(flatten)]
    part: Part,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let turns = TypedTurns::either(args.anchor, args.session)?;
    replaying::run(Direction::Apply, turns, args.part, globals)
}
