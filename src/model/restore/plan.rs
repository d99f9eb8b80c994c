//! Deciding what a restore changes and what it must leave alone. Nothing here writes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::loans::{BisectStart, Borrowing, LoanChanges};
use super::wanted::{Wanted, gitignores};
use crate::engine::Reader;
use crate::engine::fs::mounts::Mounts;
use crate::engine::restore::Goal;
use crate::model::compare::{Difference, Seen};
use crate::model::coverage::{Checker, Exceptions, Rules};
use crate::model::node::{Change, Hash, Node, Uncovered, folder, leaf, same};
use crate::model::path;
use crate::model::path::PathFilter;
use crate::model::scan::Scan;
use crate::model::unsealed::Unsealed;

const MOUNTED: &str = "mounted since that anchor";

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

    fn because(path: &str, reason: &str) -> Self {
        Self { failed: false, ..Self::failure(path, reason) }
    }

    fn uncovered(path: &str, why: Uncovered) -> Self {
        Self { failed: why == Uncovered::Faulty, ..Self::because(path, why.reason()) }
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
    pub scan: Scan,
    /// Ignored paths that the survey looked at because the goal holds them.
    pub forced: BTreeSet<String>,
    pub loan_changes: LoanChanges,
    pub exceptions: Exceptions,
    pub merged: HashMap<Hash, Vec<u8>>,
}

impl Reader {
    /// `home` is set for the timetravels of a bisect.
    pub fn plan(&self, goal: &Goal, home: Option<&BisectStart>) -> Result<Planned> {
        let mut scan = self.scan()?;
        let (present, has_unsealed) = (scan.rules.exceptions.clone(), self.has_unsealed(&scan));
        let wanted = self.wanted(goal, &scan)?;
        let borrowing = Borrowing::new(self, goal, home, &wanted, &scan)?;
        let mut wanted = borrowing.adjust(wanted, &scan);
        let is_forced = |found: &&Difference| match found.seen {
            Seen::Uncovered(Uncovered::Safe) => borrowing.is_pinned(&found.path),
            Seen::Uncovered(Uncovered::Ignored) => {
                found.held.is_some() || borrowing.is_pinned(&found.path)
            }
            _ => false,
        };
        let forced: BTreeSet<_> =
            wanted.differences.iter().filter(is_forced).map(|found| found.path.clone()).collect();
        if !forced.is_empty() {
            let lifted = forced.iter().filter(|path| borrowing.is_pinned(path)).cloned();
            scan = self.survey_with(&scan, &forced, lifted.collect())?;
            wanted = borrowing.adjust(self.wanted(goal, &scan)?, &scan);
        }

        let ignored = wanted.meta.gaps.uncovered.clone();
        let rules_then = Rules::load(&self.project)?
            .with_exceptions(Exceptions { ignored, ..Exceptions::default() });
        let mut draft = PlanBuilder {
            scan: &scan,
            borrowing: &borrowing,
            wanted: &wanted,
            today: Checker::new(&scan.rules),
            then: Checker::assuming(&rules_then, self.texts(&wanted.gitignores, &wanted)),
            foreign: foreign_mounts(goal, &wanted, scan.mounts()?),
            removed: HashSet::new(),
            kept: Vec::new(),
            plan: Plan { conflicts: wanted.conflicts.clone(), ..Plan::default() },
        };
        // Children come first, so that it is known whether a folder ends up empty.
        wanted.differences.iter().rev().try_for_each(|difference| draft.decide(difference))?;
        let PlanBuilder { mut plan, mut kept, .. } = draft;
        plan.changes.reverse();
        kept.retain(|_| matches!(goal, Goal::Travel(_)));
        kept.extend(
            borrowing
                .given_back
                .iter()
                .filter_map(|(path, was)| Some((path.clone(), was.as_ref()?.is_folder()))),
        );
        let not_taken = scan.outside.iter().filter(|outside| forced.contains(&outside.path));
        kept.extend(not_taken.map(|outside| (outside.path.clone(), outside.is_folder)));
        kept.sort();
        let is_written = |path: &&String| {
            plan.changes.iter().any(|change| {
                change.after.is_some()
                    && (change.path == **path || path::below(&change.path, path).is_some())
            })
        };
        plan.outdated = wanted.meta.gaps.outdated.iter().filter(is_written).cloned().collect();

        let loan_changes = borrowing.loan_changes(&plan, &forced, &wanted, &scan, &present)?;
        plan.has_unsealed = has_unsealed || loan_changes.needs_safety;
        let mut exceptions = self.exceptions_after(goal, &plan, &wanted, &scan, &present, &kept)?;
        exceptions.covered.retain(|path| !borrowing.is_pinned(path));
        name_what_stays(&mut plan, goal, &scan, &exceptions);
        plan.left_alone = outermost(plan.left_alone);
        Ok(Planned { plan, scan, forced, loan_changes, exceptions, merged: wanted.merged })
    }

