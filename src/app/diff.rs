//! What to compare, and the difference as a list of files with line counts.

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::anchors::ChangeReport;
use super::wording;
use crate::base::problem::problem;
use crate::engine::Reader;
use crate::engine::query::{Differ, SessionWork};
use crate::model::anchors::Session;
use crate::model::diff::{Comparison, Diff, FileChange, patch};
use crate::model::files::PathFilter;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileReport {
    /// `A`, `M`, `D` or `R`.
    pub status: char,
    pub path: String,
    pub old_path: Option<String>,
    pub binary: bool,
    pub added: usize,
    pub removed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct DiffReport {
    pub files: Vec<FileReport>,
    /// Empty folders that come or go, and folders whose mode changes.
    pub folders: Vec<ChangeReport>,
    /// What git brought, which the rest leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brought: Vec<ChangeReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

impl FileReport {
    pub fn new(
        differ: Differ<'_>,
        comparison: Comparison,
        file: &FileChange,
        with_patch: bool,
    ) -> Result<Self> {
        let (old, new) = differ.contents(comparison, file)?;
        let counts = patch::line_counts(&old, &new);
        let (added, removed) = counts.unwrap_or_default();
        let text =
            || String::from_utf8_lossy(&patch::as_bytes(&patch::of_file(file, &old, &new))).into();
        Ok(Self {
            status: file.status(),
            path: file.path.clone(),
            old_path: file.renamed_from.as_ref().map(|(path, _)| path.clone()),
            binary: counts.is_none(),
            added,
            removed,
            patch: with_patch.then(text),
        })
    }
}

impl DiffReport {
    pub fn new(differ: Differ<'_>, diff: &Diff, with_patch: bool) -> Result<Self> {
        let files = diff
            .files
            .par_iter()
            .map(|file| FileReport::new(differ, diff.comparison, file, with_patch));
        Ok(Self {
            files: files.collect::<Result<_>>()?,
            folders: ChangeReport::list(&diff.folders),
            brought: ChangeReport::list(&diff.brought),
            remarks: remarks_on(diff),
        })
    }
}

/// What to compare, as it was typed.
#[derive(Default)]
pub struct DiffRequest {
    pub anchor: Option<String>,
    pub to: Option<String>,
    pub workspace: bool,
    pub since: bool,
    pub session: Option<String>,
    pub paths: PathFilter,
}

impl DiffRequest {
    /// With sentences on what it leaves out, or could not.
    pub fn run(&self, reader: &Reader) -> Result<(Diff, Vec<String>)> {
        let resolve =
            |typed: &Option<String>| typed.as_deref().map(|it| reader.resolve(it)).transpose();
        let (from, to) = (resolve(&self.anchor)?, resolve(&self.to)?);
        let comparison = match (&self.session, from, to, self.workspace, self.since) {
            (Some(session), None, None, false, false) => return self.of_session(reader, session),
            (None, None, None, false, false) => Comparison::Unsealed,
            (None, Some(id), None, false, false) => Comparison::Turn(id),
            (None, Some(from), Some(to), false, false) => Comparison::Between(from, to),
            (None, Some(id), None, true, false) => Comparison::WorkspaceTo(id),
            (None, Some(id), None, false, true) => Comparison::Since(id),
            (None, ..) => {
                bail!("Pass at most one of `to`, `workspace` and `since`, and `anchor` with it.")
            }
            _ => bail!("`session` takes no anchor, and neither `workspace` nor `since`."),
        };
        let diff = reader.differ().diff(comparison, &self.paths)?;
        let mut remarks = remarks_on(&diff);
        if let (Some(id), false) = (from, diff.brought.is_empty()) {
            remarks[0] += &format!(" `fp diff {id}- {id}` shows everything.");
        }
        Ok((diff, remarks))
    }

    fn of_session(&self, reader: &Reader, typed: &str) -> Result<(Diff, Vec<String>)> {
        let (history, differ) = (&reader.history, reader.differ());
        differ.load_index();
        let session = Session::typed(history, typed)?;
        let first = session.turns[0].id;
        let is_first_anchor = history.parent(first)?.is_none();
        let cause =
            || format!("{first} is the first anchor, so what its turn changed is not known.");
        let work =
            SessionWork::of(differ, &session.turns[usize::from(is_first_anchor)..], &self.paths)?;
        let diff = work.net(differ)?;
        let diff = diff
            .ok_or_else(|| problem(cause(), format!("`fp diff {first}` shows all its files.")))?;
        let mut remarks = remarks_on(&diff);
        remarks.extend(
            is_first_anchor.then(cause).into_iter().chain(wording::left_out_of(&session, &work)),
        );
        Ok((diff, remarks))
    }
}

fn remarks_on(diff: &Diff) -> Vec<String> {
    let brought =
        (!diff.brought.is_empty()).then(|| wording::brought(&ChangeReport::list(&diff.brought)));
    brought.into_iter().chain(diff.mixed.iter().copied().map(wording::mixed_turn)).collect()
}
