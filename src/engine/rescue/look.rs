//! One look at the files that have rescue copies: noting what has become of each, and copying
//! what is new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use rayon::prelude::*;

use super::copy::{FileSet, SMALL_BYTES, size_on_disk};
use super::search::search;
use super::vault::Vault;
use crate::base::environment::now_ms;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::spare::Spare;
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::anchors::History;
use crate::model::files::path;
use crate::model::rescue::{Cause, Entry, Harm, Index, LeftOut, Moment, Worth, admit};
use crate::model::scan::UncoveredPath;

/// Of the files without a copy, this many are checked for being gone.
const MOST_CHECKED: usize = 64;

/// What a look found destroyed.
pub struct Loss {
    pub path: String,
    pub harm: Harm,
    /// Why there is no copy of it as it was, if there is none.
    pub left_out: Option<LeftOut>,
}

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
    fn next_moment(&self, index: &Index) -> Moment {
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
        // What is gone stays: a turn that has destroyed a file can write those lists too.
        index.forget(|path, version| {
            let is_whole = || version.harm().is_none() && size_on_disk(self.root, path).is_some();
            !found.files.contains_key(path)
                && !may_copy(path)
                && is_whole()
                && version.end.as_ref().is_none_or(|end| end.moment.cause != Cause::Recover)
        });

        let known = index.entries.iter().filter(|(_, entry)| entry.present().is_some());
        let mut paths: BTreeMap<_, _> =
            known.map(|(path, entry)| (path.clone(), entry.worth)).collect();
        paths.extend(found.files.clone());
        let on_disk: Vec<_> = (paths.par_iter())
            .filter_map(|(path, worth)| {
                Some((path, FileSet::find(self.root, path, *worth, &may_copy).ok()?))
            })
            .collect();
        let wanted = on_disk.iter().filter(|(path, _)| found.files.contains_key(*path));
        let weigh = |set: &FileSet| set.files.iter().map(|(_, stat)| stat.size).collect();
        let refused = admit(
            wanted
                .filter_map(|(path, set)| {
                    set.as_ref().map(|set| (path.as_str(), set.worth, weigh(set)))
                })
                .collect(),
        );
        index.left_out = refused.iter().map(|(path, why)| (path.to_string(), *why)).collect();
        index.left_out.extend(found.crowded.iter().map(|it| (it.clone(), LeftOut::Crowded)));

        let mut changed = Vec::new();
        for (path, set) in on_disk {
            let is_admitted = found.files.contains_key(path) && !index.left_out.contains_key(path);
            let entry = index.entries.get_mut(path);
            let is_same = set
                .as_ref()
                .zip(entry.as_deref())
                .is_some_and(|(set, entry)| self.is_same(entry, set));
            match (set, entry) {
                (Some(_), _) if is_admitted && is_same => {}
                (Some(set), _) if is_admitted => changed.push(set),
                (set, Some(entry)) => {
                    let cause = if is_same { Cause::Person } else { moment.cause.clone() };
                    entry.end_present(
                        &Moment { cause, ..moment.clone() },
                        set.map(|set| set.size()),
                    );
                }
                (_, None) => {}
            }
        }
        let trouble = self.copy(changed, &mut index, &moment, &may_copy).err();
        index.drop_old(moment.unix_ms);
        let losses = self.losses(&before, &index, &moment);
        let trouble = match index == before {
            true => trouble,
            false => {
                trouble.or_else(|| self.vault.save(&Index { looks: moment.look, ..index }).err())
            }
        };
        Ok(Looked { losses, set_aside, trouble })
    }

    /// A large copy is not synced, and a power cut shows in its size.
    fn is_same(&self, entry: &Entry, set: &FileSet) -> bool {
        let mut large =
            entry.present().into_iter().flat_map(|it| &it.files).filter(|it| it.size > SMALL_BYTES);
        entry.stamp == Some(set.stamp())
            && entry.present().is_some()
            && large.all(|file| {
                self.vault.file(file.node.hash).metadata().is_ok_and(|it| it.len() == file.size)
            })
    }

    fn copy(
        &self,
        sets: Vec<FileSet>,
        index: &mut Index,
        moment: &Moment,
        may_copy: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<()> {
        let copy = |set: FileSet| {
            (
                set.path().to_owned(),
                set.size(),
                set.copy(self.root, self.vault, self.now_ns, may_copy),
            )
        };
        let mut new = Vec::new();
        for (path, size, copied) in sets.into_par_iter().map(copy).collect::<Vec<_>>() {
            let (set, files) = match copied {
                Ok(copied) => copied,
                Err(why) => {
                    index
                        .entries
                        .get_mut(&path)
                        .into_iter()
                        .for_each(|entry| entry.end_present(moment, Some(size)));
                    index.left_out.insert(path, why);
                    continue;
                }
            };
            for folder in path::ancestors(&path) {
                let mode = disk::look(&self.root.join(folder))?.map(|found| disk::mode(&found));
                index.folders.extend(mode.map(|mode| (folder.to_owned(), mode)));
            }
            let entry = index.entries.entry(path).or_insert(Entry {
                worth: set.worth,
                stamp: None,
                versions: Vec::new(),
            });
            if entry.present().is_none_or(|present| present.files != files) {
                new.extend(
                    files.iter().filter(|file| file.size <= SMALL_BYTES).map(|file| file.node.hash),
                );
            }
            entry.note(moment, files);
            (entry.worth, entry.stamp) = (set.worth, set.settled_stamp(self.now_ns));
        }
        self.vault.sync(new.into_iter())
    }

    fn losses(&self, before: &Index, index: &Index, moment: &Moment) -> Vec<Loss> {
        let mut losses = Vec::new();
        for (path, entry) in index.entries.iter().filter(|(_, entry)| entry.worth != Worth::Log) {
            let ends = entry.versions.iter().filter_map(|version| version.end.as_ref());
            let harm = ends.filter(|end| end.moment.look == moment.look).find_map(|end| end.harm);
            losses.extend(harm.map(|harm| Loss { path: path.clone(), harm, left_out: None }));
        }
        let gone = before.left_out.iter().filter(|(path, why)| {
            **why != LeftOut::LargeLog && !index.left_out.contains_key(*path)
        });
        let gone = gone
            .take(MOST_CHECKED)
            .filter(|(path, _)| matches!(disk::look(&self.root.join(path)), Ok(None)));
        losses.extend(gone.map(|(path, why)| Loss {
            path: path.clone(),
            harm: Harm::Deleted,
            left_out: Some(*why),
        }));
        losses
    }

    /// `index` as a look at these of its entries would leave it. It copies nothing, so a version that
    /// it adds cannot be read.
    pub fn foresee(&self, mut index: Index, paths: &[String]) -> Index {
        let moment = self.next_moment(&index);
        for path in paths {
            let Some(entry) = index.entries.get_mut(path) else { continue };
            match FileSet::find(self.root, path, entry.worth, &|_| true) {
                Ok(Some(set)) if self.is_same(entry, &set) => {}
                Ok(Some(set)) => match set.read(self.root) {
                    Ok(files) => entry.note(&moment, files),
                    Err(_) => entry.end_present(&moment, Some(set.size())),
                },
                Ok(None) => entry.end_present(&moment, None),
                Err(_) => {}
            }
        }
        Index { looks: moment.look, ..index }
    }

    /// Before these entries are brought back: copies what is there now, whatever the limits for a
    /// project, and keeps it as if it had been destroyed. Gives the look that finds it again. Needs the lock.
    pub fn keep_before_replacing(&self, paths: &[String]) -> Result<u64> {
        let mut index = self.vault.index()?;
        let moment = self.next_moment(&index);
        let replaced = Moment { look: moment.look + 1, cause: Cause::Recover, ..moment.clone() };
        for path in paths {
            let entry =
                index.entries.get_mut(path).context("Its rescue copies have been forgotten")?;
            let Some(set) = FileSet::find(self.root, path, entry.worth, &|_| true)? else {
                entry.end_present(&moment, None);
                continue;
            };
            let (set, files) =
                (set.copy(self.root, self.vault, self.now_ns, &|_| true)).map_err(|why| {
                    anyhow!("{path} cannot be kept ({}), so nothing was changed", why.reason())
                })?;
            self.vault.sync(files.iter().map(|file| file.node.hash))?;
            entry.note(&moment, files);
            entry.end_present(&replaced, Some(set.size()));
        }
        self.vault.save(&Index { looks: replaced.look, ..index }).map(|()| moment.look)
    }

    /// Once they are back, so that what happens to them next is seen. Needs the lock.
    pub fn note_brought_back(&self, paths: &[String]) -> Result<()> {
        let mut index = self.vault.index()?;
        let moment = self.next_moment(&index);
        let find = |path: &String| {
            FileSet::find(self.root, path, index.entries.get(path)?.worth, &|_| true).ok()?
        };
        let sets = paths.iter().filter_map(find).collect();
        self.copy(sets, &mut index, &moment, &|_| true)?;
        self.vault.save(&Index { looks: moment.look, ..index })
    }
}
