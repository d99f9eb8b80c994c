//! The command line: one file per command, each with an `Args` whose doc comment is its help.

mod anchor;
mod apply;
mod asking;
mod bisect;
mod blame;
mod check;
mod completions;
mod diff;
mod export;
mod forget;
mod gc;
mod handoff;
mod help;
mod hook;
mod licenses;
mod log;
mod mcp;
mod mistakes;
mod porcelain;
mod recover;
mod replaying;
mod restoring;
mod revert;
mod run;
mod setup;
mod show;
mod status;
mod timetravel;
mod title;
mod ui;
mod watch;
mod web;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::error::ErrorKind;
use clap::{ColorChoice, Parser, Subcommand};

use crate::app::recover::vanished;
use crate::app::turns;
use crate::base::text::inert;
use crate::base::workers::on_workers;
use crate::engine::query::why_uncovered;
use crate::engine::{Project, Reader};
use crate::model::files::PathFilter;
use crate::terminal::{self, Output};

const AFTER_HELP: &str = "\
An anchor is a sealed state of your files. Name one by its id, name or title, or by a time such as
15:00 or \"20 minutes ago\". `@` is the one you are on, `latest` the newest, and '#2' the newest on
that timeline. A `-` after any of them goes one back, and `~3` three.

  fp setup            have every agent turn sealed from now on
  fp anchor           seal the files now
  fp diff @           what did the last turn do?
  fp timetravel @-    take it back";

/// Checkpoints for AI coding sessions. Your git history is never touched.
#[derive(Parser)]
#[command(name = "fp", bin_name = "fp", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

/// The options that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
    color: ColorChoice,
    /// Do not send long output through a pager
    #[arg(long, global = true)]
    no_pager: bool,
    /// Take `*` and `?` in paths as part of the name, never as a pattern
    #[arg(long, global = true)]
    literal_paths: bool,
}

impl Globals {
    /// Stdout for a result that may be long.
    pub fn paged(&self) -> Output {
        if self.no_pager { Output::plain() } else { Output::paged() }
    }

    fn enter_directory(&self) -> Result<()> {
        let Some(directory) = &self.directory else { return Ok(()) };
        std::env::set_current_dir(directory)
            .with_context(|| format!("Cannot change to {}", directory.display()))
    }

    /// The project around the folder in which fp runs.
    pub fn project(&self) -> Result<Project> {
        Ok(Project::discover(Path::new("."))?.with_progress(terminal::progress()))
    }

    fn filter(&self, project: &Project, typed: &[PathBuf]) -> Result<PathFilter> {
        let filter = project.filter(typed)?;
        Ok(if self.literal_paths { filter.literally() } else { filter })
    }

    /// The project's history, which must have an anchor.
    pub fn reader(&self) -> Result<Reader> {
        Reader::open_non_empty(&self.project()?)
    }
}

/// For an empty result, of which this may be the cause.
fn note_uncovered(project: &Project, paths: &PathFilter) -> Result<()> {
    for path in paths.named() {
        why_uncovered(project, path)?.iter().for_each(|why| terminal::note(why));
    }
    Ok(())
}

/// Reading commands seal nothing, so they say when `@` is about to move.
fn note_interrupted(project: &Project) {
    for turn in turns::interrupted(project) {
        let title = turn.title.map(|title| format!(" \"{}\"", inert(&title))).unwrap_or_default();
        terminal::note(&format!(
            "{}'s turn{title} was interrupted and is not sealed yet. Plain `fp diff` shows it; the next command that writes seals it as `@`.",
            inert(&turn.speedster)
        ));
    }
}

/// Why there are no anchors here, if there were some.
fn note_vanished() {
    vanished::advice(Path::new(".")).iter().for_each(|advice| terminal::note(advice));
}

fn notify(notice: String) {
    terminal::note(&notice);
}

