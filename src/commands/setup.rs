use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use clap::builder::PossibleValuesParser;
use console::style;
use dialoguer::{Confirm, MultiSelect};
use serde_json::json;

use super::{Globals, check};
use crate::agents::machine::Machine;
use crate::agents::{AGENTS, Agent};
use crate::base::problem::problem;
use crate::base::text::{count, inert};
use crate::engine::spare::DataFolder;
use crate::setup::report::AgentReport;
use crate::setup::{Choices, ConfigChange, ConfigOutcome, Setup, report};
use crate::terminal;

/// Have every turn of your coding agents sealed, in every project
///
/// Copies fp to a stable place, puts that on PATH, adds .jj/ and .fp/ to git's global excludes and
/// writes each agent's hooks. Other settings stay as they are, and a changed file gets a backup.
/// The options are remembered for the next run.
#[derive(clap::Args)]
pub struct Args {
    /// Wire these agents without asking, and leave the others as they are
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "SLUGS",
        value_parser = PossibleValuesParser::new(AGENTS.map(|agent| agent.slug())),
    )]
    agents: Vec<String>,
    /// Wire every agent that fp knows, installed or not
    #[arg(long, conflicts_with = "agents")]
    all: bool,
    /// Wire the installed agents without asking
    #[arg(long, short)]
    yes: bool,
    /// Leave PATH alone (--path undoes this)
    #[arg(long)]
    no_path: bool,
    #[arg(long, hide = true, conflicts_with = "no_path")]
    path: bool,
    /// Save no steps inside a turn (--steps undoes this)
    #[arg(long)]
    no_steps: bool,
    #[arg(long, hide = true, conflicts_with = "no_steps")]
    steps: bool,
    /// Have the agent's model title each anchor, which spends tokens (--no-titles undoes this)
    #[arg(long)]
    titles: bool,
    #[arg(long, hide = true, conflicts_with = "titles")]
    no_titles: bool,
    /// Keep no spares and no rescue copies outside projects, and delete those there are (--spare undoes this)
    #[arg(long)]
    no_spare: bool,
    #[arg(long, hide = true, conflicts_with = "no_spare")]
    spare: bool,
    /// Also register `fp mcp` with each agent
    #[arg(long)]
    mcp: bool,
    /// Take out all that setup put in, or only what --agents or --mcp name; anchors stay
    #[arg(long, conflicts_with_all = ["path", "no_path", "steps", "no_steps", "titles", "no_titles", "spare"])]
    remove: bool,
    /// The same as `fp check`
    #[arg(long, conflicts_with = "remove")]
    check: bool,
}

