//! Changing or dropping anchors that exist. Ids and files stay; descendants are only relinked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::load::{Linkage, Record};
use crate::engine::writer::Writer;
use crate::model::{Anchor, AnchorId, Label, Phase};

impl Writer {
    /// Changes an anchor's title, name or other trailers.
    pub fn relabel(&mut self, id: AnchorId, edit: impl FnOnce(&mut Label)) -> Result<Anchor> {
        let index = self.index_of(id)?;
        let mut anchor = self.read_anchor(index)?;
        let before = anchor.label.clone();
        edit(&mut anchor.label);
        anchor.tidy();
        if anchor.label != before {
            self.rewrite(&BTreeSet::new(), BTreeMap::from([(index, anchor.clone())]))?;
            self.publish()?;
        }
        Ok(anchor)
    }

    /// Turns a step into the newest anchor, under the same id, and returns its index.
    pub fn promote(&mut self, step: usize) -> Result<usize> {
        let mut anchor = self.read_anchor(step)?;
        let base = self.history.anchor_under(step).map(|base| self.id_at(base));
        self.rewrite(&BTreeSet::from([step]), BTreeMap::new())?;
        anchor.revision += 1;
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
        mut replaced: BTreeMap<usize, Anchor>,
    ) -> Result<bool> {
        let (old, mut has_changed) = (self.history.records.clone(), !dropped.is_empty());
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
            let mut kept = Record { parent: parent.map(|parent| parent as u32), ..*record };
            if kept.linkage == Linkage::Linked
                && parent_commit != record.parent().map(|parent| old[parent].commit)
            {
                kept.linkage = Linkage::Stranded;
            }
            let relinked = || self.read_anchor(index).ok();
            let anchor = replaced
                .remove(&index)
                .or_else(|| (kept.linkage == Linkage::Stranded).then(relinked)?);
            if let Some(mut anchor) = anchor {
                anchor.revision += 1;
                kept = Record::new(&anchor, self.write_commit(&anchor, parent_commit)?, parent);
                has_changed = true;
            }
            moved.push(Some(records.len()));
            records.push(kept);
        }
        let history = &mut self.reader.history;
        history.records = records;
        history.current = history.current.and_then(|current| moved[current]);
        history.heading = history.heading.and_then(|heading| moved[heading]);
        Ok(has_changed)
    }
}
