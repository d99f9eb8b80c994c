//! The parts of a change that can be picked one by one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::comparison::FileChange;
use super::patch::{is_binary, joined, lines, runs};
use crate::model::anchors::History;
use crate::model::files::{Change, Hash, Kind, Node};

/// Hunks by their ids, each whole or with some of its lines. Those count from 0, the removed first.
pub type Picks = BTreeMap<String, Option<BTreeSet<usize>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Lines of the old file, and those of the new that took their place.
    Lines(Range<usize>, Range<usize>),
    Name,
    Mode,
    /// What has no lines: a binary or empty file, a link or a folder.
    Whole,
}

pub struct Hunk {
    /// It depends on the change alone, so later work leaves it valid.
    pub id: String,
    pub part: Part,
}

fn hunk(path: &str, sides: [Option<Node>; 2], part: Part) -> Hunk {
    let [before, after] = sides.map(|node| node.map(|it| (it.hash, it.mode)));
    let place = match &part {
        Part::Lines(old, new) => (0, old.start, new.start),
        Part::Name => (1, 0, 0),
        Part::Mode => (2, 0, 0),
        Part::Whole => (3, 0, 0),
    };
    let identity = serde_json::json!([path, before, after, place]).to_string();
    Hunk { id: format!("{:.12}", Hash::of_blob(identity.as_bytes()).to_string()), part }
}

pub fn of_folder(change: &Change) -> Hunk {
    hunk(&change.path, [change.before, change.after], Part::Whole)
}

/// A file's change with its bytes and its hunks.
pub struct FileHunks {
    pub file: FileChange,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub hunks: Vec<Hunk>,
}

impl FileHunks {
    pub fn new(file: FileChange, (old, new): (Vec<u8>, Vec<u8>)) -> Self {
        let sides = [file.before, file.after];
        let is_text = sides.iter().flatten().all(|node| node.kind == Kind::File)
            && !is_binary(&old)
            && !is_binary(&new);
        let both = file.before.zip(file.after).filter(|(old, new)| old.kind == new.kind);
        let mut parts = Vec::from_iter(file.renamed_from.as_ref().map(|_| Part::Name));
        parts.extend(both.filter(|(old, new)| old.mode != new.mode).map(|_| Part::Mode));
        if is_text && old != new {
            parts.extend(runs(&old, &new).into_iter().map(|(old, new)| Part::Lines(old, new)));
        } else if both.is_none() || old != new {
            parts.push(Part::Whole);
        }
        let hunks = parts.into_iter().map(|part| hunk(&file.path, sides, part)).collect();
        Self { file, old, new, hunks }
    }

    /// The name and the node of the file when it has only the hunks, or their lines, that `is_in`.
    pub fn with_only(
        &self,
        history: &History,
        is_in: impl Fn(&Hunk, usize) -> bool,
    ) -> (String, Option<Node>) {
        let Self { file, hunks, .. } = self;
        let has = |part: Part| hunks.iter().any(|hunk| hunk.part == part && is_in(hunk, 0));
        let path = if has(Part::Name) { &file.path } else { file.old_path() }.to_owned();
        let mut node = if has(Part::Whole) { file.after } else { file.before };
        if hunks.iter().any(|hunk| matches!(hunk.part, Part::Lines(..))) {
            let text = self.text_with(&is_in);
            let exists = !text.is_empty() || file.before.and(file.after).is_some();
            let like = file.before.or(file.after).filter(|_| exists);
            node = like.map(|like| Node { hash: history.derive(text), ..like });
        }
        if hunks.iter().any(|hunk| hunk.part == Part::Mode) {
            let like = if has(Part::Mode) { file.after } else { file.before };
            node = node.zip(like).map(|(node, like)| Node { mode: like.mode, ..node });
        }
        (path, node)
    }

    fn text_with(&self, is_in: &impl Fn(&Hunk, usize) -> bool) -> Vec<u8> {
        let (old, new) = (lines(&self.old), lines(&self.new));
        let (mut text, mut next) = (Vec::new(), 0);
        for hunk in &self.hunks {
            let Part::Lines(removed, added) = &hunk.part else { continue };
            text.extend(&old[next..removed.start]);
            let kept =
                removed.clone().map(|at| (!is_in(hunk, at - removed.start)).then_some(old[at]));
            let taken = (added.clone().zip(removed.len()..))
                .map(|(at, place)| is_in(hunk, place).then_some(new[at]));
            text.extend(in_order(kept.collect(), taken.collect()));
            next = removed.end;
        }
        joined(text.into_iter().chain(old[next..].iter().copied()))
    }
}

/// The lines that stay of a hunk's two sides. If no place has both, each new line stands in the
/// place of an old one; otherwise the old ones come first.
fn in_order<'a>(old: Vec<Option<&'a [u8]>>, new: Vec<Option<&'a [u8]>>) -> Vec<&'a [u8]> {
    if old.iter().zip(&new).any(|(old, new)| old.is_some() && new.is_some()) {
        return old.into_iter().chain(new).flatten().collect();
    }
    let at = |place: usize| *old.get(place).filter(|it| it.is_some()).or(new.get(place))?;
    (0..old.len().max(new.len())).filter_map(at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture::{World, for_all};

    fn hunks_of(old: &str, new: &str) -> FileHunks {
        let node = |text: &str| Node {
            kind: Kind::File,
            hash: Hash::of_blob(text.as_bytes()),
            mode: 0o644,
        };
        let (before, after) = (Some(node(old)), Some(node(new)));
        let file = FileChange { path: "f".into(), renamed_from: None, before, after };
        FileHunks::new(file, (old.into(), new.into()))
    }

    #[test]
    fn no_hunk_is_the_old_file_and_all_are_the_new() {
        let history = World::with("").history;
        for_all(["[ab\r\n]{0,12}", "[ab\r\n]{0,12}"], |[old, new]| {
            let hunks = hunks_of(&old, &new);
            assert_eq!(hunks.with_only(&history, |_, _| false).1, hunks.file.before);
            assert_eq!(hunks.with_only(&history, |_, _| true).1, hunks.file.after);
        });
    }

    #[test]
    fn a_line_that_replaces_another_takes_its_place() {
        let hunks = hunks_of("a\nb\nc\nd\n", "a\nB\nC\nd\n");
        assert_eq!(hunks.text_with(&|_, line| line % 2 == 0), b"a\nB\nc\nd\n");
        assert_eq!(hunks.text_with(&|_, line| line >= 2), b"a\nb\nc\nB\nC\nd\n");
    }

    #[test]
    fn a_last_line_without_an_ending_does_not_run_into_the_next() {
        let hunks = hunks_of("a\r\nb", "a\r\nc");
        assert_eq!(hunks.text_with(&|_, line| line == 1), b"a\r\nb\r\nc");
    }
}
