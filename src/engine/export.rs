//! Writing an anchor to the real repository as the commit that `git add -A` would have made.

use std::collections::HashMap;
use std::io::Read as _;
use std::path::Path;

use anyhow::{Context as _, Result};
use gix::bstr::{BStr, ByteSlice as _};
use gix::index::entry::{Flags, Mode, Stat};
use gix::objs::Write as _;
use gix::objs::tree::EntryKind;
use gix::refs::transaction::PreviousValue;
use gix::worktree::stack::state::attributes::Source;

use super::git::{GitRepo, users_config};
use super::project::Project;
use super::worktree::Scanner;
use crate::base::environment::{now_ms, users_variable};
use crate::base::mask::masked;
use crate::base::problem::problem;
use crate::base::text::{inert, short_sha};
use crate::model::anchors::{Anchor, AnchorId, History};
use crate::model::coverage::Checker;
use crate::model::files::{Kind, Node, PathFilter, Snapshot, Uncovered, leaf, path};

/// The user's settings that shape a commit.
const SETTINGS: [&str; 6] = [
    "core.autocrlf",
    "core.eol",
    "core.fileMode",
    "core.attributesFile",
    "user.name",
    "user.email",
];

/// Creates `branch` at a new commit on top of the anchor's base, and returns the commit's id.
/// Only objects and that branch are written, and nothing at all if it fails.
pub fn export(project: &Project, history: &History, id: AnchorId, branch: &str) -> Result<String> {
    let git = project.git.as_ref();
    let git = git
        .ok_or_else(|| problem("This project is not a git repository.", "Run `git init` first."))?;
    if git.uses_reftable() {
        return Err(problem(
            "This repository keeps its branches in a reftable, which fp cannot write.",
            format!("Run `fp timetravel {id}` and commit with git."),
        ));
    }
    let anchor = history.anchor(id)?;
    let config = users_config(Some(git))?;
    let settings =
        SETTINGS.iter().filter_map(|key| Some(format!("{key}={}", config.string(*key)?)));
    let on_disk = git.open_with(settings.chain(["core.logAllRefUpdates=false".to_owned()]))?;
    let reference = free_branch(&on_disk, branch)?;

    let mut repo = on_disk.clone().with_object_memory();
    let base = anchor.git.commit.as_deref().map(|sha| {
        let gone = || {
            problem(
                format!("The git commit {} under {id} is gone.", short_sha(sha)),
                format!("Run `fp timetravel {id}` and commit with git."),
            )
        };
        repo.find_commit(gix::ObjectId::from_hex(sha.as_bytes())?).map_err(|_| gone())
    });
    let base = base.transpose()?;
    let base_tree = base
        .as_ref()
        .map_or(Ok(repo.empty_tree().id), |commit| commit.tree_id().map(gix::Id::detach))?;
    let parent = base.map(|commit| commit.id);
    let tree = git_tree(project, history, &repo, base_tree, &history.snapshot(id)?)?;
    let commit = repo.write_object(commit_of(&anchor, tree, parent, &config))?.detach();

    for (kind, bytes) in repo.objects.take_object_memory().unwrap_or_default().values() {
        on_disk.objects.write_buf(*kind, bytes).map_err(|error| anyhow::anyhow!(error))?;
    }
    on_disk
        .reference(reference, commit, PreviousValue::MustNotExist, "")
        .with_context(|| format!("Cannot create the branch {branch}"))?;
    Ok(commit.to_string())
}

