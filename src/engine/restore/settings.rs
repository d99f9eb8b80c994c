//! Writing the files in `.fp`, which are fp's own settings and in no anchor.

use std::collections::BTreeMap;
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

/// Writes those that are missing, from their text by their names.
pub fn put_back_settings(project: &Project, texts: &BTreeMap<String, String>) -> Result<()> {
    let folder = project.root().join(".fp");
    for (name, text) in texts {
        let is_plain = matches!(disk::kind_at(&folder), None | Some(Kind::Folder));
        if is_plain && disk::look(&folder.join(name))?.is_none() {
            fs::create_dir_all(&folder)?;
            write::replace(&folder.join(name), text.as_bytes(), true)?;
        }
    }
    Ok(())
}
