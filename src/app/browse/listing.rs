//! The history as rows. Laying them out reads no anchor, so only those on screen cost anything.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::app::anchors::{AnchorReport, ChangeReport, Counts};
use crate::app::log::LogQuery;
use crate::app::steps::{self, OwnedStep};
use crate::app::wording::{self, Line};
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert, local_time};
use crate::engine::{Project, Reader};
use crate::model::anchors::{AnchorId, Branch, GraphRow, Label, Timelines};
use crate::model::files::PathFilter;

/// The history as it stood at one [`Project::tip`].
pub struct LoadedHistory {
    pub reader: Reader,
    pub timelines: Timelines,
    /// By the index of the anchor under which they show, newest first.
    steps: HashMap<usize, Vec<OwnedStep>>,
    labels: OnceLock<Vec<(usize, Label)>>,
}

impl LoadedHistory {
    pub fn load(project: &Project) -> Result<Self> {
        let reader = Reader::open(project)?;
        let timelines = reader.history.timelines();
        let steps = steps::by_owner(&reader.history);
        Ok(Self { reader, timelines, steps, labels: OnceLock::new() })
    }

    /// `None` if the anchor or its parent is damaged.
    pub fn counts(&self, id: AnchorId) -> Option<Counts> {
        let index = self.reader.history.index_of(id).ok()?;
        let changes = self.reader.history.changes_at(index, &PathFilter::default()).ok()?;
        Some(Counts::of(&ChangeReport::list(&changes)))
    }

    /// "Timeline #2 of 3".
    pub fn heading(&self) -> String {
        match (self.timelines.current_number(), self.timelines.count()) {
            (None, _) => "No anchors yet".to_owned(),
            (Some(number), 1) => format!("Timeline #{number}"),
            (Some(number), all) => format!("Timeline #{number} of {all}"),
        }
    }

    fn search(&self, text: &str) -> Vec<usize> {
        let labels = self.labels.get_or_init(|| {
            let all: Vec<_> = self.timelines.all().collect();
            all.into_par_iter()
                .map(|index| (index, self.reader.history.anchor_at(index).label))
                .collect()
        });
        let query = LogQuery { grep: Some(text.to_owned()), ..LogQuery::default() };
        let fits = |(index, label): &&(usize, Label)| {
            query.accepts(label)
                || label.speedster == text
                || self.reader.history.id_at(*index).to_string().starts_with(text)
        };
        labels.iter().filter(fits).map(|(index, _)| *index).collect()
    }
}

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
    Step { index: usize, owner: usize, is_loose: bool, number: usize, lanes: Vec<bool> },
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
pub struct Row {
    pub kind: RowKind,
    pub title: String,
    pub anchor: Option<AnchorReport>,
    pub age: String,
    pub time: String,
    pub steps: usize,
    /// Set on the first of the rows that were sealed on one git commit.
    pub git: Option<Line>,
    pub graph: GraphRow,
}

pub struct Listing {
    pub history: Arc<LoadedHistory>,
    pub scope: RowFilter,
    /// How many anchors are listed.
    pub anchors: usize,
    items: Vec<RowSource>,
}

