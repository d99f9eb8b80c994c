//! Two states to compare, and the files that differ between them.

use anyhow::Result;

use crate::model::anchors::{AnchorId, History};
use crate::model::files::{Change, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// From the current anchor to the workspace.
    Unsealed,
    /// What one anchor or step changed, less what git brought into it.
    Turn(AnchorId),
    Between(AnchorId, AnchorId),
    /// What a timetravel would do: from the workspace to the anchor.
    WorkspaceTo(AnchorId),
    /// From the anchor to the workspace.
    Since(AnchorId),
}

impl Comparison {
    /// The anchors whose files are compared.
    pub fn sides(self, history: &History) -> Result<Vec<AnchorId>> {
        Ok(match self {
            Self::Unsealed => Vec::from_iter(history.current()),
            Self::Turn(id) => history.parent(id)?.into_iter().chain([id]).collect(),
            Self::Between(from, to) => vec![from, to],
            Self::WorkspaceTo(id) | Self::Since(id) => vec![id],
        })
    }
}

/// A change to a file or link, which may be a rename.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// The path before, and how alike the two are in percent.
    pub renamed_from: Option<(String, u8)>,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl FileChange {
    pub fn old_path(&self) -> &str {
        self.renamed_from.as_ref().map_or(&self.path, |(path, _)| path)
    }

    pub fn reversed(self) -> Self {
        let (path, renamed_from) = match self.renamed_from {
            Some((from, similarity)) => (from, Some((self.path, similarity))),
            None => (self.path, None),
        };
        Self { path, renamed_from, before: self.after, after: self.before }
    }

    /// `A`, `M`, `D` or `R`.
    pub fn status(&self) -> char {
        match (self.before, self.after) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ if self.renamed_from.is_some() => 'R',
            _ => 'M',
        }
    }
}

pub struct Diff {
    pub comparison: Comparison,
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// Empty folders that come or go, and folders whose mode changes.
    pub folders: Vec<Change>,
    /// What git brought, which the rest leaves out.
    pub brought: Vec<Change>,
    /// The turns in which git moved in a way that cannot be kept apart.
    pub mixed: Vec<AnchorId>,
}

/// What a turn changed: first git's part, and then its own.
#[derive(Default)]
pub struct TurnChanges {
    pub brought: Vec<Change>,
    pub own: Vec<Change>,
    /// Whether `own` may have things that git brought.
    pub is_mixed: bool,
}
