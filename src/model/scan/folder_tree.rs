//! The tree of a scan, which the store caches for the next one.
//!
//! It holds file hashes and rulings and says nothing about anchors, so no crash, timetravel or
//! upkeep can make it wrong, and losing it costs only time.

use anyhow::Result;
use compact_str::CompactString;
use gix::objs::Kind as ObjectKind;
use serde::{Deserialize, Serialize};

use crate::model::coverage::{Ruling, Verdict};
use crate::model::files::{Hash, Kind, Node, Seen, Uncovered, path, tree_bytes};

/// Changes whenever its file does, even if the size and mtime are put back.
pub type Stamp = [u8; 8];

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
    pub entries: Vec<ScanEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct ScanEntry {
    pub name: CompactString,
    pub is_folder: bool,
    pub ruling: Ruling,
    pub item: ScanItem,
}

#[derive(Serialize, Deserialize)]
pub enum ScanItem {
    File(ScannedFile),
    Folder(Box<ScannedFolder>),
    Out(Uncovered),
    /// Removed while the scan ran.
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
    pub fn entry(&self, name: &str) -> Option<&ScanEntry> {
        let found = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        found.ok().map(|index| &self.entries[index])
    }

    /// Calls `visit` with each entry at any depth and the path of its folder.
    pub fn visit(&self, path: &str, visit: &mut impl FnMut(&str, &ScanEntry)) {
        for entry in &self.entries {
            visit(path, entry);
            if let ScanItem::Folder(inner) = &entry.item {
                inner.visit(&path::join(path, &entry.name), visit);
            }
        }
    }

    pub(super) fn has_hash(&self, test: &impl Fn(Hash) -> bool) -> bool {
        self.entries.iter().any(|entry| {
            entry.node().is_some_and(|node| test(node.hash))
                || matches!(&entry.item, ScanItem::Folder(inner) if inner.has_hash(test))
        })
    }

    /// Gives a tree to each folder that has changed. Its files must have their hashes.
    pub fn hash_trees(&mut self) -> Result<()> {
        if self.tree.is_some() {
            return Ok(());
        }
        if self.entries.extract_if(.., |entry| matches!(entry.item, ScanItem::Gone)).count() > 0 {
            // They may only have been away with a folder above, which leaves this one's stamp as it is.
            self.listed_at = None;
        }
        for entry in &mut self.entries {
            if let ScanItem::Folder(inner) = &mut entry.item {
                inner.hash_trees()?;
            }
        }
        let bytes = tree_bytes(self.entries.iter().filter_map(|it| Some((&it.name, it.node()?))))?;
        self.tree = Some(Hash::of(ObjectKind::Tree, &bytes));
        Ok(())
    }

    /// The files and bytes found below it.
    pub fn weight(&self) -> (u64, u64) {
        let mut total = (0, 0);
        self.visit("", &mut |_, entry| {
            if let ScanItem::File(file) = &entry.item {
                total = (total.0 + 1, total.1 + u64::from(file.size));
            }
        });
        total
    }
}

impl ScanEntry {
    pub fn node(&self) -> Option<Node> {
        match &self.item {
            ScanItem::File(file) => {
                Some(Node { kind: file.kind, hash: file.hash?, mode: file.mode })
            }
            ScanItem::Folder(folder) => {
                Some(Node { kind: Kind::Folder, hash: folder.tree?, mode: folder.mode })
            }
            ScanItem::Out(_) | ScanItem::Gone => None,
        }
    }

    /// Whether it would be there without anything that is uncovered.
    fn stands_alone(&self) -> bool {
        match &self.item {
            ScanItem::File(_) => true,
            ScanItem::Folder(folder) if folder.entries.is_empty() => {
                self.ruling.verdict == Verdict::Covered
            }
            ScanItem::Folder(folder) => folder.entries.iter().any(Self::stands_alone),
            ScanItem::Out(_) | ScanItem::Gone => false,
        }
    }

    pub fn seen(&self) -> Seen {
        match (&self.item, self.node()) {
            (ScanItem::Out(why), _) => Seen::Uncovered(*why),
            (_, Some(node)) if self.stands_alone() => Seen::Covered(node),
            (_, node) => node.map_or(Seen::Absent, Seen::Shelter),
        }
    }
}
