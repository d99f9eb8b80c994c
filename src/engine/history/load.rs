//! Reading the list of anchors from jj's newest operation, and publishing it as one.
//!
//! Walking every commit would make each command slower with each anchor, so the list is cached
//! with the heads that it was read from. Where the cache does not fit, it is rebuilt.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rebuild::{Sources, rebuild};
use super::unsynced::UnsyncedSteps;
use crate::base::quick_hash::quick_hash;
use crate::engine::store::{LockedStore, Objects, OpLog, Operation, StoreDir, state_files};
use crate::model::anchors::{History, Linkage, Record};
use crate::model::files::Hash;

/// What the commits cannot tell, for when the operation is lost.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    sequence: u64,
    current: Option<Hash>,
    latest: Option<Hash>,
}

/// Commits are named by their contents, so equal heads mean an equal history.
fn key_of(heads: &[Hash]) -> u64 {
    heads.iter().fold(1, |key, head| key ^ quick_hash(head))
}

/// How a history was obtained, and so what a writer has to put right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Cache,
    Commits,
    /// It is not what the operation says, if that says anything.
    Recovery,
}

#[derive(Serialize, Deserialize)]
pub struct CachedList<'a> {
    /// Of the heads for which it is right.
    key: u64,
    pub records: Cow<'a, [Record]>,
    pub next_order: u64,
}

/// Takes no lock and writes nothing.
pub fn load_history(dir: &StoreDir, objects: &Arc<Objects>) -> Result<(History, Origin)> {
    let log = OpLog::at(dir);
    loop {
        let token = log.token();
        match load_with(dir, objects, &[])? {
            // A writer replaced the operation while it was being read.
            (_, Origin::Recovery) if log.token() != token => {}
            loaded => return Ok(loaded),
        }
    }
}

/// `strays` are commits of which the operation knows nothing.
pub fn load_with(
    dir: &StoreDir,
    objects: &Arc<Objects>,
    strays: &[Hash],
) -> Result<(History, Origin)> {
    // They go first: if the operation is newer, it has them.
    let unsynced = UnsyncedSteps::load(dir)?;
    let newest = OpLog::at(dir).newest().ok();
    let key = newest.as_ref().map(|operation| key_of(&operation.heads));
    let operation = newest.unwrap_or_else(|| {
        let Position { sequence, current, latest } =
            dir.state_file(state_files::POSITION).load_cache().unwrap_or_default();
        Operation { sequence, current, latest, heads: Vec::new() }
    });
    let has_returned = |record: &Record| {
        record.linkage == Linkage::Unknown && objects.read_any(record.commit).is_some()
    };
    let (history, origin) =
        match dir.state_file(state_files::HISTORY).load_cache::<CachedList<'_>>() {
            Some(cached)
                if Some(cached.key) == key
                    && strays.is_empty()
                    && !cached.records.iter().any(has_returned) =>
            {
                let (records, next_order) = (cached.records.into_owned(), cached.next_order);
                let place_of =
                    |commit| records.iter().rposition(|record| Some(record.commit) == commit);
                let (current, heading) = (place_of(operation.current), place_of(operation.latest));
                let empty = History::empty(objects.clone());
                (History { records, next_order, current, heading, ..empty }, Origin::Cache)
            }
            cached => {
                let sources =
                    Sources { operation: &operation, is_lost: key.is_none(), cached, strays };
                let history = rebuild(dir, objects, &sources)?;
                let is_as_published = Some(key_of(&history.heads())) == key
                    && history.records.iter().all(|record| record.linkage != Linkage::Stranded);
                (history, if is_as_published { Origin::Commits } else { Origin::Recovery })
            }
        };
    let mut history = History { sequence: operation.sequence, ..history };
    unsynced.add_to(&mut history);
    Ok((history, origin))
}

/// Makes `history` the store's, once all of it is synced. The cache is left alone unless `has_new_records`.
pub fn publish(store: &LockedStore, history: &mut History, has_new_records: bool) -> Result<()> {
    history.heading = history.timelines().latest();
    let steps = std::mem::take(&mut history.unsynced).len();
    let has_new_records = has_new_records || steps > 0;
    history.sequence += 1 + steps as u64;
    let commit_of = |index: Option<usize>| index.map(|index| history.records[index].commit);
    let (sequence, current, latest) =
        (history.sequence, commit_of(history.current), commit_of(history.heading));
    let (operation, dir) =
        (Operation { sequence, heads: history.heads(), current, latest }, &store.dir);
    // Failing to cache costs only time.
    let cache = || has_new_records.then(|| save_cache(dir, history, Some(&operation.heads)).ok());
    rayon::join(|| OpLog::at(dir).publish(&operation), cache).0?;
    dir.state_file(state_files::POSITION).save_cache(&Position { sequence, current, latest }).ok();
    Ok(())
}

/// Without `heads`, the next command rebuilds the list, unless one is published first.
pub fn save_cache(dir: &StoreDir, history: &History, heads: Option<&[Hash]>) -> Result<()> {
    let (records, next_order) = (history.records.as_slice().into(), history.next_order);
    let list = CachedList { key: heads.map_or(0, key_of), records, next_order };
    dir.state_file(state_files::HISTORY).save_cache(&list)
}
