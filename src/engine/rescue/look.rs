//! One look at the files that have rescue copies: noting what has become of each, and copying
//! what is new.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::iter::Either;
use rayon::prelude::*;

use super::copy::{FileSet, SMALL_BYTES, size_in, size_on_disk};
use super::losses::{Loss, note_losses};
use super::search::{Found, search};
use super::sqlite;
use super::vault::Vault;
use crate::base::environment::now_ms;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::spare::Spare;
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::anchors::History;
use crate::model::files::path;
use crate::model::rescue::{Cause, Entry, Index, LeftOut, Moment, Worth, admit};
use crate::model::scan::UncoveredPath;

/// Whether the user's lists allow a copy of a path.
pub(super) type MayCopy<'a> = dyn Fn(&str) -> bool + Sync + 'a;

pub struct Looker<'a> {
    pub root: &'a Path,
    pub vault: &'a Vault,
    /// Who made the changes since the last look.
    pub cause: Cause,
    /// See [`Moment::order`].
    pub order: u64,
    /// The file system's time; 0 if that is not known.
    pub now_ns: i128,
}

#[derive(Default)]
pub struct Looked {
    pub losses: Vec<Loss>,
    /// Where the copies went whose index was damaged.
    pub set_aside: Option<PathBuf>,
    /// The destroyed files whose copies had to make room.
    pub pushed_out: Vec<String>,
    /// Why what was found could not be saved.
    pub trouble: Option<anyhow::Error>,
}

/// For a folder that has no file to seal, and so no store, but perhaps a database.
pub fn look_without_store(project: &Project, history: &History, cause: Cause) -> Result<Vec<Loss>> {
    let (root, scanner) = (project.root(), Scanner::new(project)?);
    let scan = scanner.scan(history, Dirty::Everything)?;
    let has_any =
        || anyhow::Ok(!search(&scanner, &scan.uncovered, &mut Index::default())?.files.is_empty());
    let is_wanted = has_any()? || Spare::of(project)?.is_some();
    let Some(spare) = is_wanted.then(|| Spare::without_store(root)).transpose()?.flatten() else {
        return Ok(Vec::new());
    };
    let (_lock, vault) = (spare.lock()?, Vault::beside(&spare.folder()));
    let looked = Looker { root, vault: &vault, cause, order: 0, now_ns: 0 }
        .look(&scanner, &scan.uncovered)?;
    spare.hand_back();
    Ok(looked.losses)
}

