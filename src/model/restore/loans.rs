//! Which ignored paths a restore borrows, gives back or spares. See `docs/coverage.md`.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::goal::Goal;
use super::ignored_elsewhere::created_but_ignored;
use super::plan::Plan;
use super::planner::PlanInputs;
use super::wanted::Wanted;
use crate::model::anchors::{AnchorId, KEEP, Phase};
use crate::model::coverage::{Checker, Exceptions, Loan, Loans};
use crate::model::files::{Difference, Hash, Node, Seen, Snapshot, Uncovered, leaf, path, same};
use crate::model::scan::Scan;

/// How many of the newest anchors and steps are searched for a version of an ignored file.
const MOST_SEARCHED: usize = 100;
/// Every hook reads the loans, so beyond this many only the ignored paths get one.
const MOST_PASSING: usize = 1000;

/// What some paths must become.
pub type Nodes = BTreeMap<String, Option<Node>>;

/// What one restore does about ignored paths.
pub struct Borrowing<'a> {
    inputs: PlanInputs<'a>,
    loans: Loans,
    /// The anchors that may hold a version of an ignored file, loaded when one is asked for.
    holders: OnceCell<Vec<Snapshot<'a>>>,
    /// The order of the newest anchor that ended a turn, found when it is asked for.
    last_turn: OnceCell<Option<u64>>,
    pub given_back: Nodes,
    /// For those, and for what the person has made their own: the `since` from which loans end.
    ended: BTreeMap<String, u64>,
    /// Left as they are, although the target has a version.
    spared: BTreeSet<String>,
    /// Of a database that is replaced. They would be replayed on the wrong one.
    stale_journals: BTreeSet<String>,
}

/// What a plan leaves to be noted.
pub struct LoanChanges {
    /// Their `since` is set when the restore begins.
    pub borrowed: BTreeMap<String, Loan>,
    /// Those of them whose earlier loans end first, since the person has made them their own.
    pub voided: HashSet<String>,
    /// For each path, the `since` from which its loans end once it is restored.
    pub settled: BTreeMap<String, u64>,
    /// The ignored files that are replaced, and need no safety anchor since another holds them.
    pub held_already: HashSet<String>,
    /// Whether any other is replaced.
    pub needs_safety: bool,
}

impl<'a> Borrowing<'a> {
    pub fn new(inputs: PlanInputs<'a>, loans: Loans, wanted: &Wanted, scan: &Scan) -> Result<Self> {
        let mut borrowing = Self {
            inputs,
            loans,
            holders: OnceCell::new(),
            last_turn: OnceCell::new(),
            given_back: Nodes::new(),
            ended: BTreeMap::new(),
            spared: BTreeSet::new(),
            stale_journals: BTreeSet::new(),
        };
        if let Goal::Travel(id) | Goal::Paths(id, _) = *inputs.goal {
            let way_back = inputs.bisect.filter(|start| start.anchor == id);
            borrowing.spared.extend(way_back.into_iter().flat_map(|start| start.disowned.clone()));
            borrowing.find_due(id, scan)?;
            borrowing.spare_saved_versions(wanted, scan)?;
        }
        borrowing.find_stale_journals(wanted, scan)?;
        Ok(borrowing)
    }

    pub fn adjust(&self, mut wanted: Wanted, scan: &Scan) -> Wanted {
        wanted.differences.retain(|found| !self.spared.contains(&found.path));
        let removed = self.stale_journals.iter().map(|path| (path.clone(), None));
        wanted.with(&removed.chain(self.given_back.clone()).collect(), scan)
    }

    /// Whether it goes or changes even if the target does not cover it.
    pub fn is_pinned(&self, path: &str) -> bool {
        self.given_back.contains_key(path) || self.stale_journals.contains(path)
    }

