//! The store's folder: where it goes, how it is recognised, and how it is shielded from git and
//! from packers.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context as _, Result};

use super::jj::{Backend, create_repo};
use super::state_files::{self, FileSpec};
use super::state_io::StateFile;
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::engine::fs::{disk, owner, stat, sync, write};
use crate::engine::git::GitRepo;
use crate::model::files::{Abilities, Kind};

/// Git takes a folder with such a `.git` for a nested repository, which `git clean -fdx` and
/// `git stash -a` spare. And as git cannot ship that name, it marks a store that was made here.
const MARKER: (&str, &str) = ("repo/.git", "gitdir: store/.git\n");

/// In jj's `store`. Nearly every packer skips this name, so all contents, prompts and paths go there.
pub(super) const GIT_DIR: &str = ".git";
/// What format 1 called it.
pub(super) const FORMAT_1_GIT_DIR: &str = "git";

/// Files that never change, and are put back if they do.
const CONSTANTS: [(&str, &str); 9] = [
    MARKER,
    ("working_copy/.git", "gitdir: ../repo/store/.git\n"),
    ("repo/store/.git/HEAD", "ref: refs/heads/main\n"),
    ("repo/store/git_target", GIT_DIR),
    ("repo/store/type", "git"),
    ("repo/index/type", "default"),
    ("repo/op_heads/type", "simple_op_heads_store"),
    ("repo/op_store/type", "simple_op_store"),
    ("repo/submodule_store/type", "default"),
];

#[derive(Clone, Debug)]
pub struct StoreDir {
    top: PathBuf,
    /// Whether it had the layout of format 1 when it was found.
    was_format_1: bool,
}

/// What another user keeps shut is not fp's. Any other error is no answer.
fn kind_of(path: &Path) -> io::Result<Option<Kind>> {
    match disk::look(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(None),
        found => Ok(found?.as_ref().and_then(disk::kind)),
    }
}

fn is_folder(path: &Path) -> io::Result<bool> {
    Ok(kind_of(path)? == Some(Kind::Folder))
}

/// Absent, or a real folder that holds nothing but `allowed`.
fn is_vacant(path: &Path, allowed: &str) -> io::Result<bool> {
    let only_allowed = || match disk::names_in(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        names => names.map(|names| names.iter().all(|name| name == allowed)),
    };
    Ok(disk::look(path)?.is_none() || is_folder(path)? && only_allowed()?)
}

fn unless_it_exists(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) },
    )
}

impl StoreDir {
    fn at(top: PathBuf) -> io::Result<Self> {
        let was_format_1 = is_folder(&top.join("repo/store").join(FORMAT_1_GIT_DIR))?;
        Ok(Self { top, was_format_1 })
    }

    /// The first of `.jj` and `.fp/.jj` that fits. The second is for when the first is someone
    /// else's, and is never behind a link.
    fn first_place(root: &Path, fits: impl Fn(&Self) -> Result<bool>) -> Result<Option<Self>> {
        let choose = || -> Result<_> {
            let (outer, settings) = (Self::at(root.join(".jj"))?, root.join(".fp"));
            if fits(&outer)? {
                return Ok(Some(outer));
            }
            let inner = Self::at(settings.join(".jj"))?;
            let is_reachable = matches!(kind_of(&settings)?, None | Some(Kind::Folder));
            Ok((is_reachable && fits(&inner)?).then_some(inner))
        };
        choose().with_context(|| format!("Cannot look for a store in {}", root.display()))
    }

    /// The finished store of the project at `root`.
    pub fn find(root: &Path) -> Result<Option<Self>> {
        Self::first_place(root, |place| Ok(place.is_ours()? && place.is_finished()?))
    }

    /// Whether there is one, even if it is half made or half deleted.
    pub fn has_remains(root: &Path) -> Result<bool> {
        Ok(Self::first_place(root, Self::is_ours)?.is_some())
    }

    /// The project's store, or the place for it, marked as fp's. Several processes may claim at once.
    pub fn claim(root: &Path) -> Result<Self> {
        // Vacancy is tested first: whoever fills a place marks it before anything else.
        let place = match Self::find(root)? {
            None => Self::first_place(root, |place| Ok(place.is_free()? || place.is_ours()?))?,
            found => found,
        };
        let place = place.ok_or_else(|| {
            problem(
                format!("There is no place for a store in {}: `.jj` and `.fp` hold something that fp did not make.", root.display()),
                "Move `.fp` out of the way, then run `fp anchor`.",
            )
        })?;
        if !place.own_folder().is_dir() {
            place.mark().with_context(|| format!("Cannot create {}", place.top.display()))?;
        }
        Ok(place)
    }

