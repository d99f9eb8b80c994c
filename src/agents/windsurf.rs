//! Windsurf's Cascade, in the editors that still have it. Newer ones are Devin's.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::config::{HookConfig, JsonHooks, McpConfig, Shell, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::raw_json::Members;
use super::tools::{self, Call};
use super::{Agent, devin};
use crate::model::turn::{Event, Twin};

pub const SLUG: &str = "windsurf";

const EVENTS: [(&str, HookPhase); 4] = [
    ("pre_user_prompt", HookPhase::Pre),
    ("post_write_code", HookPhase::Step),
    ("post_run_command", HookPhase::Step),
    ("post_cascade_response", HookPhase::Post),
];

pub struct Windsurf;

#[derive(Deserialize)]
struct Fields {
    trajectory_id: Option<String>,
    execution_id: Option<String>,
}

impl Agent for Windsurf {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Windsurf"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("windsurf") || machine.in_home(".codeium/windsurf").is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = machine.in_home(".codeium/windsurf/hooks.json");
        HookConfig::Json(JsonHooks::new(
            path,
            wiring,
            &EVENTS,
            |_, phase| json!({ "command": wiring.command(Shell::usual(machine.os), SLUG, phase) }),
        ))
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(machine.in_home(".codeium/windsurf/mcp_config.json"), binary))
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: Fields = payload.parse()?;
        let prompt =
            || payload.raw().members().get(&["tool_info"])?.members().text(&["user_prompt"]);
        let event = Event {
            turn_id: fields.execution_id,
            twin: Some(Twin::EchoOf(devin::SLUG)),
            prompt: (phase == HookPhase::Pre).then(prompt).flatten(),
            tools: tools::reported(phase, payload, calls, &[]),
            ..Event::new(phase.kind(), SLUG, fields.trajectory_id)
        };
        Ok(Some(HookCall::new(event, vec![".".into()])))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        match &answer.block {
            Some(reason) => Reply { stdout: None, stderr: Some(reason.clone()), exit_code: 2 },
            None => Reply::logged(answer),
        }
    }
}

/// Each kind of tool has an event of its own.
fn calls<'a>(payload: &Members<'a>) -> Vec<Call<'a>> {
    let call =
        |event: String| (event.trim_start_matches("post_").to_owned(), payload.get(&["tool_info"]));
    Vec::from_iter(payload.text(&["agent_action_name"]).map(call))
}
