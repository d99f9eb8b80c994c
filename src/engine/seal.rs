//! Sealing the files as an anchor or a step. No change, no anchor.

use anyhow::{Result, ensure};
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::fs::disk;
use super::store::{ObjectStamps, Unreadable};
use super::writer::Writer;
use crate::base::environment::now_ms;
use crate::model::{
    Anchor, AnchorId, Change, Comparable as _, Gaps, Hash, Label, Node, PathFilter, Phase, Scan,
    Snapshot, Uncovered, Unsealed, leaf,
};

impl Writer {
    /// Seals the files, unless they are as the current anchor has them. The first anchor is
    /// sealed even if the project is empty, so that there is a state to go back to.
    pub fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        // Loaded first, while another core is still reading the survey's memo.
        let base = self.snapshot_at(self.base_for(&label));
        let scan = self.survey_beside(base.as_ref().ok())?;
        let tree = self.write_on(base, &scan, &label, &|_| ())?;
        self.seal_tree(tree, label)
    }

    /// Saves the files as a step of the turn `label.turn`, unless they are as at its last step.
    pub fn seal_step(&mut self, label: Label) -> Result<Option<Anchor>> {
        self.seal(Label { phase: Phase::Step, ..label })
    }

    /// The newest step that `turn` has taken since the current anchor.
    pub fn last_step(&self, turn: &str) -> Option<AnchorId> {
        self.last_step_index(turn).map(|index| self.id_at(index))
    }

    fn last_step_index(&self, turn: &str) -> Option<usize> {
        let records = &self.history.records;
        let since_current =
            (self.history.current.map_or(0, |current| current + 1)..records.len()).rev();
        let mut steps = since_current.filter(|&index| {
            records[index].is_step && self.history.anchor_under(index) == self.history.current
        });
        steps.find(|&index| self.anchor_at(index).label.turn.as_deref() == Some(turn))
    }

    /// Seals the files as they were at the last step of `label.turn`, which was interrupted.
    /// What changed after that step stays unsealed.
    pub fn seal_as_of_last_step(&mut self, label: Label) -> Result<Option<Anchor>> {
        let Some(step) = label.turn.as_deref().and_then(|turn| self.last_step_index(turn)) else {
            return Ok(None);
        };
        let current = self.history.current;
        if self
            .snapshot_at(current)?
            .changes_to(&self.snapshot_at(Some(step))?, &PathFilter::default())?
            .is_empty()
        {
            return Ok(None);
        }
        let anchor = Anchor { id: self.new_id()?, label, revision: 0, ..self.read_anchor(step)? };
        self.add(anchor, current).map(Some)
    }

    /// What a seal with this label builds on.
    pub fn base_for(&self, label: &Label) -> Option<usize> {
        let turn = label.turn.as_deref().filter(|_| label.phase == Phase::Step);
        turn.and_then(|turn| self.last_step_index(turn)).or(self.history.current)
    }

    /// `adjust` may take changes out before they are sealed.
    pub fn seal_survey(
        &mut self,
        scan: &Scan,
        label: Label,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Anchor>> {
        let tree = self.write_on(self.snapshot_at(self.base_for(&label)), scan, &label, adjust)?;
        self.seal_tree(tree, label)
    }

    /// Seals without reading any earlier anchor, for when the store is damaged.
    pub fn seal_afresh(
        &mut self,
        scan: &Scan,
        label: Label,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Anchor>> {
        let tree = self.write_afresh(scan, adjust)?;
        self.seal_tree(tree, label)
    }

    /// The tree of the surveyed files, if they differ from `base`.
    fn write_on(
        &self,
        base: Result<Snapshot<'_>>,
        scan: &Scan,
        label: &Label,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Hash>> {
        if self.is_empty() {
            return self.write_afresh(scan, adjust);
        }
        let is_in_doubt = |stamps: &ObjectStamps| {
            stamps.is_in_doubt()
                || label.phase != Phase::Step && stamps.doubts_copy_of(scan, &self.objects)
        };
        if is_in_doubt(&self.stamps.borrow()) {
            self.write_afresh(scan, adjust)?;
        }
        match base.and_then(|base| self.write_files(&base, scan, adjust, false)) {
            Err(error) if error.is::<Unreadable>() => self.write_afresh(scan, adjust),
            written => written,
        }
    }

    /// Builds on nothing, so every file and folder is read back from the store, or stored again.
    pub fn write_afresh(
        &self,
        scan: &Scan,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Hash>> {
        let nothing = Snapshot::empty(&self.objects, scan.meta().usual);
        let tree = self.write_files(&nothing, scan, adjust, true)?;
        self.stamps.take();
        // What was mended may belong to the current anchor, so that no new one follows.
        self.sync_objects()?;
        Ok(tree)
    }

    fn seal_tree(&mut self, tree: Option<Hash>, label: Label) -> Result<Option<Anchor>> {
        let base = self.base_for(&label);
        let Some(tree) =
            tree.filter(|&tree| base.is_none_or(|base| self.anchor_at(base).tree != tree))
        else {
            return Ok(None);
        };
        let git = self.project.git_head();
        let anchor = Anchor {
            id: self.new_id()?,
            label,
            git,
            unix_ms: now_ms(),
            order: 0,
            revision: 0,
            tree,
        };
        self.add(anchor, base).map(Some)
    }

    fn add(&mut self, mut anchor: Anchor, parent: Option<usize>) -> Result<Anchor> {
        let index = self.append(&mut anchor, parent)?;
        if !anchor.is_step() {
            self.reader.history.current = Some(index);
        }
        self.publish()?;
        Ok(anchor)
    }

    /// Stores the surveyed files as changes to `base`. Without any, it needs to be told `always`.
    fn write_files(
        &self,
        base: &Snapshot<'_>,
        scan: &Scan,
        adjust: &dyn Fn(&mut Unsealed),
        always: bool,
    ) -> Result<Option<Hash>> {
        let mut unsealed = Unsealed::between(base, scan)?;
        adjust(&mut unsealed);
        let Unsealed { mut changes, quiet, gaps } = unsealed;
        if let Some(faulty) = scan.outside.iter().find(|it| it.why == Uncovered::Faulty) {
            self.leave_notice(format!(
                "Reading {} failed, so it was not sealed. `fp status` names all that fp cannot hold.",
                faulty.path
            ))?;
        }
        if changes.is_empty() && !always {
            return Ok(None);
        }
        if let Some(path) = scan.rules.excess.iter().find(|path| !base.meta.was_uncovered(path)) {
            self.leave_notice(format!(
                "With {path}, the project is past its size limit, so anchors leave that out. `fp status` names all that they do; list it in `.fp/ignore`."
            ))?;
        }
        self.store_missing(&changes)?;
        changes.extend(quiet);
        let (safe, mounts) = (scan.rules.safe_files.texts(), Some(scan.mounts()?));
        base.write_with(&changes, Gaps { safe, mounts, ..gaps }).map(Some)
    }

    /// The survey remembers hashes, not whether the store still gives their bytes back.
    fn store_missing(&self, changes: &[Change]) -> Result<()> {
        let (objects, root) = (&self.objects, self.project.root());
        let files = changes.par_iter().with_min_len(64);
        let missing: Vec<(&String, Node)> = files
            .filter_map(|change| Some((&change.path, leaf(change.after)?)))
            .filter(|(_, node)| !objects.has(node.hash))
            .collect();
        objects.batch(missing.len(), |put| {
            missing.par_iter().try_for_each(|(path, node)| {
                let bytes = disk::read(&root.join(path), node.kind)?;
                ensure!(
                    Hash::of_blob(&bytes) == node.hash,
                    "{path} changed while it was being sealed"
                );
                put(ObjectKind::Blob, node.hash, &bytes)
            })
        })
    }
}
