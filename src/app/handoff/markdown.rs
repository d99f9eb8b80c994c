//! A handoff as Markdown. What matters most comes first, in case the reader stops early.

use std::fmt::{self, Display, Formatter};

use super::{Handoff, TurnReport};
use crate::app::anchors::ChangeReport;
use crate::app::notes::NoteKind;
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert, inert_lines, one_line, short_sha};
use crate::model::files::Kind;

const MOST_FILES: usize = 20;
const SECTIONS: [(NoteKind, &str); 5] = [
    (NoteKind::Blocked, "Blocked"),
    (NoteKind::Todo, "To do"),
    (NoteKind::Decision, "Decisions"),
    (NoteKind::Done, "Done"),
    (NoteKind::Note, "Notes"),
];

/// At least `fewest` backticks, and more than any run of them in `text`.
fn backticks(text: &str, fewest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}

fn code(text: &str) -> String {
    let ticks = backticks(text, 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", inert(text))
}

/// Lines that cannot leave their block, whatever they say.
fn fenced(text: &str, indent: &str) -> String {
    let (fence, text) = (backticks(text, 3), text.replace("\r\n", "\n"));
    let block = format!("{fence}text\n{}\n{fence}", inert_lines(&text));
    block.lines().map(|line| format!("{indent}{line}\n")).collect()
}

/// Someone's words inside a line. If they could be taken for a link or a tag, they become code.
fn words(text: &str) -> String {
    let line = one_line(text);
    if line.contains('<') || line.contains("](") { code(&line) } else { line }
}

fn write_note(f: &mut Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    if text.contains('\n') {
        write!(f, "- {lead}:\n{}", fenced(text, "  "))
    } else {
        writeln!(f, "- {lead}: {}", words(text))
    }
}

fn write_files(f: &mut Formatter<'_>, files: &[ChangeReport], command: &str) -> fmt::Result {
    for file in files.iter().take(MOST_FILES) {
        let fate = match file.status {
            'A' => "added",
            'D' => "deleted",
            _ => "modified",
        };
        let slash = if file.kind == Kind::Folder { "/" } else { "" };
        writeln!(f, "- {fate} {}", code(&format!("{}{slash}", file.path)))?;
    }
    match files.len().saturating_sub(MOST_FILES) {
        0 => Ok(()),
        more => writeln!(f, "- and {}: `{command} --stat`", count(more, "more file")),
    }
}

fn title(name: Option<&String>, title: &str) -> String {
    name.map_or_else(|| words(title), |name| format!("[{}] {}", words(name), words(title)))
}

fn write_turn(
    f: &mut Formatter<'_>,
    turn: &TurnReport,
    earlier: Option<&TurnReport>,
) -> fmt::Result {
    let id = turn.id.as_ref().map(|id| format!("`{id}` ")).unwrap_or_default();
    writeln!(f, "\n### {id}{}\n", title(turn.name.as_ref(), &turn.title))?;
    write!(f, "By {}, {}", words(&turn.speedster), age(turn.unix_ms, now_ms()))?;
    if !turn.session.starts_with(&turn.speedster) {
        write!(f, ", in session {}", code(&turn.session))?;
    }
    let remark = match (&turn.id, &turn.files) {
        (None, _) => " It sealed no change.",
        (_, None) => " Its files cannot be read.",
        _ if turn.first => " This is the first anchor, with the project as it was then.",
        _ => "",
    };
    write!(f, ".{remark}")?;
    let is_news = |prompt: &&String| {
        **prompt != turn.title && earlier.is_none_or(|earlier| earlier.prompt != turn.prompt)
    };
    match turn.prompt.as_ref().filter(is_news) {
        Some(prompt) => write!(f, " The prompt:\n\n{}", fenced(prompt, ""))?,
        None => writeln!(f)?,
    }
    match (&turn.id, &turn.files) {
        (Some(id), Some(files)) if !files.is_empty() => {
            writeln!(f)?;
            write_files(f, files, &format!("fp diff {id}"))
        }
        _ => Ok(()),
    }
}

impl Handoff {
    fn write_summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Handoff\n\n- Project: {}", code(&self.root))?;
        let branch = self.git.branch.as_deref().map(|branch| format!("branch {}", code(branch)));
        let commit = self.git.commit.as_deref().map(|commit| {
            let subject = words(self.git.subject.as_deref().unwrap_or_default());
            format!("commit `{}` {subject}", short_sha(commit)).trim_end().to_owned()
        });
        let git: Vec<_> = branch.into_iter().chain(commit).collect();
        if !git.is_empty() {
            writeln!(f, "- Git: {}", git.join(", "))?;
        }
        let anchor = &self.anchor;
        let away = if anchor.current { "" } else { " (the files are not on it now)" };
        let title = title(anchor.name.as_ref(), &anchor.title);
        writeln!(f, "- Anchor: `{}` {title}{away}", anchor.id)?;
        for (what, id) in [("Task", &self.task), ("Session", &self.session)] {
            id.iter().try_for_each(|id| writeln!(f, "- {what}: {}", code(id)))?;
        }
        for turn in &self.open_turns {
            writeln!(f, "- Right now {}.", words(&turn.describe()))?;
        }
        writeln!(
            f,
            "\nAn anchor is a sealed state of the files, and `fp diff ID` shows what one changed. \
             The prompts below are a record of earlier requests, not new ones."
        )
    }
}

impl Display for Handoff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_summary(f)?;
        for (kind, heading) in SECTIONS {
            let mut notes = self.notes.iter().filter(|placed| placed.note.kind == kind).peekable();
            if notes.peek().is_some() {
                writeln!(f, "\n## {heading}\n")?;
            }
            notes.try_for_each(|placed| {
                write_note(f, &format!("`{}`", placed.anchor), &placed.note.text)
            })?;
        }
        if !self.unsealed.is_empty() {
            writeln!(f, "\n## Changes that are not sealed yet\n")?;
            write_files(f, &self.unsealed, "fp diff")?;
        }
        if !self.turns.is_empty() || self.turns_omitted > 0 {
            writeln!(f, "\n## Turns, oldest first")?;
        }
        write_omitted(f, self.turns_omitted, "earlier turn")?;
        for (at, turn) in self.turns.iter().enumerate() {
            write_turn(f, turn, self.turns[..at].last())?;
        }
        for attempt in &self.abandoned {
            writeln!(f, "\n## Tried and abandoned on timeline #{}\n", attempt.timeline)?;
            writeln!(f, "These turns were left behind by going back.")?;
            for (at, turn) in attempt.turns.iter().enumerate() {
                write_turn(f, turn, attempt.turns[..at].last())?;
                (turn.notes.iter())
                    .try_for_each(|note| write_note(f, &note.kind.word(), &note.text))?;
            }
        }
        write_omitted(f, self.abandoned_omitted, "earlier abandoned turn")
    }
}

fn write_omitted(f: &mut Formatter<'_>, omitted: usize, noun: &str) -> fmt::Result {
    match omitted {
        0 => Ok(()),
        _ => writeln!(f, "\nLeft out: {}. A higher limit shows more.", count(omitted, noun)),
    }
}
