//! The store's folder: where it goes, how it is recognised, and how it is shielded from git.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result};

use super::{SideFile, jj};
use crate::engine::disk::{self, Abilities};
use crate::engine::git::GitRepo;
use crate::engine::node::Kind;
use crate::problem::problem;

/// Raised when an older fp could misread the store.
const FORMAT: u32 = 1;

/// Git takes a folder with such a `.git` for a nested repository, which `git clean -fdx` and
/// `git stash -a` spare. And as git cannot ship that name, it marks a store that was made here.
const MARKER: (&str, &str) = ("repo/.git", "gitdir: store/git\n");

/// Holds the time at which its own folder was made, which no clone can foresee.
const BIRTH: &str = "birth";

/// Files that never change, and are put back if they do.
const CONSTANTS: [(&str, &str); 5] = [
    MARKER,
    ("working_copy/.git", "gitdir: ../repo/store/git\n"),
    ("repo/store/git/HEAD", "ref: refs/heads/main\n"),
    ("repo/store/git_target", "git"),
    ("repo/store/type", "git"),
];

#[derive(Clone, Debug)]
pub struct StoreDir(PathBuf);

fn is_folder(path: &Path) -> bool {
    disk::kind_at(path) == Some(Kind::Folder)
}

/// Absent, or a real folder that holds nothing but `allowed`.
fn is_vacant(path: &Path, allowed: &str) -> bool {
    let only_allowed = |mut entries: fs::ReadDir| {
        entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == allowed))
    };
    path.symlink_metadata().is_err()
        || is_folder(path) && fs::read_dir(path).is_ok_and(only_allowed)
}

fn unless_it_exists(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) },
    )
}

impl StoreDir {
    /// `.jj`, then `.fp/.jj` for when that is someone else's. Never behind a link.
    fn places(root: &Path) -> impl Iterator<Item = Self> {
        let settings = root.join(".fp");
        let inner = std::iter::once_with(move || {
            (is_folder(&settings) || settings.symlink_metadata().is_err())
                .then(|| settings.join(".jj"))
        });
        std::iter::once(root.join(".jj")).chain(inner.flatten()).map(Self)
    }

    /// The finished store of the project at `root`.
    pub fn find(root: &Path) -> Option<Self> {
        Self::places(root).find(|place| place.is_ours() && place.is_finished())
    }

    /// The project's store, or the place for it, marked as fp's. Several processes may claim at once.
    pub fn claim(root: &Path) -> Result<Self> {
        // Vacancy is tested first: whoever fills a place marks it before anything else.
        let place = Self::find(root)
            .or_else(|| Self::places(root).find(|place| place.is_free() || place.is_ours()));
        let place = place.ok_or_else(|| {
            problem(
                format!("There is no place for a store in {}: `.jj` and `.fp` hold something that fp did not make.", root.display()),
                "Move `.fp` out of the way, then run `fp anchor`.",
            )
        })?;
        if !place.own("").is_dir() {
            place.mark().with_context(|| format!("Cannot create {}", place.0.display()))?;
        }
        Ok(place)
    }

    fn mark(&self) -> io::Result<()> {
        fs::create_dir_all(self.0.parent().expect("a store is inside a project"))?;
        unless_it_exists(disk::make_private_folder(&self.0))?;
        unless_it_exists(disk::make_private_folder(&self.repo()))?;
        let (marker, content) = MARKER;
        unless_it_exists(disk::make_private_file(&self.0.join(marker), content.as_bytes()))?;
        unless_it_exists(disk::make_private_folder(&self.own("")))
    }

    fn is_free(&self) -> bool {
        is_vacant(&self.0, "repo") && is_vacant(&self.repo(), "")
    }

    fn is_ours(&self) -> bool {
        is_folder(&self.0)
            && is_folder(&self.repo())
            && (disk::kind_at(&self.0.join(MARKER.0)) == Some(Kind::File) || self.knows_its_birth())
    }

    fn birth(&self) -> Option<SystemTime> {
        self.own("").symlink_metadata().and_then(|folder| folder.created()).ok()
    }

    /// The other proof that it was made here, for when someone has deleted every `.git`.
    fn knows_its_birth(&self) -> bool {
        let file = self.side_file(BIRTH);
        disk::kind_at(file.path()) == Some(Kind::File)
            && self.birth().is_some_and(|birth| file.load() == Some(birth))
    }

    fn is_finished(&self) -> bool {
        is_folder(&self.repo().join("store"))
    }

