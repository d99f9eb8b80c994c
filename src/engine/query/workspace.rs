//! The files as they are, against the current anchor.

use anyhow::Result;

use crate::engine::project::Project;
use crate::engine::worktree::{Dirty, Scanner, bytes_on_disk};
use crate::model::Disk as _;
use crate::model::anchors::{AnchorId, History};
use crate::model::files::{Change, Node, PathFilter, Uncovered, leaf};
use crate::model::scan::{UncoveredPath, Unsealed};

/// How the files stand against the current anchor.
pub struct Workspace {
    pub unsealed: Vec<Change>,
    pub cannot_hold: Vec<UncoveredPath>,
    /// Paths that stay ignored after a timetravel, although the ignore files would cover them.
    pub still_ignored: Vec<String>,
    /// Ignored files that a timetravel has replaced, and gives back on the way back.
    pub borrowed: Vec<String>,
}

impl Workspace {
    pub fn of(project: &Project, history: &History) -> Result<Self> {
        let scanner = Scanner::new(project)?;
        let scan = scanner.scan(history, Dirty::Everything)?;
        let unsealed =
            Unsealed::between(&history.snapshot_at(history.current)?, &scan, &scanner)?.changes;
        let ignored = scan
            .uncovered
            .iter()
            .filter(|uncovered| uncovered.why == Uncovered::Ignored)
            .map(|uncovered| &uncovered.path);
        let still_ignored =
            ignored.filter(|path| scan.rules.exceptions.ignored.contains(*path)).cloned().collect();
        let cannot_hold = scan
            .uncovered
            .iter()
            .filter(|uncovered| uncovered.why.cannot_be_held())
            .cloned()
            .collect();
        let mut borrowed: Vec<_> =
            scanner.overrides(history)?.borrowed_files().map(|(path, _)| path.clone()).collect();
        borrowed.dedup();
        Ok(Self { unsealed, cannot_hold, still_ignored, borrowed })
    }
}

/// What is covered on disk at `path`, if it is a file or a link, and its bytes.
pub fn file_on_disk(
    project: &Project,
    history: &History,
    path: &str,
) -> Result<Option<(Node, Vec<u8>)>> {
    let scanner = Scanner::new(project)?;
    if scanner.is_folder(path).unwrap_or(false) {
        return Ok(None);
    }
    let scan = scanner.scan(history, Dirty::Paths(&PathFilter::new([path.to_owned()])))?;
    leaf(scan.seen(path).node())
        .map(|node| Ok((node, bytes_on_disk(project, path, node)?)))
        .transpose()
}

/// The bytes of the file or link at `path` in an anchor or, for `None`, covered on disk.
pub fn file_bytes(
    project: &Project,
    history: &History,
    id: Option<AnchorId>,
    path: &str,
) -> Result<Option<Vec<u8>>> {
    match id {
        Some(id) => {
            leaf(history.snapshot(id)?.get(path)?).map(|node| history.bytes(node.hash)).transpose()
        }
        None => Ok(file_on_disk(project, history, path)?.map(|(_, bytes)| bytes)),
    }
}