fn git_tree(
    project: &Project,
    history: &History,
    repo: &gix::Repository,
    base_tree: gix::ObjectId,
    files: &Snapshot<'_>,
) -> Result<gix::ObjectId> {
    let base = repo.index_from_tree(&base_tree)?;
    let changes = history.snapshot_at(None)?.changes_to(files, &PathFilter::default())?;
    let held: Vec<_> = changes
        .iter()
        .filter_map(|change| Some((change.path.as_str(), leaf(change.after)?)))
        .collect();
    let named = |wanted: &'static str| {
        held.iter()
            .filter(move |(path, node)| path::split(path).1 == wanted && node.kind == Kind::File)
    };

    let unwatched = project.git.as_ref().map(GitRepo::unwatched).transpose()?.unwrap_or_default();
    let scanner = Scanner::new(project)?;
    let mut today = scanner.checker();
    let mut stays = |path: &str| -> Result<bool> {
        Ok(files.meta.was_uncovered(path)
            || path::ancestors(path).chain([path]).any(|path| unwatched.contains(path))
            || today.exclusion(path, false)?.is_some_and(|why| why != Uncovered::Ignored))
    };
    let folders =
        changes.iter().map(|change| (path::split(&change.path).0.to_owned(), Ok(Vec::new())));
    let gitignores = named(".gitignore")
        .map(|(path, node)| (path::split(path).0.to_owned(), history.bytes(node.hash)));
    let gitignores = folders
        .chain(gitignores)
        .map(|(folder, text)| Ok((folder, text?)))
        .collect::<Result<HashMap<_, _>>>()?;
    let gits_rules = scanner.rules.clone().only_gits();
    let mut as_git = Checker::assuming(&gits_rules, &scanner, gitignores);

    // Only while git is still on the base does its index tell of a `git rm --cached`.
    let is_on_base = repo.head_tree_id().is_ok_and(|tree| tree == base_tree);
    let index = project.git.as_ref().filter(|_| is_on_base).map_or(Ok(None), GitRepo::index)?;
    let is_untracked = |path: &str| {
        let is_sparse = path::ancestors(path).any(|above| unwatched.contains(above));
        !is_sparse
            && index.as_ref().is_some_and(|index| index.entry_index_by_path(path.into()).is_err())
    };

    let mut editor = repo.edit_tree(base_tree)?;
    for entry in base.entries() {
        let Ok(path) = entry.path(&base).to_str() else { continue };
        let found = files.get(path)?;
        let is_there =
            if entry.mode.is_submodule() { found.is_some() } else { leaf(found).is_some() };
        if !is_there && (!stays(path)? || is_untracked(path)) {
            editor.remove(path)?;
        }
    }

    let mut attributes = gix::index::State::new(repo.object_hash());
    for (path, node) in named(".gitattributes") {
        let blob = repo.write_blob(history.bytes(node.hash)?)?.detach();
        attributes.dangerously_push_entry(
            Stat::default(),
            blob,
            Flags::empty(),
            Mode::FILE,
            BStr::new(path),
        );
    }
    attributes.sort_entries();
    let mut filters = repo.attributes_only(&attributes, Source::IdMapping)?;
    let mut filter = filters.selected_attribute_matches(["filter"]);
    let mut line_endings = gix::filter::Pipeline::new(
        repo,
        repo.attributes_only(&attributes, Source::IdMapping)?.detach(),
    )?;
    let trusts_modes = repo.config_snapshot().boolean("core.fileMode").unwrap_or(true);

    let mut refused = Vec::new();
    let mut nested = HashMap::new();
    for &(path, node) in &held {
        let in_base = base.entry_by_path(path.into());
        let is_submodule = |above: &str| {
            base.entry_by_path(above.into()).is_some_and(|entry| entry.mode.is_submodule())
        };
        if path::ancestors(path).any(is_submodule)
            || stays(path)?
            || in_base.is_none() && as_git.exclusion(path, false)?.is_some()
        {
            continue;
        }
        let clone_at = |above: &str| {
            let is_new = || base.prefixed_entries(path::join(above, "").as_str().into()).is_none();
            GitRepo::at(&project.root().join(above)).filter(|_| is_new())?.head().commit
        };
        let clone = path::ancestors(path).find_map(|above| {
            Some((above, nested.entry(above).or_insert_with(|| clone_at(above)).clone()?))
        });
        if let Some((folder, head)) = clone {
            editor.upsert(folder, EntryKind::Commit, gix::ObjectId::from_hex(head.as_bytes())?)?;
            continue;
        }
        let mut blob = in_base.map(|entry| entry.id).filter(|id| id.as_bytes() == node.hash.0);
        if blob.is_none() {
            let mut bytes = history.bytes(node.hash)?;
            filters.at_entry(path, None)?.matching_attributes(&mut filter);
            if node.kind == Kind::File
                && filter.iter_selected().any(|found| found.assignment.state.as_bstr().is_some())
            {
                blob =
                    in_base.map(|entry| entry.id).filter(|id| is_lfs_pointer_to(repo, *id, &bytes));
                refused.extend(blob.is_none().then(|| format!("\n  {}", inert(path))));
            } else {
                if node.kind == Kind::File {
                    let raw = std::mem::take(&mut bytes);
                    line_endings
                        .convert_to_git(raw.as_slice(), Path::new(path), &base)?
                        .read_to_end(&mut bytes)?;
                }
                blob = Some(repo.write_blob(bytes)?.detach());
            }
        }
        let Some(blob) = blob else { continue };
        let base_mode = if in_base.is_some_and(|entry| entry.mode == Mode::FILE_EXECUTABLE) {
            0o755
        } else {
            0o644
        };
        editor.upsert(
            path,
            Node { mode: if trusts_modes { node.mode } else { base_mode }, ..node }.git_kind(),
            blob,
        )?;
    }
    if !refused.is_empty() {
        let message = format!(
            "These changed files are under a git filter such as LFS, which fp does not run:{}",
            refused.concat()
        );
        return Err(problem(message, "Run `fp timetravel` to the anchor and commit with git."));
    }
    Ok(editor.write()?.detach())
}

