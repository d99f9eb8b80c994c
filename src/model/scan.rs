//! The project as it is on disk: one parallel walk, compared with the last one.
//!
//! The last walk is only a memo of file hashes and rulings. It says nothing about anchors, so no
//! crash, timetravel or upkeep can make it wrong, and losing it costs only time.

use std::collections::HashMap;

use anyhow::Result;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::compare::{Comparable, Seen};
use super::coverage::{Rules, Ruling, Verdict};
use super::node::{Hash, Kind, Node, Uncovered};
use super::path;
use super::tree_meta::{TreeMeta, UsualModes};
use crate::engine::fs::disk::Abilities;
use crate::engine::fs::stat::Stamp;
use crate::engine::store::StateFile;
use crate::engine::worktree::Watch;

#[derive(Default, Serialize, Deserialize)]
pub struct ScannedFolder {
    pub mode: u32,
    /// The folder's stamp when its names were listed, if that can be relied on.
    pub listed_at: Option<Stamp>,
    /// The same, as the walk of the folder above has just found it.
    #[serde(skip)]
    pub stamp: Option<Stamp>,
    /// Its `.gitignore` when that had this stamp.
    pub gitignore: Option<(Stamp, Vec<u8>)>,
    /// The digests of the scope in which the entries were ruled on.
    pub scope: u64,
    pub index: u64,
    /// The hash of its git tree; `None` once something in it has changed.
    pub tree: Option<Hash>,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: CompactString,
    pub is_folder: bool,
    pub ruling: Ruling,
    pub item: Item,
}

#[derive(Serialize, Deserialize)]
pub enum Item {
    File(ScannedFile),
    Folder(Box<ScannedFolder>),
    Out(Uncovered),
    /// Removed while the survey ran.
    Gone,
}

#[derive(Serialize, Deserialize)]
pub struct ScannedFile {
    pub kind: Kind,
    pub mode: u32,
    pub size: u32,
    /// `None` if the file could have changed again without changing its stamp.
    #[serde(with = "serde_bytes")]
    pub stamp: Option<Stamp>,
    /// `None` until it has been read.
    pub hash: Option<Hash>,
    /// Whether a memory map could change it without changing its stamp.
    pub is_watched: bool,
}

impl ScannedFolder {
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let found = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        found.ok().map(|index| &self.entries[index])
    }

    /// Calls `visit` with each entry at any depth and the path of its folder.
    pub fn visit(&self, path: &str, visit: &mut impl FnMut(&str, &Entry)) {
        for entry in &self.entries {
            visit(path, entry);
            if let Item::Folder(inner) = &entry.item {
                inner.visit(&path::join(path, &entry.name), visit);
            }
        }
    }
}

impl Entry {
    pub fn node(&self) -> Option<Node> {
        match &self.item {
            Item::File(file) => Some(Node { kind: file.kind, hash: file.hash?, mode: file.mode }),
            Item::Folder(folder) => {
                Some(Node { kind: Kind::Folder, hash: folder.tree?, mode: folder.mode })
            }
            Item::Out(_) | Item::Gone => None,
        }
    }

    /// Whether it would be there without anything that is uncovered.
    fn stands_alone(&self) -> bool {
        match &self.item {
            Item::File(_) => true,
            Item::Folder(folder) if folder.entries.is_empty() => {
                self.ruling.verdict == Verdict::Covered
            }
            Item::Folder(folder) => folder.entries.iter().any(Self::stands_alone),
            Item::Out(_) | Item::Gone => false,
        }
    }

    fn seen(&self) -> Seen {
        match (&self.item, self.node()) {
            (Item::Out(why), _) => Seen::Uncovered(*why),
            (_, Some(node)) if self.stands_alone() => Seen::Covered(node),
            (_, node) => node.map_or(Seen::Absent, Seen::Shelter),
        }
    }
}

/// A path that exists and is not covered. What is below it is not listed.
#[derive(Clone, Debug)]
pub struct UncoveredPath {
    pub path: String,
    pub why: Uncovered,
    pub is_folder: bool,
}

