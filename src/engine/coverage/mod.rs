//! Which paths fp covers. `docs/coverage.md` gives the rules in words.

mod judge;
mod overrides;
pub mod patterns;
mod safe;

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use gix::glob::pattern::Case;
use serde::{Deserialize, Serialize};

pub use self::judge::Judge;
pub use self::overrides::{Exceptions, Loan, Loans, Overrides};
use self::patterns::{Layers, Patterns};
pub use self::safe::SafeFiles;
use super::disk::{self, digest};
use super::git::{self, GitRepo};
use super::node::{Hash, Kind, Uncovered};
use super::path;
use super::project::Project;
use super::stat::Stat;

/// How firmly a path is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ignored {
    UnlessTracked,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Covered,
    /// An ignored folder that must be searched, because something in it may be covered.
    Searched(Ignored),
    Out(Uncovered),
}

/// What is on disk at a path that is ruled on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Absent,
    Plain,
    /// A folder that [`is_marked`].
    Marked,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Whether git's index had a say.
    pub asked_git: bool,
}

/// The rules that do not belong to a folder.
pub struct Rules {
    pub root: PathBuf,
    case: Case,
    own_ignore: Patterns,
    has_built_ins: bool,
    pub exceptions: Exceptions,
    outermost: Scope,
    /// Of the ignore files outside the tree.
    outer_ignores: Hash,
    own_safe: Patterns,
    /// Files that count as tracked for the safe zone.
    lifted: BTreeSet<String>,
    pub safe_files: SafeFiles,
}

/// A repository around a folder. Its index is read when the first ignored path turns up.
struct Tracker {
    folder: String,
    repo: GitRepo,
    /// Where in the project its own files are, if not in a `.git`.
    git_folders: Vec<String>,
    index: OnceLock<Option<gix::index::File>>,
    outer: Option<Arc<Tracker>>,
}

/// The rules in force inside one folder.
#[derive(Clone, Default)]
pub struct Scope {
    git_ignore: Layers,
    /// Of nested projects.
    safe: Layers,
    tracker: Option<Arc<Tracker>>,
    inherited: Option<Ignored>,
    /// While these two stay the same, so do the rulings.
    pub digest: u64,
    pub index_digest: u64,
}

/// Like git, fp takes a `.gitignore` that is a link or cannot be read for an empty one.
pub fn read_gitignore(folder: &Path) -> Vec<u8> {
    disk::read(&folder.join(".gitignore"), Kind::File).unwrap_or_default()
}

pub fn is_marked(folder: &Path) -> bool {
    patterns::MARKERS.iter().any(|marker| folder.join(marker).symlink_metadata().is_ok())
}

impl Rules {
    pub fn load(project: &Project) -> Result<Self> {
        let safe_files = SafeFiles::of(project)?;
        let (safe, mut own_ignore) = (safe_files.outermost(project)?, String::new());
        for root in project.setting_roots() {
            own_ignore.extend(patterns::read_own(&root.join(".fp").join("ignore"))?);
        }
        let config = git::ignore_config(project.git.as_ref());
        let global = config
            .global_excludes
            .and_then(|path| fs::read(project.root().join(path)).ok())
            .unwrap_or_default();
        let local = project
            .git
            .as_ref()
            .and_then(|git| fs::read(git.exclude_path()).ok())
            .unwrap_or_default();
        // `git init` and fp itself write to git's files too, which is no edit of the rules.
        let excludes =
            String::from_utf8_lossy(&[&global, &b"\n"[..], &local].concat()).into_owned();
        let excludes =
            patterns::rules(&excludes).filter(|rule| !git::STORE_EXCLUDES.contains(rule));
        let outer_ignores = excludes.chain([own_ignore.as_str()]).collect::<Vec<_>>().join("\n");
        let mut outermost = Scope {
            digest: digest((&own_ignore, &global, &local, &safe, config.ignore_case)),
            git_ignore: Layers::default().with("", global).with("", local),

            ..Scope::default()
        };
        if let Some(repo) = project.git.clone() {
            outermost.track(project.root(), "", repo);
        }
        let case = if config.ignore_case { Case::Fold } else { Case::Sensitive };
        let own_ignore = Patterns::new(own_ignore.into_bytes());
        Ok(Self {
            root: project.root().to_owned(),
            case,
            own_ignore,
            has_built_ins: true,
            exceptions: Exceptions::default(),
            outermost,
            outer_ignores: Hash::of_blob(outer_ignores.as_bytes()),
            own_safe: Patterns::new(safe.into_bytes()),
            safe_files,
            lifted: BTreeSet::new(),
        })
    }

