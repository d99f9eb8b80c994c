//! Adding, changing and dropping anchors. Ids and files stay; descendants are only relinked.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::change_index::add_to_change_index;
use super::load::{self, Origin};
use super::moves::edit_moves;
use super::tombstones::Tombstones;
use super::unsynced::{MOST_UNSYNCED, ReadBack, UnsyncedSteps, read_back};
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::workers::call_all_workers;
use crate::base::{environment, fail_point};
use crate::engine::project::Project;
use crate::engine::store::{Backend, LockedStore, UpkeepCounters, put_commit, state_files};
use crate::model::Put;
use crate::model::anchors::{Anchor, AnchorId, History, Label, Linkage, Phase, Record, ToolUse};
use crate::model::files::Hash;

/// Makes trailers that cost too much to make before it is known that there is something to seal.
pub type LateTrailers<'a> = &'a (dyn Fn() -> Vec<(String, String)> + Sync);

pub struct HistoryEditor<'a> {
    pub history: &'a mut History,
    pub store: &'a LockedStore,
    progress: &'a Progress,
    late_trailers: Option<LateTrailers<'a>>,
}

struct Relinked {
    records: Vec<Record>,
    /// Where each old index ends up; for a dropped anchor, where its parent does.
    moved: Vec<Option<usize>>,
    /// The new indices of those that have a new commit.
    written: Vec<usize>,
}

impl<'a> HistoryEditor<'a> {
    pub fn new(project: &'a Project, history: &'a mut History, store: &'a LockedStore) -> Self {
        Self { history, store, progress: &project.progress, late_trailers: None }
    }

    /// Gives `trailers` to whatever is appended.
    pub fn adding(self, trailers: LateTrailers<'a>) -> Self {
        Self { late_trailers: Some(trailers), ..self }
    }

    /// Makes the history in memory the store's, once all that it needs is safely on disk.
    pub fn publish(&mut self) -> Result<()> {
        self.publish_with(true)
    }

    /// Makes the anchor at `index` the current one.
    pub fn move_to(&mut self, index: usize) -> Result<()> {
        // The files have moved already, so a failure to note when must not keep the history behind.
        edit_moves(&self.store.dir, |moves| moves.add(self.history, index, environment::now_ms()))
            .ok();
        self.history.current = Some(index);
        self.publish_with(false)
    }

    fn publish_with(&mut self, has_new_records: bool) -> Result<()> {
        call_all_workers();
        self.drop_torn_steps()?;
        let (store, steps) = (self.store, self.history.unsynced.len());
        store.sync_objects()?;
        fail_point::pass("synced");
        load::publish(store, self.history, has_new_records)?;
        let is_due = UpkeepCounters::note_write(&store.dir, &store.objects, steps);
        store.is_upkeep_due.update(|was_due| was_due || is_due);
        Ok(())
    }

    /// As [`Self::publish`] after the step at `index` was appended, but seldom waits for the disk.
    pub fn note_step(&mut self, index: usize) -> Result<()> {
        self.history.unsynced.push(self.history.records[index].commit);
        if self.history.unsynced.len() > MOST_UNSYNCED || self.store.objects.has_written_much() {
            return self.publish();
        }
        fail_point::pass("stepped");
        UnsyncedSteps::save(&self.store.dir, self.history)
    }

    /// Publishes the steps that are only noted, if there are any.
    pub fn sync_steps(&mut self) -> Result<()> {
        if self.history.unsynced.is_empty() { Ok(()) } else { self.publish() }
    }

    /// Must come before anything but another step rests on an unsynced one.
    pub fn check_steps(&mut self) -> Result<()> {
        if self.drop_torn_steps()? { self.publish() } else { Ok(()) }
    }

