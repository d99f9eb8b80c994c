//! Selecting anchors from the history.

use std::ops::RangeInclusive;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport, Counts};
use super::diff::{DiffReport, FileReport};
use super::notes;
use super::steps::{OwnedStep, Steps};
use super::turns::{QuietTurn, quiet};
use crate::base::moment::{self, Moment};
use crate::base::problem::problem;
use crate::base::text::{inert, local_time};
use crate::engine::query::{Differ, TextQuery, TextSearch};
use crate::engine::{Project, Reader};
use crate::model::anchors::{Anchor, Label, SessionFilter, Timelines, resolve};
use crate::model::diff::{Comparison, Diff, TurnChanges};
use crate::model::files::{Change, PathFilter};

/// Up to this many anchors are quicker to compare than the index is to load.
const FEW: usize = 50;

/// A [`LogQuery`] as it was typed.
#[derive(Default)]
pub struct LogRequest {
    pub all: bool,
    pub limit: Option<usize>,
    pub session: Option<String>,
    pub speedster: Option<String>,
    pub task: Option<String>,
    pub grep: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub text: Option<TextQuery>,
    pub ignore_case: bool,
    pub steps: bool,
    pub paths: PathFilter,
}

#[derive(Default)]
pub struct LogQuery {
    /// Every timeline, not just the current one.
    pub all: bool,
    pub limit: Option<usize>,
    pub session: SessionFilter,
    pub speedster: Option<String>,
    pub task: Option<String>,
    /// Text in the title, name, prompt or notes, in any letter case.
    pub grep: Option<String>,
    pub sealed_ms: Option<RangeInclusive<i64>>,
    /// Text in the changes.
    pub text: Option<TextSearch>,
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
    /// Those of its own that fit; `None` if the anchor or its parent is damaged.
    pub changes: Option<Counts>,
    #[serde(skip)]
    own: Vec<Change>,
    /// Those that git brought into it, and that fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brought: Option<Counts>,
    /// See [`Self::add_files`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<FileReport>>,
    /// The steps of its turn, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<LogEntry>,
    /// Steps taken on top of it by turns that have sealed no anchor, newest first.
    #[serde(rename = "looseSteps", skip_serializing_if = "Vec::is_empty")]
    pub loose_steps: Vec<LogEntry>,
    /// Turns that came after it and changed nothing, newest first.
    #[serde(rename = "quietTurns", skip_serializing_if = "Vec::is_empty")]
    pub quiet_turns: Vec<QuietTurn>,
    /// For a step, its place in its turn, from 1.
    #[serde(skip)]
    pub number: usize,
}

impl LogEntry {
    /// Of the changes that fit.
    pub fn diff(&self, differ: Differ<'_>) -> Diff {
        differ.diff_of(Comparison::Turn(differ.history.id_at(self.index)), self.own.clone())
    }

    /// Lists the files of [`Self::diff`], here and in its steps.
    pub fn add_files(&mut self, differ: Differ<'_>, with_patch: bool) -> Result<()> {
        self.files = Some(DiffReport::new(differ, &self.diff(differ), with_patch)?.files);
        let mut steps = self.steps.iter_mut().chain(&mut self.loose_steps);
        steps.try_for_each(|step| step.add_files(differ, with_patch))
    }
}

fn typed_time(typed: Option<String>) -> Result<Option<Moment>> {
    let parse = |typed: String| {
        moment::parse(&typed).ok_or_else(|| {
            let hint = "Give one such as `15:00`, `yesterday`, `\"2 hours ago\"` or `2026-03-02`.";
            problem(format!("`{}` is not a time.", inert(&typed)), hint)
        })
    };
    typed.map(parse).transpose()
}

impl LogRequest {
    pub fn query(self, reader: &Reader) -> Result<LogQuery> {
        let Self { all, limit, speedster, task, grep, steps, paths, .. } = self;
        let (since, until) = (typed_time(self.since)?, typed_time(self.until)?);
        let [start, end] = [
            since.as_ref().map_or(i64::MIN, |it| it.start_ms),
            until.as_ref().map_or(i64::MAX, |it| it.end_ms),
        ];
        if start > end {
            let [start, end] = [start, end].map(local_time);
            return Err(problem(
                format!("The span from {start} to {end} ends before it begins."),
                "A time that is still to come today means yesterday's. Leave `--until` out, or add the day.",
            ));
        }
        if !paths.is_everything() || self.text.is_some() || limit.is_none_or(|limit| limit > FEW) {
            reader.differ().load_index();
        }
        Ok(LogQuery {
            all,
            limit,
            session: SessionFilter::typed(&reader.history, self.session.as_deref())?,
            speedster,
            task,
            grep,
            sealed_ms: since.or(until).map(|_| start..=end),
            text: self.text.map(|text| TextSearch::new(&text, self.ignore_case)).transpose()?,
            steps,
            paths: resolve::names_in_history(&reader.history, paths),
        })
    }
}

/// The first of the title, the name, the prompt, the notes and the tasks that `fits`.
pub(super) fn mention(label: &Label, fits: impl Fn(&str) -> bool) -> Option<String> {
    let (notes, tasks) = (notes::of(label), notes::tasks(label));
    let own = [&label.title].into_iter().chain(&label.name).chain(&label.prompt);
    own.chain(notes.iter().map(|note| &note.text)).chain(&tasks).find(|text| fits(text)).cloned()
}

