//! Seeing writes through a memory map, which need not change a file's stamp.
//!
//! The kernel updates a file's times only at the first write to a clean page. So a file that was
//! read while its pages could still be dirty is *watched*: each scan reads it again, until one
//! has done so after they must have been written out. When that would be too much reading, as after
//! a checkout, only the files that are likely to be mapped are watched. Flushing or leasing a file
//! would tell for sure, but could hold up the programs that use it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::fs::stat::Stat;
use crate::engine::fs::{disk, stat};
use crate::model::diff::is_binary;
use crate::model::files::{Hash, Kind};
use crate::model::scan::{ScanItem, ScannedFile, ScannedFolder};

/// Linux writes a dirty page out within about 35 s.
const DIRTY_NS: i128 = 60_000_000_000;
const MOST_FILES: u64 = 128;
const MOST_BYTES: u64 = 16 << 20;

#[derive(Default)]
struct Volume {
    files: AtomicU64,
    bytes: AtomicU64,
}

impl Volume {
    fn add(&self, size: u64) {
        self.files.fetch_add(1, Relaxed);
        self.bytes.fetch_add(size, Relaxed);
    }

    /// Adds a file if that leaves half of the room for the changes to come.
    fn admits(&self, size: u64) -> bool {
        let take = |used: &AtomicU64, more: u64, most: u64| {
            let sum = |used| Some(used + more).filter(|sum| *sum <= most / 2);
            used.fetch_update(Relaxed, Relaxed, sum).is_ok()
        };
        take(&self.bytes, size, MOST_BYTES) && take(&self.files, 1, MOST_FILES)
    }
}

pub struct Watch {
    /// A file that last changed before this has no dirty pages.
    clean_before_ns: i128,
    /// What the walk found that is watched, or could be.
    candidates: Volume,
    /// The inodes that programs have mapped; set only if the candidates are too many.
    mapped: OnceLock<HashSet<u64>>,
    binaries: Volume,
}

impl Watch {
    pub fn new(root: &Path, now_ns: i128) -> Self {
        Self {
            clean_before_ns: if stat::is_in_memory(root) { i128::MIN } else { now_ns - DIRTY_NS },
            candidates: Volume::default(),
            mapped: OnceLock::new(),
            binaries: Volume::default(),
        }
    }

    fn may_be_dirty(&self, stat: &Stat) -> bool {
        stat.kind == Some(Kind::File) && stat.changed_ns >= self.clean_before_ns
    }

    /// Told by the walk of each file that it has looked at.
    pub fn count(&self, file: &ScannedFile, stat: &Stat) {
        if file.is_watched || file.hash.is_none() && self.may_be_dirty(stat) {
            self.candidates.add(stat.size);
        }
    }

    /// Must come between the walk and the reading: what an earlier map wrote is then read, and a
    /// later map changes the stamp.
    pub fn narrow_if_crowded(&self) {
        let Volume { files, bytes } = &self.candidates;
        if files.load(Relaxed) > MOST_FILES || bytes.load(Relaxed) > MOST_BYTES {
            self.mapped.get_or_init(shared_maps);
        }
    }

    /// Whether a file that has just been read must be read again next time.
    pub fn keeps(&self, stat: &Stat, bytes: &[u8]) -> bool {
        self.may_be_dirty(stat)
            && self.mapped.get().is_none_or(|mapped| {
                // Other users' maps cannot be seen, and nearly all mapped files are binary.
                mapped.contains(&stat.inode) || is_binary(bytes) && self.binaries.admits(stat.size)
            })
    }

    /// Reads the watched files in `folder`, and marks those that have changed as unread. Says
    /// whether the cache has anything to learn.
    pub fn read_again(&self, place: &Path, folder: &mut ScannedFolder) -> bool {
        if self.candidates.files.load(Relaxed) == 0 {
            return false;
        }
        let mut is_news = false;
        for entry in &mut folder.entries {
            let has_changed = match &mut entry.item {
                ScanItem::Folder(inner) => {
                    is_news |= self.read_again(&place.join(&entry.name), inner);
                    inner.tree.is_none()
                }
                ScanItem::File(file) if file.is_watched => {
                    let same = disk::read_with_metadata(&place.join(&entry.name), file.kind)
                        .ok()
                        .filter(|(bytes, _)| file.hash == Some(Hash::of_blob(bytes)));
                    file.hash.take_if(|_| same.is_none());
                    file.is_watched =
                        same.is_some_and(|(bytes, found)| self.keeps(&Stat::of(&found), &bytes));
                    folder.is_news |= !file.is_watched;
                    file.hash.is_none()
                }
                _ => false,
            };
            folder.tree.take_if(|_| has_changed);
        }
        is_news || folder.is_news
    }
}

/// The inodes in the shared maps of every process that may be looked at. Devices are not compared,
/// since btrfs and overlays give others here than to `stat`; a false match costs only a reading.
fn shared_maps() -> HashSet<u64> {
    use gix::bstr::ByteSlice as _;
    use rayon::prelude::*;
    let inode = |line: &[u8]| {
        let mut fields = line.fields();
        fields.nth(1).filter(|access| access.ends_with(b"s"))?;
        fields.nth(2)?.to_str().ok()?.parse().ok()
    };
    let processes: Vec<_> = (std::fs::read_dir("/proc").into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .collect();
    let inodes = |process: &std::fs::DirEntry| -> Vec<u64> {
        let maps = std::fs::read(process.path().join("maps")).unwrap_or_default();
        maps.lines().filter_map(inode).collect()
    };
    processes.par_iter().flat_map_iter(inodes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW_NS: i128 = 1000 * DIRTY_NS;

    fn file(inode: u64, changed_ns: i128) -> Stat {
        let kind = Some(Kind::File);
        Stat {
            kind,
            mode: 0,
            size: 1,
            stamp: [0; 8],
            changed_ns,
            device: 0,
            inode,
            has_other_names: false,
        }
    }

    #[test]
    fn any_file_is_watched_until_its_pages_must_be_clean() {
        let watch = Watch::new(Path::new(""), NOW_NS);
        assert!(watch.keeps(&file(1, NOW_NS - DIRTY_NS / 2), b"text"));
        assert!(!watch.keeps(&file(1, NOW_NS - 2 * DIRTY_NS), b"\0"));
    }

    #[test]
    fn of_a_crowd_only_the_mapped_and_some_binary_files_are_watched() {
        let watch =
            Watch { mapped: HashSet::from([7]).into(), ..Watch::new(Path::new(""), NOW_NS) };
        let kept = |bytes| (0..5000).filter(|&n| watch.keeps(&file(n, NOW_NS), bytes)).count();
        assert_eq!(kept(b"text"), 1);
        assert_eq!(kept(b"\0") as u64, 1 + MOST_FILES / 2);
    }
}
