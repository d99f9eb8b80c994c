//! Cursor.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::config::{HookConfig, JsonHooks, McpConfig, Shell, TIMEOUT_SECONDS, Wiring};
use super::machine::{Machine, Os};
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::{Agent, common, installed, tools};
use crate::model::turn::{Event, EventKind};

pub const SLUG: &str = "cursor";

const EVENTS: [(&str, HookPhase); 5] = [
    ("beforeSubmitPrompt", HookPhase::Pre),
    ("postToolUse", HookPhase::Step),
    ("postToolUseFailure", HookPhase::Step),
    ("stop", HookPhase::Post),
    ("sessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 2] = ["Read", "Grep"];

pub struct Cursor;

#[derive(Deserialize)]
struct Fields {
    conversation_id: Option<String>,
    generation_id: Option<String>,
    hook_event_name: Option<String>,
    workspace_roots: Option<Vec<String>>,
    transcript_path: Option<PathBuf>,
    #[serde(default, deserialize_with = "super::protocol::lossy")]
    prompt: Option<String>,
    tool_name: Option<String>,
}

impl Agent for Cursor {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Cursor"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.in_home(".cursor").is_dir()
            || machine.has_program("cursor")
            || machine.has_program("cursor-agent")
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = machine.in_home(".cursor/hooks.json");
        let hooks = JsonHooks::new(path, wiring, &EVENTS, |_, phase| {
            // Grok runs these too.
            let command = wiring.command(Shell::any(machine.os), SLUG, phase);
            json!({ "command": command, "timeout": TIMEOUT_SECONDS })
        });
        HookConfig::Json(JsonHooks { versioned: true, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(machine.in_home(".cursor/mcp.json"), binary))
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: Fields = payload.parse()?;
        let kind = match fields.hook_event_name.as_deref() {
            Some("sessionEnd") => EventKind::Leave,
            _ => common::kind_of(phase, fields.tool_name.as_deref(), &READ_ONLY_TOOLS),
        };
        let has_failed = fields.hook_event_name.is_some_and(|name| name == "postToolUseFailure");
        let event = Event {
            can_be_told: phase == HookPhase::Step && !has_failed,
            turn_id: fields.generation_id,
            prompt: fields.prompt,
            tools: tools::reported(phase, payload, tools::usual_calls, &READ_ONLY_TOOLS),
            transcript: fields.transcript_path,
            ..Event::new(kind, SLUG, fields.conversation_id)
        };
        let folders = match fields.workspace_roots {
            Some(roots) => roots.iter().map(|root| native_path(root, Os::CURRENT)).collect(),
            None => env::var_os("CURSOR_PROJECT_DIR")
                .map_or_else(|| installed::own_folder_unless(".cursor"), |root| vec![root.into()]),
        };
        Ok(Some(HookCall::new(event, folders)))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        if let Some(reason) = &answer.block {
            return Reply::json(json!({ "continue": false, "user_message": reason }));
        }
        let context = answer.context.as_ref().map(|text| json!({ "additional_context": text }));
        Reply { stdout: context, ..Reply::logged(answer) }
    }

    fn launching_session(&self) -> Option<String> {
        env::var("CURSOR_CONVERSATION_ID").ok()
    }
}

/// On Windows a root arrives as `/c:/Users/...`.
fn native_path(root: &str, os: Os) -> PathBuf {
    match root.as_bytes() {
        [b'/', _, b':', ..] if os == Os::Windows => root[1..].into(),
        _ => root.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_root_loses_its_leading_slash() {
        assert_eq!(native_path("/c:/Users/a", Os::Windows), PathBuf::from("c:/Users/a"));
        assert_eq!(native_path("/c:/Users/a", Os::Linux), PathBuf::from("/c:/Users/a"));
    }
}
