//! Which anchor wrote each line of a file.

use std::cmp::Reverse;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::diff::Differ;
use super::uncovered::hint_to_cover;
use super::workspace::file_on_disk;
use crate::base::problem::problem;
use crate::engine::project::Project;
use crate::model::anchors::{AnchorId, History};
use crate::model::diff::{Comparison, FileChange, TurnChanges, is_binary, lines, lines_kept};
use crate::model::files::{Change, Kind, Node, PathFilter, Snapshot};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Author {
    /// The line is not sealed yet.
    Unsealed,
    Turn(AnchorId),
    /// Git brought it during this turn.
    Git(AnchorId),
}

pub struct BlamedLine {
    pub author: Author,
    /// With its line ending.
    pub text: Vec<u8>,
}

/// How many anchors are looked at together. The lines may all be found before the next.
const BATCH: usize = 256;

/// Follows the file as it is on disk back along the current path, through renames.
pub fn blame(differ: Differ<'_>, path: &str) -> Result<Vec<BlamedLine>> {
    let Differ { project, history } = differ;
    let (text, ()) = rayon::join(|| text_on_disk(project, history, path), || differ.load_index());
    let (text, anchors): (_, Vec<_>) =
        (text?, history.timelines().path_from(history.current).collect());
    let line = |line: &[u8]| BlamedLine { author: Author::Unsealed, text: line.to_vec() };
    let blamed: Vec<_> = lines(&text).into_iter().map(line).collect();
    let sought = (0..blamed.len()).map(|line| (line, line)).collect();
    let mut trace = Trace { differ, blamed, sought, path: path.to_owned() };

    let current = history.read_anchor(history.current.context("There is no anchor")?)?;
    let sealed = Snapshot::without_meta(&*history.objects, current.tree).get(path)?;
    trace.pass(Edit::new(history, Author::Unsealed, sealed, text)?)?;
    let (mut rest, mut passed) = (&anchors[..], None::<(Reverse<usize>, bool)>);
    'batches: while !rest.is_empty() {
        let batch = &rest[..rest.len().min(BATCH)];
        let is_renamed_at = |index| passed.is_some_and(|(Reverse(at), _)| at == index);
        let found =
            batch.par_iter().map(|&index| edits(differ, index, &trace.path, is_renamed_at(index)));
        let found: Vec<_> = found.collect();
        for edits in found {
            if trace.sought.is_empty() {
                break 'batches;
            }
            for edit in edits? {
                let place = Some((Reverse(rest[0]), matches!(edit.author, Author::Git(_))));
                // Under its old name, the file is looked for in the same anchor again.
                if place > passed && trace.pass(edit)? {
                    passed = place;
                    continue 'batches;
                }
            }
            rest = &rest[1..];
        }
    }
    Ok(trace.blamed)
}

/// One author's change to the file.
struct Edit {
    author: Author,
    /// For each line that it left, the place of that before.
    kept: Vec<Option<usize>>,
    /// The text, if there was no such file before.
    added: Option<Vec<u8>>,
}

impl Edit {
    fn new(history: &History, author: Author, before: Option<Node>, text: Vec<u8>) -> Result<Self> {
        let before = before.filter(|node| node.kind == Kind::File);
        let old = before.map_or(Ok(Vec::new()), |node| history.bytes(node.hash))?;
        Ok(Self { author, kept: lines_kept(&old, &text), added: before.is_none().then_some(text) })
    }
}

/// What the anchor at `index` did to `path`: its turn's edit, and before that git's. If the turn
/// renamed what git had brought, neither anchor has that path.
fn edits(differ: Differ<'_>, index: usize, path: &str, is_renamed_here: bool) -> Result<Vec<Edit>> {
    let (history, filter) = (differ.history, PathFilter::new([path.to_owned()]));
    if !is_renamed_here && history.changes_at(index, &filter)?.is_empty() {
        return Ok(Vec::new());
    }
    let anchor = history.read_anchor(index)?;
    let TurnChanges { own, brought, .. } = differ.turn_parts(index, &anchor, &filter)?;
    let edit = |(author, changes): (Author, Vec<Change>)| {
        let change = changes.iter().filter(|it| it.path == path).find_map(Change::of_files)?;
        let text = history.bytes(change.after?.hash);
        Some(text.and_then(|text| Edit::new(history, author, change.before, text)))
    };
    let parts = [(Author::Turn(anchor.id), own), (Author::Git(anchor.id), brought)];
    parts.into_iter().filter_map(edit).collect()
}

/// A file on its way back through the history.
struct Trace<'a> {
    differ: Differ<'a>,
    blamed: Vec<BlamedLine>,
    /// For each line whose author is still sought: its place in `blamed`, and in the version in hand.
    sought: Vec<(usize, usize)>,
    path: String,
}

impl Trace<'_> {
    /// Gives its author the lines that `edit` made, and says whether it had renamed the file.
    fn pass(&mut self, mut edit: Edit) -> Result<bool> {
        let mut is_renamed = false;
        if let Some(text) = edit.added.take().filter(|_| !self.sought.is_empty())
            && let Some(file) = self.rename_by(edit.author)?
        {
            edit = Edit::new(self.differ.history, edit.author, file.before, text)?;
            (self.path, is_renamed) = (file.old_path().to_owned(), true);
        }
        self.sought.retain_mut(|(line, place)| {
            self.blamed[*line].author = edit.author;
            edit.kept.get(*place).copied().flatten().map(|old_place| *place = old_place).is_some()
        });
        Ok(is_renamed)
    }

    fn rename_by(&self, author: Author) -> Result<Option<FileChange>> {
        let (differ, everything) = (self.differ, PathFilter::default());
        let files = match author {
            Author::Unsealed => differ.diff(Comparison::Unsealed, &everything)?.files,
            Author::Turn(id) if differ.history.parent(id)?.is_none() => Vec::new(),
            Author::Turn(id) => differ.diff(Comparison::Turn(id), &everything)?.files,
            Author::Git(id) => {
                let diff = differ.diff(Comparison::Turn(id), &everything)?;
                differ.diff_of(diff.comparison, diff.brought).files
            }
        };
        Ok(files.into_iter().find(|file| file.path == self.path && file.renamed_from.is_some()))
    }
}

fn text_on_disk(project: &Project, history: &History, path: &str) -> Result<Vec<u8>> {
    let history_hint = || {
        let path = shlex::try_quote(path).unwrap_or_default();
        format!("Run `fp log -- {path}` to see the anchors that changed it.")
    };
    match file_on_disk(project, history, path)?.filter(|(node, _)| node.kind == Kind::File) {
        Some((_, text)) if is_binary(&text) => {
            Err(problem(format!("{path} is a binary file, which has no lines."), history_hint()))
        }
        Some((_, text)) => Ok(text),
        None => {
            let hint = hint_to_cover(project, path)?.unwrap_or_else(history_hint);
            Err(problem(format!("{path} is not a file that fp covers."), hint))
        }
    }
}
