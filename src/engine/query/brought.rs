//! Keeping what git brought apart from a turn's own work.
//!
//! Git's changes are merged into the files as they were before the turn. That state never was on
//! disk, and no anchor holds it: what leads up to it is git's, and the rest is the turn's.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context as _, Result, anyhow};
use gix::bstr::ByteSlice as _;

use super::diff::Differ;
use crate::engine::git::commits::{GitChange, GitFile, changes_between, rewritten_on_checkout};
use crate::engine::store::merge_keeping_ours;
use crate::model::anchors::{GitMove, History};
use crate::model::diff::renames::{self, Load};
use crate::model::diff::{TurnChanges, is_binary, patch};
use crate::model::files::{Change, Kind, Node, PathFilter, Snapshot, folder, leaf, path};

/// A turn in which git moved.
pub(super) struct MixedTurn<'a> {
    /// All of them.
    pub changes: &'a [Change],
    pub moves: &'a [GitMove],
    /// The files after it or, if they are only on disk, before.
    pub files: &'a Snapshot<'a>,
    pub load: &'a Load<'a>,
}

/// The parts of its changes that `filter` selects. Fails if git no longer has the commits.
pub(super) fn separate(
    differ: Differ<'_>,
    turn: MixedTurn<'_>,
    filter: &PathFilter,
) -> Result<TurnChanges> {
    let git = differ.project.git.as_ref().context("The repository is gone")?;
    let (repo, unwatched) = (git.open()?, LazyCell::new(|| git.unwatched()));
    let files = turn.changes.iter().filter_map(Change::of_files);
    let files = files.map(|change| (change.path.clone(), File { between: change.before, change }));
    let mut files: Files = files.collect();
    let is_rewritten = &mut rewritten_on_checkout(&repo)?;
    let mut merger = Merger { repo: &repo, history: differ.history, load: turn.load, is_rewritten };
    for GitMove { from, to, is_sure } in turn.moves {
        let mut brought = changes_between(&repo, [from.as_deref(), to.as_deref()])?;
        if !is_sure {
            merger.merge_if_arrived(&mut files, brought)?;
            continue;
        }
        merger.follow_renames(&mut files, &mut brought)?;
        // An earlier move may matter to a later one's renames and votes.
        brought.retain(|git| turn.moves.len() > 1 || filter.matches(&git.path));
        for git in brought {
            // It is as before the turn. If git can have written it, the turn has undone that.
            if !files.contains_key(&git.path) && !turn.files.meta.was_uncovered(&git.path) {
                let unwatched = unwatched.as_ref().map_err(|error| anyhow!("{error:#}"))?;
                if !path::ancestors(&git.path).chain([&*git.path]).any(|it| unwatched.contains(it))
                {
                    let (path, node) = (git.path.clone(), leaf(turn.files.get(&git.path)?));
                    let change = Change { path: path.clone(), before: node, after: node };
                    files.insert(path, File { change, between: node });
                }
            }
            if let Some(file) = files.get_mut(&git.path) {
                file.between = merger.merge(file, &git)?;
            }
        }
    }
    let changes: Vec<_> = turn.changes.iter().filter(|it| filter.matches(&it.path)).collect();
    Ok(split(&changes, files.into_values().filter(|file| filter.matches(&file.change.path))))
}

type Files = BTreeMap<String, File>;

struct File {
    change: Change,
    /// As before the turn, with what git has brought.
    between: Option<Node>,
}

struct Merger<'a> {
    repo: &'a gix::Repository,
    history: &'a History,
    load: &'a Load<'a>,
    is_rewritten: &'a mut dyn FnMut(&str) -> Result<bool>,
}

fn is_blob(node: Option<Node>, git: Option<GitFile>) -> bool {
    node.map(|node| (node.hash.git(), node.git_kind()))
        == git.map(|git| (git.blob, git.mode.kind()))
}

