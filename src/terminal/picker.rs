//! Picking files, hunks and lines on the screen. It shows what the command would do to the files,
//! so a revert's lines have the opposite signs to its turn's.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, IsTerminal as _};
use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use scm_record::helpers::CrosstermInput;
use scm_record::{
    ChangeType, Event, File, FileMode, RecordError, RecordInput, RecordState, Recorder, Section,
    SectionChangedLine, TerminalKind,
};

use crate::app::restore::TurnHunks;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::model::diff::hunks::{self, FileHunks, Part, Picks};
use crate::model::diff::lines;
use crate::model::files::{Change, Kind, Node};
use crate::model::restore::Direction;

pub fn require_screen() -> Result<()> {
    if super::is_interactive() && io::stdout().is_terminal() {
        return Ok(());
    }
    Err(problem(
        "`-i` needs a terminal, so nothing was changed.",
        "`--dry-run --json` lists the hunks, and `--hunk ID` picks one.",
    ))
}

/// None are picked if the person backs off.
pub fn pick(hunks: &TurnHunks, direction: Direction) -> Result<Picks> {
    let view = View(direction);
    let files = hunks.files.iter().map(|file| view.file(file));
    let files = files.chain(hunks.folders.iter().map(|folder| view.folder(folder))).collect();
    let state = RecordState { is_read_only: false, commits: Vec::new(), files };
    let files = match Recorder::new(state, &mut Keys).run() {
        Err(RecordError::Cancelled) => Vec::new(),
        state => state?.files,
    };
    let ids = hunks.files.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.id.clone());
    let ids = ids.chain(hunks.folders.iter().map(|folder| hunks::of_folder(folder).id));
    let sections = files.iter().flat_map(|file| &file.sections).filter(|it| it.is_editable());
    Ok(ids
        .zip(sections)
        .filter_map(|(id, section)| Some((id, Some(view.picked(section)?))))
        .collect())
}

/// The keyboard, less the keys that open a dialog too large for the screen, on which the crate panics.
struct Keys;

impl RecordInput for Keys {
    fn terminal_kind(&self) -> TerminalKind {
        TerminalKind::Crossterm
    }

    fn next_events(&mut self) -> Result<Vec<Event>, RecordError> {
        let mut events = CrosstermInput.next_events()?;
        let (rows, columns) = console::Term::stdout().size();
        if columns < 84 || rows < 24 {
            events.retain(|event| *event != Event::Help);
        }
        let quits = |event: &Event| matches!(event, Event::QuitCancel | Event::QuitInterrupt);
        if (columns < 64 || rows < 8) && events.iter().any(quits) {
            return Err(RecordError::Cancelled);
        }
        Ok(events)
    }

    fn edit_commit_message(&mut self, message: &str) -> Result<String, RecordError> {
        CrosstermInput.edit_commit_message(message)
    }
}

#[derive(Clone, Copy)]
struct View(Direction);

fn text(line: &&[u8]) -> Cow<'static, str> {
    String::from_utf8_lossy(line).into_owned().into()
}

fn shown_path(path: &str) -> Cow<'static, std::path::Path> {
    PathBuf::from(&*inert(path)).into()
}

fn describe(node: Option<Node>, bytes: &[u8]) -> String {
    match node.map(|node| (node.kind, node.mode)) {
        None => "nothing".to_owned(),
        Some((Kind::File, _)) => format!("a file of {}", ByteSize(bytes.len() as u64)),
        Some((Kind::Link, _)) => format!("a link to {}", String::from_utf8_lossy(bytes)),
        Some((Kind::Folder, mode)) => format!("a folder with mode {mode:o}"),
    }
}

impl View {
    /// A turn's before and after, as what is there now and what will be.
    fn in_order<T>(self, [before, after]: [T; 2]) -> [T; 2] {
        if self.0 == Direction::Apply { [before, after] } else { [after, before] }
    }

    /// For a change that has no lines. The crate's own section for a mode ticks others with it.
    fn one_box(self, sides: [String; 2]) -> Section<'static> {
        let [now, then] = self.in_order(sides);
        let (line, change_type) = (format!("({now} → {then})").into(), ChangeType::Added);
        Section::Changed {
            lines: vec![SectionChangedLine { is_checked: false, change_type, line }],
        }
    }

    fn file(self, FileHunks { file, old, new, hunks }: &FileHunks) -> File<'static> {
        let (old_lines, new_lines) = (lines(old), lines(new));
        let unchanged =
            |lines: &[&[u8]]| Section::Unchanged { lines: lines.iter().map(text).collect() };
        let (mut sections, mut next) = (Vec::new(), None);
        for hunk in hunks {
            let section = match hunk.part.clone() {
                Part::Name => {
                    self.one_box([file.old_path(), &file.path].map(|it| format!("named {it}")))
                }
                Part::Mode => self.one_box(
                    [file.before, file.after]
                        .map(|it| format!("mode {:o}", it.map_or(0, |it| it.mode))),
                ),
                Part::Whole => {
                    self.one_box([describe(file.before, old), describe(file.after, new)])
                }
                Part::Lines(removed, added) => {
                    sections.push(unchanged(&old_lines[next.unwrap_or(0)..removed.start]));
                    next = Some(removed.end);
                    let [going, coming] = self.in_order([&old_lines[removed], &new_lines[added]]);
                    let line = |change_type| {
                        move |line| SectionChangedLine {
                            is_checked: false,
                            change_type,
                            line: text(line),
                        }
                    };
                    let going = going.iter().map(line(ChangeType::Removed));
                    Section::Changed {
                        lines: going.chain(coming.iter().map(line(ChangeType::Added))).collect(),
                    }
                }
            };
            sections.push(section);
        }
        sections.extend(next.map(|next| unchanged(&old_lines[next..])));
        let [now, then] = self.in_order([file.old_path(), &file.path]);
        let old_path = (now != then).then(|| shown_path(now));
        File { old_path, path: shown_path(then), file_mode: FileMode::FILE_DEFAULT, sections }
    }

    fn folder(self, change: &Change) -> File<'static> {
        let sections =
            vec![self.one_box([change.before, change.after].map(|it| describe(it, b"")))];
        let path = shown_path(&format!("{}/", change.path));
        File { old_path: None, path, file_mode: FileMode::FILE_DEFAULT, sections }
    }

    /// The lines as [`Picks`] counts them, if any.
    fn picked(self, section: &Section<'_>) -> Option<BTreeSet<usize>> {
        let Section::Changed { lines } = section else { return None };
        let going = lines.partition_point(|line| line.change_type == ChangeType::Removed);
        let as_in_turn = self.in_order([&lines[..going], &lines[going..]]).into_iter().flatten();
        let places: BTreeSet<_> =
            as_in_turn.enumerate().filter(|(_, line)| line.is_checked).map(|(at, _)| at).collect();
        (!places.is_empty()).then_some(places)
    }
}
