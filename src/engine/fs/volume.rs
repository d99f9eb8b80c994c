//! Knowing a folder and its drive again, so that a move is not taken for a copy, nor an unplugged
//! drive for a deleted folder.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::stat::Stat;

const MOST_NEIGHBOURS: usize = 5000;
/// As Linux limits them.
const MOST_LINKS: usize = 40;

/// Stays the same when a folder is renamed, and differs for a copy or a new one in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderMark {
    inode: u64,
    born: Option<SystemTime>,
}

impl FolderMark {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let found = folder.metadata()?;
        Ok(Self { inode: Stat::of(&found).inode, born: found.created().ok() })
    }

    /// Without a time of birth, a new folder can get the mark of a deleted one.
    pub fn is_unique(self) -> bool {
        self.born.is_some()
    }

    /// The folder with this mark among the neighbours of `place`.
    pub fn find_beside(self, place: &Path) -> Option<PathBuf> {
        let entries = std::fs::read_dir(place.parent()?).ok()?.flatten().take(MOST_NEIGHBOURS);
        #[cfg(unix)]
        let entries = entries.filter(|it| std::os::unix::fs::DirEntryExt::ino(it) == self.inode);
        entries.map(|entry| entry.path()).find(|path| Self::of(path).is_ok_and(|mark| mark == self))
    }
}

/// A file system, and where it is mounted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    point: OsString,
    /// `None` where it has no name that outlasts a restart.
    id: Option<u64>,
}

impl Volume {
    /// The one on which `path` is, or would be made.
    pub fn under(path: &Path) -> io::Result<Self> {
        let folder =
            path.ancestors().find(|above| above.is_dir()).ok_or(io::ErrorKind::NotFound)?;
        let point = mount_point(folder)?;
        // The system's own drive is never unplugged, and what is in memory does not come back.
        #[cfg(unix)]
        let id = (point.parent().is_some() && !super::stat::is_in_memory(folder))
            .then(|| rustix::fs::statvfs(folder).map(|system| system.f_fsid))
            .transpose()?;
        #[cfg(not(unix))]
        let id = None;
        Ok(Self { point: point.into(), id })
    }
}

fn mount_point(folder: &Path) -> io::Result<&Path> {
    #[cfg(unix)]
    if let Some(points) = super::mounts::listed_below("")? {
        let is_listed = |above: &&Path| points.iter().any(|point| Path::new(point) == *above);
        return Ok(folder.ancestors().find(is_listed).unwrap_or(Path::new("/")));
    }
    let device = |path: &Path| path.metadata().ok().map(|found| Stat::of(&found).device);
    let same = folder.ancestors().take_while(|above| device(above) == device(folder));
    Ok(same.last().unwrap_or(folder))
}

/// As `canonicalize`, for a path whose end may be missing. The current folder may be missing too.
pub fn real_path(typed: &Path) -> io::Result<PathBuf> {
    let shells = |error| std::env::var_os("PWD").map(|it| Path::new(&it).join(typed)).ok_or(error);
    let mut real = PathBuf::new();
    for part in std::path::absolute(typed).or_else(shells)?.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        // A link to a folder that has been deleted still says where that was.
        let target = |link: &PathBuf| Some(link.with_file_name("").join(link.read_link().ok()?));
        real =
            std::iter::successors(Some(real), target).take(MOST_LINKS).last().expect("it is one");
        let above = real.parent().and_then(|above| dunce::canonicalize(above).ok());
        let resolved =
            dunce::canonicalize(&real).ok().or_else(|| Some(above?.join(real.file_name()?)));
        real = resolved.unwrap_or(real);
    }
    Ok(real)
}
