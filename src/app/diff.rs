//! A difference as a list of files with line counts.

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::anchors::ChangeReport;
use crate::engine::Reader;
use crate::engine::query::Differ;
use crate::model::diff::{Comparison, Diff, FileChange, patch};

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
        let text = |line: &patch::PatchLine| {
            format!("{}{}\n", line.sign(), String::from_utf8_lossy(&line.text))
        };
        Ok(Self {
            status: file.status(),
            path: file.path.clone(),
            old_path: file.renamed_from.as_ref().map(|(path, _)| path.clone()),
            binary: counts.is_none(),
            added,
            removed,
            patch: with_patch.then(|| patch::of_file(file, &old, &new).iter().map(text).collect()),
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
        })
    }
}

/// What two typed anchors, and the flags `--workspace` and `--since`, ask to compare.
pub fn comparison(
    reader: &Reader,
    typed: [Option<&str>; 2],
    workspace: bool,
    since: bool,
) -> Result<Comparison> {
    let [from, to] = typed.map(|typed| typed.map(|typed| reader.resolve(typed)).transpose());
    Ok(match (from?, to?, workspace, since) {
        (None, None, false, false) => Comparison::Unsealed,
        (Some(id), None, false, false) => Comparison::Turn(id),
        (Some(from), Some(to), false, false) => Comparison::Between(from, to),
        (Some(id), None, true, false) => Comparison::WorkspaceTo(id),
        (Some(id), None, false, true) => Comparison::Since(id),
        _ => bail!("Pass at most one of `to`, `workspace` and `since`, and `anchor` with it."),
    })
}
