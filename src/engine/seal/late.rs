//! The person's edits in a project that a turn reaches only when it has already written there.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice as _;
use gix::objs::Kind as ObjectKind;

use crate::engine::fs::stat::Stat;
use crate::engine::fs::volume::real_path;
use crate::engine::project::Project;
use crate::engine::store::Objects;
use crate::model::files::{Change, Hash, Kind, Node, path};
use crate::model::scan::Unsealed;

/// How the turn's work is told from what was there before.
pub enum WorkSoFar {
    /// Its tools can have written no other files.
    Files(Vec<PathBuf>),
    SinceMs(i64),
}

impl WorkSoFar {
    /// Leaves only the person's changes. Before a first anchor, only git knows what the turn replaced.
    pub(super) fn take_out(
        &self,
        unsealed: &mut Unsealed,
        project: &Project,
        objects: &Objects,
        is_first: bool,
    ) {
        let is_work = self.matcher(project);
        let (work, mut kept): (Vec<_>, Vec<_>) =
            unsealed.changes.drain(..).partition(|change| is_work(change));
        let git = LazyCell::new(|| GitsFiles::of(project));
        let mut folders = Vec::new();
        for change in work {
            match change.after {
                Some(node) if node.is_folder() => folders.push(change),
                Some(node) if is_first => {
                    // If git cannot say, the file stays: going back must not delete it.
                    let earlier =
                        git.as_ref().map(|git| git.as_ref()?.earlier(&change.path, node, objects));
                    kept.extend(
                        earlier
                            .unwrap_or(Some(node))
                            .map(|node| Change { after: Some(node), ..change }),
                    );
                }
                _ => {}
            }
        }
        let present = kept.iter().filter(|change| change.after.is_some());
        let needed: HashSet<_> = present.flat_map(|change| path::ancestors(&change.path)).collect();
        folders.retain(|folder| needed.contains(folder.path.as_str()));
        kept.extend(folders);
        kept.sort_by(|a, b| a.path.cmp(&b.path));
        unsealed.changes = kept;
    }

    fn matcher<'a>(&self, project: &'a Project) -> Box<dyn Fn(&Change) -> bool + 'a> {
        match *self {
            Self::Files(ref files) => {
                let inside = |file: &PathBuf| project.relative(&real_path(file).ok()?).ok();
                let files: HashSet<_> = files.iter().filter_map(inside).collect();
                let made: HashSet<_> = files
                    .iter()
                    .flat_map(|file| path::ancestors(file).map(str::to_owned))
                    .collect();
                Box::new(move |change| {
                    files.contains(&change.path)
                        || change.before.is_none() && made.contains(&change.path)
                })
            }
            Self::SinceMs(since_ms) => Box::new(move |change| {
                // A deletion is dated by the folder that it was in.
                let path = project.root().join(&change.path);
                let nearest = path.ancestors().find_map(|path| Path::symlink_metadata(path).ok());
                nearest.is_some_and(|it| Stat::of(&it).changed_ns / 1_000_000 >= since_ms.into())
            }),
        }
    }
}

struct GitsFiles {
    repo: gix::Repository,
    index: gix::index::File,
}

impl GitsFiles {
    fn of(project: &Project) -> Result<Option<Self>> {
        let Some(git) = &project.git else { return Ok(None) };
        git.index()?.map(|index| Ok(Self { repo: git.open()?, index })).transpose()
    }

    /// What `path` was before it became `now`; `None` if git does not track it.
    fn earlier(&self, path: &str, now: Node, objects: &Objects) -> Option<Node> {
        let entry = self.index.entry_by_path(path.into())?;
        let store = || {
            let blob = self.repo.find_blob(entry.id).ok()?.take_data();
            // The size that the file had on disk tells what a checkout makes of the blob, unless a
            // filter such as LFS does.
            let fits = |bytes: &Vec<u8>| bytes.len() == entry.stat.size as usize;
            let bytes =
                if fits(&blob) { blob } else { Some(blob.replace("\n", "\r\n")).filter(fits)? };
            let hash = Hash::of_blob(&bytes);
            objects.batch(1, |put| put(ObjectKind::Blob, hash, &bytes)).ok().map(|()| hash)
        };
        let was_file = entry.mode.to_tree_entry_mode().is_some_and(|mode| mode.is_blob());
        let has_changed = was_file && now.kind == Kind::File && entry.id != now.hash.git();
        Some(Node { hash: has_changed.then(store).flatten().unwrap_or(now.hash), ..now })
    }
}
