use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;

use super::{Globals, completions};
use crate::app::anchors::TypedTurns;
use crate::app::export::{ExportReport, ExportRequest};
use crate::base::text::{count, inert, short_sha};
use crate::terminal::{self, show};

/// Write an anchor, or a session's turns, to a new git branch
///
/// For an anchor, the commit is what `git add -A` would have made on top of the commit that it was
/// sealed on. For a session, each turn becomes a commit of its own work, without your edits and
/// what git brought. The titles are the messages. HEAD, the index and your files stay as they are.
#[derive(clap::Args)]
pub struct Args {
    /// The anchor whose files to commit
    #[arg(required_unless_present = "session", conflicts_with = "session", add = completions::anchors())]
    anchor: Option<String>,
    /// The session whose turns to commit; the start of its id or `last` will do
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    /// The branch to create
    #[arg(long, short, value_name = "NAME")]
    branch: String,
    /// Make one commit of the whole session
    #[arg(long)]
    squash: bool,
    /// Make one commit, with this message
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let Args { anchor, session, branch, squash, message } = args;
    let reader = globals.reader()?;
    let request =
        ExportRequest { turns: TypedTurns::either(anchor, session)?, branch, squash, message };
    let report = request.run(&reader)?;
    if globals.json {
        terminal::print_json(&report)?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(
        io::stdout(),
        "Exported {} on the new branch {}",
        what(&report),
        inert(&report.branch)
    )?;
    if !report.empty_turns.is_empty() {
        let turns = report.empty_turns.join(", ");
        terminal::note(&format!("These turns changed nothing that git would hold: {turns}"));
    }
    report.warnings.iter().for_each(|warning| terminal::warn(warning));
    if report.session.is_some() {
        super::note_interrupted(&reader.project);
    }
    Ok(ExitCode::SUCCESS)
}

fn what(report: &ExportReport) -> String {
    let Some(session) = &report.session else {
        return format!("{} as commit {}", show::id(&report.anchor), short_sha(&report.commit));
    };
    let base = report.base.as_ref().map(|base| format!(" after {}", short_sha(base)));
    let commits = count(report.commits.len(), "commit");
    format!("session {} as {commits}{}", inert(session), base.unwrap_or_default())
}
