//! The list of a project's rescue copies. It holds no prompt, so forgetting anchors need not edit it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::worth::{Worth, database_of, is_database, journals_of};
use crate::model::files::{Hash, Kind, Node, PathFilter};
use crate::model::scan::Stamp;
use crate::model::turn::Turn;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// By the path of the file or, for a database and its journals, of the database.
    pub entries: BTreeMap<String, Entry>,
    /// The modes of the folders above them.
    pub folders: BTreeMap<String, u32>,
    /// What should have a copy of its present state, and has none; with its size, which for a folder is
    /// the number of files that were seen.
    pub left_out: BTreeMap<String, (LeftOut, u64)>,
    /// The text of `.fp/ignore`, which stays in force when a turn removes the file.
    pub own_ignore: String,
    /// The folders with too many files, each with the stamp that it had then.
    pub crowded: BTreeMap<String, Stamp>,
    pub searched_ms: i64,
    /// How many looks have changed it.
    pub looks: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub worth: Worth,
    /// Of the files when they were last found to be the present version.
    pub stamp: Option<u64>,
    /// Oldest first. Only the last can be without an end.
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// The look that found it. People know it by this number.
    pub look: u64,
    pub unix_ms: i64,
    /// See [`Moment::order`].
    pub order: u64,
    /// The file, and then any journals.
    pub files: Vec<SavedFile>,
    /// Of the file or, for a database, of what it holds together with its log.
    pub size: u64,
    pub end: Option<End>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    pub path: String,
    pub node: Node,
    pub size: u64,
}

/// One look at the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub look: u64,
    pub unix_ms: i64,
    /// The order of the anchor that was sealed with it or, failing that, of the next.
    pub order: u64,
    /// Who made the changes that it finds.
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    Turn { key: String, speedster: String },
    Person,
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub moment: Moment,
    pub harm: Option<Harm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Harm {
    Deleted,
    /// To under half of its size.
    Cut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeftOut {
    TooLarge,
    LargeLog,
    NoRoom,
    DriveFull,
    Crowded,
    KeptChanging,
    Unreadable,
}

impl From<&Turn> for Cause {
    fn from(turn: &Turn) -> Self {
        Self::Turn { key: turn.key.clone(), speedster: turn.speedster.clone() }
    }
}

impl LeftOut {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "larger than 100 MiB",
            Self::LargeLog => "a log or temporary file of over 4 MiB",
            Self::NoRoom => "no room in the project's 256 MiB",
            Self::DriveFull => "the data folder's drive is full",
            Self::Crowded => "too many files",
            Self::KeptChanging => "it kept changing while it was copied",
            Self::Unreadable => "it could not be copied",
        }
    }
}

impl Harm {
    /// From one size to another, or to nothing.
    pub fn between(before: u64, after: Option<u64>) -> Option<Self> {
        match after {
            _ if before == 0 => None,
            None => Some(Self::Deleted),
            Some(after) => (after < before.div_ceil(2)).then_some(Self::Cut),
        }
    }
}

impl End {
    pub fn turn(&self) -> Option<&str> {
        match &self.moment.cause {
            Cause::Turn { key, .. } => Some(key),
            _ => None,
        }
    }
}

impl Version {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// What has become of it if the file now has this size, or is gone.
    pub fn harm_at(&self, size: Option<u64>) -> Option<Harm> {
        let is_link = self.files[0].node.kind == Kind::Link;
        Harm::between(self.size, size).filter(|harm| !is_link || *harm == Harm::Deleted)
    }

    pub fn was_destroyed_by_a_turn(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.harm.is_some() && end.turn().is_some())
    }

    pub fn harm(&self) -> Option<Harm> {
        self.end.as_ref()?.harm
    }
}

impl Entry {
    pub fn present(&self) -> Option<&Version> {
        self.versions.last().filter(|version| version.end.is_none())
    }

    /// Notes that the file now has this size, or is gone, and is no longer the present version.
    pub fn end_present(&mut self, moment: &Moment, size: Option<u64>) {
        self.stamp = None;
        if let Some(version) = self.versions.last_mut().filter(|version| version.end.is_none()) {
            let harm = version.harm_at(size).filter(|_| moment.cause != Cause::Recover);
            version.end = Some(End { moment: moment.clone(), harm });
        }
    }

    /// Makes `files` the present version, unless they are.
    pub fn note(&mut self, moment: &Moment, files: Vec<SavedFile>, size: u64) {
        if self.present().is_none_or(|present| present.files != files) {
            self.end_present(moment, Some(size));
            let Moment { look, unix_ms, order, .. } = *moment;
            self.versions.push(Version { look, unix_ms, order, files, size, end: None });
        }
    }
}

impl Index {
    /// A journal's name selects its database too.
    pub fn matching<'a>(
        &'a self,
        filter: &'a PathFilter,
    ) -> impl Iterator<Item = (&'a String, &'a Entry)> {
        self.entries.iter().filter(|(path, entry)| {
            let mut parts = journals_of(path).into_iter().chain([format!("{path}-shm")]);
            filter.matches(path)
                || entry.worth == Worth::Database && parts.any(|it| filter.matches(&it))
        })
    }

    /// Whether `path` was copied as a journal whose database was gone. Beside any other state of that
    /// database it would do harm.
    pub fn is_lone_journal(&self, path: &str) -> bool {
        database_of(path).is_some_and(|it| is_database(it) || self.entries.contains_key(it))
    }

    pub fn hashes(&self) -> HashSet<Hash> {
        let versions = self.entries.values().flat_map(|entry| &entry.versions);
        versions.flat_map(|version| &version.files).map(|file| file.node.hash).collect()
    }
}
