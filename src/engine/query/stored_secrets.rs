//! Finding what anchors hold of today's safe zone: it was stored before a rule named it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use gix::objs::{Kind as ObjectKind, TreeRefIter};
use rayon::prelude::*;

use crate::engine::git::GitRepo;
use crate::engine::project::Project;
use crate::engine::worktree::Scanner;
use crate::model::ObjectSource;
use crate::model::anchors::History;
use crate::model::files::{Hash, Uncovered, path};

/// What a path has been, each with the index of the first anchor or step that held it.
type FirstHolders = HashMap<Hash, usize>;

/// The versions of everything that a folder has held, by name: as a file, and as a folder.
type Contents = BTreeMap<Vec<u8>, [FirstHolders; 2]>;

fn note(versions: &mut FirstHolders, hash: Hash, holder: usize) {
    versions.entry(hash).and_modify(|first| *first = holder.min(*first)).or_insert(holder);
}

/// The outermost paths in the safe zone that an anchor or a step holds. Each version of a
/// folder is read once; what cannot be read is left to `verify`.
pub fn stored_secrets(project: &Project, history: &History) -> Result<Vec<String>> {
    let objects = &*history.objects;
    let trees: Vec<_> = (history.records.par_iter().enumerate())
        .filter_map(|(index, record)| {
            Some((objects.read_commit(record.commit).ok()?.0.tree, index))
        })
        .collect();
    if trees.is_empty() {
        return Ok(Vec::new());
    }
    let mut roots = FirstHolders::new();
    trees.into_iter().for_each(|(tree, index)| note(&mut roots, tree, index));

    let scanner = Scanner::new(project)?;
    let mut checker = scanner.checker();
    let (mut found, mut folders) = (Vec::new(), vec![(String::new(), roots)]);
    while let Some((folder, trees)) = folders.pop() {
        for (name, kinds) in ever_in(objects, &trees) {
            let name = String::from_utf8_lossy(&name);
            let path = path::join(&folder, &name);
            for (is_folder, versions) in [false, true].into_iter().zip(kinds) {
                if versions.is_empty() || path::RESERVED.contains(&&*name) {
                    continue;
                }
                if checker.exclusion_once_there(&path, is_folder)? != Some(Uncovered::Safe) {
                    folders.extend(is_folder.then(|| (path.clone(), versions)));
                } else if checker.exclusion(&path, is_folder)? == Some(Uncovered::Safe)
                    || !were_tracked(project.root(), history, &path, &versions)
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

fn ever_in(objects: &dyn ObjectSource, trees: &FirstHolders) -> Contents {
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
fn were_tracked(root: &Path, history: &History, path: &str, versions: &FirstHolders) -> bool {
    let around = std::iter::once("").chain(path::ancestors(path));
    let repos: Vec<_> =
        around.filter_map(|folder| GitRepo::at(&root.join(folder))?.open().ok()).collect();
    let was_in_base = |repo: &gix::Repository, holder: usize| {
        let base = gix::ObjectId::from_hex(history.anchor_at(holder).git.commit?.as_bytes());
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