    /// A loan is due at an anchor that is older than it, and that has no version of its own.
    fn find_due(&mut self, id: AnchorId, scan: &Scan) -> Result<()> {
        let history = self.inputs.history;
        if self.loans.is_empty() {
            return Ok(());
        }
        let order_of = |id| anyhow::Ok(history.records[history.index_of(id)?].order);
        // What was on loan at the start of a bisect stays so until the way back.
        let order =
            order_of(id)?.max(self.inputs.bisect.map_or(Ok(0), |start| order_of(start.anchor))?);
        let target = history.snapshot(id)?;
        for (path, loans) in &self.loans {
            let Some(loan) = loans.iter().find(|loan| order < loan.since) else { continue };
            if matches!(self.inputs.goal, Goal::Paths(_, only) if !only.matches(path)) {
                continue;
            }
            let held = target.get(path)?;
            let is_passed_over =
                target.meta.only_saved(path) && (!self.is_named(path) || same(held, loan.was));
            if held.is_some() && !is_passed_over && !self.spared.contains(path) {
                continue;
            }
            let may_replace = match scan.seen(path) {
                Seen::Uncovered(Uncovered::Ignored) if self.is_adopted(loan) => false,
                Seen::Uncovered(Uncovered::Ignored) => {
                    self.inputs.bisect.is_some()
                        || path::database_of(path)
                            .is_some_and(|it| self.given_back.contains_key(it))
                        || !self.has_own_work(path)?
                }
                Seen::Uncovered(Uncovered::Safe) => {
                    loan.was.is_none() && !self.has_own_work(path)?
                }
                _ => true,
            };
            let mut has_place = true;
            for above in path::ancestors(path).filter(|_| loan.was.is_some()) {
                let there =
                    self.given_back.get(above).map_or_else(|| target.get(above), |it| Ok(*it))?;
                has_place &= leaf(there).is_none();
            }
            if may_replace && has_place {
                self.given_back.insert(path.clone(), loan.was);
            }
            if !may_replace || has_place {
                self.ended.insert(path.clone(), loan.since);
            }
        }
        Ok(())
    }

    /// A safety anchor holds the ignored files that were in a restore's way. Passing through it must
    /// not undo what the person has done to them since.
    fn spare_saved_versions(&mut self, wanted: &Wanted, scan: &Scan) -> Result<()> {
        let (mut today, mut needed) = (Checker::new(&scan.rules, self.inputs.disk), HashSet::new());
        // Children come first, so that it is known whether a folder is needed.
        for Difference { path, held, seen } in wanted.differences.iter().rev() {
            let Some(held) = held else { continue };
            let is_spared = wanted.meta.only_saved(path)
                && !self.is_named(path)
                && !needed.contains(path.as_str())
                && match seen {
                    Seen::Absent => today.exclusion(path, held.is_folder())?.is_some(),
                    Seen::Uncovered(Uncovered::Ignored) => !self.has_leftover(path)?,
                    _ => false,
                };
            match is_spared {
                true => _ = self.spared.insert(path.clone()),
                false => needed.extend(path::ancestors(path)),
            }
        }
        Ok(())
    }

    fn find_stale_journals(&mut self, wanted: &Wanted, scan: &Scan) -> Result<()> {
        let held = wanted.differences.iter().filter(|found| leaf(found.held).is_some());
        let held: HashSet<_> = held.map(|found| &found.path).collect();
        let written = held.iter().copied().filter(|path| !self.spared.contains(*path));
        for database in written.chain(self.given_back.keys()) {
            for journal in path::journals_of(database) {
                if scan.seen(&journal) == Seen::Uncovered(Uncovered::Ignored)
                    && (!held.contains(&journal) || self.spared.contains(&journal))
                    && self.inputs.disk.file_hash(&journal)?.is_some()
                    && self.inputs.disk.file_hash(database)? != self.wanted_at(wanted, database)
                {
                    self.stale_journals.insert(journal);
                }
            }
        }
        Ok(())
    }

    fn wanted_at(&self, wanted: &Wanted, path: &str) -> Option<Option<Hash>> {
        let wished = || wanted.differences.iter().find(|found| found.path == path)?.held;
        Some(Some(self.given_back.get(path).copied().unwrap_or_else(wished)?.hash))
    }

