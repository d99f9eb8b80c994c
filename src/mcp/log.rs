//! The tool that lists and searches anchors.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging;
use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::log::{LogEntry, LogRequest};
use crate::app::wording;
use crate::base::environment::now_ms;
use crate::base::text::age;
use crate::engine::query::TextQuery;

const USUAL_ANCHORS: usize = 20;
const MOST_ANCHORS: usize = 50;
const MOST_PROMPT_CHARS: usize = 300;

/// List or search the anchors of the current timeline, newest first, with who sealed each, the prompt, the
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
    /// Only this session; the start of its id or `last` will do
    session: Option<String>,
    /// Only this agent, such as `claude-code`, or `human`
    speedster: Option<String>,
    /// Only anchors filed under this task
    task: Option<String>,
    /// Only anchors whose title, name, prompt or notes contain this text
    grep: Option<String>,
    /// Only from this time on, such as `15:00`, `yesterday` or `2 hours ago`
    since: Option<String>,
    /// Only up to this time
    until: Option<String>,
    /// Only anchors in which this text came into a file or left it
    text: Option<String>,
    /// Only anchors that added or removed a line that fits this regular expression
    regex: Option<String>,
    /// Have `text` and `regex` ignore letter case
    #[serde(rename = "ignoreCase")]
    ignore_case: bool,
    /// Also list each anchor's files that fit, with the lines added and removed
    stat: bool,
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
        let Self {
            all, limit, offset, session, speedster, task, grep, since, until, steps, ..
        } = self;
        ensure!(self.text.is_none() || self.regex.is_none(), "Pass either `text` or `regex`.");
        let reader = call.reader()?;
        let end = offset.saturating_add(limit.unwrap_or(USUAL_ANCHORS).clamp(1, MOST_ANCHORS));
        // One more than is wanted tells whether the list goes on.
        let limit = Some(end.saturating_add(1));
        let text = self.text.map(TextQuery::Count).or(self.regex.map(TextQuery::Lines));
        let (ignore_case, paths) = (self.ignore_case, call.project.filter(&self.paths)?);
        let request = LogRequest {
            all,
            limit,
            session,
            speedster,
            task,
            grep,
            since,
            until,
            text,
            ignore_case,
            steps,
            paths,
        };
        let timelines = reader.history.timelines();
        let mut entries = request.query(&reader)?.run(&reader, &timelines);

        let (mut anchors, mut bytes) = (Vec::new(), 0);
        for entry in entries.iter_mut().take(end).skip(offset) {
            if self.stat {
                entry.add_files(reader.differ(), false)?;
            }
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
    let step = |LogEntry { anchor, changes, .. }: &LogEntry| {
        let tools = paging::shortened(&wording::tools(&anchor.tools), MOST_PROMPT_CHARS);
        json!({"id": anchor.id, "title": anchor.title, "changes": changes, "tools": tools})
    };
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
        "brought": entry.brought,
        "files": entry.files,
        "tasks": anchor.tasks,
        "notes": anchor.notes,
        "steps": entry.steps.iter().map(step).collect::<Value>(),
        "looseSteps": entry.loose_steps.iter().map(step).collect::<Value>(),
        "quietTurns": entry.quiet_turns.iter().map(|turn| turn.title.clone()).collect::<Value>(),
    }));
    fields.retain(|_, value| !value.is_null() && *value != json!([]));
    fields.into()
}
