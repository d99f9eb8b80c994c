//! Notes and tasks: what someone says about an anchor, kept as its trailers.

use anyhow::Result;
use serde::Serialize;

use crate::base::problem::problem;
use crate::base::text::one_line;
use crate::model::anchors::{Label, TASK};

const MOST_CHARS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteKind {
    Note,
    Done,
    Todo,
    Blocked,
    Decision,
}

impl NoteKind {
    const ALL: [Self; 5] = [Self::Note, Self::Done, Self::Todo, Self::Blocked, Self::Decision];

    /// The key of its trailer.
    fn key(self) -> &'static str {
        match self {
            Self::Note => "Note",
            Self::Done => "Done",
            Self::Todo => "Todo",
            Self::Blocked => "Blocked",
            Self::Decision => "Decision",
        }
    }

    /// As in the option that attaches one.
    pub fn word(self) -> String {
        self.key().to_lowercase()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

/// The notes on an anchor, in the order in which they were attached.
pub fn of(label: &Label) -> Vec<Note> {
    let note = |(key, text): &(String, String)| {
        let kind = NoteKind::ALL.into_iter().find(|kind| kind.key() == key)?;
        Some(Note { kind, text: text.clone() })
    };
    label.extra.iter().filter_map(note).collect()
}

/// The tasks that an anchor is filed under: where one ends, the next may begin.
pub fn tasks(label: &Label) -> Vec<String> {
    label.extras(TASK).map(str::to_owned).collect()
}

pub fn is_under(label: &Label, task: &str) -> bool {
    label.extras(TASK).any(|filed| filed == one_line(task))
}

/// Adds trailers to a label. One that is there already moves to the end, since the last word on
/// a matter is the one that counts.
pub fn attach(label: &mut Label, trailers: Vec<(String, String)>) {
    for trailer in trailers {
        label.extra.retain(|present| *present != trailer);
        label.extra.push(trailer);
    }
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Notes (all but --task can be repeated)")]
pub struct Remarks {
    /// Attach a note
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Vec<String>,
    /// Note what is finished; this closes a --todo or --blocked with the same text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub done: Vec<String>,
    /// Note what is left to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub todo: Vec<String>,
    /// Note what stands in the way
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub blocked: Vec<String>,
    /// Note a choice that was made, and why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub decision: Vec<String>,
    /// File the anchor under a task, which `log` and `handoff` can select
    #[arg(long, value_name = "ID")]
    pub task: Option<String>,
}

impl Remarks {
    /// Attaches them to `label`, unless one is empty or too long.
    pub fn put_on(self, mut label: Label) -> Result<Label> {
        let lists = [self.note, self.done, self.todo, self.blocked, self.decision];
        let notes = NoteKind::ALL.into_iter().zip(lists).flat_map(|(kind, texts)| {
            texts.into_iter().map(move |text| (kind.key(), text.trim().replace("\r\n", "\n")))
        });
        let trailer = |(key, text): (&str, String)| {
            let word = key.to_lowercase();
            match text.chars().count() {
                0 => Err(problem(
                    format!("The text for `{word}` is empty."),
                    "Write something, or leave it out.",
                )),
                1..=MOST_CHARS => Ok((key.to_owned(), text)),
                _ => Err(problem(
                    format!("The text for `{word}` is longer than {MOST_CHARS} characters."),
                    "Split it into several notes, or put it in a file and name that.",
                )),
            }
        };
        let task = self.task.map(|task| (TASK, one_line(&task)));
        attach(&mut label, task.into_iter().chain(notes).map(trailer).collect::<Result<_>>()?);
        Ok(label)
    }
}
