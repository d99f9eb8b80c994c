//! What to point out in each line of a patch.

use super::pairing::pairs;
use super::words::{self, Marks};
use crate::model::diff::Role;
use crate::model::diff::patch::PatchLine;

/// Of one run of changed lines, all of which is compared before its first line can be shown.
const MOST_RUN_BYTES: usize = 8 << 20;

pub struct MarkedLine<'a> {
    pub line: &'a PatchLine,
    /// Without its ending.
    pub text: &'a [u8],
    /// `None` unless it changed and has a counterpart on the other side.
    pub marks: Option<Marks>,
    /// Its ending, if that is not its counterpart's or, without one, the file's usual.
    pub odd_ending: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Lf,
    CrLf,
    Missing,
}

pub fn of_hunks(lines: &[PatchLine], is_crlf_usual: bool) -> impl Iterator<Item = MarkedLine<'_>> {
    let usual = if is_crlf_usual { Ending::CrLf } else { Ending::Lf };
    let runs = lines.chunk_by(|line, next| {
        is_no_newline_note(next)
            || is_changed(next) && (is_changed(line) || is_no_newline_note(line))
    });
    runs.flat_map(move |run| of_run(run, usual))
}

fn is_changed(line: &PatchLine) -> bool {
    matches!(line.role, Role::Removed | Role::Added)
}

fn is_no_newline_note(line: &PatchLine) -> bool {
    line.role == Role::Hunk && line.text.starts_with(b"\\")
}

fn of_run(run: &[PatchLine], usual: Ending) -> Vec<MarkedLine<'_>> {
    let (mut marked, mut endings) = (Vec::new(), Vec::new());
    for (place, line) in run.iter().enumerate() {
        let (text, ending) = match line.text.strip_suffix(b"\r") {
            _ if run.get(place + 1).is_some_and(is_no_newline_note) => {
                (&line.text[..], Ending::Missing)
            }
            Some(text) => (text, Ending::CrLf),
            None => (&line.text[..], Ending::Lf),
        };
        let odd_ending = ending.name_unlike(usual).filter(|_| is_changed(line));
        marked.push(MarkedLine { line, text, marks: None, odd_ending });
        endings.push(ending);
    }
    let places = [Role::Removed, Role::Added]
        .map(|role| Vec::from_iter((0..run.len()).filter(|&place| run[place].role == role)));
    let size: usize = run.iter().map(|line| line.text.len() + 1).sum();
    if size > MOST_RUN_BYTES || places.iter().any(Vec::is_empty) {
        return marked;
    }
    let [old, new] =
        places.each_ref().map(|it| Vec::from_iter(it.iter().map(|&at| marked[at].text)));
    for (o, n) in pairs(&old, &new) {
        let [old_marks, new_marks] = words::compare(old[o], new[n]);
        let (o, n) = (places[0][o], places[1][n]);
        for (own, other, marks) in [(o, n, old_marks), (n, o, new_marks)] {
            marked[own].marks = Some(marks);
            marked[own].odd_ending = endings[own].name_unlike(endings[other]);
        }
    }
    marked
}

impl Ending {
    /// A missing one has a line of its own in the patch.
    fn name_unlike(self, other: Self) -> Option<&'static str> {
        match (self, other) {
            (Self::Lf, Self::CrLf) => Some("<LF>"),
            (Self::CrLf, Self::Lf) => Some("<CRLF>"),
            _ => None,
        }
    }
}
