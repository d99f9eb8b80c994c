//! Paths as a person types them in the folder where fp was started.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::Project;
use crate::base::problem::problem;
use crate::base::text::quoted_path;
use crate::model::files::{PathFilter, has_wildcard};

impl Project {
    /// A typed path, relative to the root.
    pub fn relative(&self, typed: &Path) -> Result<String> {
        from_typed(&self.root, &self.start, typed)
    }

    /// The paths as one would type them into a shell here.
    pub fn as_typed(&self, filter: &PathFilter) -> String {
        let here = self.start.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let typed = |path: &String| {
            let relative = gix::path::relativize_with_prefix(Path::new(path), here);
            quoted_path(if relative.as_os_str().is_empty() { Path::new(".") } else { &relative })
        };
        filter.paths().iter().map(typed).collect::<Vec<_>>().join(" ")
    }

    /// The end of a command line that selects the same paths, whichever files exist by then.
    pub fn as_arguments(&self, filter: &PathFilter) -> String {
        let looks_wild = filter.paths().iter().any(|path| has_wildcard(path));
        let flag = if looks_wild && !filter.has_patterns() { "--literal-paths " } else { "" };
        format!("{flag}-- {}", self.as_typed(filter))
    }

    /// Typed paths, of which those on disk are no patterns. Nor are those in the anchors that a
    /// command is about, which it looks up with [`names_in`](crate::model::anchors::resolve::names_in).
    pub fn filter(&self, typed: &[PathBuf]) -> Result<PathFilter> {
        let paths = typed.iter().map(|path| self.relative(path)).collect::<Result<_>>()?;
        Ok(PathFilter::typed(paths).found(|path| self.root.join(path).symlink_metadata().is_ok()))
    }
}

/// A path as typed in `folder`, relative to `root`. It need not exist.
fn from_typed(root: &Path, folder: &Path, typed: &Path) -> Result<String> {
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
