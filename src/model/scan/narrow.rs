//! Comparing only some paths with an anchor or step, and getting what a whole scan would.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::model::coverage::MARKERS;
use crate::model::disk::Disk;
use crate::model::files::{Comparable as _, Hash, PathFilter, Snapshot, folder, path};

/// Whether a file or folder of this name has a say in what is covered beside it.
pub fn bears_on_rules(name: &str) -> bool {
    name == ".gitignore" || MARKERS.contains(&name) || path::RESERVED.contains(&name)
}

/// The place in which a change to `path` can make a difference.
pub fn reach_of(path: &str) -> &str {
    let mut lineage = path::ancestors(path).chain([path]).map(path::split);
    lineage.find(|(_, name)| bears_on_rules(name)).map_or(path, |(folder, _)| folder)
}

/// What has to be looked at when `changed` are all that differ from `base`; `None` for everything.
/// Each folder above the result is there on both sides and keeps a file, so it needs no comparing.
pub fn places_to_scan(
    changed: &[String],
    base: &Snapshot<'_>,
    disk: &dyn Disk,
) -> Result<Option<PathFilter>> {
    let mut places = BTreeSet::new();
    'paths: for path in changed.iter().map(|path| reach_of(path)) {
        for above in path::ancestors(path) {
            if !base.covers(above)?
                || folder(base.get(above)?).is_none()
                || !disk.is_folder(above)?
            {
                places.insert(above);
                continue 'paths;
            }
        }
        places.insert(path);
    }
    while !places.contains("") {
        let filter = PathFilter::new(places.iter().map(|place| (*place).to_owned()));
        let parents: BTreeSet<_> = places.iter().map(|place| path::split(place).0).collect();
        let before = places.len();
        for parent in parents.into_iter().filter(|it| !it.is_empty() && !filter.matches(it)) {
            places.extend((!keeps_a_file(base, parent, &filter)?).then_some(parent));
        }
        if places.len() == before {
            return Ok(Some(filter));
        }
    }
    Ok(None)
}

/// Whether `base` has a file below `place` that is none of `changed`.
fn keeps_a_file(base: &Snapshot<'_>, place: &str, changed: &PathFilter) -> Result<bool> {
    let tree = folder(base.get(place)?).map_or(Hash::empty_tree(), |node| node.hash);
    for (name, seen) in base.list(place, tree)? {
        let path = path::join(place, &name);
        if !changed.matches(&path)
            && (folder(seen.node()).is_none() || keeps_a_file(base, &path, changed)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
