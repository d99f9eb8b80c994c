//! The history as rows. Laying them out reads no anchor, so only those on screen cost anything.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::history::LoadedHistory;
use super::search::{Found, Search};
use crate::app::anchors::AnchorReport;
use crate::app::steps::OwnedStep;
use crate::app::wording::{self, Line};
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert, local_time};
use crate::model::anchors::{AnchorId, Branch, GraphRow, HUMAN};

/// Which rows are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct RowFilter {
    /// The graph of every timeline, not just the current one.
    pub all: bool,
    /// Looked for on every timeline.
    pub search: String,
    /// The ids of the turns whose steps show.
    pub open: BTreeSet<String>,
}

enum RowSource {
    Workspace,
    Anchor(GraphRow),
    Step { step: OwnedStep, owner: usize, lanes: Vec<bool> },
    Fork(Branch),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    Workspace,
    Anchor,
    Step,
    /// Another timeline where it leaves this one. It stands for that timeline's newest anchor.
    Fork,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub kind: RowKind,
    pub title: String,
    pub anchor: Option<AnchorReport>,
    pub age: String,
    pub time: String,
    /// How many its turn took, and how many were taken on top of it by turns without an anchor.
    pub steps: usize,
    pub loose_steps: usize,
    /// Names its session on its path; `None` for the person's anchors, and for loose steps.
    pub session: Option<String>,
    /// Set on the first of the rows that were sealed on one git commit.
    pub git: Option<Line>,
    pub graph: GraphRow,
    pub found: Option<Found>,
}

impl Row {
    pub fn workspace() -> Self {
        Self {
            kind: RowKind::Workspace,
            title: "Unsealed changes".to_owned(),
            anchor: None,
            age: String::new(),
            time: String::new(),
            steps: 0,
            loose_steps: 0,
            session: None,
            git: None,
            graph: straight(0, &[false]),
            found: None,
        }
    }

    /// For the anchor or step at `index`, outside any list.
    pub fn alone(history: &LoadedHistory, index: usize) -> Self {
        let owner = history.steps.shown_under(&history.reader.history, index);
        let steps = owner.map_or(Vec::new(), |owner| history.steps_under(owner));
        match steps.iter().find(|step| step.index == index).zip(owner) {
            Some((step, owner)) => Self::of_step(history, step, owner),
            None => Self::of_anchor(history, index),
        }
    }

    fn of_anchor(history: &LoadedHistory, index: usize) -> Self {
        let anchor = history.report(index);
        let (title, under) = (wording::title(&anchor), history.steps_under(index));
        let loose_steps = under.iter().filter(|step| step.is_loose).count();
        Self {
            steps: under.len() - loose_steps,
            loose_steps,
            ..Self::new(RowKind::Anchor, title, anchor)
        }
    }

    fn of_step(history: &LoadedHistory, step: &OwnedStep, owner: usize) -> Self {
        let on_current_path = history.timelines.place(owner).on_current_path;
        let anchor = AnchorReport { on_current_path, ..history.report(step.index) };
        let mut title = format!("step {}", step.number);
        // A turn that sealed no anchor has no row to carry its title.
        if step.is_loose {
            title += &format!(" of {}", inert(&anchor.title));
        }
        if !anchor.tools.is_empty() {
            title += &format!(": {}", wording::tools(&anchor.tools));
        }
        let session = (!step.is_loose).then(|| history.reader.history.id_at(owner).to_string());
        Self { session, ..Self::new(RowKind::Step, title, anchor) }
    }

    fn new(kind: RowKind, title: String, anchor: AnchorReport) -> Self {
        let (age, time) = (age(anchor.unix_ms, now_ms()), local_time(anchor.unix_ms));
        let session = (anchor.speedster != HUMAN).then(|| anchor.id.clone());
        Self { kind, title, age, time, session, anchor: Some(anchor), ..Self::workspace() }
    }
}

pub struct Listing {
    pub history: Arc<LoadedHistory>,
    pub scope: RowFilter,
    /// How many anchors are listed.
    pub anchors: usize,
    /// Whether a later listing may have more hits.
    pub is_searching: bool,
    /// For the next listing to go on with.
    pub search: Option<Arc<Search>>,
    found: HashMap<usize, Found>,
    items: Vec<RowSource>,
}

