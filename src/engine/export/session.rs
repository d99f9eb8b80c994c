//! A session as a series of commits: each turn's own changes, merged onto git's files as a
//! cherry-pick would. What was on disk between the turns never reaches the repository.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::branch::NewBranch;
use super::git_form::{Blob, GitForm, Taken, with_git_form};
use crate::base::problem::problem;
use crate::base::text::{inert, short_sha};
use crate::engine::query::Differ;
use crate::engine::store::merge_text;
use crate::model::anchors::{Anchor, AnchorId, GitMoves, History};
use crate::model::diff::{Comparison, Diff, FileChange};
use crate::model::files::{Node, PathFilter, path};

pub struct ExportedSession {
    /// The commit under the first.
    pub base: Option<String>,
    /// Oldest first, each with the last turn that is in it.
    pub commits: Vec<(String, AnchorId)>,
    /// The turns that changed nothing that git would hold.
    pub empty: Vec<AnchorId>,
    /// Those in which what git brought cannot be kept apart.
    pub mixed: Vec<AnchorId>,
}

/// `turns` are oldest first. `message` is asked about the turns of each commit.
pub fn export_session(
    differ: Differ<'_>,
    turns: &[Anchor],
    branch: &str,
    squash: bool,
    message: impl Fn(&[&Anchor]) -> String,
) -> Result<ExportedSession> {
    let Differ { project, history } = differ;
    let own = |turn: &Anchor| differ.diff(Comparison::Turn(turn.id), &PathFilter::default());
    let diffs = turns.iter().map(own).collect::<Result<Vec<_>>>()?;
    let attempt = |base: &Option<String>| {
        let branch = NewBranch::begin(project, branch)?;
        let base_tree = branch.base_tree(base.as_deref())?;
        let files = history.snapshot(turns[turns.len() - 1].id)?;
        let trees = with_git_form(project, history, &branch.repo, base_tree, &files, |form| {
            let mut picker = Picker::on(&branch.repo, form);
            let mut trees = vec![base_tree];
            for (turn, diff) in turns.iter().zip(&diffs) {
                let clashes = picker.pick(diff)?;
                if !clashes.is_empty() {
                    return Err(inseparable(turn, &clashes, base.as_deref()));
                }
                trees.push(picker.write_on(trees[trees.len() - 1])?);
            }
            Ok(trees)
        })?;
        anyhow::Ok((branch, base.clone(), trees))
    };
    let bases = bases(history, turns)?;
    let (branch, base, trees) = attempt(&bases[0])
        .or_else(|error| bases[1..].iter().find_map(|it| attempt(it).ok()).ok_or(error))?;

    let (with_work, empty): (Vec<_>, Vec<_>) =
        turns.iter().zip(trees.windows(2)).partition(|(_, trees)| trees[0] != trees[1]);
    let mut commits: Vec<(String, AnchorId)> = Vec::new();
    for group in with_work.chunks(if squash { turns.len() } else { 1 }) {
        let (last, tree) = (group[group.len() - 1].0, group[group.len() - 1].1[1]);
        let message = message(&group.iter().map(|(turn, _)| *turn).collect::<Vec<_>>());
        let parent = commits.last().map(|(commit, _)| commit.as_str()).or(base.as_deref());
        commits.push((branch.commit(tree, parent, &message, last.unix_ms)?, last.id));
    }
    let (tip, _) = commits.last().ok_or_else(|| {
        problem(
            "The session changed nothing that git would hold, so nothing was written.",
            "Run `fp diff --session` to see its work.",
        )
    })?;
    branch.finish(tip)?;
    let mixed = diffs.into_iter().flat_map(|diff| diff.mixed).collect();
    Ok(ExportedSession {
        base,
        commits,
        empty: empty.iter().map(|(turn, _)| turn.id).collect(),
        mixed,
    })
}

/// The commits to try to build on: the last that git brought, and then where the session began.
fn bases(history: &History, turns: &[Anchor]) -> Result<Vec<Option<String>>> {
    let first = turns.first().context("The session has no turn")?;
    let parent = history.parent(first.id)?.ok_or_else(|| {
        problem(
            format!(
                "{} is the first anchor, so its turn cannot be told from what was there before.",
                first.id
            ),
            "Export an anchor instead, which takes all its files.",
        )
    })?;
    let recorded = |turn: &Anchor| GitMoves::recorded_in(&turn.label);
    let mut bases =
        Vec::from_iter(turns.iter().rev().find_map(|it| Some(recorded(it)?.moves.pop()?.to)));
    match recorded(first) {
        Some(moves) => bases.push(moves.began),
        None => bases.extend([history.anchor(parent)?.git.commit, first.git.commit.clone()]),
    }
    bases.dedup();
    Ok(bases)
}

