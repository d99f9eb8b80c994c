//! Which projects an event is for. A turn belongs to the project in which its agent was started,
//! and to each linked worktree that it moves into.

use std::path::Path;

use anyhow::Result;

use crate::engine::Project;
use crate::turns::{self, Event, EventKind, Turn};

/// A project that hears of the event.
pub struct Place {
    pub project: Project,
    /// The turn, if it comes here only now from another work tree.
    pub arriving: Option<Turn>,
}

/// The project of a folder that the agent names, which it may have removed since.
pub fn project_of(folder: &Path) -> Result<Project> {
    Project::discover(folder).or_else(|error| Project::around_removed(folder).ok_or(error))
}

/// For an agent that was started in `named` and is in `moved_to` now.
pub fn of(event: &Event, named: Project, moved_to: Option<&Path>) -> Vec<Place> {
    let is_open_in = |project: &Project| turns::turn_of(project, event).is_some();
    // The turn may have gone into a nested clone, or made one of the folder in which it began.
    let is_settled =
        if event.kind == EventKind::Start { named.has_store() } else { is_open_in(&named) };
    let outer = (!is_settled).then(|| named.outer_projects().find(is_open_in)).flatten();
    let (home, moved_to) = match outer {
        Some(outer) => (outer, Some(named)),
        None => (named, moved_to.and_then(|folder| Project::discover(folder).ok())),
    };
    let is_own_worktree = |there: &Project| {
        there.is_linked_worktree()
            && (there.root().starts_with(home.root())
                || home.work_trees().iter().any(|root| root == there.root()))
    };
    let here = moved_to.filter(is_own_worktree).unwrap_or_else(|| home.clone());

    let is_ending = matches!(event.kind, EventKind::End | EventKind::Leave) && !event.from_subagent;
    let is_open_here = is_open_in(&here);
    if !is_ending && (is_open_here || event.kind == EventKind::Start) {
        return vec![Place { project: here, arriving: None }];
    }
    let mut roots = home.work_trees();
    roots.insert(home.root().to_owned());
    roots.remove(here.root());
    let elsewhere: Vec<_> =
        roots.iter().filter_map(|root| Project::discover(root).ok()).filter(is_open_in).collect();
    let begun = elsewhere.first().and_then(|project| turns::turn_of(project, event));
    // A turn that only comes home to end has done nothing there.
    let only_returns = is_ending && !is_open_here && begun.is_some() && here.root() == home.root();
    let here = Place { project: here, arriving: begun.filter(|_| !is_open_here) };
    let ending = elsewhere
        .into_iter()
        .filter(|_| is_ending)
        .map(|project| Place { project, arriving: None });
    ending.chain((!only_returns).then_some(here)).collect()
}
