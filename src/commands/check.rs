use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::Globals;
use crate::agents::AGENTS;
use crate::agents::machine::Machine;
use crate::app::check::StoreReport;
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert, inert_lines};
use crate::engine::spare::SpareState;
use crate::setup::report::{AgentReport, BinaryReport, ExcludesReport, PathReport, State};
use crate::setup::{Choices, report};
use crate::terminal;

/// Report whether fp is set up and working; changes nothing
///
/// Exits with 1 when something needs attention.
#[derive(clap::Args, Default)]
pub struct Args {
    /// Also read every file of every anchor, to find damage
    #[arg(long)]
    verify: bool,
}

#[derive(Serialize)]
struct CheckReport {
    ok: bool,
    binary: BinaryReport,
    path: PathReport,
    excludes: ExcludesReport,
    store: Option<StoreReport>,
    agents: Vec<AgentReport>,
}

/// A line of the report, with what to do about it.
struct CheckRow<'a> {
    what: &'a str,
    state: String,
    todo: &'a [String],
    /// Whether it is in use, and not merely no cause for concern.
    is_active: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let machine = Machine::current()?;
    let choices = Choices::load(&machine).unwrap_or_default();
    let mut report = CheckReport {
        ok: true,
        binary: report::binary(&machine),
        path: report::path(&machine, &choices),
        excludes: report::excludes(&machine),
        store: globals.project().ok().map(|project| StoreReport::of(&project, args.verify)),
        agents: report::proven(&AGENTS, &machine, &choices),
    };
    report.ok = rows(&report, &machine).iter().all(|row| row.todo.is_empty());
    if globals.json {
        terminal::print_json(&report)?;
    } else {
        print(&rows(&report, &machine))?;
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rows<'a>(report: &'a CheckReport, machine: &Machine) -> Vec<CheckRow<'a>> {
    let CheckReport { binary, path, excludes, store, agents, .. } = report;
    let row = |what, state, todo| CheckRow { what, state, todo, is_active: true };
    let version = binary.version.as_deref().unwrap_or("missing");
    let on_path = match (path.active, path.arranged) {
        (true, _) => "is on PATH",
        (false, true) => "is on PATH in new terminals",
        (false, false) => "is not on PATH",
    };
    let excluded = if excludes.present { "in" } else { "missing from" };
    let mut rows = vec![
        row("fp", format!("{version} at {}", machine.short(&binary.path)), &binary.todo),
        CheckRow {
            is_active: path.active || path.arranged,
            ..row("PATH", format!("{} {on_path}", machine.short(&path.folder)), &path.todo)
        },
        row(
            "git excludes",
            format!("{excluded} {}", machine.short(&excludes.path)),
            &excludes.todo,
        ),
    ];
    rows.extend(store.iter().map(|store| {
        let verified =
            if store.damage.is_some() && store.todo.is_empty() { ", verified" } else { "" };
        let off = if store.off { "; hooks are off here (.fp/off)" } else { "" };
        let failure = store.hook_failure.as_ref().filter(|failure| failure.recovered);
        let failure =
            failure.map(|failure| format!("\n    {}", failure.describe().replace('\n', "\n    ")));
        let state = match &store.path {
            Some(path) => {
                format!("{} in {}{verified}", count(store.anchors, "anchor"), machine.short(path))
            }
            None => format!("none yet in {}", machine.short(&store.root)),
        };
        let spare = store.spare.as_ref().filter(|it| !matches!(it, SpareState::Missing { .. }));
        let jj =
            store.make_way_for_jj.map(|it| format!("To use jj itself here, move it first: {it}"));
        let more = spare.map(SpareState::describe).into_iter().chain(jj);
        let more: String = more.map(|line| format!("\n{:22}{}", "", inert(&line))).collect();
        let state = format!("{state}{off}{more}{}", failure.unwrap_or_default());
        CheckRow { is_active: store.path.is_some(), ..row("store", state, &store.todo) }
    }));
    rows.extend(agents.iter().map(|agent| {
        let mcp = if agent.mcp { ", with MCP" } else { "" };
        let is_wired = agent.state == State::Wired;
        let seen = match agent.last_turn_ms {
            Some(time_ms) => format!("; last turn {}", age(time_ms, now_ms())),
            None if is_wired => ", but has never called".to_owned(),
            None => String::new(),
        };
        let state = format!("{}{mcp}{seen}", agent.describe());
        let is_active = is_wired && agent.last_turn_ms.is_some();
        CheckRow { is_active, ..row(agent.name, state, &agent.todo) }
    }));
    rows
}

fn print(rows: &[CheckRow]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for row in rows {
        let line = format!("{:<20}{}", row.what, row.state);
        match (row.todo, row.is_active) {
            ([], true) => writeln!(out, "{} {line}", style("✓").green())?,
            ([], false) => writeln!(out, "{}", style(format!("- {line}")).dim())?,
            _ => writeln!(out, "{} {line}", style("✗").red().bold())?,
        }
        for step in row.todo {
            writeln!(out, "    {}", style(inert_lines(step).replace('\n', "\n    ")).yellow())?;
        }
    }
    Ok(())
}
