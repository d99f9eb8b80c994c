//! Which of the paths that a restore creates would be left behind on the way back.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::planner::PlanInputs;
use crate::model::coverage::{Checker, Exceptions};
use crate::model::files::{Change, Hash, leaf, path};

/// How many timelines are asked whether they ignore a path that is created.
const MOST_TIMELINES: usize = 8;

/// The paths that are created although they would not be covered: today, or at an anchor to
/// which the person is likely to return, which is a bisect's start or the end of a recent timeline.
pub fn created_but_ignored(
    inputs: PlanInputs<'_>,
    changes: &[Change],
    present: &Exceptions,
) -> Result<BTreeSet<String>> {
    let PlanInputs { history, disk, rules, bisect, .. } = inputs;
    let created: Vec<_> = (changes.iter().filter(|change| change.before.is_none()))
        .filter_map(|change| Some((&change.path, change.after?.is_folder())))
        .collect();
    let mut ignored = BTreeSet::new();
    if created.is_empty() {
        return Ok(ignored);
    }
    let folders: BTreeSet<_> =
        created.iter().flat_map(|(path, _)| path::ancestors(path)).chain([""]).collect();
    let timelines = history.timelines();
    let start = bisect.and_then(|start| history.position(start.anchor));
    let likely = timelines.tips().take(MOST_TIMELINES).chain(timelines.latest()).chain(start);
    let mut rule_sets = BTreeSet::new();
    for files in likely.filter_map(|index| history.snapshot_at(Some(index)).ok()) {
        let gitignore = |folder| leaf(files.get(&path::join(folder, ".gitignore")).ok()?);
        rule_sets.insert(folders.iter().map(|it| Some(gitignore(it)?.hash)).collect::<Vec<_>>());
        let named = created.iter().filter(|(path, _)| files.meta.was_uncovered(path));
        ignored.extend(named.map(|(path, _)| (*path).clone()));
    }
    let rules = rules.clone().with_exceptions(present.clone());
    let texts = |hashes: Vec<Option<Hash>>| {
        let text =
            |hash: Option<Hash>| hash.and_then(|it| history.bytes(it).ok()).unwrap_or_default();
        folders.iter().map(|folder| folder.to_string()).zip(hashes.into_iter().map(text)).collect()
    };
    for gitignores in rule_sets.into_iter().map(texts).chain([HashMap::new()]) {
        let mut checker = Checker::assuming(&rules, disk, gitignores);
        for &(path, is_folder) in &created {
            ignored.extend(checker.exclusion_once_there(path, is_folder)?.map(|_| path.clone()));
        }
    }
    Ok(ignored)
}
