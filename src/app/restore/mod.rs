//! Timetravel, revert and apply: the preview, and doing it.
//!
//! A restore begins by sealing the turns that it overrules, and `@` means the last of those. The
//! preview seals none, and reckons with them as [`Pending`] anchors.

mod hunks;
mod report;
mod warnings;

use anyhow::Result;
use serde_json::{Value, json};

pub use self::hunks::{HunkReport, TurnHunks};
pub use self::report::RestoreReport;
use super::anchors::{AnchorReport, TypedTurns};
use super::chat::Conversation;
use super::confirm::{Consent, Destructive};
use super::writing::{Listener, write};
use super::{confirm, turns};
use crate::engine::query::{has_unsealed_after, preview};
use crate::engine::{Project, Reader, Writer};
use crate::model::anchors::{AnchorRef, Label, Pending, resolve};
use crate::model::diff::hunks::Picks;
use crate::model::files::{Change, Node, PathFilter};
use crate::model::restore::{Direction, Goal, Plan, Replay};

/// Anchors and sessions are as they were typed.
pub enum RestoreRequest {
    Timetravel {
        anchor: String,
        paths: PathFilter,
        /// Whether the conversation is taken along.
        chat: bool,
    },
    Replay(Box<ReplayRequest>),
}

/// A revert or an apply.
pub struct ReplayRequest {
    pub direction: Direction,
    pub turns: TypedTurns,
    pub paths: PathFilter,
    /// `None` for every hunk.
    pub picks: Option<Picks>,
    pub markers: bool,
    /// Who seals the result; the title is filled in.
    pub by: Label,
}

impl ReplayRequest {
    /// The `picks` for these ids; without any, for every hunk.
    pub fn whole_hunks(ids: Vec<String>) -> Option<Picks> {
        (!ids.is_empty()).then(|| ids.into_iter().map(|id| (id, None)).collect())
    }

    fn replay(&self, reader: &Reader, pending: &[Pending]) -> Result<Replay> {
        let (history, direction) = (&reader.history, self.direction);
        let replay = match &self.turns {
            TypedTurns::Anchor(typed) => {
                Replay::of_turn(direction, history, pending, reader.resolve_after(pending, typed)?)?
            }
            TypedTurns::Session(typed) => Replay::of_session(direction, history, pending, typed)?,
        };
        let sides: Vec<_> = replay.changes().map(|it| it.sides(history)).collect::<Result<_>>()?;
        Ok(Replay {
            paths: resolve::names_in(history, sides.concat(), self.paths.clone()),
            picks: self.picks.clone(),
            markers: self.markers,
            label: Label { title: replay.label.title.clone(), ..self.by.clone() },
            ..replay
        })
    }

    /// All that there is to pick from.
    pub fn hunks(&self, project: &Project, listener: &mut dyn Listener) -> Result<TurnHunks> {
        look(project, listener, |reader, pending| {
            TurnHunks::of(reader.differ(), &self.replay(reader, pending)?)
        })
    }
}

/// Shows `work` the history and the anchors that a restore would seal first. Takes the lock only
/// if there is a turn to reckon with.
fn look<T>(
    project: &Project,
    listener: &mut dyn Listener,
    work: impl FnOnce(&Reader, &[Pending]) -> Result<T>,
) -> Result<T> {
    if turns::has_stale(project) || !turns::in_the_way(project).is_empty() {
        return look_under_lock(project, listener, work);
    }
    work(&Reader::open(project)?, &[])
}

fn look_under_lock<T>(
    project: &Project,
    listener: &mut dyn Listener,
    work: impl FnOnce(&Reader, &[Pending]) -> Result<T>,
) -> Result<T> {
    write(project, listener, |writer| {
        work(writer, &turns::pending(&writer.store, writer.differ())?)
    })
}

