//! What a repository tracks, for the coverage rules.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::repo::GitRepo;
use crate::model::coverage::{GitIndex, RepoRules, Tracking};
use crate::model::files::path;

/// Read when the first ignored path turns up.
struct LazyIndex {
    repo: GitRepo,
    file: OnceLock<Result<Option<gix::index::File>>>,
}

impl GitIndex for LazyIndex {
    fn tracking(&self, path: &str) -> Result<Tracking> {
        let file = self.file.get_or_init(|| self.repo.index()).as_ref();
        Ok(match file.map_err(|error| anyhow!("{error:#}"))? {
            Some(index) if index.entry_index_by_path(path.into()).is_ok() => Tracking::Itself,
            Some(index)
                if index.prefixed_entries(path::join(path, "").as_str().into()).is_some() =>
            {
                Tracking::Inside
            }
            _ => Tracking::None,
        })
    }
}

/// For a repository in the project at `root`, whose `info/exclude` says `excludes`.
pub fn repo_rules(repo: GitRepo, root: &Path, excludes: Vec<u8>) -> Result<RepoRules> {
    Ok(RepoRules {
        excludes,
        git_folders: repo.folders_in(root),
        index_stamp: repo.index_stat()?.map(|index| index.stamp),
        index: Box::new(LazyIndex { repo, file: OnceLock::new() }),
    })
}
