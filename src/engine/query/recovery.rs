//! The changes that bring files back from a rescue copy or a spare.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};

use crate::engine::fs::disk;
use crate::engine::rescue::Vault;
use crate::model::files::{Change, Hash, Kind, Node, PathFilter, Snapshot, path};
use crate::model::rescue::{Index, MOST_FILE_BYTES, Version, Worth, journals_of};
use crate::model::restore::{LeftAlone, Plan};

pub const IS_THERE: &str = "another version is there";

fn node_at(place: &Path) -> Result<Option<Node>> {
    let Some(found) = disk::look(place)? else { return Ok(None) };
    let Some(kind) = disk::kind(&found).filter(|kind| *kind != Kind::Folder) else {
        bail!("something else is in its place")
    };
    if found.len() > MOST_FILE_BYTES {
        bail!("what is there is too large to be kept; move it away first");
    }
    let (bytes, _) = disk::read_at_most(place, kind, MOST_FILE_BYTES)?;
    Ok(Some(Node { kind, hash: Hash::of_blob(&bytes), mode: disk::mode(&found) }))
}

/// All of a database or none of it, and no journal of another state.
fn changes_for(
    root: &Path,
    vault: &Vault,
    version: &Version,
    worth: Worth,
    why_it_stays: Option<&str>,
) -> Result<Vec<Change>> {
    let main = &version.files[0].path;
    let journals = (worth == Worth::Database).then(|| journals_of(main)).into_iter().flatten();
    let mut wanted: BTreeMap<_, _> = journals.map(|journal| (journal, None)).collect();
    wanted.extend(version.files.iter().map(|file| (file.path.clone(), Some(file.node))));
    let change = |(path, after): (String, _)| {
        Ok(Change { before: node_at(&root.join(&path))?, path, after })
    };
    let mut changes: Vec<_> = wanted.into_iter().map(change).collect::<Result<_>>()?;
    changes.retain(|change| change.before != change.after);
    if worth == Worth::Database && !changes.is_empty() {
        // A program that still has the old database open would keep this index of its log alive.
        changes
            .extend(Some(change((format!("{main}-shm"), None))?).filter(|it| it.before.is_some()));
    }
    if let Some(why) = why_it_stays.filter(|_| changes.iter().any(|it| it.before.is_some())) {
        bail!("{why}");
    }
    if changes.iter().filter_map(|change| change.after).any(|node| vault.read(node.hash).is_err()) {
        bail!("its rescue copy is damaged");
    }
    Ok(changes)
}

/// For `versions` of the rescue copies, in the folder `root`. A file that is there is replaced unless
/// there is a reason `why_it_stays`.
pub fn plan_from_rescue(
    root: &Path,
    vault: &Vault,
    index: &Index,
    versions: &[&Version],
    why_it_stays: impl Fn(&str) -> Option<&'static str>,
) -> Result<Plan> {
    let (mut plan, mut folders) = (Plan::default(), HashSet::new());
    for version in versions {
        let main = &version.files[0].path;
        let changes = match changes_for(
            root,
            vault,
            version,
            index.entries[main].worth,
            why_it_stays(main),
        ) {
            Ok(_) if !path::is_writable(main) => vec![],
            Ok(changes) => changes,
            Err(error) => {
                plan.left_alone.push(LeftAlone::failure(main, format_args!("{error:#}")));
                continue;
            }
        };
        for folder in path::ancestors(main).filter(|folder| folders.insert(*folder)) {
            let mode = index.folders.get(folder).copied().unwrap_or(0o700);
            // Any tree but the empty one, which would make it worth listing.
            let after = Some(Node { kind: Kind::Folder, hash: Hash([0; 20]), mode });
            let is_missing = disk::look(&root.join(folder))?.is_none();
            plan.changes.extend(is_missing.then(|| Change {
                path: folder.to_owned(),
                before: None,
                after,
            }));
        }
        plan.changes.extend(changes);
    }
    Ok(plan)
}

/// What `files` has of `filter` and `root` lacks, but for the paths that come from elsewhere.
pub fn missing_of(
    root: &Path,
    files: &Snapshot<'_>,
    filter: &PathFilter,
    is_taken: impl Fn(&str) -> bool,
) -> Result<Vec<Change>> {
    let (mut missing, mut folders) = (Vec::new(), HashSet::new());
    for change in files.as_additions(filter)? {
        let path = &change.path;
        if path::is_writable(path) && !files.meta.only_saved(path) && !is_taken(path) {
            for folder in path::ancestors(path).filter(|folder| folders.insert(folder.to_string()))
            {
                missing.push(Change {
                    path: folder.to_owned(),
                    before: None,
                    after: files.get(folder)?,
                });
            }
            if change.kind() != Kind::Folder || folders.insert(path.clone()) {
                missing.push(change);
            }
        }
    }
    let absent = |change: Change| {
        disk::look(&root.join(&change.path))
            .map(|found| found.is_none().then_some(change))
            .transpose()
    };
    Ok(missing.into_iter().filter_map(absent).collect::<Result<_, _>>()?)
}
