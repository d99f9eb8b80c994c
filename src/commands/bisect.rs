use std::ffi::OsString;
use std::io;
use std::io::Write as _;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::Result;
use console::style;
use serde_json::json;

use super::{Globals, asking, completions};
use crate::app::anchors::{AnchorReport, ChangeReport};
use crate::app::turns;
use crate::base::environment::users_command;
use crate::base::problem::problem;
use crate::base::text::{count, inert, inert_lines};
use crate::engine::query::{AnchorRef, Pending};
use crate::engine::restore::{Bisection, Outcome};
use crate::engine::{Project, Reader};
use crate::model::{AnchorId, Label, PathFilter, Search, TestResult};
use crate::terminal;
use crate::terminal::show;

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
    let project = globals.reader()?.project().clone();
    let Some(overruled) = asking::overrule(&project, args.force)? else {
        return Ok(ExitCode::FAILURE);
    };
    terminal::interrupt::defer_every_end()?;
    let (range, bisection) = super::write(&project, |writer| {
        overruled.check(&project)?;
        if !turns::in_the_way(&project).is_empty() {
            args.check(writer, turns::pending(writer)?)?;
        }
        turns::close_others(writer)?;
        let (good, bad) = args.ends(writer, &[])?;
        writer.seal(Label::human("Before bisect"))?;
        let range = range(writer, 0, good, bad)?.into_iter().filter_map(AnchorRef::sealed);
        Ok((range.collect::<Vec<_>>(), writer.begin_bisection()?))
    })?;
    let mut bisect =
        Bisect { project: &project, bisection, command: &args.command, saved: Vec::new() };
    let found = bisect.search(&range);
    let Bisect { bisection, mut saved, .. } = bisect;
    let ended = bisection.end().and_then(|outcome| arrive(outcome, &mut saved));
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
    report(&project.read()?, &ended.and(found)?, globals)
}

impl Args {
    /// The good and the bad anchor, where they are named.
    fn ends(
        &self,
        reader: &Reader,
        pending: &[Pending],
    ) -> Result<(Option<AnchorRef>, Option<AnchorRef>)> {
        let resolve = |typed: &Option<String>| {
            typed.as_deref().map(|typed| reader.resolve_after(pending, typed)).transpose()
        };
        Ok((resolve(&self.good)?, resolve(&self.bad)?))
    }

    /// Fails if the bisect would not get going once the overruled turns are sealed as `pending`,
    /// so that none is closed in vain.
    fn check(&self, reader: &Reader, pending: Vec<Pending>) -> Result<()> {
        let (good, bad) = self.ends(reader, &pending)?;
        // What is left unsealed becomes one more anchor, after the ends are looked up.
        let more = usize::from(reader.has_unsealed_after(&pending)?);
        let shifted = |end| match end {
            AnchorRef::Pending(place) => AnchorRef::Pending(place + more),
            sealed => sealed,
        };
        range(reader, pending.len() + more, good.map(shifted), bad.map(shifted))?;
        // A script of the project's may exist only at the anchor where it is first run.
        let may_come_back = bad.is_some() && Path::new(&self.command[0]).components().count() > 1;
        match which::which(&self.command[0]) {
            Err(error) if !may_come_back => {
                let name = self.command[0].display();
                Err(problem(format!("Cannot run `{name}`: {error}"), SHELL_HINT))
            }
            _ => Ok(()),
        }
    }
}

/// The anchors from the good one to the bad one, oldest first, once `pending` more are sealed.
fn range(
    reader: &Reader,
    pending: usize,
    good: Option<AnchorRef>,
    bad: Option<AnchorRef>,
) -> Result<Vec<AnchorRef>> {
    let timelines = reader.timelines();
    let (newest, last) = match bad.unwrap_or(AnchorRef::Pending(0)) {
        AnchorRef::Pending(place) => (place, timelines.current()),
        AnchorRef::Sealed(bad) => (pending, Some(reader.index_of(bad)?)),
    };
    let sealed = timelines
        .path_from(last)
        .filter(|&index| timelines.place(index).timeline > 0)
        .map(|index| AnchorRef::Sealed(reader.id_at(index)));
    let mut range: Vec<_> = (newest..pending).map(AnchorRef::Pending).chain(sealed).collect();
    let length = good.map_or(Some(range.len()), |good| {
        range.iter().position(|id| *id == good).map(|position| position + 1)
    });
    range.truncate(length.unwrap_or(0));
    range.reverse();
    if range.len() < 2 {
        return Err(problem(
            "Bisect needs a good anchor that comes before the bad one on the same timeline.",
            "Run `fp log`, and name them with `--good` and `--bad`.",
        ));
    }
    Ok(range)
}

