//! Which objects the history needs, and which it is known not to.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::anchor::Anchor;
use super::gather::Tombstones;
use super::history::read_commit;
use super::node::{Hash, Kind};
use super::path;
use super::reader::Reader;
use super::store::{Objects, Unreadable};
use super::tree::read_tree;

#[derive(Default)]
pub struct Needed {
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
    /// Whether it should: it is not forgotten, an earlier revision, an old step, or the work of a
    /// command that was killed, which is never packed.
    pub is_stray: bool,
}

impl Needed {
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

    /// What may go even when blind: the commits of dropped anchors, and the files that
    /// `forget --path` has taken out of the others.
    pub fn condemned(&self, reader: &Reader, unlisted: &[Unlisted]) -> HashSet<Hash> {
        let (objects, mut earlier) = (&reader.objects, Self::default());
        let listed: HashSet<_> = reader.history.records.iter().map(|record| record.id).collect();
        for Unlisted { anchor, .. } in unlisted.iter().filter(|it| listed.contains(&it.anchor.id)) {
            if !self.has(anchor.tree) {
                earlier.add_tree(objects, anchor.tree, "");
            }
        }
        let is_file =
            |hash: &Hash| matches!(objects.header(*hash), Some((gix::objs::Kind::Blob, _)));
        let files = earlier.objects.into_iter().filter(|(_, path)| !path.starts_with(".fp/"));
        let files = files.map(|(hash, _)| hash).filter(|hash| !self.has(*hash)).filter(is_file);
        // An earlier revision may be all that leads from an unreadable commit to its parent.
        let dropped = unlisted.iter().filter(|it| !it.is_stray && !listed.contains(&it.anchor.id));
        files.chain(dropped.map(|it| it.commit)).collect()
    }
}

impl Reader {
    /// Looks at every object but those that `is_known`, which must include the listed commits.
    pub(super) fn unlisted(&self, is_known: impl Fn(Hash) -> bool) -> Result<Vec<Unlisted>> {
        let Some(store) = &self.store else { return Ok(Vec::new()) };
        let packed: HashSet<_> = self.objects.packed_hashes().into_iter().collect();
        let loose = self.objects.loose_hashes().context(Unreadable)?;
        let others = loose.into_iter().chain(packed.iter().copied()).filter(|it| !is_known(*it));
        let tombstones = Tombstones::load(store)?;
        let listed: HashSet<_> = self.history.records.iter().map(|record| record.id).collect();
        let read = |commit: Hash| {
            let (anchor, _) = read_commit(&self.objects, commit).ok()?;
            let is_stray = packed.contains(&commit)
                && !anchor.is_step()
                && !listed.contains(&anchor.id)
                && !tombstones.has(anchor.id, commit);
            Some(Unlisted { commit, anchor, is_stray })
        };
        Ok(self.objects.commits_among(others.collect()).into_iter().filter_map(read).collect())
    }
}
