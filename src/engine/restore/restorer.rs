//! The order of a restore, up to the moment at which it is bound to happen.

use std::collections::HashSet;

use anyhow::{Context as _, Result, bail};

use super::intent::{Intent, Source};
use crate::base::fail_point;
use crate::engine::history::HistoryEditor;
use crate::engine::project::Project;
use crate::engine::query::plan_restore;
use crate::engine::seal::{ScanWriter, seal, seal_tree};
use crate::engine::store::{LockedStore, edit_overrides};
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::Unreadable;
use crate::model::anchors::{Anchor, AnchorId, History, Label};
use crate::model::coverage::Loan;
use crate::model::files::leaf;
use crate::model::restore::{BisectStart, Goal, Plan, Planned};
use crate::model::scan::Unsealed;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The changes that were made, and the paths that were left alone.
    pub plan: Plan,
    /// What holds the changes that were unsealed.
    pub safety: Option<Anchor>,
    /// Travelling here takes the restore back.
    pub origin: Option<AnchorId>,
    /// The anchor that a revert or an apply sealed.
    pub sealed: Option<Anchor>,
    /// Whether it was part of a `fp recover`.
    pub is_recovery: bool,
}

pub struct Restorer<'a> {
    pub project: &'a Project,
    pub history: &'a mut History,
    pub store: &'a LockedStore,
}

impl<'a> Restorer<'a> {
    /// Fails only before the project is touched. A path that cannot be restored is named in the
    /// outcome; a conflict leaves everything as it is. `accept` sees the very plan that is then
    /// carried out, and can refuse it.
    pub fn restore(
        &mut self,
        goal: &Goal,
        accept: impl FnOnce(&Plan) -> Result<()>,
    ) -> Result<Outcome> {
        let title = match goal {
            Goal::Travel(id) | Goal::Paths(id, _) => format!("Before timetravel to {id}"),
            Goal::Replay(it) => format!("Before {} of {}", it.direction.verb(), it.subject),
        };
        let (scanner, planned) = self.plan(goal, None)?;
        accept(&planned.plan)?;
        self.restore_planned(&scanner, goal, planned, Label::human(title))
    }

    /// As a preview, but its scan stores what it reads.
    pub(super) fn plan(
        &self,
        goal: &Goal,
        bisect: Option<&BisectStart>,
    ) -> Result<(Scanner<'a>, Planned)> {
        let (history, scanner) = (&*self.history, Scanner::new(self.project)?);
        let base = history.snapshot_at(history.current).ok();
        let scan = scanner.scan_into(self.store, history, base.as_ref(), Dirty::Everything)?;
        let planned = plan_restore(&scanner, history, scan, goal, bisect)?;
        Ok((scanner, planned))
    }

