//! The tool that seals.

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::anchors;
use crate::app::notes::Remarks;
use crate::model::anchors::Label;

/// Seal the project's files as they are now, with notes for whoever continues the work. Use it
/// before a risky step and when a piece of work is finished. With nothing changed no anchor is
/// added: the notes go on the current one, and the title names it unless it has a name. No file is
/// touched.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AnchorTool {
    /// One line on what changed
    title: String,
    /// Anything worth knowing later
    notes: Vec<String>,
    /// What is finished; closes an earlier todo or blocked with the same text
    done: Vec<String>,
    /// What is left to do
    todo: Vec<String>,
    /// What stands in the way
    blocked: Vec<String>,
    /// Choices that were made, and why
    decisions: Vec<String>,
    /// File the anchor under this task, which log and handoff can select
    task: Option<String>,
}

impl Tool for AnchorTool {
    const NAME: &str = "anchor";
    const TITLE: &str = "Seal an anchor";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let Self { title, notes, done, todo, blocked, decisions, task } = self;
        let remarks = Remarks { note: notes, done, todo, blocked, decision: decisions, task };
        let label = remarks.put_on(Label { title, ..Label::default() })?;
        let report = anchors::seal(&call.project, call.caller.sign(label), &mut call.caller)?;
        Ok(ToolResult::Report(serde_json::to_value(report)?))
    }
}
