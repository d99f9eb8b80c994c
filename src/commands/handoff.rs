use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Result;

use super::{Globals, completions};
use crate::app::handoff::{HandoffQuery, USUAL_LIMIT};
use crate::terminal;

/// Print Markdown from which any agent can take up the work
///
/// It holds the git branch and commit, the notes from `fp anchor`, the turns with their prompts
/// and files, and what was tried on abandoned timelines. For example:
///
///   codex "Carry on from this: $(fp handoff)"
#[derive(clap::Args)]
#[command(verbatim_doc_comment)]
pub struct Args {
    /// Tell the story up to this anchor [default: up to the files as they are]
    #[arg(add = completions::anchors())]
    anchor: Option<String>,
    /// Only anchors filed under this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Only this session; the start of its id or `last` will do
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    /// Tell of at most this many turns, the latest; the notes of earlier ones stay
    #[arg(short = 'n', long, value_name = "N", default_value_t = USUAL_LIMIT)]
    limit: usize,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let Args { anchor, task, session, limit } = args;
    let handoff = HandoffQuery { anchor, task, session, limit }.run(&globals.reader()?)?;
    if globals.json {
        terminal::print_json(&handoff)?;
    } else {
        let mut out = globals.paged();
        write!(out, "{handoff}")?;
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}
