//! Knowing a folder and its drive again, so that a move is not taken for a copy, nor an unplugged
//! drive for a deleted folder.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::stat::Stat;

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
        real = dunce::canonicalize(&real).unwrap_or(real);
    }
    Ok(real)
}
