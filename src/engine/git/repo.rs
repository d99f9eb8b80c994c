//! Finding a repository, and reading its HEAD, index and excludes.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result};
use gix::bstr::ByteSlice as _;
use gix::config::Source;
use gix::discover::path::{from_gitdir_file, from_plain_file_relative_to_file};
use gix::index::entry::Flags;
use gix::remote::Direction;
use gix::url::Scheme;

use super::config::read_config;
use super::files::{cannot_read, if_there, is_out_of_reach, look_for, read_if_there};
use crate::base::quick_hash::quick_hash;
use crate::engine::fs::disk;
use crate::engine::fs::stat::Stat;
use crate::model::anchors::GitHead;
use crate::model::coverage::STORE_EXCLUDES;
use crate::model::files::Kind;

#[derive(Clone, Debug)]
pub struct GitRepo {
    pub work_tree: PathBuf,
    pub(super) git_dir: PathBuf,
    /// Shared by all worktrees of the repository.
    pub(super) common_dir: PathBuf,
}

impl GitRepo {
    /// The repository whose work tree begins exactly at `folder`, if that can be told.
    pub fn at(folder: &Path) -> Option<Self> {
        Self::try_at(folder).ok().flatten()
    }

    pub fn try_at(folder: &Path) -> Result<Option<Self>> {
        use gix::discover::path::from_gitdir_file::Error;
        let dot_git = folder.join(".git");
        let git_dir = match look_for(&dot_git)? {
            Some(found) if found.is_file() => match from_gitdir_file(&dot_git) {
                // gix refuses a file that is too long for a path in this way too.
                Err(Error::Io(error)) if error.raw_os_error().is_some() => {
                    if_there(&dot_git, Err(error))?
                }
                read => read.ok(),
            },
            Some(_) => look_for(&dot_git.join("HEAD"))?.map(|_| dot_git),
            None => None,
        };
        let Some(git_dir) = git_dir else { return Ok(None) };
        let pointer = git_dir.join("commondir");
        let common_dir = match from_plain_file_relative_to_file(&pointer) {
            Some(Err(error)) if error.raw_os_error().is_some() && !is_out_of_reach(&error) => {
                return Err(error).context(cannot_read(&pointer));
            }
            found => found.and_then(|found| dunce::canonicalize(found.ok()?).ok()),
        };
        let common_dir = common_dir.unwrap_or_else(|| git_dir.clone());
        Ok(Some(Self { work_tree: folder.to_owned(), git_dir, common_dir }))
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
        let index =
            outer.work_tree.join(".gitmodules").exists().then(|| outer.index().ok()?).flatten();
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

    /// Opening the repository takes ten times as long, and is needed only for what is unusual.
    fn plain_head(&self) -> Option<GitHead> {
        let (own, common) = (self.git_dir.clone(), self.common_dir.clone());
        let refs = gix::refs::file::Store::for_linked_worktree(own, common, gix::hash::Kind::Sha1);
        let head = refs.find_loose("HEAD").ok()?;
        let branch = head.target.try_name()?;
        let commit = refs.find(branch).ok()?.target.try_id()?.to_string();
        Some(GitHead { commit: Some(commit), branch: Some(branch.shorten().to_string()) })
    }

    pub fn head(&self) -> GitHead {
        if let Some(head) = self.plain_head() {
            return head;
        }
        let Ok(repo) = self.open() else { return GitHead::default() };
        let Ok(head) = repo.head() else { return GitHead::default() };
        let commit = head.id().map(|id| id.to_string());
        GitHead { commit, branch: head.referent_name().map(|name| name.shorten().to_string()) }
    }

    /// Changes when HEAD moves or the remotes are edited.
    pub fn origin_stamp(&self) -> u64 {
        let files = [
            self.git_dir.join("HEAD"),
            self.git_dir.join("logs/HEAD"),
            self.common_dir.join("config"),
        ];
        quick_hash(files.map(|file| file.metadata().ok().map(|file| Stat::of(&file).stamp)))
    }

    /// The address from which it fetches by default, without any login.
    pub fn remote_address(&self) -> Option<String> {
        let repo = self.open().ok()?;
        let first = || repo.find_remote(repo.remote_names().first()?.as_bstr()).ok();
        let remote =
            repo.find_default_remote(Direction::Fetch).and_then(Result::ok).or_else(first)?;
        let mut address = remote.url(Direction::Fetch)?.clone();
        address.set_password(None);
        if matches!(address.scheme, Scheme::Http | Scheme::Https) {
            // A token is often given as the user.
            address.set_user(None);
        }
        Some(address.to_bstring().to_string())
    }

    fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn index_stat(&self) -> Result<Option<Stat>> {
        let path = self.index_path();
        Ok(if_there(&path, path.metadata())?.as_ref().map(Stat::of))
    }

    /// `None` if it is missing or corrupt, when git tracks nothing either.
    pub fn index(&self) -> Result<Option<gix::index::File>> {
        use gix::index::file::init::Error;
        // gix panics on an index that is shorter than its checksum.
        if self.index_stat()?.is_none_or(|index| index.size <= 32) {
            return Ok(None);
        }
        let config =
            read_config(Source::Local, &self.common_dir.join("config"), Default::default())?;
        let hash_kind = match config.and_then(|config| config.string("extensions.objectFormat")) {
            Some(format) if format.eq_ignore_ascii_case(b"sha256") => gix::hash::Kind::Sha256,
            _ => gix::hash::Kind::Sha1,
        };
        let path = self.index_path();
        match gix::index::File::at(&path, hash_kind, true, Default::default()) {
            Err(Error::Io(error)) => if_there(&path, Err(error)),
            read => Ok(read.ok()),
        }
    }

    /// The paths where git does not look at the files: those outside a sparse checkout, and those
    /// marked `skip-worktree` or `assume-unchanged`.
    pub fn unwatched(&self) -> Result<HashSet<String>> {
        let Some(index) = self.index()? else { return Ok(HashSet::new()) };
        let marks = Flags::SKIP_WORKTREE | Flags::ASSUME_VALID;
        let marked = index.entries().iter().filter(|entry| entry.flags.intersects(marks));
        Ok(marked
            .map(|entry| entry.path(&index).to_string().trim_end_matches('/').to_owned())
            .collect())
    }

    pub fn exclude_path(&self) -> PathBuf {
        self.common_dir.join("info").join("exclude")
    }

    pub fn read_excludes(&self) -> Result<Vec<u8>> {
        read_if_there(&self.exclude_path())
    }

    pub fn has_stash(&self) -> bool {
        self.open().is_ok_and(|repo| repo.find_reference("refs/stash").is_ok())
    }

    /// Adds the lines that keep the store out of git, unless they are there.
    pub fn exclude_store(&self) -> io::Result<()> {
        let path = self.exclude_path();
        let present = self.read_excludes().map_err(io::Error::other)?;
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
