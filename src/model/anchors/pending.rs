//! Anchors that are about to be sealed. A restore first seals the turns that it overrules, which
//! moves `@`; a preview must show the result without sealing anything.

use super::anchor::{Anchor, AnchorId};
use crate::model::diff::Comparison;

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