fn inseparable(turn: &Anchor, paths: &[String], base: Option<&str>) -> anyhow::Error {
    let (id, title) = (turn.id, inert(&turn.label.title));
    let paths: String = paths.iter().map(|path| format!("\n  {}", inert(path))).collect();
    let base = base.map_or("git".to_owned(), |base| format!("the commit {}", short_sha(base)));
    problem(
        format!(
            "{id} \"{title}\" cannot be separated from edits that are neither the session's nor in {base}, so nothing was written:{paths}"
        ),
        format!("`fp export {id}` makes one commit of the files as they were, with those edits."),
    )
}

/// A file as git has it.
#[derive(Clone, PartialEq)]
struct Version {
    kind: EntryKind,
    bytes: Vec<u8>,
}

struct Picker<'a, 'f> {
    repo: &'a gix::Repository,
    form: &'a mut GitForm<'f>,
    /// Everything in the newest commit.
    files: BTreeMap<String, (EntryKind, ObjectId)>,
    unwritten: Vec<String>,
}

impl<'a, 'f> Picker<'a, 'f> {
    fn on(repo: &'a gix::Repository, form: &'a mut GitForm<'f>) -> Self {
        let file = |entry: &gix::index::Entry| {
            Some((
                entry.path(form.base).to_string(),
                (entry.mode.to_tree_entry_mode()?.kind(), entry.id),
            ))
        };
        let files = form.base.entries().iter().filter_map(file).collect();
        Self { repo, form, files, unwritten: Vec::new() }
    }

    /// Merges a turn in, and gives the paths where that fails.
    fn pick(&mut self, turn: &Diff) -> Result<Vec<String>> {
        let (mut clashes, mut results) = (Vec::new(), Vec::new());
        for file in &turn.files {
            let FileChange { path, before, after, .. } = file;
            let (before, after) =
                (self.version(file.old_path(), *before)?, self.version(path, *after)?);
            let source = if before.is_some() { file.old_path() } else { path };
            let is_done = self.present(source)?.is_none() && self.present(path)? == after;
            if before.is_none() && after.is_none() || is_done {
                continue;
            }
            match merge(self.present(source)?, before, after)? {
                Some(result) => {
                    self.files.remove(source);
                    self.unwritten.push(source.to_owned());
                    results.extend(result.map(|result| (path, result)));
                }
                None => clashes.push(path.clone()),
            }
        }
        for (path, Version { kind, bytes }) in results {
            let inside = self.files.range(path::join(path, "")..).next();
            if path::ancestors(path).chain([path.as_str()]).any(|it| self.files.contains_key(it))
                || inside.is_some_and(|(inner, _)| path::is_within(inner, path))
            {
                clashes.push(path.clone());
            }
            self.files.insert(path.clone(), (kind, self.repo.write_blob(bytes)?.detach()));
            self.unwritten.push(path.clone());
        }
        Ok(clashes)
    }

    /// `None` also for what git would not take.
    fn version(&mut self, path: &str, node: Option<Node>) -> Result<Option<Version>> {
        let Some(node) = node else { return Ok(None) };
        let is_taken = matches!(self.form.taken(path)?, Taken::File);
        let bytes = match if is_taken { self.form.blob(path, node)? } else { None } {
            None => return Ok(None),
            Some(Blob::InBase(id)) => self.repo.find_blob(id)?.take_data(),
            Some(Blob::New(bytes)) => bytes,
        };
        Ok(Some(Version { kind: self.form.kind(path, node), bytes }))
    }

    fn present(&self, path: &str) -> Result<Option<Version>> {
        let file = self.files.get(path).filter(|(kind, _)| *kind != EntryKind::Commit);
        file.map(|&(kind, id)| Ok(Version { kind, bytes: self.repo.find_blob(id)?.take_data() }))
            .transpose()
    }

    /// The tree that is `last` with what has been picked since.
    fn write_on(&mut self, last: ObjectId) -> Result<ObjectId> {
        let mut editor = self.repo.edit_tree(last)?;
        for path in self.unwritten.drain(..) {
            match self.files.get(&path) {
                Some(&(kind, id)) => editor.upsert(path, kind, id)?,
                None => editor.remove_leaf(path)?,
            };
        }
        Ok(editor.write()?.detach())
    }
}

/// What becomes of `ours` through the change from `before` to `after`; `None` if that conflicts.
fn merge(
    ours: Option<Version>,
    before: Option<Version>,
    after: Option<Version>,
) -> Result<Option<Option<Version>>> {
    let (ours, before, after) = match (ours, before, after) {
        (Some(ours), Some(before), Some(after)) => (ours, before, after),
        (ours, before, after) => {
            let bytes = |version: &Option<Version>| version.as_ref().map(|it| it.bytes.clone());
            return Ok((bytes(&ours) == bytes(&before) || ours == after).then_some(after));
        }
    };
    let kind = if before.kind == after.kind { ours.kind } else { after.kind };
    let has_link = [&ours, &before, &after].iter().any(|it| it.kind == EntryKind::Link);
    if has_link && ours != before && ours != after {
        return Ok(None);
    }
    let merged = merge_text([ours.bytes, before.bytes, after.bytes], Default::default())?;
    Ok(merged.filter(|(_, is_clean)| *is_clean).map(|(bytes, _)| Some(Version { kind, bytes })))
}
