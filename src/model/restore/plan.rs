//! What a restore changes, and what it leaves alone.

use std::collections::{BTreeMap, HashSet};

use super::goal::Goal;
use crate::model::anchors::AnchorId;
use crate::model::coverage::Exceptions;
use crate::model::files::{Change, PathFilter, Seen, Uncovered, leaf, path};
use crate::model::scan::Scan;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct LeftAlone {
    pub path: String,
    pub reason: String,
    /// Whether the restore is incomplete for it.
    pub failed: bool,
}

impl LeftAlone {
    pub fn failure(path: &str, reason: impl ToString) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string(), failed: true }
    }

    pub fn because(path: &str, reason: &str) -> Self {
        Self { failed: false, ..Self::failure(path, reason) }
    }

    pub fn uncovered(path: &str, why: Uncovered) -> Self {
        Self { failed: why == Uncovered::Faulty, ..Self::because(path, why.reason()) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// From the files as they are to how they will be; a folder comes before what it holds.
    pub changes: Vec<Change>,
    pub left_alone: Vec<LeftAlone>,
    /// The paths where a revert or an apply clashes with other work.
    pub conflicts: Vec<String>,
    /// The paths that get an earlier version than the anchor's, which could not be held.
    pub outdated: Vec<String>,
    /// What git brought into the turns of a revert or an apply, and is no part of it.
    pub brought: Vec<Change>,
    /// Those of the turns in which that cannot be told.
    pub mixed: Vec<AnchorId>,
    /// Whether there are unsealed changes, which go into a safety anchor first.
    pub has_unsealed: bool,
}

impl Plan {
    /// A file whose new name cannot be written stays where it is, and that is a conflict.
    pub(super) fn keep_what_cannot_move(&mut self, renames: &[[String; 2]]) {
        let written = self.changes.iter().filter(|it| leaf(it.after).is_some());
        let written: HashSet<_> = written.map(|it| it.path.as_str()).collect();
        let stuck: Vec<_> = renames.iter().filter(|[_, to]| !written.contains(&**to)).collect();
        let stays = stuck.iter().flat_map(|[from, _]| path::ancestors(from).chain([&**from]));
        let stays: HashSet<_> = stays.collect();
        self.changes.retain(|change| change.after.is_some() || !stays.contains(&*change.path));
        self.conflicts.extend(stuck.iter().map(|[_, to]| to.clone()));
        self.conflicts.sort();
        self.conflicts.dedup();
    }
}

/// Adds the uncovered paths that a person might have expected back. To leave alone one that was
/// asked for by name is a failure.
pub fn name_what_stays(plan: &mut Plan, goal: &Goal, scan: &Scan, exceptions: &Exceptions) {
    let (filter, looks_everywhere) = match goal {
        Goal::Travel(_) => (&PathFilter::default(), true),
        Goal::Paths(_, filter) => (filter, true),
        Goal::Replay(replay) => (&replay.paths, false),
    };
    let notable = scan.uncovered.iter().filter(|uncovered| {
        (looks_everywhere || uncovered.why == Uncovered::Excess)
            && filter.matches(&uncovered.path)
            && (uncovered.why != Uncovered::Ignored || exceptions.ignored.contains(&uncovered.path))
    });
    plan.left_alone
        .extend(notable.map(|uncovered| LeftAlone::uncovered(&uncovered.path, uncovered.why)));
    for path in filter.named() {
        if let Seen::Uncovered(why) = scan.seen(path) {
            plan.left_alone.push(LeftAlone::uncovered(path, why));
        }
        plan.left_alone
            .iter_mut()
            .filter(|entry| entry.path == *path)
            .for_each(|entry| entry.failed = true);
    }
}

/// Each path once, a failure winning, and without the paths that a folder's line speaks for.
pub fn outermost(left_alone: Vec<LeftAlone>) -> Vec<LeftAlone> {
    let mut by_path: BTreeMap<String, LeftAlone> = BTreeMap::new();
    for entry in left_alone {
        if by_path.get(&entry.path).is_none_or(|known| entry.failed && !known.failed) {
            by_path.insert(entry.path.clone(), entry);
        }
    }
    let speaks_for = |above: &str, entry: &LeftAlone| {
        by_path
            .get(above)
            .is_some_and(|folder| (&folder.reason, folder.failed) == (&entry.reason, entry.failed))
    };
    by_path
        .values()
        .filter(|entry| !path::ancestors(&entry.path).any(|above| speaks_for(above, entry)))
        .cloned()
        .collect()
}
