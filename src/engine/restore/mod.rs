//! The guarded restore: the only code that writes to a user's project.
//!
//! Plan the [`wanted`] against the disk ([`plan`]); seal what is unsealed; read back every byte that will be
//! replaced and stage what replaces it ([`stage`]); record the intent; swap the files in and
//! verify them ([`swap`]). If that is cut short, the next writer finishes it from the intent.

mod bisect;
mod stage;
mod swap;

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::bisect::{BisectRunning, Bisection};
use self::stage::Staging;
use super::query::Revert;
use super::reader::Reader;
use super::store::{Damaged, state_files};
use super::writer::Writer;
use crate::base::fail_point;
use crate::model::coverage::{Exceptions, Loan, Rules};
use crate::model::restore::{Plan, Planned};
use crate::model::{Anchor, AnchorId, Change, Label, PathFilter, Unsealed, leaf};

#[derive(Clone, Debug)]
pub enum Goal {
    /// Put all files back, and be on that anchor.
    Travel(AnchorId),
    /// Put some files back, as an ordinary edit.
    Paths(AnchorId, PathFilter),
    /// Take turns back, and seal the result.
    Revert(Box<Revert>),
}

impl Goal {
    /// With no path named, all files go back.
    pub fn timetravel(id: AnchorId, paths: PathFilter) -> Self {
        if paths.is_everything() { Self::Travel(id) } else { Self::Paths(id, paths) }
    }
}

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
    /// As in [`loans::Terms`].
    #[serde(default)]
    settled: BTreeMap<String, u64>,
    arrive_at: Option<AnchorId>,
    seal_as: Option<Label>,
}

impl Reader {
    /// What [`Writer::restore`] would do now.
    pub fn preview(&self, goal: &Goal) -> Result<Plan> {
        Ok(self.plan(goal, None)?.plan)
    }

    /// Whether a restore is under way, or was cut short and waits for the next writer.
    pub fn is_mid_restore(&self) -> Result<bool> {
        self.store
            .as_ref()
            .map_or(Ok(false), |store| store.state_file(state_files::INTENT).exists())
    }
}

