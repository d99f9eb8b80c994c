//! Copying one file, or a database with its journals as they were at one moment.

use std::path::Path;
use std::{fs, io};

use super::look::MayCopy;
use super::sqlite;
use super::vault::Vault;
use crate::base::fail_point;
use crate::base::quick_hash::quick_hash;
use crate::engine::fs::stat::Stat;
use crate::engine::fs::{disk, write};
use crate::model::files::{Hash, Kind, Node};
use crate::model::rescue::{LeftOut, MOST_FILE_BYTES, SavedFile, Worth, journals_of};
use crate::model::scan::Stamp;

/// A larger file is cloned where the file system can do that, and nobody waits for it to be synced.
pub const SMALL_BYTES: u64 = 256 << 10;
const ATTEMPTS: usize = 4;

/// A file and its journals, as they are on disk.
pub struct FileSet {
    pub worth: Worth,
    pub files: Vec<(String, Stat)>,
}

fn stat_of(root: &Path, path: &str) -> io::Result<Option<Stat>> {
    let stat = disk::look(&root.join(path))?.map(|found| Stat::of(&found));
    Ok(stat.filter(|stat| matches!(stat.kind, Some(Kind::File | Kind::Link))))
}

/// As [`Version::size`](crate::model::rescue::Version::size); `None` if there is no such file. One
/// that cannot be looked at counts as whole.
pub fn size_on_disk(root: &Path, path: &str) -> Option<u64> {
    let size =
        |stat: Stat| sqlite::size_by_log(&root.join(format!("{path}-wal"))).unwrap_or(stat.size);
    stat_of(root, path).map_or(Some(u64::MAX), |stat| stat.map(size))
}

/// The same for a copy.
pub fn size_in(vault: &Vault, files: &[SavedFile]) -> u64 {
    let log = files[1..].iter().find(|file| file.path.ends_with("-wal"));
    log.and_then(|log| sqlite::size_by_log(&vault.file(log.node.hash))).unwrap_or(files[0].size)
}

impl FileSet {
    /// `None` if there is no such file.
    pub fn find(
        root: &Path,
        path: &str,
        worth: Worth,
        may_copy: &MayCopy<'_>,
    ) -> io::Result<Option<Self>> {
        let Some(stat) = stat_of(root, path)? else { return Ok(None) };
        let mut files = vec![(path.to_owned(), stat)];
        let journals = (worth == Worth::Database).then(|| journals_of(path));
        for journal in journals.into_iter().flatten().filter(|journal| may_copy(journal)) {
            files.extend(stat_of(root, &journal)?.map(|stat| (journal, stat)));
        }
        Ok(Some(Self { worth, files }))
    }

    pub fn path(&self) -> &str {
        &self.files[0].0
    }

    pub fn stamp(&self) -> u64 {
        quick_hash(self.files.iter().map(|(path, stat)| (path, stat.stamp)).collect::<Vec<_>>())
    }

    /// The same, if any later write must change it.
    pub fn settled_stamp(&self, now_ns: i128) -> Option<u64> {
        self.files
            .iter()
            .all(|(_, stat)| stat.settled_stamp(now_ns).is_some())
            .then(|| self.stamp())
    }

    /// What is there, without copying it.
    pub fn read(&self, root: &Path) -> io::Result<Vec<SavedFile>> {
        let read = |(path, stat): &(String, Stat)| {
            Ok(saved(path, stat, &bytes_at(&root.join(path), stat)?))
        };
        self.files.iter().map(read).collect()
    }

    /// Stays the same while SQLite only appends to its log, which it checks frame by frame. A
    /// checkpoint changes the database, and starting the log over changes its header.
    fn generation(&self, root: &Path) -> Vec<(Option<Stamp>, Option<[u8; 32]>)> {
        let of = |(path, stat): &(String, Stat)| match path != self.path() && path.ends_with("-wal")
        {
            true => (None, sqlite::log_header(&root.join(path))),
            false => (Some(stat.stamp), None),
        };
        self.files.iter().map(of).collect()
    }

    /// Also gives the files as they were found for the attempt that held.
    pub fn copy(
        mut self,
        root: &Path,
        vault: &Vault,
        now_ns: i128,
        may_copy: &MayCopy<'_>,
    ) -> Result<(Self, Vec<SavedFile>), LeftOut> {
        for _ in 0..ATTEMPTS {
            let copy = || -> io::Result<_> {
                let before = self.generation(root);
                let copy = |(path, stat): &(String, Stat)| copy_file(root, path, stat, vault);
                Ok((before, self.files.iter().map(copy).collect::<io::Result<Vec<_>>>()?))
            };
            let copied = disk::unless_gone(copy()).map_err(failure)?;
            fail_point::pass("copied");
            if let Some((_, files)) = copied.as_ref().filter(|_| self.worth != Worth::Database) {
                return Ok((self, files.clone()));
            }
            let after = Self::find(root, self.path(), self.worth, may_copy).map_err(failure)?;
            let after = after.ok_or(LeftOut::KeptChanging)?;
            if let Some((before, files)) = copied {
                // Within one tick of the clock, only the bytes can tell.
                let (path, stat) = &self.files[0];
                let is_as_copied = || {
                    stat.settled_stamp(now_ns).is_some()
                        || bytes_at(&root.join(path), stat)
                            .is_ok_and(|it| Hash::of_blob(&it) == files[0].node.hash)
                };
                if is_as_copied() && after.generation(root) == before {
                    return Ok((self, files));
                }
            }
            self = after;
        }
        Err(LeftOut::KeptChanging)
    }
}

fn failure(error: io::Error) -> LeftOut {
    match error.kind() {
        io::ErrorKind::FileTooLarge => LeftOut::TooLarge,
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => LeftOut::DriveFull,
        _ => LeftOut::Unreadable,
    }
}

fn bytes_at(place: &Path, stat: &Stat) -> io::Result<Vec<u8>> {
    Ok(disk::read_at_most(place, stat.kind.unwrap_or(Kind::File), MOST_FILE_BYTES)?.0)
}

fn saved(path: &str, stat: &Stat, bytes: &[u8]) -> SavedFile {
    let node =
        Node { kind: stat.kind.unwrap_or(Kind::File), hash: Hash::of_blob(bytes), mode: stat.mode };
    SavedFile { path: path.to_owned(), node, size: bytes.len() as u64 }
}

fn copy_file(root: &Path, path: &str, stat: &Stat, vault: &Vault) -> io::Result<SavedFile> {
    if stat.size > MOST_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    write::make_private_folders(&vault.files())?;
    if stat.size <= SMALL_BYTES {
        let bytes = bytes_at(&root.join(path), stat)?;
        let file = saved(path, stat, &bytes);
        if !vault.read(file.node.hash).is_ok_and(|kept| kept == bytes) {
            write::replace(&vault.file(file.node.hash), &bytes, false)?;
        }
        return Ok(file);
    }
    write::ensure_room(&vault.files(), stat.size)?;
    // This clones on Btrfs, XFS, ZFS, APFS and ReFS; on APFS only to a name that is free.
    let copy = tempfile::Builder::new().make_in(vault.files(), |free| {
        fs::copy(root.join(path), free).inspect_err(|_| _ = write::discard(free))
    })?;
    write::set_mode(copy.path(), 0o600).ok();
    let file = saved(path, stat, &bytes_at(copy.path(), stat)?);
    // A copy that is there may be an earlier version's, and on disk already.
    if vault.read(file.node.hash).is_err() {
        copy.persist(vault.file(file.node.hash))?;
    }
    Ok(file)
}
