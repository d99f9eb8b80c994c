//! Under which anchor each step is shown. Only the anchors near the one asked about are read.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::model::anchors::History;

/// How many anchors may be sealed between a step and its turn's. It bounds what one question reads.
const REACH: usize = 100;

pub struct OwnedStep {
    pub index: usize,
    /// Its place in its turn, from 1.
    pub number: usize,
    /// Whether its turn has sealed no anchor, so that it shows on the one where it was taken.
    pub is_loose: bool,
}

/// Steps that build on one another with no anchor sealed between them, and so are of one turn.
struct Run {
    steps: Vec<usize>,
    /// The place in [`Steps::anchors`] of the first that was born after it.
    next: usize,
    turn: OnceLock<Option<String>>,
    owner: OnceLock<Option<usize>>,
}

pub struct Steps {
    /// In order of birth, each with its turn once that has been read.
    anchors: Vec<(usize, OnceLock<Option<String>>)>,
    runs: Vec<Run>,
    /// The places in `runs` of those that were taken on each anchor.
    taken_on: HashMap<usize, Vec<usize>>,
}

fn turn_of(history: &History, index: usize) -> Option<String> {
    history.anchor_at(index).label.turn
}

impl Steps {
    pub fn of(history: &History) -> Self {
        let mut all = Self { anchors: Vec::new(), runs: Vec::new(), taken_on: HashMap::new() };
        for (index, record) in history.records.iter().enumerate() {
            if !record.is_step {
                all.anchors.push((index, OnceLock::new()));
                continue;
            }
            let next = all.anchors.len();
            let mut open = all.runs.iter_mut().rev().take_while(|run| run.next == next);
            match open.find(|run| run.steps.last().copied() == record.parent()) {
                Some(run) => run.steps.push(index),
                None => {
                    if let Some(base) = history.anchor_under(index) {
                        all.taken_on.entry(base).or_default().push(all.runs.len());
                    }
                    let (turn, owner) = Default::default();
                    all.runs.push(Run { steps: vec![index], next, turn, owner });
                }
            }
        }
        all
    }

    /// Those of the anchor at `index`, newest first: the loose ones, and then its turn's.
    pub fn under(&self, history: &History, index: usize) -> Vec<OwnedStep> {
        let Ok(place) = self.anchors.binary_search_by_key(&index, |(index, _)| *index) else {
            return Vec::new();
        };
        let later = self.taken_on.get(&index).into_iter().flatten().map(|&at| &self.runs[at]);
        let loose = later.filter(|run| self.owner(history, run).is_none());
        let own = self.before(place).filter(|run| self.owner(history, run) == Some(index));
        let mut steps = numbered(own, false);
        steps.extend(numbered(loose, true));
        steps.reverse();
        steps
    }

    /// Those that the turn with this key has taken since it last sealed an anchor, oldest first.
    pub fn of_open_turn(&self, history: &History, key: &str) -> Vec<OwnedStep> {
        let is_its_own = |run: &&Run| run.turn(history) == Some(key);
        let runs = self.before(self.anchors.len()).filter(is_its_own);
        numbered(runs.filter(|run| self.owner(history, run).is_none()), true)
    }

    /// The anchor under which the step at `index` shows; `None` for an anchor.
    pub fn shown_under(&self, history: &History, index: usize) -> Option<usize> {
        let place = self.anchors.partition_point(|(anchor, _)| *anchor < index);
        let run = self.before(place).find(|run| run.steps.contains(&index))?;
        self.owner(history, run).or_else(|| history.anchor_under(index))
    }

    /// The runs within reach of the anchor at this place in `anchors`.
    fn before(&self, place: usize) -> impl Iterator<Item = &Run> {
        let start = self.runs.partition_point(|run| run.next + REACH <= place);
        self.runs[start..].iter().take_while(move |run| run.next <= place)
    }

    /// A turn can seal several anchors, and a step belongs to the next.
    fn owner(&self, history: &History, run: &Run) -> Option<usize> {
        *run.owner.get_or_init(|| {
            let (turn, mut later) =
                (run.turn(history)?, self.anchors[run.next..].iter().take(REACH));
            let is_of_turn = |(index, known): &&(usize, OnceLock<Option<String>>)| {
                known.get_or_init(|| turn_of(history, *index)).as_deref() == Some(turn)
            };
            later.find(is_of_turn).map(|(index, _)| *index)
        })
    }
}

impl Run {
    fn turn(&self, history: &History) -> Option<&str> {
        let read = || self.steps.iter().find_map(|&index| turn_of(history, index));
        self.turn.get_or_init(read).as_deref()
    }
}

/// Oldest first.
fn numbered<'a>(runs: impl Iterator<Item = &'a Run>, is_loose: bool) -> Vec<OwnedStep> {
    let mut steps: Vec<_> = runs.flat_map(|run| run.steps.iter().copied()).collect();
    steps.sort_unstable();
    steps
        .into_iter()
        .zip(1..)
        .map(|(index, number)| OwnedStep { index, number, is_loose })
        .collect()
}
