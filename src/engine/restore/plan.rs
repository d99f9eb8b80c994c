//! Deciding what a restore changes and what it must leave alone. Nothing here writes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::Goal;
use super::trail::{Pinned, Trail};
use super::wish::{Wish, gitignores};
use crate::engine::compare::{Difference, Seen};
use crate::engine::coverage::{Judge, Lingering, Rules};
use crate::engine::node::{Change, Hash, Node, Uncovered, folder, leaf, same};
use crate::engine::path::{self, PathFilter};
use crate::engine::reader::Reader;
use crate::engine::survey::Survey;
use crate::engine::unsealed::Unsealed;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct LeftAlone {
    pub path: String,
    pub reason: String,
    /// Whether the restore is incomplete for it.
    pub failed: bool,
}

impl LeftAlone {
    pub(super) fn failure(path: &str, reason: impl ToString) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string(), failed: true }
    }

    fn uncovered(path: &str, why: Uncovered) -> Self {
        Self { path: path.to_owned(), reason: why.reason().to_owned(), failed: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// From the files as they are to how they will be; a folder comes before what it holds.
    pub changes: Vec<Change>,
    pub left_alone: Vec<LeftAlone>,
    /// The paths where a revert clashes with later work.
    pub conflicts: Vec<String>,
    /// The paths that get an earlier version than the anchor's, which could not be held.
    pub outdated: Vec<String>,
    /// Whether there are unsealed changes, which go into a safety anchor first.
    pub has_unsealed: bool,
}

pub struct Planned {
    pub plan: Plan,
    pub survey: Survey,
    /// Ignored paths that the survey looked at because the goal holds them.
    pub forced: BTreeSet<String>,
    /// Those of them that need no safety anchor, since an anchor on the trail holds them.
    pub left_on_trail: HashSet<String>,
    pub trail: Trail,
    /// How the paths in `forced`, and those that it creates, stand now.
    pub found: Pinned,
    pub lingering: Lingering,
    pub merged: HashMap<Hash, Vec<u8>>,
}

impl Reader {
    /// For a timetravel, `firm` adds to what the trail pins, whatever has been written there since.
    pub(in crate::engine) fn plan(&self, goal: &Goal, firm: &Pinned) -> Result<Planned> {
        let mut survey = self.survey()?;
        let mut wish = self.wish(goal, &survey)?;
        let (present, has_unsealed) = (survey.rules.lingering.clone(), self.has_unsealed(&survey));
        let rules_then = |wish: &Wish| -> Result<Rules> {
            let ignored = wish.meta.gaps.uncovered.clone();
            Ok(Rules::load(&self.project)?
                .with_lingering(Lingering { ignored, ..Lingering::default() }))
        };
        let mut then = rules_then(&wish)?;
        let (mut trail, mut pinned) = (Trail::default(), Pinned::new());
        if let Goal::Travel(id) = *goal {
            trail = self.trail();
            let mut then = Judge::assuming(&then, self.texts(&wish.gitignores, &wish));
            pinned = self.sift(trail.pins(id, &mut then)?, firm, id, &trail, &survey)?;
            wish = wish.with(&pinned, &survey);
        }
        let is_forced = |found: &&Difference| match found.seen {
            Seen::Uncovered(_) if pinned.contains_key(&found.path) => true,
            seen => seen == Seen::Uncovered(Uncovered::Ignored) && found.held.is_some(),
        };
        let forced: BTreeSet<_> =
            wish.differences.iter().filter(is_forced).map(|found| found.path.clone()).collect();
        if !forced.is_empty() {
            let lifted =
                pinned.iter().filter(|(_, node)| node.is_none()).map(|(path, _)| path.clone());
            survey = self.survey_with(&survey, &forced, lifted.collect())?;
            wish = self.wish(goal, &survey)?.with(&pinned, &survey);
            then = rules_then(&wish)?;
        }

        let mut draft = Draft {
            survey: &survey,
            pinned: &pinned,
            wish: &wish,
            today: Judge::new(&survey.rules),
            then: Judge::assuming(&then, self.texts(&wish.gitignores, &wish)),
            removed: HashSet::new(),
            kept: Vec::new(),
            plan: Plan { conflicts: wish.conflicts.clone(), ..Plan::default() },
        };
        // Children come first, so that it is known whether a folder ends up empty.
        wish.differences.iter().rev().try_for_each(|difference| draft.decide(difference))?;
        let Draft { mut plan, mut kept, .. } = draft;
        plan.changes.reverse();
        kept.extend(
            pinned
                .iter()
                .rev()
                .filter_map(|(path, node)| Some((path.clone(), node.as_ref()?.is_folder()))),
        );
        let is_written = |path: &&String| {
            plan.changes.iter().any(|change| {
                change.after.is_some()
                    && (change.path == **path || path::below(&change.path, path).is_some())
            })
        };
        plan.outdated = wish.meta.gaps.outdated.iter().filter(is_written).cloned().collect();

        let created = plan.changes.iter().filter(|change| change.before.is_none());
        let mut found: Pinned = created.map(|change| (change.path.clone(), None)).collect();
        let left_alone: HashSet<_> = plan.left_alone.iter().map(|left| &left.path).collect();
        let is_taken = |path: &&String| !left_alone.contains(path);
        found.extend(
            forced.iter().filter(is_taken).map(|path| (path.clone(), survey.seen(path).node())),
        );
        let replaced = plan.changes.iter().filter(|change| forced.contains(&change.path));
        let replaced: Vec<_> = replaced.filter(|change| leaf(change.before).is_some()).collect();
        let left_on_trail = self.held_along(&trail, &replaced);
        plan.has_unsealed = has_unsealed || left_on_trail.len() < replaced.len();

        let mut lingering = self.lingering_after(goal, &plan, &wish, &survey, &present, &kept)?;
        lingering.covered.retain(|path| !pinned.contains_key(path));
        name_what_stays(&mut plan, goal, &survey, &lingering);
        plan.left_alone = outermost(plan.left_alone);
        Ok(Planned {
            plan,
            survey,
            forced,
            left_on_trail,
            trail,
            found,
            lingering,
            merged: wish.merged,
        })
    }

    /// The paths where the current anchor or a stop holds what a change replaces.
    fn held_along(&self, trail: &Trail, changes: &[&Change]) -> HashSet<String> {
        let snapshots = if changes.is_empty() { Vec::new() } else { self.files_along(trail) };
        let is_held = |change: &&&Change| {
            snapshots
                .iter()
                .any(|files| files.get(&change.path).is_ok_and(|held| held == change.before))
        };
        changes.iter().filter(is_held).map(|change| change.path.clone()).collect()
    }

    fn has_unsealed(&self, survey: &Survey) -> bool {
        let unsealed = self
            .snapshot_at(self.history.current)
            .and_then(|current| Unsealed::between(&current, survey));
        !unsealed.is_ok_and(|unsealed| unsealed.changes.is_empty())
    }

    /// The exceptions that keep the restored rules from changing what is covered unasked.
    fn lingering_after(
        &self,
        goal: &Goal,
        plan: &Plan,
        wish: &Wish,
        survey: &Survey,
        present: &Lingering,
        kept: &[(String, bool)],
    ) -> Result<Lingering> {
        let planned_gitignores =
            gitignores(plan.changes.iter().map(|change| (&change.path, change.after)));
        let rules_stay = planned_gitignores.is_empty() && survey.rules.lingering.is_empty();
        let rules = Rules::load(&self.project)?;
        let mut after = Judge::assuming(&rules, self.texts(&planned_gitignores, wish));
        let mut lingering = Lingering::default();

        let ignored = survey
            .outside
            .iter()
            .filter(|outside| !rules_stay && outside.why == Uncovered::Ignored);
        let kept = kept
            .iter()
            .rev()
            .filter(|_| matches!(goal, Goal::Travel(_)))
            .map(|(path, is_folder)| (path, *is_folder));
        for (path, is_folder) in
            ignored.map(|outside| (&outside.path, outside.is_folder)).chain(kept)
        {
            if !path::ancestors(path).any(|above| lingering.ignored.contains(above))
                && after.exclusion(path, is_folder)?.is_none()
            {
                lingering.ignored.insert(path.clone());
            }
        }

        let Goal::Travel(id) = goal else {
            return Ok(Lingering { covered: present.covered.clone(), ..lingering });
        };
        let target = self.snapshot(*id)?;
        let written =
            plan.changes.iter().filter(|change| change.after.is_some()).map(|change| &change.path);
        for path in written
            .chain(&survey.rules.lingering.covered)
            .filter(|path| !target.meta.was_uncovered(path))
        {
            let Some(held) = target
                .get(path)?
                .filter(|held| !held.is_folder() || held.hash == Hash::empty_tree())
            else {
                continue;
            };
            if after.exclusion(path, held.is_folder())? == Some(Uncovered::Ignored) {
                lingering.covered.insert(path.clone());
            }
        }
        Ok(lingering)
    }
}

struct Draft<'a> {
    survey: &'a Survey,
    wish: &'a Wish,
    pinned: &'a Pinned,
    today: Judge<'a>,
    /// Rules as the state to go back to did.
    then: Judge<'a>,
    removed: HashSet<&'a str>,
    /// Covered today, but missing from that state only because it did not cover them.
    kept: Vec<(String, bool)>,
    plan: Plan,
}

