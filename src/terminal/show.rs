//! How anchors and changes look wherever the command line shows them.

use std::io::{self, Write};

use console::{Style, StyledObject, style};

use crate::app::anchors::{AnchorReport, ChangeReport, Counts};
use crate::app::wording::{self, Line, Tone};
pub use crate::app::wording::{title, total};
use crate::base::text::one_line;

pub fn id<T>(id: T) -> StyledObject<T> {
    style(id).magenta().bold()
}

/// The look of a [`Tone`]. The styles of `console` and `ratatui` have the same methods, and no
/// trait in common.
macro_rules! style_of {
    ($tone:expr, $plain:expr) => {
        match $tone {
            Tone::Plain => $plain,
            Tone::Muted => $plain.dim(),
            Tone::Strong => $plain.bold(),
            Tone::Id => $plain.magenta().bold(),
            Tone::Added => $plain.green(),
            Tone::Changed => $plain.yellow(),
            Tone::Deleted => $plain.red(),
            Tone::Warning => $plain.yellow().bold(),
            Tone::Bad => $plain.red().bold(),
        }
    };
}
pub(crate) use style_of;

fn look(tone: Tone) -> Style {
    style_of!(tone, Style::new())
}

pub fn line(line: &Line) -> String {
    line.0.iter().map(|(tone, text)| look(*tone).apply_to(text).to_string()).collect()
}

/// Each with its line break.
pub fn lines(lines: &[Line]) -> String {
    lines.iter().map(|each| line(each) + "\n").collect()
}

/// "kxqzvnmo Fix the parser (claude-code, 2m ago)".
pub fn anchor(anchor: &AnchorReport) -> String {
    line(&Line::default().and_anchor(anchor))
}

/// An anchor's tasks and notes, one a line: "todo: write the tests".
pub fn notes(anchor: &AnchorReport) -> Vec<String> {
    let tasks = anchor.tasks.iter().map(|task| ("task".to_owned(), task));
    let notes = anchor.notes.iter().map(|note| (note.kind.word(), &note.text));
    let line = |(word, text): (String, &String)| {
        format!("{} {}", style(format!("{word}:")).blue(), one_line(text))
    };
    tasks.chain(notes).map(line).collect()
}

pub fn status_style(status: char) -> Style {
    look(Tone::of_status(status))
}

/// "+2 ~1 -3".
pub fn short_counts(counts: Counts) -> String {
    let part = |(tone, text)| look(tone).apply_to(text).to_string();
    wording::counts(counts).into_iter().map(part).collect::<Vec<_>>().join(" ")
}

/// One change a line, up to `most`. `words` say added, modified and deleted.
pub fn changes(
    out: &mut dyn Write,
    changes: &[ChangeReport],
    words: [&str; 3],
    most: usize,
) -> io::Result<()> {
    write!(out, "{}", lines(&wording::changes(changes, words, most)))
}

/// The terminal's width, or no limit in a pipe.
pub fn width() -> usize {
    console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into())
}
