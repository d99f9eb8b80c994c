//! The list of a project's rescue copies. It holds no prompt, so forgetting anchors need not edit it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::worth::Worth;
use crate::model::files::{Hash, Node, PathFilter};
use crate::model::scan::Stamp;
use crate::model::turn::Turn;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// By the path of the file or, for a database and its journals, of the database.
    pub entries: BTreeMap<String, Entry>,
    /// The modes of the folders above them.
    pub folders: BTreeMap<String, u32>,
    /// What should have a copy of its present state, and has none.
    pub left_out: BTreeMap<String, LeftOut>,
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

/// Which version to bring back.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The one that was there at this look.
    Look(u64),
    /// The one that was there when the anchor of this order was sealed.
    Anchor(u64),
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

    /// What has become of it if the file now has this size, or is gone. Journals do not count, since
    /// they shrink whenever their database takes them in.
    pub fn harm_at(&self, size: Option<u64>) -> Option<Harm> {
        match size {
            _ if self.bytes() == 0 => None,
            None => Some(Harm::Deleted),
            Some(size) => (size * 2 < self.files[0].size).then_some(Harm::Cut),
        }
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
    pub fn note(&mut self, moment: &Moment, files: Vec<SavedFile>) {
        if self.present().is_none_or(|present| present.files != files) {
            self.end_present(moment, Some(files[0].size));
            self.versions.push(Version {
                look: moment.look,
                unix_ms: moment.unix_ms,
                order: moment.order,
                files,
                end: None,
            });
        }
    }

    /// The version that is destroyed, if the file has this size; also if no look has seen that yet.
    pub fn destroyed(&self, size: Option<u64>) -> Option<&Version> {
        let is_lost = |it: &&Version| {
            it.end.as_ref().is_none_or(|end| end.harm.is_some()) && it.harm_at(size).is_some()
        };
        self.versions.iter().rev().find(is_lost)
    }

    /// The one from before the last turn that changed it, or from before it was last destroyed.
    fn before_last_turn(&self, size: Option<u64>) -> Option<&Version> {
        let counts = |end: &End| end.turn().is_some() || end.harm.is_some();
        let found = self.versions.iter().rfind(|it| it.end.as_ref().is_some_and(counts));
        found.or(self.versions.last().filter(|_| size.is_none()))
    }

    pub fn at(&self, choice: Choice) -> Option<&Version> {
        self.versions.iter().find(|version| {
            let end = version.end.as_ref().map(|end| &end.moment);
            match choice {
                Choice::Look(look) => version.look <= look && end.is_none_or(|end| look < end.look),
                Choice::Anchor(order) => {
                    version.order <= order + 1 && end.is_none_or(|end| order < end.order)
                }
            }
        })
    }
}

impl Index {
    pub fn matching<'a>(
        &'a self,
        filter: &'a PathFilter,
    ) -> impl Iterator<Item = (&'a String, &'a Entry)> {
        self.entries.iter().filter(|(path, _)| filter.matches(path))
    }

    /// What to bring back for one typed path, whose files have the sizes that `size_of` gives: the
    /// versions that its last change ended, and whatever else in it is still destroyed.
    pub fn before_last_change<'a>(
        &'a self,
        filter: &'a PathFilter,
        size_of: impl Fn(&str) -> Option<u64>,
    ) -> (Vec<&'a Version>, Vec<&'a Version>) {
        let look_of = |version: &Version| version.end.as_ref().map(|end| end.moment.look);
        let each = self.matching(filter).filter_map(|(path, entry)| {
            let size = size_of(path);
            Some((entry.before_last_turn(size)?, entry.destroyed(size)))
        });
        let each: Vec<_> = each.collect();
        let last = each.iter().map(|(version, _)| look_of(version)).max();
        let (latest, others): (Vec<_>, Vec<_>) =
            each.into_iter().partition(|(it, _)| Some(look_of(it)) == last);
        (
            latest.into_iter().map(|(it, _)| it).collect(),
            others.into_iter().filter_map(|(_, it)| it).collect(),
        )
    }

    pub fn hashes(&self) -> HashSet<Hash> {
        let versions = self.entries.values().flat_map(|entry| &entry.versions);
        versions.flat_map(|version| &version.files).map(|file| file.node.hash).collect()
    }
}
