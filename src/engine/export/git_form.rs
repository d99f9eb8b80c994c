//! Which of an anchor's files `git add -A` would take, and what it would make of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read as _;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice as _};
use gix::index::entry::{Flags, Mode, Stat};
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::attributes::Source;

use super::branch::BY_HAND;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::git::GitRepo;
use crate::engine::project::Project;
use crate::engine::worktree::Scanner;
use crate::model::anchors::History;
use crate::model::coverage::Checker;
use crate::model::files::{Change, Kind, Node, PathFilter, Snapshot, Uncovered, leaf, path};

pub struct GitForm<'a> {
    project: &'a Project,
    history: &'a History,
    repo: &'a gix::Repository,
    files: &'a Snapshot<'a>,
    /// The files and links of `files`.
    pub held: &'a [(&'a str, Node)],
    /// The commit to build on.
    pub base: &'a gix::index::File,
    pub unwatched: HashSet<String>,
    today: Checker<'a>,
    as_git: Checker<'a>,
    attributes: gix::AttributeStack<'a>,
    filter: gix::attrs::search::Outcome,
    line_endings: gix::filter::Pipeline<'a>,
    trusts_modes: bool,
    /// The HEAD of each folder that is a repository of its own.
    clones: HashMap<String, Option<String>>,
    refused: BTreeSet<String>,
}

/// What git makes of a path.
pub enum Taken<'p> {
    Nothing,
    File,
    /// It is in this folder, for which git records a commit.
    Clone(&'p str, ObjectId),
}

pub enum Blob {
    InBase(ObjectId),
    New(Vec<u8>),
}

/// Runs `work` under the ignore files and attributes that `files` has. Fails if it met a file that
/// fp cannot convert.
pub fn with_git_form<T>(
    project: &Project,
    history: &History,
    repo: &gix::Repository,
    base_tree: ObjectId,
    files: &Snapshot<'_>,
    work: impl FnOnce(&mut GitForm<'_>) -> Result<T>,
) -> Result<T> {
    let changes = history.snapshot_at(None)?.changes_to(files, &PathFilter::default())?;
    let held: Vec<_> = changes
        .iter()
        .filter_map(|change| Some((change.path.as_str(), leaf(change.after)?)))
        .collect();
    let scanner = Scanner::new(project)?;
    let gits_rules = scanner.rules.clone().only_gits();
    let index = attribute_files(history, repo, &held)?;
    let attributes = repo.attributes_only(&index, Source::IdMapping)?;
    let mut form = GitForm {
        project,
        history,
        repo,
        files,
        held: &held,
        base: &repo.index_from_tree(&base_tree)?,
        unwatched: project.git.as_ref().map(GitRepo::unwatched).transpose()?.unwrap_or_default(),
        today: scanner.checker(),
        as_git: Checker::assuming(&gits_rules, &scanner, gitignores(history, &changes, &held)?),
        filter: attributes.selected_attribute_matches(["filter"]),
        attributes,
        line_endings: gix::filter::Pipeline::new(
            repo,
            repo.attributes_only(&index, Source::IdMapping)?.detach(),
        )?,
        trusts_modes: repo.config_snapshot().boolean("core.fileMode").unwrap_or(true),
        clones: HashMap::new(),
        refused: BTreeSet::new(),
    };
    let result = work(&mut form);
    if form.refused.is_empty() {
        return result;
    }
    let paths: String = form.refused.iter().map(|path| format!("\n  {}", inert(path))).collect();
    let message = format!(
        "These changed files are under a git filter such as LFS, which fp does not run:{paths}"
    );
    Err(problem(message, BY_HAND))
}

fn named<'a>(held: &'a [(&str, Node)], name: &str) -> impl Iterator<Item = &'a (&'a str, Node)> {
    held.iter().filter(move |(path, node)| path::split(path).1 == name && node.kind == Kind::File)
}

/// By folder; empty for a folder that has none.
fn gitignores(
    history: &History,
    all: &[Change],
    held: &[(&str, Node)],
) -> Result<HashMap<String, Vec<u8>>> {
    let folder_of = |path: &str| path::split(path).0.to_owned();
    let folders = all.iter().map(|change| Ok((folder_of(&change.path), Vec::new())));
    let texts =
        named(held, ".gitignore").map(|(path, it)| Ok((folder_of(path), history.bytes(it.hash)?)));
    folders.chain(texts).collect()
}