/// A walk whose new files have not been read yet.
pub struct Walked {
    pub rules: Rules,
    pub root: ScannedFolder,
    /// Whether it knows something that the memo does not.
    pub is_news: bool,
    pub watch: Watch,
}

pub struct Scan {
    pub rules: Rules,
    pub abilities: Abilities,
    pub outside: Vec<UncoveredPath>,
    pub root: ScannedFolder,
    pub meta: TreeMeta,
}

impl Walked {
    /// `usual` is that of the anchor to compare with; without one, the commonest modes are taken.
    pub fn summarize(
        &self,
        usual: Option<UsualModes>,
        abilities: Abilities,
    ) -> (TreeMeta, Vec<UncoveredPath>) {
        let usual = usual.unwrap_or_else(|| {
            if abilities.modes { self.commonest_modes() } else { UsualModes::default() }
        });
        let mut meta = TreeMeta { usual, ..TreeMeta::default() };
        let mut outside = Vec::new();
        self.root.visit("", &mut |folder, entry| {
            let path = || path::join(folder, &entry.name);
            match (&entry.item, entry.node()) {
                (&Item::Out(why), _) if why != Uncovered::Reserved => {
                    outside.push(UncoveredPath { path: path(), why, is_folder: entry.is_folder })
                }
                (_, Some(node)) => {
                    if abilities.modes && !usual.is_usual(node) {
                        meta.modes.insert(path(), node.mode);
                    }
                    if node.is_folder() && node.hash == Hash::empty_tree() {
                        meta.empty.insert(path());
                    }
                }
                _ => {}
            }
        });
        (meta, outside)
    }

    fn commonest_modes(&self) -> UsualModes {
        let mut counts: HashMap<u32, usize> = HashMap::new();
        self.root.visit("", &mut |_, entry| {
            if let Some(node) = entry.node().filter(|node| node.kind == Kind::File) {
                *counts.entry(node.mode & 0o666).or_default() += 1;
            }
        });
        let commonest = counts.into_iter().max_by_key(|&(mode, count)| (count, mode));
        commonest.map_or_else(UsualModes::default, |(mode, _)| UsualModes::around(mode))
    }

    pub fn remember(&self, cache: &StateFile) {
        // A memo that cannot be written costs only time.
        cache.save_cache(&self.root).ok();
    }
}

impl Scan {
    fn folder(&self, path: &str) -> Option<&ScannedFolder> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(&self.root, |folder, name| {
            match &folder.entry(name)?.item {
                Item::Folder(inner) => Some(&**inner),
                _ => None,
            }
        })
    }

    pub fn seen(&self, path: &str) -> Seen {
        let (parent, name) = path::split(path);
        match self.folder(parent) {
            Some(folder) => folder.entry(name).map_or(Seen::Absent, Entry::seen),
            None => Some(self.seen(parent))
                .filter(|seen| matches!(seen, Seen::Uncovered(_)))
                .unwrap_or(Seen::Absent),
        }
    }

    pub fn has_folder(&self, path: &str) -> bool {
        self.folder(path).is_some()
    }

    /// The names of everything in a folder, covered or not.
    pub fn names_in(&self, path: &str) -> impl Iterator<Item = &str> {
        self.folder(path)
            .into_iter()
            .flat_map(|folder| &folder.entries)
            .map(|entry| entry.name.as_str())
    }

    /// `seen` as it counts against what an anchor holds at the same path.
    pub fn reconcile(&self, seen: Node, held: Option<Node>) -> Node {
        self.abilities.reconcile(seen, held, self.meta.usual.of(seen.kind, false))
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        // Freeing every entry takes long enough to notice, and a hook is about to exit anyway.
        let root = std::mem::take(&mut self.root);
        rayon::spawn(move || drop(root));
    }
}

impl Comparable for Scan {
    fn meta(&self) -> &TreeMeta {
        &self.meta
    }

    fn root(&self) -> Hash {
        self.root.tree.expect("a survey is hashed")
    }

    fn list(&self, path: &str, _: Hash) -> Result<Vec<(String, Seen)>> {
        let entries = self.folder(path).into_iter().flat_map(|folder| &folder.entries);
        Ok(entries.map(|entry| (entry.name.to_string(), entry.seen())).collect())
    }
}
