//! Google's Antigravity: the CLI, the app and the IDE.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::config::{HookConfig, JsonHooks, McpConfig, Shell, TIMEOUT_SECONDS, Wiring};
use super::machine::{Machine, Os};
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::raw_json::Members;
use super::tools::{self, Call};
use super::{Agent, installed};
use crate::model::turn::{Event, EventKind};

const SLUG: &str = "antigravity";

const EVENTS: [(&str, HookPhase); 3] = [
    ("PreInvocation", HookPhase::Pre),
    ("PostInvocation", HookPhase::Step),
    ("Stop", HookPhase::Post),
];

pub struct Antigravity;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    conversation_id: Option<String>,
    workspace_paths: Option<Vec<PathBuf>>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    #[serde(default, deserialize_with = "super::protocol::lossy")]
    last_user_input: Option<String>,
    invocation_num: Option<u32>,
    fully_idle: Option<bool>,
}

impl Agent for Antigravity {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Antigravity"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        let has_folder = |name| machine.in_home(".gemini").join(name).is_dir();
        machine.has_program("agy")
            || ["antigravity", "antigravity-cli", "antigravity-ide"].into_iter().any(has_folder)
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let shell = if machine.os == Os::Windows { Shell::Cmd } else { Shell::Posix };
        let path = machine.in_home(".gemini/config/hooks.json");
        // Entries must be flat: a nested one voids the file, the user's hooks included.
        let hooks = JsonHooks::new(path, wiring, &EVENTS, |_, phase| {
            let command = wiring.command(shell, SLUG, phase);
            json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS })
        });
        HookConfig::Json(JsonHooks { section: "fp", ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(machine.in_home(".gemini/config/mcp_config.json"), binary))
    }

    fn is_borrowing(&self, wired: &str, payload: &Payload) -> bool {
        wired == super::claude_code::SLUG && payload.has("conversationId")
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: Fields = payload.parse()?;
        let kind = match phase {
            // The pre event comes before every call to the model.
            HookPhase::Pre if fields.invocation_num.is_some_and(|number| number > 0) => {
                return Ok(None);
            }
            // Subagents are still at work.
            HookPhase::Post if fields.fully_idle == Some(false) => EventKind::Step,
            _ => phase.kind(),
        };
        let event = Event {
            from_subagent: fields.last_user_input.as_deref() == Some(""),
            prompt: fields.last_user_input,
            tools: tools::reported(phase, payload, calls, &[]),
            transcript: fields.transcript_path,
            ..Event::new(kind, SLUG, fields.conversation_id)
        };
        let folders = fields.workspace_paths.or(fields.cwd.map(|cwd| vec![cwd]));
        let folders = folders.unwrap_or_else(|| installed::own_folder_unless(".gemini/config"));
        Ok(Some(HookCall { event, folders, works_in: None }))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        match &answer.block {
            Some(reason) => Reply::json(json!({
                "terminationBehavior": "terminate",
                "injectSteps": [{ "errorMessage": { "userMessage": reason } }],
            })),
            None => Reply::logged(answer),
        }
    }

    fn launching_session(&self) -> Option<String> {
        env::var("ANTIGRAVITY_CONVERSATION_ID").ok()
    }
}

/// `PostToolUse` names its tool. `PostInvocation` is not known to.
fn calls<'a>(payload: &Members<'a>) -> Vec<Call<'a>> {
    let call = payload.get(&["toolCall"]).map(|call| call.members()).unwrap_or_default();
    Vec::from_iter(call.text(&["name"]).map(|name| (name, call.get(&["args"]))))
}
