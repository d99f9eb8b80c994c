//! Merging a turn's changes onto git's files, as a cherry-pick would.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::git_form::{Blob, GitForm, Taken};
use crate::engine::store::merge_text;
use crate::model::diff::{Diff, FileChange, lines};
use crate::model::files::{Node, path};

/// A file as git has it.
#[derive(Clone, PartialEq)]
struct Version {
    kind: EntryKind,
    bytes: Vec<u8>,
}

pub struct Picker<'a, 'f> {
    repo: &'a gix::Repository,
    form: &'a mut GitForm<'f>,
    /// Everything in the newest commit.
    files: BTreeMap<String, (EntryKind, ObjectId)>,
    unwritten: Vec<String>,
    /// For each path, lines of others that a turn took out, as `git stash` does. Git never had them.
    set_aside: HashMap<String, HashSet<Vec<u8>>>,
}

impl<'a, 'f> Picker<'a, 'f> {
    pub fn on(repo: &'a gix::Repository, form: &'a mut GitForm<'f>) -> Self {
        let file = |entry: &gix::index::Entry| {
            Some((
                entry.path(form.base).to_string(),
                (entry.mode.to_tree_entry_mode()?.kind(), entry.id),
            ))
        };
        let files = form.base.entries().iter().filter_map(file).collect();
        Self { repo, form, files, unwritten: Vec::new(), set_aside: HashMap::new() }
    }

    /// Merges a turn in, and gives the paths where that fails.
    pub fn pick(&mut self, turn: &Diff) -> Result<Vec<String>> {
        let (mut clashes, mut results) = (Vec::new(), Vec::new());
        for file in &turn.files {
            let FileChange { path, before, after, .. } = file;
            let (before, after) =
                (self.version(file.old_path(), *before)?, self.version(path, *after)?);
            let source = if before.is_some() { file.old_path() } else { path };
            let ours = self.present(source)?;
            if self.brings_back(source, [&ours, &before, &after]) {
                clashes.push(path.clone());
            }
            let is_done = ours.is_none() && self.present(path)? == after;
            if before.is_none() && after.is_none() || is_done {
                continue;
            }
            match merge(ours, before, after)? {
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

    /// Whether a change adds lines that were set aside; and notes those that it sets aside.
    fn brings_back(&mut self, path: &str, versions: [&Option<Version>; 3]) -> bool {
        if versions[0] == versions[1] && !self.set_aside.contains_key(path) {
            return false;
        }
        let [ours, before, after]: [HashSet<_>; 3] =
            versions.map(|version| version.iter().flat_map(|it| lines(&it.bytes)).collect());
        let set_aside = self.set_aside.entry(path.to_owned()).or_default();
        let gone = before.difference(&after).filter(|line| !ours.contains(*line));
        set_aside
            .extend(gone.filter(|line| !line.trim_ascii().is_empty()).map(|line| line.to_vec()));
        after.difference(&before).any(|line| set_aside.contains(*line))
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
    pub fn write_on(&mut self, last: ObjectId) -> Result<ObjectId> {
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
