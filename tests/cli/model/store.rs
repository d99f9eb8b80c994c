//! What the store holds. It is read in this process, since the model asks after every command.

use std::path::Path;

use flashpoint::engine::query::file_bytes;
use flashpoint::engine::{Project, Reader};

use super::disk::bytes_of;
use crate::picture::Thing;

/// An anchor or a step.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: String,
    pub parent: Option<String>,
    pub phase: &'static str,
    pub speedster: String,
    pub session: String,
    pub title: String,
    pub prompt: Option<String>,
    pub unix_ms: i64,
}

/// From an id and a path to the bytes of that file or link.
type ReadFile = dyn Fn(&str, &str) -> Option<Vec<u8>>;

pub struct Store {
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub current: Option<String>,
    pub file: Box<ReadFile>,
}

/// The only use of the library.
pub fn read(project: &Path) -> Store {
    let reader = Reader::open(&Project::discover(project).unwrap()).unwrap();
    let history = &reader.history;
    let entry = |index| {
        let anchor = history.anchor_at(index);
        Entry {
            id: anchor.id.to_string(),
            parent: history.parent(anchor.id).unwrap().map(|id| id.to_string()),
            phase: anchor.label.phase.as_str(),
            speedster: anchor.label.speedster,
            session: anchor.label.session,
            title: anchor.label.title,
            prompt: anchor.label.prompt,
            unix_ms: anchor.unix_ms,
        }
    };
    let count = history.timelines().all().count() + history.steps().count();
    Store {
        entries: (0..count).map(entry).collect(),
        current: history.current().map(|id| id.to_string()),
        file: Box::new(move |id, path| {
            file_bytes(&reader.project, &reader.history, Some(reader.resolve(id).unwrap()), path)
                .unwrap()
        }),
    }
}

impl Entry {
    pub fn is_step(&self) -> bool {
        self.phase == "step"
    }
}

impl Store {
    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// `id` and all that it stands on, newest first.
    pub fn ancestry(&self, id: &str) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.get(id), |entry| self.get(entry.parent.as_ref()?))
    }

    /// The anchor on which a step was taken.
    pub fn base_of(&self, step: &str) -> Option<&String> {
        self.ancestry(step).find(|entry| !entry.is_step()).map(|entry| &entry.id)
    }

    /// A folder has no bytes to hold, so it always counts as held.
    pub fn holds(&self, id: &str, path: &str, thing: &Thing) -> bool {
        bytes_of(thing).is_none_or(|bytes| (self.file)(id, path).as_deref() == Some(bytes))
    }

    pub fn holds_anywhere(&self, path: &str, thing: &Thing) -> bool {
        self.entries.iter().rev().any(|entry| self.holds(&entry.id, path, thing))
    }
}
