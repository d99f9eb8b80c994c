//! The files of the repository's commits.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice as _;
use gix::diff::tree::recorder::Change;
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryMode;
use gix::worktree::stack::state::attributes::Source;

/// With one of these, only git or a program that it runs knows what a blob looks like on disk.
const REWRITING_ATTRIBUTES: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// A file or a link in a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GitFile {
    pub mode: EntryMode,
    pub blob: ObjectId,
}

pub struct GitChange {
    pub path: String,
    pub before: Option<GitFile>,
    pub after: Option<GitFile>,
}

/// `None` is the state before the first commit.
pub fn tree_of<'a>(repo: &'a gix::Repository, commit: Option<&str>) -> Result<gix::Tree<'a>> {
    let Some(commit) = commit else { return Ok(repo.empty_tree()) };
    Ok(repo.find_commit(ObjectId::from_hex(commit.as_bytes())?)?.tree()?)
}

/// A file that takes a folder's place, or the reverse, is a deletion and an addition.
pub fn changes_between(
    repo: &gix::Repository,
    commits: [Option<&str>; 2],
) -> Result<Vec<GitChange>> {
    let (from, to) = (tree_of(repo, commits[0])?, tree_of(repo, commits[1])?);
    let [from, to] = [&from, &to].map(|it| TreeRefIter::from_bytes(&it.data, repo.object_hash()));
    let mut recorder = gix::diff::tree::Recorder::default();
    gix::diff::tree(from, to, gix::diff::tree::State::default(), &repo.objects, &mut recorder)?;
    let file = |mode: EntryMode, blob| mode.is_blob_or_symlink().then_some(GitFile { mode, blob });
    let change = |record| {
        let (path, before, after) = match record {
            Change::Addition { entry_mode, oid, path, .. } => (path, None, file(entry_mode, oid)),
            Change::Deletion { entry_mode, oid, path, .. } => (path, file(entry_mode, oid), None),
            Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                (path, file(previous_entry_mode, previous_oid), file(entry_mode, oid))
            }
        };
        (before != after).then_some(GitChange { path: path.to_str().ok()?.into(), before, after })
    };
    Ok(recorder.records.into_iter().filter_map(change).collect())
}

/// Tells whether git rewrites a file on its way to the disk, in more than its line endings.
pub fn rewritten_on_checkout(repo: &gix::Repository) -> Result<impl FnMut(&str) -> Result<bool>> {
    let no_index = gix::index::State::new(repo.object_hash());
    let mut attributes = repo.attributes_only(&no_index, Source::WorktreeThenIdMapping)?;
    let mut found = attributes.selected_attribute_matches(REWRITING_ATTRIBUTES);
    Ok(move |path: &str| {
        attributes.at_entry(path, None)?.matching_attributes(&mut found);
        Ok(found.iter_selected().any(|it| it.assignment.state.is_set()))
    })
}
