//! The file systems that are mounted inside a project.

use std::path::Path;

use anyhow::Result;

use super::disk;
use crate::model::files::{Mounts, path};
use crate::model::scan::Scan;

#[cfg(unix)]
pub fn mounts_in(root: &Path, scan: &Scan) -> Result<Mounts> {
    use std::os::unix::fs::MetadataExt as _;

    let mut mounts = Mounts::new();
    for path in mount_points(root, scan)?.into_iter().filter(|path| scan.has_folder(path)) {
        let place = root.join(&path);
        if let Some(folder) = disk::look(&place)? {
            // Unlike the device's number, these outlast a restart.
            let system = rustix::fs::statvfs(&place)?.f_fsid;
            mounts.insert(path, format!("{system:x}:{}", folder.ino()));
        }
    }
    Ok(mounts)
}

/// Only Linux's own list shows a folder that is bound from the same device.
#[cfg(unix)]
fn mount_points(root: &Path, scan: &Scan) -> Result<Vec<String>> {
    use std::os::unix::fs::MetadataExt as _;

    if let Some(points) = listed_below(&root.to_string_lossy())? {
        return Ok(points);
    }
    let device = |path: &str| root.join(path).symlink_metadata().map(|it| it.dev()).ok();
    let is_apart = |path: &&String| device(path) != device(path::split(path).0);
    Ok(scan.route.folders.iter().filter(is_apart).cloned().collect())
}

/// Relative to `root`; `None` where the system has no list. For "", they are absolute.
pub fn listed_below(root: &str) -> std::io::Result<Option<Vec<String>>> {
    let table = disk::unless_gone(std::fs::read("/proc/self/mounts"))?;
    Ok(table.map(|table| listed_in(&String::from_utf8_lossy(&table), root)))
}

/// Windows shows a mounted folder as a link, which is not followed.
#[cfg(not(unix))]
pub fn mounts_in(_: &Path, _: &Scan) -> Result<Mounts> {
    Ok(Mounts::new())
}

/// The mount points below `root` in a table as `getmntent(3)` describes it.
fn listed_in(table: &str, root: &str) -> Vec<String> {
    const ESCAPES: [(&str, &str); 5] =
        [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\043", "#"), (r"\134", r"\")];
    let point = |line: &str| {
        let field = line.split(' ').nth(1)?.to_owned();
        let point = ESCAPES.iter().fold(field, |text, (code, plain)| text.replace(code, plain));
        path::below(&point, root).map(str::to_owned)
    };
    table.lines().filter_map(point).collect()
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn only_mounts_inside_the_project_count() {
        let table = "/dev/a /my\\040app ext4 rw 0 0\nnone /my\\040app/a\\134040/b tmpfs rw 0 0\nnone /my\\040apple/c tmpfs rw 0 0\n";
        assert_eq!(super::listed_in(table, "/my app"), [r"a\040/b"]);
    }
}