    fn drop_torn_steps(&mut self) -> Result<bool> {
        if self.store.are_steps_whole.get().is_some() {
            return Ok(false);
        }
        let ReadBack { torn, has_doubts } = read_back(self.history, &self.store.objects);
        self.store.are_steps_whole.set(Some(!has_doubts));
        if torn.is_empty() {
            return Ok(false);
        }
        let steps = count(torn.len(), "step");
        self.store.notices.leave(format!(
            "A turn that was under way has lost {steps}, which a power cut can do. No anchor is affected."
        ))?;
        self.rewrite(&torn.into_iter().collect(), BTreeMap::new())
    }

    /// Puts right whatever kept the history from being loaded from its cache.
    pub fn repair(&mut self, origin: Origin) -> Result<()> {
        match origin {
            Origin::Cache => {}
            Origin::Commits if !self.history.unsynced.is_empty() => self.publish()?,
            Origin::Commits => {
                _ = load::save_cache(&self.store.dir, self.history, Some(&self.history.heads()))
            }
            Origin::Recovery => {
                self.store.reset_backend()?;
                self.drop_torn_steps()?;
                self.rewrite(&BTreeSet::new(), BTreeMap::new())?;
                self.publish()?;
            }
        }
        Ok(())
    }

    /// Takes commits back that the history has lost track of.
    pub fn adopt(&mut self, strays: &[Hash]) -> Result<()> {
        *self.history = load::load_with(&self.store.dir, &self.store.objects, strays)?.0;
        self.store.are_steps_whole.take();
        self.repair(Origin::Recovery)
    }

    /// Changes an anchor's title, name or other trailers.
    pub fn relabel(&mut self, id: AnchorId, edit: impl FnOnce(&mut Label)) -> Result<Anchor> {
        let index = self.history.index_of(id)?;
        let mut anchor = self.history.read_anchor(index)?;
        let before = anchor.label.clone();
        edit(&mut anchor.label);
        anchor.tidy();
        if anchor.label != before {
            self.rewrite(&BTreeSet::new(), BTreeMap::from([(index, anchor.clone())]))?;
            self.publish()?;
            add_to_change_index(&self.store.dir, self.history, index);
        }
        Ok(anchor)
    }

    /// Turns a step into the newest anchor, under the same id, and returns its index.
    pub fn promote(&mut self, step: usize) -> Result<usize> {
        let mut anchor = self.history.read_anchor(step)?;
        let base = self.history.anchor_under(step).map(|base| self.history.id_at(base));
        self.rewrite(&BTreeSet::from([step]), BTreeMap::new())?;
        anchor.revision += 1;
        // Commands are kept only for as long as steps are.
        ToolUse::remove_from(&mut anchor.label);
        let title = format!("{} (step)", anchor.label.title);
        anchor.label = Label { title, phase: Phase::Post, turn: None, ..anchor.label };
        let index = self.append(&mut anchor, base.and_then(|base| self.history.position(base)))?;
        self.publish()?;
        Ok(index)
    }

    /// Drops and replaces anchors by index, and says whether anything has changed. The children of
    /// a dropped one take its parent. One that cannot be read is left stranded, and is relinked by a
    /// later call. A commit whose parent stays the same is not even read.
    pub fn rewrite(
        &mut self,
        dropped: &BTreeSet<usize>,
        replaced: BTreeMap<usize, Anchor>,
    ) -> Result<bool> {
        let first = dropped.first().into_iter().chain(replaced.keys().next()).min();
        let (store, later) = (self.store, first.map_or(0, |it| self.history.records.len() - it));
        let Relinked { records, moved, written } =
            store.objects.batch(later, |put| self.relinked(dropped, replaced, put))?;
        let parents: HashSet<_> = records.iter().filter_map(Record::parent).collect();
        for head in written.iter().filter(|index| !parents.contains(index)) {
            Backend::keep(&store.dir, records[*head].commit)?;
        }
        let history = &mut *self.history;
        history.records = records;
        history.current = history.current.and_then(|current| moved[current]);
        history.heading = history.heading.and_then(|heading| moved[heading]);
        Ok(!dropped.is_empty() || !written.is_empty())
    }

