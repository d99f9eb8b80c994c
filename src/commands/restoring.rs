//! What `timetravel`, `revert` and `apply` share: preview, confirmation and report.

use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;

use super::asking::{Answered, ConfirmFlags, MOST_LISTED};
use super::{Globals, asking};
use crate::app::confirm::Report as _;
use crate::app::restore::{RestoreReport, RestoreRequest};
use crate::base::text::count;
use crate::engine::Project;
use crate::terminal::{self, show};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub answer: ConfirmFlags,
    /// Go ahead even while a speedster is mid-turn
    #[arg(long)]
    force: bool,
}

pub fn run(
    project: &Project,
    globals: &Globals,
    flags: &Flags,
    request: &RestoreRequest,
) -> Result<ExitCode> {
    project.require_store()?;
    if flags.answer.dry_run {
        let mut report = request.dry_run(project, &mut super::notify)?;
        if globals.json {
            report = request.with_hunks(report, project, &mut super::notify)?;
        }
        for turn in report.mid_turn.iter().filter(|_| !globals.json) {
            terminal::warn(&format!("{}.", turn.describe()));
        }
        return finish(globals, &report, usize::MAX);
    }
    let Some(overruled) = asking::overrule(project, flags.force)? else {
        return Ok(ExitCode::FAILURE);
    };
    match asking::confirm(project, request, &flags.answer, overruled)? {
        None => Ok(ExitCode::FAILURE),
        Some(Answered { report, shown: None }) => finish(globals, &report, MOST_LISTED),
        // What the person has just read is not said again.
        Some(Answered { mut report, shown: Some(shown) }) => {
            report.warnings.retain(|warning| !shown.warnings.contains(warning));
            finish(globals, &report, if report.changes == shown.changes { 0 } else { MOST_LISTED })
        }
    }
}

fn finish(globals: &Globals, report: &RestoreReport, listed: usize) -> Result<ExitCode> {
    let printed = if globals.json {
        terminal::print_json(report)
    } else {
        let printed = write!(io::stdout(), "{}", show::lines(&report.lines(listed)));
        report.warnings.iter().for_each(|warning| terminal::warn(warning));
        printed.map_err(Into::into)
    };
    if report.is_complete() {
        return printed.map(|()| ExitCode::SUCCESS);
    }
    let failed = report.left_alone.iter().filter(|path| path.failed).count();
    if report.is_blocked() {
        terminal::hint(
            "Nothing was changed. Add `--markers` to write conflict markers, name the other files after `--`, or pick hunks with `-i`.",
        );
    } else if failed > 0 {
        terminal::warn(&format!("{} could not be restored.", count(failed, "path")));
    } else if report.applied {
        terminal::hint("Resolve the conflicts in those files, then run `fp anchor`.");
    }
    Ok(ExitCode::FAILURE)
}
