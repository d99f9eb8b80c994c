//! Creating, replacing, renaming and removing files.

use std::fs::OpenOptions;
use std::io::Write as _;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _, PermissionsExt as _};
use std::path::Path;
use std::{fs, io};

use super::disk::{kind_at, unless_gone};
use super::{disk, owner, sync};
use crate::model::files::{Abilities, Kind};

/// Tries modes and links in `folder`.
pub fn probe_abilities(folder: &Path) -> Abilities {
    let Ok(scratch) = tempfile::tempdir_in(folder) else { return Abilities::NATIVE };
    let keeps = |wanted| {
        set_mode(scratch.path(), wanted).is_ok()
            && fs::metadata(scratch.path()).is_ok_and(|metadata| disk::mode(&metadata) == wanted)
    };
    let links = make_link("target", &scratch.path().join("link")).is_ok();
    Abilities { modes: cfg!(unix) && keeps(0o750) && keeps(0o700), links }
}

/// Fails if a large copy would leave other programs next to no room on `folder`'s drive.
pub fn ensure_room(folder: &Path, bytes: u64) -> io::Result<()> {
    #[cfg(unix)]
    if bytes > 1 << 20 {
        let drive = rustix::fs::statvfs(folder)?;
        let (size, free) = (drive.f_blocks * drive.f_frsize, drive.f_bavail * drive.f_frsize);
        if size > 0 && free < bytes + (size / 20).min(1 << 30) {
            return Err(io::Error::new(io::ErrorKind::StorageFull, "its drive is nearly full"));
        }
    }
    #[cfg(not(unix))]
    let _ = (folder, bytes);
    Ok(())
}

/// Removes a file, a link or a whole folder of fp's own; one that is absent is fine.
pub fn discard(path: &Path) -> io::Result<()> {
    let folder = kind_at(path) == Some(Kind::Folder);
    unless_gone(if folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map(drop)
}

/// Removes what a crash left of files that were being written in `folder`.
pub fn discard_temporary(folder: &Path) -> io::Result<()> {
    for name in disk::names_in(folder)?.iter().filter(|name| name.starts_with(".tmp")) {
        discard(&folder.join(name)).ok();
    }
    Ok(())
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Creates a folder that only its owner can enter.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.create(path)
}

/// The same with the folders above it. What root creates in a user's folder is that user's.
pub fn make_private_folders(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let above = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    make_private_folders(above)?;
    match make_private_folder(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.is_dir() => Ok(()),
        made => made.map(|()| owner::hand_back(path, [above; 2])),
    }
}

/// Creates a new file that only its owner can read.
pub fn make_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true).create_new(true).open(path)?.write_all(bytes)
}

pub fn make_link(target: &str, path: &Path) -> io::Result<()> {
    gix::fs::symlink::create(
        &gix::path::to_native_path_on_windows(gix::bstr::BStr::new(target)),
        path,
    )
}

/// Replaces a file of fp's own in one step, so that a reader sees the old or the new.
pub fn replace(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if durable {
        file.as_file().sync_data()?;
    } else if kind_at(path) == Some(Kind::File) && exchange(file.path(), path).unwrap_or(false) {
        // Renaming over a file would make ext4 write the new one out at once. The old goes with `file`.
        return Ok(());
    }
    file.persist(path)?;
    if durable { sync::one(folder) } else { Ok(()) }
}

/// Swaps two paths in one step; `Ok(false)` where the system cannot.
pub fn exchange(slot: &Path, place: &Path) -> io::Result<bool> {
    // Watchers are told of two moves, the first away from the first path. In the other order they
    // would last hear that `place` is gone, and editors would go on showing the old text.
    special_rename(place, slot, true)
}

/// Renames unless `to` exists.
pub fn rename_to_free(from: &Path, to: &Path) -> io::Result<()> {
    if special_rename(from, to, false)? {
        Ok(())
    } else if to.symlink_metadata().is_ok() {
        Err(io::ErrorKind::AlreadyExists.into())
    } else {
        fs::rename(from, to)
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn special_rename(from: &Path, to: &Path, exchange: bool) -> io::Result<bool> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    let flags = if exchange { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
    match renameat_with(CWD, from, CWD, to, flags) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn special_rename(_: &Path, _: &Path, _: bool) -> io::Result<bool> {
    Ok(false)
}
