//! The tools that only read.

use std::path::PathBuf;

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging;
use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::anchors::ChangeReport;
use crate::app::diff::FileReport;
use crate::app::handoff::{HandoffQuery, USUAL_LIMIT};
use crate::app::log::{LogEntry, LogQuery};
use crate::app::{diff, status};
use crate::base::environment::now_ms;
use crate::base::text::{age, inert, inert_lines};
use crate::model::anchors::resolve;
use crate::model::diff::{Comparison, FileChange, quoted};

const USUAL_ANCHORS: usize = 20;
const MOST_ANCHORS: usize = 50;
const MOST_PROMPT_CHARS: usize = 300;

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

/// List the anchors of the current timeline, newest first, with who sealed each, the prompt, the
/// notes and how many files changed. If there are more, `nextOffset` is the offset to ask for.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogTool {
    /// Every timeline, abandoned ones too
    all: bool,
    /// The most anchors to list (default 20)
    limit: Option<usize>,
    /// How many anchors to skip
    offset: usize,
    /// Only this session; the start of its id will do
    session: Option<String>,
    /// Only this agent, such as `claude-code`, or `human`
    speedster: Option<String>,
    /// Only anchors filed under this task
    task: Option<String>,
    /// Only anchors whose title, name, prompt or notes contain this text
    grep: Option<String>,
    /// Also list the steps inside each turn, whose ids diff and timetravel take
    steps: bool,
    /// Only anchors that changed these files and folders, from the project's root
    paths: Vec<PathBuf>,
}

impl Tool for LogTool {
    const NAME: &str = "log";
    const TITLE: &str = "List anchors";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let Self { all, limit, offset, session, speedster, task, grep, steps, paths } = self;
        let reader = call.reader()?;
        let end = offset.saturating_add(limit.unwrap_or(USUAL_ANCHORS).clamp(1, MOST_ANCHORS));
        // One more than is wanted tells whether the list goes on.
        let limit = Some(end.saturating_add(1));
        let paths = resolve::names_in_history(&reader.history, call.project.filter(&paths)?);
        let query = LogQuery { all, limit, session, speedster, task, grep, steps, paths };
        let timelines = reader.history.timelines();
        let entries = query.run(&reader, &timelines);

        let (mut anchors, mut bytes) = (Vec::new(), 0);
        for entry in entries.iter().take(end).skip(offset) {
            let anchor = paging::fit_into(&brief(entry), paging::MOST_BYTES / 2);
            bytes += anchor.to_string().len();
            if bytes > paging::MOST_BYTES * 9 / 10 && !anchors.is_empty() {
                break;
            }
            anchors.push(anchor);
        }
        let next = offset + anchors.len();
        Ok(ToolResult::Report(json!({
            "timeline": timelines.current_number(),
            "timelines": timelines.count(),
            "anchors": anchors,
            "nextOffset": (next < entries.len()).then_some(next),
        })))
    }
}

/// An entry without what is empty, false or of no use to a model.
fn brief(entry: &LogEntry) -> Value {
    let anchor = &entry.anchor;
    let prompt = anchor.prompt.as_ref().filter(|&prompt| *prompt != anchor.title);
    let step = |LogEntry { anchor, changes, .. }: &LogEntry| json!({"id": anchor.id, "title": anchor.title, "changes": changes});
    let mut fields = rmcp::model::object(json!({
        "id": anchor.id,
        "title": anchor.title,
        "name": anchor.name,
        "speedster": anchor.speedster,
        "session": anchor.session,
        "age": age(anchor.unix_ms, now_ms()),
        "parent": anchor.parent,
        "timeline": anchor.timeline,
        "branch": anchor.branch,
        "current": anchor.current.then_some(true),
        "offCurrentPath": (!anchor.on_current_path).then_some(true),
        "prompt": prompt.map(|prompt| paging::shortened(prompt, MOST_PROMPT_CHARS)),
        "changes": entry.changes,
        "tasks": anchor.tasks,
        "notes": anchor.notes,
        "steps": entry.steps.iter().map(step).collect::<Value>(),
        "looseSteps": entry.loose_steps.iter().map(step).collect::<Value>(),
        "quietTurns": entry.quiet_turns.iter().map(|turn| turn.title.clone()).collect::<Value>(),
    }));
    fields.retain(|_, value| !value.is_null() && *value != json!([]));
    fields.into()
}

/// Show changes as a patch. With no anchor: what is not sealed yet. With `anchor`: what that turn
/// changed. With `anchor` and `to`: from the first to the second. For a large change, start with
/// `stat` and then ask for `paths`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiffTool {
    /// An id, a name, `@` or `latest`; a `-` after it means its parent
    anchor: Option<String>,
    /// The anchor to compare to
    to: Option<String>,
    /// From the files as they are to the anchor: what a timetravel would do
    workspace: bool,
    /// From the anchor to the files as they are: all that has happened since
    since: bool,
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
        let typed = [self.anchor.as_deref(), self.to.as_deref()];
        let comparison = diff::comparison(&reader, typed, self.workspace, self.since)?;
        let diff = reader.differ().diff(comparison, &call.project.filter(&self.paths)?)?;
        if diff.files.is_empty() && diff.folders.is_empty() {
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
        let lines = diff.files.iter().flat_map(lines_of).chain(folders);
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

/// Markdown from which to take up earlier work, your own or another agent's: the git branch, the
/// notes, the turns with their prompts and files, and what was tried and abandoned.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HandoffTool {
    /// Tell the story up to this anchor, not up to the present
    anchor: Option<String>,
    /// Only anchors filed under this task
    task: Option<String>,
    /// Only this session; the start of its id will do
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
