//! Grok Build, which also runs the hooks of Claude Code and of Cursor.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice as _;
use serde::Deserialize;

use super::config::{HookConfig, JsonHooks, McpConfig, TIMEOUT_SECONDS, Wiring, grouped_hooks};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, common, installed, tools};
use crate::model::turn::{Event, EventKind};

pub const SLUG: &str = "grok";

const EVENTS: [(&str, HookPhase); 8] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("PostToolUse", HookPhase::Step),
    ("PostToolUseFailure", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("StopCancelled", HookPhase::Post),
    ("StopFailure", HookPhase::Post),
    ("Notification", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 7] =
    ["read_file", "list_dir", "grep", "todo_write", "search_tool", "web_search", "web_fetch"];

/// Some of these come a second time, as Claude Code spells them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    prompt_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_root: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    #[serde(default, deserialize_with = "super::protocol::lossy")]
    prompt: Option<String>,
    tool_name: Option<String>,
    reason: Option<String>,
    stop_hook_active: Option<bool>,
    subagent_type: Option<String>,
}

pub struct Grok;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("GROK_HOME", ".grok")
}

impl Agent for Grok {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Grok"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(SLUG) || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("hooks").join("fp.json");
        let hooks = grouped_hooks(path, SLUG, &EVENTS, TIMEOUT_SECONDS, machine.os, wiring);
        HookConfig::Json(JsonHooks { loads_siblings: true, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, _binary: &str) -> Option<McpConfig> {
        Some(McpConfig::Toml { path: folder(machine).join("config.toml") })
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: SLUG, oldest: Version(1, 0, 6), newest_major: 1 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(
            folder(machine),
            "sessions/*/*/updates.jsonl",
            |record| record.contains_str("user_message"),
            since_ms,
        )
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: Fields = payload.parse()?;
        let name = fields.hook_event_name.unwrap_or_default();
        // Quitting fires one more stop.
        let is_exit = name == "stop" && fields.reason.is_some_and(|reason| reason != "end_turn");
        let kind = match name.as_str() {
            // Nothing else follows a prompt that is taken back before any answer.
            "notification" if common::is_idle_notice(payload) => EventKind::Leave,
            "notification" => return Ok(None),
            "session_end" => EventKind::Leave,
            _ if is_exit => EventKind::Leave,
            _ => common::kind_of(phase, fields.tool_name.as_deref(), &READ_ONLY_TOOLS),
        };
        let event = Event {
            turn_id: fields.prompt_id,
            prompt: fields.prompt.map(without_query_markup),
            tools: tools::reported(phase, payload, tools::usual_calls, &READ_ONLY_TOOLS),
            transcript: fields.transcript_path,
            from_subagent: fields.subagent_type.is_some(),
            is_continued: fields.stop_hook_active == Some(true),
            is_interrupt: name == "stop_cancelled",
            can_be_told: name == "post_tool_use",
            ..Event::new(kind, SLUG, fields.session_id)
        };
        let folder = fields.cwd.or(fields.workspace_root).unwrap_or_else(|| ".".into());
        Ok(Some(HookCall::new(event, vec![folder])))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        Reply { stderr: answer.warning.clone(), ..common::reply(answer, "PostToolUse") }
    }

    fn launching_session(&self) -> Option<String> {
        env::var("GROK_SESSION_ID").ok()
    }
}

fn without_query_markup(prompt: String) -> String {
    let query =
        prompt.trim().strip_prefix("<user_query>").and_then(|it| it.split_once("</user_query>"));
    query.map(|(query, _)| query.to_owned()).unwrap_or(prompt)
}