impl Listing {
    pub fn new(
        history: Arc<LoadedHistory>,
        scope: RowFilter,
        earlier: Option<&Arc<Search>>,
    ) -> Result<Self> {
        let (timelines, text) = (&history.timelines, scope.search.trim());
        let search =
            (!text.is_empty()).then(|| Search::start(&history, text, earlier)).transpose()?;
        let (hits, is_complete) = search.as_ref().map_or((Vec::new(), true), |it| it.hits());
        let graph = match (text, scope.all) {
            ("", true) => timelines.graph(&timelines.all().collect::<Vec<_>>()),
            ("", false) => timelines.graph(&timelines.current_timeline().collect::<Vec<_>>()),
            _ => hits.iter().map(|(index, _)| straight(*index, &[false])).collect(),
        };
        let mut forks: HashMap<_, Vec<_>> = HashMap::new();
        if text.is_empty() && !scope.all {
            for branch in timelines.branches() {
                forks.entry(branch.from).or_default().push(RowSource::Fork(branch));
            }
        }
        let open: BTreeSet<_> = scope.open.iter().flat_map(|id| history.index_of(id)).collect();
        let anchors = graph.len();
        let mut items = Vec::from_iter(text.is_empty().then_some(RowSource::Workspace));
        for row in graph {
            let steps =
                if open.contains(&row.index) { history.steps_under(row.index) } else { Vec::new() };
            let (loose, own): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.is_loose);
            let list = |steps: Vec<OwnedStep>, lanes: &[bool]| -> Vec<_> {
                let item = |step| RowSource::Step { step, owner: row.index, lanes: lanes.to_vec() };
                steps.into_iter().map(item).collect()
            };
            let (later, own) = (list(loose, &row.above), list(own, &row.below));
            items.extend(forks.remove(&Some(row.index)).into_iter().flatten().chain(later));
            items.push(RowSource::Anchor(row));
            items.extend(own);
        }
        items.extend(forks.remove(&None).into_iter().flatten());
        let (is_searching, found) = (!is_complete, hits.into_iter().collect());
        Ok(Self { history, scope, anchors, is_searching, search, found, items })
    }

    pub fn total(&self) -> usize {
        self.items.len()
    }

    fn index_at(&self, place: usize) -> Option<usize> {
        match self.items.get(place)? {
            RowSource::Workspace => None,
            RowSource::Anchor(row) => Some(row.index),
            RowSource::Step { step, .. } => Some(step.index),
            RowSource::Fork(branch) => Some(branch.newest),
        }
    }

    /// `None` for the workspace, and past the end.
    pub fn id_at(&self, place: usize) -> Option<AnchorId> {
        self.index_at(place).map(|index| self.history.reader.history.id_at(index))
    }

    pub fn place_of(&self, id: AnchorId) -> Option<usize> {
        let index = self.history.reader.history.index_of(id).ok()?;
        (0..self.total()).find(|&place| self.index_at(place) == Some(index))
    }

    /// The place and id of the anchor at `place` or, for a step, of the one it shows under.
    pub fn turn_at(&self, place: usize) -> Option<(usize, AnchorId)> {
        let id = match self.items.get(place)? {
            RowSource::Step { owner, .. } => self.history.reader.history.id_at(*owner),
            _ => self.id_at(place)?,
        };
        Some((self.place_of(id)?, id))
    }

    /// The row at `place`, without what it has from its neighbours.
    pub fn row_at(&self, place: usize) -> Option<Row> {
        match self.items.get(place)? {
            RowSource::Workspace => Some(Row::workspace()),
            _ => Some(Row::alone(&self.history, self.index_at(place)?)),
        }
    }

    /// Why the search has listed the row at `place`.
    pub fn found_at(&self, place: usize) -> Option<&Found> {
        self.found.get(&self.index_at(place)?)
    }

    /// Up to `most` rows, from the place `start` on.
    pub fn rows(&self, start: usize, most: usize) -> Vec<Row> {
        let (history, subject_of) = (&*self.history, self.history.reader.project.git_subjects());
        let git_of = |anchor: &AnchorReport| (anchor.base.clone(), anchor.branch.clone());
        let mut git_above = self.items.iter().take(start).rev().find_map(|item| match item {
            RowSource::Anchor(row) => Some(git_of(&history.report(row.index))),
            _ => None,
        });
        let row = |item: &RowSource| match item {
            RowSource::Workspace => Row::workspace(),
            RowSource::Anchor(graph) => {
                let row = Row::of_anchor(history, graph.index);
                let is_first =
                    |it: &&AnchorReport| git_above.replace(git_of(it)) != Some(git_of(it));
                let first = row.anchor.as_ref().filter(is_first);
                Row {
                    git: first.and_then(|anchor| wording::git_heading(anchor, &subject_of)),
                    graph: graph.clone(),
                    found: self.found.get(&graph.index).cloned(),
                    ..row
                }
            }
            RowSource::Step { step, owner, lanes } => {
                Row { graph: straight(step.index, lanes), ..Row::of_step(history, step, *owner) }
            }
            RowSource::Fork(Branch { timeline, anchors, newest, .. }) => {
                let title = format!("timeline #{timeline}: {}", count(*anchors, "anchor"));
                let row = Row::new(RowKind::Fork, title, history.report(*newest));
                Row { graph: straight(*newest, &[true]), ..row }
            }
        };
        self.items.iter().skip(start).take(most).map(row).collect()
    }
}

/// A row through which `lanes` pass unchanged.
fn straight(index: usize, lanes: &[bool]) -> GraphRow {
    GraphRow { index, lane: 0, above: lanes.to_vec(), below: lanes.to_vec(), joining: Vec::new() }
}
