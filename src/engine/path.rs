//! Paths inside a project: UTF-8, relative to the root, with `/` between the parts. The root is "".

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use gix::glob::wildmatch;

use crate::problem::problem;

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

/// Whether this system reads `path` as a place in the project that fp may write.
pub fn is_writable(path: &str) -> bool {
    path.split('/').all(|name| {
        let mut parts = Path::new(name).components();
        matches!((parts.next(), parts.next()), (Some(Component::Normal(part)), None) if part == name)
            && !RESERVED.contains(&name)
    })
}

/// The files and folders that a command is limited to. Empty means everything.
#[derive(Clone, Debug, Default)]
pub struct PathFilter(Vec<String>);

impl PathFilter {
    /// Paths that are already relative to the root.
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        Self(paths.into_iter().collect())
    }

    pub fn paths(&self) -> &[String] {
        &self.0
    }

    /// The paths that name one file or folder, as opposed to a pattern or the root.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|path| !path.is_empty() && !is_glob(path))
    }

    pub fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.is_everything() || self.0.iter().any(|wanted| selects(wanted, path))
    }

    /// Whether anything in or below `folder` can match.
    pub fn reaches(&self, folder: &str) -> bool {
        let leads_to = |wanted: &String| is_glob(wanted) || below(wanted, folder).is_some();
        self.matches(folder) || self.0.iter().any(leads_to)
    }
}

/// Brackets alone do not count: `app/[id].tsx` is a file name.
fn is_glob(wanted: &str) -> bool {
    wanted.contains(['*', '?'])
}

fn selects(wanted: &str, path: &str) -> bool {
    wanted == path
        || below(path, wanted).is_some()
        || is_glob(wanted) && wildmatch(wanted.into(), path.into(), wildmatch::Mode::empty())
}

/// A path as typed in `folder`, relative to `root`. It need not exist.
pub fn from_typed(root: &Path, folder: &Path, typed: &Path) -> Result<String> {
    let mut absolute = PathBuf::new();
    for part in folder.join(typed).components() {
        match part {
            Component::ParentDir => drop(absolute.pop()),
            part => absolute.push(part),
        }
    }
    // An absolute path may reach the root through a link; links inside the project are names.
    let is_root =
        |top: &&Path| *top == root || dunce::canonicalize(top).is_ok_and(|top| top == root);
    let top = absolute.ancestors().filter(is_root).last();
    let relative = top.and_then(|top| absolute.strip_prefix(top).ok()).ok_or_else(|| {
        problem(
            format!("{} is outside the project.", typed.display()),
            format!("Name a path inside {}", root.display()),
        )
    })?;
    let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
    Ok(names.join("/"))
}
