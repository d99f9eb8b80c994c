//! The guarded restore: the only code that writes to a user's project.
//!
//! Plan the [`wish`] against the disk ([`plan`]); seal what is unsealed; read back every byte that will be
//! replaced and stage what replaces it ([`stage`]); record the intent; swap the files in and
//! verify them ([`swap`]). If that is cut short, the next writer finishes it from the intent.

mod plan;
mod stage;
mod swap;
mod trail;
mod wish;

use std::collections::HashSet;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::plan::{LeftAlone, Plan, Planned};
use self::stage::Staging;
pub use self::trail::{Pinned, TRAIL};
pub use self::wish::{Wish, gitignores};
use super::anchor::{Anchor, AnchorId, Label};
use super::coverage::{Lingering, Rules};
use super::node::{Change, leaf};
use super::path::PathFilter;
use super::reader::Reader;
use super::revert::Revert;
use super::unsealed::Unsealed;
use super::writer::Writer;
use super::{disk, fail_point};

const INTENT: &str = "intent";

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
    lingering: Lingering,
    arrive_at: Option<AnchorId>,
    seal_as: Option<Label>,
}

impl Reader {
    /// What [`Writer::restore`] would do now.
    pub fn preview(&self, goal: &Goal) -> Result<Plan> {
        Ok(self.plan(goal, &Pinned::new())?.plan)
    }

    /// Whether a restore is under way, or was cut short and waits for the next writer.
    pub fn is_mid_restore(&self) -> bool {
        self.store.as_ref().is_some_and(|store| store.side_file(INTENT).exists())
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
        let planned = self.plan(goal, &Pinned::new())?;
        accept(&planned.plan)?;
        self.restore_planned(goal, planned, Label::human(title))
    }

    /// Unsealed changes are saved under `safety`, which may be a step's label.
    pub(super) fn restore_planned(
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
        let start = self.current();
        let safety = self
            .save_what_is_replaced(&planned, safety)
            .context("The present files could not be saved, so nothing was changed")?;
        let origin = self.current();
        fail_point::pass("saved");

        let Planned { plan, lingering, merged, trail, found, .. } = planned;
        let (mut arrive_at, mut seal_as) = (None, None);
        match goal {
            Goal::Travel(id) => {
                let index = self.index_of(*id)?;
                if self.history.records[index].is_step {
                    self.promote(index)?;
                }
                self.extend_trail(trail, found, start, *id)?;
                arrive_at = Some(*id);
            }
            Goal::Paths(..) => {}
            Goal::Revert(revert) => seal_as = Some(revert.label.clone()),
        }

        for bytes in merged.values() {
            self.objects.put_blob(bytes)?;
        }
        let staging = self.staging();
        staging.clear()?;
        let mut left_alone = plan.left_alone;
        let changes = staging.stage(plan.changes, &mut left_alone)?;
        let intent = Intent {
            opened: staging.read_only_folders(&changes),
            changes,
            lingering,
            arrive_at,
            seal_as,
        };
        self.dir.side_file(INTENT).save_durably(&intent)?;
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
        let at_risk: Vec<_> =
            replaced.filter(|(path, _)| !planned.left_on_trail.contains(*path)).collect();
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
        let mut safety = self.seal_survey(&planned.survey, label.clone(), &adjust)?;
        if holds_all(self).is_err() {
            safety = self.seal_afresh(&planned.survey, label.clone(), &adjust)?.or(safety);
            holds_all(self)?;
        }
        Ok(safety)
    }

    fn staging(&self) -> Staging<'_> {
        Staging {
            root: self.project.root(),
            folder: self.dir.own("staging"),
            objects: &self.objects,
            abilities: self.dir.abilities(),
            progress: &self.project.progress,
        }
    }

    fn carry_out(&mut self, intent: Intent) -> Result<Outcome> {
        let plan = self.staging().swap_in(&intent.changes, &intent.opened);
        fail_point::pass("swapped");
        self.project.regain_footing();
        intent.lingering.save(&self.dir, || Rules::load(&self.project))?;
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
        self.dir.side_file(INTENT).remove()?;
        disk::sync(&self.dir.own(""))?;
        self.staging().clear()?;
        Ok(Outcome { plan, sealed, ..Outcome::default() })
    }

    /// Finishes a restore that was cut short. A path that has been edited since stays as it is.
    pub(super) fn settle_restore(&mut self) -> Result<()> {
        let file = self.dir.side_file(INTENT);
        let Some(intent) = file.load::<Intent>() else { return file.remove() };
        self.staging().renew(&intent.changes);
        self.settled = Some(
            self.carry_out(intent).context("An interrupted timetravel could not be finished")?,
        );
        Ok(())
    }
}