impl Writer {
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
        let planned = self.plan(goal, None)?;
        accept(&planned.plan)?;
        self.restore_planned(goal, planned, Label::human(title))
    }

    /// Unsealed changes are saved under `safety`, which may be a step's label.
    pub fn restore_planned(
        &mut self,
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
            .save_what_is_replaced(&planned, safety)
            .context("The present files could not be saved, so nothing was changed")?;
        let origin = self.current();
        fail_point::pass("saved");

        let Planned { plan, exceptions, merged, loan_changes, .. } = planned;
        let (mut arrive_at, mut seal_as) = (None, None);
        match goal {
            Goal::Travel(id) => {
                let index = self.index_of(*id)?;
                if self.history.records[index].is_step {
                    self.promote(index)?;
                }
                arrive_at = Some(*id);
            }
            Goal::Paths(..) => {}
            Goal::Revert(revert) => seal_as = Some(revert.label.clone()),
        }

        for bytes in merged.values() {
            self.objects.put_blob(bytes)?;
        }
        let staging = self.staging()?;
        staging.clear()?;
        let mut left_alone = plan.left_alone;
        let changes = staging.stage(plan.changes, &mut left_alone)?;
        self.sync_objects()?;
        let since = self.history.next_order;
        self.edit_overrides(|overrides| {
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
        self.dir.state_file(state_files::INTENT).save(&intent)?;
        fail_point::pass("intended");

        let mut outcome = self.carry_out(intent).context("The files were changed, but that could not be recorded; the next command that writes does it")?;
        outcome.plan.left_alone.extend(left_alone);
        outcome.plan.left_alone.sort_by(|a, b| a.path.cmp(&b.path));
        (outcome.plan.conflicts, outcome.plan.outdated) = (plan.conflicts, plan.outdated);
        Ok(Outcome { safety, origin, ..outcome })
    }

    /// Seals what is unsealed, and makes sure that an anchor holds each file that will be replaced.
    fn save_what_is_replaced(&mut self, planned: &Planned, label: Label) -> Result<Option<Anchor>> {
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
        };
        let holds_all = |writer: &Self| {
            let holder = writer.snapshot_at(writer.base_for(&label))?;
            for &(path, node) in &at_risk {
                ensure!(
                    holder.get(path)?.is_some_and(|held| held.hash == node.hash),
                    "No anchor holds {path}"
                );
            }
            Ok(())
        };
        let mut safety = self.seal_survey(&planned.scan, label.clone(), &adjust)?;
        if holds_all(self).is_err() {
            safety = self.seal_afresh(&planned.scan, label.clone(), &adjust)?.or(safety);
            holds_all(self)?;
        }
        Ok(safety)
    }

    fn staging(&self) -> Result<Staging<'_>> {
        Ok(Staging {
            root: self.project.root(),
            folder: self.dir.own(state_files::STAGING),
            objects: &self.objects,
            abilities: self.dir.abilities()?,
            progress: &self.project.progress,
        })
    }

    fn carry_out(&mut self, intent: Intent) -> Result<Outcome> {
        let plan = self.staging()?.swap_in(&intent.changes, &intent.opened)?;
        fail_point::pass("swapped");
        self.project.regain_footing();
        self.edit_overrides(|overrides| {
            let failed: HashSet<_> = plan.left_alone.iter().map(|it| it.path.as_str()).collect();
            overrides.end_loans(|path, loan| {
                intent.settled.get(path).is_some_and(|&from| loan.since >= from)
                    && !failed.contains(path)
            });
            overrides.except(intent.exceptions, || Rules::load(&self.project))
        })?;
        if let Some(index) = intent
            .arrive_at
            .and_then(|id| self.history.position(id))
            .filter(|&index| Some(index) != self.history.current)
        {
            self.reader.history.current = Some(index);
            self.publish()?;
        }
        self.read_the_clock()?;
        let sealed = intent.seal_as.map_or(Ok(None), |label| self.seal(label))?;
        self.end_intent()?;
        Ok(Outcome { plan, sealed, ..Outcome::default() })
    }

    /// A file that came out of the project and could not go back may be the only copy of a save.
    fn end_intent(&mut self) -> Result<()> {
        let (staging, aside) = (self.staging()?, self.dir.own(state_files::SET_ASIDE));
        if staging.set_aside(&aside)? {
            self.leave_notice(format!(
                "A restore that went wrong left files that no anchor holds. They are in {}",
                aside.display()
            ))?;
        }
        self.dir.state_file(state_files::INTENT).remove()?;
        let trash = self.dir.own(state_files::TRASH);
        let is_deferred = staging.spent().is_dir()
            && fs::create_dir_all(&trash).is_ok()
            && fs::rename(staging.spent(), trash.join(uuid::Uuid::new_v4().to_string())).is_ok();
        staging.clear()?;
        self.upkeep_is_due |= is_deferred;
        Ok(())
    }

    /// Finishes a restore that was cut short. A path that has been edited since stays as it is.
    pub fn settle_restore(&mut self) -> Result<()> {
        let intent: Intent = match self.dir.state_file(state_files::INTENT).load() {
            Err(error) if error.is::<Damaged>() => return self.give_up_restore(),
            Err(error) => return Err(error),
            Ok(None) => return Ok(()),
            Ok(Some(intent)) => intent,
        };
        let finish = |writer: &mut Self| {
            writer.staging()?.renew(&intent.changes)?;
            writer.carry_out(intent)
        };
        self.settled =
            Some(finish(self).context("An interrupted timetravel could not be finished")?);
        Ok(())
    }

    /// Nobody knows any more what it was to do, so whatever it has done is sealed as such.
    fn give_up_restore(&mut self) -> Result<()> {
        let advice =
            self.current().map(|id| format!("`fp timetravel {id}` goes back to before it."));
        self.tell_of_damage(state_files::INTENT, &advice.unwrap_or_default())?;
        self.keep_ignoring_what_was_left_out(self.overrides()?)?;
        self.seal(Label::human("Found after an interrupted timetravel"))?;
        self.end_intent()
    }
}
