use std::io::{self, IsTerminal as _};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::base::problem::problem;
use crate::engine::Project;

/// Browse the timelines in the terminal
///
/// Anchors are on the left, and their files and changes on the right; `?` lists the keys. Plain
/// `fp` opens this too.
#[derive(clap::Args)]
pub struct Args {}

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Whether plain `fp` has something to browse, and somewhere to show it.
pub fn is_possible() -> bool {
    has_terminal() && Project::discover(Path::new(".")).is_ok()
}

pub fn run(_: Args) -> Result<ExitCode> {
    if !has_terminal() {
        return Err(problem("`fp ui` needs a terminal.", "Use `fp log` or `fp web` instead."));
    }
    // Not the usual project, whose progress bar would draw over the screen.
    crate::ui::run(Project::discover(Path::new("."))?)?;
    Ok(ExitCode::SUCCESS)
}
