//! Which projects an event is for. A turn belongs to the project in which its agent was started,
//! and to each linked worktree that it moves into.

use std::iter::successors;
use std::path::Path;

use anyhow::Result;

use crate::app::turns;
use crate::engine::Project;
use crate::model::turn::{Event, EventKind, Turn};

/// A project that hears of the event.
pub struct Recipient {
    pub project: Project,
    pub arrival: Arrival,
}

pub enum Arrival {
    Usual,
    /// The turn comes here only now from another work tree; this is its start.
    Arriving(Box<Event>),
    /// The same in another project, where the start may come to nothing.
    Visiting(Box<Event>),
    /// The session's last turn is still open here, and the new one starts elsewhere.
    Left,
}

/// The project of a folder that the agent names, which it may have removed since.
pub fn project_of(folder: &Path) -> Result<Project> {
    Project::discover(folder).or_else(|error| Project::around_removed(folder).ok_or(error))
}

/// For an agent that was started in `named` and is in `works_in` now.
pub fn of(event: &Event, named: Project, works_in: Option<&Path>) -> Vec<Recipient> {
    let (is_start, is_removed) = (event.kind == EventKind::Start, !named.start().is_dir());
    let is_ending = matches!(event.kind, EventKind::End | EventKind::Leave) && !event.from_subagent;
    let (home, here) = home_and_here(event, named, works_in);
    let is_open_here = turns::turn_of(&here, event).is_some();
    let usual = |project: Project| Recipient { project, arrival: Arrival::Usual };
    let seals_nothing = matches!(event.kind, EventKind::Read | EventKind::Delegate);
    if seals_nothing || is_start && event.from_subagent || !is_start && !is_ending && is_open_here {
        return vec![usual(here)];
    }
    let (elsewhere, closed): (Vec<_>, Vec<_>) =
        turns_elsewhere(event, &home, &here).into_iter().partition(|(_, turn)| turn.is_open());
    // A work tree that the turn never worked in cannot tell that its end is a repeat.
    if elsewhere.is_empty()
        && closed.iter().any(|(_, turn)| turn.is_repeated_by(event))
        && (turns::is_new_to(&here, event) || turns::last_turn_of(&here, event).is_none())
    {
        return Vec::new();
    }
    if is_start {
        let left = elsewhere.into_iter().filter(|(_, turn)| !turn.has_id_of(event));
        let left = left.map(|(project, _)| Recipient { project, arrival: Arrival::Left });
        return left.chain([usual(here)]).collect();
    }

    // The record of a turn goes with the work tree that it removes.
    let has_lost_its_start = || {
        let is_unheard = || works_in.is_some() && !is_ending && turns::is_new_to(&here, event);
        !event.from_subagent && (is_removed || is_unheard())
    };
    let start = match elsewhere.first() {
        _ if is_open_here => None,
        Some((_, turn)) => Some(turn.start_elsewhere()),
        None => has_lost_its_start().then(|| event.as_start()),
    };
    // A turn that only comes home to end has done nothing there.
    let only_returns = is_ending && start.is_some() && here.root() == home.root();
    let arrival = start.map_or(Arrival::Usual, |start| Arrival::Arriving(start.into()));
    let ending = elsewhere.into_iter().filter(|_| is_ending).map(|(project, _)| usual(project));
    ending.chain((!only_returns).then_some(Recipient { project: here, arrival })).collect()
}

/// The project to which the turn belongs, and the one in which it works now.
fn home_and_here(event: &Event, named: Project, works_in: Option<&Path>) -> (Project, Project) {
    let is_open_in = |project: &Project| turns::turn_of(project, event).is_some();
    // The turn may have gone into a nested clone, or made one of the folder in which it began.
    let is_settled =
        || if event.kind == EventKind::Start { named.has_store() } else { is_open_in(&named) };
    // One that had no file at the prompt has no store yet.
    let above = named.root().ancestors().skip(1).take_while(|_| !named.has_store());
    let outer = named.outer_projects().chain(above.map_while(|root| Project::at(root).ok()));
    let outer = outer.take_while(|_| !is_settled()).find(is_open_in);
    let (home, innermost) = match outer {
        Some(outer) => (outer, Some(named)),
        None => {
            let moved_to = works_in.filter(|folder| *folder != named.start());
            (named, moved_to.and_then(|folder| project_of(folder).ok()))
        }
    };
    let is_own_worktree = |there: &Project| {
        there.is_linked_worktree()
            && (there.root().starts_with(home.root()) || home.work_trees().contains(there.root()))
    };
    let around = |inner: &Project| {
        let folder = inner.root().parent().filter(|_| inner.root() != home.root())?;
        Project::discover(folder).ok()
    };
    let here = successors(innermost, around).find(is_own_worktree).unwrap_or_else(|| home.clone());
    (home, here)
}

/// The other work trees in which the sender has had a turn, with the latest.
fn turns_elsewhere(event: &Event, home: &Project, here: &Project) -> Vec<(Project, Turn)> {
    let mut roots = home.work_trees();
    roots.insert(home.root().to_owned());
    roots.remove(here.root());
    let projects = roots.iter().filter_map(|root| Project::discover(root).ok());
    projects
        .filter_map(|project| turns::last_turn_of(&project, event).map(|turn| (project, turn)))
        .collect()
}
