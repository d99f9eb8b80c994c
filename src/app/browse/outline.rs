//! The history in pages, for an editor's tree. A page reads only its own anchors.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::file_history;
use super::files::FileSides;
use super::history::LoadedHistory;
use super::search::Found;
use crate::app::anchors::AnchorReport;
use crate::app::steps::OwnedStep;
use crate::app::turns::{self, OpenTurn};
use crate::app::wording;
use crate::engine::Project;

#[derive(Serialize)]
pub struct OutlineRow {
    #[serde(flatten)]
    anchor: AnchorReport,
    /// How many show under it.
    steps: usize,
    /// The subject of the git commit that it was sealed on.
    commit: Option<String>,
    /// A step's tools, in one line.
    did: String,
    /// If it stands for another timeline, how many anchors that has off the current one.
    #[serde(skip_serializing_if = "Option::is_none")]
    fork: Option<usize>,
    /// In a file's history.
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<FileSides>,
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<Found>,
}

#[derive(Serialize)]
struct TurnWithSteps {
    #[serde(flatten)]
    turn: OpenTurn,
    steps: Vec<OutlineRow>,
}

pub struct PageRequest {
    /// Every timeline, not just the current one and the newest anchor of each other.
    pub all: bool,
    /// Only what this timeline has off the current one.
    pub timeline: Option<u32>,
    /// Only the anchors that changed this file.
    pub path: Option<String>,
    /// The last anchor of the page before.
    pub after: Option<String>,
    pub most: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    timeline: Option<u32>,
    timelines: usize,
    current: Option<OutlineRow>,
    /// Newest first.
    rows: Vec<OutlineRow>,
    /// How many more there are; for a file's history, 1 if there are any.
    left: usize,
    open_turns: Vec<TurnWithSteps>,
}

/// Steps are oldest first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AnchorWithSteps {
    anchor: OutlineRow,
    steps: Vec<OutlineRow>,
    loose_steps: Vec<OutlineRow>,
}

type SubjectOf = Box<dyn Fn(&str) -> Option<String>>;

pub struct Outline {
    pub history: Arc<LoadedHistory>,
    open_turns: Vec<(OpenTurn, Vec<OwnedStep>)>,
    /// The steps of those, which show under no anchor.
    in_open_turns: HashSet<usize>,
    subject_of: SubjectOf,
    subjects: RefCell<HashMap<String, Option<String>>>,
}

impl Outline {
    pub fn load(project: &Project) -> Result<Self> {
        let (turns, history) = (turns::open_turns(project), LoadedHistory::load(project)?);
        let with_steps = |turn: OpenTurn| {
            let steps = history.steps.of_open_turn(&history.reader.history, &turn.key);
            (turn, steps)
        };
        let open_turns: Vec<_> = turns.into_iter().map(with_steps).collect();
        let in_open_turns = open_turns.iter().flat_map(|it| &it.1).map(|it| it.index).collect();
        let (subject_of, subjects) = (Box::new(project.git_subjects()), RefCell::default());
        Ok(Self { history, open_turns, in_open_turns, subject_of, subjects })
    }

    fn steps_under(&self, index: usize) -> Vec<OwnedStep> {
        let mut steps = self.history.steps_under(index);
        steps.retain(|step| !self.in_open_turns.contains(&step.index));
        steps
    }

    fn row(&self, index: usize) -> OutlineRow {
        let anchor = self.history.report(index);
        let subject = |base: &String| {
            let mut known = self.subjects.borrow_mut();
            known.entry(base.clone()).or_insert_with(|| (self.subject_of)(base)).clone()
        };
        OutlineRow {
            steps: self.steps_under(index).len(),
            commit: anchor.base.as_ref().and_then(subject),
            did: wording::tools(&anchor.tools),
            anchor,
            fork: None,
            change: None,
            found: None,
        }
    }

    pub fn hit(&self, index: usize, found: Found) -> OutlineRow {
        OutlineRow { found: Some(found), ..self.row(index) }
    }

    pub fn anchor(&self, typed: &str) -> Result<AnchorWithSteps> {
        let index = self.history.index_of(typed)?;
        let under = self.steps_under(index);
        let [steps, loose_steps] = [false, true].map(|is_loose| {
            let steps = under.iter().rev().filter(|step| step.is_loose == is_loose);
            steps.map(|step| self.row(step.index)).collect()
        });
        Ok(AnchorWithSteps { anchor: self.row(index), steps, loose_steps })
    }

    pub fn page(&self, request: &PageRequest) -> Result<Page> {
        let timelines = &self.history.timelines;
        let end =
            request.after.as_deref().map_or(Ok(usize::MAX), |it| self.history.index_of(it))?;
        let (anchors, forks) = self.choose(request);
        let (rows, left) = match &request.path {
            Some(path) => {
                let found = file_history::of(&self.history, anchors, path);
                let mut found = found.filter(|(index, _)| *index < end);
                let row = |(index, change)| OutlineRow { change, ..self.row(index) };
                (found.by_ref().take(request.most).map(row).collect(), found.take(1).count())
            }
            None => {
                let mut rest = anchors.into_iter().filter(|index| *index < end);
                let row =
                    |index| OutlineRow { fork: forks.get(&index).copied(), ..self.row(index) };
                (rest.by_ref().take(request.most).map(row).collect(), rest.count())
            }
        };
        let with_steps = |(turn, steps): &(OpenTurn, Vec<OwnedStep>)| TurnWithSteps {
            turn: turn.clone(),
            steps: steps.iter().map(|step| self.row(step.index)).collect(),
        };
        Ok(Page {
            timeline: timelines.current_number(),
            timelines: timelines.count(),
            current: timelines.current().map(|index| self.row(index)),
            rows,
            left,
            open_turns: self.open_turns.iter().map(with_steps).collect(),
        })
    }

    /// The anchors to list, newest first, and the sizes of the timelines that some stand for.
    fn choose(&self, request: &PageRequest) -> (Vec<usize>, HashMap<usize, usize>) {
        let timelines = &self.history.timelines;
        match (request.all, request.timeline, &request.path) {
            (true, ..) => (timelines.all().collect(), HashMap::new()),
            (_, Some(number), _) => {
                let branch = timelines.branches().into_iter().find(|it| it.timeline == number);
                let away = branch.map(|it| timelines.path_from(Some(it.newest)).take(it.anchors));
                (away.into_iter().flatten().collect(), HashMap::new())
            }
            (.., Some(_)) => (timelines.current_timeline().collect(), HashMap::new()),
            _ => {
                let forks: HashMap<_, _> =
                    timelines.branches().iter().map(|it| (it.newest, it.anchors)).collect();
                let is_listed = |index: &usize| {
                    timelines.place(*index).on_current_timeline || forks.contains_key(index)
                };
                (timelines.all().filter(is_listed).collect(), forks)
            }
        }
    }
}