impl Listing {
    pub fn new(history: Arc<LoadedHistory>, scope: RowFilter) -> Self {
        let (timelines, search) = (&history.timelines, scope.search.trim());
        let graph = match (search, scope.all) {
            ("", true) => timelines.graph(&timelines.all().collect::<Vec<_>>()),
            ("", false) => timelines.graph(&timelines.current_timeline().collect::<Vec<_>>()),
            _ => history.search(search).into_iter().map(|at| straight(at, &[false])).collect(),
        };
        let mut forks: HashMap<_, Vec<_>> = HashMap::new();
        if search.is_empty() && !scope.all {
            for branch in timelines.branches() {
                forks.entry(branch.from).or_default().push(RowSource::Fork(branch));
            }
        }
        let anchors = graph.len();
        let mut items = Vec::from_iter(search.is_empty().then_some(RowSource::Workspace));
        for row in graph {
            let is_open =
                |_: &_| scope.open.contains(&history.reader.history.id_at(row.index).to_string());
            let steps = history.steps.get(&row.index).filter(is_open);
            let list = |is_loose: bool, lanes: &[bool]| {
                let steps: Vec<_> =
                    steps.into_iter().flatten().filter(|step| step.is_loose == is_loose).collect();
                let item = |(step, number): (&&OwnedStep, usize)| RowSource::Step {
                    index: step.index,
                    owner: row.index,
                    is_loose,
                    number,
                    lanes: lanes.to_vec(),
                };
                steps.iter().zip((1..=steps.len()).rev()).map(item).collect::<Vec<_>>()
            };
            let (later, own) = (list(true, &row.above), list(false, &row.below));
            items.extend(forks.remove(&Some(row.index)).into_iter().flatten().chain(later));
            items.push(RowSource::Anchor(row));
            items.extend(own);
        }
        items.extend(forks.remove(&None).into_iter().flatten());
        Self { history, scope, anchors, items }
    }

    pub fn total(&self) -> usize {
        self.items.len()
    }

    fn index_at(&self, place: usize) -> Option<usize> {
        match self.items.get(place)? {
            RowSource::Workspace => None,
            RowSource::Anchor(GraphRow { index, .. }) | RowSource::Step { index, .. } => {
                Some(*index)
            }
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

    /// Up to `most` rows, from the place `start` on.
    pub fn rows(&self, start: usize, most: usize) -> Vec<Row> {
        let LoadedHistory { reader, timelines, steps, .. } = &*self.history;
        let subject_of = reader.project.git_subjects();
        let mut git_above = self.items.iter().take(start).rev().find_map(|item| match item {
            RowSource::Anchor(row) => Some(reader.history.anchor_at(row.index).git),
            _ => None,
        });
        let row = |(place, item): (usize, &RowSource)| {
            let mut row = Row {
                kind: RowKind::Workspace,
                title: "Unsealed changes".to_owned(),
                anchor: None,
                age: String::new(),
                time: String::new(),
                steps: 0,
                git: None,
                graph: straight(0, &[false]),
            };
            let Some(index) = self.index_at(place) else { return row };
            let stored = reader.history.anchor_at(index);
            let git = stored.git.clone();
            let anchor = AnchorReport::new(&reader.history, timelines, index, stored);
            (row.age, row.time) = (age(anchor.unix_ms, now_ms()), local_time(anchor.unix_ms));
            (row.kind, row.title, row.graph) = match item {
                RowSource::Workspace => return row,
                RowSource::Anchor(graph) => {
                    row.steps = steps.get(&index).map_or(0, Vec::len);
                    if git_above.replace(git.clone()) != Some(git) {
                        row.git = wording::git_heading(&anchor, &subject_of);
                    }
                    (RowKind::Anchor, wording::title(&anchor), graph.clone())
                }
                RowSource::Step { number, is_loose, lanes, .. } => {
                    // A turn that sealed no anchor has no row to carry its title.
                    let turn = if *is_loose {
                        format!(" of {}", inert(&anchor.title))
                    } else {
                        String::new()
                    };
                    let title = format!("step {number}{turn}");
                    (RowKind::Step, title, straight(index, lanes))
                }
                RowSource::Fork(Branch { timeline, anchors, .. }) => {
                    let title = format!("timeline #{timeline}: {}", count(*anchors, "anchor"));
                    (RowKind::Fork, title, straight(index, &[true]))
                }
            };
            Row { anchor: Some(anchor), ..row }
        };
        self.items.iter().enumerate().skip(start).take(most).map(row).collect()
    }
}

/// A row through which `lanes` pass unchanged.
fn straight(index: usize, lanes: &[bool]) -> GraphRow {
    GraphRow { index, lane: 0, above: lanes.to_vec(), below: lanes.to_vec(), joining: Vec::new() }
}
