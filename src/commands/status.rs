use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use console::style;

use super::Globals;
use crate::app::status::Status;
use crate::base::problem::hint_of;
use crate::base::text::{count, inert};
use crate::terminal::{self, show};

const MOST_LISTED: usize = 50;

/// Show where you are, and what is not sealed
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let status = Status::of(&project)?;
    if globals.json {
        terminal::print_json(&status)?;
        return Ok(ExitCode::SUCCESS);
    }
    describe(&mut io::stdout().lock(), &status)?;
    super::note_interrupted(&project);
    if status.current.is_none() {
        hint_of(&project.no_anchors()).into_iter().for_each(terminal::hint);
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(out: &mut dyn Write, status: &Status) -> io::Result<()> {
    match (&status.current, status.timeline) {
        (Some(current), Some(number)) => {
            writeln!(out, "At {}", show::anchor(current))?;
            show::notes(current).iter().try_for_each(|note| writeln!(out, "  {note}"))?;
            let others = if status.timelines > 1 {
                format!(" of {}", status.timelines)
            } else {
                String::new()
            };
            let ahead = match status.ahead {
                0 => String::new(),
                ahead => format!(
                    ", with {} ahead: `fp timetravel latest` goes to the newest",
                    count(ahead, "anchor")
                ),
            };
            writeln!(out, "On timeline #{number}{others}{ahead}")?;
            match status.unsealed.is_empty() {
                true => writeln!(out, "No unsealed changes.")?,
                false => writeln!(out, "Unsealed changes in {}:", show::total(&status.unsealed))?,
            }
            show::changes(out, &status.unsealed, ["added", "modified", "deleted"], MOST_LISTED)?;
        }
        _ => writeln!(out, "No anchors in {} yet.", inert(&status.root))?,
    }
    if status.mid_restore {
        writeln!(
            out,
            "{} `fp anchor`, or the next hook, finishes it.",
            style("A timetravel is unfinished.").yellow()
        )?;
    }
    if status.mid_bisect {
        writeln!(
            out,
            "{} If it was cut short, `fp anchor` or the next hook takes them back.",
            style("A bisect has brought the files here.").yellow()
        )?;
    }
    if !status.cannot_hold.is_empty() {
        writeln!(out, "{}", style("fp cannot hold these, and leaves them alone:").yellow())?;
        status.cannot_hold.iter().try_for_each(|unheld| {
            writeln!(out, "  {} ({})", inert(&unheld.path), unheld.reason)
        })?;
    }
    for (heading, entries) in [
        (
            "Still ignored after the timetravel; a line `!PATH` in `.fp/ignore` covers one:",
            &status.still_ignored,
        ),
        (
            "Ignored files that a timetravel has borrowed; travel back to get yours:",
            &status.borrowed,
        ),
        (
            "`.fp/safe` is gone, but its rules stay in force until you write a new one:",
            &status.kept_safe_rules,
        ),
    ] {
        if !entries.is_empty() {
            writeln!(out, "{heading}")?;
            entries
                .iter()
                .take(MOST_LISTED)
                .try_for_each(|entry| writeln!(out, "  {}", inert(entry)))?;
        }
    }
    for turn in &status.open_turns {
        writeln!(out, "{}.", turn.describe())?;
    }
    if let Some(failure) = &status.hook_failure {
        writeln!(out, "{}", style(failure.describe()).yellow())?;
    }
    if status.hooks_off {
        writeln!(out, "Hooks are off here: `.fp/off` exists.")?;
    }
    status.store.as_ref().map_or(Ok(()), |store| {
        writeln!(out, "Store: {} in {}", ByteSize(status.store_bytes), inert(store))
    })
}
