use std::io::{self, IsTerminal as _, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::{Globals, completions};
use crate::app::diff::{DiffReport, DiffRequest};
use crate::base::text::inert;
use crate::model::diff::Comparison;
use crate::terminal;
use crate::terminal::patch::write_patch;
use crate::terminal::summary::{write_names, write_stat};

/// Show what a turn or a session changed, or what is not sealed yet
///
/// With no anchor: the unsealed changes. With one: what that turn changed, less what git brought
/// into it. With two: all that differs from the first to the second. In a pipe, the output is a
/// patch that `git apply` accepts.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to show, or the anchor to compare from
    #[arg(add = completions::anchors())]
    anchor: Option<String>,
    /// The anchor to compare to
    #[arg(add = completions::anchors())]
    to: Option<String>,
    /// From the workspace to the anchor: what a timetravel would do
    #[arg(long, requires = "anchor", conflicts_with_all = ["to", "since"])]
    workspace: bool,
    /// From the anchor to the workspace: all that has happened since
    #[arg(long, requires = "anchor", conflicts_with = "to")]
    since: bool,
    /// The net work of this session, without your edits; the start of its id or `last` will do
    #[arg(long, value_name = "ID", conflicts_with = "anchor", add = completions::sessions())]
    session: Option<String>,
    /// Show only how many lines changed in each file
    #[arg(long, conflicts_with = "name_status")]
    stat: bool,
    /// Show only each file's name, after A, M, D or R
    #[arg(long)]
    name_status: bool,
    /// Show only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let Args { anchor, to, workspace, since, session, stat, name_status, paths } = args;
    let paths = globals.filter(&reader.project, &paths)?;
    let request = DiffRequest { anchor, to, workspace, since, session, paths };
    let (diff, remarks) = request.run(&reader)?;
    if globals.json {
        let report = DiffReport::new(reader.differ(), &diff, !stat && !name_status)?;
        terminal::print_json(&DiffReport { remarks, ..report })?;
        return Ok(ExitCode::SUCCESS);
    }
    let may_move = |typed: &str| typed.starts_with('@') || typed.starts_with("latest");
    if request.session.is_some() || request.anchor.as_deref().is_some_and(may_move) {
        super::note_interrupted(&reader.project);
    }
    let mut unshown: Vec<_> =
        diff.folders.iter().map(|change| format!("{}/", change.path)).collect();
    if !diff.files.is_empty() {
        let mut out = globals.paged();
        if name_status {
            write_names(&mut out, &diff)?;
        } else if stat {
            write_stat(&mut out, &DiffReport::new(reader.differ(), &diff, false)?.files)?;
        } else {
            unshown.extend(write_patch(&mut out, reader.differ(), &diff)?);
        }
        out.flush()?;
    } else if unshown.is_empty() && io::stderr().is_terminal() {
        terminal::say(if diff.comparison == Comparison::Unsealed {
            "No unsealed changes. `fp diff @` shows the last turn."
        } else {
            "No changes."
        });
    }
    if diff.files.is_empty() {
        super::note_uncovered(&reader.project, &request.paths)?;
    }
    remarks.iter().for_each(|remark| terminal::note(remark));
    if !unshown.is_empty() {
        let more = if unshown.len() > 5 { ", …" } else { "" };
        let names: Vec<_> = unshown.iter().take(5).map(|path| inert(path)).collect();
        terminal::note(&format!(
            "Empty folders or permissions also differ, which a patch cannot show: {}{more}",
            names.join(", ")
        ));
    }
    Ok(ExitCode::SUCCESS)
}
