use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Globals, completions};
use crate::base::text::{inert, short_sha};
use crate::engine::export;
use crate::terminal::{self, show};

/// Write an anchor as one commit on a new git branch
///
/// The commit is what `git add -A` would have made on top of the commit that the anchor was
/// sealed on. HEAD, the index and your files stay as they are. Its message is the anchor's title.
#[derive(clap::Args)]
pub struct Args {
    /// The anchor whose files to commit
    #[arg(add = completions::anchors())]
    anchor: String,
    /// The branch to create
    #[arg(long, short, value_name = "NAME")]
    branch: String,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let id = reader.resolve(&args.anchor)?;
    let commit = export(&reader.project, &reader.history, id, &args.branch)?;
    if globals.json {
        terminal::print_json(
            &json!({"anchor": id.to_string(), "branch": args.branch, "commit": commit}),
        )?;
    } else {
        writeln!(
            io::stdout(),
            "Exported {} as commit {} on the new branch {}",
            show::id(id),
            short_sha(&commit),
            inert(&args.branch)
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
