//! Paths inside a project: UTF-8, relative to the root, with `/` between the parts. The root is "".

use std::path::{Component, Path};

/// Names that are never covered, at any depth.
pub const RESERVED: [&str; 3] = [".git", ".jj", ".fp"];

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// The folder that holds `path`, and its name there.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folders above `path`, outermost first, without the root.
pub fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// `path` relative to `folder`, if it lies below it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Whether `path` is `place` itself, or lies below it.
pub fn is_within(path: &str, place: &str) -> bool {
    path == place || below(path, place).is_some()
}

/// A `-shm` holds no data, and is rebuilt.
const JOURNALS: [&str; 2] = ["-wal", "-journal"];

/// The database of which `path` would be the journal.
pub fn database_of(path: &str) -> Option<&str> {
    JOURNALS.iter().find_map(|ending| path.strip_suffix(ending))
}

pub fn journals_of(database: &str) -> [String; 2] {
    JOURNALS.map(|ending| format!("{database}{ending}"))
}

/// Whether this system reads `path` as a place in the project that fp may write.
pub fn is_writable(path: &str) -> bool {
    path.split('/').all(|name| {
        let mut parts = Path::new(name).components();
        matches!((parts.next(), parts.next()), (Some(Component::Normal(part)), None) if part == name)
            && !RESERVED.contains(&name)
    })
}