impl Merger<'_> {
    fn bytes(&self, file: &File, node: Option<Node>) -> Result<Vec<u8>> {
        let is_last = node == file.change.after;
        node.map_or(Ok(Vec::new()), |node| (self.load)(&file.change.path, node, is_last))
    }

    /// Merges all of `brought` if it takes most files closer to what the turn left, and else none.
    fn merge_if_arrived(&mut self, files: &mut Files, brought: Vec<GitChange>) -> Result<()> {
        let (mut results, mut votes) = (Vec::new(), 0);
        for git in brought {
            let Some(file) = files.get(&git.path) else {
                votes -= 1;
                continue;
            };
            let result = self.merge(file, &git)?;
            votes += self.distance(file, file.between)?.cmp(&self.distance(file, result)?) as isize;
            results.push((git.path, result));
        }
        for (path, result) in results.into_iter().filter(|_| votes > 0) {
            files.entry(path).and_modify(|file| file.between = result);
        }
        Ok(())
    }

    /// Git takes the edits that a file had along to its new name, so that is where they are merged.
    fn follow_renames(&self, files: &mut Files, brought: &mut [GitChange]) -> Result<()> {
        let was_edited = |git: &GitChange| {
            let file = files.get(&git.path).filter(|file| file.change.after.is_none());
            git.after.is_none()
                && file.is_some_and(|it| it.between.is_some() && !is_blob(it.between, git.before))
        };
        if !brought.iter().any(was_edited) {
            return Ok(());
        }
        let is_new = |git: &GitChange| git.before.is_none() && files.contains_key(&git.path);
        let node = |file: GitFile| {
            let hash = self.history.derive(self.repo.find_blob(file.blob)?.take_data());
            anyhow::Ok(Node { kind: Kind::File, hash, mode: 0 })
        };
        let as_change = |git: &GitChange| {
            let [before, after] = [git.before, git.after].map(|file| file.map(node).transpose());
            Ok(Change { path: git.path.clone(), before: before?, after: after? })
        };
        let candidates = brought.iter().filter(|git| was_edited(git) || is_new(git));
        let (candidates, history) =
            (candidates.map(as_change).collect::<Result<Vec<_>>>()?, self.history);
        let olds: HashMap<_, _> =
            brought.iter().map(|git| (git.path.clone(), git.before)).collect();
        let renames = renames::detect(&candidates, &|_, node, _| history.bytes(node.hash));
        let renames: HashMap<_, _> =
            renames.into_iter().filter_map(|it| Some((it.path, it.renamed_from?.0))).collect();
        for git in brought {
            let Some(old_path) = renames.get(&git.path) else { continue };
            let edited = files.get_mut(old_path).and_then(|file| file.between.take());
            files.entry(git.path.clone()).and_modify(|file| file.between = edited);
            git.before = olds[old_path];
        }
        Ok(())
    }

    /// How many lines there are between `node` and what the turn left.
    fn distance(&self, file: &File, node: Option<Node>) -> Result<usize> {
        if node == file.change.after {
            return Ok(0);
        }
        let counts =
            patch::line_counts(&self.bytes(file, node)?, &self.bytes(file, file.change.after)?);
        Ok(1 + counts.map_or(0, |(added, removed)| added + removed))
    }

    /// The file with git's change too. Where that clashes, the resolution is the turn's work.
    fn merge(&mut self, file: &File, git: &GitChange) -> Result<Option<Node>> {
        let (ours, last) = (file.between, file.change.after);
        if is_blob(ours, git.before) && is_blob(last, git.after) || (self.is_rewritten)(&git.path)?
        {
            return Ok(last);
        }
        let (our_bytes, last_bytes) = (self.bytes(file, ours)?, self.bytes(file, last)?);
        let base = self.as_on_disk(git.before, [&our_bytes, &last_bytes])?;
        let theirs = self.as_on_disk(git.after, [&last_bytes, &our_bytes])?;
        let is_text = |bytes: &Vec<u8>| !is_binary(bytes);
        let (bytes, git_file) = match (git.after, ours) {
            (None, _) => return Ok(ours.filter(|_| our_bytes != base)),
            (Some(_), None) if git.before.is_some() => return Ok(None),
            (Some(after), _) if our_bytes == base => (theirs, after),
            (Some(after), Some(Node { kind: Kind::File, .. }))
                if after.mode.is_blob()
                    && [&our_bytes, &base, &theirs].into_iter().all(is_text) =>
            {
                (merge_keeping_ours([our_bytes, base, theirs])?, after)
            }
            _ => return Ok(ours),
        };
        let keeps_mode = git.before.is_some_and(|before| before.mode == git_file.mode);
        let fitting =
            [last, ours].into_iter().flatten().find(|it| it.git_kind() == git_file.mode.kind());
        let (kind, mode) = match ours.filter(|_| keeps_mode).or(fitting) {
            Some(node) => (node.kind, node.mode),
            None if git_file.mode.is_link() => (Kind::Link, 0),
            None => (Kind::File, u32::from(git_file.mode.value()) & 0o777),
        };
        // What the turn left may be on disk only, where it is read when it is needed.
        let hash = match last.filter(|_| bytes == last_bytes) {
            Some(last) => last.hash,
            None => self.history.derive(bytes),
        };
        Ok(Some(Node { kind, hash, mode }))
    }

    /// A blob with the line endings that git gave it, going by the first of `like` that has lines.
    fn as_on_disk(&self, file: Option<GitFile>, like: [&Vec<u8>; 2]) -> Result<Vec<u8>> {
        let Some(file) = file else { return Ok(Vec::new()) };
        let bytes = self.repo.find_blob(file.blob)?.take_data();
        let has_crlf =
            |text: &&Vec<u8>| text.find_iter("\r\n").count() == text.find_iter("\n").count();
        let wants_crlf = like.iter().find(|text| text.contains(&b'\n')).is_some_and(has_crlf);
        let converts = wants_crlf && !is_binary(&bytes) && !bytes.contains(&b'\r');
        Ok(if converts { bytes.replace("\n", "\r\n") } else { bytes })
    }
}

/// A folder that comes or goes with a file that git brought is git's too.
fn split(changes: &[&Change], files: impl Iterator<Item = File>) -> TurnChanges {
    let mut parts = TurnChanges::default();
    for File { change: Change { path, before, after }, between } in files {
        let part =
            |before, after| (before != after).then(|| Change { path: path.clone(), before, after });
        parts.brought.extend(part(before, between));
        parts.own.extend(part(between, after));
    }
    let places = parts.brought.iter().flat_map(|it| path::ancestors(&it.path).chain([&*it.path]));
    let places: HashSet<_> = places.map(str::to_owned).collect();
    for change in changes {
        let (before, after) = (folder(change.before), folder(change.after));
        let is_gits = before.is_some() != after.is_some() && places.contains(&change.path);
        let part = if is_gits { &mut parts.brought } else { &mut parts.own };
        part.extend(before.or(after).map(|_| Change { path: change.path.clone(), before, after }));
    }
    parts.own.sort_by(|a, b| a.path.cmp(&b.path));
    parts
}
