//! The files that differ between two states, and their contents.

use anyhow::Result;

use super::brought::{MixedTurn, separate};
use super::preview::preview;
use super::workspace::Workspace;
use crate::engine::history::load_change_index;
use crate::engine::project::Project;
use crate::engine::worktree::bytes_on_disk;
use crate::model::anchors::{
    Anchor, AnchorId, GitMove, GitMoves, HUMAN, History, Pending, resolve,
};
use crate::model::diff::{Comparison, Diff, FileChange, TurnChanges, renames};
use crate::model::files::{Change, Node, PathFilter, folder};
use crate::model::restore::Goal;

#[derive(Clone, Copy)]
pub struct Differ<'a> {
    pub project: &'a Project,
    pub history: &'a History,
}

impl Differ<'_> {
    /// Worth its while before looking at many anchors.
    pub fn load_index(&self) {
        if let Ok(Some(dir)) = self.project.store() {
            load_change_index(&dir, self.history);
        }
    }

    /// All that differs, whoever changed it.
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

    /// What `anchor`, which is at `index`, changed.
    pub fn turn_changes(
        &self,
        index: usize,
        anchor: &Anchor,
        filter: &PathFilter,
    ) -> Result<TurnChanges> {
        let mut parts = self.turn_parts(index, anchor, filter)?;
        parts.is_mixed |=
            !parts.own.is_empty() && GitMoves::are_unknown(anchor, || self.parent(index));
        Ok(parts)
    }

    /// The same for a list, which does not show `is_mixed` and so need not read each parent.
    pub fn turn_parts(
        &self,
        index: usize,
        anchor: &Anchor,
        filter: &PathFilter,
    ) -> Result<TurnChanges> {
        let moves = GitMoves::new_in(anchor, || self.parent(index));
        let changes = |filter: &PathFilter| self.history.changes_at(index, filter);
        self.separated(Comparison::Turn(anchor.id), anchor, &moves, &changes, filter)
    }

    pub fn pending_changes(&self, pending: &Pending) -> Result<TurnChanges> {
        let (anchor, parent) = (&pending.anchor, || self.history.anchor(pending.base).ok());
        let changes = |filter: &PathFilter| self.changes(pending.changes, filter);
        let moves = GitMoves::new_in(anchor, parent);
        let parts =
            self.separated(pending.changes, anchor, &moves, &changes, &PathFilter::default())?;
        Ok(TurnChanges {
            is_mixed: parts.is_mixed || GitMoves::are_unknown(anchor, parent),
            ..parts
        })
    }

    fn parent(&self, index: usize) -> Option<Anchor> {
        self.history.records[index].parent().map(|parent| self.history.anchor_at(parent))
    }

    fn separated(
        &self,
        comparison: Comparison,
        anchor: &Anchor,
        moves: &[GitMove],
        changes: &dyn Fn(&PathFilter) -> Result<Vec<Change>>,
        filter: &PathFilter,
    ) -> Result<TurnChanges> {
        // A person who pulls or switches branches means to change the files.
        if !moves.is_empty() && anchor.label.speedster != HUMAN {
            let load = &|path: &str, node, is_after| self.side(comparison, path, node, is_after);
            let (changes, sides) =
                (&changes(&PathFilter::default())?, comparison.sides(self.history)?);
            let files = &self.history.snapshot(sides[sides.len() - 1])?;
            if let Ok(parts) = separate(*self, MixedTurn { changes, moves, files, load }, filter) {
                return Ok(parts);
            }
        }
        let own = changes(filter)?;
        Ok(TurnChanges { brought: Vec::new(), is_mixed: !moves.is_empty() && !own.is_empty(), own })
    }

    /// Reads no file's contents, except to pair deleted files with added ones and to keep apart
    /// what git brought.
    pub fn diff(&self, comparison: Comparison, filter: &PathFilter) -> Result<Diff> {
        let history = self.history;
        let filter = resolve::names_in(history, comparison.sides(history)?, filter.clone());
        let Comparison::Turn(id) = comparison else {
            return Ok(self.diff_of(comparison, self.changes(comparison, &filter)?));
        };
        let index = history.index_of(id)?;
        let parts = self.turn_changes(index, &history.anchor_at(index), &filter)?;
        Ok(self.diff_of_turn(comparison, id, parts))
    }

    pub fn diff_of_turn(&self, comparison: Comparison, id: AnchorId, parts: TurnChanges) -> Diff {
        let mixed = Vec::from_iter(parts.is_mixed.then_some(id));
        Diff { brought: parts.brought, mixed, ..self.diff_of(comparison, parts.own) }
    }

    /// Some of the changes of `comparison`, with renames joined.
    pub fn diff_of(&self, comparison: Comparison, mut changes: Vec<Change>) -> Diff {
        let files = renames::detect(&changes, &|path, node, is_after| {
            self.side(comparison, path, node, is_after)
        });
        changes.retain(|change| {
            folder(change.before).or(folder(change.after)).is_some()
                && change.of_files().is_none()
                && change.is_worth_listing()
        });
        Diff { comparison, files, folders: changes, brought: Vec::new(), mixed: Vec::new() }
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
