//! Telling from `lstat` alone that a file or a folder has not changed.

use std::fs::Metadata;
use std::io;
use std::path::Path;

use super::disk;
use crate::base::quick_hash::quick_hash;
use crate::model::files::Kind;
use crate::model::scan::Stamp;

#[derive(Clone, Copy)]
pub struct Stat {
    /// `None` for a pipe, a socket or a device.
    pub kind: Option<Kind>,
    pub mode: u32,
    pub size: u64,
    pub stamp: Stamp,
    /// When it last changed, by the file system's own clock.
    pub changed_ns: i128,
    pub device: u64,
    /// On Windows, the time of its creation.
    pub inode: u64,
    /// Windows does not say.
    pub has_other_names: bool,
}

fn nanoseconds(seconds: impl Into<i128>, nanoseconds: impl Into<i128>) -> i128 {
    seconds.into() * 1_000_000_000 + nanoseconds.into()
}

fn stamp(identity: u64, size: u64, changed_ns: i128, modified_ns: i128) -> Stamp {
    quick_hash([identity, size, changed_ns as u64, modified_ns as u64]).to_le_bytes()
}

impl Stat {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, device, changed_ns, modified_ns) = {
            use std::os::unix::fs::MetadataExt as _;
            let modified_ns = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
            (
                metadata.ino(),
                metadata.dev(),
                nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
                modified_ns,
            )
        };
        #[cfg(windows)]
        let (identity, device, changed_ns, modified_ns) = {
            use std::os::windows::fs::MetadataExt as _;
            let modified_ns = nanoseconds(0, i128::from(metadata.last_write_time()) * 100);
            (metadata.creation_time(), 0, modified_ns, modified_ns)
        };
        let (kind, mode, size) = (disk::kind(metadata), disk::mode(metadata), metadata.len());
        Self {
            kind,
            mode,
            size,
            stamp: stamp(identity, size, changed_ns, modified_ns),
            changed_ns,
            device,
            inode: identity,
            #[cfg(unix)]
            has_other_names: std::os::unix::fs::MetadataExt::nlink(metadata) > 1,
            #[cfg(windows)]
            has_other_names: false,
        }
    }

    /// The stamp, if any write from `now_ns` on must change it. Within one tick of the clock it
    /// need not, and a time in whole seconds suggests ticks of up to two.
    pub fn settled_stamp(&self, now_ns: i128) -> Option<Stamp> {
        let tick = if self.changed_ns % 1_000_000_000 == 0 { 2_000_000_000 } else { 0 };
        (self.changed_ns + tick < now_ns).then_some(self.stamp)
    }
}

/// Whether `place` still leads to what had `stamp`. Renaming a folder above it changes no stamp
/// below, so what was read in between may be another's.
pub fn still_has(place: &Path, stamp: Stamp) -> bool {
    place.symlink_metadata().is_ok_and(|metadata| Stat::of(&metadata).stamp == stamp)
}

/// A folder whose entries are looked at by name.
#[cfg(unix)]
pub struct OpenFolder(rustix::fd::OwnedFd);

#[cfg(unix)]
impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        // It will not be listed, which spares the file system some work.
        #[cfg(target_os = "linux")]
        let flags = flags | OFlags::PATH;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        use rustix::fs::{AtFlags, FileType};
        let found = rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let kind = match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => Some(Kind::File),
            FileType::Symlink => Some(Kind::Link),
            FileType::Directory => Some(Kind::Folder),
            _ => None,
        };
        let mode = if kind == Some(Kind::Link) { 0 } else { found.st_mode as u32 & 0o7777 };
        let (size, changed_ns) =
            (found.st_size as u64, nanoseconds(found.st_ctime, found.st_ctime_nsec));
        let stamp = stamp(
            found.st_ino as u64,
            size,
            changed_ns,
            nanoseconds(found.st_mtime, found.st_mtime_nsec),
        );
        Ok(Stat {
            kind,
            mode,
            size,
            stamp,
            changed_ns,
            device: found.st_dev as u64,
            inode: found.st_ino as u64,
            has_other_names: found.st_nlink > 1,
        })
    }
}

#[cfg(not(unix))]
pub struct OpenFolder(std::path::PathBuf);

#[cfg(not(unix))]
impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(path.to_owned()))
    }

    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        Ok(Stat::of(&self.0.join(name).symlink_metadata()?))
    }
}

#[cfg(target_os = "linux")]
const TMPFS: u32 = 0x0102_1994;

/// Whether the file system at `path` has no disk to write its pages out to.
pub fn is_in_memory(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::statfs(path).is_ok_and(|system| system.f_type as u32 == TMPFS);
    #[cfg(not(target_os = "linux"))]
    return (path, false).1;
}

/// Whether the file system at `path` is known to change a folder's stamp whenever a name in it
/// comes or goes. POSIX demands that, but FAT, network shares and FUSE need not do it.
pub fn stamps_folders(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::statfs(path).is_ok_and(|system| {
        const EXT4_XFS_BTRFS_F2FS_TMPFS_OVERLAY: [u32; 6] =
            [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, TMPFS, 0x794c_7630];
        EXT4_XFS_BTRFS_F2FS_TMPFS_OVERLAY.contains(&(system.f_type as u32))
    });
    #[cfg(target_os = "macos")]
    return rustix::fs::statfs(path)
        .is_ok_and(|system| system.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0"));
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    return (path, false).1;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_changed_in_this_tick_is_not_trusted() {
        let is_settled = |changed_ns, now_ns| {
            let stat = Stat {
                kind: None,
                mode: 0,
                size: 0,
                stamp: [0; 8],
                changed_ns,
                device: 0,
                inode: 0,
                has_other_names: false,
            };
            stat.settled_stamp(now_ns).is_some()
        };
        assert!(is_settled(5_000_000_001, 5_000_000_002));
        assert!(!is_settled(5_000_000_001, 5_000_000_001));
        assert!(!is_settled(5_000_000_000, 6_500_000_000));
    }

    #[test]
    fn both_ways_of_looking_give_one_stamp() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f"), "1").unwrap();
        let by_name = OpenFolder::open(folder.path()).unwrap().stat("f").unwrap();
        let by_path = Stat::of(&folder.path().join("f").symlink_metadata().unwrap());
        assert_eq!(
            (by_name.stamp, by_name.mode, by_name.device),
            (by_path.stamp, by_path.mode, by_path.device)
        );
    }
}
