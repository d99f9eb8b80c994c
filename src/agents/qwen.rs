//! Qwen Code.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use gix::bstr::ByteSlice as _;

use super::config::{
    HookConfig, JsonHooks, McpConfig, Syntax, TIMEOUT_SECONDS, Wiring, grouped_hooks,
};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed};
use crate::model::turn::EventKind;

pub const SLUG: &str = "qwen";

const EVENTS: [(&str, HookPhase); 6] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("PostToolBatch", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("StopFailure", HookPhase::Post),
    ("Notification", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 7] = [
    "read_file",
    "list_directory",
    "glob",
    "grep_search",
    "web_fetch",
    "todo_write",
    "tool_search",
];

pub struct Qwen;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("QWEN_HOME", ".qwen")
}

impl Agent for Qwen {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Qwen Code"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(SLUG) || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("settings.json");
        // Older versions count milliseconds, and newer ones take a number this large for them.
        let hooks = grouped_hooks(path, SLUG, &EVENTS, TIMEOUT_SECONDS * 1000, machine.os, wiring);
        HookConfig::Json(JsonHooks { syntax: Syntax::CommentsAndBom, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(folder(machine).join("settings.json"), binary))
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        common::steps_to_enable_hooks(machine, &folder(machine).join("settings.json"))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: SLUG, oldest: Version(0, 20, 1), newest_major: 0 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(
            machine.variable("QWEN_RUNTIME_DIR").unwrap_or_else(|| folder(machine)),
            "projects/*/chats/*.jsonl",
            |record| record.contains_str(r#""type":"user""#),
            since_ms,
        )
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields: common::Fields = payload.parse()?;
        // The pre event also follows each round of tools.
        let is_round = phase == HookPhase::Pre && fields.prompt.as_deref() == Some("");
        // Esc fires no hook of its own, only the notice that Qwen is waiting again.
        let is_notice = fields.is_event("Notification");
        let is_other_notice = is_notice && !common::is_idle_notice(payload);
        if is_round || is_other_notice || fields.has_only_used(&READ_ONLY_TOOLS) {
            return Ok(None);
        }
        let mut call = fields.call(payload, SLUG, phase, &READ_ONLY_TOOLS);
        if is_notice {
            call.event.kind = EventKind::Leave;
        }
        call.event.is_continued |= phase == HookPhase::Pre && !payload.has("submitted_prompt");
        // Its ids count the prompts that a session has recorded.
        call.event.reuses_refused_id = true;
        call.event.pid = env::var("QWEN_CODE_LAUNCHER_PID").ok().and_then(|pid| pid.parse().ok());
        Ok(Some(call))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "UserPromptSubmit")
    }

    fn launching_session(&self) -> Option<String> {
        env::var("QWEN_CODE_SESSION_ID").ok()
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program(SLUG);
        command.args(["--safe-mode", "--max-tool-calls", "0", "--chat-recording=false"]);
        // `@path` in a prompt would attach that file.
        command.args(["-p", &job.request.replace('@', "\\@")]);
        Some(command)
    }
}
