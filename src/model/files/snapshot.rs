//! The files of an anchor: its tree, with the modes and empty folders from its meta file.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result};
use gix::objs::Kind as ObjectKind;

use super::compare::{Comparable, Seen};
use super::hash::Hash;
use super::node::{Change, Kind, Node, folder, leaf};
use super::path_filter::PathFilter;
use super::tree::{edit_tree, read_tree};
use super::tree_meta::{Gaps, META_PATH, TreeMeta, UsualModes};
use super::{compare, path};
use crate::model::objects::{ObjectSource, Put};

type Children = Arc<Vec<(String, Node)>>;

pub struct Snapshot<'a> {
    objects: &'a dyn ObjectSource,
    pub tree: Hash,
    pub meta: TreeMeta,
    /// The folders that [`Self::get`] has passed through.
    listings: Mutex<HashMap<String, Children>>,
}

pub fn folders_above(changes: &[Change]) -> BTreeSet<&str> {
    changes.iter().flat_map(|change| path::ancestors(&change.path)).collect()
}

fn file_edits(changes: &[Change]) -> Vec<(&str, Option<Node>)> {
    let of_files =
        changes.iter().filter(|change| leaf(change.before).or(leaf(change.after)).is_some());
    of_files.map(|change| (change.path.as_str(), leaf(change.after))).collect()
}

impl<'a> Snapshot<'a> {
    fn new(objects: &'a dyn ObjectSource, tree: Hash, meta: TreeMeta) -> Self {
        Self { objects, tree, meta, listings: Mutex::default() }
    }

    pub fn empty(objects: &'a dyn ObjectSource, usual: UsualModes) -> Self {
        Self::new(objects, Hash::empty_tree(), TreeMeta { usual, ..TreeMeta::default() })
    }

    /// With the usual modes and no empty folder, for when its meta file cannot be read.
    pub fn without_meta(objects: &'a dyn ObjectSource, tree: Hash) -> Self {
        Self::new(objects, tree, TreeMeta::default())
    }

    pub fn load(objects: &'a dyn ObjectSource, tree: Hash) -> Result<Self> {
        let mut hash = tree;
        for wanted in META_PATH.split('/') {
            let entry = read_tree(objects, hash)?.into_iter().find(|(name, ..)| name == wanted);
            hash = entry.context("The anchor has no record of its modes")?.3;
        }
        Ok(Self::new(objects, tree, serde_json::from_slice(&objects.read_blob(hash)?)?))
    }

