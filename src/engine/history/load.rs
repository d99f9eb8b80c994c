//! The list of anchors and steps, read from jj's newest operation.
//!
//! Walking every commit would make each command slower with each anchor, so the list is cached
//! with the heads that it was read from. Where the cache does not fit, [`super::gather`] makes it again.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rebuild;
use super::rebuild::Sources;
use crate::engine::fs::disk;
use crate::engine::store::{Objects, OpLog, Operation, StoreDir, state_files};
use crate::model::{Anchor, AnchorId, Hash, Link, Timelines};

/// What the commits cannot tell, for when the operation is lost.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    sequence: u64,
    current: Option<Hash>,
    latest: Option<Hash>,
}

/// Commits are named by their contents, so equal heads mean an equal history.
fn key_of(heads: &[Hash]) -> u64 {
    heads.iter().fold(1, |key, head| key ^ disk::digest(head))
}

/// The checksum of some text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextChecksum(#[serde(with = "postcard::fixint::le")] u32);

/// How a record stands to its commit.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Linked,
    /// The commit names another parent, since it could not be read when that was rewritten.
    Stranded,
    /// Something names the commit, but it has not been read: all but its hash is made up.
    Unknown,
}

/// As much of an anchor as finding it takes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    pub id: AnchorId,
    pub commit: Hash,
    pub parent: Option<u32>,
    pub is_step: bool,
    /// Of the title and the name.
    pub words: [TextChecksum; 2],
    pub order: u64,
    pub revision: u32,
    pub linkage: Linkage,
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
            order: anchor.order,
            revision: anchor.revision,
            linkage: Linkage::Linked,
        }
    }

    pub fn word(text: &str) -> TextChecksum {
        TextChecksum(crc32fast::hash(text.as_bytes()))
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
    /// It is not what the operation says, if that says anything.
    Recovery,
}

/// A commit, and the hash of its parent.
pub fn read_commit(objects: &Objects, commit: Hash) -> Result<(Anchor, Option<Hash>)> {
    Anchor::from_commit(&objects.read(gix::objs::Kind::Commit, commit)?)
}

impl History {
    /// Takes no lock and writes nothing.
    pub fn load(store: &StoreDir, objects: &Objects) -> Result<(Self, Origin)> {
        let log = OpLog::at(store);
        loop {
            let token = log.token();
            match Self::load_once(store, objects, log.newest().ok(), &[])? {
                // A writer replaced the operation while it was being read.
                (_, Origin::Recovery) if log.token() != token => {}
                loaded => return Ok(loaded),
            }
        }
    }

    /// With commits of which the operation knows nothing. Needs the lock.
    pub fn load_with(store: &StoreDir, objects: &Objects, strays: &[Hash]) -> Result<Self> {
        Ok(Self::load_once(store, objects, OpLog::at(store).newest().ok(), strays)?.0)
    }

    fn load_once(
        store: &StoreDir,
        objects: &Objects,
        newest: Option<(String, Operation)>,
        strays: &[Hash],
    ) -> Result<(Self, Origin)> {
        let key = newest.as_ref().map(|(_, operation)| key_of(&operation.heads));
        let (token, operation) = newest.unwrap_or_else(|| {
            let Position { sequence, current, latest } =
                store.state_file(state_files::POSITION).load_cache().unwrap_or_default();
            (OpLog::at(store).token(), Operation { sequence, current, latest, heads: Vec::new() })
        });
        let has_returned = |record: &Record| {
            record.linkage == Linkage::Unknown && objects.read_any(record.commit).is_some()
        };
        let (history, origin) = match store.state_file(state_files::HISTORY).load_cache::<Self>() {
            Some(cached)
                if Some(cached.cached_for) == key
                    && strays.is_empty()
                    && !cached.records.iter().any(has_returned) =>
            {
                let place_of = |commit: Option<Hash>| {
                    cached.records.iter().rposition(|record| Some(record.commit) == commit)
                };
                let (current, heading) = (place_of(operation.current), place_of(operation.latest));
                (Self { current, heading, ..cached }, Origin::Cache)
            }
            cached => {
                let sources =
                    Sources { operation: &operation, is_lost: key.is_none(), cached, strays };
                let history = rebuild::history(store, objects, &sources)?;
                let is_as_published = Some(key_of(&history.heads())) == key
                    && history.records.iter().all(|record| record.linkage != Linkage::Stranded);
                (history, if is_as_published { Origin::Commits } else { Origin::Recovery })
            }
        };
        Ok((Self { token, sequence: operation.sequence, ..history }, origin))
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

    /// The commits that no other is known to name as its parent.
    pub fn heads(&self) -> Vec<Hash> {
        let mut is_head = vec![true; self.records.len()];
        let linked = self.records.iter().filter(|record| record.linkage == Linkage::Linked);
        linked.filter_map(Record::parent).for_each(|parent| is_head[parent] = false);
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
        let (sequence, current, latest) =
            (self.sequence, commit_of(self.current), commit_of(self.heading));
        let operation = Operation { sequence, heads: self.heads(), current, latest };
        self.token = rayon::join(|| OpLog::at(store).publish(&operation), || self.cache(store)).0?;
        let position = Position { sequence, current, latest };
        store.state_file(state_files::POSITION).save_cache(&position).ok();
        Ok(())
    }

    /// Failing to cache costs only time.
    pub fn cache(&mut self, store: &StoreDir) {
        let key = key_of(&self.heads());
        if std::mem::replace(&mut self.cached_for, key) != key {
            store.state_file(state_files::HISTORY).save_cache(self).ok();
        }
    }

    /// Has the next command gather the list again, unless one is published first.
    pub fn outdate_cache(&mut self, store: &StoreDir) -> Result<()> {
        self.cached_for = 0;
        store.state_file(state_files::HISTORY).save_cache(self)
    }
}