impl Looker<'_> {
    pub(super) fn next_moment(&self, index: &Index) -> Moment {
        Moment {
            look: index.looks + 1,
            unix_ms: now_ms(),
            order: self.order,
            cause: self.cause.clone(),
        }
    }

    /// Needs the lock.
    pub fn look(&self, scanner: &Scanner<'_>, uncovered: &[UncoveredPath]) -> Result<Looked> {
        let (before, set_aside) = self.vault.index_to_edit()?;
        let mut index = before.clone();
        let (found, moment) = (search(scanner, uncovered, &mut index)?, self.next_moment(&before));
        let may_copy = |path: &str| !found.lists.names(path, false);
        // A turn that has destroyed a file can write those lists too.
        if self.cause == Cause::Person {
            index.forget(|path, version| {
                !found.files.contains_key(path)
                    && !may_copy(path)
                    && !version.was_destroyed_by_a_turn()
            });
        }
        let changed = self.sort_out(&found, &mut index, &moment, &may_copy);
        let trouble = self.copy(changed, &mut index, &moment, &may_copy).err();
        let losses = note_losses(self.root, &before, &mut index, &moment);
        let pushed_out = index.drop_old(moment.unix_ms);
        let save = |index: Index| self.vault.save(&Index { looks: moment.look, ..index }).err();
        let trouble = if index == before { trouble } else { trouble.or_else(|| save(index)) };
        Ok(Looked { losses, set_aside, pushed_out, trouble })
    }

    /// Ends the versions that are gone or get no successor, and gives the files to copy.
    fn sort_out(
        &self,
        found: &Found,
        index: &mut Index,
        moment: &Moment,
        may_copy: &MayCopy<'_>,
    ) -> Vec<FileSet> {
        let mut paths = found.files.clone();
        for (path, entry) in &index.entries {
            // Only its bytes show a closed database with an unusual name for one.
            let is_found = paths.contains_key(path);
            if is_found && entry.worth == Worth::Database || !is_found && entry.present().is_some()
            {
                paths.insert(path.clone(), entry.worth);
            }
        }
        let find =
            |(path, worth): (String, Worth)| match FileSet::find(self.root, &path, worth, may_copy)
            {
                Ok(set) => Either::Left((path, set)),
                Err(_) => Either::Right(path),
            };
        let (on_disk, unseen): (Vec<_>, Vec<_>) = paths.into_par_iter().partition_map(find);
        let wanted = on_disk.iter().filter_map(|(_, set)| set.as_ref());
        let wanted = wanted.filter(|set| found.files.contains_key(set.path()));
        let sizes = |set: &FileSet| set.files.iter().map(|(_, stat)| stat.size).collect();
        let refused = admit(wanted.map(|set| (set.path(), set.worth, sizes(set))).collect());
        let crowded = found
            .crowded
            .iter()
            .map(|(folder, files)| (folder.clone(), (LeftOut::Crowded, *files)));
        let unreadable = unseen
            .iter()
            .filter(|it| found.files.contains_key(*it))
            .chain(&found.unreadable)
            .map(|it| (it.as_str(), LeftOut::Unreadable));
        index.left_out = refused
            .into_iter()
            .chain(unreadable)
            .map(|(path, why)| self.left_out(path, why))
            .chain(crowded)
            .collect();

        let mut changed = Vec::new();
        for (path, set) in on_disk {
            let is_admitted =
                found.files.contains_key(&path) && !index.left_out.contains_key(&path);
            let entry = index.entries.get_mut(&path);
            let is_same = set
                .as_ref()
                .zip(entry.as_deref())
                .is_some_and(|(set, entry)| self.is_same(entry, set));
            match (set, entry) {
                (Some(set), _) if is_admitted => changed.extend((!is_same).then_some(set)),
                (_, Some(entry)) => {
                    let cause = if is_same { Cause::Person } else { moment.cause.clone() };
                    entry.end_present(
                        &Moment { cause, ..moment.clone() },
                        size_on_disk(self.root, &path),
                    );
                }
                (_, None) => {}
            }
        }
        changed
    }

    fn left_out(&self, path: &str, why: LeftOut) -> (String, (LeftOut, u64)) {
        // A log's size would change the index at every look.
        let size = size_on_disk(self.root, path).filter(|_| why != LeftOut::LargeLog);
        (path.to_owned(), (why, size.unwrap_or(0)))
    }

    /// A large copy is not synced, and a power cut shows in its size.
    pub(super) fn is_same(&self, entry: &Entry, set: &FileSet) -> bool {
        let mut large =
            entry.present().into_iter().flat_map(|it| &it.files).filter(|it| it.size > SMALL_BYTES);
        entry.stamp == Some(set.stamp())
            && entry.present().is_some()
            && large.all(|file| {
                self.vault.file(file.node.hash).metadata().is_ok_and(|it| it.len() == file.size)
            })
    }

    pub(super) fn copy(
        &self,
        sets: Vec<FileSet>,
        index: &mut Index,
        moment: &Moment,
        may_copy: &MayCopy<'_>,
    ) -> Result<()> {
        let copy = |set: FileSet| {
            (set.path().to_owned(), set.copy(self.root, self.vault, self.now_ns, may_copy))
        };
        let mut new = Vec::new();
        for (path, copied) in sets.into_par_iter().map(copy).collect::<Vec<_>>() {
            let (set, files) = match copied {
                Ok(copied) => copied,
                Err(why) => {
                    if let Some(entry) = index.entries.get_mut(&path) {
                        entry.end_present(moment, size_on_disk(self.root, &path));
                    }
                    index.left_out.extend([self.left_out(&path, why)]);
                    continue;
                }
            };
            for folder in path::ancestors(&path) {
                let mode = disk::look(&self.root.join(folder))?.map(|found| disk::mode(&found));
                index.folders.extend(mode.map(|mode| (folder.to_owned(), mode)));
            }
            let is_sqlite = sqlite::is_database(&self.vault.file(files[0].node.hash));
            let (worth, size) =
                (if is_sqlite { Worth::Database } else { set.worth }, size_in(self.vault, &files));
            let entry = index.entries.entry(path).or_insert(Entry {
                worth,
                stamp: None,
                versions: Vec::new(),
            });
            if entry.present().is_none_or(|present| present.files != files) {
                new.extend(
                    files.iter().filter(|file| file.size <= SMALL_BYTES).map(|file| file.node.hash),
                );
            }
            entry.note(moment, files, size);
            (entry.worth, entry.stamp) = (worth, set.settled_stamp(self.now_ns));
        }
        self.vault.sync(new.into_iter())
    }
}
