//! From a goal and a scan to a plan.
//!
//! A scan does not read what is ignored. Where the goal reaches such paths, the planner asks for a
//! second one.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::decide::{PlanBuilder, foreign_mounts};
use super::goal::{BisectStart, Goal};
use super::loans::{Borrowing, LoanChanges};
use super::plan::{Plan, name_what_stays, outermost};
use super::wanted::{Wanted, gitignores};
use crate::model::anchors::History;
use crate::model::coverage::{Checker, Exceptions, Loans, Rules};
use crate::model::disk::Disk;
use crate::model::files::{Change, Difference, Hash, Mounts, Seen, Uncovered, leaf, path};
use crate::model::scan::{Scan, Unsealed};

#[derive(Clone, Copy)]
pub struct PlanInputs<'a> {
    pub history: &'a History,
    pub disk: &'a dyn Disk,
    /// Without any exception.
    pub rules: &'a Rules,
    pub goal: &'a Goal,
    /// Set for the timetravels of a bisect.
    pub bisect: Option<&'a BisectStart>,
}

pub struct Planned {
    pub plan: Plan,
    pub scan: Scan,
    /// Ignored paths that the scan looked at because the goal holds them.
    pub forced: BTreeSet<String>,
    pub loan_changes: LoanChanges,
    pub exceptions: Exceptions,
}

pub struct Planner<'a> {
    inputs: PlanInputs<'a>,
    pub scan: Scan,
    wanted: Wanted,
    borrowing: Borrowing<'a>,
    forced: BTreeSet<String>,
    /// These two are as the first scan found them.
    present: Exceptions,
    has_unsealed: bool,
}

impl<'a> Planner<'a> {
    pub fn new(inputs: PlanInputs<'a>, loans: Loans, scan: Scan, wanted: Wanted) -> Result<Self> {
        let PlanInputs { history, disk, .. } = inputs;
        let current = history.snapshot_at(history.current);
        let unsealed = current.and_then(|current| Unsealed::between(&current, &scan, disk));
        let has_unsealed = !unsealed.is_ok_and(|unsealed| unsealed.changes.is_empty());
        let borrowing = Borrowing::new(inputs, loans, &wanted, &scan)?;
        let wanted = borrowing.adjust(wanted, &scan);
        let is_forced = |found: &&Difference| match found.seen {
            Seen::Uncovered(Uncovered::Safe) => borrowing.is_pinned(&found.path),
            Seen::Uncovered(Uncovered::Ignored) => {
                found.held.is_some() || borrowing.is_pinned(&found.path)
            }
            _ => false,
        };
        let forced =
            wanted.differences.iter().filter(is_forced).map(|found| found.path.clone()).collect();

        let present = scan.rules.exceptions.clone();
        Ok(Self { inputs, scan, wanted, borrowing, forced, present, has_unsealed })
    }

    /// The rules for a second scan, if one is needed: they cover the ignored paths that the goal reaches.
    pub fn wider_rules(&self) -> Option<Rules> {
        (!self.forced.is_empty()).then(|| {
            let mut exceptions = self.present.clone();
            exceptions.covered.extend(self.forced.iter().cloned());
            let pinned = self.forced.iter().filter(|path| self.borrowing.is_pinned(path));
            let rules = self.inputs.rules.clone().with_exceptions(exceptions);
            rules.lifting(pinned.cloned().collect()).leaving_out(self.scan.rules.excess.clone())
        })
    }

    pub fn take_wider_scan(&mut self, scan: Scan, wanted: Wanted) {
        (self.wanted, self.scan) = (self.borrowing.adjust(wanted, &scan), scan);
    }

