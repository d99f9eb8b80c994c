//! One search box for labels, paths and changed lines, on every timeline and in any letter case.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::history::LoadedHistory;
use crate::app::log::mention;
use crate::base::problem::problem;
use crate::base::text::{inert, one_line};
use crate::engine::query::{Differ, TextQuery, TextSearch};
use crate::model::diff::Comparison;
use crate::model::files::{Change, Hash, PathFilter};

const MOST_LETTERS: usize = 1_000;
const EXCERPT_BYTES: usize = 60;
/// How many anchors, or files of a first anchor, are looked at before a search can be stopped.
const BATCH: usize = 128;
/// A search that ends within this time is never seen unfinished.
const BLINK: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Label,
    Path,
    Text,
    /// It may fit, so it is listed.
    Unreadable,
}

/// Why an anchor fits.
#[derive(Clone, Debug, Serialize)]
pub struct Found {
    #[serde(rename = "in")]
    pub place: Place,
    pub path: Option<String>,
    /// Safe to show; empty where the row itself shows what fits.
    pub label: String,
}

impl Found {
    fn new(place: Place, change: Option<&Change>) -> Self {
        let path = change.map(|change| change.path.clone());
        let shown = inert(path.as_deref().unwrap_or_default());
        let label = match place {
            Place::Label => String::new(),
            Place::Path => shown.into_owned(),
            Place::Text => format!("a line of {shown}"),
            Place::Unreadable => "cannot be searched".to_owned(),
        };
        Self { place, path, label }
    }
}

/// For some anchors by their index, why each fits or that it does not.
pub type Verdicts = Vec<(usize, Option<Found>)>;

pub struct Query {
    text: String,
    pattern: Regex,
    lines: TextSearch,
    is_stopped: AtomicBool,
}

impl Query {
    pub fn new(text: &str) -> Result<Self> {
        if text.chars().count() > MOST_LETTERS {
            return Err(problem(
                "A search takes up to 1,000 characters.",
                "Use a part of the text.",
            ));
        }
        let literal = regex::escape(text);
        Ok(Self {
            text: text.to_owned(),
            pattern: RegexBuilder::new(&literal).case_insensitive(true).build()?,
            lines: TextSearch::new(&TextQuery::Lines(literal), true)?,
            is_stopped: AtomicBool::new(false),
        })
    }

