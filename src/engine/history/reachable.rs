//! Which objects the history needs, and which it is known not to.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::tombstones::Tombstones;
use crate::engine::store::{Objects, StoreDir, load_overrides};
use crate::model::anchors::{Anchor, History};
use crate::model::files::{Hash, Kind, path, read_tree};
use crate::model::{ObjectSource, Unreadable};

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
    /// Adds what `history` needs.
    pub fn add(&mut self, dir: &StoreDir, history: &History) -> Result<()> {
        for record in history.records.iter().rev() {
            if self.insert(record.commit, String::new) {
                match history.objects.read_commit(record.commit) {
                    Ok((anchor, _)) => self.add_tree(&*history.objects, anchor.tree, ""),
                    Err(_) => self.is_blind = true,
                }
            }
        }
        for (path, hash) in load_overrides(dir, history)?.borrowed_files() {
            self.insert(hash, || path.clone());
        }
        Ok(())
    }

    fn insert(&mut self, hash: Hash, path: impl FnOnce() -> String) -> bool {
        let is_new = self.hashes.insert(hash);
        self.objects.extend(is_new.then(|| (hash, path())));
        is_new
    }

    fn add_tree(&mut self, objects: &dyn ObjectSource, tree: Hash, folder: &str) {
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

/// Looks at every object but those that `is_known`, which must include the listed commits.
pub fn unlisted(
    store: &StoreDir,
    objects: &Objects,
    history: &History,
    is_known: impl Fn(Hash) -> bool,
) -> Result<Vec<Unlisted>> {
    let packed: HashSet<_> = objects.packed_hashes().into_iter().collect();
    let loose = objects.loose_hashes().context(Unreadable)?;
    let others = loose.into_iter().chain(packed.iter().copied()).filter(|it| !is_known(*it));
    let tombstones = Tombstones::load(store)?;
    let listed: HashSet<_> = history.records.iter().map(|record| record.id).collect();
    let read = |commit: Hash| {
        let (anchor, _) = objects.read_commit(commit).ok()?;
        let is_alone = !listed.contains(&anchor.id);
        let is_stray = is_alone
            && packed.contains(&commit)
            && !anchor.is_step()
            && !tombstones.has(anchor.id, commit);
        Some(Unlisted { commit, anchor, is_alone, is_stray })
    };
    Ok(objects.commits_among(others.collect()).into_iter().filter_map(read).collect())
}