fn attribute_files(
    history: &History,
    repo: &gix::Repository,
    held: &[(&str, Node)],
) -> Result<gix::index::State> {
    let mut index = gix::index::State::new(repo.object_hash());
    for (path, node) in named(held, ".gitattributes") {
        let blob = repo.write_blob(history.bytes(node.hash)?)?.detach();
        index.dangerously_push_entry(
            Stat::default(),
            blob,
            Flags::empty(),
            Mode::FILE,
            BStr::new(path),
        );
    }
    index.sort_entries();
    Ok(index)
}

impl GitForm<'_> {
    /// Whether a path stays as the base has it, since fp does not cover it or git does not look at it.
    pub fn stays(&mut self, path: &str) -> Result<bool> {
        Ok(self.files.meta.was_uncovered(path)
            || path::ancestors(path).chain([path]).any(|path| self.unwatched.contains(path))
            || self.today.exclusion(path, false)?.is_some_and(|why| why != Uncovered::Ignored))
    }

    pub fn taken<'p>(&mut self, path: &'p str) -> Result<Taken<'p>> {
        let base = self.base;
        let is_submodule =
            |above: &str| base.entry_by_path(above.into()).is_some_and(|it| it.mode.is_submodule());
        let is_new = base.entry_by_path(path.into()).is_none();
        if path::ancestors(path).any(is_submodule)
            || self.stays(path)?
            || is_new && self.as_git.exclusion(path, false)?.is_some()
        {
            return Ok(Taken::Nothing);
        }
        for above in path::ancestors(path) {
            let is_new = || base.prefixed_entries(path::join(above, "").as_str().into()).is_none();
            let head = || {
                GitRepo::at(&self.project.root().join(above)).filter(|_| is_new())?.head().commit
            };
            if let Some(head) = self.clones.entry(above.to_owned()).or_insert_with(head) {
                return Ok(Taken::Clone(above, head.parse()?));
            }
        }
        Ok(Taken::File)
    }

    /// `None` for a file that is refused.
    pub fn blob(&mut self, path: &str, node: Node) -> Result<Option<Blob>> {
        let in_base = self.base.entry_by_path(path.into()).map(|entry| entry.id);
        if let Some(id) = in_base.filter(|id| id.as_bytes() == node.hash.0) {
            return Ok(Some(Blob::InBase(id)));
        }
        let raw = self.history.bytes(node.hash)?;
        if node.kind != Kind::File {
            return Ok(Some(Blob::New(raw)));
        }
        self.attributes.at_entry(path, None)?.matching_attributes(&mut self.filter);
        if self.filter.iter_selected().any(|found| found.assignment.state.as_bstr().is_some()) {
            let pointer = in_base.filter(|id| is_lfs_pointer_to(self.repo, *id, &raw));
            self.refused.extend(pointer.is_none().then(|| path.to_owned()));
            return Ok(pointer.map(Blob::InBase));
        }
        let mut bytes = Vec::new();
        let converted =
            self.line_endings.convert_to_git(raw.as_slice(), Path::new(path), self.base);
        converted?.read_to_end(&mut bytes)?;
        Ok(Some(Blob::New(bytes)))
    }

    pub fn kind(&self, path: &str, node: Node) -> EntryKind {
        let in_base = self.base.entry_by_path(path.into());
        let was_executable = in_base.is_some_and(|entry| entry.mode == Mode::FILE_EXECUTABLE);
        let base_mode = if was_executable { 0o755 } else { 0o644 };
        Node { mode: if self.trusts_modes { node.mode } else { base_mode }, ..node }.git_kind()
    }
}

/// Whether the blob is a Git LFS pointer to exactly `bytes`, so that the file has not changed.
fn is_lfs_pointer_to(repo: &gix::Repository, blob: gix::ObjectId, bytes: &[u8]) -> bool {
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(bytes);
    let (Ok(pointer), Ok(digest)) = (repo.find_blob(blob), hasher.try_finalize()) else {
        return false;
    };
    pointer.data.lines().any(|line| line == format!("oid sha256:{digest}").as_bytes())
}
