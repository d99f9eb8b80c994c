//! Changing or dropping anchors that exist. Ids and files stay; descendants are only relinked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::anchor::{Anchor, AnchorId, Label, Phase};
use super::history::{Record, read_commit};
use super::writer::Writer;

impl Writer {
    /// Changes an anchor's title, name or other trailers.
    pub fn relabel(&mut self, id: AnchorId, edit: impl FnOnce(&mut Label)) -> Result<Anchor> {
        let index = self.index_of(id)?;
        let (mut anchor, _) = read_commit(&self.objects, self.history.records[index].commit)?;
        let before = anchor.label.clone();
        edit(&mut anchor.label);
        anchor.tidy();
        if anchor.label != before {
            self.rewrite(&BTreeSet::new(), BTreeMap::from([(index, anchor.clone())]), false)?;
            self.publish()?;
        }
        Ok(anchor)
    }

    /// Turns a step into the newest anchor, under the same id, and returns its index.
    pub(super) fn promote(&mut self, step: usize) -> Result<usize> {
        let (mut anchor, _) = read_commit(&self.objects, self.history.records[step].commit)?;
        let base = self.history.anchor_under(step).map(|base| self.id_at(base));
        self.rewrite(&BTreeSet::from([step]), BTreeMap::new(), false)?;
        anchor.revision += 1;
        let title = format!("{} (step)", anchor.label.title);
        anchor.label = Label { title, phase: Phase::Post, turn: None, ..anchor.label };
        let index = self.append(&mut anchor, base.and_then(|base| self.history.position(base)))?;
        self.publish()?;
        Ok(index)
    }

    /// Makes every commit's parent the one that the history in memory names, and publishes.
    pub(super) fn relink(&mut self) -> Result<()> {
        self.rewrite(&BTreeSet::new(), BTreeMap::new(), true)?;
        self.publish()
    }

    /// Drops and replaces anchors by index. The children of a dropped one take its parent.
    /// Unless `distrust`, a commit whose parent stays the same is not even read.
    pub(super) fn rewrite(
        &mut self,
        dropped: &BTreeSet<usize>,
        mut replaced: BTreeMap<usize, Anchor>,
        distrust: bool,
    ) -> Result<()> {
        let old = self.history.records.clone();
        let mut records: Vec<Record> = Vec::with_capacity(old.len());
        // Where each old index ends up; for a dropped anchor, where its parent does.
        let mut moved: Vec<Option<usize>> = Vec::with_capacity(old.len());
        for (index, record) in old.iter().enumerate() {
            (self.project.progress)("Relinking anchors", index as u64 + 1, old.len() as u64);
            let parent = record.parent().and_then(|parent| moved[parent]);
            if dropped.contains(&index) {
                moved.push(parent);
                continue;
            }
            let parent_commit = parent.map(|parent| records[parent].commit);
            let mut anchor = replaced.remove(&index);
            if anchor.is_none()
                && (distrust || parent_commit != record.parent().map(|parent| old[parent].commit))
            {
                let (found, found_parent) = read_commit(&self.objects, record.commit)?;
                anchor = (found_parent != parent_commit).then_some(found);
            }
            moved.push(Some(records.len()));
            records.push(match anchor {
                None => Record { parent: parent.map(|parent| parent as u32), ..*record },
                Some(mut anchor) => {
                    anchor.revision += 1;
                    Record::new(&anchor, self.write_commit(&anchor, parent_commit)?, parent)
                }
            });
        }
        let history = &mut self.reader.history;
        history.records = records;
        history.current = history.current.and_then(|current| moved[current]);
        history.heading = history.heading.and_then(|heading| moved[heading]);
        Ok(())
    }
}
