//! The file system calls that differ between systems, and what follows from the differences.

use std::collections::BTreeMap;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{Read as _, Write as _};
#[cfg(unix)]
use std::os::unix::fs::{
    DirBuilderExt as _, MetadataExt as _, OpenOptionsExt as _, PermissionsExt as _,
};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use super::stat;
use super::stat::Stat;
use crate::model::{Abilities, Hash, Kind};

pub const MAX_FILE_BYTES: u64 = 50 << 20;
/// Below this many files, syncing each is quicker than waiting for what other programs have written.
const WORTH_SYNCING_ALL: usize = 64;

pub fn kind(metadata: &Metadata) -> Option<Kind> {
    match metadata.file_type() {
        kind if kind.is_symlink() => Some(Kind::Link),
        kind if kind.is_dir() => Some(Kind::Folder),
        kind => kind.is_file().then_some(Kind::File),
    }
}

/// Tries modes and links in `folder`.
pub fn probe_abilities(folder: &Path) -> Abilities {
    let Ok(scratch) = tempfile::tempdir_in(folder) else { return Abilities::NATIVE };
    let keeps = |wanted| {
        set_mode(scratch.path(), wanted).is_ok()
            && fs::metadata(scratch.path()).is_ok_and(|metadata| mode(&metadata) == wanted)
    };
    let links = make_link("target", &scratch.path().join("link")).is_ok();
    Abilities { modes: cfg!(unix) && keeps(0o750) && keeps(0o700), links }
}

/// What is at `path` itself, where only the system's word counts as "nothing".
pub fn look(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if is_loop(&error) => Ok(None),
        found => unless_gone(found),
    }
}

/// Whether a link on the way leads to itself.
pub fn is_loop(error: &io::Error) -> bool {
    #[cfg(unix)]
    return error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error());
    #[cfg(not(unix))]
    return (error, false).1;
}

pub fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_gone(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// The names in a folder of fp's own; none if there is no such folder.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = unless_gone(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// The kind of `path` itself, if it can be told; a link is not followed.
pub fn kind_at(path: &Path) -> Option<Kind> {
    kind(&path.symlink_metadata().ok()?)
}

pub fn mode(metadata: &Metadata) -> u32 {
    match kind(metadata) {
        Some(Kind::Link) => 0,
        #[cfg(unix)]
        _ => metadata.mode() & 0o7777,
        #[cfg(not(unix))]
        kind => [0o644, 0o755][usize::from(kind == Some(Kind::Folder))],
    }
}

/// A link's target as it is stored, which is with `/` on every system.
pub fn portable_target(target: &str, windows: bool) -> String {
    if windows { target.replace('\\', "/") } else { target.to_owned() }
}

/// The bytes of a regular file or the target of a link, never following a link or waiting on a
/// pipe. Fails with `FileTooLarge` past the limit, and `InvalidData` for a target that is not UTF-8.
pub fn read(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    Ok(read_with_metadata(path, kind)?.0)
}

/// The hash of what [`read`] gives, if it can be read.
pub fn blob_hash(path: &Path, kind: Kind) -> Option<Hash> {
    read(path, kind).ok().map(|bytes| Hash::of_blob(&bytes))
}

pub fn read_with_metadata(path: &Path, kind: Kind) -> io::Result<(Vec<u8>, Metadata)> {
    if kind == Kind::Link {
        let target = fs::read_link(path)?;
        let target = target.to_str().ok_or(io::ErrorKind::InvalidData)?;
        return Ok((portable_target(target, cfg!(windows)).into_bytes(), path.symlink_metadata()?));
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options
        .custom_flags((rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK).bits() as i32);
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_FILE_BYTES) as usize + 1);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok((bytes, metadata))
}

pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Removes a file, a link or a whole folder of fp's own; one that is absent is fine.
pub fn discard(path: &Path) -> io::Result<()> {
    let folder = kind_at(path) == Some(Kind::Folder);
    unless_gone(if folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map(drop)
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Gives `path` the owner of `model` where that is allowed, so that a restore by root does not
/// take files away from their user. Says whether it did.
pub fn copy_owner(path: &Path, model: &Metadata) -> bool {
    #[cfg(unix)]
    return (model.uid(), model.gid()) != *OWN_IDS
        && std::os::unix::fs::lchown(path, Some(model.uid()), Some(model.gid())).is_ok();
    #[cfg(not(unix))]
    return (path, model, false).2;
}

/// After a write by root, as with `sudo` or in a container, gives all of fp's own files at `path` to
/// the first of `models` that another user owns. That user could otherwise not use them.
#[cfg(unix)]
pub fn hand_back(path: &Path, models: [&Path; 2]) {
    fn give(path: &Path, owner: &Metadata) {
        let Ok(found) = path.symlink_metadata() else { return };
        // A file with a second name may be anyone's.
        if found.uid() == 0 && (found.is_dir() || found.nlink() == 1) {
            copy_owner(path, owner);
        }
        let entries = found.is_dir().then(|| fs::read_dir(path).ok()).flatten();
        entries.into_iter().flatten().flatten().for_each(|entry| give(&entry.path(), owner));
    }
    let models = models.into_iter().filter(|_| OWN_IDS.0 == 0);
    if let Some(owner) =
        models.filter_map(|model| model.metadata().ok()).find(|model| model.uid() != 0)
    {
        give(path, &owner);
    }
}

#[cfg(not(unix))]
pub fn hand_back(_: &Path, _: [&Path; 2]) {}

#[cfg(unix)]
static OWN_IDS: std::sync::LazyLock<(u32, u32)> = std::sync::LazyLock::new(|| {
    (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
});

/// Creates a folder that only its owner can enter.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.create(path)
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
    if durable { sync(folder) } else { Ok(()) }
}

/// Hands a file or a folder to the drive. Plain `fsync` is enough even on macOS: jj-lib's full
/// flush of the operation follows.
pub fn sync(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return match rustix::fs::fsync(File::open(path)?) {
        // Some network and container file systems cannot sync a folder.
        Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOTSUP) => Ok(()),
        result => Ok(result?),
    };
    #[cfg(not(unix))]
    return if path.is_dir() {
        Ok(())
    } else {
        File::options().write(true).open(path)?.sync_data()
    };
}

/// Syncs each file and folder that is there; of a link, the folder's sync takes care. Many on one
/// local file system are synced with all of that, which takes one wait for the drive.
pub fn sync_each(paths: Vec<PathBuf>) -> io::Result<()> {
    let mut by_device: BTreeMap<u64, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        if let Some(found) = look(&path)?.filter(|found| found.is_file() || found.is_dir()) {
            by_device.entry(Stat::of(&found).device).or_default().push(path);
        }
    }
    let sync_one = |path: &PathBuf| match sync(path) {
        // Its mode shuts even its owner out.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            path.ancestors().find_map(|above| sync_file_system(above).ok()).map(drop).ok_or(error)
        }
        result => unless_gone(result).map(drop),
    };
    for paths in by_device.values() {
        let is_batch = paths.len() >= WORTH_SYNCING_ALL && stat::stamps_folders(&paths[0]);
        if !(is_batch && sync_file_system(&paths[0]).is_ok_and(|is_done| is_done)) {
            paths.par_iter().try_for_each(sync_one)?;
        }
    }
    Ok(())
}

/// `Ok(false)` where the system cannot.
fn sync_file_system(path: &Path) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::syncfs(File::open(path)?).map(|()| true)?);
    #[cfg(not(target_os = "linux"))]
    return Ok((path, false).1);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_targets_read_the_same_from_windows_and_wsl() {
        assert_eq!(portable_target(r"..\lib\a", true), "../lib/a");
        assert_eq!(portable_target(r"a\b", false), r"a\b");
    }
}
