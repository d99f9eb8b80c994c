use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::engine::watcher;

/// Watch a project's folders for its steps; a hook starts this in the background
#[derive(clap::Args)]
pub struct Args {
    root: PathBuf,
    /// The most folders to watch
    allowance: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    watcher::serve(&args.root, args.allowance).map(|()| ExitCode::SUCCESS)
}
