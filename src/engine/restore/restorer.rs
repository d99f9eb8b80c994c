//! The order of a restore, and finishing one that was cut short.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};

use super::stage::Staging;
use crate::base::fail_point;
use crate::engine::history::HistoryEditor;
use crate::engine::project::Project;
use crate::engine::query::plan_restore;
use crate::engine::seal::{ScanWriter, seal, seal_tree};
use crate::engine::store::{Damaged, LockedStore, edit_overrides, load_overrides, state_files};
use crate::engine::worktree::{Dirty, Scanner, keep_ignoring_what_was_left_out, set_exceptions};
use crate::model::Unreadable;
use crate::model::anchors::{Anchor, AnchorId, History, Label};
use crate::model::coverage::{Exceptions, Loan};
use crate::model::files::{Change, leaf};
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
    /// The anchor that a revert sealed.
    pub sealed: Option<Anchor>,
}

/// All that is needed to finish a restore, saved before the first file is touched.
#[derive(Serialize, Deserialize)]
struct Intent {
    changes: Vec<Change>,
    /// The modes of read-only folders that are opened for the time being.
    opened: Vec<(String, u32)>,
    #[serde(alias = "lingering")]
    exceptions: Exceptions,
    /// For each path, the `since` from which its loans end once it is restored.
    #[serde(default)]
    settled: BTreeMap<String, u64>,
    arrive_at: Option<AnchorId>,
    seal_as: Option<Label>,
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
            Goal::Revert(revert) => format!("Before revert of {}", revert.subject),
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
            Goal::Revert(revert) if !revert.markers && !planned.plan.conflicts.is_empty() => true,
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

        let Planned { plan, exceptions, merged, loan_changes, .. } = planned;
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
            Goal::Revert(revert) => seal_as = Some(revert.label.clone()),
        }

        for bytes in merged.values() {
            self.store.objects.put_blob(bytes)?;
        }
        let staging = self.staging();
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
            exceptions,
            settled: loan_changes
                .settled
                .into_iter()
                .filter(|(path, _)| !unstaged.contains(path))
                .collect(),
            arrive_at,
            seal_as,
        };
        self.store.dir.state_file(state_files::INTENT).save(&intent)?;
        fail_point::pass("intended");

        let mut outcome = self.carry_out(intent).context("The files were changed, but that could not be recorded; the next command that writes does it")?;
        outcome.plan.left_alone.extend(left_alone);
        outcome.plan.left_alone.sort_by(|a, b| a.path.cmp(&b.path));
        (outcome.plan.conflicts, outcome.plan.outdated) = (plan.conflicts, plan.outdated);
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
        let adjust =
            |unsealed: &mut Unsealed| unsealed.treat_as_ignored(&planned.forced, &must_hold);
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
        let tree = files.write_on(editor.history, base, &label)?;
        let safety = seal_tree(editor, project, tree, label.clone())?;
        match first_unheld(editor.history) {
            Ok(None) => return Ok(safety),
            Err(error) if !error.is::<Unreadable>() => return Err(error),
            _ => {}
        }
        let safety = seal_tree(editor, project, files.write_afresh()?, label.clone())?.or(safety);
        first_unheld(editor.history)?.map_or(Ok(safety), |path| bail!("No anchor holds {path}"))
    }

    fn editor(&mut self) -> HistoryEditor<'_> {
        HistoryEditor::new(self.project, self.history, self.store)
    }

    fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        let project = self.project;
        seal(&mut self.editor(), project, label)
    }

    fn staging(&self) -> Staging<'_> {
        Staging {
            root: self.project.root(),
            folder: self.store.dir.own(state_files::STAGING),
            objects: &self.store.objects,
            abilities: self.store.abilities,
            progress: &self.project.progress,
        }
    }

    fn carry_out(&mut self, intent: Intent) -> Result<Outcome> {
        let plan = self.staging().swap_in(&intent.changes, &intent.opened)?;
        fail_point::pass("swapped");
        self.project.regain_footing();
        edit_overrides(self.store, self.history, |overrides| {
            let failed: HashSet<_> = plan.left_alone.iter().map(|it| it.path.as_str()).collect();
            overrides.end_loans(|path, loan| {
                intent.settled.get(path).is_some_and(|&from| loan.since >= from)
                    && !failed.contains(path)
            });
            set_exceptions(self.project, overrides, intent.exceptions)
        })?;
        if let Some(index) = intent
            .arrive_at
            .and_then(|id| self.history.position(id))
            .filter(|&index| Some(index) != self.history.current)
        {
            self.editor().move_to(index)?;
        }
        self.store.read_the_clock()?;
        let sealed = intent.seal_as.map_or(Ok(None), |label| self.seal(label))?;
        self.end_intent()?;
        Ok(Outcome { plan, sealed, ..Outcome::default() })
    }

    /// A file that came out of the project and could not go back may be the only copy of a save.
    fn end_intent(&mut self) -> Result<()> {
        let (staging, aside) = (self.staging(), self.store.dir.own(state_files::SET_ASIDE));
        if staging.set_aside(&aside)? {
            self.store.notices.leave(format!(
                "A restore that went wrong left files that no anchor holds. They are in {}",
                aside.display()
            ))?;
        }
        self.store.dir.state_file(state_files::INTENT).remove()?;
        let trash = self.store.dir.own(state_files::TRASH);
        let is_deferred = staging.spent().is_dir()
            && fs::create_dir_all(&trash).is_ok()
            && fs::rename(staging.spent(), trash.join(uuid::Uuid::new_v4().to_string())).is_ok();
        staging.clear()?;
        self.store.is_upkeep_due.update(|was_due| was_due || is_deferred);
        Ok(())
    }

    /// Finishes a restore that was cut short. A path that has been edited since stays as it is.
    pub fn resume(&mut self) -> Result<Option<Outcome>> {
        let intent: Intent = match self.store.dir.state_file(state_files::INTENT).load() {
            Err(error) if error.is::<Damaged>() => return self.give_up().map(|()| None),
            Err(error) => return Err(error),
            Ok(None) => return Ok(None),
            Ok(Some(intent)) => intent,
        };
        let finish = |restorer: &mut Self| {
            restorer.staging().renew(&intent.changes)?;
            restorer.carry_out(intent)
        };
        finish(self).context("An interrupted timetravel could not be finished").map(Some)
    }

    /// Nobody knows any more what it was to do, so whatever it has done is sealed as such.
    fn give_up(&mut self) -> Result<()> {
        let advice = self
            .history
            .current()
            .map(|id| format!("`fp timetravel {id}` goes back to before it."));
        self.store.notices.tell_of_damage(state_files::INTENT, &advice.unwrap_or_default())?;
        let overrides = load_overrides(&self.store.dir, self.history)?;
        keep_ignoring_what_was_left_out(self.project, self.history, self.store, overrides)?;
        self.seal(Label::human("Found after an interrupted timetravel"))?;
        self.end_intent()
    }
}