impl RestoreRequest {
    /// With the pending anchor that it is about, if any; for its files, a step stands in.
    fn goal(&self, reader: &Reader, pending: &[Pending]) -> Result<(Goal, Option<Pending>)> {
        match self {
            Self::Timetravel { anchor, paths, .. } => {
                let (id, target) = match reader.resolve_after(pending, anchor)? {
                    AnchorRef::Sealed(id) => (id, None),
                    AnchorRef::Pending(at) => {
                        (pending[at].step.unwrap_or(pending[at].base), Some(pending[at].clone()))
                    }
                };
                let held = pending.iter().filter_map(|pending| pending.step).chain([id]);
                Ok((
                    Goal::timetravel(id, resolve::names_in(&reader.history, held, paths.clone())),
                    target,
                ))
            }
            Self::Replay(request) => {
                let replay = request.replay(reader, pending)?;
                let target = replay.pending.first().cloned();
                Ok((Goal::Replay(Box::new(replay)), target))
            }
        }
    }

    fn takes_chat(&self) -> bool {
        matches!(self, Self::Timetravel { chat: true, .. })
    }

    /// Binds the goal, and every byte and mode that the plan would replace or write.
    fn digest(&self, project: &Project, goal: &Goal, plan: &Plan) -> Result<String> {
        let goal = match goal {
            Goal::Travel(id) => json!(["travel", id, self.takes_chat()]),
            Goal::Paths(id, paths) => json!(["paths", id, paths.paths()]),
            Goal::Replay(replay) => {
                let Replay { direction, pending, turns, paths, picks, markers, .. } = &**replay;
                let pending: Vec<_> = pending.iter().map(|it| &it.anchor.label.turn).collect();
                json!([direction.verb(), pending, turns, paths.paths(), picks, markers])
            }
        };
        let changes: Vec<_> = plan.changes.iter().map(effect).collect();
        confirm::digest(project, &(goal, changes, &plan.conflicts))
    }

    pub(super) fn foresee(
        &self,
        reader: &Reader,
        pending: &[Pending],
    ) -> Result<(RestoreReport, Plan)> {
        let (goal, target) = self.goal(reader, pending)?;
        let is_on_disk = target.as_ref().is_some_and(|target| target.step.is_none());
        let mut plan = match goal {
            Goal::Travel(_) | Goal::Paths(..) if is_on_disk => Plan::default(),
            _ => preview(&reader.project, &reader.history, &goal)?,
        };
        if !pending.is_empty() {
            plan.has_unsealed = has_unsealed_after(reader.differ(), pending)?;
        }
        let anchor = match &target {
            Some(target) => target.anchor.clone(),
            None => reader.history.anchor(report::target_of(&goal))?,
        };
        let chat = self.takes_chat().then(|| Conversation::of(reader, anchor.clone()));
        let target = match target {
            Some(target) => AnchorReport::pending(&reader.history, &target, pending)?,
            None => {
                let sealed = AnchorReport::of(&reader.history, anchor.id)?;
                AnchorReport { current: sealed.current && pending.is_empty(), ..sealed }
            }
        };
        let report = RestoreReport {
            digest: Some(self.digest(&reader.project, &goal, &plan)?),
            chat: chat.transpose()?.map(|chat| chat.preview()),
            ..RestoreReport::new(reader, goal, target, plan.clone())?
        };
        Ok((report, plan))
    }

    /// As [`Destructive::preview`], but it takes the lock only if there is a turn to reckon with.
    pub fn dry_run(&self, project: &Project, listener: &mut dyn Listener) -> Result<RestoreReport> {
        look(project, listener, |reader, pending| Ok(self.foresee(reader, pending)?.0))
    }

    /// A preview with the hunks of its turns, for a program to pick from.
    pub fn with_hunks(
        &self,
        preview: RestoreReport,
        project: &Project,
        listener: &mut dyn Listener,
    ) -> Result<RestoreReport> {
        let Self::Replay(request) = self else { return Ok(preview) };
        let hunks = look(project, listener, |reader, pending| {
            HunkReport::list(reader.differ(), &request.replay(reader, pending)?)
        })?;
        Ok(RestoreReport { hunks: Some(hunks), ..preview })
    }

