//! A file's patch as a person reads it: syntax, changed words, and changes that the eye would miss.
//! All text that comes out is safe to show. How it looks is up to each front.

mod characters;
mod decoding;
mod marks;
mod pairing;
mod remarks;
mod spans;
mod syntax;
mod words;

use gix::bstr::ByteSlice as _;
use serde::Serialize;

use self::decoding::Text;
use self::marks::MarkedLine;
pub use self::spans::Span;
use self::syntax::Highlighter;
pub use self::syntax::{Class, SyntaxBudget};
use crate::base::text::inert;
use crate::model::diff::patch::{self, PatchLine};
use crate::model::diff::{FileChange, Role};

pub struct ReadablePatch<'a> {
    /// Git's lines about the file. Empty if a patch cannot express the change.
    pub header: Vec<String>,
    /// Such as "Only line endings changed: LF → CRLF".
    pub remarks: Vec<String>,
    path: &'a str,
    old: Text<'a>,
    new: Text<'a>,
    body: Vec<PatchLine>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub role: Role,
    /// What comes before the text in a patch.
    pub sign: &'static str,
    pub numbers: (Option<usize>, Option<usize>),
    pub spans: Vec<Span>,
}

impl<'a> ReadablePatch<'a> {
    pub fn new(file: &'a FileChange, old: &'a [u8], new: &'a [u8]) -> Self {
        let (old, new) = decoding::comparable(old, new);
        let mut body = patch::of_file(file, &old.bytes, &new.bytes);
        let header_length = body.iter().take_while(|line| line.role == Role::Header).count();
        let header = body.drain(..header_length).map(|line| heading(&line)).collect();
        Self {
            header,
            remarks: remarks::about(&old, &new, &body),
            path: &file.path,
            old,
            new,
            body,
        }
    }

    pub fn is_binary(&self) -> bool {
        patch::is_binary(&self.old.bytes) || patch::is_binary(&self.new.bytes)
    }

    /// Whether the two sides look alike in an editor, which shows no line ending and no encoding.
    pub fn is_same_text(&self) -> bool {
        let [old, new] = [&self.old, &self.new].map(|text| text.bytes.replace("\r\n", "\n"));
        old == new
    }

    /// The numbers of those of [`Self::lines`] that are removed or added.
    pub fn changed_numbers(&self) -> impl Iterator<Item = (Option<usize>, Option<usize>)> {
        let changed = self.body.iter().filter(|it| matches!(it.role, Role::Removed | Role::Added));
        changed.map(|line| line.numbers)
    }

    /// The hunks, worked out as they are asked for. Added and unchanged lines have syntax classes
    /// while `budget` lasts.
    pub fn lines<'s>(&'s self, budget: &'s mut SyntaxBudget) -> impl Iterator<Item = Line> {
        let mut highlighter = Highlighter::new(self.path, &self.new.bytes, budget);
        marks::of_hunks(&self.body, self.new.has_mostly_crlf()).map(move |marked| {
            let MarkedLine { line, .. } = marked;
            let spans = match (line.role, line.numbers.1) {
                (Role::Header | Role::Hunk, _) => vec![Span::plain(heading(line))],
                (_, Some(number)) => spans::of_line(&marked, &highlighter.classes(number)),
                (_, None) => spans::of_line(&marked, &[]),
            };
            Line { role: line.role, sign: line.sign(), numbers: line.numbers, spans }
        })
    }
}

fn heading(line: &PatchLine) -> String {
    // Git ends a name that has spaces with a tab.
    inert(String::from_utf8_lossy(&line.text).trim_end_matches('\t')).into_owned()
}

#[cfg(test)]
mod tests;
