//! What `timetravel` and `revert` share: preview, confirmation and report.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use console::style;

use super::Globals;
use super::guard::Guard;
use crate::app::account;
use crate::app::chat::{ChatReport, Conversation};
use crate::app::restore::{self, RestoreReport};
use crate::engine::{Goal, Project, Reader, Writer};
use crate::terminal::{self, show};
use crate::text::{count, inert};
use crate::turns;

/// A prompt or a result lists this many changes; `--dry-run` lists them all.
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask for confirmation
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would change, and change nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    /// Go ahead even while a speedster is mid-turn
    #[arg(long)]
    pub force: bool,
    /// Whether a timetravel takes the conversation along.
    #[arg(skip)]
    pub chat: bool,
}

/// `goal` is worked out only after interrupted work is settled, since that can move `@`.
pub fn run(
    project: &Project,
    globals: &Globals,
    consent: &Consent,
    goal: &dyn Fn(&Reader) -> Result<Goal>,
) -> Result<ExitCode> {
    if !project.has_store() {
        return Err(project.no_anchors());
    }
    if consent.dry_run {
        // The real command would start by sealing an interrupted turn, which moves `@`.
        if turns::has_stale(project) {
            super::write(project, |_| Ok(()))?;
        }
        let reader = project.read()?;
        let goal = goal(&reader)?;
        let report = preview(&reader, &goal, consent)?;
        for turn in report.mid_turn.iter().filter(|_| !globals.json) {
            terminal::warn(&format!("{}.", turn.describe()));
        }
        return finish(globals, &goal, &report, usize::MAX);
    }
    let Some(guard) = Guard::ask(project, consent.force)? else { return Ok(ExitCode::FAILURE) };
    let (goal, report) = super::write(project, |writer| {
        guard.pass(writer)?;
        let goal = goal(writer)?;
        let report = if consent.yes {
            apply(writer, &goal, consent)?
        } else {
            preview(writer, &goal, consent)?
        };
        Ok((goal, report))
    })?;
    if consent.yes || report.is_blocked(&goal) || report.is_idle(&goal) && !consent.chat {
        return finish(globals, &goal, &report, MOST_LISTED);
    }
    // The lock is not held while a person thinks; the plan is made again afterwards.
    let mut shown = Vec::new();
    describe(&mut shown, &goal, &report, MOST_LISTED)?;
    terminal::say_styled(&String::from_utf8_lossy(&shown));
    report.warnings.iter().for_each(|warning| terminal::warn(warning));
    let question = match &goal {
        Goal::Travel(id) => format!("Timetravel to {id}?"),
        Goal::Paths(id, _) => format!("Restore from {id}?"),
        Goal::Revert(revert) => format!("Revert {}?", inert(&revert.subject)),
    };
    if !terminal::confirm(&question, "--yes")? {
        terminal::say("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }
    let done = super::write(project, |writer| {
        guard.pass(writer)?;
        apply(writer, &goal, consent)
    })?;
    let listed = if done.changes == report.changes { 0 } else { MOST_LISTED };
    let warnings = done
        .warnings
        .iter()
        .filter(|warning| !report.warnings.contains(warning))
        .cloned()
        .collect();
    finish(globals, &goal, &RestoreReport { warnings, ..done }, listed)
}

fn conversation(reader: &Reader, goal: &Goal, consent: &Consent) -> Result<Option<Conversation>> {
    match goal {
        Goal::Travel(id) if consent.chat => Conversation::at(reader, *id).map(Some),
        _ => Ok(None),
    }
}

fn preview(reader: &Reader, goal: &Goal, consent: &Consent) -> Result<RestoreReport> {
    let chat = conversation(reader, goal, consent)?.map(|found| found.preview());
    Ok(RestoreReport { chat, ..restore::preview(reader, goal)? })
}

/// The conversation goes first: if it cannot be forked, no file changes.
fn apply(writer: &mut Writer, goal: &Goal, consent: &Consent) -> Result<RestoreReport> {
    let chat = conversation(writer, goal, consent)?.map(|found| found.fork(writer)).transpose()?;
    Ok(RestoreReport { chat, ..restore::apply(writer, goal)? })
}

pub fn describe_chat(out: &mut dyn Write, chat: &ChatReport) -> io::Result<()> {
    let (speedster, turn) = (inert(&chat.speedster), show::id(&chat.anchor));
    let verb = if chat.session.is_some() { "ends" } else { "will end" };
    writeln!(out, "A new {speedster} session {verb} with {turn} {}", inert(&chat.title))?;
    let command = chat.resume_command.as_deref().map(inert);
    command.map_or(Ok(()), |command| writeln!(out, "To resume it: {}", style(command).bold()))
}

fn finish(
    globals: &Globals,
    goal: &Goal,
    report: &RestoreReport,
    listed: usize,
) -> Result<ExitCode> {
    let printed = if globals.json {
        terminal::print_json(report)
    } else {
        let printed = describe(&mut io::stdout().lock(), goal, report, listed);
        report.warnings.iter().for_each(|warning| terminal::warn(warning));
        printed.map_err(Into::into)
    };
    if report.is_complete() {
        return printed.map(|()| ExitCode::SUCCESS);
    }
    let failed = report.left_alone.iter().filter(|path| path.failed).count();
    match goal {
        Goal::Revert(revert) if !report.conflicts.is_empty() && !revert.markers => {
            terminal::hint(
                "Nothing was changed. Add `--markers` to write conflict markers, or name the other files after `--`.",
            );
        }
        _ if failed > 0 => {
            terminal::warn(&format!("{} could not be restored.", count(failed, "path")))
        }
        _ if report.applied => {
            terminal::hint("Resolve the conflicts in those files, then run `fp anchor`.")
        }
        _ => {}
    }
    Ok(ExitCode::FAILURE)
}

fn describe(
    out: &mut dyn Write,
    goal: &Goal,
    report: &RestoreReport,
    listed: usize,
) -> io::Result<()> {
    write!(out, "{}", show::lines(&account::restore(goal, report, listed)))?;
    report.chat.as_ref().map_or(Ok(()), |chat| describe_chat(out, chat))
}
