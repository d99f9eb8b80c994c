//! Which paths fp covers. `docs/coverage.md` gives the rules in words.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, anyhow, ensure};
use gix::glob::pattern::Case;
use serde::{Deserialize, Serialize};

use super::overrides::Exceptions;
use super::patterns::{Layers, Patterns};
use super::{editors, patterns, secrets};
use crate::engine::fs::disk;
use crate::engine::fs::disk::digest;
use crate::engine::git::GitRepo;
use crate::engine::worktree::SafeFiles;
use crate::engine::{Project, git};
use crate::model::node::{Hash, Kind, Uncovered};
use crate::model::path;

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

impl Verdict {
    pub fn exclusion(self) -> Option<Uncovered> {
        match self {
            Self::Covered => None,
            Self::Searched(_) => Some(Uncovered::Ignored),
            Self::Out(why) => Some(why),
        }
    }
}

/// What is on disk at a path that is ruled on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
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
    pub(super) case: Case,
    pub(super) own_ignore: Patterns,
    /// Whether fp adds to what git ignores, and makes exceptions to it.
    has_own_rules: bool,
    pub exceptions: Exceptions,
    outermost: Scope,
    /// Of the ignore files outside the tree.
    pub(super) outer_ignores: Hash,
    own_safe: Patterns,
    /// Files that count as tracked for the safe zone.
    lifted: BTreeSet<String>,
    /// What is left out so that the rest fits the limits.
    pub excess: BTreeSet<String>,
    pub safe_files: SafeFiles,
}

/// A repository around a folder. Its index is read when the first ignored path turns up.
struct Tracker {
    folder: String,
    repo: GitRepo,
    /// Where in the project its own files are, if not in a `.git`.
    git_folders: Vec<String>,
    index: OnceLock<Result<Option<gix::index::File>>>,
    outer: Option<Arc<Tracker>>,
}

/// The rules in force inside one folder.
#[derive(Clone, Default)]
pub struct Scope {
    pub(super) git_ignore: Layers,
    /// Of nested projects.
    safe: Layers,
    tracker: Option<Arc<Tracker>>,
    pub(super) inherited: Option<Ignored>,
    /// While these two stay the same, so do the rulings.
    pub digest: u64,
    pub index_digest: u64,
}

/// Whether a failure says what is at a path in the project, where any link may be a loop.
pub fn leads_nowhere(error: &io::Error) -> bool {
    disk::is_loop(error) || git::is_out_of_reach(error)
}

/// Like git, fp takes a `.gitignore` that is a link or is denied to it for an empty one. After any
/// other failure, nobody can tell what it keeps out.
pub fn read_gitignore(folder: &Path) -> Result<Vec<u8>> {
    let file = folder.join(".gitignore");
    match disk::read(&file, Kind::File) {
        Err(error)
            if leads_nowhere(&error)
                || file.symlink_metadata().is_ok_and(|found| !found.is_file()) =>
        {
            Ok(Vec::new())
        }
        read => read.with_context(|| git::cannot_read(&file)),
    }
}

/// The paths beside `path` of which it may be a copy.
fn originals(path: &str) -> impl Iterator<Item = String> {
    let (folder, name) = path::split(path);
    editors::originals(name).into_iter().map(move |name| path::join(folder, name))
}

/// How firmly the safe zone holds a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Safe {
    UnlessTracked,
    Always,
}

fn safe_by_built_ins(path: &str, is_folder: bool, case: Case) -> Option<Safe> {
    let by = |patterns: &Patterns| patterns.verdict(path, is_folder, case);
    match by(&patterns::SAFE) {
        Some(is_safe) => is_safe.then_some(Safe::Always),
        None => (by(&patterns::SAFE_UNLESS_TRACKED) == Some(true)
            || !is_folder && secrets::is_usual_home(path))
        .then_some(Safe::UnlessTracked),
    }
}

