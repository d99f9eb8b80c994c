//! The user's real git repository, which fp reads and, but for `info/exclude`, leaves alone.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice as _;
use gix::config::file::{Metadata, includes, init};
use gix::config::{Source, path::interpolate};
use gix::discover::path::{from_gitdir_file, from_plain_file_relative_to_file};

use gix::index::entry::Flags;

use super::disk;
use super::node::Kind;
use crate::environment::users_variable;

pub const STORE_EXCLUDES: [&str; 2] = [".jj/", ".fp/"];

#[derive(Clone, Debug)]
pub struct GitRepo {
    pub work_tree: PathBuf,
    git_dir: PathBuf,
    /// Shared by all worktrees of the repository.
    common_dir: PathBuf,
}

/// Where the repository's HEAD points. Both are absent without git.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitHead {
    pub commit: Option<String>,
    pub branch: Option<String>,
}

/// What git's configuration says about ignoring.
pub struct IgnoreConfig {
    pub global_excludes: Option<PathBuf>,
    pub ignore_case: bool,
}

impl GitRepo {
    /// The repository whose work tree begins exactly at `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let git_dir = match dot_git.metadata().ok()? {
            metadata if metadata.is_file() => from_gitdir_file(&dot_git).ok()?,
            _ => dot_git.join("HEAD").exists().then_some(dot_git)?,
        };
        let common_dir = from_plain_file_relative_to_file(&git_dir.join("commondir"))
            .and_then(|found| dunce::canonicalize(found.ok()?).ok())
            .unwrap_or_else(|| git_dir.clone());
        Some(Self { work_tree: folder.to_owned(), git_dir, common_dir })
    }

    /// True also when the main repository has moved away or pruned it.
    pub fn is_linked_worktree(&self) -> bool {
        self.common_dir != self.git_dir
            || !self.git_dir.exists()
                && self.git_dir.parent().is_some_and(|above| above.ends_with("worktrees"))
    }

    /// The folders inside `root` that hold the repository although they are not in a `.git`.
    pub fn folders_in(&self, root: &Path) -> Vec<String> {
        let relative = |folder: &PathBuf| {
            let folder = dunce::canonicalize(folder).ok()?;
            let names: Vec<_> =
                folder.strip_prefix(root).ok()?.iter().map(OsStr::to_str).collect::<Option<_>>()?;
            (!names.contains(&".git")).then(|| names.join("/"))
        };
        let is_plain = disk::kind_at(&self.work_tree.join(".git")) == Some(Kind::Folder);
        [&self.git_dir, &self.common_dir]
            .into_iter()
            .filter(|_| !is_plain)
            .filter_map(relative)
            .collect()
    }

    /// Whether its branches are kept in a format that gix cannot read.
    pub fn uses_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }

    /// The main work tree, seen from a linked one.
    pub fn main_work_tree(&self) -> Option<&Path> {
        self.common_dir
            .parent()
            .filter(|_| self.is_linked_worktree() && self.common_dir.ends_with(".git"))
    }

    /// The linked work trees, and the main one if this is not it.
    pub fn work_trees(&self) -> BTreeSet<PathBuf> {
        let root = |entry: fs::DirEntry| {
            let dot_git = from_plain_file_relative_to_file(&entry.path().join("gitdir"))?.ok()?;
            dunce::canonicalize(dot_git.parent()?).ok()
        };
        let linked =
            fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        linked.filter_map(root).chain(self.main_work_tree().map(Path::to_owned)).collect()
    }

    pub fn is_submodule_of(&self, outer: &Self) -> bool {
        let Ok(path) = self.work_tree.strip_prefix(&outer.work_tree) else { return false };
        let path = gix::path::to_unix_separators_on_windows(gix::path::into_bstr(path));
        let index = outer.work_tree.join(".gitmodules").exists().then(|| outer.index()).flatten();
        index.is_some_and(|index| {
            index.entry_by_path(&path).is_some_and(|entry| entry.mode.is_submodule())
        })
    }

    /// Opens it with the repository's own configuration only.
    pub fn open(&self) -> anyhow::Result<gix::Repository> {
        self.open_with([])
    }

    /// With `key=value` settings on top.
    pub fn open_with(
        &self,
        settings: impl IntoIterator<Item = String>,
    ) -> anyhow::Result<gix::Repository> {
        Ok(gix::open_opts(
            &self.git_dir,
            gix::open::Options::isolated().open_path_as_is(true).config_overrides(settings),
        )?)
    }

    pub fn head(&self) -> GitHead {
        let Ok(repo) = self.open() else { return GitHead::default() };
        let Ok(head) = repo.head() else { return GitHead::default() };
        let commit = head.id().map(|id| id.to_string());
        GitHead { commit, branch: head.referent_name().map(|name| name.shorten().to_string()) }
    }

    pub fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn index(&self) -> Option<gix::index::File> {
        let hash_kind = self.open().map_or(gix::hash::Kind::Sha1, |repo| repo.object_hash());
        // gix panics on an index that is shorter than its checksum.
        self.index_path().metadata().ok().filter(|file| file.len() > 32)?;
        gix::index::File::at(self.index_path(), hash_kind, true, Default::default()).ok()
    }

    /// The paths where git does not look at the files: those outside a sparse checkout, and those
    /// marked `skip-worktree` or `assume-unchanged`.
    pub fn unwatched(&self) -> HashSet<String> {
        let Some(index) = self.index() else { return HashSet::new() };
        let marks = Flags::SKIP_WORKTREE | Flags::ASSUME_VALID;
        let marked = index.entries().iter().filter(|entry| entry.flags.intersects(marks));
        marked
            .map(|entry| entry.path(&index).to_string().trim_end_matches('/').to_owned())
            .collect()
    }

    pub fn exclude_path(&self) -> PathBuf {
        self.common_dir.join("info").join("exclude")
    }

    pub fn has_stash(&self) -> bool {
        self.open().is_ok_and(|repo| repo.find_reference("refs/stash").is_ok())
    }

    /// Adds the lines that keep the store out of git, unless they are there.
    pub fn exclude_store(&self) -> io::Result<()> {
        let path = self.exclude_path();
        let present = fs::read(&path).unwrap_or_default();
        let is_missing =
            |wanted: &&str| !present.lines().any(|line| line.trim_end() == wanted.as_bytes());
        let mut addition: String =
            STORE_EXCLUDES.into_iter().filter(is_missing).flat_map(|line| [line, "\n"]).collect();
        // A `.git` file can name any folder; only a real repository is written to.
        if addition.is_empty() || !self.common_dir.join("HEAD").is_file() {
            return Ok(());
        }
        if !present.is_empty() && !present.ends_with(b"\n") {
            addition.insert(0, '\n');
        }
        fs::create_dir_all(self.common_dir.join("info"))?;
        fs::File::options().append(true).create(true).open(path)?.write_all(addition.as_bytes())
    }
}