    pub fn finish(self, mounts: Mounts) -> Result<Planned> {
        let Self { inputs, scan, wanted, borrowing, forced, present, has_unsealed } = self;
        let PlanInputs { history, disk, rules, goal, .. } = inputs;
        let ignored = wanted.meta.gaps.uncovered.clone();
        let rules_then =
            rules.clone().with_exceptions(Exceptions { ignored, ..Exceptions::default() });
        let mut builder = PlanBuilder {
            scan: &scan,
            borrowing: &borrowing,
            wanted: &wanted,
            today: Checker::new(&scan.rules, disk),
            then: Checker::assuming(&rules_then, disk, wanted.texts(&wanted.gitignores, history)),
            foreign: foreign_mounts(goal, &wanted, mounts),
            removed: HashSet::new(),
            kept: Vec::new(),
            plan: Plan {
                conflicts: wanted.conflicts.clone(),
                brought: wanted.brought.clone(),
                mixed: wanted.mixed.clone(),
                ..Plan::default()
            },
        };
        // Children come first, so that it is known whether a folder ends up empty.
        wanted.differences.iter().rev().try_for_each(|difference| builder.decide(difference))?;
        let PlanBuilder { mut plan, mut kept, .. } = builder;
        plan.changes.reverse();
        plan.keep_what_cannot_move(&wanted.renames);
        kept.retain(|_| matches!(goal, Goal::Travel(_)));
        // What is in the way of a file that cannot be given back stays covered.
        let failed: BTreeSet<_> =
            plan.left_alone.iter().filter(|it| it.failed).map(|it| &it.path).collect();
        let given_back = borrowing.given_back.iter().filter(|(path, _)| !failed.contains(path));
        kept.extend(
            given_back.filter_map(|(path, was)| Some((path.clone(), was.as_ref()?.is_folder()))),
        );
        let not_taken = scan.uncovered.iter().filter(|uncovered| forced.contains(&uncovered.path));
        kept.extend(not_taken.map(|uncovered| (uncovered.path.clone(), uncovered.is_folder)));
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
        let mut exceptions = exceptions_after(inputs, &plan, &wanted, &scan, &present, &kept)?;
        exceptions.covered.retain(|path| !borrowing.is_pinned(path));
        name_what_stays(&mut plan, goal, &scan, &exceptions);
        plan.left_alone = outermost(plan.left_alone);
        Ok(Planned { plan, scan, forced, loan_changes, exceptions })
    }
}

/// The exceptions that keep the restored rules from changing what is covered unasked.
fn exceptions_after(
    inputs: PlanInputs<'_>,
    plan: &Plan,
    wanted: &Wanted,
    scan: &Scan,
    present: &Exceptions,
    kept: &[(String, bool)],
) -> Result<Exceptions> {
    let PlanInputs { history, disk, rules, goal, .. } = inputs;
    let planned_gitignores =
        gitignores(plan.changes.iter().map(|change| (&change.path, change.after)));
    let rules_stay = planned_gitignores.is_empty() && scan.rules.exceptions.is_empty();

    let mut after = Checker::assuming(rules, disk, wanted.texts(&planned_gitignores, history));
    let mut exceptions = Exceptions::default();

    let ignored = scan
        .uncovered
        .iter()
        .filter(|uncovered| !rules_stay && uncovered.why == Uncovered::Ignored);
    let kept = kept.iter().map(|(path, is_folder)| (path, *is_folder));
    for (path, is_folder) in
        ignored.map(|uncovered| (&uncovered.path, uncovered.is_folder)).chain(kept)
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
    let target = history.snapshot(*id)?;
    let stays_covered =
        |change: &Change| rules_stay && leaf(change.before).and(leaf(change.after)).is_some();
    let written =
        plan.changes.iter().filter(|change| change.after.is_some() && !stays_covered(change));
    let written = written.map(|change| &change.path);
    for path in written
        .chain(&scan.rules.exceptions.covered)
        .filter(|path| !target.meta.was_uncovered(path))
    {
        let Some(held) =
            target.get(path)?.filter(|held| !held.is_folder() || held.hash == Hash::empty_tree())
        else {
            continue;
        };
        if after.exclusion(path, held.is_folder())? == Some(Uncovered::Ignored) {
            exceptions.covered.insert(path.clone());
        }
    }
    Ok(exceptions)
}
