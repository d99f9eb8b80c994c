//! The anchors and steps of a project. An index is a place in their order of birth.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::anchor::{Anchor, AnchorId, Label, Phase};
use super::change_index::ChangeIndex;
use super::record::{Linkage, Record};
use super::timeline::{Link, Timelines};
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::model::files::{Change, Hash, PathFilter, Snapshot, UsualModes};
use crate::model::objects::ObjectSource;

pub struct History {
    pub records: Vec<Record>,
    pub next_order: u64,
    /// Grows when it is published, by at least the number of new records.
    pub sequence: u64,
    /// The commits of the steps that have been taken since, and that a power cut could still take.
    pub unsynced: Vec<Hash>,
    pub current: Option<usize>,
    /// The newest anchor of the timeline that is being followed.
    pub heading: Option<usize>,
    pub objects: Arc<dyn ObjectSource>,
    /// Set by a command that looks at many anchors.
    pub change_index: OnceLock<ChangeIndex>,
    /// Files that were worked out, as by a merge, and that the store need not have.
    pub derived: Mutex<HashMap<Hash, Vec<u8>>>,
}

pub fn unknown_anchor(text: &str) -> anyhow::Error {
    problem(
        format!("There is no anchor `{}`.", inert(text)),
        "Run `fp log --all` to see the anchors and their ids.",
    )
}

impl History {
    pub fn empty(objects: Arc<dyn ObjectSource>) -> Self {
        Self {
            records: Vec::new(),
            next_order: 0,
            sequence: 0,
            unsynced: Vec::new(),
            current: None,
            heading: None,
            objects,
            change_index: OnceLock::new(),
            derived: Mutex::default(),
        }
    }

    pub fn position(&self, id: AnchorId) -> Option<usize> {
        self.records.iter().rposition(|record| record.id == id)
    }

    /// The anchor from which a step's turn started; an anchor is its own.
    pub fn anchor_under(&self, index: usize) -> Option<usize> {
        std::iter::successors(Some(index), |&index| self.records[index].parent())
            .find(|&index| !self.records[index].is_step)
    }

    pub fn timelines(&self) -> Timelines {
        let links = self
            .records
            .iter()
            .map(|record| Link { parent: record.parent(), is_step: record.is_step });
        Timelines::new(links.collect(), self.current, self.heading)
    }

    /// Oldest first.
    pub fn unsynced_steps(&self) -> impl Iterator<Item = usize> {
        let place = |commit: &Hash| self.records.iter().rposition(|it| it.commit == *commit);
        self.unsynced.iter().filter_map(place)
    }

    /// The commits that no other is known to name as its parent. Unsynced steps do not count.
    pub fn heads(&self) -> Vec<Hash> {
        let mut is_head = vec![true; self.records.len()];
        self.unsynced_steps().for_each(|step| is_head[step] = false);
        let linked = self.records.iter().filter(|record| {
            record.linkage == Linkage::Linked && !self.unsynced.contains(&record.commit)
        });
        linked.filter_map(Record::parent).for_each(|parent| is_head[parent] = false);
        self.records
            .iter()
            .zip(is_head)
            .filter(|(_, is_head)| *is_head)
            .map(|(record, _)| record.commit)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_none()
    }

    /// The anchor that the files are on.
    pub fn current(&self) -> Option<AnchorId> {
        self.current.map(|index| self.id_at(index))
    }

    pub fn id_at(&self, index: usize) -> AnchorId {
        self.records[index].id
    }

    /// Fails for an anchor that has been forgotten since its id was resolved.
    pub fn index_of(&self, id: AnchorId) -> Result<usize> {
        self.position(id).ok_or_else(|| unknown_anchor(&id.to_string()))
    }

    pub fn read_anchor(&self, index: usize) -> Result<Anchor> {
        Ok(self.objects.read_commit(self.records[index].commit)?.0)
    }

    /// For display: an anchor that cannot be read keeps its place, so that the rest can be shown.
    pub fn anchor_at(&self, index: usize) -> Anchor {
        let record = &self.records[index];
        let unreadable = || Anchor {
            id: record.id,
            label: Label {
                phase: if record.is_step { Phase::Step } else { Phase::Manual },
                speedster: "unknown".to_owned(),
                session: "unknown".to_owned(),
                ..Label::human("(unreadable)")
            },
            git: Default::default(),
            unix_ms: 0,
            order: record.order,
            revision: record.revision,
            tree: Hash::empty_tree(),
        };
        self.read_anchor(index).unwrap_or_else(|_| unreadable())
    }

