//! What a person should know about a timetravel, a revert or an apply, planned or done.

use anyhow::Result;
use serde::Serialize;

use super::hunks::HunkReport;
use super::warnings;
use crate::app::anchors::{AnchorReport, ChangeReport};
use crate::app::chat::ChatReport;
use crate::app::confirm::{Question, Report};
use crate::app::turns::OpenTurn;
use crate::app::wording::Line;
use crate::app::{turns, wording};
use crate::base::text::inert;
use crate::engine::Reader;
use crate::engine::restore::Outcome;
use crate::model::anchors::AnchorId;
use crate::model::restore::{Direction, Goal, LeftAlone, Plan};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestoreReport {
    #[serde(skip)]
    pub goal: Goal,
    /// False for a preview, and for a revert or an apply that stopped at a conflict.
    pub applied: bool,
    /// Of a preview's plan.
    pub digest: Option<String>,
    /// The anchor to go to, or the newest turn to take back or bring in.
    pub target: AnchorReport,
    pub changes: Vec<ChangeReport>,
    pub left_alone: Vec<LeftAlone>,
    pub conflicts: Vec<String>,
    /// What git brought into the turns, which is neither taken back nor brought in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brought: Vec<ChangeReport>,
    /// Of the turns, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<HunkReport>>,
    pub warnings: Vec<String>,
    /// The speedsters from under which it would pull the files.
    pub mid_turn: Vec<OpenTurn>,
    /// Whether unsealed changes go into a safety anchor first.
    pub has_unsealed: bool,
    pub safety_anchor: Option<String>,
    /// The anchor that takes it all back, and the command that goes there.
    pub return_to: Option<String>,
    pub return_command: Option<String>,
    /// The only paths that the way back is about, after a restore of some.
    pub return_paths: Vec<String>,
    /// The anchor that holds the result of a revert or an apply.
    pub sealed: Option<String>,
    /// The conversation that is taken along.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatReport>,
}

/// The anchor to go to, or the newest sealed turn to take back or bring in.
pub(super) fn target_of(goal: &Goal) -> AnchorId {
    match goal {
        Goal::Travel(id) | Goal::Paths(id, _) => *id,
        Goal::Replay(replay) => replay.turns[0],
    }
}

impl RestoreReport {
    pub(super) fn new(
        reader: &Reader,
        goal: Goal,
        target: AnchorReport,
        plan: Plan,
    ) -> Result<Self> {
        let changes = ChangeReport::list(&plan.changes);
        let warnings = warnings::about(reader, &goal, &target, &plan, &changes)?;
        Ok(Self {
            goal,
            applied: false,
            digest: None,
            target,
            changes,
            left_alone: plan.left_alone,
            conflicts: plan.conflicts,
            brought: ChangeReport::list(&plan.brought),
            hunks: None,
            warnings,
            mid_turn: turns::in_the_way(&reader.project),
            has_unsealed: plan.has_unsealed,
            safety_anchor: None,
            return_to: None,
            return_command: None,
            return_paths: Vec::new(),
            sealed: None,
            chat: None,
        })
    }

    /// `was_step` is about the target, which going there has made an anchor.
    pub(super) fn done(
        reader: &Reader,
        goal: Goal,
        outcome: Outcome,
        was_step: bool,
    ) -> Result<Self> {
        let (project, target) =
            (&reader.project, AnchorReport::of(&reader.history, target_of(&goal))?);
        let mut report = Self::new(reader, goal, target, outcome.plan)?;
        if was_step && matches!(report.goal, Goal::Travel(_)) {
            report.warnings.push(warnings::STEP_WARNING.to_owned());
        }
        if !project.start().is_dir() {
            report.warnings.push(format!(
                "The folder you are in is gone now. Change to {}",
                inert(&project.root().to_string_lossy())
            ));
        }
        let applied = outcome.origin.is_some() || report.conflicts.is_empty();
        let origin = outcome.origin.filter(|origin| {
            !report.changes.is_empty() || Some(*origin) != reader.history.current()
        });
        let limit = match &report.goal {
            Goal::Paths(_, filter) => {
                // A file that stood where a folder was needed is part of the way back.
                let displaced = (report.changes.iter())
                    .filter(|change| change.status == 'M' && !filter.matches(&change.path));
                Some(filter.clone().and(displaced.map(|change| change.path.clone())))
            }
            _ => None,
        };
        let paths =
            limit.as_ref().map_or(String::new(), |it| format!(" {}", project.as_arguments(it)));
        Ok(Self {
            applied,
            has_unsealed: outcome.safety.is_some(),
            safety_anchor: outcome.safety.map(|anchor| anchor.id.to_string()),
            return_to: origin.map(|origin| origin.to_string()),
            return_command: origin.map(|origin| format!("fp timetravel {origin}{paths}")),
            return_paths: limit.map_or(Vec::new(), |limit| limit.paths().to_vec()),
            sealed: outcome.sealed.map(|anchor| anchor.id.to_string()),
            ..report
        })
    }

    /// Whether it is a revert or an apply that conflicts stop.
    pub fn is_blocked(&self) -> bool {
        matches!(&self.goal, Goal::Replay(replay) if !replay.markers && !self.conflicts.is_empty())
    }

    /// Whether there is nothing to do, and so nothing to ask.
    pub fn is_idle(&self) -> bool {
        let stays = self.target.current || !matches!(self.goal, Goal::Travel(_));
        self.changes.is_empty() && stays && self.chat.is_none()
    }

    /// Whether everything that was asked for was, or can be, done.
    pub fn is_complete(&self) -> bool {
        self.conflicts.is_empty() && !self.left_alone.iter().any(|path| path.failed)
    }
}

impl Report for RestoreReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, listed: usize) -> Vec<Line> {
        let mut lines = wording::restore(self, listed);
        lines.extend(self.chat.iter().flat_map(wording::chat));
        lines
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    fn question(&self) -> Option<Question> {
        let id = &self.target.id;
        let (short, full) = match &self.goal {
            _ if self.is_final() => return None,
            Goal::Travel(_) => ("Timetravel?", format!("Timetravel to {id}?")),
            Goal::Paths(..) => ("Restore?", format!("Restore from {id}?")),
            Goal::Replay(replay) => {
                let short = match replay.direction {
                    Direction::Revert => "Revert?",
                    Direction::Apply => "Apply?",
                };
                (short, format!("{} {}?", replay.direction.title(), inert(&replay.subject)))
            }
        };
        Some(Question { short, full })
    }

    fn is_final(&self) -> bool {
        self.is_blocked() || self.is_idle()
    }

    fn mid_turn(&self) -> &[OpenTurn] {
        &self.mid_turn
    }
}
