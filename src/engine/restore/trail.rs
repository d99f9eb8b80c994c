//! The anchors that the files have been on since work was last sealed.
//!
//! An anchor says nothing of the paths that it does not cover, but a timetravel changes them where
//! its target holds them. The trail remembers how they stood, so that coming back is exact and
//! looking around needs no safety anchor.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::anchor::AnchorId;
use crate::engine::compare::Seen;
use crate::engine::coverage::Judge;
use crate::engine::node::{Kind, Node, Uncovered, folder, leaf};
use crate::engine::reader::Reader;
use crate::engine::snapshot::Snapshot;
use crate::engine::survey::Survey;
use crate::engine::writer::Writer;
use crate::engine::{disk, path};

pub const TRAIL: &str = "trail";
const MOST_STOPS: usize = 100;

/// What some uncovered paths were, or must become again.
pub type Pinned = BTreeMap<String, Option<Node>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Trail {
    /// It ends when anything is added to the history.
    next_order: u64,
    stops: Vec<Stop>,
}

#[derive(Serialize, Deserialize)]
struct Stop {
    anchor: AnchorId,
    left_for: AnchorId,
    /// What leaving it found at the paths that it created, and at the ignored ones that it took over.
    found: Pinned,
    has_returned: bool,
}

impl Trail {
    /// How the paths that later stops touched stood when the files left `target`. `then` rules as it did.
    pub fn pins(&self, target: AnchorId, then: &mut Judge<'_>) -> Result<Pinned> {
        let is_left = |stop: &Stop| stop.anchor == target && !stop.has_returned;
        let Some(at) = self.stops.iter().rposition(is_left) else { return Ok(Pinned::new()) };
        let mut pins = self.stops[at].found.clone();
        for (path, node) in self.stops[at + 1..].iter().flat_map(|stop| &stop.found) {
            if !pins.contains_key(path)
                && (node.is_none() || then.exclusion(path, folder(*node).is_some())?.is_some())
            {
                pins.insert(path.clone(), *node);
            }
        }
        Ok(pins)
    }
}

impl Reader {
    pub(super) fn trail(&self) -> Trail {
        let trail = self.store.as_ref().and_then(|store| store.side_file(TRAIL).load::<Trail>());
        trail.filter(|trail| trail.next_order == self.history.next_order).unwrap_or_default()
    }

    /// The files of the current anchor, and of each that was visited.
    pub(super) fn files_along(&self, trail: &Trail) -> Vec<Snapshot<'_>> {
        let visited = trail.stops.iter().flat_map(|stop| [stop.anchor, stop.left_for]);
        let anchors: BTreeSet<_> = visited.chain(self.current()).collect();
        anchors.into_iter().filter_map(|id| self.snapshot(id).ok()).collect()
    }

    /// Drops the pins that `target` speaks for or has no place for, and those where an uncovered
    /// file is no longer as a stop left it. Those in `firm` win over `target`, and over edits to an
    /// ignored file.
    pub(super) fn sift(
        &self,
        mut pins: Pinned,
        firm: &Pinned,
        target: AnchorId,
        trail: &Trail,
        survey: &Survey,
    ) -> Result<Pinned> {
        let mut kept = Pinned::new();
        if pins.is_empty() && firm.is_empty() {
            return Ok(kept);
        }
        let (target, visited) = (self.snapshot(target)?, LazyCell::new(|| self.files_along(trail)));
        let is_leftover = |path: &str, kind: Kind| {
            let hash = disk::blob_hash(&self.project.root().join(path), kind);
            visited.iter().any(|files| {
                files.get(path).ok().flatten().is_some_and(|held| Some(held.hash) == hash)
            })
        };
        pins.retain(|path, _| matches!(target.get(path), Ok(None)));
        pins.extend(firm.clone());
        for (path, node) in pins {
            let may_change =
                match (survey.seen(&path), disk::kind_at(&self.project.root().join(&path))) {
                    (Seen::Uncovered(Uncovered::Ignored), None | Some(Kind::Folder)) => true,
                    (Seen::Uncovered(Uncovered::Ignored), Some(kind)) => {
                        firm.contains_key(&path) || is_leftover(&path, kind)
                    }
                    (Seen::Uncovered(Uncovered::Safe), Some(kind)) => {
                        node.is_none() && is_leftover(&path, kind)
                    }
                    (seen, _) => !matches!(seen, Seen::Uncovered(_)),
                };
            let is_file = |above: &str| {
                leaf(kept.get(above).copied().unwrap_or_else(|| target.get(above).ok()?)).is_some()
            };
            if may_change && (node.is_none() || !path::ancestors(&path).any(is_file)) {
                kept.insert(path, node);
            }
        }
        Ok(kept)
    }
}

impl Writer {
    /// Takes the stops since the files last left `anchor` off the trail, once all is as it was then.
    pub(in crate::engine) fn cut_trail(&self, anchor: AnchorId) -> Result<()> {
        let mut trail = self.trail();
        trail
            .stops
            .truncate(trail.stops.iter().rposition(|stop| stop.anchor == anchor).unwrap_or(0));
        self.dir.side_file(TRAIL).save_durably(&trail)
    }

    /// Notes that the files leave the current anchor for `target`. They were on `start` before any
    /// safety anchor was sealed.
    pub(super) fn extend_trail(
        &self,
        trail: Trail,
        found: Pinned,
        start: Option<AnchorId>,
        target: AnchorId,
    ) -> Result<()> {
        let (mut stops, file) = (trail.stops, self.dir.side_file(TRAIL));
        let stop = |anchor, left_for, found| Stop { anchor, left_for, found, has_returned: false };
        if let Some(current) = self.current() {
            let start = start.filter(|&start| start != current && start != target);
            stops.extend(start.map(|start| stop(start, current, Pinned::new())));
            stops.push(stop(current, target, found));
        }
        stops.drain(..stops.len().saturating_sub(MOST_STOPS));
        stops.iter_mut().for_each(|stop| stop.has_returned |= stop.anchor == target);
        // Only an earlier stop that has not returned could ask for what these found.
        stops.iter_mut().take_while(|stop| stop.has_returned).for_each(|stop| stop.found.clear());
        let has_files = stops.iter().flat_map(|stop| stop.found.values()).any(Option::is_some);
        let trail = Trail { next_order: self.history.next_order, stops };
        if has_files { file.save_durably(&trail) } else { file.save(&trail) }
    }
}
