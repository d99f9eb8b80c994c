//! Making what has been written survive a power cut.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::stat::Stat;
use super::{disk, stat};

/// Below this many files, syncing each is quicker than waiting for what other programs have written.
const WORTH_SYNCING_ALL: usize = 64;

/// Hands a file or a folder to the drive. Plain `fsync` is enough even on macOS: jj-lib's full
/// flush of the operation follows.
pub fn one(path: &Path) -> io::Result<()> {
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

/// Has the system start to write the files out, so that syncing them waits for all at once.
pub fn begin(files: &[PathBuf]) {
    #[cfg(target_os = "linux")]
    files.par_iter().filter_map(|file| File::open(file).ok()).for_each(|file| {
        // Pages that are not written yet stay in memory.
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).ok();
    });
    #[cfg(not(target_os = "linux"))]
    let _ = files;
}

/// Syncs each file and folder that is there; of a link, the folder's sync takes care. Many on one
/// local file system are synced with all of that, which takes one wait for the drive.
pub fn each(paths: Vec<PathBuf>) -> io::Result<()> {
    let mut by_device: BTreeMap<u64, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        if let Some(found) = disk::look(&path)?.filter(|found| found.is_file() || found.is_dir()) {
            by_device.entry(Stat::of(&found).device).or_default().push(path);
        }
    }
    let sync_one = |path: &PathBuf| match one(path) {
        // Its mode shuts even its owner out.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            path.ancestors().find_map(|above| sync_file_system(above).ok()).map(drop).ok_or(error)
        }
        result => disk::unless_gone(result).map(drop),
    };
    for paths in by_device.values() {
        let is_batch = paths.len() >= WORTH_SYNCING_ALL && stat::stamps_folders(&paths[0]);
        if !(is_batch && sync_file_system(&paths[0]).is_ok_and(|is_done| is_done)) {
            begin(paths);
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
