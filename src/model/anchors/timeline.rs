//! The timeline model that every view shares: paths, forks, numbering and grouping. Pure.
//!
//! Anchors are named by their place in order of birth, so a parent comes before its children.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// How an anchor hangs in the history.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub parent: Option<usize>,
    /// Steps take a place but belong to no timeline.
    pub is_step: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimelinePlace {
    /// The timeline on which the anchor was born, from 1; 0 for a step.
    pub timeline: u32,
    /// Whether it is the first anchor of a fork.
    pub flashpoint: bool,
    /// Whether it is the current anchor or one of its ancestors.
    pub on_current_path: bool,
    /// Whether it is on the current path, or ahead on the way to the latest anchor.
    pub on_current_timeline: bool,
}

/// Another timeline, as the current one sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    pub timeline: u32,
    /// The anchor of the current timeline from which it leads away; `None` if they share none.
    pub from: Option<usize>,
    /// How many of its anchors are not on the current timeline.
    pub anchors: usize,
    pub newest: usize,
}

pub struct Timelines {
    links: Vec<Link>,
    places: Vec<TimelinePlace>,
    /// The newest anchor of each timeline.
    tips: Vec<usize>,
    current: Option<usize>,
    latest: Option<usize>,
}

impl Timelines {
    /// `heading` is the anchor that was the latest before; going back keeps its timeline current.
    pub fn new(links: Vec<Link>, current: Option<usize>, heading: Option<usize>) -> Self {
        let mut places = vec![TimelinePlace::default(); links.len()];
        let mut tips: Vec<usize> = Vec::new();
        for (index, link) in links.iter().enumerate().filter(|(_, link)| !link.is_step) {
            let timeline_of = |parent: usize| places[parent].timeline as usize;
            let continued = link.parent.filter(|&parent| {
                timeline_of(parent) > 0 && tips[timeline_of(parent) - 1] == parent
            });
            let timeline = continued.map_or(tips.len() + 1, timeline_of);
            tips.resize(tips.len().max(timeline), index);
            tips[timeline - 1] = index;
            places[index].timeline = timeline as u32;
            places[index].flashpoint = continued.is_none() && timeline > 1;
        }
        let mut model = Self { links, places, tips, current, latest: None };
        let ahead = heading
            .filter(|&heading| model.path_from(Some(heading)).any(|index| Some(index) == current));
        model.latest = current.map(|current| model.tip_of(ahead.unwrap_or(current)));
        let mut reached = false;
        let mut next = model.latest;
        while let Some(index) = next {
            reached |= next == current;
            model.places[index].on_current_timeline = true;
            model.places[index].on_current_path = reached;
            next = model.links[index].parent;
        }
        model
    }

    fn tip_of(&self, index: usize) -> usize {
        self.places[index]
            .timeline
            .checked_sub(1)
            .map_or(index, |timeline| self.tips[timeline as usize])
    }

    /// The current anchor if `index` is on the current path, and otherwise the newest of its timeline.
    pub fn end_of_path_through(&self, index: usize) -> Option<usize> {
        match self.places[index] {
            TimelinePlace { on_current_path: true, .. } => self.current,
            TimelinePlace { on_current_timeline: true, .. } => self.latest,
            _ => Some(self.tip_of(index)),
        }
    }

    pub fn place(&self, index: usize) -> TimelinePlace {
        self.places[index]
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.links[index].parent
    }

    pub fn count(&self) -> usize {
        self.tips.len()
    }

    pub fn current(&self) -> Option<usize> {
        self.current
    }

    /// The newest anchor on the current timeline.
    pub fn latest(&self) -> Option<usize> {
        self.latest
    }

    /// The newest anchor of each timeline, the youngest timeline first.
    pub fn tips(&self) -> impl Iterator<Item = usize> {
        self.tips.iter().rev().copied()
    }

    pub fn current_number(&self) -> Option<u32> {
        self.latest.map(|latest| self.places[latest].timeline)
    }

    /// An anchor and its ancestors, newest first.
    pub fn path_from(&self, start: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(start, |&index| self.links[index].parent)
    }

    /// The current timeline, newest first.
    pub fn current_timeline(&self) -> impl Iterator<Item = usize> {
        self.path_from(self.latest)
    }

    /// Every anchor, newest first.
    pub fn all(&self) -> impl Iterator<Item = usize> {
        (0..self.links.len()).rev().filter(|&index| !self.links[index].is_step)
    }

