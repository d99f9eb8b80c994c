use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::asking::ConfirmFlags;
use super::{Globals, asking, completions, gc};
use crate::app::confirm::{Destructive as _, Overruled, Report as _};
use crate::app::forget::{ForgetReport, ForgetRequest, is_anything_kept};
use crate::app::recover;
use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::base::text::{inert, quoted_path};
use crate::model::anchors::Forget;
use crate::model::files::PathFilter;
use crate::terminal::{self, show};

/// Delete history for good
///
/// The bytes really leave the store and its spare; your files are not touched. The remaining anchors keep their
/// ids, and the children of a forgotten anchor take its parent. The current anchor goes only
/// with `--all`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    what: What,
    #[command(flatten)]
    answer: ConfirmFlags,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct What {
    /// The anchors to forget
    #[arg(value_name = "ANCHOR", add = completions::anchors())]
    anchors: Vec<String>,
    /// Every anchor older than this, such as 30d, 12h or 2w
    #[arg(long, value_name = "AGE", value_parser = age_in_ms)]
    before: Option<i64>,
    /// Every anchor that is off the current path
    #[arg(long)]
    off_path: bool,
    /// This file or folder, from every anchor: the cure for a stored secret
    #[arg(long, value_name = "PATH")]
    path: Vec<PathBuf>,
    /// The whole history, with the store itself, its spare and the rescue copies
    #[arg(long)]
    all: bool,
}

fn age_in_ms(text: &str) -> Result<i64, &'static str> {
    let units = [('h', 1), ('d', 24), ('w', 7 * 24)];
    let in_hours = |(unit, hours): (char, i64)| {
        Some(i64::from(text.strip_suffix(unit)?.trim().parse::<u16>().ok()?) * hours)
    };
    units
        .into_iter()
        .find_map(in_hours)
        .map(|hours| hours * 3_600_000)
        .ok_or("give hours, days or weeks, as in `30d`")
}

impl What {
    fn request(&self, paths: PathFilter) -> Result<ForgetRequest> {
        if paths.paths().iter().any(String::is_empty) {
            return Err(problem(
                "That path is the whole project.",
                "Run `fp forget --all` to delete the whole history.",
            ));
        }
        Ok(ForgetRequest::Other(match self.before {
            Some(age) => Forget::Before(now_ms() - age),
            None if self.all => Forget::All,
            None if self.off_path => Forget::OffPath,
            None if !paths.is_everything() => Forget::Paths(paths),
            None => return Ok(ForgetRequest::Anchors(self.anchors.clone())),
        }))
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    if !is_anything_kept(&project)? {
        project.require_store()?;
    }
    let request = args.what.request(globals.filter(&project, &args.what.path)?)?;
    if args.answer.dry_run {
        print(globals, &request.preview(&project, &mut super::notify)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    // It changes no file, so no turn is in its way.
    let Some(answered) = asking::confirm(&project, &request, &args.answer, Overruled::All)? else {
        return Ok(ExitCode::FAILURE);
    };
    let report = answered.report;
    print(globals, &report)?;
    for path in &report.made_safe {
        terminal::note(&format!(
            "{} is still on disk, so it has joined `.fp/safe` and will not be stored again.",
            inert(path)
        ));
    }
    for path in &report.copies {
        terminal::warn(&format!(
            "Anchors hold the same bytes as {}; forget that path too to be rid of them.",
            inert(path)
        ));
    }
    for outer in project.outer_projects().filter(|_| {
        !project.is_linked_worktree() && matches!(report.forget, Forget::Paths(_) | Forget::All)
    }) {
        terminal::note(&format!(
            "The project around this one, {}, has its own history of these files.",
            outer.root().display()
        ));
    }
    if !recover::spares_at(project.root()).unwrap_or_default().is_empty() {
        terminal::note(&format!(
            "An earlier history of this folder is still kept. To delete it: fp recover --forget {}",
            quoted_path(project.root())
        ));
    }
    if report.warnings().is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    report.warnings().iter().for_each(|warning| terminal::warn(warning));
    terminal::hint(gc::NOT_PRUNED_HINT);
    Ok(ExitCode::FAILURE)
}

fn print(globals: &Globals, report: &ForgetReport) -> Result<()> {
    match globals.json {
        true => terminal::print_json(report),
        false => Ok(write!(io::stdout(), "{}", show::lines(&report.lines(usize::MAX)))?),
    }
}