    fn mark(&self) -> io::Result<()> {
        fs::create_dir_all(self.top.parent().expect("a store is inside a project"))?;
        unless_it_exists(write::make_private_folder(&self.top))?;
        unless_it_exists(write::make_private_folder(&self.repo()))?;
        let (marker, content) = MARKER;
        unless_it_exists(write::make_private_file(&self.top.join(marker), content.as_bytes()))?;
        unless_it_exists(write::make_private_folder(&self.own_folder()))
    }

    fn is_free(&self) -> io::Result<bool> {
        Ok(is_vacant(&self.top, "repo")? && is_vacant(&self.repo(), "")?)
    }

    fn is_ours(&self) -> Result<bool> {
        Ok(is_folder(&self.top)?
            && is_folder(&self.repo())?
            && (kind_of(&self.top.join(MARKER.0))? == Some(Kind::File)
                || self.knows_its_birth()?))
    }

    fn birth(&self) -> io::Result<Option<SystemTime>> {
        Ok(disk::look(&self.own_folder())?.and_then(|folder| folder.created().ok()))
    }

    /// The other proof that it was made here, for when someone has deleted every `.git`.
    fn knows_its_birth(&self) -> Result<bool> {
        let file = self.state_file(state_files::BIRTH);
        Ok(kind_of(&file.path())? == Some(Kind::File)
            && !file.is_damaged()?
            && file
                .load()
                .ok()
                .flatten()
                .is_some_and(|noted| self.birth().ok() == Some(Some(noted))))
    }

    /// Notes the time at which its own folder was made, which no clone can foresee.
    pub fn note_birth(&self) -> Result<()> {
        match self.birth()? {
            Some(birth) if !self.knows_its_birth()? => {
                self.state_file(state_files::BIRTH).save(&birth)
            }
            _ => Ok(()),
        }
    }