/// Whether a built-in rule of the safe zone names `path`, or what it is a copy of.
pub fn is_secret_by_name(path: &str, is_folder: bool) -> bool {
    let is_named = |path: &str| safe_by_built_ins(path, is_folder, Case::Sensitive).is_some();
    is_named(path) || originals(path).any(|original| is_named(&original))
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
        let repo = match project.git.clone() {
            Some(repo) => Some(repo),
            // Finding the project takes a repository that it cannot read for none.
            None => GitRepo::try_at(project.root())?,
        };
        ensure!(
            repo.as_ref().is_some_and(GitRepo::is_linked_worktree) == project.is_linked_worktree(),
            git::cannot_read(&project.root().join(".git"))
        );
        let config = git::ignore_config(repo.as_ref())?;
        let global = config.read_global_excludes(project.root())?;
        let local = repo.as_ref().map_or(Ok(Vec::new()), GitRepo::read_excludes)?;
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
        if let Some(repo) = repo {
            outermost.track(project.root(), "", repo)?;
        }
        let case = if config.ignore_case { Case::Fold } else { Case::Sensitive };
        let own_ignore = Patterns::new(own_ignore.into_bytes());
        Ok(Self {
            root: project.root().to_owned(),
            case,
            own_ignore,
            has_own_rules: true,
            exceptions: Exceptions::default(),
            outermost,
            outer_ignores: Hash::of_blob(outer_ignores.as_bytes()),
            own_safe: Patterns::new(safe.into_bytes()),
            safe_files,
            lifted: BTreeSet::new(),
            excess: BTreeSet::new(),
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

    pub fn leaving_out(mut self, excess: BTreeSet<String>) -> Self {
        if !excess.is_empty() {
            self.outermost.digest = digest((self.outermost.digest, &excess));
        }
        self.excess.extend(excess);
        self
    }

    /// Ignoring only what git ignores.
    pub fn only_gits(self) -> Self {
        Self { own_ignore: Patterns::new(Vec::new()), has_own_rules: false, ..self }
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
            let repo =
                if holds(".git") { GitRepo::try_at(&self.root.join(folder)) } else { Ok(None) };
            let Ok(repo) = repo else { return Ok(Err(Uncovered::Unreadable)) };
            if let Some(repo) = repo {
                if repo.is_linked_worktree() {
                    return Ok(Err(Uncovered::Worktree));
                }
                let Ok(text) = repo.read_excludes() else { return Ok(Err(Uncovered::Unreadable)) };
                exclude = text;
                scope.track(&self.root, folder, repo)?;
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
    pub fn rule(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        found: Presence,
    ) -> Result<Ruling> {
        let asked_git = std::cell::Cell::new(false);
        let tracking = |path: &str| {
            asked_git.set(true);
            scope.tracking(path)
        };
        // Git forgets a file when it is removed, but only a tracked one can have been stored.
        let counts_as_tracked = || -> Result<bool> {
            Ok(found == Presence::Absent
                || !is_folder && self.lifted.contains(path)
                || tracking(path)? != Tracking::None)
        };
        let verdict = if path::RESERVED.contains(&path::split(path).1)
            || is_folder && scope.is_git_folder(path)
        {
            Verdict::Out(Uncovered::Reserved)
        } else if self.is_safe(scope, path, is_folder, counts_as_tracked)? {
            Verdict::Out(Uncovered::Safe)
        } else if self.excess.contains(path) {
            Verdict::Out(Uncovered::Excess)
        } else if let Some(ignored) = self.ignored(scope, path, is_folder, found, tracking)? {
            let tracking =
                if ignored == Ignored::UnlessTracked { tracking(path)? } else { Tracking::None };
            let brought_back = self.exceptions.covered.contains(path);
            let has_exceptions = || {
                self.exceptions.covers_inside(path)
                    || self.own_ignore.lifts_inside(path)
                    || self.has_own_rules && self.own_safe.lifts_inside(path)
            };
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
        Ok(Ruling { verdict, asked_git: asked_git.get() })
    }

    fn is_safe(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        is_tracked: impl Fn() -> Result<bool>,
    ) -> Result<bool> {
        // `None` if no rule names it, and `Some(None)` if `.fp/safe` lifts it.
        let by_name = |path: &str| match self.own_safe.verdict(path, is_folder, self.case) {
            _ if scope.safe.any_matches(path, is_folder, self.case) => Some(Some(Safe::Always)),
            Some(is_safe) => Some(is_safe.then_some(Safe::Always)),
            None => safe_by_built_ins(path, is_folder, self.case).map(Some),
        };
        let as_copy = || {
            let is_copy = originals(path).find_map(|original| by_name(&original))?.is_some();
            is_copy.then_some(Safe::UnlessTracked)
        };
        Ok(match by_name(path).unwrap_or_else(as_copy) {
            Some(safe) => safe == Safe::Always || !is_tracked()?,
            None => false,
        })
    }

    fn ignored(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        found: Presence,
        tracking: impl Fn(&str) -> Result<Tracking>,
    ) -> Result<Option<Ignored>> {
        let is_brought_in = self.has_own_rules
            && (self.is_lifted_secret(path, is_folder)
                || !is_folder && self.follows_its_database(scope, path, tracking)?);
        let own = if is_brought_in {
            Some(false)
        } else {
            self.own_ignore.verdict(path, is_folder, self.case)
        };
        Ok(match own {
            Some(true) => Some(Ignored::Always),
            _ if self.exceptions.ignored.contains(path) => Some(Ignored::UnlessTracked),
            Some(false) => None,
            None => scope.inherited.or_else(|| {
                let built_in = || {
                    self.has_own_rules
                        && (!is_folder && editors::is_scratch(path::split(path).1)
                            || patterns::IGNORED.verdict(path, is_folder, self.case) == Some(true))
                };
                let ignored = found == Presence::Marked && self.has_own_rules
                    || scope
                        .git_ignore
                        .verdict(path, is_folder, self.case)
                        .unwrap_or_else(built_in);
                ignored.then_some(Ignored::UnlessTracked)
            }),
        })
    }

    /// Secrets are nearly always ignored too, so the line that lifts a built-in rule brings the file
    /// in. One that only makes an exception to the user's own lines does not.
    fn is_lifted_secret(&self, path: &str, is_folder: bool) -> bool {
        self.own_safe.verdict(path, is_folder, self.case) == Some(false)
            && is_secret_by_name(path, is_folder)
    }

    /// Whether `path` is the journal of a database that was brought in. Restoring the one without
    /// the other would lose transactions, or replay them on the wrong file.
    fn follows_its_database(
        &self,
        scope: &Scope,
        path: &str,
        tracking: impl Fn(&str) -> Result<Tracking>,
    ) -> Result<bool> {
        let Some(database) = path::database_of(path) else { return Ok(false) };
        let own = |path| self.own_ignore.last_match(path, false, self.case);
        Ok(match (own(database), own(path)) {
            (Some((line, false)), Some((journals_line, true))) => line > journals_line,
            (Some((_, is_ignored)), _) => !is_ignored,
            (None, Some(_)) => false,
            (None, None) => match scope.inherited {
                Some(Ignored::Always) => false,
                None if scope.git_ignore.verdict(database, false, self.case) == Some(false) => true,
                _ => tracking(database)? == Tracking::Itself,
            },
        })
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
    fn track(&mut self, root: &Path, folder: &str, repo: GitRepo) -> Result<()> {
        let git_folders = repo.folders_in(root);
        if !git_folders.is_empty() {
            self.digest = digest((self.digest, &git_folders));
        }
        let stamp = repo.index_stat()?.map(|index| index.stamp);
        self.index_digest = digest((self.index_digest, folder, stamp));
        let outer = self.tracker.take();
        self.tracker = Some(Arc::new(Tracker {
            folder: folder.to_owned(),
            repo,
            git_folders,
            index: OnceLock::new(),
            outer,
        }));
        Ok(())
    }

    /// Innermost first.
    fn trackers(&self) -> impl Iterator<Item = &Tracker> {
        std::iter::successors(self.tracker.as_deref(), |tracker| tracker.outer.as_deref())
    }

    fn is_git_folder(&self, path: &str) -> bool {
        self.trackers().flat_map(|tracker| &tracker.git_folders).any(|folder| folder == path)
    }

    fn tracking(&self, path: &str) -> Result<Tracking> {
        for tracker in self.trackers() {
            let index = tracker.index.get_or_init(|| tracker.repo.index()).as_ref();
            let index = index.map_err(|error| anyhow!("{error:#}"))?;
            let (Some(index), Some(path)) = (index, path::below(path, &tracker.folder)) else {
                continue;
            };
            if index.entry_index_by_path(path.into()).is_ok() {
                return Ok(Tracking::Itself);
            }
            if index.prefixed_entries(path::join(path, "").as_str().into()).is_some() {
                return Ok(Tracking::Inside);
            }
        }
        Ok(Tracking::None)
    }
}
