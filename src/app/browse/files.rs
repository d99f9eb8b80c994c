//! The files of one comparison, each read only when it is looked at.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::history::LoadedHistory;
use super::patch::{self, Colours, FileFacts, ShownPatch};
use crate::app::diff::DiffRequest;
use crate::app::wording;
use crate::base::quick_hash::quick_hash;
use crate::base::text::{inert, one_line};
use crate::engine::Reader;
use crate::model::diff::{Comparison, Diff};
use crate::model::files::{Hash, Kind, Node, PathFilter};

/// Stands for the files as they are, where an anchor's id could.
pub const WORKSPACE: &str = "workspace";
const ALSO_BROUGHT: &str =
    "Git also changed it during the turn. That is not shown, but a restore takes it along.";

/// What a view shows the changes of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Compared(Comparison),
    /// As it was typed.
    Session(String),
}

/// A [`Subject`] as a program names it. No `from` means whatever came before `to`.
#[derive(Deserialize)]
pub struct TypedSubject {
    pub from: Option<String>,
    pub to: Option<String>,
    pub session: Option<String>,
}

impl TypedSubject {
    pub fn resolve(&self, reader: &Reader) -> Result<Subject> {
        if let Some(session) = &self.session {
            return Ok(Subject::Session(session.clone()));
        }
        Ok(Subject::Compared(match (self.from.as_deref(), self.to.as_deref()) {
            (_, None) => bail!("Pass either `to` or `session`."),
            (None, Some(WORKSPACE)) => Comparison::Unsealed,
            (None, Some(to)) => Comparison::Turn(reader.resolve(to)?),
            (Some(from), Some(WORKSPACE)) => Comparison::Since(reader.resolve(from)?),
            (Some(WORKSPACE), Some(to)) => Comparison::WorkspaceTo(reader.resolve(to)?),
            (Some(from), Some(to)) => {
                Comparison::Between(reader.resolve(from)?, reader.resolve(to)?)
            }
        }))
    }
}

impl Subject {
    /// Whether an edit can change it, which moves no tip.
    pub fn has_workspace(&self) -> bool {
        use Comparison::{Since, Unsealed, WorkspaceTo};
        matches!(self, Self::Compared(Unsealed | Since(_) | WorkspaceTo(_)))
    }

    pub fn title(&self, reader: &Reader) -> String {
        let history = &reader.history;
        let is_step = |id| history.position(id).is_some_and(|at| history.records[at].is_step);
        match *self {
            Self::Session(ref typed) => {
                let turn = reader.resolve(typed).and_then(|id| history.anchor(id));
                let id = turn.map_or(typed.clone(), |turn| turn.label.session);
                format!("The work of session {:.8}", one_line(&id))
            }
            Self::Compared(Comparison::Unsealed) => "Unsealed changes".to_owned(),
            Self::Compared(Comparison::Turn(id)) if is_step(id) => {
                "What this step changed".to_owned()
            }
            Self::Compared(Comparison::Turn(_)) => "What this turn changed".to_owned(),
            Self::Compared(Comparison::WorkspaceTo(_)) => "What a timetravel would do".to_owned(),
            Self::Compared(Comparison::Since(from)) => format!("From {from} to the workspace"),
            Self::Compared(Comparison::Between(from, to)) => format!("From {from} to {to}"),
        }
    }
}

pub struct ChangedFiles {
    /// Some sides of `diff` may have been worked out, and be only in this.
    history: Arc<LoadedHistory>,
    diff: Diff,
    /// The files that both git and the turn changed.
    shared: HashSet<String>,
    pub subject: Subject,
    /// The files, and after them the folders.
    pub entries: Vec<FileRow>,
    /// On what is left out, or could not be.
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileRow {
    /// `A`, `M`, `D` or `R`.
    pub status: char,
    pub path: String,
    pub old_path: Option<String>,
    pub kind: Kind,
    /// Whether it is there only because git brought it.
    pub brought: bool,
    /// The path, safe to show.
    pub label: String,
}

/// An entry for a view that compares the two sides itself.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileSides {
    pub status: char,
    pub path: String,
    pub old_path: Option<String>,
    pub kind: Kind,
    pub brought: bool,
    pub before: Option<String>,
    pub after: Option<String>,
    pub remarks: Vec<String>,
    #[serde(flatten)]
    pub facts: Option<FileFacts>,
}

