//! Adding lines to `.fp/safe`, which is fp's own setting and in no anchor.

use std::fs;

use anyhow::Result;

use crate::base::problem::problem;
use crate::engine::fs::{disk, write};
use crate::engine::project::Project;
use crate::engine::store::LockedStore;
use crate::engine::worktree::{SafeFiles, Scanner};
use crate::model::coverage::patterns;
use crate::model::files::Kind;

pub fn add_to_safe_list(project: &Project, store: &LockedStore, paths: &[String]) -> Result<()> {
    let (root, settings) = (project.root(), project.root().join(".fp"));
    let file = settings.join("safe");
    if [&settings, &file].into_iter().any(|path| disk::kind_at(path) == Some(Kind::Link)) {
        let message = "`.fp/safe` is behind a symlink, which fp does not write through.";
        return Err(problem(message, "Add the path to it yourself, then run the command again."));
    }
    let present = SafeFiles::of(Some(&store.dir))?.read("", root)?;
    let lines = present
        .trim_end_matches('\n')
        .lines()
        .map(str::to_owned)
        .chain(paths.iter().map(|path| patterns::literal(path)));
    fs::create_dir_all(&settings)?;
    write::replace(&file, lines.map(|line| line + "\n").collect::<String>().as_bytes(), true)?;
    Scanner::new(project)?.safe_files.keep(root, store)
}
