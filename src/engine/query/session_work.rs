//! The work of a session's turns, as a whole.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::diff::Differ;
use crate::model::anchors::{Anchor, AnchorId, GitMoves, resolve};
use crate::model::diff::{Comparison, Diff, TurnChanges, net};
use crate::model::files::{Change, PathFilter, leaf};

pub struct SessionWork {
    /// Oldest first.
    pub turns: Vec<(AnchorId, TurnChanges)>,
    /// Files that it did not write: they were there, and only came to be covered.
    pub found: BTreeSet<String>,
}

impl SessionWork {
    /// `turns` are oldest first.
    pub fn of(differ: Differ<'_>, turns: &[Anchor], filter: &PathFilter) -> Result<Self> {
        let history = differ.history;
        let filter = resolve::names_in(history, turns.iter().map(|it| it.id), filter.clone());
        let of_turn = |turn: &Anchor| {
            let index = history.index_of(turn.id)?;
            let mut parts = differ.turn_changes(index, turn, &filter)?;
            let mut found = Vec::new();
            if parts.own.iter().any(|change| change.before.is_none()) {
                let meta = history.snapshot_at(history.records[index].parent())?.meta;
                let was_there =
                    |it: &mut Change| it.before.is_none() && meta.was_uncovered(&it.path);
                found.extend(parts.own.extract_if(.., was_there).filter_map(|it| it.of_files()));
            }
            Ok((parts, found))
        };
        let mut work = Self { turns: Vec::new(), found: BTreeSet::new() };
        let mut versions = HashSet::new();
        for (turn, (mut parts, found)) in
            turns.iter().zip(turns.par_iter().map(of_turn).collect::<Result<Vec<_>>>()?)
        {
            let has_reset = GitMoves::recorded_in(&turn.label)
                .is_some_and(|git| git.moves.iter().any(|it| !it.is_sure));
            let version = |path: &str, node| (path.to_owned(), leaf(node).map(|it| it.hash));
            if has_reset {
                claim(&mut parts, |change| versions.contains(&version(&change.path, change.after)));
            }
            versions.extend(parts.own.iter().map(|change| version(&change.path, change.before)));
            work.found.extend(found.into_iter().map(|change| change.path));
            work.turns.push((turn.id, parts));
        }
        Ok(work)
    }

    pub fn mixed(&self) -> Vec<AnchorId> {
        self.turns.iter().filter(|(_, parts)| parts.is_mixed).map(|(id, _)| *id).collect()
    }

    /// Without what anyone else did between the turns; `None` if there are none.
    pub fn net(&self, differ: Differ<'_>) -> Result<Option<Diff>> {
        let Some(&(last, _)) = self.turns.last() else { return Ok(None) };
        let parts = || self.turns.iter().map(|(_, parts)| parts);
        let own = net::of_changes(differ.history, parts().flat_map(|it| &it.own))?;
        let brought = net::of_changes(differ.history, parts().flat_map(|it| &it.brought))?;
        Ok(Some(Diff {
            brought,
            mixed: self.mixed(),
            ..differ.diff_of(Comparison::Turn(last), own)
        }))
    }
}

/// A reset that throws the session's own work away is part of that work.
fn claim(parts: &mut TurnChanges, is_undoing: impl Fn(&Change) -> bool) {
    let mut own: Vec<_> = parts.brought.extract_if(.., |change| is_undoing(change)).collect();
    own.append(&mut parts.own);
    parts.own = net::in_one(own);
}
