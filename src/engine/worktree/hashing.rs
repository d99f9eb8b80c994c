//! Reading the files that the walk found changed, and hashing the folders above them.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::mapped_files::Watch;
use crate::base::fail_point;
use crate::engine::fs::disk;
use crate::engine::fs::disk::Abilities;
use crate::engine::fs::stat::Stat;
use crate::engine::project::Progress;
use crate::engine::store::{Objects, Put, StateFile};
use crate::model::{
    Entry, Hash, Item, Scan, ScannedFile, ScannedFolder, Uncovered, UsualModes, Walked, path,
    tree_bytes,
};

/// Files are stored in rounds of this much, each of which outlives a kill and bounds the memory.
const ROUND_BYTES: u64 = 64 << 20;
const ROUND_FILES: usize = 16_000;

/// Where a survey by a writer keeps what it reads.
#[derive(Clone, Copy)]
pub struct Keeping<'a> {
    pub objects: &'a Objects,
    pub cache: &'a StateFile,
}

impl Walked {
    /// Reads what has changed, storing it if `keeping`.
    pub fn read(
        mut self,
        keeping: Option<Keeping<'_>>,
        usual: Option<UsualModes>,
        abilities: Abilities,
        progress: &Progress,
    ) -> Result<Scan> {
        let root = self.rules.root.clone();
        if keeping.is_some() {
            self.watch.narrow_if_crowded();
        }
        self.is_news |= self.watch.read_again(&root, &mut self.root);
        let (done, mut total) = (AtomicU64::new(0), None);
        let discard: &Put<'_> = &|_, _, _| Ok(());
        let batch = |expected: usize, work: &mut dyn FnMut(&Put<'_>) -> Result<()>| match keeping {
            Some(keeping) => keeping.objects.batch(expected, work),
            None => work(discard),
        };
        loop {
            let mut unread = Vec::new();
            collect_unread(&mut self.root, "", &mut unread);
            let total = *total.get_or_insert(unread.len() as u64);
            let round = round_length(&unread);
            let is_last = round == unread.len();
            batch(round, &mut |put| {
                unread[..round].par_iter_mut().with_max_len(16).try_for_each(|(path, item)| {
                    progress("Reading files", done.fetch_add(1, Ordering::Relaxed) + 1, total);
                    read_file(&root.join(path), item, &self.watch, put)
                })
            })?;
            fail_point::pass("stored");
            if is_last {
                break;
            }
            if let Some(keeping) = keeping {
                self.remember(keeping.cache);
            }
        }
        hash_trees(&mut self.root)?;
        let summarize = || self.summarize(usual, abilities);
        let (meta, outside) = match keeping.filter(|_| self.is_news) {
            Some(keeping) => rayon::join(summarize, || self.remember(keeping.cache)).0,
            None => summarize(),
        };
        Ok(Scan { rules: self.rules, abilities, outside, root: self.root, meta })
    }
}

impl Scan {
    /// Whether the hash of any file or folder passes `test`.
    pub fn has_hash(&self, test: impl Fn(Hash) -> bool) -> bool {
        let mut has = false;
        self.root
            .visit("", &mut |_, entry| has |= entry.node().is_some_and(|node| test(node.hash)));
        has
    }

    /// The paths of the folders that were entered.
    pub fn folders(&self) -> Vec<String> {
        let mut folders = Vec::new();
        self.root.visit("", &mut |folder, entry| {
            folders.extend(
                matches!(entry.item, Item::Folder(_)).then(|| path::join(folder, &entry.name)),
            );
        });
        folders
    }
}

fn collect_unread<'a>(
    folder: &'a mut ScannedFolder,
    path: &str,
    unread: &mut Vec<(String, &'a mut Item)>,
) {
    if folder.tree.is_some() {
        return;
    }
    for Entry { name, item, .. } in &mut folder.entries {
        match item {
            Item::File(ScannedFile { hash: None, .. }) => {
                unread.push((path::join(path, name), item))
            }
            Item::Folder(inner) => collect_unread(inner, &path::join(path, name), unread),
            _ => {}
        }
    }
}

fn round_length(unread: &[(String, &mut Item)]) -> usize {
    let mut bytes = 0;
    let fits = |(_, item): &&(String, &mut Item)| {
        let had_room = bytes < ROUND_BYTES;
        bytes += if let Item::File(file) = item { u64::from(file.size) } else { 0 };
        had_room
    };
    unread.iter().take(ROUND_FILES).take_while(fits).count()
}

fn read_file(path: &Path, item: &mut Item, watch: &Watch, put: &Put<'_>) -> Result<()> {
    let Item::File(file) = item else { return Ok(()) };
    match disk::read_with_metadata(path, file.kind) {
        Ok((bytes, metadata)) => {
            let stat = Stat::of(&metadata);
            // Something else may have come to that path since the walk.
            file.stamp.take_if(|stamp| *stamp != stat.stamp);
            file.is_watched = watch.keeps(&stat, &bytes);
            let hash = Hash::of_blob(&bytes);
            put(ObjectKind::Blob, hash, &bytes)?;
            file.hash = Some(hash);
        }
        Err(error) if disk::is_gone(&error) => *item = Item::Gone,
        Err(error) => *item = Item::Out(Uncovered::of_error(&error)),
    }
    Ok(())
}

fn hash_trees(folder: &mut ScannedFolder) -> Result<()> {
    if folder.tree.is_some() {
        return Ok(());
    }
    if folder.entries.extract_if(.., |entry| matches!(entry.item, Item::Gone)).count() > 0 {
        // They may only have been away with a folder above, which leaves this one's stamp as it is.
        folder.listed_at = None;
    }
    for entry in &mut folder.entries {
        if let Item::Folder(inner) = &mut entry.item {
            hash_trees(inner)?;
        }
    }
    let bytes = tree_bytes(folder.entries.iter().filter_map(|it| Some((&it.name, it.node()?))))?;
    folder.tree = Some(Hash::of(ObjectKind::Tree, &bytes));
    Ok(())
}