    /// For a `plan` that has looked at the ignored paths in `forced`.
    pub fn loan_changes(
        &self,
        plan: &Plan,
        forced: &BTreeSet<String>,
        wanted: &Wanted,
        scan: &Scan,
        present: &Exceptions,
    ) -> Result<LoanChanges> {
        let left_alone: HashSet<_> =
            plan.left_alone.iter().map(|left| left.path.as_str()).collect();
        let changes: HashMap<_, _> = plan.changes.iter().map(|it| (&it.path, it)).collect();
        // A timetravel covers what its target does, even if that is as it should be already.
        let is_covered_after = |path: &str| {
            matches!(self.inputs.goal, Goal::Travel(_)) && !wanted.meta.was_uncovered(path)
        };
        let taken = forced.iter().filter(|path| {
            !path::ancestors(path).chain([path.as_str()]).any(|it| left_alone.contains(it))
                && (changes.contains_key(path) || is_covered_after(path))
        });
        let ignored = created_but_ignored(self.inputs, &plan.changes, present)?;
        // Some anchor on the way may yet ignore one of the others, which would then stay for good.
        let mut created: Vec<_> =
            plan.changes.iter().filter(|it| it.before.is_none()).map(|it| &it.path).collect();
        if self.inputs.bisect.is_none()
            && (created.len() > MOST_PASSING || !matches!(self.inputs.goal, Goal::Travel(_)))
        {
            created.retain(|path| ignored.contains(*path));
        }
        let (mut borrowed, mut voided) = (BTreeMap::new(), HashSet::new());
        for path in taken.chain(created).filter(|path| !self.given_back.contains_key(*path)) {
            let was = scan.seen(path).node();
            // A saved file is the person's own, and a missing one that they name is wanted for good.
            let is_for_good = match wanted.meta.only_saved(path) {
                true => was.is_none() || self.is_named(path),
                false => was.is_none() && self.is_named(path),
            };
            let earlier = self.loans.get(path).and_then(|loans| loans.last());
            if let Some(earlier) = earlier
                && (forced.contains(path) && self.is_adopted(earlier) || self.has_own_work(path)?)
            {
                voided.insert(path.clone());
            }
            let loan = Loan {
                was,
                lent: leaf(changes.get(path).map_or(was, |it| it.after)).map(|it| it.hash),
                is_covered: is_covered_after(path),
                is_passing: self.inputs.bisect.is_none()
                    && !forced.contains(path)
                    && !ignored.contains(path),
                since: 0,
            };
            borrowed.extend((!is_for_good).then(|| (path.clone(), loan)));
        }

        let replaced = plan.changes.iter().filter(|change| forced.contains(&change.path));
        let (held, unheld): (Vec<_>, Vec<_>) = replaced
            .filter_map(|change| Some((&change.path, leaf(change.before)?.hash)))
            .partition(|(path, hash)| {
                // With no loan, the way back needs it in the anchor that is left.
                let is_on_loan = borrowed.contains_key(*path) || self.loans.contains_key(*path);
                self.holders(path, *hash).next().is_some_and(|(at, _)| is_on_loan || at == 0)
            });
        let is_stuck = |path: &String| {
            left_alone.contains(path.as_str())
                && self.given_back.get(path).is_some_and(|was| leaf(*was).is_some())
        };
        let mut settled = self.ended.clone();
        settled.retain(|path, _| !is_stuck(path) && !borrowed.contains_key(path));
        Ok(LoanChanges {
            settled,
            voided,
            held_already: held.into_iter().map(|(path, _)| path.clone()).collect(),
            needs_safety: !unheld.is_empty(),
            borrowed,
        })
    }

    /// For a path that is ignored now. To ignore a file that took nobody's place, or to work on with
    /// it, is to adopt it.
    fn is_adopted(&self, loan: &Loan) -> bool {
        let history = self.inputs.history;
        let last_turn = || {
            let mut anchors = (0..history.records.len()).rev().map(|at| history.anchor_at(at));
            anchors.find(|anchor| anchor.label.phase == Phase::Post).map(|anchor| anchor.order)
        };
        loan.was.is_none()
            && self.inputs.bisect.is_none()
            && (loan.is_covered || *self.last_turn.get_or_init(last_turn) >= Some(loan.since))
    }

    /// Whether the person has named `path`, or a folder above it.
    fn is_named(&self, path: &str) -> bool {
        let names = |named: &String| path::is_within(path, named);
        matches!(self.inputs.goal, Goal::Paths(_, filter) if filter.named().any(names))
    }

    /// The anchors that hold this version, each with its rank; the current one has 0.
    fn holders(&self, path: &str, hash: Hash) -> impl Iterator<Item = (usize, &Snapshot<'a>)> {
        let history = self.inputs.history;
        let load = || {
            let lasts = |&index: &usize| {
                let anchor = history.anchor_at(index);
                !anchor.is_step() || anchor.label.extras(KEEP).next().is_some()
            };
            let newest = (0..history.records.len()).rev().take(MOST_SEARCHED).filter(lasts);
            let indices = history.current.into_iter().chain(newest);
            let nothing = || Snapshot::empty(&*history.objects, Default::default());
            indices
                .map(|index| history.snapshot_at(Some(index)).unwrap_or_else(|_| nothing()))
                .collect()
        };
        self.holders.get_or_init(load).iter().enumerate().filter(move |(_, files)| {
            files.get(path).is_ok_and(|held| leaf(held).is_some_and(|held| held.hash == hash))
        })
    }

    /// Whether there is a file at `path` that no restore wrote and no anchor has.
    fn has_own_work(&self, path: &str) -> Result<bool> {
        let is_known = |hash: Hash| {
            self.loans.get(path).into_iter().flatten().any(|loan| loan.lent == Some(hash))
                || self.holders(path, hash).next().is_some()
        };
        Ok(self.inputs.disk.file_hash(path)?.is_some_and(|hash| !hash.is_some_and(is_known)))
    }

    /// Whether the file at `path` is one that some anchor covered.
    fn has_leftover(&self, path: &str) -> Result<bool> {
        let is_covered =
            |hash| self.holders(path, hash).any(|(_, it)| !it.meta.was_uncovered(path));
        Ok(self.inputs.disk.file_hash(path)?.flatten().is_some_and(is_covered))
    }
}
