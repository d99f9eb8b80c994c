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
use super::version::{Version, Versions};
use super::{Agent, installed};
use crate::model::turn::Event;

pub const SLUG: &str = "antigravity";
/// Where its hooks are kept, and run.
const SETTINGS: &str = ".gemini/config";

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

    /// Before that, no hook says what the prompt was, or whether it is a subagent's.
    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: "agy", oldest: Version(1, 4, 7), newest_major: 1 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        let pattern = "*/brain/*/.system_generated/logs/*.jsonl";
        installed::record_after(machine.in_home(".gemini"), pattern, |_| true, since_ms)
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: Fields = payload.parse()?;
        // The pre event comes before every call to the model.
        if phase == HookPhase::Pre && fields.invocation_num.is_some_and(|number| number > 0) {
            return Ok(None);
        }
        let event = Event {
            // A server in the background may never end, so the turn does not wait for another stop.
            leaves_work: fields.fully_idle == Some(false),
            from_subagent: fields.last_user_input.as_deref() == Some(""),
            prompt: fields.last_user_input,
            tools: tools::reported(phase, payload, calls, &[]),
            transcript: fields.transcript_path,
            ..Event::new(phase.kind(), SLUG, fields.conversation_id)
        };
        let mut folders = fields.workspace_paths.unwrap_or_default();
        if folders.is_empty() {
            let cwd = fields.cwd.filter(|cwd| cwd.is_absolute() && !cwd.ends_with(SETTINGS));
            folders = cwd.map_or_else(|| installed::own_folder_unless(SETTINGS), |cwd| vec![cwd]);
        }
        Ok(Some(HookCall::new(event, folders)))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        match &answer.block {
            Some(reason) => Reply::json(json!({
                "terminationBehavior": "terminate",
                "injectSteps": [{ "errorMessage": { "userMessage": reason } }],
            })),
            None => {
                let inject = |text| json!({ "injectSteps": [{ "ephemeralMessage": text }] });
                Reply { stdout: answer.context.as_ref().map(inject), ..Reply::logged(answer) }
            }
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