    /// Every timeline but the current one, in order of birth.
    pub fn branches(&self) -> Vec<Branch> {
        let branch = |&newest: &usize| {
            let mut away = self
                .path_from(Some(newest))
                .take_while(|&index| !self.places[index].on_current_timeline);
            let first = away.next()?;
            let (anchors, oldest) =
                away.fold((1, first), |(anchors, _), index| (anchors + 1, index));
            Some(Branch {
                timeline: self.places[newest].timeline,
                from: self.parent(oldest),
                anchors,
                newest,
            })
        };
        self.tips.iter().filter_map(branch).collect()
    }

    /// Lays `shown` (newest first) out in lanes, with the current timeline in the first. Anchors
    /// that are not shown are skipped over.
    pub fn graph(&self, shown: &[usize]) -> Vec<GraphRow> {
        let is_shown = |index: &usize| shown.binary_search_by(|other| index.cmp(other)).is_ok();
        // Each lane waits for the anchor that continues it downward.
        let mut waiting: Vec<Option<usize>> = vec![None];
        let mut rows = Vec::with_capacity(shown.len());
        for &index in shown {
            let arriving: Vec<_> =
                (0..waiting.len()).filter(|&lane| waiting[lane] == Some(index)).collect();
            let lane = match arriving.first() {
                _ if self.places[index].on_current_timeline => 0,
                Some(&lane) => lane,
                None => (1..waiting.len())
                    .find(|&lane| waiting[lane].is_none())
                    .unwrap_or(waiting.len()),
            };
            waiting.resize(waiting.len().max(lane + 1), None);
            let above: Vec<_> = waiting.iter().map(Option::is_some).collect();
            arriving.iter().for_each(|&lane| waiting[lane] = None);
            waiting[lane] = self.path_from(self.parent(index)).find(is_shown);
            let joining = arriving.into_iter().filter(|&other| other != lane).collect();
            rows.push(GraphRow {
                index,
                lane,
                above,
                below: waiting.iter().map(Option::is_some).collect(),
                joining,
            });
            while waiting.len() > 1 && waiting.last() == Some(&None) {
                waiting.pop();
            }
        }
        rows
    }
}

/// One anchor in the graph of all timelines.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct GraphRow {
    pub index: usize,
    pub lane: usize,
    /// For each lane, whether a line enters the row from above, and whether one leaves it below.
    pub above: Vec<bool>,
    pub below: Vec<bool>,
    /// The other lanes that end at this anchor, because they forked from it.
    pub joining: Vec<usize>,
}

impl GraphRow {
    /// The row in box-drawing characters, two to a lane, with `mark` for the anchor.
    pub fn draw(&self, mark: char) -> String {
        let last = self.joining.last().copied().unwrap_or(self.lane);
        let cell = |lane: usize| {
            let crossed = (self.lane..last).contains(&lane);
            let glyph = match lane {
                _ if lane == self.lane => mark,
                _ if lane == last => '╯',
                _ if self.joining.contains(&lane) => '┴',
                _ if self.above[lane] => '│',
                _ if crossed => '─',
                _ => ' ',
            };
            [glyph, if crossed { '─' } else { ' ' }]
        };
        (0..self.above.len()).flat_map(cell).collect()
    }
}

/// The runs of neighbours that share a key, as views group anchors by git commit or by session.
pub fn groups<T, K: PartialEq>(items: &[T], key: impl Fn(&T) -> K) -> Vec<Range<usize>> {
    let mut start = 0;
    let next = |run: &[T]| {
        start += run.len();
        start - run.len()..start
    };
    items.chunk_by(|a, b| key(a) == key(b)).map(next).collect()
}

