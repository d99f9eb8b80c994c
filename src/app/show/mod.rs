//! One anchor in full, and one of its files.

mod page;

use anyhow::Result;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport};
use super::diff::DiffReport;
use super::steps::Steps;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::Reader;
use crate::engine::query::hint_to_cover;
use crate::model::anchors::{AnchorId, Timelines};
use crate::model::diff::{Comparison, Diff, is_binary};
use crate::model::files::{Kind, PathFilter, leaf};

#[derive(Debug, Serialize)]
pub struct ShowReport {
    pub anchor: AnchorReport,
    #[serde(flatten)]
    pub changes: DiffReport,
    /// Oldest first.
    pub steps: Vec<StepReport>,
}

#[derive(Debug, Serialize)]
pub struct StepReport {
    #[serde(flatten)]
    pub step: AnchorReport,
    /// `None` if the step or the one before it is damaged.
    pub changes: Option<Vec<ChangeReport>>,
    /// Those that git brought.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brought: Vec<ChangeReport>,
}

impl ShowReport {
    /// With the difference that it lists.
    pub fn of(reader: &Reader, id: AnchorId, with_patch: bool) -> Result<(Self, Diff)> {
        let (history, differ) = (&reader.history, reader.differ());
        let (index, timelines) = (history.index_of(id)?, history.timelines());
        let diff = differ.diff(Comparison::Turn(id), &PathFilter::default())?;
        let owned = Steps::of(history).under(history, index);
        let own_steps = owned.iter().rev().filter(|step| !step.is_loose);
        let report = Self {
            anchor: AnchorReport::at(history, &timelines, index),
            changes: DiffReport::new(differ, &diff, with_patch)?,
            steps: own_steps.map(|step| StepReport::at(reader, &timelines, step.index)).collect(),
        };
        Ok((report, diff))
    }
}

impl StepReport {
    fn at(reader: &Reader, timelines: &Timelines, index: usize) -> Self {
        let step = reader.history.anchor_at(index);
        let parts = reader.differ().turn_parts(index, &step, &PathFilter::default()).ok();
        Self {
            step: AnchorReport::new(&reader.history, timelines, index, step),
            changes: parts.as_ref().map(|it| ChangeReport::list(&it.own)),
            brought: parts.map(|it| ChangeReport::list(&it.brought)).unwrap_or_default(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct FileContents {
    pub anchor: String,
    pub path: String,
    /// For a link, the text is its target.
    pub kind: Kind,
    pub size: usize,
    /// `None` for a binary file.
    pub text: Option<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl FileContents {
    pub fn of(reader: &Reader, id: AnchorId, path: String) -> Result<Self> {
        let history = &reader.history;
        let found = history.snapshot(id)?.get(&path)?;
        let Some(node) = leaf(found) else {
            let (shown, typed) =
                (inert(&path), reader.project.as_typed(&PathFilter::new([path.clone()])));
            let in_parent = |parent| anyhow::Ok(leaf(history.snapshot(parent)?.get(&path)?));
            let was_there = history.parent(id)?.map_or(Ok(None), in_parent)?.is_some();
            return Err(match found {
                _ if path.is_empty() || found.is_some() => {
                    problem(format!("That is a folder in {id}."), "Name a file in it.")
                }
                _ if was_there => problem(
                    format!("{shown} is gone in {id}."),
                    format!("`fp show {id}- {typed}` prints it as it was before."),
                ),
                _ => problem(
                    format!("{id} has no file {shown}"),
                    hint_to_cover(&reader.project, &path)?.unwrap_or(format!(
                        "Run `fp log --all -- {typed}` to find the anchors that had it."
                    )),
                ),
            });
        };
        let bytes = history.bytes(node.hash)?;
        let text = (!is_binary(&bytes)).then(|| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { anchor: id.to_string(), path, kind: node.kind, size: bytes.len(), text, bytes })
    }
}
