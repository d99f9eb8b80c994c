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
    /// Whether this scan has learned something about it that the cache should have.
    #[serde(skip)]
    pub is_news: bool,
}

/// Folders by their paths, outermost first, each without what is in its subfolders.
pub type FolderNews = Vec<(String, ScannedFolder)>;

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

#[derive(Clone, Serialize, Deserialize)]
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
        (self.tree, self.is_news) = (Some(Hash::of(ObjectKind::Tree, &bytes)), true);
        Ok(())
    }

    /// Adds the folders that are news, at any depth.
    pub fn collect_news(&self, path: &str, news: &mut FolderNews) {
        if self.is_news || self.tree.is_none() {
            let entries = self.entries.iter().map(ScanEntry::without_contents).collect();
            news.push((
                path.to_owned(),
                Self { entries, gitignore: self.gitignore.clone(), ..*self },
            ));
        }
        for entry in &self.entries {
            if let ScanItem::Folder(inner) = &entry.item {
                inner.collect_news(&path::join(path, &entry.name), news);
            }
        }
    }

    /// Makes the tree from which a scan began what that scan has found. `None` if it was another.
    pub fn take_in(&mut self, news: FolderNews) -> Option<()> {
        for (path, mut new) in news {
            let mut names = path.split('/').filter(|name| !name.is_empty());
            let old = names.try_fold(&mut *self, |folder, name| folder.subfolder(name))?;
            for entry in &mut new.entries {
                if let (ScanItem::Folder(inner), Some(known)) =
                    (&mut entry.item, old.subfolder(&entry.name))
                {
                    **inner = Self { mode: inner.mode, ..std::mem::take(known) };
                }
            }
            *old = new;
        }
        Some(())
    }

    fn subfolder(&mut self, name: &str) -> Option<&mut Self> {
        let index = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?;
        if let ScanItem::Folder(inner) = &mut self.entries[index].item { Some(inner) } else { None }
    }

    /// The files and bytes found below it.
    pub fn weight(&self) -> (u64, u64) {
        let weights = self.entries.iter().map(|entry| match &entry.item {
            ScanItem::File(file) => (1, file.size.into()),
            ScanItem::Folder(inner) => inner.weight(),
            ScanItem::Out(_) | ScanItem::Gone => (0, 0),
        });
        weights.fold((0, 0), |total, more| (total.0 + more.0, total.1 + more.1))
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

    fn without_contents(&self) -> Self {
        let item = match &self.item {
            ScanItem::File(file) => ScanItem::File(file.clone()),
            ScanItem::Folder(inner) => {
                ScanItem::Folder(ScannedFolder { mode: inner.mode, ..Default::default() }.into())
            }
            ScanItem::Out(why) => ScanItem::Out(*why),
            ScanItem::Gone => ScanItem::Gone,
        };
        Self { name: self.name.clone(), item, ..*self }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// With a file for each path, whose text is what follows its `=`.
    fn tree(files: &[&str]) -> ScannedFolder {
        let mut root = ScannedFolder::default();
        files.iter().for_each(|file| put(&mut root, file));
        root.hash_trees().unwrap();
        postcard::from_bytes(&postcard::to_stdvec(&root).unwrap()).unwrap()
    }

    fn put(folder: &mut ScannedFolder, file: &str) {
        let (name, rest) = file.split_once(['/', '=']).unwrap();
        let (is_folder, hash) = (rest.contains('='), Some(Hash::of_blob(rest.as_bytes())));
        if !is_folder || folder.subfolder(name).is_none() {
            let file = ScannedFile {
                kind: Kind::File,
                mode: 0,
                size: 0,
                stamp: None,
                hash,
                is_watched: false,
            };
            let item =
                if is_folder { ScanItem::Folder(Box::default()) } else { ScanItem::File(file) };
            let ruling = Ruling { verdict: Verdict::Covered, asked_git: false };
            folder.entries.retain(|entry| entry.name != name);
            folder.entries.push(ScanEntry { name: name.into(), is_folder, ruling, item });
            folder.entries.sort_by(|a, b| a.name.cmp(&b.name));
        }
        folder.tree = None;
        folder.subfolder(name).into_iter().for_each(|inner| put(inner, rest));
    }

    #[test]
    fn the_news_are_the_changed_folders_and_turn_the_old_tree_into_the_new() {
        let files = ["a/b/f=1", "a/c/f=1", "d/f=1", "e=1"];
        for (edit, changed) in [("a/b/f=2", " a a/b"), ("a=2", ""), ("e/g/f=2", " e e/g")] {
            let (mut old, mut new, mut news) = (tree(&files), tree(&files), FolderNews::new());
            put(&mut new, edit);
            new.hash_trees().unwrap();
            new.collect_news("", &mut news);
            assert_eq!(news.iter().map(|it| &*it.0).collect::<Vec<_>>().join(" "), changed);
            old.take_in(news).unwrap();
            assert_eq!(postcard::to_stdvec(&old), postcard::to_stdvec(&new), "{edit}");
        }
    }
}