/// All the items that share a key, neighbours or not, in order of each key's first appearance.
pub fn gather<'a, T, K: Eq + Hash>(items: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Vec<&'a T>> {
    let (mut places, mut gathered) = (HashMap::new(), Vec::<Vec<&T>>::new());
    for item in items {
        let place = *places.entry(key(item)).or_insert(gathered.len());
        gathered.resize_with(gathered.len().max(place + 1), Vec::new);
        gathered[place].push(item);
    }
    gathered
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::any;
    use proptest::sample::Index;

    use super::*;
    use crate::model::fixture::for_all;

    /// 0 ─ 1 ─ 2, with 3 ─ 4 forked from 1, and 5 forked from 0.
    fn model(current: usize, heading: usize) -> Timelines {
        let parents = [None, Some(0), Some(1), Some(1), Some(3), Some(0)];
        let links = parents.map(|parent| Link { parent, is_step: false });
        Timelines::new(links.to_vec(), Some(current), Some(heading))
    }

    #[test]
    fn forks_are_numbered_in_order_of_birth() {
        let model = model(4, 4);
        let places: Vec<_> = (0..6)
            .map(|index| (model.place(index).timeline, model.place(index).flashpoint))
            .collect();
        assert_eq!(places, [(1, false), (1, false), (1, false), (2, true), (2, false), (3, true)]);
    }

    #[test]
    fn going_back_past_a_fork_stays_on_the_timeline() {
        for (heading, number) in [(2, 1), (4, 2), (5, 3)] {
            let model = model(0, heading);
            assert_eq!((model.latest(), model.current_number()), (Some(heading), Some(number)));
            assert!(
                model.place(heading).on_current_timeline && !model.place(heading).on_current_path
            );
        }
    }

    #[test]
    fn going_sideways_joins_the_anchors_own_timeline() {
        assert_eq!(model(3, 5).latest(), Some(4));
    }

    #[test]
    fn other_timelines_are_placed_where_they_leave() {
        assert_eq!(
            model(4, 4).branches(),
            [
                Branch { timeline: 1, from: Some(1), anchors: 1, newest: 2 },
                Branch { timeline: 3, from: Some(0), anchors: 1, newest: 5 }
            ]
        );
    }

    #[test]
    fn a_step_forks_nothing() {
        let links = [(None, false), (Some(0), true), (Some(0), false)];
        let model = Timelines::new(
            links.map(|(parent, is_step)| Link { parent, is_step }).to_vec(),
            Some(2),
            None,
        );
        assert_eq!((model.count(), model.all().collect::<Vec<_>>()), (1, vec![2, 0]));
    }

    #[test]
    fn the_graph_keeps_the_current_timeline_in_the_first_lane() {
        let rows = model(4, 4).graph(&[5, 4, 3, 2, 1, 0]);
        let drawn: Vec<_> = rows.iter().map(|row| row.draw('o').trim_end().to_owned()).collect();
        assert_eq!(drawn, ["  o", "o │", "o │", "│ │ o", "o─│─╯", "o─╯"]);
    }

    /// Any tree of anchors, with a current one and one that was the latest.
    fn for_all_trees(property: impl Fn(Timelines, Vec<Link>)) {
        for_all((vec(any::<Index>(), 1..20), any::<[Index; 2]>()), |(parents, chosen)| {
            let link = |(at, parent): (usize, &Index)| Link {
                parent: (at > 0).then(|| parent.index(at)),
                is_step: false,
            };
            let links: Vec<_> = parents.iter().enumerate().map(link).collect();
            let [current, heading] = chosen.map(|it| Some(it.index(links.len())));
            property(Timelines::new(links.clone(), current, heading), links);
        });
    }

    #[test]
    fn each_tip_ends_one_timeline_and_no_later_anchor_renumbers_any() {
        for_all_trees(|model, links| {
            let is_tip = |&index: &usize| links.iter().all(|link| link.parent != Some(index));
            let tips: BTreeSet<_> = (0..links.len()).filter(is_tip).collect();
            assert_eq!((model.count(), model.tips().collect()), (tips.len(), tips));
            let earlier = Timelines::new(links[..links.len() - 1].to_vec(), None, None);
            for index in earlier.all() {
                assert_eq!(earlier.place(index).timeline, model.place(index).timeline);
            }
        });
    }

    #[test]
    fn every_anchor_is_on_the_current_timeline_or_on_a_branch() {
        for_all_trees(|model, links| {
            assert!(model.current_timeline().any(|index| Some(index) == model.current()));
            let ends = model
                .branches()
                .into_iter()
                .map(|branch| Some(branch.newest))
                .chain([model.latest()]);
            assert_eq!(
                ends.flat_map(|end| model.path_from(end)).collect::<BTreeSet<_>>().len(),
                links.len()
            );
        });
    }

    #[test]
    fn the_lines_of_the_graph_never_break() {
        for_all_trees(|model, _| {
            let used =
                |lanes: &[bool]| (0..lanes.len()).filter(|&lane| lanes[lane]).collect::<Vec<_>>();
            let rows = model.graph(&model.all().collect::<Vec<_>>());
            rows.windows(2).for_each(|pair| assert_eq!(used(&pair[0].below), used(&pair[1].above)));
            assert!(!rows.last().unwrap().below.contains(&true));
            for row in rows {
                assert_eq!(row.lane == 0, model.place(row.index).on_current_timeline);
            }
        });
    }
}