    fn has_unsealed(&self, scan: &Scan) -> bool {
        let unsealed = self
            .snapshot_at(self.history.current)
            .and_then(|current| Unsealed::between(&current, scan));
        !unsealed.is_ok_and(|unsealed| unsealed.changes.is_empty())
    }

    /// The exceptions that keep the restored rules from changing what is covered unasked.
    fn exceptions_after(
        &self,
        goal: &Goal,
        plan: &Plan,
        wanted: &Wanted,
        scan: &Scan,
        present: &Exceptions,
        kept: &[(String, bool)],
    ) -> Result<Exceptions> {
        let planned_gitignores =
            gitignores(plan.changes.iter().map(|change| (&change.path, change.after)));
        let rules_stay = planned_gitignores.is_empty() && scan.rules.exceptions.is_empty();
        let rules = Rules::load(&self.project)?;
        let mut after = Checker::assuming(&rules, self.texts(&planned_gitignores, wanted));
        let mut exceptions = Exceptions::default();

        let ignored =
            scan.outside.iter().filter(|outside| !rules_stay && outside.why == Uncovered::Ignored);
        let kept = kept.iter().map(|(path, is_folder)| (path, *is_folder));
        for (path, is_folder) in
            ignored.map(|outside| (&outside.path, outside.is_folder)).chain(kept)
        {
            if !path::ancestors(path).any(|above| exceptions.ignored.contains(above))
                && after.exclusion(path, is_folder)?.is_none()
            {
                exceptions.ignored.insert(path.clone());
            }
        }

        let Goal::Travel(id) = goal else {
            return Ok(Exceptions { covered: present.covered.clone(), ..exceptions });
        };
        let target = self.snapshot(*id)?;
        let written =
            plan.changes.iter().filter(|change| change.after.is_some()).map(|change| &change.path);
        for path in written
            .chain(&scan.rules.exceptions.covered)
            .filter(|path| !target.meta.was_uncovered(path))
        {
            let Some(held) = target
                .get(path)?
                .filter(|held| !held.is_folder() || held.hash == Hash::empty_tree())
            else {
                continue;
            };
            if after.exclusion(path, held.is_folder())? == Some(Uncovered::Ignored) {
                exceptions.covered.insert(path.clone());
            }
        }
        Ok(exceptions)
    }
}

struct PlanBuilder<'a, 'r> {
    scan: &'a Scan,
    wanted: &'a Wanted,
    borrowing: &'a Borrowing<'r>,
    today: Checker<'a>,
    /// Rules as the state to go back to did.
    then: Checker<'a>,
    /// The mounts that that state did not have, and whether it may write to each.
    foreign: BTreeMap<String, bool>,
    removed: HashSet<&'a str>,
    /// Covered today, but missing from that state only because it did not cover them.
    kept: Vec<(String, bool)>,
    plan: Plan,
}

