//! Finding what anchors hold of today's safe zone: it was stored before a rule named it.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use gix::objs::{Kind as ObjectKind, TreeRefIter};
use rayon::prelude::*;

use crate::engine::git::GitRepo;
use crate::engine::history::read_commit;
use crate::engine::reader::Reader;
use crate::model::coverage::{Checker, Rules};
use crate::model::{Hash, Uncovered, path};

/// What a path has been, each with the index of the first anchor or step that held it.
type Versions = HashMap<Hash, usize>;

/// The versions of everything that a folder has held, by name: as a file, and as a folder.
type Contents = BTreeMap<Vec<u8>, [Versions; 2]>;

fn note(versions: &mut Versions, hash: Hash, holder: usize) {
    versions.entry(hash).and_modify(|first| *first = holder.min(*first)).or_insert(holder);
}

impl Reader {
    /// The outermost paths in the safe zone that an anchor or a step holds. Each version of a
    /// folder is read once; what cannot be read is left to [`Self::verify`].
    pub fn stored_secrets(&self) -> Result<Vec<String>> {
        let objects = &self.objects;
        let trees: Vec<_> = (self.history.records.par_iter().enumerate())
            .filter_map(|(index, record)| {
                Some((read_commit(objects, record.commit).ok()?.0.tree, index))
            })
            .collect();
        if trees.is_empty() {
            return Ok(Vec::new());
        }
        let mut roots = Versions::new();
        trees.into_iter().for_each(|(tree, index)| note(&mut roots, tree, index));

        let rules = Rules::load(&self.project)?;
        let mut checker = Checker::new(&rules);
        let (mut found, mut folders) = (Vec::new(), vec![(String::new(), roots)]);
        while let Some((folder, trees)) = folders.pop() {
            for (name, kinds) in self.ever_in(&trees) {
                let name = String::from_utf8_lossy(&name);
                let path = path::join(&folder, &name);
                for (is_folder, versions) in [false, true].into_iter().zip(kinds) {
                    if versions.is_empty() || path::RESERVED.contains(&&*name) {
                        continue;
                    }
                    if checker.exclusion_once_there(&path, is_folder)? != Some(Uncovered::Safe) {
                        folders.extend(is_folder.then(|| (path.clone(), versions)));
                    } else if checker.exclusion(&path, is_folder)? == Some(Uncovered::Safe)
                        || !self.were_tracked(&path, &versions)
                    {
                        // One that is gone, and was only ever stored as git's, was no secret.
                        found.push(path.clone());
                    }
                }
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn ever_in(&self, trees: &Versions) -> Contents {
        let objects = &self.objects;
        let add = |mut contents: Contents, (&tree, &holder): (&Hash, &usize)| {
            let bytes = objects.read(ObjectKind::Tree, tree).unwrap_or_default();
            for entry in TreeRefIter::from_bytes(&bytes, Hash::KIND).map_while(Result::ok) {
                let kinds = match contents.get_mut(&**entry.filename) {
                    Some(kinds) => kinds,
                    None => contents.entry(entry.filename.to_vec()).or_default(),
                };
                note(
                    &mut kinds[usize::from(entry.mode.is_tree())],
                    entry.oid.to_owned().into(),
                    holder,
                );
            }
            contents
        };
        let merge = |mut all: Contents, more: Contents| {
            for (name, kinds) in more {
                for (known, versions) in all.entry(name).or_default().iter_mut().zip(kinds) {
                    versions.into_iter().for_each(|(hash, holder)| note(known, hash, holder));
                }
            }
            all
        };
        trees.par_iter().fold(Contents::new, add).reduce_with(merge).unwrap_or_default()
    }

    /// Whether git has each version too, or had `path` in the commit on which it was sealed.
    fn were_tracked(&self, path: &str, versions: &Versions) -> bool {
        let around = std::iter::once("").chain(path::ancestors(path));
        let repos: Vec<_> = around
            .filter_map(|folder| GitRepo::at(&self.project.root().join(folder))?.open().ok())
            .collect();
        let was_in_base = |repo: &gix::Repository, holder: usize| {
            let base = gix::ObjectId::from_hex(self.anchor_at(holder).git.commit?.as_bytes());
            let base = base.ok().filter(|base| base.kind() == repo.object_hash())?;
            repo.find_commit(base).ok()?.tree().ok()?.lookup_entry_by_path(path).ok()?.map(drop)
        };
        versions.iter().all(|(hash, &holder)| {
            repos.iter().any(|repo| {
                repo.object_hash() == Hash::KIND && repo.has_object(hash.git())
                    || was_in_base(repo, holder).is_some()
            })
        })
    }
}
