//! Sealing the files as an anchor or a step. No change, no anchor.

use anyhow::{Result, ensure};
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::anchor::{Anchor, AnchorId, Label, Phase};
use super::compare::Side as _;
use super::disk;
use super::node::{Change, Hash, leaf};
use super::path::PathFilter;
use super::snapshot::Snapshot;
use super::survey::Survey;
use super::unsealed::Unsealed;
use super::writer::Writer;
use crate::environment::now_ms;

impl Writer {
    /// Seals the files, unless they are as the current anchor has them. The first anchor is
    /// sealed even if the project is empty, so that there is a state to go back to.
    pub fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        // Loaded first, while another core is still reading the survey's memo.
        let base = self.snapshot_at(self.base_for(&label));
        let survey = self.survey_beside(base.as_ref().ok())?;
        let tree = self.write_on(base, &survey, &|_| ())?;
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
        let anchor = Anchor { id: self.new_id()?, label, revision: 0, ..self.anchor_at(step) };
        self.add(anchor, current).map(Some)
    }

    /// What a seal with this label builds on.
    pub(super) fn base_for(&self, label: &Label) -> Option<usize> {
        let turn = label.turn.as_deref().filter(|_| label.phase == Phase::Step);
        turn.and_then(|turn| self.last_step_index(turn)).or(self.history.current)
    }

    /// `adjust` may take changes out before they are sealed.
    pub(super) fn seal_survey(
        &mut self,
        survey: &Survey,
        label: Label,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Anchor>> {
        let tree = self.write_on(self.snapshot_at(self.base_for(&label)), survey, adjust)?;
        self.seal_tree(tree, label)
    }

    /// Seals without reading any earlier anchor, for when the store is damaged.
    pub(super) fn seal_afresh(
        &mut self,
        survey: &Survey,
        label: Label,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Anchor>> {
        let tree = self.write_afresh(survey, adjust)?;
        self.seal_tree(tree, label)
    }

    /// The tree of the surveyed files, if they differ from `base`.
    fn write_on(
        &self,
        base: Result<Snapshot<'_>>,
        survey: &Survey,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Hash>> {
        let written = match self.is_empty() {
            true => self.write_files(
                &Snapshot::empty(&self.objects, survey.meta().usual),
                survey,
                adjust,
                true,
            ),
            false => base.and_then(|base| self.write_files(&base, survey, adjust, false)),
        };
        written.or_else(|_| self.write_afresh(survey, adjust))
    }

    fn write_afresh(
        &self,
        survey: &Survey,
        adjust: &dyn Fn(&mut Unsealed),
    ) -> Result<Option<Hash>> {
        self.reset_backend()?;
        survey.mend_trees(&self.objects)?;
        let tree = self.write_files(
            &Snapshot::empty(&self.objects, survey.meta().usual),
            survey,
            adjust,
            true,
        )?;
        // What was mended may belong to the current anchor, so that no new one follows.
        self.objects.sync()?;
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
        survey: &Survey,
        adjust: &dyn Fn(&mut Unsealed),
        always: bool,
    ) -> Result<Option<Hash>> {
        let mut unsealed = Unsealed::between(base, survey)?;
        adjust(&mut unsealed);
        let Unsealed { mut changes, quiet, gaps } = unsealed;
        if changes.is_empty() && !always {
            return Ok(None);
        }
        let (objects, root) = (&self.objects, self.project.root());
        // The survey remembers hashes, not whether upkeep has since dropped their bytes.
        let secure = |change: &Change| {
            let Some(node) =
                leaf(change.after).filter(|node| !objects.has(ObjectKind::Blob, node.hash))
            else {
                return Ok(());
            };
            let stored = objects.put_blob(&disk::read(&root.join(&change.path), node.kind)?)?;
            ensure!(stored == node.hash, "{} changed while it was being sealed", change.path);
            Ok(())
        };
        changes.par_iter().with_min_len(64).try_for_each(secure)?;
        changes.extend(quiet);
        Ok(Some(base.write_with(&self.backend()?, &changes, gaps)?.tree))
    }
}