// Only the one that is run has its arguments set up.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    WithHeadings(WithHeadings),
    Timetravel(timetravel::Args),
    Diff(diff::Args),
    Log(log::Args),
    Show(show::Args),
    Status(status::Args),
    Blame(blame::Args),
    Bisect(bisect::Args),
    Ui(ui::Args),
    Web(web::Args),
    Revert(revert::Args),
    Apply(apply::Args),
    Recover(recover::Args),
    Export(export::Args),
    Handoff(handoff::Args),
    Setup(setup::Args),
    Check(check::Args),
    Run(run::Args),
    Mcp(mcp::Args),
    Hook(hook::Args),
    #[command(name = "_title", hide = true)]
    Title(title::Args),
    #[command(name = "_watch", hide = true)]
    Watch(watch::Args),
    Gc(gc::Args),
    Forget(forget::Args),
    Completions(completions::Args),
    Licenses(licenses::Args),
    #[command(flatten)]
    Porcelain(porcelain::Porcelain),
}

// Deferred, their own headings would come after the global options in the help.
#[derive(Subcommand)]
enum WithHeadings {
    Anchor(anchor::Args),
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        Some(command) => match command {
            Command::WithHeadings(WithHeadings::Anchor(args)) => anchor::run(args, &cli.globals),
            Command::Timetravel(args) => timetravel::run(args, &cli.globals),
            Command::Diff(args) => diff::run(args, &cli.globals),
            Command::Log(args) => log::run(args, &cli.globals),
            Command::Status(args) => status::run(args, &cli.globals),
            Command::Recover(args) => recover::run(args, &cli.globals),
            Command::Ui(args) => ui::run(args),
            Command::Web(args) => web::run(args, &cli.globals),
            Command::Revert(args) => revert::run(args, &cli.globals),
            Command::Apply(args) => apply::run(args, &cli.globals),
            Command::Show(args) => show::run(args, &cli.globals),
            Command::Blame(args) => blame::run(args, &cli.globals),
            Command::Bisect(args) => bisect::run(args, &cli.globals),
            Command::Export(args) => export::run(args, &cli.globals),
            Command::Handoff(args) => handoff::run(args, &cli.globals),
            Command::Mcp(args) => mcp::run(args, &cli.globals),
            Command::Gc(args) => gc::run(args, &cli.globals),
            Command::Forget(args) => forget::run(args, &cli.globals),
            Command::Completions(args) => completions::run(args, &cli.globals),
            Command::Licenses(args) => licenses::run(args, &cli.globals),
            Command::Porcelain(command) => porcelain::run(command, &cli.globals),
            Command::Hook(args) => Ok(hook::run(args, &cli.globals)),
            Command::Title(args) => title::run(args, &cli.globals),
            Command::Watch(args) => watch::run(args),
            Command::Run(args) => run::run(args, &cli.globals),
            Command::Setup(args) => setup::run(args, &cli.globals),
            Command::Check(args) => check::run(args, &cli.globals),
        },
        None if ui::is_possible() => ui::run(ui::Args {}),
        None => {
            help::grouped().print_help()?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

pub fn main() -> ExitCode {
    completions::answer_shell();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            help::grouped().try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => {
            return hook::forgive(&error)
                .or_else(|| mistakes::explain(&error))
                .unwrap_or_else(|| error.exit());
        }
    };
    terminal::choose_color(cli.globals.color);
    // Past a limit on the size of files, a write then fails as on a full disk.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default()).ok();
    let is_recover = matches!(cli.command, Some(Command::Recover(_)));
    let is_server =
        matches!(cli.command, None | Some(Command::Mcp(_) | Command::Web(_) | Command::Ui(_)));
    let result = match cli.command {
        // A hook reports every failure in its own way, and a watcher needs no workers.
        Some(Command::Hook(_) | Command::Watch(_)) => dispatch(cli),
        _ => cli.globals.enter_directory().and_then(|()| on_workers(is_server, || dispatch(cli))),
    };
    result.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::print_error(&error);
        if !is_recover {
            note_vanished();
        }
        ExitCode::FAILURE
    })
}
