//! Reading the files that the walk found changed, and hashing the folders above them.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::mapped_files::Watch;
use super::walk::Walked;
use crate::base::fail_point;
use crate::base::progress::Progress;
use crate::base::workers::call_all_workers;
use crate::engine::fs::disk;
use crate::engine::fs::stat::Stat;
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, Objects};
use crate::model::Put;
use crate::model::files::{Abilities, Hash, Uncovered, UsualModes, path};
use crate::model::scan::{Scan, ScanEntry, ScanItem, ScannedFile, ScannedFolder, summarize};

/// Files are stored in rounds of this much, each of which outlives a kill and bounds the memory.
const ROUND_BYTES: u64 = 64 << 20;
const ROUND_FILES: usize = 16_000;

impl Walked {
    /// Reads what has changed, and stores it if there is a `store`.
    pub fn read(
        mut self,
        project: &Project,
        store: Option<&LockedStore>,
        usual: Option<UsualModes>,
        abilities: Abilities,
    ) -> Result<Scan> {
        let cache = store.filter(|_| self.is_whole).map(LockedStore::scan_cache_saver);
        let remember = |root: &ScannedFolder| cache.iter().for_each(|save| save(root));
        self.read_files(project.root(), &project.progress, store.map(|it| &*it.objects), remember)?;
        let summarize = || summarize(&self.root, usual, abilities);
        let summary = match cache.is_some() && self.is_news {
            true => rayon::join(summarize, || remember(&self.root)).0,
            false => summarize(),
        };
        Ok(Scan::new(self.rules, self.root, self.route, summary))
    }

    pub(super) fn read_files(
        &mut self,
        root: &Path,
        progress: &Progress,
        objects: Option<&Objects>,
        between_rounds: impl Fn(&ScannedFolder),
    ) -> Result<()> {
        if objects.is_some() && self.is_whole {
            self.watch.narrow_if_crowded();
        }
        self.is_news |= self.watch.read_again(root, &mut self.root);
        let (done, mut total) = (AtomicU64::new(0), None);
        let discard: &Put<'_> = &|_, _, _| Ok(());
        let batch = |expected: usize, work: &mut dyn FnMut(&Put<'_>) -> Result<()>| match objects {
            Some(objects) => objects.batch(expected, work),
            None => work(discard),
        };
        loop {
            let mut unread = Vec::new();
            collect_unread(&mut self.root, "", &mut unread);
            let total = *total.get_or_insert(unread.len() as u64);
            let round = round_length(&unread);
            if round > 1 {
                call_all_workers();
            }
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
            between_rounds(&self.root);
        }
        self.root.hash_trees()
    }
}

fn collect_unread<'a>(
    folder: &'a mut ScannedFolder,
    path: &str,
    unread: &mut Vec<(String, &'a mut ScanItem)>,
) {
    if folder.tree.is_some() {
        return;
    }
    for ScanEntry { name, item, .. } in &mut folder.entries {
        match item {
            ScanItem::File(ScannedFile { hash: None, .. }) => {
                unread.push((path::join(path, name), item))
            }
            ScanItem::Folder(inner) => collect_unread(inner, &path::join(path, name), unread),
            _ => {}
        }
    }
}

fn round_length(unread: &[(String, &mut ScanItem)]) -> usize {
    let mut bytes = 0;
    let fits = |(_, item): &&(String, &mut ScanItem)| {
        let had_room = bytes < ROUND_BYTES;
        bytes += if let ScanItem::File(file) = item { u64::from(file.size) } else { 0 };
        had_room
    };
    unread.iter().take(ROUND_FILES).take_while(fits).count()
}

fn read_file(path: &Path, item: &mut ScanItem, watch: &Watch, put: &Put<'_>) -> Result<()> {
    let ScanItem::File(file) = item else { return Ok(()) };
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
        Err(error) if disk::is_gone(&error) => *item = ScanItem::Gone,
        Err(error) => *item = ScanItem::Out(Uncovered::of_error(&error)),
    }
    Ok(())
}
