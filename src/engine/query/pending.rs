//! Anchors that are about to be sealed. A restore first seals the turns that it overrules, which
//! moves `@`; a preview must show the result without sealing anything.

use anyhow::Result;

use super::diff::Comparison;
use crate::base::environment::now_ms;
use crate::engine::reader::Reader;
use crate::model::{Anchor, AnchorId, Label, PathFilter};

#[derive(Clone, Debug)]
pub struct Pending {
    /// Its id is [`AnchorId::WORKING_COPY`], since it has none yet.
    pub anchor: Anchor,
    /// The anchor or step that holds the files before it.
    pub base: AnchorId,
    /// The step that holds its files; `None` if it takes them from the disk.
    pub step: Option<AnchorId>,
    /// What it changes.
    pub changes: Comparison,
}

/// An anchor that exists, or the place of one in a list of pending ones, newest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnchorRef {
    Sealed(AnchorId),
    Pending(usize),
}

impl AnchorRef {
    pub fn sealed(self) -> Option<AnchorId> {
        match self {
            Self::Sealed(id) => Some(id),
            Self::Pending(_) => None,
        }
    }
}

impl Reader {
    /// The anchor that sealing a turn as of `step` would add.
    pub fn pending_step(&self, label: Label, step: AnchorId) -> Result<Option<Pending>> {
        let Some(base) = self.current() else { return Ok(None) };
        self.pending(label, base, Some(step), Comparison::Between(base, step))
    }

    /// The anchor that sealing the files would add, `after` another pending one.
    pub fn pending_files(&self, label: Label, after: Option<&Pending>) -> Result<Option<Pending>> {
        match (after.map(|after| after.step), self.current()) {
            (None, Some(current)) => self.pending(label, current, None, Comparison::Unsealed),
            (Some(Some(step)), _) => self.pending(label, step, None, Comparison::Since(step)),
            _ => Ok(None),
        }
    }

    fn pending(
        &self,
        label: Label,
        base: AnchorId,
        step: Option<AnchorId>,
        changes: Comparison,
    ) -> Result<Option<Pending>> {
        if self.changes(changes, &PathFilter::default())?.is_empty() {
            return Ok(None);
        }
        let mut anchor =
            Anchor { id: AnchorId::WORKING_COPY, label, ..self.anchor(step.unwrap_or(base))? };
        if step.is_none() {
            (anchor.git, anchor.unix_ms) = (self.project.git_head(), now_ms());
        }
        anchor.tidy();
        Ok(Some(Pending { anchor, base, step, changes }))
    }

    /// Whether anything is left unsealed once `pending` are sealed.
    pub fn has_unsealed_after(&self, pending: &[Pending]) -> Result<bool> {
        Ok(self.pending_files(Label::default(), pending.first())?.is_some())
    }

    /// What [`Self::resolve`] will give once `pending` are sealed.
    pub fn resolve_after(&self, pending: &[Pending], typed: &str) -> Result<AnchorRef> {
        let stem = typed.trim().trim_end_matches('-');
        let start = match stem {
            "@" | "latest" if !pending.is_empty() => Some(0),
            _ => (pending.iter().position(|pending| pending.anchor.label.title == stem))
                .filter(|_| self.resolve(stem).is_err()),
        };
        let Some(start) = start else { return self.resolve(typed).map(AnchorRef::Sealed) };
        let place = start + typed.trim().len() - stem.len();
        match place.checked_sub(pending.len()) {
            Some(back) => self.resolve(&format!("@{}", "-".repeat(back))).map(AnchorRef::Sealed),
            None => Ok(AnchorRef::Pending(place)),
        }
    }
}