/// Notes the step that holds what was in the way, and fails unless every file was restored.
fn arrive(outcome: Outcome, saved: &mut Vec<AnchorId>) -> Result<()> {
    saved.extend(outcome.safety.map(|step| step.id));
    match outcome.plan.left_alone.iter().find(|path| path.failed) {
        Some(path) => Err(problem(
            format!("{} could not be restored: {}", inert(&path.path), path.reason),
            "Run `fp status` to see where the files stand.",
        )),
        None => Ok(()),
    }
}

struct Bisect<'a> {
    project: &'a Project,
    bisection: Bisection,
    command: &'a [OsString],
    saved: Vec<AnchorId>,
}

impl Bisect<'_> {
    /// The anchors that may be the first bad one.
    fn search(&mut self, range: &[AnchorId]) -> Result<Vec<AnchorId>> {
        let (good, bad) = (range[0], range[range.len() - 1]);
        if self.test(bad, "the bad end")? != TestResult::Bad {
            return Err(problem(
                format!("The command does not fail at {bad}"),
                "Name an anchor where it fails with `--bad`.",
            ));
        }
        if self.test(good, "the good end")? != TestResult::Good {
            return Err(problem(
                format!("The command does not pass at {good} either."),
                "Name an anchor where it passes with `--good`.",
            ));
        }
        let mut search = Search::new(range.len());
        while let Some(position) = search.next() {
            let suspects = search.suspects().count();
            let progress = format!(
                "{}, about {} left",
                count(suspects, "suspect"),
                count(suspects.next_power_of_two().ilog2() as usize, "run")
            );
            search.record(position, self.test(range[position], &progress)?);
        }
        Ok(range[search.suspects()].to_vec())
    }

    fn test(&mut self, id: AnchorId, progress: &str) -> Result<TestResult> {
        let go_on = || match terminal::interrupt::was_pressed() {
            true => Err(problem(
                "Bisect was interrupted.",
                "Run it again, with `--good` and `--bad` for what is known so far.",
            )),
            false => Ok(()),
        };
        go_on()?;
        arrive(self.bisection.visit(id)?, &mut self.saved)?;
        terminal::say_styled(&format!(
            "Trying {} [{progress}]\n",
            show::anchor(&AnchorReport::of(&self.project.read()?, id)?)
        ));
        let mut command = users_command(&self.command[0]);
        // The folder in which the person stands may have been replaced, or not exist at this anchor.
        command.current_dir(
            Some(self.project.start())
                .filter(|folder| folder.is_dir())
                .unwrap_or(self.project.root()),
        );
        command
            .args(&self.command[1..])
            .env("FP_DISABLE", "1")
            .stdin(Stdio::null())
            .stdout(io::stderr());
        let status = command.status().map_err(|error| {
            problem(
                format!("Cannot run `{}` at {id}: {error}", self.command[0].display()),
                SHELL_HINT,
            )
        })?;
        // The signal can end the command before the handler has run here.
        if !status.success() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        go_on()?;
        let verdict = TestResult::of_exit_code(status.code());
        let word = match verdict {
            TestResult::Good => style("good").green(),
            TestResult::Bad => style("bad").red(),
            TestResult::Skip => style("skipped").yellow(),
        };
        terminal::say(format_args!("  {}", word.for_stderr()));
        Ok(verdict)
    }
}

fn report(reader: &Reader, suspects: &[AnchorId], globals: &Globals) -> Result<ExitCode> {
    let anchors =
        suspects.iter().map(|id| AnchorReport::of(reader, *id)).collect::<Result<Vec<_>>>()?;
    let culprit = anchors.first().filter(|_| anchors.len() == 1);
    let changes = culprit.map_or(Ok(Vec::new()), |_| {
        reader.changes_at(reader.index_of(suspects[0])?, &PathFilter::default())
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
