//! Files as git's index has them, for a first anchor that comes after they were changed.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use gix::bstr::ByteSlice as _;
use gix::index::Entry;
use gix::index::entry::{Flags, Mode};
use gix::objs::Kind as ObjectKind;

use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::store::Objects;
use crate::engine::worktree::Scanner;
use crate::model::Put;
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

    pub fn has(&self, path: &str) -> bool {
        self.index.entry_by_path(path.into()).is_some()
    }

    /// Gives each file that `changes` add the bytes that git has for it, where git can say.
    pub fn take_back(&self, changes: &mut [Change]) -> Result<()> {
        self.objects.batch(changes.len(), |put| {
            for Change { path, after, .. } in changes {
                if let Some(now) = after.as_mut().filter(|now| now.kind == Kind::File)
                    && let Some(entry) = self.index.entry_by_path(path.as_str().into())
                    && matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE)
                    && entry.id != now.hash.git()
                {
                    now.hash = self.store(entry, put)?.unwrap_or(now.hash);
                }
            }
            Ok(())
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
            {
                deleted.push((change, entry, kind, mode));
            }
        }
        self.objects.batch(deleted.len(), |put| {
            let stored = deleted.into_iter().map(|(change, entry, kind, mode)| {
                let node = self.store(entry, put)?.map(|hash| Node { kind, hash, mode });
                Ok(node.map(|node| Change { after: Some(node), ..change }))
            });
            stored.filter_map(Result::transpose).collect()
        })
    }

    /// The size that the file had on disk tells what a checkout makes of the blob, unless a filter
    /// such as LFS does.
    fn store(&self, entry: &Entry, put: &Put<'_>) -> Result<Option<Hash>> {
        let size = u64::from(entry.stat.size);
        if size > disk::MAX_FILE_BYTES {
            return Ok(None);
        }
        let unreadable = || format!("Cannot read git's copy of {}", entry.path(&self.index));
        // A partial clone may lack it.
        let Some(blob) = self.repo.try_find_object(entry.id).with_context(unreadable)? else {
            return Ok(None);
        };
        let mut bytes = blob.detach().data;
        if bytes.len() as u64 != size {
            bytes = bytes.replace("\n", "\r\n");
        }
        let hash = (bytes.len() as u64 == size).then(|| Hash::of_blob(&bytes));
        hash.map(|hash| put(ObjectKind::Blob, hash, &bytes).map(|()| hash)).transpose()
    }
}
