//! What all tools share: their listing, finding the project, and the form of answers and errors.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use rmcp::schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::caller::{Caller, Client};
use super::paging;
use crate::base::problem::{hint_of, problem};
use crate::base::text::{inert_lines, one_line};
use crate::engine::{NotAProject, Project, Reader};

const PROJECT: &str = "project";

#[derive(PartialEq)]
pub enum Effect {
    Reads,
    /// Adds to the history, and leaves the files alone.
    Adds,
    RewritesFiles,
}

pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    const EFFECT: Effect;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult>;
}

pub enum ToolResult {
    /// One page, which says so if there are more.
    Text(String),
    /// An object, which is cut to fit.
    Report(Value),
    /// A report of something that could not be done in full.
    Failure(Value),
}

pub struct ToolContext {
    pub project: Project,
    pub caller: Caller,
}

impl ToolContext {
    /// The project's history, which must have an anchor.
    pub fn reader(&self) -> Result<Reader> {
        Reader::open_non_empty(&self.project)
    }
}

pub struct Registration {
    pub listing: model::Tool,
    pub call: fn(JsonObject, Client) -> CallToolResult,
}

impl Registration {
    pub fn of<T: Tool>() -> Self {
        let schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T>();
        let mut schema = schema.to_value();
        schema["properties"][PROJECT] = json!({
            "type": "string",
            "description": "The project's folder, if it is not the one you were started in",
        });
        let description = one_line(schema["description"].as_str().unwrap_or_default());
        let properties = schema["properties"].as_object_mut().into_iter().flatten();
        properties.for_each(|(_, property)| simplify(property));
        let mut schema = model::object(schema);
        schema.retain(|key, _| !["$schema", "title", "description"].contains(&key.as_str()));
        let hints = ToolAnnotations::new()
            .read_only(T::EFFECT == Effect::Reads)
            .destructive(T::EFFECT == Effect::RewritesFiles)
            .idempotent(T::EFFECT != Effect::RewritesFiles)
            .open_world(false);
        let listing = model::Tool::new(T::NAME, description, schema);
        Self { listing: listing.with_title(T::TITLE).with_annotations(hints), call: call::<T> }
    }
}

/// Leaves one plain type, a description and bounds, which every model's API accepts.
fn simplify(property: &mut Value) {
    if let Some(first) = property["type"].get(0).cloned() {
        property["type"] = first;
    }
    property["description"] = one_line(property["description"].as_str().unwrap_or_default()).into();
    if let Some(property) = property.as_object_mut() {
        property.retain(|key, _| key != "format" && key != "default");
    }
}

fn call<T: Tool>(mut arguments: JsonObject, client: Client) -> CallToolResult {
    // Gemini CLI adds this to every tool's arguments, for its own scheduler.
    arguments.remove("wait_for_previous");
    // Some models fill in every argument, with these for "none".
    arguments.retain(|_, value| !value.is_null() && value != "");
    let mut notices = Vec::new();
    let answer = || {
        let folder: Option<PathBuf> = parse(arguments.remove(PROJECT).unwrap_or_default())?;
        let tool: T = parse(arguments.into())?;
        let (project, is_at_home) = find_project(folder)?;
        let caller = Caller::enter(client, &project, is_at_home);
        let mut call = ToolContext { project, caller };
        let answer = tool.run(&mut call);
        notices = call.caller.notices;
        answer
    };
    let mut result = match answer() {
        Ok(ToolResult::Text(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Ok(ToolResult::Report(report)) => CallToolResult::structured(paging::fit(&report)),
        Ok(ToolResult::Failure(report)) => CallToolResult::structured_error(paging::fit(&report)),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error))]),
    };
    if !notices.is_empty() {
        let notices = paging::shortened(&notices.join("\n"), paging::MOST_LINE_CHARS);
        // A client shows its model either the text or the structure.
        if let Some(report) = &mut result.structured_content {
            report["notice"] = notices.clone().into();
        }
        result.content.push(ContentBlock::text(notices));
    }
    result
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).context("The arguments do not fit this tool")
}

/// Also tells whether it is the project in which the agent started this server, if it has one.
fn find_project(folder: Option<PathBuf>) -> Result<(Project, bool)> {
    let home = Project::discover(".".as_ref());
    let home_root = home.as_ref().ok().map(|home| home.root().to_owned());
    let found = match folder.map_or(home, |folder| Project::discover(&folder)) {
        Err(error) if error.is::<NotAProject>() => {
            return Err(problem(format!("{error:#}"), "Pass the project's folder as `project`."));
        }
        found => found?,
    };
    // Answers give paths from the root, so arguments are read from there too.
    let project = Project::discover(found.root())?;
    let is_at_home = home_root.is_none_or(|root| root == project.root());
    Ok((project, is_at_home))
}

fn explain(error: &anyhow::Error) -> String {
    let message = paging::shortened(&inert_lines(&format!("{error:#}")), paging::MOST_LINE_CHARS);
    match hint_of(error) {
        Some(hint) => format!("{message}\nHint: {}", inert_lines(hint)),
        None => message,
    }
}
