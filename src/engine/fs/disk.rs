//! Looking at files and reading them, without following a link.

use std::fs::{Metadata, OpenOptions};
use std::io::Read as _;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _};
use std::path::Path;
use std::{fs, io};

use crate::model::files::{Hash, Kind};

pub const MAX_FILE_BYTES: u64 = 50 << 20;

pub fn kind(metadata: &Metadata) -> Option<Kind> {
    match metadata.file_type() {
        kind if kind.is_symlink() => Some(Kind::Link),
        kind if kind.is_dir() => Some(Kind::Folder),
        kind => kind.is_file().then_some(Kind::File),
    }
}

/// What is at `path` itself, where only the system's word counts as "nothing".
pub fn look(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if is_loop(&error) => Ok(None),
        found => unless_gone(found),
    }
}

/// Whether `path` below `root` is a folder with no link on the way, if one call can tell.
pub fn is_surely_a_folder(root: &Path, path: &str) -> bool {
    #[cfg(target_os = "linux")]
    return {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        path.is_empty()
            || openat2(CWD, root.join(path), flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
                .is_ok()
    };
    #[cfg(not(target_os = "linux"))]
    return (root, path.is_empty()).1;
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
    read_at_most(path, kind, MAX_FILE_BYTES)
}

/// With another limit.
pub fn read_at_most(path: &Path, kind: Kind, most: u64) -> io::Result<(Vec<u8>, Metadata)> {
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
    let mut bytes = Vec::with_capacity(metadata.len().min(most) as usize + 1);
    file.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok((bytes, metadata))
}

/// Whether every byte of the file can be read, whatever they are; or there is no such file.
pub fn is_legible(path: &Path) -> bool {
    let read = fs::File::open(path).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
    unless_gone(read).is_ok()
}

/// What a folder's contents take on disk, as far as they can be looked at.
pub fn size_below(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        #[cfg(unix)]
        let own = std::os::unix::fs::MetadataExt::blocks(&metadata) * 512;
        #[cfg(not(unix))]
        let own = metadata.len();
        Some(own + if metadata.is_dir() { size_below(&entry.path()) } else { 0 })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(size).sum()
}

pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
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
