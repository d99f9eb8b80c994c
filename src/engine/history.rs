//! The list of anchors and steps, read from jj's newest operation.
//!
//! Walking every commit would make each command slower with each anchor, so the list is cached
//! with the heads that it was read from. If the operation is damaged or is not fp's, the
//! list is recovered from the commits themselves.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, AnchorId};
use super::disk;
use super::node::Hash;
use super::store::{Objects, OpLog, Operation, StoreDir};
use crate::timeline::{Link, Timelines};

const CACHE: &str = "history";
const WHEREABOUTS: &str = "whereabouts";

/// What recovery cannot tell from the commits.
#[derive(Default, Serialize, Deserialize)]
struct Whereabouts {
    sequence: u64,
    current: Option<AnchorId>,
    heading: Option<AnchorId>,
}

/// Commits are named by their contents, so equal heads mean an equal history.
fn key_of(heads: &[Hash]) -> u64 {
    heads.iter().fold(1, |key, head| key ^ disk::digest(head))
}

/// The checksum of some text.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word(#[serde(with = "postcard::fixint::le")] u32);

/// As much of an anchor as finding it takes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    pub id: AnchorId,
    pub commit: Hash,
    pub parent: Option<u32>,
    pub is_step: bool,
    /// Of the title and the name.
    pub words: [Word; 2],
}

impl Record {
    pub fn new(anchor: &Anchor, commit: Hash, parent: Option<usize>) -> Self {
        let words =
            [&anchor.label.title, anchor.label.name.as_deref().unwrap_or_default()].map(Self::word);
        Self {
            id: anchor.id,
            commit,
            parent: parent.map(|parent| parent as u32),
            is_step: anchor.is_step(),
            words,
        }
    }

    pub fn word(text: &str) -> Word {
        Word(crc32fast::hash(text.as_bytes()))
    }

    pub fn parent(&self) -> Option<usize> {
        self.parent.map(|parent| parent as usize)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// The key of the heads for which the cache is right.
    cached_for: u64,
    /// In order of birth.
    pub records: Vec<Record>,
    pub next_order: u64,
    /// Names the operation that this was read from.
    #[serde(skip)]
    pub token: String,
    #[serde(skip)]
    sequence: u64,
    #[serde(skip)]
    pub current: Option<usize>,
    /// The newest anchor of the timeline that is being followed.
    #[serde(skip)]
    pub heading: Option<usize>,
}

/// How a history was obtained, and so what a writer has to put right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Cache,
    Commits,
    Recovery,
}

/// A commit, and the hash of its parent.
type Found = (Anchor, Option<Hash>);

pub fn read_commit(objects: &Objects, commit: Hash) -> Result<Found> {
    Anchor::from_commit(&objects.read(gix::objs::Kind::Commit, commit)?)
}

impl History {
    /// Takes no lock and writes nothing.
    pub fn load(store: &StoreDir, objects: &Objects) -> (Self, Origin) {
        let log = OpLog::at(store);
        loop {
            let token = log.token();
            match log
                .newest()
                .and_then(|(token, operation)| Self::at(store, objects, token, &operation))
            {
                Ok(found) => return found,
                // A writer replaced the operation while it was being read.
                Err(_) if log.token() != token => continue,
                Err(_) => return (Self::recover(store, objects), Origin::Recovery),
            }
        }
    }

    fn at(
        store: &StoreDir,
        objects: &Objects,
        token: String,
        operation: &Operation,
    ) -> Result<(Self, Origin)> {
        let (mut history, origin) = match store.side_file(CACHE).load_cache::<Self>() {
            Some(cached) if cached.cached_for == key_of(&operation.heads) => {
                (cached, Origin::Cache)
            }
            _ => (Self::walk(objects, &operation.heads)?, Origin::Commits),
        };
        let place_of = |commit: Option<Hash>| {
            history.records.iter().rposition(|record| Some(record.commit) == commit)
        };
        (history.current, history.heading) =
            (place_of(operation.current), place_of(operation.latest));
        Ok((Self { token, sequence: operation.sequence, ..history }, origin))
    }

    fn walk(objects: &Objects, heads: &[Hash]) -> Result<Self> {
        let mut found = HashMap::new();
        let mut pending = heads.to_vec();
        while let Some(commit) = pending.pop() {
            if let std::collections::hash_map::Entry::Vacant(slot) = found.entry(commit) {
                pending.extend(slot.insert(read_commit(objects, commit)?).1);
            }
        }
        Ok(Self::assemble(&found, None, None))
    }