/// The user's git configuration, with `repo`'s on top. A file that does not parse is skipped.
pub fn users_config(repo: Option<&GitRepo>) -> gix::config::File {
    let home = dirs::home_dir();
    let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
    let git_dir = repo.map(|repo| repo.git_dir.as_path());
    let includes = includes::Options::follow(
        paths,
        includes::conditional::Context { git_dir, branch_name: None },
    );
    let includes = includes::Options { err_on_missing_config_path: false, ..includes };
    let options = init::Options { includes, lossy: true, ignore_io_errors: true };

    let users = [Source::System, Source::Git, Source::User]
        .map(|source| Some((source, source.storage_location(&mut users_variable)?)));
    let local = repo.map(|repo| (Source::Local, repo.common_dir.join("config")));
    let mut config = gix::config::File::default();
    for (source, path) in users.into_iter().chain([local]).flatten() {
        if let Ok(Some(file)) =
            gix::config::File::from_paths_metadata([Metadata::from(source).at(path)], options)
        {
            config.append(file).ok();
        }
    }
    config
}

pub fn ignore_config(repo: Option<&GitRepo>) -> IgnoreConfig {
    let config = users_config(repo);
    let home = dirs::home_dir();
    let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
    let global_excludes = match config.path("core.excludesFile") {
        Some(path) => path.interpolate(paths).ok(),
        None => gix::path::env::xdg_config("ignore", &mut users_variable),
    };
    let ignore_case = config.boolean("core.ignoreCase").ok().flatten().unwrap_or(false);
    IgnoreConfig { global_excludes, ignore_case }
}

/// The file that the user's git reads as its global excludes.
pub fn global_excludes_file() -> Option<PathBuf> {
    ignore_config(None).global_excludes
}
