//! One file's changes, of a size that a view can hold.

use bytesize::ByteSize;
use serde::Serialize;

use crate::app::readable::{Line, ReadablePatch, Span, SyntaxBudget};
use crate::base::text::inert;
use crate::model::diff::hunks::{FileHunks, Hunk, Part};
use crate::model::diff::{FileChange, Role, patch};
use crate::model::files::{Hash, Kind};

const MOST_LINES: usize = 50_000;
const MOST_LINE_BYTES: usize = 4_000;
/// How much of a line that is too long stays on each side of a changed word.
const CONTEXT_BYTES: usize = 120;

/// How much is given syntax colours, which are far slower than all else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colours {
    AtOnce,
    All,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownPatch {
    /// These two count the lines that are cut too.
    pub added: usize,
    pub removed: usize,
    /// What lines cannot show.
    pub remarks: Vec<String>,
    pub lines: Vec<ShownLine>,
    pub is_cut: bool,
    pub has_all_colours: bool,
}

#[derive(Serialize)]
pub struct ShownLine {
    pub role: Role,
    pub numbers: (Option<usize>, Option<usize>),
    pub spans: Vec<Span>,
    /// The id by which a revert or an apply takes the hunk that this line is in.
    pub hunk: Option<String>,
}

/// What is known of a file's change once both sides have been read.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileFacts {
    pub binary: bool,
    /// Two panes of text would show no difference.
    pub same_text: bool,
    pub added: usize,
    pub removed: usize,
}

/// What can be said of a change without reading the file.
pub(super) fn remarks_on(file: &FileChange) -> Vec<String> {
    let renamed = file.renamed_from.as_ref();
    let renamed =
        renamed.map(|(from, alike)| format!("Renamed from {} ({alike}% alike)", inert(from)));
    let other = match (file.before, file.after) {
        (Some(before), Some(after)) if before.kind != after.kind => {
            Some("Changed between a file and a link.".to_owned())
        }
        (Some(before), Some(after)) if before.mode != after.mode => {
            Some(format!("Permissions: {:o} → {:o}", before.mode, after.mode))
        }
        (Some(node), None) | (None, Some(node)) if node.hash == Hash::of_blob(&[]) => {
            Some("An empty file.".to_owned())
        }
        _ => None,
    };
    renamed.into_iter().chain(other).collect()
}

impl FileFacts {
    /// Adds to `remarks` what the contents tell.
    pub(super) fn of(file: &FileChange, old: &[u8], new: &[u8], remarks: &mut Vec<String>) -> Self {
        let readable = ReadablePatch::new(file, old, new);
        remarks.extend(remarks_on_contents(file, &readable, [old, new]));
        let (added, removed) = counts(&readable, old, new);
        Self { binary: readable.is_binary(), same_text: readable.is_same_text(), added, removed }
    }
}

/// As `fp diff --stat` has them, except that text in UTF-16 is not binary here.
fn counts(readable: &ReadablePatch, old: &[u8], new: &[u8]) -> (usize, usize) {
    let of_text = || {
        let added = readable.changed_numbers().filter(|(_, new)| new.is_some()).count();
        (added, readable.changed_numbers().count() - added)
    };
    patch::line_counts(old, new).unwrap_or_else(of_text)
}

fn remarks_on_contents(
    file: &FileChange,
    readable: &ReadablePatch,
    sides: [&[u8]; 2],
) -> Vec<String> {
    let present = [file.before, file.after].into_iter().zip(sides);
    let present: Vec<_> = present.filter_map(|(node, bytes)| Some((node?.kind, bytes))).collect();
    let links = present.iter().filter(|(kind, _)| *kind == Kind::Link);
    let mut targets: Vec<_> =
        links.map(|(_, it)| inert(&String::from_utf8_lossy(it)).into_owned()).collect();
    targets.dedup();
    let sizes: Vec<_> =
        present.iter().map(|(_, it)| ByteSize(it.len() as u64).to_string()).collect();
    let link = (!targets.is_empty()).then(|| format!("A link to {}", targets.join(" → ")));
    let binary = readable.is_binary().then(|| format!("A binary file: {}", sizes.join(" → ")));
    link.into_iter().chain(binary).chain(readable.remarks.iter().cloned()).collect()
}

impl ShownPatch {
    pub(super) fn new(
        file: &FileChange,
        (old, new): (Vec<u8>, Vec<u8>),
        colours: Colours,
        has_hunks: bool,
    ) -> Self {
        let FileHunks { old, new, hunks, .. } = match has_hunks {
            true => FileHunks::new(file.clone(), (old, new)),
            false => FileHunks { file: file.clone(), old, new, hunks: Vec::new() },
        };
        let readable = ReadablePatch::new(file, &old, &new);
        let remarks = remarks_on_contents(file, &readable, [&old, &new]);
        let (added, removed) = counts(&readable, &old, &new);
        let mut budget =
            if colours == Colours::All { SyntaxBudget::FULL } else { SyntaxBudget::QUICK };
        let mut ids = hunk_ids(&hunks, &readable).into_iter();
        let shown = |line: Line| ShownLine {
            // Of git's two kinds of `Hunk` lines, the note on a missing newline starts none.
            role: if line.role == Role::Hunk && line.spans[0].text.starts_with('\\') {
                Role::Header
            } else {
                line.role
            },
            numbers: line.numbers,
            hunk: matches!(line.role, Role::Removed | Role::Added)
                .then(|| ids.next())
                .flatten()
                .cloned(),
            spans: shortened(line.spans),
        };
        let lines = readable.lines(&mut budget).filter(|line| line.role != Role::Header);
        let mut lines: Vec<_> = lines.take(MOST_LINES + 1).map(shown).collect();
        let is_cut = lines.len() > MOST_LINES;
        lines.truncate(MOST_LINES);
        let has_all_colours = colours == Colours::All || !budget.is_spent();
        Self { added, removed, remarks, lines, is_cut, has_all_colours }
    }
}

