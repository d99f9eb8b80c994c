//! The projects besides its own that a turn reaches. Each gets a turn of its own: from when a tool
//! first names it and, once the session has worked there, from every prompt.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::routing::{Arrival, Recipient};
use crate::agents::protocol::HookCall;
use crate::app::turns;
use crate::engine::Project;
use crate::model::turn::{Event, EventKind, OtherProjects, Turn};

/// Each takes a search for its root.
const MOST_PATHS: usize = 50;

/// Those that hear of `call` besides its `own`, and those that its turn is to remember.
pub fn of(
    call: &HookCall,
    own: &[Recipient],
    mut locate: impl FnMut(&Path) -> Option<Project>,
) -> (Vec<Recipient>, OtherProjects) {
    let event = &call.event;
    let own_turns: Vec<_> =
        own.iter().filter_map(|it| turns::last_turn_of(&it.project, event)).collect();
    let mut known: OtherProjects = own_turns.iter().flat_map(|turn| turn.also_in.clone()).collect();
    let running = own_turns.iter().find(|turn| turn.is_running());
    let reached = running.map(|_| reached(call, own, &known)).unwrap_or_default();
    for (root, &has_worked) in &reached {
        *known.entry(root.clone()).or_default() |= has_worked;
    }

    let is_prompt = event.kind == EventKind::Start;
    let mut recipients = Vec::new();
    known.retain(|root, has_worked| {
        let is_usable = |project: &Project| project.root() == root && is_project(project);
        let is_gone = is_prompt && !Path::new(root).is_dir();
        let Some(project) = (!is_gone).then(|| locate(root.as_ref())).flatten().filter(is_usable)
        else {
            return !is_prompt;
        };
        let there = turns::last_turn_of(&project, event);
        let has_same_id = |there: &Turn| {
            there.turn_id.is_some() && own_turns.iter().any(|own| own.turn_id == there.turn_id)
        };
        let is_there = there.as_ref().is_some_and(|there| there.is_open() || has_same_id(there));
        let arrival = match running {
            _ if is_prompt => {
                let goes_on = event.from_subagent || there.is_some_and(|it| it.has_id_of(event));
                let starts = *has_worked && !is_taken(&project, event);
                Some(if goes_on || starts { Arrival::Beside } else { Arrival::Left })
            }
            _ if is_there => Some(Arrival::Beside),
            Some(turn) => reached.get(root).and_then(|&has_worked| {
                let began_ms = (event.kind == EventKind::Step).then_some(turn.started_ms);
                let start =
                    Event { began_ms, tools: event.tools.clone(), ..turn.start_elsewhere() };
                (has_worked || !is_taken(&project, event)).then(|| Arrival::Arriving(start.into()))
            }),
            None => None,
        };
        recipients.extend(arrival.map(|arrival| Recipient { project, arrival }));
        *has_worked || !is_prompt
    });
    (recipients, known)
}

/// Any other folder becomes one only if an agent is started in it.
fn is_project(project: &Project) -> bool {
    project.is_git() || project.has_store()
}

fn is_taken(project: &Project, event: &Event) -> bool {
    turns::open_turns(project).iter().any(|turn| turn.session != event.session)
}

/// The projects that the tools of `call` name. A mere mention counts only for a folder that the
/// person has added to the session.
fn reached(call: &HookCall, own: &[Recipient], known: &OtherProjects) -> OtherProjects {
    let (event, tools) = (&call.event, &call.event.tools);
    if !event.kind.is_mid_turn() {
        return OtherProjects::new();
    }
    let is_own = |path: &Path| {
        own.iter().map(|it| it.project.root()).any(|root| path.starts_with(root))
            && !path.components().any(|part| part == Component::ParentDir)
    };
    let others = |paths: &mut dyn Iterator<Item = &Path>| -> BTreeSet<String> {
        let outside = paths.filter(|path| path.is_absolute() && !is_own(path)).take(MOST_PATHS);
        let projects = outside.filter_map(|path| {
            let real = path.ancestors().find_map(|path| dunce::canonicalize(path).ok())?;
            let folder = real.ancestors().find(|it| it.is_dir()).filter(|it| !is_own(it))?;
            Project::discover(folder).ok().filter(is_project)
        });
        // Notes and plans go to the agent's own folder, which some people keep in git.
        let transcript = || dunce::canonicalize(event.transcript.as_ref()?.parent()?).ok();
        projects
            .filter(|project| !transcript().is_some_and(|it| it.starts_with(project.root())))
            .filter_map(|project| Some(project.root().to_str()?.to_owned()))
            .collect()
    };
    let shell = call.works_in.as_deref().filter(|_| tools.has_command());
    let worked_in = others(&mut tools.targets().chain(shell));
    let mentioned = call.added_folders.map(|list| {
        let mut mentioned = others(&mut tools.mentioned());
        let added = LazyCell::new(|| real_paths(list(event)));
        let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        mentioned.retain(|root| {
            known.contains_key(root) || added.iter().any(|folder| overlap(folder, root.as_ref()))
        });
        mentioned
    });
    let mentioned = mentioned.into_iter().flatten().map(|root| (root, tools.has_command()));
    mentioned.chain(worked_in.into_iter().map(|root| (root, true))).collect()
}

fn real_paths(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.into_iter().filter_map(|folder| dunce::canonicalize(folder).ok()).collect()
}
