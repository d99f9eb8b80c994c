//! The tools that tell where the work stands.

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::paging;
use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::handoff::{HandoffQuery, USUAL_LIMIT};
use crate::app::status;

/// Where the project stands: the anchor that the files are on with its notes, the changes that
/// are not sealed yet, and which agents are mid-turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatusTool {}

impl Tool for StatusTool {
    const NAME: &str = "status";
    const TITLE: &str = "Show the status";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let mut status = status::Status::of(&call.project)?;
        status.open_turns.retain(|turn| Some(turn) != call.caller.turn.as_ref());
        let mut report = serde_json::to_value(&status)?;
        // What is kept outside the project is the person's business.
        let outside = ["spare", "rescued", "notRescued", "destroyed"];
        if let Some(fields) = report.as_object_mut() {
            fields.retain(|key, _| !outside.contains(&&**key));
        }
        report["yourTurn"] = serde_json::to_value(&call.caller.turn)?;
        if status.current.is_none() {
            report["next"] = "There are no anchors yet. The anchor tool seals the first.".into();
        }
        Ok(ToolResult::Report(report))
    }
}

/// Markdown from which to take up earlier work, your own or another agent's: the git branch, the
/// notes, the turns with their prompts and files, and what was tried and abandoned.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HandoffTool {
    /// Tell the story up to this anchor, not up to the present
    anchor: Option<String>,
    /// Only anchors filed under this task
    task: Option<String>,
    /// Only this session; the start of its id or `last` will do
    session: Option<String>,
    /// The most turns to tell of (default 30)
    limit: Option<usize>,
    /// How many lines to skip, as the end of the previous page says
    offset: usize,
}

impl Tool for HandoffTool {
    const NAME: &str = "handoff";
    const TITLE: &str = "Take up earlier work";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let Self { anchor, task, session, limit, offset } = self;
        let query = HandoffQuery { anchor, task, session, limit: limit.unwrap_or(USUAL_LIMIT) };
        let markdown = query.run(&call.reader()?)?.to_string();
        paging::of_lines(markdown.lines().map(|line| Ok(line.to_owned())), offset)
            .map(ToolResult::Text)
    }
}
