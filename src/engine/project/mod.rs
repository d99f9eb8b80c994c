//! Finding the project that a folder belongs to.

mod typed_paths;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;

use super::git::GitRepo;
use super::store::{FileSpec, OpLog, StoreDir, state_files};
use crate::base::problem::problem;
use crate::base::progress::Progress;
use crate::base::quick_hash::quick_hash;
use crate::model::anchors::GitHead;

/// A project's root, whether or not it has a store yet. Finding it creates nothing.
#[derive(Clone)]
pub struct Project {
    root: PathBuf,
    /// The folder in which fp was started, to which typed paths are relative.
    start: PathBuf,
    pub git: Option<GitRepo>,
    pub progress: Progress,
}

/// The error for a folder that is the home folder or above it.
#[derive(Debug)]
pub struct NotAProject;

impl std::fmt::Display for NotAProject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("No project here")
    }
}

/// `folder` and the folders above it that may be a root, nearest first.
fn candidates(folder: &Path) -> impl Iterator<Item = &Path> {
    let home = dirs::home_dir().map(|home| dunce::canonicalize(&home).unwrap_or(home));
    folder.ancestors().take_while(move |folder| {
        folder.parent().is_some() && !home.as_ref().is_some_and(|home| home.starts_with(folder))
    })
}

fn is_root(folder: &Path) -> Result<bool> {
    if StoreDir::find(folder)?.is_some() {
        return Ok(true);
    }
    let Some(repo) = GitRepo::at(folder) else {
        return Ok(folder.join(".jj").join("working_copy").is_dir());
    };
    let outer = candidates(folder).skip(1).find_map(GitRepo::at);
    Ok(!outer.is_some_and(|outer| repo.is_submodule_of(&outer)))
}

impl Project {
    /// The nearest folder upward that has a store or is a git work tree; failing that, `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        if folder == Path::new(".") && env::current_dir().is_err() {
            let start = env::var_os("PWD").map(PathBuf::from).unwrap_or_default();
            return Self::around_removed(&start).ok_or_else(|| {
                problem("The current folder has been removed.", "Change into a folder that exists.")
            });
        }
        let start = dunce::canonicalize(folder)
            .with_context(|| format!("Cannot open {}", folder.display()))?;
        let as_root = |folder| is_root(folder).map(|is_root| is_root.then_some(folder)).transpose();
        let root = candidates(&start).find_map(as_root).transpose()?;
        let root = root.or_else(|| candidates(&start).next());
        let project = Self::at(root.unwrap_or(&start))?;
        project.regain_footing();
        Ok(Self { start, ..project })
    }

    /// The project whose root is exactly this real path, which need not exist.
    pub fn at(root: &Path) -> Result<Self> {
        if candidates(root).next().is_none() {
            return Err(problem(
                format!("{} is your home folder or above it.", root.display()),
                "Change into a project's folder, or name one with `-C DIR`.",
            )
            .context(NotAProject));
        }
        let (root, start) = (root.to_owned(), root.to_owned());
        Ok(Self { git: GitRepo::at(&root), root, start, progress: Arc::new(|_, _, _| ()) })
    }

    /// The project with a store in which `folder` was. A timetravel or an agent can remove the
    /// folder in which a shell stands, and fp must work from there.
    pub fn around_removed(folder: &Path) -> Option<Self> {
        let above =
            folder.ancestors().find(|above| above.is_dir()).filter(|above| above.is_absolute())?;
        let project = Self::discover(above).ok().filter(Self::has_store)?;
        Some(Self { start: project.start.join(folder.strip_prefix(above).ok()?), ..project })
    }

    /// gix opens nothing while the process stands in a folder that has been removed.
    pub fn regain_footing(&self) {
        if env::current_dir().is_err() {
            env::set_current_dir(&self.root).ok();
        }
    }

    /// The projects with a store around this one, nearest first.
    pub fn outer_projects(&self) -> impl Iterator<Item = Self> {
        let roots = candidates(&self.root)
            .skip(1)
            .filter(|folder| matches!(StoreDir::find(folder), Ok(Some(_))));
        roots.filter_map(|root| Self::discover(root).ok())
    }

    /// The roots of the repository's other work trees, and perhaps its own.
    pub fn work_trees(&self) -> BTreeSet<PathBuf> {
        self.git.as_ref().map(GitRepo::work_trees).unwrap_or_default()
    }

    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder from which the project was found.
    pub fn start(&self) -> &Path {
        &self.start
    }

    pub fn is_git(&self) -> bool {
        self.git.is_some()
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git.as_ref().is_some_and(GitRepo::is_linked_worktree)
    }

    pub fn git_head(&self) -> GitHead {
        self.git.as_ref().map(GitRepo::head).unwrap_or_default()
    }

    /// Looks up the first line of git commits' messages.
    pub fn git_subjects(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let repo = self.git.as_ref().and_then(|git| git.open().ok());
        move |sha| {
            let commit =
                repo.as_ref()?.find_commit(gix::ObjectId::from_hex(sha.as_bytes()).ok()?).ok()?;
            Some(commit.message().ok()?.summary().to_string())
        }
    }

    /// The roots whose `.fp` files apply here: a linked worktree obeys the main one's too.
    pub fn setting_roots(&self) -> impl Iterator<Item = &Path> {
        self.git.as_ref().and_then(GitRepo::main_work_tree).into_iter().chain([self.root()])
    }

    /// Whether `.fp/off` silences the hooks.
    pub fn is_off(&self) -> bool {
        self.setting_roots().any(|root| root.join(".fp").join("off").symlink_metadata().is_ok())
    }

    pub fn store(&self) -> Result<Option<StoreDir>> {
        StoreDir::find(&self.root)
    }

    /// For a command that needs anchors.
    pub fn require_store(&self) -> Result<StoreDir> {
        self.store()?.ok_or_else(|| self.no_anchors())
    }

    /// The store's folder, if there is one.
    pub fn store_path(&self) -> Option<PathBuf> {
        self.store().ok()?.map(|store| store.top().to_owned())
    }

    /// If that cannot be told, whatever goes on to open the store says why.
    pub fn has_store(&self) -> bool {
        !matches!(self.store(), Ok(None))
    }

    /// What a state file holds; the default if there is none, or no store.
    pub fn load_state<T: DeserializeOwned + Default>(&self, file: &'static FileSpec) -> Result<T> {
        Ok(self.store()?.map_or(Ok(None), |dir| dir.state_file(file).load())?.unwrap_or_default())
    }

    /// A short token that changes whenever history or the current anchor does.
    pub fn tip(&self) -> Result<String> {
        let Some(dir) = self.store()? else { return Ok("none".to_owned()) };
        dir.check_format()?;
        let steps = dir.state_file(state_files::STEPS).bytes()?;
        Ok(format!("{:016x}", quick_hash((OpLog::at(&dir).token(), steps))))
    }

    /// The error for a command that needs anchors where there are none.
    pub fn no_anchors(&self) -> anyhow::Error {
        let hint = match self.outer_projects().next().filter(|_| !self.is_linked_worktree()) {
            Some(outer) => format!(
                "The project around it covers these files: add `-C {}`, or run `fp anchor` to start a history here.",
                outer.root.display()
            ),
            None => "Run `fp anchor` to seal the first one, or `fp setup` to have every agent turn sealed.".to_owned(),
        };
        problem(format!("There are no anchors in {} yet.", self.root.display()), hint)
    }
}
