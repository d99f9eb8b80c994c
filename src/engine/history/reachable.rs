//! Which objects the history needs, and which it is known not to.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::load::read_commit;
use super::rebuild::Tombstones;
use crate::engine::reader::Reader;
use crate::engine::store::{Objects, Unreadable};
use crate::model::{Anchor, Hash, Kind, path, read_tree};

#[derive(Default)]
pub struct Reachable {
    hashes: HashSet<Hash>,
    /// The newest first, each with a path at which it was met.
    pub objects: Vec<(Hash, String)>,
    /// Whether a commit or a tree could not be read, so that nobody knows what else is needed.
    pub is_blind: bool,
}

/// A commit of fp's that the history does not list.
pub struct Unlisted {
    pub commit: Hash,
    pub anchor: Anchor,
    /// Whether it is no revision of a listed anchor either.
    pub is_alone: bool,
    /// Whether the history should list it: it is not forgotten, an earlier revision, an old step, or the work of a
    /// command that was killed, which is never packed.
    pub is_stray: bool,
}

impl Reachable {
    /// Adds what the reader's history needs.
    pub fn add(&mut self, reader: &Reader) -> Result<()> {
        for record in reader.history.records.iter().rev() {
            if self.insert(record.commit, String::new) {
                match read_commit(&reader.objects, record.commit) {
                    Ok((anchor, _)) => self.add_tree(&reader.objects, anchor.tree, ""),
                    Err(_) => self.is_blind = true,
                }
            }
        }
        for (path, hash) in reader.borrowed_files()? {
            self.insert(hash, || path);
        }
        Ok(())
    }

    fn insert(&mut self, hash: Hash, path: impl FnOnce() -> String) -> bool {
        let is_new = self.hashes.insert(hash);
        self.objects.extend(is_new.then(|| (hash, path())));
        is_new
    }

    fn add_tree(&mut self, objects: &Objects, tree: Hash, folder: &str) {
        if !self.insert(tree, || folder.to_owned()) {
            return;
        }
        let Ok(entries) = read_tree(objects, tree) else { return self.is_blind = true };
        for (name, kind, _, hash) in entries {
            if kind != Kind::Folder {
                self.insert(hash, || path::join(folder, &name));
            } else if !self.has(hash) {
                self.add_tree(objects, hash, &path::join(folder, &name));
            }
        }
    }

    pub fn has(&self, hash: Hash) -> bool {
        self.hashes.contains(&hash)
    }

    /// Those of which no copy can be read.
    pub fn lost(&self, objects: &Objects) -> HashSet<Hash> {
        let hashes = self.objects.par_iter().map(|(hash, _)| *hash);
        hashes.filter(|hash| objects.read_any(*hash).is_none()).collect()
    }
}

impl Reader {
    /// Looks at every object but those that `is_known`, which must include the listed commits.
    pub fn unlisted(&self, is_known: impl Fn(Hash) -> bool) -> Result<Vec<Unlisted>> {
        let Some(store) = &self.store else { return Ok(Vec::new()) };
        let packed: HashSet<_> = self.objects.packed_hashes().into_iter().collect();
        let loose = self.objects.loose_hashes().context(Unreadable)?;
        let others = loose.into_iter().chain(packed.iter().copied()).filter(|it| !is_known(*it));
        let tombstones = Tombstones::load(store)?;
        let listed: HashSet<_> = self.history.records.iter().map(|record| record.id).collect();
        let read = |commit: Hash| {
            let (anchor, _) = read_commit(&self.objects, commit).ok()?;
            let is_alone = !listed.contains(&anchor.id);
            let is_stray = is_alone
                && packed.contains(&commit)
                && !anchor.is_step()
                && !tombstones.has(anchor.id, commit);
            Some(Unlisted { commit, anchor, is_alone, is_stray })
        };
        Ok(self.objects.commits_among(others.collect()).into_iter().filter_map(read).collect())
    }
}
