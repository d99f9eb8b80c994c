//! The project as it was found on disk.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::folder_tree::{ScanEntry, ScanItem, ScannedFolder};
use crate::model::coverage::Rules;
use crate::model::files::{
    Abilities, Comparable, Hash, Kind, Node, Seen, TreeMeta, Uncovered, UsualModes, path,
};

/// A path that exists and is not covered. What is below it is not listed.
#[derive(Clone, Debug)]
pub struct UncoveredPath {
    pub path: String,
    pub why: Uncovered,
    pub is_folder: bool,
}

/// Where a walk has been.
#[derive(Default)]
pub struct Route {
    /// The folders whose names it has looked at, covered or not.
    pub folders: Vec<String>,
    /// Those of them that are a repository or a project of their own.
    pub nested: BTreeSet<String>,
    pub files: u64,
    /// Whether a covered file has another name too.
    pub has_hard_links: bool,
}

pub struct Scan {
    pub rules: Rules,
    pub abilities: Abilities,
    pub uncovered: Vec<UncoveredPath>,
    pub route: Route,
    root: ScannedFolder,
    meta: TreeMeta,
}

impl Scan {
    /// `root` must be hashed.
    pub fn new(rules: Rules, root: ScannedFolder, route: Route, summary: ScanSummary) -> Self {
        let ScanSummary { meta, uncovered, abilities } = summary;
        Self { rules, abilities, uncovered, route, root, meta }
    }

    fn folder(&self, path: &str) -> Option<&ScannedFolder> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(&self.root, |folder, name| {
            match &folder.entry(name)?.item {
                ScanItem::Folder(inner) => Some(&**inner),
                _ => None,
            }
        })
    }

    pub fn seen(&self, path: &str) -> Seen {
        let (parent, name) = path::split(path);
        match self.folder(parent) {
            Some(folder) => folder.entry(name).map_or(Seen::Absent, ScanEntry::seen),
            None => Some(self.seen(parent))
                .filter(|seen| matches!(seen, Seen::Uncovered(_)))
                .unwrap_or(Seen::Absent),
        }
    }

    pub fn shelters(&self) -> BTreeSet<String> {
        let is_shelter = |path: &&String| matches!(self.seen(path), Seen::Shelter(_));
        self.meta.empty.iter().filter(is_shelter).cloned().collect()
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

    /// Whether the hash of any file or folder passes `test`.
    pub fn has_hash(&self, test: impl Fn(Hash) -> bool) -> bool {
        self.root.has_hash(&test)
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
        self.root.tree.expect("a scan is hashed")
    }

    fn list(&self, path: &str, _: Hash) -> Result<Vec<(String, Seen)>> {
        let entries = self.folder(path).into_iter().flat_map(|folder| &folder.entries);
        Ok(entries.map(|entry| (entry.name.to_string(), entry.seen())).collect())
    }
}

/// What a scan's tree says beyond its hashes.
pub struct ScanSummary {
    meta: TreeMeta,
    uncovered: Vec<UncoveredPath>,
    abilities: Abilities,
}

/// `usual` is that of the anchor to compare with; without one, the commonest modes are taken.
pub fn summarize(
    root: &ScannedFolder,
    usual: Option<UsualModes>,
    abilities: Abilities,
) -> ScanSummary {
    let usual = usual.unwrap_or_else(|| {
        if abilities.modes { commonest_modes(root) } else { UsualModes::default() }
    });
    let mut meta = TreeMeta { usual, ..TreeMeta::default() };
    let mut uncovered = Vec::new();
    root.visit("", &mut |folder, entry| {
        let path = || path::join(folder, &entry.name);
        match (&entry.item, entry.node()) {
            (&ScanItem::Out(why), _) if why != Uncovered::Reserved => {
                uncovered.push(UncoveredPath { path: path(), why, is_folder: entry.is_folder })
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
    ScanSummary { meta, uncovered, abilities }
}

fn commonest_modes(root: &ScannedFolder) -> UsualModes {
    let mut counts: HashMap<u32, usize> = HashMap::new();
    root.visit("", &mut |_, entry| {
        if let Some(node) = entry.node().filter(|node| node.kind == Kind::File) {
            *counts.entry(node.mode & 0o666).or_default() += 1;
        }
    });
    let commonest = counts.into_iter().max_by_key(|&(mode, count)| (count, mode));
    commonest.map_or_else(UsualModes::default, |(mode, _)| UsualModes::around(mode))
}
