use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use console::style;

use super::Globals;
use crate::app::status::{AllProjects, Status};
use crate::base::problem::hint_of;
use crate::base::text::{count, inert};
use crate::engine::spare::SpareState;
use crate::engine::watcher::WatcherStatus;
use crate::terminal::{self, show};

const MOST_LISTED: usize = 50;
const MOST_DESTROYED: usize = 5;

/// Show where you are, and what is not sealed
#[derive(clap::Args)]
pub struct Args {
    /// List every project that has a store instead, from any folder
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    if args.all {
        return list_all(globals).map(|()| ExitCode::SUCCESS);
    }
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
        super::note_vanished();
    }
    Ok(ExitCode::SUCCESS)
}

fn list_all(globals: &Globals) -> Result<()> {
    let all = AllProjects::find()?;
    if globals.json {
        return terminal::print_json(&all);
    }
    let mut out = globals.paged();
    if all.projects.is_empty() {
        writeln!(out, "No project has a store yet.")?;
    }
    for project in &all.projects {
        let (anchors, size) = (count(project.anchors, "anchor"), ByteSize(project.store_bytes));
        writeln!(
            out,
            "{}  {}",
            style(inert(&project.root)).bold(),
            style(format!("{anchors}, {size}")).dim()
        )?;
        project.last.iter().try_for_each(|last| writeln!(out, "  {}", show::anchor(last)))?;
        project
            .error
            .iter()
            .try_for_each(|error| writeln!(out, "  {}", style(inert(error)).red()))?;
    }
    if all.vanished > 0 {
        writeln!(
            out,
            "`fp recover` lists {} that cannot be found.",
            count(all.vanished, "more project")
        )?;
    }
    Ok(())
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
    super::recover::describe_destroyed(out, &status.destroyed, MOST_DESTROYED)?;
    for (heading, paths, most) in [
        ("fp cannot hold these, and leaves them alone:", &status.cannot_hold, usize::MAX),
        ("These have no rescue copy:", &status.not_rescued, MOST_LISTED),
    ] {
        if !paths.is_empty() {
            writeln!(out, "{}", style(heading).yellow())?;
        }
        paths
            .iter()
            .take(most)
            .try_for_each(|it| writeln!(out, "  {} ({})", inert(&it.path), it.reason))?;
        if paths.len() > most {
            writeln!(
                out,
                "  … and {}, which `--json` lists",
                count(paths.len() - most, "more path")
            )?;
        }
    }
    for (heading, entries) in [
        (
            "Still ignored after a restore; a line `!PATH` in `.fp/ignore` covers one:",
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
    if let Some(watcher) = &status.watcher {
        writeln!(out, "Watcher: {}", describe_watcher(watcher))?;
    }
    let Some((store, spare)) = status.store.as_ref().zip(status.spare.as_ref()) else {
        return Ok(());
    };
    writeln!(out, "Store: {} in {}", ByteSize(status.store_bytes), inert(store))?;
    let line = inert(&spare.describe()).into_owned();
    match spare {
        SpareState::Missing { .. } => writeln!(out, "{}", style(line).yellow()),
        SpareState::Current { .. } if status.rescued > 0 => {
            writeln!(out, "{line}, with rescue copies of {}", count(status.rescued, "file"))
        }
        _ => writeln!(out, "{line}"),
    }
}

fn describe_watcher(watcher: &WatcherStatus) -> String {
    let work = match watcher.is_starved {
        true => "which the system gives no more watches, so each step walks the project".to_owned(),
        false => format!("on {}", count(watcher.folders, "folder")),
    };
    let missed = match watcher.missed {
        0 => String::new(),
        missed => format!("; it missed {}, which fp found later", count(missed, "change")),
    };
    format!("process {}, {work}{missed}", watcher.pid)
}
