//! An anchor as the commit that `git add -A` would have made.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice as _;
use gix::objs::tree::EntryKind;

use super::branch::NewBranch;
use super::git_form::{Blob, GitForm, Taken, with_git_form};
use crate::base::environment::now_ms;
use crate::engine::git::GitRepo;
use crate::engine::project::Project;
use crate::model::anchors::{Anchor, History};
use crate::model::files::{Snapshot, leaf, path};

/// Creates `branch` at a new commit on top of the anchor's base, and returns the commit's id.
pub fn export_anchor(
    project: &Project,
    history: &History,
    anchor: &Anchor,
    branch: &str,
    message: &str,
) -> Result<String> {
    let (branch, base) = (NewBranch::begin(project, branch)?, anchor.git.commit.as_deref());
    let (base_tree, files) = (branch.base_tree(base)?, history.snapshot(anchor.id)?);
    let tree = with_git_form(project, history, &branch.repo, base_tree, &files, |form| {
        git_tree(project, &branch.repo, base_tree, &files, form)
    })?;
    let commit = branch.commit(tree, base, message, now_ms())?;
    branch.finish(&commit).map(|()| commit)
}

fn git_tree(
    project: &Project,
    repo: &gix::Repository,
    base_tree: ObjectId,
    files: &Snapshot<'_>,
    form: &mut GitForm<'_>,
) -> Result<ObjectId> {
    // Only while git is still on the base does its index tell of a `git rm --cached`.
    let is_on_base = repo.head_tree_id().is_ok_and(|tree| tree == base_tree);
    let index = project.git.as_ref().filter(|_| is_on_base).map_or(Ok(None), GitRepo::index)?;
    let is_untracked = |form: &GitForm<'_>, path: &str| {
        let is_sparse = path::ancestors(path).any(|above| form.unwatched.contains(above));
        !is_sparse
            && index.as_ref().is_some_and(|index| index.entry_index_by_path(path.into()).is_err())
    };

    let (mut editor, base) = (repo.edit_tree(base_tree)?, form.base);
    for entry in base.entries() {
        let Ok(path) = entry.path(base).to_str() else { continue };
        let found = files.get(path)?;
        let is_there =
            if entry.mode.is_submodule() { found.is_some() } else { leaf(found).is_some() };
        if !is_there && (!form.stays(path)? || is_untracked(form, path)) {
            editor.remove(path)?;
        }
    }
    for &(path, node) in form.held {
        match form.taken(path)? {
            Taken::Nothing => {}
            Taken::Clone(folder, head) => _ = editor.upsert(folder, EntryKind::Commit, head)?,
            Taken::File => {
                let blob = match form.blob(path, node)? {
                    None => continue,
                    Some(Blob::InBase(id)) => id,
                    Some(Blob::New(bytes)) => repo.write_blob(bytes)?.detach(),
                };
                editor.upsert(path, form.kind(path, node), blob)?;
            }
        }
    }
    Ok(editor.write()?.detach())
}