    /// What the folder at `path`, whose tree is `tree`, holds; sorted by name.
    fn children(&self, path: &str, tree: Hash) -> Result<Vec<(String, Node)>> {
        let empty = self
            .meta
            .empty_in(path)
            .map(|name| (name.to_owned(), Kind::Folder, false, Hash::empty_tree()));
        let node = |(name, kind, executable, hash): (String, Kind, bool, Hash)| {
            let unusual = (!self.meta.modes.is_empty())
                .then(|| self.meta.modes.get(&path::join(path, &name)));
            let mode = unusual.flatten().copied().unwrap_or(self.meta.usual.of(kind, executable));
            (name, Node { kind, hash, mode })
        };
        let entries = read_tree(self.objects, tree)?.into_iter().chain(empty);
        let mut children: Vec<_> = entries.filter(|(name, ..)| name != ".fp").map(node).collect();
        children.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    pub fn top_names(&self) -> Result<Vec<String>> {
        Ok(self.children("", self.tree)?.into_iter().map(|(name, _)| name).collect())
    }

    pub fn get(&self, path: &str) -> Result<Option<Node>> {
        let (parent, name) = path::split(path);
        let known = self.listings.lock().unwrap().get(parent).cloned();
        let listing = match known {
            Some(listing) => listing,
            None => {
                let tree = if parent.is_empty() {
                    Some(self.tree)
                } else {
                    folder(self.get(parent)?).map(|node| node.hash)
                };
                let listing =
                    Arc::new(tree.map_or(Ok(Vec::new()), |tree| self.children(parent, tree))?);
                self.listings.lock().unwrap().insert(parent.to_owned(), listing.clone());
                listing
            }
        };
        Ok(listing
            .binary_search_by(|(found, _)| found.as_str().cmp(name))
            .ok()
            .map(|index| listing[index].1))
    }

    /// Whether it holds `path` as a covered one, and not as a version that was saved or is outdated.
    pub fn covers(&self, path: &str) -> Result<bool> {
        Ok(!self.meta.was_uncovered(path) && self.get(path)?.is_some())
    }

    /// Whether an uncovered file can have been at `path`: nothing covered is there, or in the way.
    pub fn has_room_for(&self, path: &str) -> Result<bool> {
        for above in path::ancestors(path) {
            if leaf(self.get(above)?).is_some() {
                return Ok(false);
            }
        }
        Ok(!self.covers(path)?)
    }

    /// What changed on the way to `later`. A path that only stopped being covered was not deleted.
    pub fn changes_to(&self, later: &Self, filter: &PathFilter) -> Result<Vec<Change>> {
        let differences = compare::differences(self, later, filter)?.into_iter();
        let changes = differences.map(|found| Change {
            path: found.path,
            before: found.held,
            after: found.seen.node(),
        });
        Ok(changes
            .filter(|change| change.after.is_some() || !later.meta.was_uncovered(&change.path))
            .collect())
    }

    /// All that it has of `filter`, as changes to nothing.
    pub fn as_additions(&self, filter: &PathFilter) -> Result<Vec<Change>> {
        Self::empty(self.objects, self.meta.usual).changes_to(self, filter)
    }

    /// Stores this snapshot with `changes` made, and returns its tree. Their blobs must be in the
    /// store already.
    pub fn write_with(&self, changes: &[Change], gaps: Gaps, put: &Put<'_>) -> Result<Hash> {
        let meta = TreeMeta { gaps, ..self.meta_with(changes)? };
        let bytes = serde_json::to_vec_pretty(&meta)?;
        let hash = Hash::of_blob(&bytes);
        put(ObjectKind::Blob, hash, &bytes)?;
        let mut edits = file_edits(changes);
        edits.push((META_PATH, Some(Node { kind: Kind::File, hash, mode: 0o644 })));
        edit_tree(self.objects, put, self.tree, edits)
    }

    /// The same, with the meta file left as it is.
    pub fn write_files_only(&self, changes: &[Change], put: &Put<'_>) -> Result<Hash> {
        edit_tree(self.objects, put, self.tree, file_edits(changes))
    }

    fn meta_with(&self, changes: &[Change]) -> Result<TreeMeta> {
        let mut meta = self.meta.clone();
        let after: HashMap<&str, Option<Node>> =
            changes.iter().map(|change| (change.path.as_str(), change.after)).collect();
        let mut folders = folders_above(changes);
        for change in changes {
            meta.modes.remove(&change.path);
            meta.empty.remove(&change.path);
            if let Some(node) = change.after.filter(|node| !meta.usual.is_usual(*node)) {
                meta.modes.insert(change.path.clone(), node.mode);
            }
            folders.extend(folder(change.after).map(|_| change.path.as_str()));
        }
        let added = changes.iter().filter(|change| leaf(change.after).is_some());
        let mut with_files: BTreeSet<&str> =
            added.flat_map(|change| path::ancestors(&change.path)).collect();
        // Children sort after their folder, so they are settled first.
        for &path in folders.iter().rev() {
            if after.get(path).is_some_and(|node| folder(*node).is_none()) {
                continue;
            }
            if !with_files.contains(path) {
                let before = folder(self.get(path)?)
                    .map_or(Ok(Vec::new()), |node| self.children(path, node.hash))?;
                let keeps_files = |(name, node): &(String, Node)| {
                    let child = path::join(path, name);
                    let untouched =
                        !after.contains_key(child.as_str()) && !folders.contains(child.as_str());
                    untouched && (!node.is_folder() || node.hash != Hash::empty_tree())
                };
                if !before.iter().any(keeps_files) {
                    meta.empty.insert(path.to_owned());
                    continue;
                }
            }
            meta.empty.remove(path);
            with_files.extend(path::ancestors(path));
        }
        Ok(meta)
    }
}

impl Comparable for Snapshot<'_> {
    fn meta(&self) -> &TreeMeta {
        &self.meta
    }

    fn root(&self) -> Hash {
        self.tree
    }

    fn list(&self, path: &str, tree: Hash) -> Result<Vec<(String, Seen)>> {
        Ok(self
            .children(path, tree)?
            .into_iter()
            .map(|(name, node)| (name, Seen::Covered(node)))
            .collect())
    }
}