    fn relinked(
        &self,
        dropped: &BTreeSet<usize>,
        mut replaced: BTreeMap<usize, Anchor>,
        put: &Put<'_>,
    ) -> Result<Relinked> {
        let (old, mut written) = (&self.history.records, Vec::new());
        let mut records: Vec<Record> = Vec::with_capacity(old.len());
        let mut moved: Vec<Option<usize>> = Vec::with_capacity(old.len());
        for (index, record) in old.iter().enumerate() {
            (self.progress)("Relinking anchors", index as u64 + 1, old.len() as u64);
            let parent = record.parent().and_then(|parent| moved[parent]);
            if dropped.contains(&index) {
                moved.push(parent);
                continue;
            }
            let parent_commit = parent.map(|parent| records[parent].commit);
            let mut kept = Record { parent: parent.map(|parent| parent as u32), ..*record };
            if kept.linkage == Linkage::Linked
                && parent_commit != record.parent().map(|parent| old[parent].commit)
            {
                kept.linkage = Linkage::Stranded;
            }
            let relinked = || self.history.read_anchor(index).ok();
            let anchor = replaced
                .remove(&index)
                .or_else(|| (kept.linkage == Linkage::Stranded).then(relinked)?);
            if let Some(mut anchor) = anchor {
                anchor.revision += 1;
                kept = Record::new(&anchor, put_commit(&anchor, parent_commit, put)?, parent);
                written.push(records.len());
            }
            moved.push(Some(records.len()));
            records.push(kept);
        }
        Ok(Relinked { records, moved, written })
    }

    /// An id whose shown letters no other anchor has.
    pub fn new_id(&self) -> Result<AnchorId> {
        for attempt in 0_u64.. {
            let mut id = AnchorId([0; 16]);
            match environment::id_seed() {
                None => getrandom::fill(&mut id.0)?,
                Some(seed) => id.0.copy_from_slice(
                    &Hash::of_blob(
                        format!("{seed} {} {attempt}", self.history.next_order).as_bytes(),
                    )
                    .0[..16],
                ),
            }
            let looks_alike =
                |other: AnchorId| other.0[..AnchorId::SHOWN_BYTES] == id.0[..AnchorId::SHOWN_BYTES];
            if !looks_alike(AnchorId::WORKING_COPY)
                && !self.history.records.iter().any(|record| looks_alike(record.id))
            {
                return Ok(id);
            }
        }
        unreachable!("ids outnumber anchors")
    }

    /// Adds `anchor` as the newest, and returns its index.
    pub fn append(&mut self, anchor: &mut Anchor, parent: Option<usize>) -> Result<usize> {
        anchor.order = self.history.next_order;
        anchor.label.extra.extend(self.late_trailers.iter().flat_map(|make| make()));
        anchor.tidy();
        let parent_commit = parent.map(|parent| self.history.records[parent].commit);
        let commit = match anchor.is_step() {
            true => {
                let step =
                    self.store.objects.batch(1, |put| put_commit(anchor, parent_commit, put))?;
                Backend::keep(&self.store.dir, step).map(|()| step)?
            }
            false => self.store.write_commit(anchor, parent_commit)?,
        };
        let history = &mut *self.history;
        history.next_order += 1;
        history.records.push(Record::new(anchor, commit, parent));
        Ok(history.records.len() - 1)
    }

    /// Once the tombstones are saved, the next command finishes this if it is cut short.
    pub fn drop_anchors(&mut self, doomed: &BTreeSet<usize>) -> Result<()> {
        let mut tombstones = Tombstones::load(&self.store.dir)?;
        doomed.iter().for_each(|&index| tombstones.add(&self.history.records[index]));
        load::save_cache(&self.store.dir, self.history, None)?;
        self.store.dir.state_file(state_files::FORGOTTEN).save(&tombstones)?;
        fail_point::pass("buried");
        // Failing that, a move to an anchor that is gone is skipped.
        let is_doomed = |index| doomed.contains(&index);
        edit_moves(&self.store.dir, |moves| moves.pass_over(self.history, is_doomed)).ok();
        self.rewrite(doomed, BTreeMap::new())?;
        self.publish()
    }
}