impl<'a> Draft<'a> {
    fn decide(&mut self, Difference { path, held: wanted, seen }: &'a Difference) -> Result<()> {
        let present = seen.node().map(|node| self.survey.reconcile(node, *wanted));
        if let Seen::Uncovered(why) = *seen {
            let failed = why.cannot_be_held() && !self.wish.meta.was_uncovered(path);
            self.plan.left_alone.push(LeftAlone { failed, ..LeftAlone::uncovered(path, why) });
            return Ok(());
        }
        if same(present, *wanted) {
            return Ok(());
        }
        let left_alone = match (present, wanted) {
            _ if !path::is_writable(path) => {
                Some(LeftAlone::failure(path, "its name is not possible on this system"))
            }
            (_, Some(wanted)) => {
                let exclusion = self.today.exclusion(path, wanted.is_folder())?;
                exclusion
                    .filter(|why| *why != Uncovered::Ignored)
                    .map(|why| LeftAlone::uncovered(path, why))
            }
            (Some(present), None)
                if matches!(seen, Seen::Covered(_)) && self.was_not_covered(path, present)? =>
            {
                self.kept.push((path.clone(), present.is_folder()));
                Some(LeftAlone {
                    path: path.clone(),
                    reason: "not covered at that anchor".to_owned(),
                    failed: false,
                })
            }
            _ => None,
        };
        if let Some(left_alone) = left_alone {
            self.plan.left_alone.push(left_alone);
        } else if folder(present).is_none() || folder(*wanted).is_some() || self.ends_up_empty(path)
        {
            self.removed.extend(wanted.is_none().then_some(path.as_str()));
            self.plan.changes.push(Change { path: path.clone(), before: present, after: *wanted });
        } else if wanted.is_some() {
            self.plan.left_alone.push(LeftAlone::failure(
                path,
                "a folder with files that fp does not cover is in its place",
            ));
        } else if matches!(seen, Seen::Covered(_)) && self.shelters_something(path) {
            self.plan.left_alone.push(LeftAlone {
                path: path.clone(),
                reason: "holds files that fp does not cover".to_owned(),
                failed: false,
            });
        }
        Ok(())
    }