    fn is_finished(&self) -> io::Result<bool> {
        is_folder(&self.repo().join("store"))
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn repo(&self) -> PathBuf {
        self.top.join("repo")
    }

    pub fn git_dir(&self) -> PathBuf {
        let name = if self.has_format_1_layout() { FORMAT_1_GIT_DIR } else { GIT_DIR };
        self.repo().join("store").join(name)
    }

    /// A writer may have migrated it since it was found.
    pub(super) fn has_format_1_layout(&self) -> bool {
        self.was_format_1 && !self.repo().join("store").join(GIT_DIR).is_dir()
    }

    /// For the few files that say nothing about the project, and that every fp must find.
    pub fn own_folder(&self) -> PathBuf {
        self.repo().join("fp")
    }

    /// For all the others.
    pub(super) fn private_folder(&self) -> PathBuf {
        self.git_dir().join("fp")
    }

    pub fn own(&self, file: &FileSpec) -> PathBuf {
        self.place_of(file.name)
    }

    pub(super) fn place_of(&self, name: &str) -> PathBuf {
        let (outer, private) = (self.own_folder().join(name), self.private_folder().join(name));
        let is_unmoved = || self.has_format_1_layout() && !private.exists();
        if state_files::is_outer(name) || is_unmoved() { outer } else { private }
    }

    pub fn state_file(&self, file: &'static FileSpec) -> StateFile {
        StateFile { dir: self.clone(), file }
    }

    /// A file to lock. The system releases the lock when its holder dies.
    pub fn lock_file(&self, file: &FileSpec) -> Result<File> {
        let path = self.own(file);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        file.with_context(|| format!("Cannot write to the store in {}", self.top.display()))
    }

    /// Finishes a new store and puts back whatever protects it. Needs the lock.
    pub fn prepare(&self, git: Option<&GitRepo>) -> Result<()> {
        // An exclude file that cannot be written is no reason to go without anchors.
        let excluded = git.is_some_and(|git| git.exclude_store().is_ok());
        // A file that `git stash -a` took must stay away, or `git stash pop` refuses to work.
        let ignore = self.top.join(".gitignore");
        let is_finished = self.is_finished()?;
        let may_be_stashed = || excluded && is_finished && git.is_some_and(GitRepo::has_stash);
        if !ignore.metadata().is_ok_and(|file| file.len() > 0) && !may_be_stashed() {
            write::replace(&ignore, b"*\n", false)?;
        }
        if !is_finished {
            self.create().context("Cannot create the store")?;
        }
        if disk::look(&self.git_dir().join("objects"))?.is_none() {
            fs::create_dir_all(self.git_dir().join("objects"))?;
            Backend::reset(self)?;
        }
        for (path, content) in CONSTANTS {
            let path = self.top.join(path);
            if path.parent().is_some_and(Path::is_dir)
                && !fs::read(&path).is_ok_and(|found| found == content.as_bytes())
            {
                write::replace(&path, content.as_bytes(), false)?;
            }
        }
        if self.top.metadata().is_ok_and(|top| disk::mode(&top) != 0o700) {
            write::set_mode(&self.top, 0o700).ok();
        }
        Ok(())
    }

    /// Lets jj-lib make a repository aside and moves its parts in, `store` last.
    fn create(&self) -> Result<()> {
        let scratch = self.own(state_files::NEW);
        write::discard(&scratch)?;
        fs::create_dir(&scratch)?;
        create_repo(&scratch)?;
        let made = scratch.join(".jj");
        let git = made.join("repo/store").join(GIT_DIR);
        fs::rename(made.join("repo/store/git"), &git)?;
        fs::write(made.join("repo/store/git_target"), GIT_DIR)?;
        write::discard(&git.join("hooks"))?;
        sync::each(all_below(&made)?)?;
        let mut parts = vec![PathBuf::from("working_copy")];
        for entry in fs::read_dir(made.join("repo"))? {
            parts.push(Path::new("repo").join(entry?.file_name()));
        }
        parts.sort_by_key(|part| part.ends_with("store"));
        for part in parts {
            fail_point::pass("create");
            // An earlier attempt may have got this far, but whatever is at `store` is history.
            if !part.ends_with("store") {
                write::discard(&self.top.join(&part))?;
            }
            fs::rename(made.join(&part), self.top.join(&part))?;
        }
        Ok(write::discard(&scratch)?)
    }

    /// Whether there is no need to try: the folder reads as writers leave it, or is on a usual file system.
    fn has_native_abilities(&self) -> Result<bool> {
        Ok(cfg!(unix) && disk::mode(&self.top.metadata()?) == 0o700
            || stat::stamps_folders(&self.top))
    }

    /// As the last writer found them.
    pub fn known_abilities(&self) -> Result<Abilities> {
        if self.has_native_abilities()? {
            return Ok(Abilities::NATIVE);
        }
        Ok(self.state_file(state_files::ABILITIES).load_cache().unwrap_or_default())
    }

    pub(super) fn try_abilities(&self) -> Result<Abilities> {
        if self.has_native_abilities()? {
            return Ok(Abilities::NATIVE);
        }
        let found = write::probe_abilities(&self.own_folder());
        if found != self.known_abilities()? {
            self.state_file(state_files::ABILITIES).save_cache(&found).ok();
        }
        Ok(found)
    }

    /// Gives what root has written here back to the project's owner.
    pub fn hand_back(&self, root: &Path) {
        [&self.top, &root.join(".fp")]
            .into_iter()
            .for_each(|own| owner::hand_back(own, [&self.top, root]));
    }

    /// A copy of a store that someone has moved into this one, as `mv` does when its name is taken.
    pub fn stray(&self) -> Option<PathBuf> {
        let mut inside =
            disk::names_in(&self.top).ok()?.into_iter().map(|name| self.top.join(name));
        inside.find(|place| place.join(MARKER.0).is_file())
    }

    pub fn size(&self) -> u64 {
        disk::size_below(&self.top)
    }

    /// Removes one of fp's own working folders.
    pub fn discard(&self, folder: &FileSpec) -> io::Result<()> {
        write::discard(&self.own(folder))
    }

    /// Another process may be at it too.
    pub fn empty_trash(&self) {
        let trash = self.own(state_files::TRASH);
        for name in disk::names_in(&trash).unwrap_or_default() {
            write::discard(&trash.join(name)).ok();
        }
    }

    /// Removes the state files that a crash left half written. Needs the lock.
    pub fn discard_unfinished(&self) -> io::Result<()> {
        [self.own_folder(), self.private_folder()]
            .iter()
            .try_for_each(|it| write::discard_temporary(it))
    }
}

fn all_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = disk::names_in(folder)?.iter().map(|name| folder.join(name)).collect();
    for path in paths.clone() {
        paths.extend(all_below(&path)?);
    }
    Ok(paths)
}
