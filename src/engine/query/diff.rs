//! The files that differ between two states, and their contents.

use anyhow::Result;

use super::preview::preview;
use super::workspace::Workspace;
use crate::engine::project::Project;
use crate::engine::worktree::bytes_on_disk;
use crate::model::anchors::{History, resolve};
use crate::model::diff::{Comparison, Diff, FileChange, renames};
use crate::model::files::{Change, Node, PathFilter, folder};
use crate::model::restore::Goal;

#[derive(Clone, Copy)]
pub struct Differ<'a> {
    pub project: &'a Project,
    pub history: &'a History,
}

impl Differ<'_> {
    pub fn changes(&self, comparison: Comparison, filter: &PathFilter) -> Result<Vec<Change>> {
        let Self { project, history } = *self;
        let planned = |id| preview(project, history, &Goal::Travel(id)).map(|plan| plan.changes);
        let mut changes = match comparison {
            Comparison::Unsealed => Workspace::of(project, history)?.unsealed,
            Comparison::Turn(id) => history.changes_at(history.index_of(id)?, filter)?,
            Comparison::Between(from, to) => history.changes_between(from, to, filter)?,
            Comparison::WorkspaceTo(id) => planned(id)?,
            Comparison::Since(id) => planned(id)?.into_iter().map(Change::reversed).collect(),
        };
        changes.retain(|change| filter.matches(&change.path));
        Ok(changes)
    }

    /// Reads no file's contents, except to pair deleted files with added ones.
    pub fn diff(&self, comparison: Comparison, filter: &PathFilter) -> Result<Diff> {
        let filter =
            resolve::names_in(self.history, comparison.sides(self.history)?, filter.clone());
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
            | (Comparison::WorkspaceTo(_), false) => bytes_on_disk(self.project, path, node),
            _ => self.history.bytes(node.hash),
        }
    }
}
