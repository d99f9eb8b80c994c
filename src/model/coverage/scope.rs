//! The rules in force inside one folder: those of the folders above it, and its own.

use std::sync::Arc;

use anyhow::Result;

use super::patterns::Layers;
use super::rules::{Ignored, Verdict};
use crate::base::quick_hash::quick_hash;
use crate::model::files::path;
use crate::model::scan::Stamp;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    None,
    /// A file or a submodule.
    Itself,
    /// Something below the path.
    Inside,
}

/// What a repository tracks. Most scans never ask, which spares them reading its index.
pub trait GitIndex: Send + Sync {
    fn tracking(&self, path: &str) -> Result<Tracking>;
}

/// What a git repository brings to the folder in which it begins.
pub struct RepoRules {
    pub excludes: Vec<u8>,
    /// Where in the project its own files are, if not in a `.git`.
    pub git_folders: Vec<String>,
    pub index: Box<dyn GitIndex>,
    /// Changes when the index does.
    pub index_stamp: Option<Stamp>,
}

/// What a folder has beside its `.gitignore`, if it is a repository or a project of its own.
#[derive(Default)]
pub struct NestedRules {
    pub repo: Option<RepoRules>,
    /// What a nested project keeps out of its store stays out of this one too.
    pub safe: String,
}

struct EnclosingRepo {
    folder: String,
    rules: RepoRules,
    outer: Option<Arc<EnclosingRepo>>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub(super) git_ignore: Layers,
    /// Of nested projects.
    pub(super) safe: Layers,
    pub(super) inherited: Option<Ignored>,
    repo: Option<Arc<EnclosingRepo>>,
    /// While these two stay the same, so do the rulings.
    pub digest: u64,
    pub index_digest: u64,
}

impl Scope {
    pub(super) fn outermost(
        digest: u64,
        global_excludes: Vec<u8>,
        repo: Option<RepoRules>,
    ) -> Self {
        let git_ignore = Layers::default().with("", global_excludes);
        Self { digest, git_ignore, ..Self::default() }.with_repo("", repo)
    }

    /// The scope inside `folder`, which is in this one and was given `verdict`.
    pub fn enter(
        &self,
        folder: &str,
        verdict: Verdict,
        gitignore: Vec<u8>,
        nested: NestedRules,
    ) -> Self {
        let mut scope = self.clone().with_repo(folder, nested.repo);
        scope.inherited =
            if let Verdict::Searched(ignored) = verdict { Some(ignored) } else { None };
        scope.digest = quick_hash((scope.digest, scope.inherited, &gitignore, &nested.safe));
        scope.git_ignore = scope.git_ignore.with(folder, gitignore);
        scope.safe = scope.safe.with(folder, nested.safe.into_bytes());
        scope
    }

    fn with_repo(mut self, folder: &str, repo: Option<RepoRules>) -> Self {
        let Some(rules) = repo else { return self };
        self.digest = quick_hash((self.digest, &rules.git_folders, &rules.excludes));
        self.index_digest = quick_hash((self.index_digest, folder, rules.index_stamp));
        self.git_ignore = self.git_ignore.with(folder, rules.excludes.clone());
        let repo = EnclosingRepo { folder: folder.to_owned(), rules, outer: self.repo };
        Self { repo: Some(repo.into()), ..self }
    }

    /// Innermost first.
    fn repos(&self) -> impl Iterator<Item = &EnclosingRepo> {
        std::iter::successors(self.repo.as_deref(), |repo| repo.outer.as_deref())
    }

    pub(super) fn is_git_folder(&self, path: &str) -> bool {
        self.repos().flat_map(|repo| &repo.rules.git_folders).any(|folder| folder == path)
    }

    pub(super) fn tracking(&self, path: &str) -> Result<Tracking> {
        for repo in self.repos() {
            let Some(path) = path::below(path, &repo.folder) else { continue };
            match repo.rules.index.tracking(path)? {
                Tracking::None => {}
                tracking => return Ok(tracking),
            }
        }
        Ok(Tracking::None)
    }
}