impl<'a> PlanBuilder<'a, '_> {
    fn decide(
        &mut self,
        Difference { path, held: node_wanted, seen }: &'a Difference,
    ) -> Result<()> {
        let present = seen.node().map(|node| self.scan.reconcile(node, *node_wanted));
        if let Seen::Uncovered(why) = *seen {
            let is_expected =
                self.borrowing.is_pinned(path) || !self.wanted.meta.was_uncovered(path);
            let failed = why.cannot_be_held() && is_expected;
            self.plan.left_alone.push(LeftAlone { failed, ..LeftAlone::uncovered(path, why) });
            return Ok(());
        }
        if same(present, *node_wanted) {
            return Ok(());
        }
        let mount = path::ancestors(path).chain([path.as_str()]).find(|above| {
            self.foreign.get(*above).is_some_and(|may_write| !may_write || node_wanted.is_none())
        });
        if let Some(mount) = mount {
            let failed = leaf(*node_wanted).is_some();
            self.plan.left_alone.push(LeftAlone { failed, ..LeftAlone::because(mount, MOUNTED) });
            return Ok(());
        }
        let left_alone = match (present, node_wanted) {
            _ if !path::is_writable(path) => {
                Some(LeftAlone::failure(path, "its name is not possible on this system"))
            }
            (_, Some(node_wanted)) => {
                let exclusion = self.today.exclusion(path, node_wanted.is_folder())?;
                exclusion
                    .filter(|why| *why != Uncovered::Ignored)
                    .map(|why| LeftAlone::uncovered(path, why))
            }
            (Some(present), None)
                if matches!(seen, Seen::Covered(_)) && self.was_not_covered(path, present)? =>
            {
                self.kept.push((path.clone(), present.is_folder()));
                Some(LeftAlone::because(path, "not covered at that anchor"))
            }
            _ => None,
        };
        if let Some(left_alone) = left_alone {
            self.plan.left_alone.push(left_alone);
        } else if folder(present).is_none()
            || folder(*node_wanted).is_some()
            || self.ends_up_empty(path)
        {
            self.removed.extend(node_wanted.is_none().then_some(path.as_str()));
            self.plan.changes.push(Change {
                path: path.clone(),
                before: present,
                after: *node_wanted,
            });
        } else if node_wanted.is_some() {
            self.plan.left_alone.push(LeftAlone::failure(
                path,
                "a folder with files that fp does not cover is in its place",
            ));
        } else if matches!(seen, Seen::Covered(_)) && self.shelters_something(path) {
            self.plan
                .left_alone
                .push(LeftAlone::because(path, "holds files that fp does not cover"));
        }
        Ok(())
    }

    fn was_not_covered(&mut self, path: &str, present: Node) -> Result<bool> {
        // An ignored folder that held nothing but tracked files goes with them.
        let emptied =
            present.is_folder() && present.hash != Hash::empty_tree() && self.ends_up_empty(path);
        let must_go =
            self.borrowing.is_pinned(path) || self.wanted.meta.gaps.deleted.contains(path);
        // The rules ask today's index, which may track what it did not then.
        let was_named = self.wanted.meta.gaps.uncovered.contains(path);
        Ok(!emptied
            && !must_go
            && (was_named || self.then.exclusion(path, present.is_folder())?.is_some()))
    }

    fn ends_up_empty(&self, path: &str) -> bool {
        self.scan.names_in(path).all(|name| self.removed.contains(path::join(path, name).as_str()))
    }

    fn shelters_something(&self, path: &str) -> bool {
        self.scan.names_in(path).any(|name| {
            matches!(self.scan.seen(&path::join(path, name)), Seen::Uncovered(_) | Seen::Shelter(_))
        })
    }
}

/// Nothing is deleted from such a mount. It is written to only if the person has named it or a
/// path in it, or if the anchor is from before anchors recorded their mounts.
fn foreign_mounts(goal: &Goal, wanted: &Wanted, mut mounts: Mounts) -> BTreeMap<String, bool> {
    let then = wanted.meta.gaps.mounts.as_ref();
    mounts.retain(|path, name| then.is_none_or(|then| then.get(path) != Some(name)));
    let is_named = |mount: &str| {
        let is_inside = |named: &String| path::is_within(named, mount);
        matches!(goal, Goal::Paths(_, filter) if filter.named().any(is_inside))
    };
    mounts.keys().map(|path| (path.clone(), then.is_none() || is_named(path))).collect()
}

/// Adds the uncovered paths that a person might have expected back. To leave alone one that was
/// asked for by name is a failure.
fn name_what_stays(plan: &mut Plan, goal: &Goal, scan: &Scan, exceptions: &Exceptions) {
    let (filter, looks_everywhere) = match goal {
        Goal::Travel(_) => (&PathFilter::default(), true),
        Goal::Paths(_, filter) => (filter, true),
        Goal::Revert(revert) => (&revert.paths, false),
    };
    let notable = scan.outside.iter().filter(|outside| {
        (looks_everywhere || outside.why == Uncovered::Excess)
            && filter.matches(&outside.path)
            && (outside.why != Uncovered::Ignored || exceptions.ignored.contains(&outside.path))
    });
    plan.left_alone.extend(notable.map(|outside| LeftAlone::uncovered(&outside.path, outside.why)));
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
