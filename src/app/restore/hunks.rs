//! The hunks from which a part of a revert or an apply is picked.

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::engine::query::{Differ, replayed_turns};
use crate::model::diff::hunks::{self, FileHunks, Part};
use crate::model::diff::{FileChange, lines};
use crate::model::files::Change;
use crate::model::restore::Replay;

/// Enough to know a hunk by.
const MOST_PATCH_BYTES: usize = 2000;

/// As the turns made them, also for a revert.
pub struct TurnHunks {
    pub files: Vec<FileHunks>,
    pub folders: Vec<Change>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkReport {
    pub id: String,
    pub path: String,
    pub old_path: Option<String>,
    /// `lines`, `name`, `mode`, `file` or `folder`.
    pub kind: &'static str,
    #[serde(flatten)]
    pub lines: Option<HunkLines>,
}

/// The starts count from 1. That of no lines is the line before which they would be.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkLines {
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    /// Each line after its sign; cut after [`MOST_PATCH_BYTES`].
    pub patch: String,
}

/// Each of the turns' files as `keep` leaves it, and their folders.
fn each_file<T: Send>(
    differ: Differ<'_>,
    replay: &Replay,
    keep: fn(FileHunks) -> T,
) -> Result<(Vec<T>, Vec<Change>)> {
    let (mut kept, mut folders) = (Vec::new(), Vec::new());
    let is_wanted = |path: &str| replay.paths.matches(path);
    for diff in replayed_turns(differ, replay)?.into_iter().map(|turn| turn.diff) {
        let with_hunks = |file: FileChange| {
            differ.contents(diff.comparison, &file).map(|bytes| keep(FileHunks::new(file, bytes)))
        };
        let files = diff.files.into_par_iter();
        let files = files.filter(|file| is_wanted(&file.path) || is_wanted(file.old_path()));
        kept.extend(files.map(with_hunks).collect::<Result<Vec<_>>>()?);
        folders.extend(diff.folders.into_iter().filter(|change| is_wanted(&change.path)));
    }
    Ok((kept, folders))
}

impl TurnHunks {
    pub(super) fn of(differ: Differ<'_>, replay: &Replay) -> Result<Self> {
        each_file(differ, replay, |file| file).map(|(files, folders)| Self { files, folders })
    }
}

impl HunkReport {
    pub(super) fn list(differ: Differ<'_>, replay: &Replay) -> Result<Vec<Self>> {
        let (files, folders) = each_file(differ, replay, reports_of)?;
        let folder = |change: Change| {
            let id = hunks::of_folder(&change).id;
            Self { id, path: change.path, old_path: None, kind: "folder", lines: None }
        };
        Ok(files.into_iter().flatten().chain(folders.into_iter().map(folder)).collect())
    }
}

fn reports_of(FileHunks { file, old, new, hunks }: FileHunks) -> Vec<HunkReport> {
    let (old, new) = (lines(&old), lines(&new));
    let signed = |sign: char, lines: &[&[u8]]| -> String {
        let text = |line: &&[u8]| String::from_utf8_lossy(line).trim_end_matches('\n').to_owned();
        lines.iter().map(|line| format!("{sign}{}\n", text(line))).collect()
    };
    let report = |hunk: &hunks::Hunk| {
        let (kind, lines) = match hunk.part.clone() {
            Part::Lines(removed, added) => {
                let mut patch =
                    signed('-', &old[removed.clone()]) + &signed('+', &new[added.clone()]);
                patch.truncate(patch.floor_char_boundary(MOST_PATCH_BYTES));
                patch.shrink_to_fit();
                let lines = HunkLines {
                    old_start: removed.start + 1,
                    old_lines: removed.len(),
                    new_start: added.start + 1,
                    new_lines: added.len(),
                    patch,
                };
                ("lines", Some(lines))
            }
            Part::Name => ("name", None),
            Part::Mode => ("mode", None),
            Part::Whole => ("file", None),
        };
        let old_path = file.renamed_from.as_ref().map(|(path, _)| path.clone());
        HunkReport { id: hunk.id.clone(), path: file.path.clone(), old_path, kind, lines }
    };
    hunks.iter().map(report).collect()
}