fn free_branch(repo: &gix::Repository, branch: &str) -> Result<gix::refs::FullName> {
    let other_name = "Choose another name for `--branch`.";
    let reference = gix::refs::FullName::try_from(format!("refs/heads/{branch}"))
        .ok()
        .filter(|_| !branch.starts_with('-') && branch != "HEAD");
    let reference = reference.ok_or_else(|| {
        problem(format!("`{}` is not a valid branch name.", inert(branch)), other_name)
    })?;
    let clashes = |other: &str| path::is_within(other, branch) || path::is_within(branch, other);
    // The checked-out branch counts even before its first commit: creating it would move HEAD.
    let names = repo
        .references()?
        .local_branches()?
        .flatten()
        .map(|found| found.name().to_owned())
        .collect::<Vec<_>>();
    match names
        .into_iter()
        .chain(repo.head_name()?)
        .map(|name| name.shorten().to_string())
        .find(|name| clashes(name))
    {
        Some(name) if name == branch => {
            Err(problem(format!("The branch `{name}` exists already."), other_name))
        }
        Some(name) => Err(problem(
            format!("Git cannot have `{branch}` beside the branch `{name}`."),
            other_name,
        )),
        None => Ok(reference),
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

fn commit_of(
    anchor: &Anchor,
    tree: gix::ObjectId,
    parent: Option<gix::ObjectId>,
    config: &gix::config::File,
) -> gix::objs::Commit {
    let signature = |role: &str| {
        let part = |variable: &str, key: &str, default: &str| {
            let set = users_variable(&format!("GIT_{role}_{variable}"))
                .map(|value| value.as_encoded_bytes().into());
            set.or_else(|| config.string(key)).unwrap_or_else(|| default.into())
        };
        let time =
            gix::date::Time::new(now_ms() / 1000, chrono::Local::now().offset().local_minus_utc());
        gix::actor::Signature {
            name: part("NAME", "user.name", "flashpoint"),
            email: part("EMAIL", "user.email", "fp@localhost"),
            time,
        }
    };
    gix::objs::Commit {
        tree,
        parents: parent.into_iter().collect(),
        author: signature("AUTHOR"),
        committer: signature("COMMITTER"),
        encoding: None,
        // An older fp masked less, and a title that was typed is stored as it is.
        message: format!("{}\n", masked(&anchor.label.title)).into(),
        extra_headers: Vec::new(),
    }
}