    pub fn with_exceptions(mut self, exceptions: Exceptions) -> Self {
        self.outermost.digest = digest((self.outermost.digest, &exceptions));
        Self { exceptions, ..self }
    }

    pub fn lifting(mut self, lifted: BTreeSet<String>) -> Self {
        if !lifted.is_empty() {
            self.outermost.digest = digest((self.outermost.digest, &lifted));
        }
        Self { lifted, ..self }
    }

    /// Ignoring only what git ignores.
    pub fn only_gits(self) -> Self {
        Self { own_ignore: Patterns::new(Vec::new()), has_built_ins: false, ..self }
    }

    /// The scope around the root, from which to [`Self::enter`] it.
    pub fn outermost(&self) -> &Scope {
        &self.outermost
    }

    /// The scope inside `folder`, or why nothing in it is covered. `holds` says whether the
    /// folder has an entry of some name.
    pub fn enter(
        &self,
        outer: &Scope,
        folder: &str,
        verdict: Verdict,
        gitignore: Vec<u8>,
        holds: impl Fn(&str) -> bool,
    ) -> Result<Result<Scope, Uncovered>> {
        let mut scope = outer.clone();
        scope.inherited =
            if let Verdict::Searched(ignored) = verdict { Some(ignored) } else { None };
        let (mut exclude, mut safe) = (Vec::new(), String::new());
        if !folder.is_empty() {
            if let Some(repo) =
                holds(".git").then(|| GitRepo::at(&self.root.join(folder))).flatten()
            {
                if repo.is_linked_worktree() {
                    return Ok(Err(Uncovered::Worktree));
                }
                exclude = fs::read(repo.exclude_path()).unwrap_or_default();
                scope.track(&self.root, folder, repo);
            }
            // What a nested project keeps out of its store stays out of this one too.
            safe = match (holds(".fp") || holds(".jj"))
                .then(|| self.safe_files.read(folder, &self.root.join(folder)))
            {
                None => self.safe_files.copy(folder),
                // Nobody can tell which of its files are secrets.
                Some(Err(error)) if error.is::<io::Error>() => {
                    return Ok(Err(Uncovered::Unreadable));
                }
                Some(text) => text?,
            };
        }
        scope.digest = digest((scope.digest, scope.inherited, &gitignore, &exclude, &safe));
        scope.git_ignore = scope.git_ignore.with(folder, exclude).with(folder, gitignore);
        scope.safe = scope.safe.with(folder, safe.into_bytes());
        Ok(Ok(scope))
    }