    /// Unsealed changes are saved under `safety`, which may be a step's label.
    pub(super) fn restore_planned(
        &mut self,
        scanner: &Scanner<'_>,
        goal: &Goal,
        planned: Planned,
        safety: Label,
    ) -> Result<Outcome> {
        let stops_here = match goal {
            Goal::Travel(_) => false,
            Goal::Replay(replay) if !replay.markers && !planned.plan.conflicts.is_empty() => true,
            _ => planned.plan.changes.is_empty(),
        };
        if stops_here {
            return Ok(Outcome {
                plan: Plan { changes: Vec::new(), ..planned.plan },
                ..Outcome::default()
            });
        }
        fail_point::pass("planned");
        let safety = self
            .save_what_is_replaced(scanner, &planned, safety)
            .context("The present files could not be saved, so nothing was changed")?;
        let origin = self.history.current();
        fail_point::pass("saved");

        let Planned { plan, exceptions, loan_changes, .. } = planned;
        let (mut arrive_at, mut seal_as) = (None, None);
        match goal {
            Goal::Travel(id) => {
                let index = self.history.index_of(*id)?;
                if self.history.records[index].is_step {
                    self.editor().promote(index)?;
                }
                arrive_at = Some(*id);
            }
            Goal::Paths(..) => {}
            Goal::Replay(replay) => seal_as = Some(replay.result_label()),
        }

        let written = plan.changes.iter().filter_map(|change| leaf(change.after));
        for bytes in written.filter_map(|node| self.history.derived_bytes(node.hash)) {
            self.store.objects.put_blob(&bytes)?;
        }
        let staging = self.staging(None);
        staging.clear()?;
        let mut left_alone = plan.left_alone;
        let changes = staging.stage(plan.changes, &mut left_alone)?;
        self.store.sync_objects()?;
        let since = self.history.next_order;
        edit_overrides(self.store, self.history, |overrides| {
            overrides.end_loans(|path, _| loan_changes.voided.contains(path));
            for (path, loan) in loan_changes.borrowed {
                overrides.lend(path, Loan { since, ..loan });
            }
            Ok(())
        })?;
        let unstaged: HashSet<_> =
            left_alone.iter().filter(|it| it.failed).map(|it| &it.path).collect();
        let intent = Intent {
            opened: staging.read_only_folders(&changes),
            changes,
            source: Source::Store,
            is_recovery: false,
            exceptions: Some(exceptions),
            settled: loan_changes
                .settled
                .into_iter()
                .filter(|(path, _)| !unstaged.contains(path))
                .collect(),
            arrive_at,
            seal_as,
        };
        let mut outcome = self.commit_to(intent, staging.secured, left_alone)?;
        (outcome.plan.conflicts, outcome.plan.outdated) = (plan.conflicts, plan.outdated);
        (outcome.plan.brought, outcome.plan.mixed) = (plan.brought, plan.mixed);
        Ok(Outcome { safety, origin, ..outcome })
    }

    /// Seals what is unsealed, and makes sure that an anchor holds each file that will be replaced.
    fn save_what_is_replaced(
        &mut self,
        scanner: &Scanner<'_>,
        planned: &Planned,
        label: Label,
    ) -> Result<Option<Anchor>> {
        let replaced = planned
            .plan
            .changes
            .iter()
            .filter_map(|change| Some((change.path.as_str(), leaf(change.before)?)));
        let at_risk: Vec<_> = replaced
            .filter(|(path, _)| !planned.loan_changes.held_already.contains(*path))
            .collect();
        let must_hold: HashSet<_> = at_risk.iter().map(|&(path, _)| path).collect();
        let adjust = |unsealed: &mut Unsealed| {
            unsealed.treat_as_ignored(&planned.forced, &must_hold);
            Ok(())
        };
        let first_unheld = |history: &History| {
            let holder = history.snapshot_at(history.base_for(&label))?;
            for &(path, node) in &at_risk {
                if holder.get(path)?.is_none_or(|held| held.hash != node.hash) {
                    return Ok(Some(path));
                }
            }
            anyhow::Ok(None)
        };
        let (project, editor) = (self.project, &mut self.editor());
        let files =
            ScanWriter { store: editor.store, scanner, scan: &planned.scan, adjust: &adjust };
        let base = editor.history.snapshot_at(editor.history.base_for(&label));
        let tree = files.write_on(editor.history, base, &label)?.tree();
        let safety = seal_tree(editor, project, tree, label.clone())?;
        match first_unheld(editor.history) {
            Ok(None) => return Ok(safety),
            Err(error) if !error.is::<Unreadable>() => return Err(error),
            _ => {}
        }
        let safety =
            seal_tree(editor, project, files.write_afresh()?.tree(), label.clone())?.or(safety);
        first_unheld(editor.history)?.map_or(Ok(safety), |path| bail!("No anchor holds {path}"))
    }

    pub(super) fn editor(&mut self) -> HistoryEditor<'_> {
        HistoryEditor::new(self.project, self.history, self.store)
    }

    pub(super) fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        let project = self.project;
        seal(&mut self.editor(), project, label)
    }
}