type Agents = Vec<&'static dyn Agent>;

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    if args.check {
        return check::run(check::Args::default(), globals);
    }
    let machine = Machine::current()?;
    let mut choices = Choices::load(&machine).unwrap_or_default();
    let reports = AGENTS.map(|agent| report::agent(agent, &machine, &choices));
    let pick = |wanted: &dyn Fn(&AgentReport) -> bool| -> Agents {
        AGENTS
            .into_iter()
            .zip(&reports)
            .filter(|(_, r)| wanted(r))
            .map(|(agent, _)| agent)
            .collect()
    };
    let is_named = |agent: &AgentReport| args.agents.iter().any(|slug| slug == agent.slug);

    if args.no_spare && !agrees_to_delete_spares(&args)? {
        terminal::say("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }

    if args.remove {
        let leaving = pick(&|agent| args.agents.is_empty() || is_named(agent));
        let staying = pick(&|agent| !is_named(agent) && agent.detected && !agent.declined);
        let changes = remove(&args, &machine, choices, &leaving, &staying)?;
        if changes.is_empty() {
            terminal::say("There was nothing to take out.");
        }
        let is_whole = args.agents.is_empty() && !args.mcp;
        let kept = settle_spares(&args, &machine)?.filter(|_| is_whole);
        return show(&changes, &[], kept, &machine, globals);
    }

    let before = choices.clone();
    let switch = |on: bool, off: bool, was: bool| on || was && !off;
    choices.path = switch(args.path, args.no_path, choices.path);
    choices.steps = switch(args.steps, args.no_steps, choices.steps);
    choices.titles = switch(args.titles, args.no_titles, choices.titles);
    choices.mcp |= args.mcp;
    let is_suggested =
        |agent: &AgentReport| (agent.detected || agent.has_entries) && !agent.declined;
    let (mut wanted, mut unwanted) = (pick(&is_suggested), Vec::new());
    if args.all {
        wanted = AGENTS.to_vec();
    } else if !args.agents.is_empty() {
        // An option holds for all agents, so those that are wired follow it.
        let is_rewired = choices.steps != before.steps || choices.mcp != before.mcp;
        wanted = pick(&|agent| {
            is_named(agent) || is_rewired && agent.has_entries && is_suggested(agent)
        });
    } else if !args.yes {
        let Some(ticked) = tick_list(&reports, is_suggested)? else {
            terminal::say("Nothing was changed.");
            return Ok(ExitCode::SUCCESS);
        };
        wanted = pick(&|agent| ticked.contains(&agent.slug));
        unwanted = pick(&|agent| !ticked.contains(&agent.slug) && is_suggested(agent));
        if !args.titles && !args.no_titles && !wanted.is_empty() {
            choices.titles = ask_about_titles(choices.titles)?;
        }
    }

    let mut setup = Setup::new(&machine, choices.clone());
    setup.install()?;
    for &agent in &wanted {
        setup.wire(agent);
    }
    for &agent in &unwanted {
        setup.decline(agent, &wanted);
    }
    let changes = setup.finish()?;
    let todo = user_steps(&wanted, &changes, &machine, &choices);
    show(&changes, &todo, settle_spares(&args, &machine)?, &machine, globals)
}

fn agrees_to_delete_spares(args: &Args) -> Result<bool> {
    let data = DataFolder::of_user()?;
    let (kept, vanished) = (data.count_with_contents()?, data.recoverable()?);
    if args.yes || kept == 0 {
        return Ok(true);
    }
    terminal::say(format_args!(
        "This deletes the spares and rescue copies of {} ({}).",
        count(kept, "project"),
        ByteSize(data.size())
    ));
    for spare in vanished {
        terminal::warn(&format!("Nothing else is left of {}", spare.root().display()));
    }
    terminal::confirm("This cannot be taken back. Delete them?", "--yes")
}

/// Turns spares on or off as asked, and says what is kept outside projects.
fn settle_spares(args: &Args, machine: &Machine) -> Result<Option<String>> {
    let data = DataFolder::of_user()?;
    match (args.spare, args.no_spare) {
        (true, _) => data.turn_on()?,
        (_, true) => data.turn_off()?,
        _ => {}
    }
    let place = machine.short(data.path());
    Ok(match (data.is_off()?, args.remove) {
        (true, true) => None,
        (true, false) => Some("No spares or rescue copies are kept outside projects; `fp setup --spare` turns them on.".to_owned()),
        (false, true) => (data.count_with_contents()? > 0).then(|| {
            format!("The spares and rescue copies, secrets among them, stay. To delete them, run `fp setup --remove --no-spare`, or remove the folder {place}")
        }),
        (false, false) => Some(format!(
            "A spare of each project's history, and copies of its secrets, databases and other ignored files, are kept in {place}, for you alone; `fp setup --no-spare` turns that off."
        )),
    })
}

fn remove(
    args: &Args,
    machine: &Machine,
    mut choices: Choices,
    leaving: &Agents,
    staying: &Agents,
) -> Result<Vec<ConfigChange>> {
    if !args.mcp && args.agents.is_empty() {
        return Setup::new(machine, choices).remove_everything();
    }
    choices.mcp &= !args.mcp;
    let mut setup = Setup::new(machine, choices);
    for &agent in leaving {
        if args.mcp { setup.unregister_mcp(agent) } else { setup.decline(agent, staying) }
    }
    setup.finish()
}

/// The slugs that the user ticked, or `None` after Esc.
fn tick_list(
    reports: &[AgentReport],
    is_ticked: impl Fn(&AgentReport) -> bool,
) -> Result<Option<Vec<&'static str>>> {
    if !terminal::is_interactive() {
        return Err(problem(
            "There is no terminal to ask which agents to wire, so nothing was changed.",
            "Add `--yes` for the installed ones, or name them with `--agents`.",
        ));
    }
    let rows = reports
        .iter()
        .map(|agent| (format!("{:<20}{}", agent.name, agent.describe()), is_ticked(agent)));
    let question = "Seal the turns of which agents? Space ticks, Enter accepts, Esc leaves";
    let list = MultiSelect::new().with_prompt(question).items_checked(rows).report(false);
    let ticked = terminal::ask(|| list.interact_opt())?;
    Ok(ticked.map(|ticked| ticked.into_iter().map(|index| reports[index].slug).collect()))
}

fn ask_about_titles(was: bool) -> Result<bool> {
    let question =
        "Have the agent's model write each anchor's title? It spends a few tokens a turn";
    let confirm = Confirm::new().with_prompt(question).default(was);
    Ok(terminal::ask(|| confirm.interact_opt())?.unwrap_or(was))
}

fn user_steps(
    wired: &Agents,
    changes: &[ConfigChange],
    machine: &Machine,
    choices: &Choices,
) -> Vec<String> {
    let reports = report::proven(wired, machine, choices).into_iter();
    let mut steps: Vec<_> = reports.filter(|r| r.has_entries).flat_map(|r| r.user_steps).collect();
    if changes
        .iter()
        .any(|change| change.what == "PATH" && change.outcome == ConfigOutcome::Written)
    {
        steps.push("Open a new terminal to have `fp` on PATH.".to_owned());
    }
    if wired.is_empty() {
        steps.push(
            "No agent is wired. `fp setup --agents SLUG` wires one that fp did not find."
                .to_owned(),
        );
    }
    steps
}

fn show(
    changes: &[ConfigChange],
    todo: &[String],
    kept: Option<String>,
    machine: &Machine,
    globals: &Globals,
) -> Result<ExitCode> {
    let ok = changes.iter().all(|change| change.outcome != ConfigOutcome::LeftAlone);
    let code = if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if globals.json {
        terminal::print_json(&json!({ "ok": ok, "changes": changes, "todo": todo, "kept": kept }))?;
        return Ok(code);
    }
    let width = changes.iter().map(|change| change.what.len()).max().unwrap_or(0);
    for change in changes {
        let outcome = match change.outcome {
            ConfigOutcome::Written => style("written").green(),
            ConfigOutcome::Removed => style("removed").green(),
            ConfigOutcome::Unchanged => style("unchanged").dim(),
            ConfigOutcome::LeftAlone => style("left alone").red(),
        };
        let reason = change.reason.as_ref().map(|reason| format!(": {}", inert(reason)));
        let (what, path) = (&change.what, machine.short(&change.path));
        writeln!(
            io::stdout(),
            "{what:<width$}  {outcome:<10}  {path}{}",
            reason.unwrap_or_default()
        )?;
    }
    for step in kept.iter().chain(todo) {
        terminal::note(step);
    }
    if !ok {
        terminal::hint("Mend what was left alone, then run the same command again.");
    }
    Ok(code)
}
