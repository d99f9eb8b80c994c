//! The projects besides its own that a session reaches. Each is sealed as it is when a tool first
//! names it, and at every later prompt. A turn that writes there gets a turn there too.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::routing::{Arrival, Recipient};
use crate::agents::protocol::HookCall;
use crate::app::turns;
use crate::engine::{Project, may_have_written};
use crate::model::turn::{Event, EventKind, OtherProjects, Turn, Visit};

/// Each takes a search for its root.
const MOST_PATHS: usize = 50;

/// What the tools of one call have done in a project.
#[derive(Clone, Copy)]
enum Reach {
    Read,
    /// A command, which may have written anything or nothing.
    Ran,
    Edited,
}

/// Those that hear of `call` besides its `own`, and those that its turn is to remember.
pub fn of(
    call: &HookCall,
    own: &[Recipient],
    mut locate: impl FnMut(&Path) -> Option<Project>,
) -> (Vec<Recipient>, OtherProjects) {
    let event = &call.event;
    let own_turns: Vec<_> =
        own.iter().filter_map(|it| turns::last_turn_of(&it.project, event)).collect();
    let known: OtherProjects = own_turns.iter().flat_map(|turn| turn.also_in.clone()).collect();
    let running = own_turns.iter().find(|turn| turn.is_running());
    let reached = running.map(|turn| reached(call, turn, own, &known)).unwrap_or_default();

    let is_prompt = event.kind == EventKind::Start;
    let visiting = |start: Event, visit| {
        let (visit, tools) = (Some(visit), event.tools.clone());
        Some(Arrival::Visiting(Event { visit, tools, can_block: false, ..start }.into()))
    };
    let mut recipients = Vec::new();
    let mut all: OtherProjects = known.iter().chain(reached.keys()).cloned().collect();
    all.retain(|root| {
        let is_usable = |project: &Project| project.root() == root && is_project(project);
        let is_gone = is_prompt && !Path::new(root).is_dir();
        let Some(project) = (!is_gone).then(|| locate(root.as_ref())).flatten().filter(is_usable)
        else {
            return !is_prompt;
        };
        let has_same_id = |there: &Turn| {
            there.turn_id.is_some() && own_turns.iter().any(|own| own.turn_id == there.turn_id)
        };
        let is_there = || {
            turns::last_turn_of(&project, event).is_some_and(|it| it.is_open() || has_same_id(&it))
        };
        let arrival = match running.zip(reached.get(root)) {
            _ if is_prompt => visiting(event.clone(), Visit::Ahead),
            _ if is_there() => Some(Arrival::Usual),
            Some((_, Reach::Read)) if known.contains(root) => None,
            Some((turn, Reach::Read)) => visiting(turn.start_elsewhere(), Visit::Ahead),
            // Nothing would tell its work from that of the other turn.
            Some((_, Reach::Ran)) if !turns::open_turns(&project).is_empty() => None,
            Some((turn, _)) => visiting(turn.start_elsewhere(), Visit::SinceMs(turn.started_ms)),
            None => None,
        };
        recipients.extend(arrival.map(|arrival| Recipient { project, arrival }));
        true
    });
    (recipients, all)
}

/// Any other folder becomes one only if an agent is started in it.
fn is_project(project: &Project) -> bool {
    project.is_git() || project.has_store()
}

/// The projects that the tools of `call` name. A mere mention counts only for one that is `known`, or
/// that the person has added to the session.
fn reached(
    call: &HookCall,
    turn: &Turn,
    own: &[Recipient],
    known: &OtherProjects,
) -> BTreeMap<String, Reach> {
    let (event, tools) = (&call.event, &call.event.tools);
    let added =
        LazyCell::new(|| real_paths(call.added_folders.map_or(Vec::new(), |list| list(event))));
    let others = |paths: &mut dyn Iterator<Item = &Path>, reach| {
        roots_of(paths, own, event).into_iter().map(move |root| (root, reach))
    };
    if event.kind == EventKind::End && call.added_folders.is_some() && !turns::takes_steps(turn) {
        return others(&mut added.iter().map(PathBuf::as_path), Reach::Ran).collect();
    }
    if !event.kind.is_mid_turn() {
        return BTreeMap::new();
    }
    let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
    let counts = |(root, _): &(String, Reach)| {
        known.contains(root) || added.iter().any(|folder| overlap(folder, root.as_ref()))
    };
    let can_count = call.added_folders.is_some() || !known.is_empty();
    let mut mentioned = tools.mentioned().filter(|path| can_count && !is_plainly_in(own, path));
    let shell =
        call.works_in.as_deref().filter(|it| tools.has_command() && !is_plainly_in(own, it));
    let mut edited = tools.targets().filter(|path| may_have_written(path, turn.started_ms));
    let mention = if tools.has_command() { Reach::Ran } else { Reach::Read };
    let mut reached: BTreeMap<_, _> = others(&mut mentioned, mention).filter(counts).collect();
    reached.extend(others(&mut shell.into_iter(), Reach::Ran));
    reached.extend(others(&mut edited, Reach::Edited));
    reached
}

fn is_plainly_in(own: &[Recipient], path: &Path) -> bool {
    own.iter().any(|it| path.starts_with(it.project.root()))
        && !path.components().any(|part| part == Component::ParentDir)
}

/// The roots of the projects, other than its `own`, to which `paths` lead.
fn roots_of(
    paths: &mut dyn Iterator<Item = &Path>,
    own: &[Recipient],
    event: &Event,
) -> Vec<String> {
    let real = |path: &Path| path.ancestors().find_map(|path| dunce::canonicalize(path).ok());
    let outside = paths
        .filter(|path| path.is_absolute())
        .filter_map(real)
        .filter(|it| !is_plainly_in(own, it));
    let projects = outside.take(MOST_PATHS).filter_map(|path| {
        Project::discover(path.ancestors().find(|it| it.is_dir())?).ok().filter(is_project)
    });
    // Notes and plans go to the agent's own folder, which some people keep in git.
    let transcript = || dunce::canonicalize(event.transcript.as_ref()?.parent()?).ok();
    projects
        .filter(|project| !transcript().is_some_and(|it| it.starts_with(project.root())))
        .filter_map(|project| Some(project.root().to_str()?.to_owned()))
        .collect()
}

fn real_paths(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.into_iter().filter_map(|folder| dunce::canonicalize(folder).ok()).collect()
}