    fn was_not_covered(&mut self, path: &str, present: Node) -> Result<bool> {
        // An ignored folder that held nothing but tracked files goes with them.
        let emptied =
            present.is_folder() && present.hash != Hash::empty_tree() && self.ends_up_empty(path);
        let must_go = self.pinned.contains_key(path) || self.wish.meta.gaps.deleted.contains(path);
        // The rules ask today's index, which may track what it did not then.
        let was_named = self.wish.meta.gaps.uncovered.contains(path);
        Ok(!emptied
            && !must_go
            && (was_named || self.then.exclusion(path, present.is_folder())?.is_some()))
    }

    fn ends_up_empty(&self, path: &str) -> bool {
        self.survey
            .names_in(path)
            .all(|name| self.removed.contains(path::join(path, name).as_str()))
    }

    fn shelters_something(&self, path: &str) -> bool {
        self.survey.names_in(path).any(|name| {
            matches!(
                self.survey.seen(&path::join(path, name)),
                Seen::Uncovered(_) | Seen::Shelter(_)
            )
        })
    }
}

/// Adds the uncovered paths that a person might have expected back. To leave alone one that was
/// asked for by name is a failure.
fn name_what_stays(plan: &mut Plan, goal: &Goal, survey: &Survey, lingering: &Lingering) {
    let (filter, looks_everywhere) = match goal {
        Goal::Travel(_) => (&PathFilter::default(), true),
        Goal::Paths(_, filter) => (filter, true),
        Goal::Revert(revert) => (&revert.paths, false),
    };
    let notable = survey.outside.iter().filter(|outside| {
        looks_everywhere
            && filter.matches(&outside.path)
            && (outside.why != Uncovered::Ignored || lingering.ignored.contains(&outside.path))
    });
    plan.left_alone.extend(notable.map(|outside| LeftAlone::uncovered(&outside.path, outside.why)));
    for path in filter.named() {
        if let Seen::Uncovered(why) = survey.seen(path) {
            plan.left_alone.push(LeftAlone::uncovered(path, why));
        }
        plan.left_alone
            .iter_mut()
            .filter(|entry| entry.path == *path)
            .for_each(|entry| entry.failed = true);
    }
}

/// Each path once, a failure winning, and without the paths that a folder's line speaks for.
fn outermost(left_alone: Vec<LeftAlone>) -> Vec<LeftAlone> {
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
