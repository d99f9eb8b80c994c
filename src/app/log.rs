//! Selecting anchors from the history.

use rayon::prelude::*;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport, Counts};
use super::notes;
use super::turns::{QuietTurn, quiet};
use crate::engine::{Project, Reader};
use crate::model::anchors::{Anchor, History, Label, Timelines};
use crate::model::files::PathFilter;

#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// Every timeline, not just the current one.
    pub all: bool,
    pub limit: Option<usize>,
    /// The start of a session's id.
    pub session: Option<String>,
    pub speedster: Option<String>,
    pub task: Option<String>,
    /// Text in the title, name, prompt or notes, in any letter case.
    pub grep: Option<String>,
    pub steps: bool,
    pub paths: PathFilter,
}

#[derive(Debug, Serialize)]
pub struct LogEntry {
    /// Its place in the timeline model.
    #[serde(skip)]
    pub index: usize,
    #[serde(flatten)]
    pub anchor: AnchorReport,
    /// `None` if the anchor or its parent is damaged.
    pub changes: Option<Counts>,
    /// The steps of its turn, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<LogEntry>,
    /// Steps taken on top of it by turns that have sealed no anchor, newest first.
    #[serde(rename = "looseSteps", skip_serializing_if = "Vec::is_empty")]
    pub loose_steps: Vec<LogEntry>,
    /// Turns that came after it and changed nothing, newest first.
    #[serde(rename = "quietTurns", skip_serializing_if = "Vec::is_empty")]
    pub quiet_turns: Vec<QuietTurn>,
}

impl LogQuery {
    pub(super) fn accepts(&self, label: &Label) -> bool {
        let mentions = |wanted: &String| {
            let (notes, tasks) = (notes::of(label), notes::tasks(label));
            let texts = [&label.title]
                .into_iter()
                .chain(&label.name)
                .chain(&label.prompt)
                .chain(notes.iter().map(|note| &note.text))
                .chain(&tasks);
            texts.into_iter().any(|text| text.to_lowercase().contains(&wanted.to_lowercase()))
        };
        self.session.as_ref().is_none_or(|session| label.session.starts_with(session))
            && self.speedster.as_ref().is_none_or(|speedster| label.speedster == *speedster)
            && self.task.as_ref().is_none_or(|task| notes::is_under(label, task))
            && self.grep.as_ref().is_none_or(mentions)
    }

    fn touches_paths(&self, history: &History, index: usize) -> bool {
        self.paths.is_everything()
            || history.changes_at(index, &self.paths).is_ok_and(|changes| !changes.is_empty())
    }

    /// The anchors that fit, newest first. Reads no more of the history than the limit needs.
    pub fn run(&self, reader: &Reader, timelines: &Timelines) -> Vec<LogEntry> {
        let steps =
            if self.steps { self.steps_by_owner(&reader.history, timelines) } else { Vec::new() };
        let steps_of = |index: usize| steps.iter().filter(move |step| step.owner == index);
        let quiet = self.quiet_turns(&reader.project);
        let quiet_of = |index: usize| {
            let id = reader.history.id_at(index).to_string();
            quiet.iter().filter(move |turn| turn.anchor == id)
        };
        let candidates: Box<dyn Iterator<Item = usize>> = if self.all {
            Box::new(timelines.all())
        } else {
            Box::new(timelines.current_timeline())
        };
        let fits = |(index, anchor): &(usize, Anchor)| {
            self.accepts(&anchor.label) && self.touches_paths(&reader.history, *index)
                || steps_of(*index).next().is_some()
                || quiet_of(*index).next().is_some()
        };
        let chosen: Vec<_> = candidates
            .map(|index| (index, reader.history.anchor_at(index)))
            .filter(fits)
            .take(self.limit.unwrap_or(usize::MAX))
            .collect();
        let entry = |index: usize, anchor: Anchor| LogEntry {
            index,
            anchor: AnchorReport::new(&reader.history, timelines, index, anchor),
            changes: reader
                .history
                .changes_at(index, &self.paths)
                .ok()
                .map(|changes| Counts::of(&ChangeReport::list(&changes))),
            steps: Vec::new(),
            loose_steps: Vec::new(),
            quiet_turns: quiet_of(index).cloned().collect(),
        };
        let with_steps = |(index, anchor)| {
            let list = |is_loose| {
                steps_of(index)
                    .filter(|step| step.is_loose == is_loose)
                    .map(|step| entry(step.index, step.step.clone()))
                    .collect()
            };
            LogEntry { steps: list(false), loose_steps: list(true), ..entry(index, anchor) }
        };
        chosen.into_par_iter().with_min_len(32).map(with_steps).collect()
    }

    /// The turns without any change that fit, newest first. They show with the steps.
    fn quiet_turns(&self, project: &Project) -> Vec<QuietTurn> {
        let is_wanted = self.steps && self.paths.is_everything();
        let turns = if is_wanted { quiet::list(project) } else { Vec::new() };
        let fits = |turn: &QuietTurn| {
            let QuietTurn { speedster, session, prompt, .. } = turn.clone();
            self.accepts(&Label { speedster, session, prompt: Some(prompt), ..Label::default() })
        };
        turns.into_iter().rev().filter(fits).collect()
    }

    /// The steps that fit, newest first.
    pub(super) fn steps_by_owner(
        &self,
        history: &History,
        timelines: &Timelines,
    ) -> Vec<OwnedStep> {
        let steps: Vec<_> = history.steps().rev().collect();
        // A turn's anchor is born after its steps.
        let oldest = steps.last().map_or(usize::MAX, |(index, _)| *index);
        let sealed = timelines
            .all()
            .take_while(|&index| index > oldest)
            .filter_map(|index| Some((history.anchor_at(index).label.turn?, index)));
        let sealed: std::collections::BTreeSet<(String, usize)> = sealed.collect();
        let owned = |(index, base): (usize, Option<usize>)| {
            let step = Some(history.anchor_at(index))
                .filter(|step| self.accepts(&step.label) && self.touches_paths(history, index))?;
            // A turn can seal several anchors, and a step belongs to the next.
            let next_of = |turn: &String| {
                sealed.range((turn.clone(), index)..).next().filter(|(key, _)| key == turn)
            };
            let turn = step.label.turn.as_ref().and_then(next_of).map(|(_, anchor)| *anchor);
            Some(OwnedStep { index, step, owner: turn.or(base)?, is_loose: turn.is_none() })
        };
        steps.into_iter().filter_map(owned).collect()
    }
}

pub(super) struct OwnedStep {
    pub index: usize,
    step: Anchor,
    /// The anchor under which it is shown.
    pub owner: usize,
    pub is_loose: bool,
}
