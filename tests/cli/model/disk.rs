//! The picture of the disk, and which of its paths are covered.

use std::collections::BTreeSet;

use crate::picture::{Picture, Thing};

/// A path and the folders above it, outermost first.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

pub fn is_within(path: &str, top: &str) -> bool {
    lineage(path).any(|above| above == top)
}

/// Whether one path is the other, or inside it.
pub fn overlap(one: &str, other: &str) -> bool {
    is_within(one, other) || is_within(other, one)
}

pub fn is_reserved(path: &str) -> bool {
    path.split('/').any(|name| name == ".git" || name == ".fp")
}

pub fn is_folder(thing: &Thing) -> bool {
    matches!(thing, Thing::Folder(_))
}

pub fn bytes_of(thing: &Thing) -> Option<&[u8]> {
    match thing {
        Thing::File(bytes, _) => Some(bytes),
        Thing::Link(target) => Some(target.as_bytes()),
        _ => None,
    }
}

pub fn outside<'a>(disk: &'a Picture, top: &str) -> Vec<(&'a String, &'a Thing)> {
    disk.iter().filter(|(path, _)| !overlap(path, top)).collect()
}

/// The paths at which two pictures differ.
pub fn differences<'a>(was: &'a Picture, is: &'a Picture) -> impl Iterator<Item = &'a String> {
    was.keys().chain(is.keys()).filter(|path| was.get(*path) != is.get(*path))
}

/// The disk at one moment.
#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub disk: Picture,
    /// Paths that a restore left ignored, which they may still be.
    pub still_ignored: BTreeSet<String>,
    /// The paths in `.fp/safe`.
    pub made_safe: BTreeSet<String>,
}

impl State {
    pub fn has_folder(&self, path: &str) -> bool {
        self.disk.get(path).is_some_and(is_folder)
    }

    /// Whether fp may neither store nor change `path`.
    pub fn is_off_limits(&self, path: &str) -> bool {
        is_reserved(path)
            || path.split('/').any(|name| name == ".env")
            || lineage(path).any(|above| self.made_safe.contains(above))
    }

    pub fn is_never_covered(&self, path: &str) -> bool {
        let is_log = |path: &str| {
            path.ends_with(".log") && self.disk.get(path).is_some_and(|thing| !is_folder(thing))
        };
        self.is_off_limits(path) || lineage(path).any(is_log)
    }

    /// Whether these ignore files would ignore `path` as it is in `disk`.
    pub fn ignores(&self, path: &str, disk: &Picture) -> bool {
        let is_hit = |part: &str| {
            let name = part.rsplit('/').next().unwrap();
            let files = lineage(part)
                .filter(|above| *above != part)
                .map(|above| format!("{above}/.gitignore"))
                .chain([".gitignore".into()]);
            files.filter_map(|file| self.disk.get(&file)).any(|file| {
                let Thing::File(text, _) = file else { return false };
                String::from_utf8_lossy(text).lines().any(|rule| {
                    rule == name
                        || rule.strip_suffix('/') == Some(name)
                            && disk.get(part).is_some_and(is_folder)
                })
            })
        };
        lineage(path).any(is_hit)
    }

    pub fn files(&self) -> Picture {
        self.disk.clone().into_iter().filter(|(_, thing)| !is_folder(thing)).collect()
    }

    pub fn may_be_uncovered(&self, path: &str) -> bool {
        self.is_never_covered(path)
            || self.ignores(path, &self.disk)
            || lineage(path).any(|above| self.still_ignored.contains(above))
    }

    /// What an anchor of this state must hold: the covered files, and the folders that have one or are empty.
    pub fn covered(&self) -> Picture {
        let has_child =
            |path: &str| self.disk.keys().any(|other| other != path && is_within(other, path));
        let ends = self.disk.keys().filter(|path| !self.may_be_uncovered(path) && !has_child(path));
        ends.flat_map(|path| lineage(path))
            .map(|path| (path.to_owned(), self.disk[path].clone()))
            .collect()
    }
}
