use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Globals, completions, gc};
use crate::app::account;
use crate::engine::{AnchorId, Forget, Forgotten, Reader};
use crate::environment::now_ms;
use crate::problem::problem;
use crate::terminal::{self, show};
use crate::text::inert;

/// Delete history for good
///
/// The bytes really leave the disk; your files are not touched. The remaining anchors keep their
/// ids, and the children of a forgotten anchor take its parent. The current anchor goes only
/// with `--all`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    what: What,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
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
    /// The whole history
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
    fn resolve(&self, reader: &Reader) -> Result<Forget> {
        let paths = reader.project().filter(&self.path)?;
        if paths.paths().iter().any(String::is_empty) {
            return Err(problem(
                "That path is the whole project.",
                "Run `fp forget --all` to delete the whole history.",
            ));
        }
        Ok(match self.before {
            Some(age) => Forget::Before(now_ms() - age),
            None if self.all => Forget::All,
            None if self.off_path => Forget::OffPath,
            None if !paths.is_everything() => Forget::Paths(paths),
            None => Forget::Anchors(
                self.anchors.iter().map(|typed| reader.resolve(typed)).collect::<Result<_>>()?,
            ),
        })
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    if !project.has_store() {
        return Err(project.no_anchors());
    }
    // Finishing a bisect would move files into a step, only for that to be forgotten too.
    drop(project.write_store_only()?);
    let (forget, question) = super::write(&project, |writer| {
        let forget = args.what.resolve(writer)?;
        let question = if args.yes { None } else { account::forget(writer, &forget)? };
        Ok((forget, question))
    })?;
    if let Some(preview) = question {
        terminal::say_styled(&show::lines(&preview));
        if !terminal::confirm(account::FORGET_QUESTION, "--yes")? {
            terminal::say("Nothing was changed.");
            return Ok(ExitCode::FAILURE);
        }
    }
    let (forgotten, upkeep) = crate::app::forget(&project, &forget)?;
    if globals.json {
        let ids = |ids: &[AnchorId]| ids.iter().map(AnchorId::to_string).collect::<Vec<_>>();
        let Forgotten { anchors, steps, made_safe, copies, .. } = &forgotten;
        terminal::print_json(
            &json!({"anchors": ids(anchors), "steps": ids(steps), "madeSafe": made_safe, "copies": copies, "upkeep": upkeep}),
        )?;
    } else {
        writeln!(io::stdout(), "{}", account::forgotten(&forget, &forgotten, &upkeep))?;
    }
    for path in &forgotten.made_safe {
        terminal::note(&format!(
            "{} is still on disk, so it has joined `.fp/safe` and will not be stored again.",
            inert(path)
        ));
    }
    for path in &forgotten.copies {
        terminal::warn(&format!(
            "Anchors hold the same bytes as {}; forget that path too to be rid of them.",
            inert(path)
        ));
    }
    for outer in project.outer_projects().filter(|_| {
        !project.is_linked_worktree() && matches!(forget, Forget::Paths(_) | Forget::All)
    }) {
        terminal::note(&format!(
            "The project around this one, {}, has its own history of these files.",
            outer.root().display()
        ));
    }
    let Some(warning) = account::still_stored(&upkeep) else { return Ok(ExitCode::SUCCESS) };
    terminal::warn(&warning);
    terminal::hint(gc::NOT_PRUNED_HINT);
    Ok(ExitCode::FAILURE)
}