    /// Goes through `anchors` twice, since labels and paths are far quicker to search than lines.
    pub fn run(
        &self,
        differ: Differ<'_>,
        anchors: Vec<usize>,
        mut report: impl FnMut(Verdicts) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        differ.load_index();
        let judge =
            |batch: &[usize], look: fn(&Self, Differ<'_>, usize) -> Result<Option<Found>>| {
                let unreadable = |_| Some(Found::new(Place::Unreadable, None));
                let verdict = |&at: &usize| (at, look(self, differ, at).unwrap_or_else(unreadable));
                let verdicts: Verdicts = batch.par_iter().map(verdict).collect();
                match self.is_stopped.load(Ordering::Relaxed) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(verdicts),
                }
            };
        let mut undecided = Vec::new();
        for batch in anchors.chunks(BATCH) {
            let mut verdicts = judge(batch, Self::at_a_glance)?;
            undecided.extend(verdicts.extract_if(.., |it| it.1.is_none()).map(|(index, _)| index));
            report(verdicts)?;
        }
        // A first anchor holds every file, and must not hold up the others.
        let has_parent = |&index: &usize| differ.history.records[index].parent.is_some();
        let (turns, firsts): (Vec<_>, Vec<_>) = undecided.into_iter().partition(has_parent);
        let mut batches = turns.chunks(BATCH).chain(firsts.chunks(1));
        batches.try_for_each(|batch| report(judge(batch, Self::in_changes)?))
    }

    fn at_a_glance(&self, differ: Differ<'_>, index: usize) -> Result<Option<Found>> {
        let (history, anchor) = (differ.history, differ.history.read_anchor(index)?);
        if let Some(text) = mention(&anchor.label, |text| self.pattern.is_match(text)) {
            let label =
                if text == anchor.label.title { String::new() } else { self.excerpt(&text) };
            return Ok(Some(Found { label, ..Found::new(Place::Label, None) }));
        }
        if anchor.label.speedster.eq_ignore_ascii_case(&self.text)
            || self.text.len() <= anchor.id.to_string().len() && anchor.id.starts_with(&self.text)
        {
            return Ok(Some(Found::new(Place::Label, None)));
        }
        if history.records[index].parent.is_none() {
            return Ok(None);
        }
        Ok(self.in_paths(&history.changes_at(index, &PathFilter::default())?))
    }

    /// What fits in `text`, with the words around it.
    fn excerpt(&self, text: &str) -> String {
        let found = self.pattern.find(text).map_or(0..0, |found| found.range());
        let start = text.floor_char_boundary(found.start.saturating_sub(EXCERPT_BYTES / 4));
        let end = text.floor_char_boundary(found.end + EXCERPT_BYTES);
        let [before, after] =
            [start > 0, end < text.len()].map(|is_cut| if is_cut { "…" } else { "" });
        format!("{before}{}{after}", one_line(&text[start..end]))
    }

    fn in_paths(&self, changes: &[Change]) -> Option<Found> {
        let fitting =
            changes.iter().filter(|it| it.is_worth_listing() && self.pattern.is_match(&it.path));
        let change = fitting.min_by_key(|change| (change.after.is_none(), &change.path))?;
        Some(Found::new(Place::Path, Some(change)))
    }

    fn in_changes(&self, differ: Differ<'_>, index: usize) -> Result<Option<Found>> {
        let anchor = differ.history.read_anchor(index)?;
        let changes = differ.turn_parts(index, &anchor, &PathFilter::default())?.own;
        if let Some(found) = self.in_paths(&changes) {
            return Ok(Some(found));
        }
        // Renames are found only among changes that are looked at together.
        let may_rename = changes.iter().any(|change| change.after.is_none());
        let parts = changes.chunks(if may_rename { changes.len() } else { BATCH });
        for part in parts.take_while(|_| !self.is_stopped.load(Ordering::Relaxed)) {
            let fitting = self.lines.among(differ, Comparison::Turn(anchor.id), part.to_vec())?;
            if let Some(change) = fitting.iter().min_by_key(|change| change.after.is_none()) {
                return Ok(Some(Found::new(Place::Text, Some(change))));
            }
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Findings {
    /// By commit, so that they hold for a later history too.
    verdicts: HashMap<Hash, Option<Found>>,
    is_complete: bool,
}

/// A search that goes on in the background until it is dropped.
pub struct Search {
    history: Arc<LoadedHistory>,
    query: Arc<Query>,
    findings: Arc<(Mutex<Findings>, Condvar)>,
}

impl Search {
    /// If `earlier` was for the same text, only what that has not looked at is searched.
    pub fn start(
        history: &Arc<LoadedHistory>,
        text: &str,
        earlier: Option<&Arc<Self>>,
    ) -> Result<Arc<Self>> {
        let earlier = earlier.filter(|earlier| earlier.query.text == text);
        if let Some(same) = earlier.filter(|earlier| Arc::ptr_eq(&earlier.history, history)) {
            return Ok(same.clone());
        }
        let verdicts = earlier.map(|it| it.findings.0.lock().unwrap().verdicts.clone());
        let (mut verdicts, records) =
            (verdicts.unwrap_or_default(), &history.reader.history.records);
        verdicts.retain(|_, found| found.as_ref().is_none_or(|it| it.place != Place::Unreadable));
        let is_new = |&index: &usize| !verdicts.contains_key(&records[index].commit);
        let anchors = history.timelines.all().filter(is_new).collect();
        let findings =
            Arc::new((Mutex::new(Findings { verdicts, is_complete: false }), Condvar::new()));
        let search =
            Self { history: history.clone(), query: Arc::new(Query::new(text)?), findings };

        let (history, query, findings) =
            (history.clone(), search.query.clone(), search.findings.clone());
        thread::spawn(move || {
            let commit = |index: usize| history.reader.history.records[index].commit;
            _ = query.run(history.reader.differ(), anchors, |verdicts| {
                let by_commit = verdicts.into_iter().map(|(index, found)| (commit(index), found));
                findings.0.lock().unwrap().verdicts.extend(by_commit);
                ControlFlow::Continue(())
            });
            findings.0.lock().unwrap().is_complete = true;
            findings.1.notify_all();
        });
        Ok(Arc::new(search))
    }

    /// The anchors that are known to fit, newest first, and whether they are all.
    pub fn hits(&self) -> (Vec<(usize, Found)>, bool) {
        let (findings, ended) = &*self.findings;
        let waited =
            ended.wait_timeout_while(findings.lock().unwrap(), BLINK, |it| !it.is_complete);
        let (findings, records) = (waited.unwrap().0, &self.history.reader.history.records);
        let hit =
            |index: usize| Some((index, findings.verdicts.get(&records[index].commit)?.clone()?));
        (self.history.timelines.all().filter_map(hit).collect(), findings.is_complete)
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.query.is_stopped.store(true, Ordering::Relaxed);
    }
}