    /// For each anchor and step, whether it is known to be older than `unix_ms`. None is older than
    /// one that was born before it, though a clock that was set back says so.
    pub fn sealed_before(&self, unix_ms: i64, now_ms: i64) -> Vec<bool> {
        let time_of = |index| self.read_anchor(index).ok().map(|anchor| anchor.unix_ms);
        let times: Vec<_> = (0..self.records.len()).into_par_iter().map(time_of).collect();
        let (present, mut follows_newer) = (unix_ms..=now_ms, false);
        let is_older = |time: Option<i64>| {
            follows_newer |= time.is_some_and(|time| present.contains(&time));
            !follows_newer && time.is_some_and(|time| time < unix_ms)
        };
        times.into_iter().map(is_older).collect()
    }

    pub fn anchor(&self, id: AnchorId) -> Result<Anchor> {
        Ok(self.anchor_at(self.index_of(id)?))
    }

    /// For a step, the step before it or the anchor on which its turn began.
    pub fn parent(&self, id: AnchorId) -> Result<Option<AnchorId>> {
        Ok(self.records[self.index_of(id)?].parent().map(|parent| self.id_at(parent)))
    }

    /// The index of every step, oldest first, with that of the anchor on which it was taken.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (usize, Option<usize>)> {
        let steps = (0..self.records.len()).filter(|&index| self.records[index].is_step);
        steps.map(|index| (index, self.anchor_under(index)))
    }

    /// The files of the anchor at `index`; `None` has no files.
    pub fn snapshot_at(&self, index: Option<usize>) -> Result<Snapshot<'_>> {
        let Some(index) = index else {
            return Ok(Snapshot::empty(&*self.objects, UsualModes::default()));
        };
        Snapshot::load(&*self.objects, self.read_anchor(index)?.tree)
    }

    pub fn snapshot(&self, id: AnchorId) -> Result<Snapshot<'_>> {
        self.snapshot_at(Some(self.index_of(id)?))
    }

    /// What the anchor or step at `index` changed.
    pub fn changes_at(&self, index: usize, filter: &PathFilter) -> Result<Vec<Change>> {
        if let Some(changes) = ChangeIndex::entry(self, index).and_then(|it| it.changes.as_ref()) {
            return Ok(changes.iter().filter(|it| filter.matches(&it.path)).cloned().collect());
        }
        self.snapshot_at(self.records[index].parent())?
            .changes_to(&self.snapshot_at(Some(index))?, filter)
    }

    pub fn changes_between(
        &self,
        from: AnchorId,
        to: AnchorId,
        filter: &PathFilter,
    ) -> Result<Vec<Change>> {
        self.snapshot(from)?.changes_to(&self.snapshot(to)?, filter)
    }

    /// The newest step that `turn` has taken on the current anchor, unless any anchor has been sealed
    /// since: then the files have been away, and the step is not where they are.
    pub fn last_step(&self, turn: &str) -> Option<AnchorId> {
        self.last_step_index(turn).map(|index| self.id_at(index))
    }

    pub fn last_step_index(&self, turn: &str) -> Option<usize> {
        let newest = (0..self.records.len()).rev().take_while(|&index| self.records[index].is_step);
        let mut steps = newest.filter(|&index| self.anchor_under(index) == self.current);
        steps.find(|&index| self.anchor_at(index).label.turn.as_deref() == Some(turn))
    }

    /// Whether a step has a change against the current anchor. Shelters and saved copies do not count.
    pub fn calls_for_anchor(&self, step: usize) -> Result<bool> {
        let (base, step) = (self.snapshot_at(self.current)?, self.snapshot_at(Some(step))?);
        let is_quiet = |change: &Change| match (change.before, change.after) {
            (None, _) => step.meta.gaps.shelters.contains(&change.path),
            (_, None) => base.meta.only_saved(&change.path),
            _ => false,
        };
        Ok(!base.changes_to(&step, &PathFilter::default())?.iter().all(is_quiet))
    }

    /// What a seal with this label builds on.
    pub fn base_for(&self, label: &Label) -> Option<usize> {
        let turn = label.turn.as_deref().filter(|_| label.phase == Phase::Step);
        turn.and_then(|turn| self.last_step_index(turn)).or(self.current)
    }

    /// The bytes of a file or link in an anchor, or of one that was derived.
    pub fn bytes(&self, hash: Hash) -> Result<Vec<u8>> {
        self.derived_bytes(hash).map_or_else(|| self.objects.read_blob(hash), Ok)
    }

    pub fn derived_bytes(&self, hash: Hash) -> Option<Vec<u8>> {
        self.derived.lock().unwrap().get(&hash).cloned()
    }

    /// Has [`Self::bytes`] give these from now on, for the hash that it returns.
    pub fn derive(&self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of_blob(&bytes);
        self.derived.lock().unwrap().insert(hash, bytes);
        hash
    }
}
