//! Why a path that was asked for is not covered.

use anyhow::Result;

use crate::base::text::inert;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::worktree::Scanner;
use crate::model::coverage::how_to_cover;
use crate::model::files::Kind;

/// The line that would bring `path` in, if today's rules leave it out.
pub fn hint_to_cover(project: &Project, path: &str) -> Result<Option<String>> {
    let is_folder = disk::kind_at(&project.root().join(path)) == Some(Kind::Folder);
    let why = Scanner::new(project)?.checker().exclusion(path, is_folder)?;
    Ok(why.and_then(|why| how_to_cover(path, why)))
}

/// The same as a message of its own.
pub fn why_uncovered(project: &Project, path: &str) -> Result<Option<String>> {
    Ok(hint_to_cover(project, path)?.map(|how| format!("fp does not cover {}. {how}", inert(path))))
}

/// Whether there is a file at `path` that today's rules cover.
pub fn is_covered_file(project: &Project, path: &str) -> Result<bool> {
    let is_file = disk::kind_at(&project.root().join(path)) == Some(Kind::File);
    Ok(is_file && Scanner::new(project)?.checker().exclusion(path, false)?.is_none())
}
