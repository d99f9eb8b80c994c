//! The file systems that are mounted inside a project.

use std::collections::BTreeMap;

use anyhow::Result;

use super::disk;
use crate::model::{Scan, path};

/// For each covered folder on which something is mounted, a name for what that is.
pub type Mounts = BTreeMap<String, String>;

#[cfg(unix)]
impl Scan {
    pub fn mounts(&self) -> Result<Mounts> {
        use std::os::unix::fs::MetadataExt as _;

        let mut mounts = Mounts::new();
        for path in self.mount_points()?.into_iter().filter(|path| self.has_folder(path)) {
            let place = self.rules.root.join(&path);
            if let Some(folder) = disk::look(&place)? {
                // Unlike the device's number, these outlast a restart.
                let system = rustix::fs::statvfs(&place)?.f_fsid;
                mounts.insert(path, format!("{system:x}:{}", folder.ino()));
            }
        }
        Ok(mounts)
    }

    /// Only Linux's own list shows a folder that is bound from the same device.
    fn mount_points(&self) -> Result<Vec<String>> {
        use std::os::unix::fs::MetadataExt as _;

        let root = &self.rules.root;
        if let Some(table) = disk::unless_gone(std::fs::read("/proc/self/mounts"))? {
            return Ok(listed_in(&String::from_utf8_lossy(&table), &root.to_string_lossy()));
        }
        let device = |path: &str| root.join(path).symlink_metadata().map(|it| it.dev()).ok();
        let mut folders = self.folders();
        folders.retain(|path| device(path) != device(path::split(path).0));
        Ok(folders)
    }
}

/// Windows shows a mounted folder as a link, which is not followed.
#[cfg(not(unix))]
impl Scan {
    pub fn mounts(&self) -> Result<Mounts> {
        Ok(Mounts::new())
    }
}

/// The mount points below `root` in a table as `getmntent(3)` describes it.
#[cfg(unix)]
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
