//! The last scan as the store keeps it: a whole one, and then the folders that later ones changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::dir::StoreDir;
use super::objects::stamp_of;
use super::state_files;
use crate::model::scan::{FolderNews, ScannedFolder};

/// Once the additions hold this part of as many entries as the whole, it is written anew.
const SHARE: usize = 4;

#[derive(Serialize, Deserialize)]
enum Part<Folder> {
    /// With the number of its files.
    Whole(Folder, usize),
    News(FolderNews),
}

#[derive(Default)]
pub struct ScanCache {
    pub root: ScannedFolder,
    /// For how many more entries the file has room.
    pub(super) room: usize,
}

fn entries_in(news: &FolderNews) -> usize {
    news.iter().map(|(_, folder)| 1 + folder.entries.len()).sum()
}

impl ScanCache {
    /// Without a file, or with a damaged one, nothing is remembered.
    pub fn load(dir: &StoreDir) -> Self {
        let (parts, is_sound) = dir.state_file(state_files::SCAN_CACHE).load_parts();
        let join = |mut cache: Self, part| match part {
            Part::Whole(root, files) => Some(Self { root, room: files / SHARE }),
            Part::News(news) => {
                cache.room = cache.room.saturating_sub(entries_in(&news));
                cache.root.take_in(news).map(|()| cache)
            }
        };
        let cache = parts.into_iter().try_fold(Self::default(), join).unwrap_or_default();
        Self { room: if is_sound { cache.room } else { 0 }, ..cache }
    }

    /// Whether loading it takes longer than starting a thread.
    pub(super) fn is_large(dir: &StoreDir) -> bool {
        stamp_of(&dir.own(state_files::SCAN_CACHE)).is_some_and(|(size, _)| size > 32 << 10)
    }

    /// `room` is that of the cache from which the scan of `root` began.
    pub(super) fn save(dir: &StoreDir, root: &ScannedFolder, room: usize) -> Result<()> {
        let (file, mut news) = (dir.state_file(state_files::SCAN_CACHE), FolderNews::new());
        if room > 0 {
            root.collect_news("", &mut news);
        }
        match entries_in(&news) < room {
            true => file.append_part(&Part::<()>::News(news)),
            false => file.save_part(&Part::Whole(root, root.weight().0 as usize)),
        }
    }
}