impl LogQuery {
    pub(super) fn accepts(&self, label: &Label) -> bool {
        let has = |wanted: &String| {
            mention(label, |text| text.to_lowercase().contains(&wanted.to_lowercase())).is_some()
        };
        self.session.accepts(label)
            && self.speedster.as_ref().is_none_or(|speedster| label.speedster == *speedster)
            && self.task.as_ref().is_none_or(|task| notes::is_under(label, task))
            && self.grep.as_ref().is_none_or(has)
    }

    fn accepts_time(&self, unix_ms: i64) -> bool {
        self.sealed_ms.as_ref().is_none_or(|span| span.contains(&unix_ms))
    }

    /// Whether it asks for certain changes, and not only for certain anchors.
    pub fn is_about_changes(&self) -> bool {
        !self.paths.is_everything() || self.text.is_some()
    }

    /// The anchors that fit, newest first. Reads little more of the history than the limit needs.
    pub fn run(&self, reader: &Reader, timelines: &Timelines) -> Vec<LogEntry> {
        let search = Search { query: self, differ: reader.differ(), timelines };
        let steps = self.steps.then(|| Steps::of(&reader.history));
        let quiet = self.quiet_turns(&reader.project);
        let entry = |&index: &usize| {
            let id = || reader.history.id_at(index).to_string();
            let quiet_turns: Vec<_> =
                quiet.iter().filter(|it| it.anchor == id()).cloned().collect();
            let owned = steps.as_ref().map_or(Vec::new(), |it| it.under(&reader.history, index));
            let [steps, loose_steps] = [false, true].map(|is_loose| search.steps(&owned, is_loose));
            let holds_others =
                !(steps.is_empty() && loose_steps.is_empty() && quiet_turns.is_empty());
            Some(LogEntry { steps, loose_steps, quiet_turns, ..search.entry(index, holds_others)? })
        };
        let candidates: Vec<_> = if self.all {
            timelines.all().collect()
        } else {
            timelines.current_timeline().collect()
        };
        let limit = self.limit.unwrap_or(usize::MAX);
        let (mut entries, mut rest, mut batch_size) = (Vec::new(), &candidates[..], limit);
        while entries.len() < limit && !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(batch_size.min(rest.len()));
            entries.par_extend(batch.par_iter().with_min_len(16).filter_map(entry));
            batch_size = batch_size.saturating_mul(2);
        }
        entries.truncate(limit);
        entries
    }

    /// The turns without any change that fit, newest first. They show with the steps.
    fn quiet_turns(&self, project: &Project) -> Vec<QuietTurn> {
        let is_wanted = self.steps && !self.is_about_changes();
        let turns = if is_wanted { quiet::list(project) } else { Vec::new() };
        let fits = |turn: &QuietTurn| {
            let QuietTurn { speedster, session, prompt, .. } = turn.clone();
            self.accepts(&Label { speedster, session, prompt: Some(prompt), ..Label::default() })
                && self.accepts_time(turn.unix_ms)
        };
        turns.into_iter().rev().filter(fits).collect()
    }
}

struct Search<'a> {
    query: &'a LogQuery,
    differ: Differ<'a>,
    timelines: &'a Timelines,
}

impl Search<'_> {
    fn steps(&self, owned: &[OwnedStep], is_loose: bool) -> Vec<LogEntry> {
        let entry = |step: &OwnedStep| {
            Some(LogEntry { number: step.number, ..self.entry(step.index, false)? })
        };
        owned.iter().filter(|step| step.is_loose == is_loose).filter_map(entry).collect()
    }

    /// If it fits or is `wanted_anyway`. One whose changes cannot be read may fit, so it is listed.
    fn entry(&self, index: usize, wanted_anyway: bool) -> Option<LogEntry> {
        let (query, history) = (self.query, self.differ.history);
        let passes_by = || history.changes_at(index, &query.paths).is_ok_and(|it| it.is_empty());
        if !wanted_anyway && !query.paths.is_everything() && passes_by() {
            return None;
        }
        let anchor = history.anchor_at(index);
        let fits_time = anchor.is_unreadable() || query.accepts_time(anchor.unix_ms);
        if !(wanted_anyway || query.accepts(&anchor.label) && fits_time) {
            return None;
        }
        let changes = self.changes(index, &anchor).ok();
        // What git brought is nobody's work.
        let asks_who = query.speedster.is_some() || !matches!(query.session, SessionFilter::Any);
        let has_none = |it: &TurnChanges| it.own.is_empty() && (asks_who || it.brought.is_empty());
        if !wanted_anyway && query.is_about_changes() && changes.as_ref().is_some_and(has_none) {
            return None;
        }
        let counts = |changes: &Vec<Change>| Counts::of(&ChangeReport::list(changes));
        Some(LogEntry {
            index,
            anchor: AnchorReport::new(history, self.timelines, index, anchor),
            changes: changes.as_ref().map(|it| counts(&it.own)),
            brought: changes.as_ref().map(|it| &it.brought).filter(|it| !it.is_empty()).map(counts),
            own: changes.map(|it| it.own).unwrap_or_default(),
            files: None,
            steps: Vec::new(),
            loose_steps: Vec::new(),
            quiet_turns: Vec::new(),
            number: 0,
        })
    }

    fn changes(&self, index: usize, anchor: &Anchor) -> Result<TurnChanges> {
        let all = self.differ.turn_parts(index, anchor, &self.query.paths)?;
        let Some(text) = &self.query.text else { return Ok(all) };
        let fitting = |changes| text.among(self.differ, Comparison::Turn(anchor.id), changes);
        Ok(TurnChanges { brought: fitting(all.brought)?, own: fitting(all.own)?, ..all })
    }
}
