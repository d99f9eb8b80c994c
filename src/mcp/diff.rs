//! The tools that show changes and files.

use std::path::PathBuf;

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::paging;
use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::anchors::ChangeReport;
use crate::app::diff::{DiffRequest, FileReport};
use crate::app::show::{FileContents, ShowReport};
use crate::base::text::{inert, inert_lines};
use crate::model::diff::{Comparison, FileChange, quoted};

/// Show changes as a patch. With no anchor: what is not sealed yet. With `anchor`: what that turn
/// changed. With `anchor` and `to`: from the first to the second. For a large change, start with
/// `stat` and then ask for `paths`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiffTool {
    /// An id, a name, a time, `@` or `latest`; a `-` after it means its parent
    anchor: Option<String>,
    /// The anchor to compare to
    to: Option<String>,
    /// From the files as they are to the anchor: what a timetravel would do
    workspace: bool,
    /// From the anchor to the files as they are: all that has happened since
    since: bool,
    /// Instead of an anchor: the net work of this session; the start of its id or `last` will do
    session: Option<String>,
    /// List only the files, with the lines added and removed
    stat: bool,
    /// Only these files and folders, from the project's root
    paths: Vec<PathBuf>,
    /// How many lines to skip, as the end of the previous page says
    offset: usize,
}

impl Tool for DiffTool {
    const NAME: &str = "diff";
    const TITLE: &str = "Show changes";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let reader = call.reader()?;
        let Self { anchor, to, workspace, since, session, .. } = self;
        let paths = call.project.filter(&self.paths)?;
        let (diff, remarks) =
            DiffRequest { anchor, to, workspace, since, session, paths }.run(&reader)?;
        let comparison = diff.comparison;
        if diff.files.is_empty() && diff.folders.is_empty() && remarks.is_empty() {
            return Ok(ToolResult::Text(
                match comparison {
                    Comparison::Unsealed => "No unsealed changes. The anchor `@` is the last turn.",
                    _ => "No changes.",
                }
                .to_owned(),
            ));
        }
        let lines_of = |file: &FileChange| match FileReport::new(
            reader.differ(),
            comparison,
            file,
            !self.stat,
        ) {
            Ok(report) => file_lines(&report).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        };
        let folders = ChangeReport::list(&diff.folders)
            .into_iter()
            .map(|folder| Ok(format!("{} {}/ (folder)", folder.status, inert(&folder.path))));
        let remarks = remarks.iter().map(|remark| Ok(format!("[{remark}]")));
        let lines = remarks.chain(diff.files.iter().flat_map(lines_of)).chain(folders);
        paging::of_lines(lines, self.offset).map(ToolResult::Text)
    }
}

fn file_lines(file: &FileReport) -> Vec<String> {
    let size = match &file.patch {
        Some(patch) if !patch.is_empty() => {
            return inert_lines(patch).lines().map(str::to_owned).collect();
        }
        Some(_) => "(permissions)".to_owned(),
        None if file.binary => "(binary)".to_owned(),
        None => format!("+{} -{}", file.added, file.removed),
    };
    let from = file.old_path.as_ref().map(|path| format!("{} => ", quoted(path)));
    vec![format!("{} {}{} {size}", file.status, from.unwrap_or_default(), quoted(&file.path))]
}

/// Show who made an anchor and when, its prompt, its files, and each step with the tool and the
/// command that made it. With `path`, print that file as the anchor has it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowTool {
    /// An anchor or a step: an id, a name, a time, `@` or `latest`; a `-` after it means its parent
    anchor: String,
    /// The file to print, from the project's root
    path: Option<PathBuf>,
    /// How many lines to skip, as the end of the previous page says
    #[serde(default)]
    offset: usize,
}

impl Tool for ShowTool {
    const NAME: &str = "show";
    const TITLE: &str = "Show an anchor or a file";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let reader = call.reader()?;
        let id = reader.resolve(&self.anchor)?;
        let lines: Vec<String> = match &self.path {
            Some(path) => {
                let file = FileContents::of(&reader, id, call.project.relative(path)?)?;
                let text = file.text.filter(|text| !text.is_empty());
                let text = text.unwrap_or(format!("[{} bytes, and no text.]", file.size));
                text.lines().map(|line| inert_lines(line).into_owned()).collect()
            }
            None => {
                let lines = ShowReport::of(&reader, id, false)?.0.lines().into_iter();
                lines.map(|line| line.0.into_iter().map(|(_, text)| text).collect()).collect()
            }
        };
        paging::of_lines(lines.into_iter().map(Ok), self.offset).map(ToolResult::Text)
    }
}
