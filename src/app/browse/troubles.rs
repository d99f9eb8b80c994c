//! What a view must not keep silent about. Finding it is cheap enough to poll.

use anyhow::Result;
use serde::Serialize;

use crate::agents::AGENTS;
use crate::agents::machine::Machine;
use crate::app::hook::failure_log::FailureLog;
use crate::app::recover::{Losses, destroyed_files, spares_at};
use crate::base::text::inert;
use crate::engine::Project;
use crate::engine::rescue::Vault;
use crate::engine::store::state_files;
use crate::model::rescue::Worth;
use crate::setup::Choices;
use crate::setup::report::{self, AgentReport, State};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum TroubleKind {
    StoreGone,
    Destroyed,
    HookFailure,
    MidRestore,
    Unwired,
    HooksOff,
    /// One of the others could not be looked for.
    Unknown,
}

#[derive(Serialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    /// Safe to show; it may have several lines.
    pub message: String,
    /// What to recover, from the root.
    pub paths: Vec<String>,
}

impl Trouble {
    fn new(kind: TroubleKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), paths: Vec::new() }
    }
}

/// The worst first.
pub fn troubles(project: &Project) -> Vec<Trouble> {
    let unknown = |error: anyhow::Error| {
        let message = format!("fp cannot tell whether all is well: {error:#}");
        Some(Trouble::new(TroubleKind::Unknown, inert(&message)))
    };
    let kinds = [store_gone, destroyed, hook_failure, mid_restore, not_sealing];
    kinds.into_iter().filter_map(|find| find(project).unwrap_or_else(unknown)).collect()
}

fn store_gone(project: &Project) -> Result<Option<Trouble>> {
    let spares = if project.store()?.is_none() { spares_at(project.root())? } else { Vec::new() };
    Ok(spares.first().map(|spare| {
        let command = inert(&spare.recover_command()).into_owned();
        let message = format!(
            "This project's history is gone, but it has a spare.\nTo get it back: {command}"
        );
        Trouble::new(TroubleKind::StoreGone, message)
    }))
}

/// What the person deleted is no alarm.
fn destroyed(project: &Project) -> Result<Option<Trouble>> {
    let Some(vault) = Vault::of(project)? else { return Ok(None) };
    let mut files = destroyed_files(project, &vault.index()?, Worth::Other);
    files.retain(|file| file.speedster.is_some());
    let losses = Losses::of(project, files.iter().map(|file| (file.path.as_str(), file.harm)));
    let who = match files.first().and_then(|file| file.speedster.as_ref()) {
        Some(one) if files.iter().all(|file| file.speedster.as_ref() == Some(one)) => inert(one),
        _ => "Speedsters".into(),
    };
    Ok(losses.map(|Losses { words, pronoun, paths, command }| Trouble {
        kind: TroubleKind::Destroyed,
        message: format!("{who} {words}.\nTo get {pronoun} back: {command}"),
        paths: paths
            .into_iter()
            .map(|path| if path.is_empty() { ".".into() } else { path })
            .collect(),
    }))
}

fn hook_failure(project: &Project) -> Result<Option<Trouble>> {
    let failure = FailureLog::of(project.root()).last;
    let failure = failure.filter(|failure| !failure.recovered && !project.is_off());
    Ok(failure.map(|failure| Trouble::new(TroubleKind::HookFailure, failure.describe())))
}

fn mid_restore(project: &Project) -> Result<Option<Trouble>> {
    let Some(dir) = project.store()? else { return Ok(None) };
    let message = "A timetravel is under way or was cut short. `fp anchor` finishes it.";
    let is_unfinished = dir.state_file(state_files::INTENT).exists()?;
    Ok(is_unfinished.then(|| Trouble::new(TroubleKind::MidRestore, message)))
}

fn not_sealing(project: &Project) -> Result<Option<Trouble>> {
    if project.is_off() {
        let message =
            "Hooks are off here, so turns are not sealed. Delete .fp/off to turn them on.";
        return Ok(Some(Trouble::new(TroubleKind::HooksOff, message)));
    }
    let machine = Machine::current()?;
    let choices = Choices::load(&machine).unwrap_or_default();
    let agents = AGENTS.map(|agent| report::agent(agent, &machine, &choices));
    let complaint = |agent: &AgentReport| {
        let (name, state) = (agent.name, agent.describe());
        let start = match agent.state {
            _ if agent.todo.is_empty() => return None,
            State::Wired if agent.user_steps.is_empty() => return None,
            State::NotWired => format!("{name} is not wired, so its turns are not sealed."),
            State::Wired => format!("The turns of {name} may not be sealed."),
            _ => format!("The turns of {name} may not be sealed ({state})."),
        };
        Some(inert(&format!("{start} {}", agent.todo.join(" "))).into_owned())
    };
    let mut lines: Vec<_> = agents.iter().filter_map(complaint).collect();
    if !agents.iter().any(|agent| agent.detected || agent.has_entries) {
        lines.push("No agent is wired, so turns are not sealed. Run `fp setup`.".to_owned());
    }
    Ok((!lines.is_empty()).then(|| Trouble::new(TroubleKind::Unwired, lines.join("\n"))))
}