    /// Every readable anchor in the store, whatever the operations say.
    pub fn recover(store: &StoreDir, objects: &Objects) -> Self {
        let read = |commit| Some((commit, read_commit(objects, commit).ok()?));
        let found = objects.all_commits().into_iter().filter_map(read).collect();
        let last_known: Whereabouts = store.side_file(WHEREABOUTS).load().unwrap_or_default();
        let history = Self::assemble(&found, last_known.current, last_known.heading);
        Self { token: OpLog::at(store).token(), sequence: last_known.sequence, ..history }
    }

    fn assemble(
        found: &HashMap<Hash, Found>,
        current: Option<AnchorId>,
        heading: Option<AnchorId>,
    ) -> Self {
        let mut versions: Vec<_> = found.iter().collect();
        versions.sort_by_key(|(_, (anchor, _))| (anchor.id, std::cmp::Reverse(anchor.revision)));
        versions.dedup_by_key(|(_, (anchor, _))| anchor.id);
        versions.sort_by_key(|(_, (anchor, _))| (anchor.order, anchor.unix_ms));

        let mut history = Self::default();
        let mut places = HashMap::new();
        let mut newest_anchor = None;
        for (&commit, (anchor, parent)) in versions {
            // The child of an unreadable commit follows the anchor born before it.
            let place_of = |parent: Hash| places.get(&found.get(&parent)?.0.id).copied();
            let parent = parent.and_then(|parent| place_of(parent).or(newest_anchor));
            places.insert(anchor.id, history.records.len());
            if !anchor.is_step() {
                newest_anchor = Some(history.records.len());
            }
            history.records.push(Record::new(anchor, commit, parent));
            history.next_order = anchor.order + 1;
        }
        history.current = current.and_then(|id| places.get(&id).copied()).or(newest_anchor);
        history.heading = heading.and_then(|id| places.get(&id).copied());
        history
    }

    pub fn position(&self, id: AnchorId) -> Option<usize> {
        self.records.iter().rposition(|record| record.id == id)
    }

    /// The anchor from which a step's turn started; an anchor is its own.
    pub fn anchor_under(&self, index: usize) -> Option<usize> {
        std::iter::successors(Some(index), |&index| self.records[index].parent())
            .find(|&index| !self.records[index].is_step)
    }

    pub fn timelines(&self) -> Timelines {
        let links = self
            .records
            .iter()
            .map(|record| Link { parent: record.parent(), is_step: record.is_step });
        Timelines::new(links.collect(), self.current, self.heading)
    }

    /// The commits that have no child.
    pub fn heads(&self) -> Vec<Hash> {
        let mut is_head = vec![true; self.records.len()];
        self.records.iter().filter_map(Record::parent).for_each(|parent| is_head[parent] = false);
        self.records
            .iter()
            .zip(is_head)
            .filter(|(_, is_head)| *is_head)
            .map(|(record, _)| record.commit)
            .collect()
    }

    /// Makes this the store's history. Needs the lock.
    pub fn publish(&mut self, store: &StoreDir) -> Result<()> {
        self.heading = self.timelines().latest();
        self.sequence += 1;
        let commit_of = |index: Option<usize>| index.map(|index| self.records[index].commit);
        let (current, latest) = (commit_of(self.current), commit_of(self.heading));
        let operation = Operation { sequence: self.sequence, heads: self.heads(), current, latest };
        let id_of = |index: Option<usize>| index.map(|index| self.records[index].id);
        let whereabouts = Whereabouts {
            sequence: self.sequence,
            current: id_of(self.current),
            heading: id_of(self.heading),
        };
        self.token = rayon::join(|| OpLog::at(store).publish(&operation), || self.cache(store)).0?;
        // Without it, recovery takes the newest anchor for the current one.
        store.side_file(WHEREABOUTS).save(&whereabouts).ok();
        Ok(())
    }

    /// Failing to cache costs only time.
    pub fn cache(&mut self, store: &StoreDir) {
        let key = key_of(&self.heads());
        if std::mem::replace(&mut self.cached_for, key) != key {
            store.side_file(CACHE).save_cache(self).ok();
        }
    }
}
