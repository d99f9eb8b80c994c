//! Whose each anchor is and what it changed, kept so that a search opens no commits and no trees.

use std::collections::HashMap;
use std::ops::Range;

use compact_str::CompactString;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::anchor::{HUMAN, Label};
use super::history::History;
use crate::model::files::{Change, Hash, PathFilter};

/// More would make every search slower, and one path is quick to find in an anchor.
const MOST_CHANGES: usize = 200;

/// By the commits of an anchor and of its parent, so that no entry can be out of date.
#[derive(Default, Serialize, Deserialize)]
pub struct ChangeIndex(HashMap<[Hash; 2], Entry>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub owner: Owner,
    /// `None` if they are too many.
    pub changes: Option<Vec<Change>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Owner {
    pub session: CompactString,
    pub is_speedster: bool,
}

impl Owner {
    pub fn of(label: &Label) -> Self {
        Self { session: label.session.as_str().into(), is_speedster: label.speedster != HUMAN }
    }
}

fn key(history: &History, index: usize) -> Option<[Hash; 2]> {
    let record = Some(&history.records[index]).filter(|record| !record.is_step)?;
    Some([record.commit, history.records[record.parent()?].commit])
}

impl ChangeIndex {
    /// What the index that `history` has been given knows of an anchor.
    pub(super) fn entry(history: &History, index: usize) -> Option<&Entry> {
        history.change_index.get()?.0.get(&key(history, index)?)
    }

    pub fn joined(parts: Vec<Self>) -> Self {
        let join = |mut all: Self, part: Self| {
            all.0.extend(part.0);
            all
        };
        parts.into_iter().reduce(join).unwrap_or_default()
    }

    /// For those of `anchors` that can be read.
    pub fn of(history: &History, anchors: Range<usize>) -> Self {
        let entry = |index: usize| {
            let read = || {
                let owner = Owner::of(&history.read_anchor(index).ok()?.label);
                let changes = history.changes_at(index, &PathFilter::default()).ok()?;
                Some(Entry { owner, changes: (changes.len() <= MOST_CHANGES).then_some(changes) })
            };
            Some((key(history, index)?, Self::entry(history, index).cloned().or_else(read)?))
        };
        Self(anchors.into_par_iter().filter_map(entry).collect())
    }
}
