//! The steps that have been taken since jj's operation was written.
//!
//! Whatever the operation lists is on the disk. A step waits for no disk, so it is only noted here,
//! and the next operation takes it in once it has been read back and synced.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::engine::store::{Damaged, Objects, StoreDir, state_files};
use crate::model::ObjectSource as _;
use crate::model::anchors::{History, Record};
use crate::model::files::{Hash, Kind, read_tree};

/// Bounds what a power cut can take, and what the end of a turn has to sync.
pub const MOST_UNSYNCED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct UnsyncedSteps {
    /// Of the operation that they follow. Under any other they are outdated.
    sequence: u64,
    /// Each with the commit of its parent.
    steps: Vec<(Record, Hash)>,
}

impl UnsyncedSteps {
    pub fn load(dir: &StoreDir) -> Result<Self> {
        match dir.state_file(state_files::STEPS).load() {
            Err(error) if error.is::<Damaged>() => Ok(Self::default()),
            loaded => Ok(loaded?.unwrap_or_default()),
        }
    }

    pub fn save(dir: &StoreDir, history: &History) -> Result<()> {
        let records = &history.records;
        let with_parent =
            |index: usize| Some((records[index], records[records[index].parent()?].commit));
        let steps = history.unsynced_steps().filter_map(with_parent).collect();
        dir.state_file(state_files::STEPS).save(&Self { sequence: history.sequence, steps })
    }

    /// `history` must be as the operation has it.
    pub fn add_to(self, history: &mut History) {
        for (record, parent) in self.steps.into_iter().filter(|_| self.sequence == history.sequence)
        {
            let parent = history.records.iter().rposition(|it| it.commit == parent);
            // A search of the store may have found it already.
            if parent.is_some() && history.position(record.id).is_none() {
                history.records.push(Record { parent: parent.map(|it| it as u32), ..record });
                history.next_order = history.next_order.max(record.order + 1);
            }
            history.unsynced.push(record.commit);
        }
    }
}

/// What reading the unsynced steps back has shown.
#[derive(Default)]
pub struct ReadBack {
    /// Those that a power cut has torn.
    pub torn: Vec<usize>,
    /// Whether a fault kept another from being read. It stays, but may not be whole.
    pub has_doubts: bool,
}

/// The next sync of `objects` takes in all that was read.
pub fn read_back(history: &History, objects: &Objects) -> ReadBack {
    let is_whole = |step: usize, torn: &[usize]| {
        let mut lineage = std::iter::successors(Some(step), |&it| history.records[it].parent());
        let base = lineage.find(|it| *it != step && !torn.contains(it));
        let base = base.and_then(|base| history.read_anchor(base).ok()).map(|base| base.tree);
        is_step_whole(objects, history.records[step].commit, base)
    };
    let (steps, mut found) = (Vec::from_iter(history.unsynced_steps()), ReadBack::default());
    if !steps.par_iter().all(|&step| is_whole(step, &[]).unwrap_or(false)) {
        // What a step has kept of a torn one counts as its own.
        for step in steps {
            match is_whole(step, &found.torn) {
                Ok(is_whole) => found.torn.extend((!is_whole).then_some(step)),
                Err(_) => found.has_doubts = true,
            }
        }
    }
    found
}

/// Whether nothing is lost of what it has beyond the tree `base`. Fails if that cannot be told.
pub fn is_step_whole(objects: &Objects, commit: Hash, base: Option<Hash>) -> Result<bool> {
    Ok(objects.still_has(commit)? && has_tree(objects, objects.read_commit(commit)?.0.tree, base)?)
}

fn has_tree(objects: &Objects, tree: Hash, base: Option<Hash>) -> Result<bool> {
    if !objects.still_has(tree)? {
        return Ok(false);
    }
    let earlier = base.and_then(|base| read_tree(objects, base).ok()).unwrap_or_default();
    let known: HashSet<_> = earlier.iter().map(|(.., hash)| hash).collect();
    for (name, kind, _, hash) in read_tree(objects, tree)? {
        let namesake = || earlier.iter().find(|it| it.0 == name && it.1 == Kind::Folder);
        let has_it = match kind {
            _ if known.contains(&hash) => true,
            Kind::Folder => has_tree(objects, hash, namesake().map(|it| it.3))?,
            _ => objects.still_has(hash)?,
        };
        if !has_it {
            return Ok(false);
        }
    }
    Ok(true)
}