    /// Rules on `path`, whose folder has `scope`.
    pub fn rule(&self, scope: &Scope, path: &str, is_folder: bool, found: Found) -> Ruling {
        let asked_git = std::cell::Cell::new(false);
        let tracking = || {
            asked_git.set(true);
            scope.tracking(path)
        };
        // Git forgets a file when it is removed, but only a tracked one can have been stored.
        let counts_as_tracked = || {
            found == Found::Absent
                || !is_folder && self.lifted.contains(path)
                || tracking() != Tracking::None
        };
        let verdict = if path::RESERVED.contains(&path::split(path).1)
            || is_folder && scope.is_git_folder(path)
        {
            Verdict::Out(Uncovered::Reserved)
        } else if self.is_safe(scope, path, is_folder, counts_as_tracked) {
            Verdict::Out(Uncovered::Safe)
        } else if let Some(ignored) = self.ignored(scope, path, is_folder, found == Found::Marked) {
            let tracking =
                if ignored == Ignored::UnlessTracked { tracking() } else { Tracking::None };
            let brought_back = self.exceptions.covered.contains(path);
            let has_exceptions =
                || self.exceptions.covers_inside(path) || self.own_ignore.lifts_inside(path);
            match tracking {
                Tracking::Itself => Verdict::Covered,
                _ if !is_folder && brought_back => Verdict::Covered,
                _ if is_folder
                    && (tracking == Tracking::Inside || brought_back || has_exceptions()) =>
                {
                    Verdict::Searched(ignored)
                }
                _ => Verdict::Out(Uncovered::Ignored),
            }
        } else {
            Verdict::Covered
        };
        Ruling { verdict, asked_git: asked_git.get() }
    }

    fn is_safe(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        is_tracked: impl Fn() -> bool,
    ) -> bool {
        let by = |patterns: &Patterns| patterns.verdict(path, is_folder, self.case);
        scope.safe.any_matches(path, is_folder, self.case)
            || (by(&self.own_safe).or_else(|| by(&patterns::SAFE))).unwrap_or_else(|| {
                by(&patterns::SAFE_UNLESS_TRACKED) == Some(true) && !is_tracked()
            })
    }

    fn ignored(&self, scope: &Scope, path: &str, is_folder: bool, marked: bool) -> Option<Ignored> {
        match self.own_ignore.verdict(path, is_folder, self.case) {
            Some(true) => Some(Ignored::Always),
            _ if self.exceptions.ignored.contains(path) => Some(Ignored::UnlessTracked),
            Some(false) => None,
            None => scope.inherited.or_else(|| {
                let built_in = || {
                    patterns::IGNORED
                        .verdict(path, is_folder, self.case)
                        .filter(|_| self.has_built_ins)
                };
                let ignored = marked && self.has_built_ins
                    || scope.git_ignore.verdict(path, is_folder, self.case).or_else(built_in)?;
                ignored.then_some(Ignored::UnlessTracked)
            }),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tracking {
    None,
    /// A file or a submodule.
    Itself,
    /// Something below the path.
    Inside,
}

impl Scope {
    fn track(&mut self, root: &Path, folder: &str, repo: GitRepo) {
        let git_folders = repo.folders_in(root);
        if !git_folders.is_empty() {
            self.digest = digest((self.digest, &git_folders));
        }
        let stamp = repo.index_path().metadata().ok().map(|index| Stat::of(&index).stamp);
        self.index_digest = digest((self.index_digest, folder, stamp));
        let outer = self.tracker.take();
        self.tracker = Some(Arc::new(Tracker {
            folder: folder.to_owned(),
            repo,
            git_folders,
            index: OnceLock::new(),
            outer,
        }));
    }

    /// Innermost first.
    fn trackers(&self) -> impl Iterator<Item = &Tracker> {
        std::iter::successors(self.tracker.as_deref(), |tracker| tracker.outer.as_deref())
    }

    fn is_git_folder(&self, path: &str) -> bool {
        self.trackers().flat_map(|tracker| &tracker.git_folders).any(|folder| folder == path)
    }

    fn tracking(&self, path: &str) -> Tracking {
        let ask = |tracker: &Tracker| {
            let index = tracker.index.get_or_init(|| tracker.repo.index()).as_ref()?;
            let path = path::below(path, &tracker.folder)?;
            if index.entry_index_by_path(path.into()).is_ok() {
                return Some(Tracking::Itself);
            }
            index.prefixed_entries(path::join(path, "").as_str().into()).map(|_| Tracking::Inside)
        };
        self.trackers().find_map(ask).unwrap_or(Tracking::None)
    }
}
