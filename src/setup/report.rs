//! The state of the machine, as `fp check` reports it. `docs/agents.md` documents the JSON.

use std::path::{Path, PathBuf};
use std::thread;

use serde::Serialize;

use super::choices::Choices;
use super::hooks::InstalledHooks;
use super::sightings::Sighting;
use super::{binary, excludes, hooks, mcp, path, proof};
use crate::agents::Agent;
use crate::agents::machine::Machine;

#[derive(Serialize)]
pub struct BinaryReport {
    pub path: PathBuf,
    /// Absent if the stable copy does not run.
    pub version: Option<String>,
    pub todo: Vec<String>,
}

#[derive(Serialize)]
pub struct PathReport {
    pub folder: PathBuf,
    /// Whether this process has the folder on its `PATH`.
    pub active: bool,
    /// Whether setup has put it there for new terminals.
    pub arranged: bool,
    pub todo: Vec<String>,
}

#[derive(Serialize)]
pub struct ExcludesReport {
    pub path: PathBuf,
    pub present: bool,
    pub todo: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Wired,
    Unsupported,
    Silent,
    Partial,
    Stale,
    Jjckpt,
    NotWired,
}

impl State {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Wired => "wired",
            Self::Unsupported => "unsupported version",
            Self::Silent => "hooks do not run",
            Self::Partial => "partial",
            Self::Stale => "stale binary path",
            Self::Jjckpt => "jjckpt hooks still active",
            Self::NotWired => "not wired",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentReport {
    pub slug: &'static str,
    pub name: &'static str,
    pub detected: bool,
    pub declined: bool,
    pub state: State,
    pub config: PathBuf,
    /// Whether the stable copy is registered as an MCP server.
    pub mcp: bool,
    /// Looked up only for an agent that has entries of fp's.
    pub version: Option<String>,
    pub last_turn_ms: Option<i64>,
    /// Empty unless the agent needs attention.
    pub todo: Vec<String>,
    /// The part of `todo` that another setup would not do.
    #[serde(skip)]
    pub user_steps: Vec<String>,
    /// Whether the config holds entries of fp's.
    #[serde(skip)]
    pub has_entries: bool,
}

impl AgentReport {
    pub fn describe(&self) -> &'static str {
        match self.state {
            State::NotWired if self.declined => "declined",
            State::NotWired if !self.detected => "not installed",
            state => state.describe(),
        }
    }
}

fn todo_if(is_needed: bool, step: impl Into<String>) -> Vec<String> {
    Vec::from_iter(is_needed.then(|| step.into()))
}

pub fn binary(machine: &Machine) -> BinaryReport {
    let version = binary::installed_version(machine);
    let todo = match version.as_deref() {
        Some(env!("CARGO_PKG_VERSION")) => Vec::new(),
        Some(other) => {
            let this = env!("CARGO_PKG_VERSION");
            vec![format!("Hooks run fp {other}, and this is {this}. Run `fp setup` to copy it.")]
        }
        None => vec!["Run `fp setup` to make the copy that hooks run.".to_owned()],
    };
    BinaryReport { path: machine.stable_binary(), version, todo }
}

pub fn path(machine: &Machine, choices: &Choices) -> PathReport {
    let (active, arranged) = (path::is_active(machine), path::is_arranged(machine));
    let todo = todo_if(choices.path && !active && !arranged, "Run `fp setup` to put fp on PATH.");
    PathReport { folder: machine.binary_folder(), active, arranged, todo }
}

pub fn excludes(machine: &Machine) -> ExcludesReport {
    let path = excludes::file(machine);
    let present = excludes::are_present(&path);
    let todo = todo_if(!present, "Run `fp setup` to add .jj/ and .fp/ to git's global excludes.");
    ExcludesReport { path, present, todo }
}

fn state(found: &InstalledHooks, binary: &Path) -> State {
    let is_stale = |other: &String| Path::new(other) != binary || !binary.is_file();
    if found.has_jjckpt {
        State::Jjckpt
    } else if found.binaries.is_empty() {
        State::NotWired
    } else if found.binaries.iter().any(is_stale) {
        State::Stale
    } else if found.is_current && found.obstacle.is_none() {
        State::Wired
    } else {
        State::Partial
    }
}

/// As [`agent`], with what the agents' programs and records say.
pub fn proven(agents: &[&dyn Agent], machine: &Machine, choices: &Choices) -> Vec<AgentReport> {
    let prove = |subject: &dyn Agent| {
        let mut report = agent(subject, machine, choices);
        if !report.has_entries || report.declined {
            return report;
        }
        let (version, objection) = proof::version(subject, machine).unzip();
        report.version = version.map(|version| version.to_string());
        // Whatever else is to be done explains a silence.
        let is_in_order = report.state == State::Wired && report.todo.is_empty();
        let silence = || is_in_order.then(|| proof::silence(subject, machine, &report.config))?;
        let doubt = objection.flatten().map(|step| (State::Unsupported, step));
        if let Some((state, step)) = doubt.or_else(|| Some((State::Silent, silence()?))) {
            report.state = if report.state == State::Wired { state } else { report.state };
            report.todo.push(step.clone());
            report.user_steps.push(step);
        }
        report
    };
    thread::scope(|scope| {
        let threads: Vec<_> =
            agents.iter().map(|&agent| scope.spawn(move || prove(agent))).collect();
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect()
    })
}

/// By its config alone.
pub fn agent(agent: &dyn Agent, machine: &Machine, choices: &Choices) -> AgentReport {
    let (slug, name) = (agent.slug(), agent.name());
    let wiring = choices.wiring(machine);
    let config = agent.hook_config(machine, &wiring);
    let file = machine.short(config.path());
    let mut user_steps = Vec::new();
    let found = hooks::inspect(&config).unwrap_or_else(|error| {
        user_steps.push(format!("Mend {file}: {error:#}."));
        InstalledHooks::default()
    });
    let state = state(&found, wiring.binary.as_ref());
    let has_entries = !found.binaries.is_empty();
    if let Some(obstacle) = found.obstacle {
        user_steps.push(format!("Take the {obstacle} out of {file}, or {name} cannot load it."));
    }
    if has_entries {
        user_steps.extend(agent.user_steps(machine));
    }
    let mcp_config = agent.mcp_config(machine, &wiring.binary);
    let program = mcp_config.as_ref().and_then(|config| mcp::registered_program(config).ok()?);
    let mcp = program.as_ref() == Some(&wiring.binary);

    let needs_setup = !found.is_current || !matches!(state, State::Wired | State::Partial);
    let lacks_mcp = choices.mcp && mcp_config.is_some() && !mcp;
    let purpose = if needs_setup { "wire it" } else { "register the MCP server" };
    let step = format!("Run `fp setup --agents {slug}` to {purpose}.");
    let (detected, declined) = (agent.is_installed(machine), choices.declined.contains(slug));
    let mut todo = [user_steps.clone(), todo_if(needs_setup || lacks_mcp, step)].concat();
    if declined || !detected {
        todo.clear();
    }
    let config = config.path().clone();
    AgentReport {
        slug,
        name,
        detected,
        declined,
        state,
        config,
        mcp,
        version: None,
        last_turn_ms: Sighting::Turn.last_ms(machine, slug),
        todo,
        user_steps,
        has_entries,
    }
}