/// For each changed line of `readable`, the id of its hunk. There are none if a hunk would take
/// other lines than those shown, as in UTF-16 or when the line endings were converted too.
fn hunk_ids<'a>(hunks: &'a [Hunk], readable: &ReadablePatch) -> Vec<&'a String> {
    let (mut ids, mut numbers) = (Vec::new(), Vec::new());
    for hunk in hunks {
        let Part::Lines(old, new) = hunk.part.clone() else { continue };
        numbers.extend(old.map(|at| (Some(at + 1), None)));
        numbers.extend(new.map(|at| (None, Some(at + 1))));
        ids.resize(numbers.len(), &hunk.id);
    }
    if readable.changed_numbers().eq(numbers) { ids } else { Vec::new() }
}

/// A line that is too long loses what is far from its changed words first, and then its end.
fn shortened(spans: Vec<Span>) -> Vec<Span> {
    if spans.iter().map(|span| span.text.len()).sum::<usize>() <= MOST_LINE_BYTES {
        return spans;
    }
    let has_changes = spans.iter().any(|span| span.is_changed);
    let gap = || Span { is_stand_in: true, ..Span::plain("…".to_owned()) };
    let (mut kept, mut room) = (Vec::new(), MOST_LINE_BYTES);
    for mut span in spans {
        let part = |text: &str| Span { text: text.to_owned(), ..span };
        if has_changes && !span.is_changed && span.text.len() > 3 * CONTEXT_BYTES {
            let tail = span.text.floor_char_boundary(span.text.len() - CONTEXT_BYTES);
            let head = span.text.floor_char_boundary(CONTEXT_BYTES);
            kept.extend([part(&span.text[..head]), gap()]);
            (span, room) = (part(&span.text[tail..]), room.saturating_sub(head));
        }
        if span.text.len() > room {
            span.text = span.text[..span.text.floor_char_boundary(room)].to_owned();
            kept.extend([span, gap()]);
            break;
        }
        room -= span.text.len();
        kept.push(span);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::files::Node;
    use crate::model::fixture::for_all;

    fn change(old: &str, new: &str) -> (FileChange, (Vec<u8>, Vec<u8>)) {
        let node = |text: &str| {
            Some(Node { kind: Kind::File, hash: Hash::of_blob(text.as_bytes()), mode: 0o644 })
        };
        let file = FileChange {
            path: "f".into(),
            renamed_from: None,
            before: node(old),
            after: node(new),
        };
        (file, (old.into(), new.into()))
    }

    fn shown(old: &str, new: &str) -> ShownPatch {
        let (file, contents) = change(old, new);
        ShownPatch::new(&file, contents, Colours::All, true)
    }

    #[test]
    fn the_counts_include_what_is_cut() {
        let patch = shown("old\n", &"new\n".repeat(60_000));
        assert_eq!((patch.added, patch.removed, patch.is_cut), (60_000, 1, true));
        assert_eq!(patch.lines.len(), MOST_LINES);
    }

    #[test]
    fn a_change_at_the_end_of_a_very_long_line_is_seen() {
        let start = "é word ".repeat(1_000);
        let patch = shown(&format!("{start}old\n"), &format!("{start}new\n"));
        let spans = &patch.lines[2].spans;
        assert!(spans.iter().any(|span| span.is_changed && span.text == "new"));
        assert!(spans.iter().map(|span| span.text.len()).sum::<usize>() < MOST_LINE_BYTES);
    }

    #[test]
    fn text_that_can_only_be_taken_whole_has_no_hunks() {
        let utf16 = |text: &str| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        };
        let (file, _) = change("old", "new");
        let patch =
            ShownPatch::new(&file, (utf16("a\nb\nc\n"), utf16("A\nb\nC\n")), Colours::All, true);
        assert_eq!((patch.added, patch.removed), (2, 2));
        assert!(patch.lines.iter().all(|line| line.hunk.is_none()));
    }

    #[test]
    fn the_lines_that_name_a_hunk_are_the_lines_that_it_takes() {
        for_all(["([abc]?\n){0,12}|[ab\r\n]{0,12}"; 2], |[old, new]| {
            let (file, contents) = change(&old, &new);
            let (patch, hunks) = (shown(&old, &new), FileHunks::new(file, contents).hunks);
            for hunk in hunks {
                let Part::Lines(removed, added) = hunk.part else { continue };
                let named = patch.lines.iter().filter(|line| line.hunk.as_ref() == Some(&hunk.id));
                let named: Vec<_> = named.map(|line| line.numbers).collect();
                let taken = removed
                    .map(|at| (Some(at + 1), None))
                    .chain(added.map(|at| (None, Some(at + 1))));
                let may_be_converted = old.contains('\r') || new.contains('\r');
                assert!(
                    may_be_converted && named.is_empty() || named == taken.collect::<Vec<_>>(),
                    "{named:?}"
                );
            }
        });
    }
}