impl ChangedFiles {
    pub fn load(history: Arc<LoadedHistory>, subject: Subject, paths: PathFilter) -> Result<Self> {
        let (reader, differ) = (&history.reader, history.reader.differ());
        let (mut diff, remarks) = match &subject {
            Subject::Session(id) => {
                let session = Some(id.clone());
                let (diff, remarks) =
                    DiffRequest { session, paths, ..Default::default() }.run(reader)?;
                (Diff { brought: Vec::new(), ..diff }, remarks)
            }
            Subject::Compared(comparison) => {
                let diff = differ.diff(*comparison, &paths)?;
                let remarks = diff.mixed.iter().copied().map(wording::mixed_turn).collect();
                (diff, remarks)
            }
        };
        let mut brought = differ.diff_of(diff.comparison, std::mem::take(&mut diff.brought)).files;
        let paths: HashSet<_> = diff.files.iter().map(|file| &file.path).collect();
        let shared = brought.extract_if(.., |file| paths.contains(&file.path));
        let shared = shared.map(|file| file.path).collect();
        let own = diff.files.len();
        diff.files.extend(brought);
        let entry = |status, path: &str, end| FileRow {
            status,
            path: path.to_owned(),
            old_path: None,
            kind: Kind::Folder,
            brought: false,
            label: format!("{}{end}", inert(path)),
        };
        let end = |place| if place < own { "" } else { " (from git)" };
        let files = diff.files.iter().enumerate().map(|(place, file)| FileRow {
            old_path: file.renamed_from.clone().map(|(path, _)| path),
            kind: file.after.or(file.before).map_or(Kind::File, |node| node.kind),
            brought: place >= own,
            ..entry(file.status(), &file.path, end(place))
        });
        let folders = diff.folders.iter().map(|folder| entry(folder.status(), &folder.path, "/"));
        let entries = files.chain(folders).collect();
        Ok(Self { history, diff, shared, subject, entries, remarks })
    }

    /// A renamed file is found by its old path too.
    pub fn place_of(&self, path: &str) -> Option<usize> {
        let by_old_path = || self.diff.files.iter().position(|file| file.old_path() == path);
        self.entries.iter().position(|entry| entry.path == path).or_else(by_old_path)
    }

    /// Changes whenever an entry or one of its sides does.
    pub fn version(&self) -> String {
        let side = |node: Option<Node>| node.map(|node| (node.hash, node.mode));
        let files = self.diff.files.iter().map(|it| (&it.path, side(it.before), side(it.after)));
        let folders =
            self.diff.folders.iter().map(|it| (&it.path, side(it.before), side(it.after)));
        format!("{:016x}", quick_hash(files.chain(folders).collect::<Vec<_>>()))
    }

    pub fn patch(&self, place: usize, colours: Colours) -> Result<ShownPatch> {
        let remarks = self.remarks_at(place);
        let Some(file) = self.diff.files.get(place) else {
            return Ok(ShownPatch { remarks, has_all_colours: true, ..ShownPatch::default() });
        };
        let contents = self.history.reader.differ().contents(self.diff.comparison, file)?;
        let is_of_a_turn = matches!(self.subject, Subject::Compared(Comparison::Turn(_)));
        let has_hunks = is_of_a_turn && !self.entries[place].brought;
        let patch = ShownPatch::new(file, contents, colours, has_hunks);
        Ok(ShownPatch { remarks: [remarks, patch.remarks].concat(), ..patch })
    }

    /// What can be said of an entry without reading it.
    fn remarks_at(&self, place: usize) -> Vec<String> {
        let Some(file) = self.diff.files.get(place) else {
            let folder = &self.diff.folders[place - self.diff.files.len()];
            return vec![match folder.before.zip(folder.after) {
                Some((old, new)) => {
                    format!("A folder's permissions: {:o} → {:o}", old.mode, new.mode)
                }
                None => "An empty folder.".to_owned(),
            }];
        };
        let is_shared = self.shared.contains(&file.path) || self.shared.contains(file.old_path());
        let shared = is_shared.then(|| ALSO_BROUGHT.to_owned());
        patch::remarks_on(file).into_iter().chain(shared).collect()
    }

    /// The first `most` entries, with what only their contents tell if they are to be `read`.
    pub fn with_sides(&self, most: usize, read: bool) -> Result<Vec<FileSides>> {
        let places = (0..self.entries.len().min(most)).into_par_iter();
        places.map(|place| self.sides_at(place, read)).collect()
    }

    pub fn sides_at(&self, place: usize, read: bool) -> Result<FileSides> {
        let (FileRow { status, path, old_path, kind, brought, .. }, file) =
            (&self.entries[place], self.diff.files.get(place));
        let blob = |node: Option<Node>| node.map(|node| node.hash.to_string());
        let (mut remarks, mut facts) = (self.remarks_at(place), None);
        if let Some(file) = file.filter(|_| read) {
            let (old, new) = self.history.reader.differ().contents(self.diff.comparison, file)?;
            facts = Some(FileFacts::of(file, &old, &new, &mut remarks));
        }
        Ok(FileSides {
            status: *status,
            path: path.clone(),
            old_path: old_path.clone(),
            kind: *kind,
            brought: *brought,
            before: file.and_then(|file| blob(file.before)),
            after: file.and_then(|file| blob(file.after)),
            remarks,
            facts,
        })
    }

    /// The bytes of a side. The comparison is made again only for one that the store does not have.
    pub fn blob(history: &Arc<LoadedHistory>, subject: Subject, hash: Hash) -> Result<Vec<u8>> {
        history.reader.history.bytes(hash).or_else(|_| {
            Self::load(history.clone(), subject, PathFilter::default())?;
            history.reader.history.bytes(hash)
        })
    }
}