    pub fn top(&self) -> &Path {
        &self.0
    }

    pub fn repo(&self) -> PathBuf {
        self.0.join("repo")
    }

    pub fn git_dir(&self) -> PathBuf {
        self.repo().join("store").join("git")
    }

    /// A path among fp's own files.
    pub fn own(&self, name: &str) -> PathBuf {
        self.repo().join("fp").join(name)
    }

    pub fn side_file(&self, name: &str) -> SideFile {
        SideFile(self.own(name))
    }

    /// A file to lock. The system releases the lock when its holder dies.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.own(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        file.with_context(|| format!("Cannot write to the store in {}", self.0.display()))
    }

    fn format(&self) -> Option<u32> {
        self.side_file("format").load()
    }

    pub fn check_format(&self) -> Result<()> {
        match self.format() {
            Some(format) if format > FORMAT => Err(problem(
                format!(
                    "The store in {} has format {format}; this fp reads up to format {FORMAT}.",
                    self.0.display()
                ),
                "Upgrade fp and run `fp setup` again. Nothing was changed.",
            )),
            _ => Ok(()),
        }
    }

    /// Finishes a new store and puts back whatever protects it. Needs the lock.
    pub fn prepare(&self, git: Option<&GitRepo>) -> Result<()> {
        // An exclude file that cannot be written is no reason to go without anchors.
        let excluded = git.is_some_and(|git| git.exclude_store().is_ok());
        // A file that `git stash -a` took must stay away, or `git stash pop` refuses to work.
        let ignore = self.0.join(".gitignore");
        let may_be_stashed =
            || excluded && self.is_finished() && git.is_some_and(GitRepo::has_stash);
        if !ignore.metadata().is_ok_and(|file| file.len() > 0) && !may_be_stashed() {
            disk::replace(&ignore, b"*\n", false)?;
        }
        if self.format().is_none() {
            self.side_file("format").save_durably(&FORMAT)?;
        }
        if let Some(birth) = self.birth().filter(|_| !self.knows_its_birth()) {
            self.side_file(BIRTH).save(&birth)?;
        }
        if !self.is_finished() {
            self.create().context("Cannot create the store")?;
        }
        for (path, content) in CONSTANTS {
            let path = self.0.join(path);
            if path.parent().is_some_and(is_folder)
                && !fs::read(&path).is_ok_and(|found| found == content.as_bytes())
            {
                disk::replace(&path, content.as_bytes(), false)?;
            }
        }
        if self.0.metadata().is_ok_and(|top| disk::mode(&top) != 0o700) {
            disk::set_mode(&self.0, 0o700).ok();
        }
        Ok(())
    }

    /// Lets jj-lib make a repository aside and moves its parts in, `store` last.
    fn create(&self) -> Result<()> {
        let scratch = self.own("new");
        disk::discard(&scratch)?;
        fs::create_dir(&scratch)?;
        jj::create(&scratch)?;
        let made = scratch.join(".jj");
        let mut parts = vec![PathBuf::from("working_copy")];
        for entry in fs::read_dir(made.join("repo"))? {
            parts.push(Path::new("repo").join(entry?.file_name()));
        }
        parts.sort_by_key(|part| part.ends_with("store"));
        for part in parts {
            crate::engine::fail_point::pass("create");
            disk::discard(&self.0.join(&part))?;
            fs::rename(made.join(&part), self.0.join(&part))?;
        }
        Ok(disk::discard(&scratch)?)
    }

    /// The folder reads as it was made unless the file system has no modes, so that is rarely tried.
    pub fn abilities(&self) -> Abilities {
        let as_made =
            cfg!(unix) && self.own("").metadata().is_ok_and(|own| disk::mode(&own) == 0o700);
        if as_made { Abilities::NATIVE } else { Abilities::probe(&self.own("")) }
    }

    /// See [`disk::hand_back`].
    pub fn hand_back(&self, root: &Path) {
        [&self.0, &root.join(".fp")]
            .into_iter()
            .for_each(|own| disk::hand_back(own, [&self.0, root]));
    }

    pub fn size(&self) -> u64 {
        size_on_disk(&self.0)
    }
}

fn size_on_disk(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        #[cfg(unix)]
        let own = std::os::unix::fs::MetadataExt::blocks(&metadata) * 512;
        #[cfg(not(unix))]
        let own = metadata.len();
        Some(own + if metadata.is_dir() { size_on_disk(&entry.path()) } else { 0 })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(size).sum()
}