    /// As [`Destructive::apply`], for a speedster inside its turn: what was unsealed is known to be its
    /// own, so `signer` gets the safety anchor.
    pub fn apply_in_turn(
        &self,
        project: &Project,
        consent: &Consent,
        signer: Label,
        listener: &mut dyn Listener,
    ) -> Result<RestoreReport> {
        write(project, listener, |writer| {
            let report = self.apply_under(writer, consent)?;
            // The files are restored, and that must be reported whatever becomes of this.
            if let Some(safety) =
                report.safety_anchor.as_ref().and_then(|id| writer.resolve(id).ok())
            {
                let sign = |label: &mut Label| {
                    (label.speedster, label.session) = (signer.speedster, signer.session)
                };
                writer.editor().relabel(safety, sign).ok();
            }
            Ok(report)
        })
    }

    pub(super) fn apply_under(
        &self,
        writer: &mut Writer,
        consent: &Consent,
    ) -> Result<RestoreReport> {
        let project = writer.project.clone();
        consent.overruled.check(&project)?;
        let mut foreseen = None;
        if !turns::try_in_the_way(&project)?.is_empty() {
            // Whatever would refuse the restore must do so before a turn is closed for it.
            let (report, plan) =
                self.foresee(writer, &turns::pending(&writer.store, writer.differ())?)?;
            consent.check(|| Ok(report.digest.clone().unwrap_or_default()))?;
            // With `--markers` too, conflicts that leave nothing to write stop a revert.
            if report.is_blocked() || !plan.conflicts.is_empty() && plan.changes.is_empty() {
                return Ok(report);
            }
            foreseen = Some(plan).filter(|_| consent.digest.is_some());
        }
        turns::close_others(writer)?;

        let (goal, _) = self.goal(writer, &[])?;
        let target = writer.history.anchor(report::target_of(&goal))?;
        let was_step = target.is_step();
        let conversation =
            self.takes_chat().then(|| Conversation::of(writer, target)).transpose()?;
        let mut chat = None;
        let outcome = writer.restorer().restore(&goal, |plan| {
            match &foreseen {
                Some(foreseen) if !is_as_foreseen(plan, foreseen) => return Err(confirm::stale()),
                Some(_) => {}
                None => consent.check(|| self.digest(&project, &goal, plan))?,
            }
            // The conversation goes first: if it cannot be forked, no file changes.
            chat = conversation.as_ref().map(Conversation::fork).transpose()?;
            Ok(())
        })?;
        let has_moved = outcome.origin.is_some();
        let report = RestoreReport::done(writer, goal, outcome, was_step)?;
        // The files are restored, and that must be reported whatever becomes of these.
        if has_moved {
            turns::note_restore(&writer.store, report.changes.iter().map(|it| it.path.as_str()))
                .ok();
        }
        if let Some((conversation, chat)) = conversation.zip(chat.as_ref()) {
            conversation.note_fork(&writer.store, chat).ok();
        }
        Ok(RestoreReport { chat, ..report })
    }
}

impl Destructive for RestoreRequest {
    type Report = RestoreReport;
    const CHANGED: &str = "The files changed meanwhile, so nothing was done yet.";

    fn preview(&self, project: &Project, listener: &mut dyn Listener) -> Result<RestoreReport> {
        look_under_lock(project, listener, |reader, pending| Ok(self.foresee(reader, pending)?.0))
    }

    fn apply(
        &self,
        project: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<RestoreReport> {
        write(project, listener, |writer| self.apply_under(writer, consent))
    }
}

/// A change, less the hashes of folders, which cover files that the plan may not touch.
fn effect(change: &Change) -> [Value; 3] {
    let side = |node: Node| (node.kind, node.mode, (!node.is_folder()).then_some(node.hash));
    [json!(change.path), json!(change.before.map(side)), json!(change.after.map(side))]
}

/// Whether sealing the pending anchors has left the plan as it was. Only conflict markers may
/// differ, since they name a turn by the id that it has just been given.
fn is_as_foreseen(plan: &Plan, foreseen: &Plan) -> bool {
    let effects = |plan: &Plan| -> Vec<_> {
        let settled = |change: &Change| match plan.conflicts.contains(&change.path) {
            true => effect(&Change { after: None, ..change.clone() }),
            false => effect(change),
        };
        plan.changes.iter().map(settled).collect()
    };
    plan.conflicts == foreseen.conflicts && effects(plan) == effects(foreseen)
}
