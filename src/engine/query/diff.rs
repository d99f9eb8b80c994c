//! The files that differ between two states, and their contents.

use anyhow::Result;

use crate::engine::reader::Reader;
use crate::engine::restore::Goal;
use crate::model::{AnchorId, Change, Node, PathFilter, folder, renames};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// From the current anchor to the workspace.
    Unsealed,
    /// What one anchor or step changed.
    Turn(AnchorId),
    Between(AnchorId, AnchorId),
    /// What a timetravel would do: from the workspace to the anchor.
    WorkspaceTo(AnchorId),
    /// From the anchor to the workspace.
    Since(AnchorId),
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
}

impl Reader {
    /// The anchors whose files are compared.
    pub fn sides(&self, comparison: Comparison) -> Result<Vec<AnchorId>> {
        Ok(match comparison {
            Comparison::Unsealed => Vec::from_iter(self.current()),
            Comparison::Turn(id) => self.parent(id)?.into_iter().chain([id]).collect(),
            Comparison::Between(from, to) => vec![from, to],
            Comparison::WorkspaceTo(id) | Comparison::Since(id) => vec![id],
        })
    }

    pub fn changes(&self, comparison: Comparison, filter: &PathFilter) -> Result<Vec<Change>> {
        let mut changes = match comparison {
            Comparison::Unsealed => self.workspace()?.unsealed,
            Comparison::Turn(id) => self.changes_at(self.index_of(id)?, filter)?,
            Comparison::Between(from, to) => self.changes_between(from, to, filter)?,
            Comparison::WorkspaceTo(id) => self.preview(&Goal::Travel(id))?.changes,
            Comparison::Since(id) => {
                self.preview(&Goal::Travel(id))?.changes.into_iter().map(Change::reversed).collect()
            }
        };
        changes.retain(|change| filter.matches(&change.path));
        Ok(changes)
    }

    /// Reads no file's contents, except to pair deleted files with added ones.
    pub fn diff(&self, comparison: Comparison, filter: &PathFilter) -> Result<Diff> {
        let filter = self.names_in(self.sides(comparison)?, filter.clone());
        let mut changes = self.changes(comparison, &filter)?;
        let files = renames::detect(&changes, &|path, node, is_after| {
            self.side(comparison, path, node, is_after)
        });
        changes.retain(|change| {
            folder(change.before).or(folder(change.after)).is_some()
                && change.of_files().is_none()
                && change.is_worth_listing()
        });
        Ok(Diff { comparison, files, folders: changes })
    }

    /// The bytes of a file of `comparison`, before and after; a missing side is empty.
    pub fn contents(
        &self,
        comparison: Comparison,
        file: &FileChange,
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        let side = |path, node: Option<Node>, is_after| {
            node.map_or(Ok(Vec::new()), |node| self.side(comparison, path, node, is_after))
        };
        Ok((side(file.old_path(), file.before, false)?, side(&file.path, file.after, true)?))
    }

    fn side(
        &self,
        comparison: Comparison,
        path: &str,
        node: Node,
        is_after: bool,
    ) -> Result<Vec<u8>> {
        match (comparison, is_after) {
            (Comparison::Unsealed | Comparison::Since(_), true)
            | (Comparison::WorkspaceTo(_), false) => self.workspace_bytes(path, node),
            _ => self.bytes(node.hash),
        }
    }
}
