//! Files as git's index has them, for a first anchor that comes after they were changed.

use std::collections::HashSet;

use anyhow::Result;
use gix::bstr::ByteSlice as _;
use gix::index::Entry;
use gix::index::entry::{Flags, Mode};
use gix::objs::Kind as ObjectKind;

use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::store::Objects;
use crate::engine::worktree::Scanner;
use crate::model::files::{Change, Comparable as _, Hash, Kind, Node, leaf, path};
use crate::model::scan::Scan;

pub(super) struct TrackedFiles<'a> {
    repo: gix::Repository,
    index: gix::index::File,
    objects: &'a Objects,
}

impl<'a> TrackedFiles<'a> {
    pub fn of(project: &Project, objects: &'a Objects) -> Result<Option<Self>> {
        let Some(git) = &project.git else { return Ok(None) };
        git.index()?.map(|index| Ok(Self { repo: git.open()?, index, objects })).transpose()
    }

    /// What `path` was before it became `now`, or that if git cannot say. `None` if it is not tracked.
    pub fn earlier(&self, path: &str, now: Node) -> Option<Node> {
        let entry = self.index.entry_by_path(path.into())?;
        let was_file = entry.mode == Mode::FILE || entry.mode == Mode::FILE_EXECUTABLE;
        let has_changed = was_file && now.kind == Kind::File && entry.id != now.hash.git();
        Some(Node {
            hash: has_changed.then(|| self.store(entry)).flatten().unwrap_or(now.hash),
            ..now
        })
    }

    /// Changes that add the covered files which are gone and `are_wanted`. `present` adds all others.
    pub fn deleted(
        &self,
        scanner: &Scanner<'_>,
        scan: &Scan,
        present: &[Change],
        are_wanted: &dyn Fn(&Change) -> bool,
    ) -> Result<Vec<Change>> {
        let files = present.iter().filter(|change| leaf(change.after).is_some());
        let files: HashSet<_> = files.map(|change| change.path.as_str()).collect();
        let (usual, mut checker, mut deleted) = (scan.meta().usual, scanner.checker(), Vec::new());
        for entry in self.index.entries() {
            let (kind, mode) = match entry.mode {
                Mode::FILE => (Kind::File, usual.file),
                Mode::FILE_EXECUTABLE => (Kind::File, usual.executable),
                Mode::SYMLINK => (Kind::Link, 0),
                _ => continue,
            };
            let is_odd = Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD | Flags::STAGE_MASK;
            let Ok(path) = entry.path(&self.index).to_str() else { continue };
            if entry.flags.intersects(is_odd)
                || path::ancestors(path).chain([path]).any(|it| files.contains(it))
            {
                continue;
            }
            let change = Change { path: path.to_owned(), before: None, after: None };
            if matches!(disk::look(&scanner.project.root().join(path)), Ok(None))
                && are_wanted(&change)
                && checker.exclusion_once_there(path, false)?.is_none()
                && let Some(hash) = self.store(entry)
            {
                deleted.push(Change { after: Some(Node { kind, hash, mode }), ..change });
            }
        }
        Ok(deleted)
    }

    /// The size that the file had on disk tells what a checkout makes of the blob, unless a filter
    /// such as LFS does.
    fn store(&self, entry: &Entry) -> Option<Hash> {
        let size = Some(u64::from(entry.stat.size)).filter(|size| *size <= disk::MAX_FILE_BYTES)?;
        let blob = self.repo.find_blob(entry.id).ok()?.take_data();
        let fits = |bytes: &Vec<u8>| bytes.len() as u64 == size;
        let bytes =
            if fits(&blob) { blob } else { Some(blob.replace("\n", "\r\n")).filter(fits)? };
        let hash = Hash::of_blob(&bytes);
        self.objects.batch(1, |put| put(ObjectKind::Blob, hash, &bytes)).ok().map(|()| hash)
    }
}
