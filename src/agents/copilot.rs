//! GitHub Copilot, in its CLI and in VS Code. Both load the same hooks file.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use gix::bstr::ByteSlice as _;
use serde::Deserialize;
use serde_json::json;

use super::config::{HookConfig, JsonHooks, McpConfig, Shell, TIMEOUT_SECONDS, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed};
use crate::model::turn::{Event, EventKind, Turn};

pub const CLI: &str = "copilot-cli";
pub const VSCODE: &str = "vscode-copilot";

const EVENTS: [(&str, HookPhase); 7] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("SubagentStart", HookPhase::Pre),
    ("PostToolUse", HookPhase::Step),
    ("PostToolUseFailure", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("ErrorOccurred", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 11] = [
    "view",
    "grep",
    "glob",
    "Read",
    "Grep",
    "Glob",
    "report_intent",
    "read_file",
    "list_dir",
    "file_search",
    "grep_search",
];

fn cli_folder(machine: &Machine) -> PathBuf {
    machine.folder("COPILOT_HOME", ".copilot")
}

fn vscode_folder(machine: &Machine) -> PathBuf {
    machine.app_settings().join("Code").join("User")
}

fn hook_config(folder: PathBuf, machine: &Machine, wiring: &Wiring) -> HookConfig {
    let path = folder.join("hooks").join("fp.json");
    let hooks = JsonHooks::new(path, wiring, &EVENTS, |_, phase| {
        let command = wiring.command(Shell::usual(machine.os), CLI, phase);
        json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS })
    });
    HookConfig::Json(JsonHooks { versioned: true, loads_siblings: true, ..hooks })
}

/// Which of the two has started this hook.
pub fn running_here() -> &'static str {
    if env::var_os("COPILOT_CLI").is_some_and(|value| value == "1") { CLI } else { VSCODE }
}

pub struct CopilotCli;

#[derive(Deserialize)]
struct Failure {
    #[serde(alias = "errorContext")]
    error_context: Option<String>,
}

impl Agent for CopilotCli {
    fn slug(&self) -> &'static str {
        CLI
    }

    fn name(&self) -> &'static str {
        "Copilot CLI"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("copilot")
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        hook_config(cli_folder(machine), machine, wiring)
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::Json {
            path: cli_folder(machine).join("mcp-config.json"),
            section: "mcpServers",
            server: json!({ "type": "local", "command": binary, "args": ["mcp"], "tools": ["*"] }),
        })
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: "copilot", oldest: Version(1, 0, 20), newest_major: 1 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(
            cli_folder(machine),
            "session-state/*/events.jsonl",
            |record| record.contains_str("user.message"),
            since_ms,
        )
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let failed_in = payload.parse::<Failure>()?.error_context;
        if failed_in.as_ref().is_some_and(|context| context != "model_call") {
            return Ok(None);
        }
        let call = common::read(payload, CLI, phase, &READ_ONLY_TOOLS)?;
        Ok(call.map(|mut call| {
            // A failed call to the model ends the turn, unless a retry works.
            if failed_in.is_some() {
                call.event.kind = EventKind::Leave;
            }
            // Only the post payload names the transcript.
            call.event.transcript = call.event.transcript.or_else(|| {
                let sessions = cli_folder(&Machine::current().ok()?).join("session-state");
                Some(sessions.join(&call.event.session).join("events.jsonl"))
            });
            call
        }))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        let output = match (&answer.block, &answer.context) {
            (Some(reason), _) => Some(json!({ "decision": "block", "reason": reason })),
            (None, context) => context.as_ref().map(|text| json!({ "additionalContext": text })),
        };
        Reply { stdout: output, ..Reply::logged(answer) }
    }

    fn launching_session(&self) -> Option<String> {
        env::var("COPILOT_AGENT_SESSION_ID").ok()
    }

    /// Ctrl-C fires no hook, but the transcript records it.
    fn has_left(&self, turn: &Turn) -> bool {
        installed::transcript_tail(turn).iter().any(|record| record["type"] == "abort")
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        // Copilot hides the user's own provider from hooks. Without it, a prompt that was meant
        // for that provider would go to GitHub.
        let transcript = fs::read(job.transcript?).ok()?;
        if transcript.contains_str(r#""isByok":true"#)
            && env::var_os("COPILOT_PROVIDER_BASE_URL").is_none()
        {
            return None;
        }
        let mut command = installed::program("copilot");
        command.args(["--silent", "-p", job.request]);
        Some(command)
    }
}

pub struct VsCodeCopilot;

impl Agent for VsCodeCopilot {
    fn slug(&self) -> &'static str {
        VSCODE
    }

    fn name(&self) -> &'static str {
        "Copilot in VS Code"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("code") || vscode_folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        hook_config(machine.in_home(".copilot"), machine, wiring)
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::Json {
            path: vscode_folder(machine).join("mcp.json"),
            section: "servers",
            server: json!({ "type": "stdio", "command": binary, "args": ["mcp"] }),
        })
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        let settings = installed::read_settings(&vscode_folder(machine).join("settings.json"));
        let step = "Hooks are off: turn on `chat.useHooks` in the settings of VS Code.";
        Vec::from_iter((settings["chat.useHooks"] == false).then(|| step.to_owned()))
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: common::Fields = payload.parse()?;
        if fields.has_only_used(&READ_ONLY_TOOLS) {
            return Ok(None);
        }
        // The subagent's prompt follows under the parent's session, with nothing to mark it.
        let is_launch = fields.is_event("SubagentStart");
        let mut call = fields.call(payload, VSCODE, phase, &READ_ONLY_TOOLS);
        if is_launch {
            call.event = Event::new(EventKind::Delegate, VSCODE, Some(call.event.session));
        }
        Ok(Some(call))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "UserPromptSubmit")
    }
}
