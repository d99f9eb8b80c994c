use std::ffi::OsString;
use std::io::{self, Write as _};
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::Result;
use console::style;
use serde_json::json;

use super::{Globals, asking, completions};
use crate::app::anchors::{AnchorReport, ChangeReport};
use crate::app::bisect::BisectRequest;
use crate::base::environment::users_command;
use crate::base::problem::problem;
use crate::base::text::inert_lines;
use crate::engine::{Project, Reader};
use crate::model::anchors::{AnchorId, History, TestResult};
use crate::model::files::PathFilter;
use crate::terminal::{self, show};

const SHELL_HINT: &str = "For a shell line, use `fp bisect -- sh -c '...'`";

/// Find the turn that broke a command
///
/// Travels through the current timeline and runs the command at each stop, in the project, so
/// that ignored dependencies are at hand. Exit code 0 means good, 125 that this state cannot be
/// tested, and any other bad. It ends with the files as they were, also after Ctrl-C.
#[derive(clap::Args)]
pub struct Args {
    /// An anchor where the command passes [default: the first]
    #[arg(long, value_name = "ANCHOR", add = completions::anchors())]
    good: Option<String>,
    /// An anchor where the command fails [default: the files as they are now]
    #[arg(long, value_name = "ANCHOR", add = completions::anchors())]
    bad: Option<String>,
    /// Go ahead even while a speedster is mid-turn
    #[arg(long)]
    force: bool,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.reader()?.project;
    let Some(overruled) = asking::overrule(&project, args.force)? else {
        return Ok(ExitCode::FAILURE);
    };
    terminal::interrupt::defer_every_end()?;
    let Args { good, bad, command, .. } = args;
    let request = BisectRequest { good, bad, overruled };
    let can_run = || can_run(&command[0], request.bad.is_some());
    let mut bisect = request.begin(&project, can_run, &mut super::notify)?;
    let found =
        bisect.search(go_on, |anchor, progress| test(&project, &command, &anchor, progress));
    let (ended, saved) = bisect.end();
    if ended.is_ok() {
        terminal::say("The files are back as they were.");
    }
    if !saved.is_empty() {
        let steps: Vec<_> = saved.iter().map(AnchorId::to_string).collect();
        terminal::note(&format!(
            "What was in the way at a stop is kept; `fp diff` shows these steps: {}",
            steps.join(" ")
        ));
    }
    report(&Reader::open(&project)?.history, &ended.and(found)?, globals)
}

fn can_run(program: &OsString, travels_first: bool) -> Result<()> {
    // A script of the project's may exist only at the anchor where it is first run.
    let may_come_back = travels_first && Path::new(program).components().count() > 1;
    match which::which(program) {
        Err(error) if !may_come_back => {
            Err(problem(format!("Cannot run `{}`: {error}", program.display()), SHELL_HINT))
        }
        _ => Ok(()),
    }
}

fn go_on() -> Result<()> {
    match terminal::interrupt::was_pressed() {
        true => Err(problem(
            "Bisect was interrupted.",
            "Run it again, with `--good` and `--bad` for what is known so far.",
        )),
        false => Ok(()),
    }
}

fn test(
    project: &Project,
    words: &[OsString],
    anchor: &AnchorReport,
    progress: &str,
) -> Result<TestResult> {
    let id = &anchor.id;
    terminal::say_styled(&format!("Trying {} [{progress}]\n", show::anchor(anchor)));
    let mut command = users_command(&words[0]);
    // The folder in which the person stands may have been replaced, or not exist at this anchor.
    command.current_dir(
        Some(project.start()).filter(|folder| folder.is_dir()).unwrap_or(project.root()),
    );
    command.args(&words[1..]).env("FP_DISABLE", "1").stdin(Stdio::null()).stdout(io::stderr());
    let status = command.status().map_err(|error| {
        problem(format!("Cannot run `{}` at {id}: {error}", words[0].display()), SHELL_HINT)
    })?;
    // The signal can end the command before the handler has run here.
    if !status.success() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    go_on()?;
    let result = TestResult::of_exit_code(status.code());
    let word = match result {
        TestResult::Good => style("good").green(),
        TestResult::Bad => style("bad").red(),
        TestResult::Skip => style("skipped").yellow(),
    };
    terminal::say(format_args!("  {}", word.for_stderr()));
    Ok(result)
}

fn report(history: &History, suspects: &[AnchorId], globals: &Globals) -> Result<ExitCode> {
    let anchors =
        suspects.iter().map(|id| AnchorReport::of(history, *id)).collect::<Result<Vec<_>>>()?;
    let culprit = anchors.first().filter(|_| anchors.len() == 1);
    let changes = culprit.map_or(Ok(Vec::new()), |_| {
        history.changes_at(history.index_of(suspects[0])?, &PathFilter::default())
    })?;
    let (changes, mut out) = (ChangeReport::list(&changes), io::stdout().lock());
    match culprit {
        _ if globals.json => terminal::print_json(
            &json!({"firstBad": culprit, "changes": changes, "suspects": anchors}),
        )?,
        Some(anchor) => {
            writeln!(out, "The first bad anchor is {}", show::anchor(anchor))?;
            anchor
                .prompt
                .iter()
                .flat_map(|prompt| prompt.lines())
                .try_for_each(|line| writeln!(out, "  > {}", inert_lines(line)))?;
            show::changes(&mut out, &changes, ["added", "modified", "deleted"], 50)?;
            writeln!(
                out,
                "To look:         fp diff {0}\nTo take it back: fp revert {0}",
                anchor.id
            )?;
        }
        None => {
            writeln!(
                out,
                "Some anchors could not be tested, so the first bad one is one of these:"
            )?;
            anchors.iter().try_for_each(|anchor| writeln!(out, "  {}", show::anchor(anchor)))?;
        }
    }
    Ok(if culprit.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
