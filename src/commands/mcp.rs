use std::process::ExitCode;

use anyhow::Result;

use super::Globals;
use crate::terminal;

/// Serve the history to an agent over the Model Context Protocol
///
/// An agent starts this itself and talks to it on stdin and stdout; `fp setup --mcp` registers it.
/// The tools are status, log, diff, anchor, handoff, timetravel and revert. The last two show a
/// plan first, and none deletes history.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Globals) -> Result<ExitCode> {
    if terminal::is_interactive() {
        terminal::note(
            "This server is for an agent to start: `fp setup --mcp` registers it. Ctrl-C ends it.",
        );
    }
    crate::mcp::serve()?;
    Ok(ExitCode::SUCCESS)
}
