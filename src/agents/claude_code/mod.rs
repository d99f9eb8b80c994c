//! Claude Code.

mod folders;
mod fork;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gix::bstr::ByteSlice as _;

use super::chat::Forker;
use super::config::{
    HookConfig, JsonHooks, McpConfig, Syntax, TIMEOUT_SECONDS, Wiring, grouped_hooks,
};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed};
use crate::base::environment::now_ms;
use crate::model::turn::{EventKind, Turn};

pub const SLUG: &str = "claude-code";

/// Not `Interrupt`: a version that lacks it stops at a dialog on every start, and the one in an
/// editor shares these settings with the one on `PATH`.
const EVENTS: [(&str, HookPhase); 5] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("PostToolBatch", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("StopFailure", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 8] =
    ["Read", "Grep", "Glob", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch", "AskUserQuestion"];

pub struct ClaudeCode;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("CLAUDE_CONFIG_DIR", ".claude")
}

impl Agent for ClaudeCode {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("claude") || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("settings.json");
        let hooks = grouped_hooks(path, SLUG, &EVENTS, TIMEOUT_SECONDS, machine.os, wiring);
        HookConfig::Json(JsonHooks { syntax: Syntax::Bom, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        let folder = machine.variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| machine.home.clone());
        Some(McpConfig::standard(folder.join(".claude.json"), binary))
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        common::steps_to_enable_hooks(machine, &folder(machine).join("settings.json"))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: "claude", oldest: Version(2, 1, 118), newest_major: 2 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        // A command such as `/model` or `!ls` starts a transcript too.
        let has_turn = |record: &[u8]| {
            record.contains_str(r#""type":"assistant""#)
                || !record.contains_str("<command-name>") && !record.contains_str("<bash-input>")
        };
        installed::record_after(folder(machine), "projects/*/*.jsonl", has_turn, since_ms)
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields = payload.parse::<common::Fields>()?;
        let has_only_read = fields.has_only_used(&READ_ONLY_TOOLS);
        let mut call = fields.call(payload, SLUG, phase, &READ_ONLY_TOOLS);
        call.event.pid = env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
        call.event.prompt = call.event.prompt.map(without_notification_markup);
        call.added_folders = Some(folders::added);
        let launched_in = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let mut is_apart = false;
        if let Some(launched_in) = launched_in {
            let cwd = call.folders.remove(0);
            is_apart = cwd != launched_in && cwd.join(".git").is_file();
            call.folders.push(folders::own(launched_in, &cwd, &call.event));
            call.works_in = Some(cwd);
        }
        // A first look into a worktree or an added folder is the last moment to seal that as it was.
        if has_only_read && !is_apart {
            let is_own = |path: &Path| {
                path.starts_with(&call.folders[0]) && !path.iter().any(|it| it == "..")
            };
            if call.event.tools.mentioned().all(is_own) {
                return Ok(None);
            }
            call.event.kind = EventKind::Read;
        }
        Ok(Some(call))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "UserPromptSubmit")
    }

    fn launching_session(&self) -> Option<String> {
        env::var("CLAUDE_CODE_SESSION_ID").ok()
    }

    fn has_left(&self, turn: &Turn) -> bool {
        is_idle(turn) || was_interrupted(turn)
    }

    fn forker(&self) -> Option<Forker> {
        Some(fork::fork)
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program("claude");
        command.args(["-p", job.request, "--settings", r#"{"disableAllHooks":true}"#]);
        command.args(["--no-session-persistence", "--strict-mcp-config", "--tools", ""]);
        Some(command)
    }
}

/// A finished background task starts a turn with a block of markup for a prompt.
fn without_notification_markup(prompt: String) -> String {
    let Some(notification) = prompt.strip_prefix("<task-notification>") else { return prompt };
    let summary =
        notification.split_once("<summary>").and_then(|(_, r)| r.split_once("</summary>"));
    summary.map_or("A background task finished", |(summary, _)| summary).to_owned()
}

fn is_idle(turn: &Turn) -> bool {
    let Some(transcript) = &turn.transcript else { return false };
    let state = folders::process_state(transcript, turn.pid);
    // It is still idle while the pre hook runs. A time in the future is from before the clock
    // was set back, and so older than any that is not.
    let now_ms = now_ms();
    let order = |time: i64| (time <= now_ms, time);
    let is_newer =
        state["statusUpdatedAt"].as_i64().is_none_or(|time| order(time) > order(turn.started_ms));
    state["status"] == "idle" && is_newer
}

fn was_interrupted(turn: &Turn) -> bool {
    installed::transcript_tail(turn).iter().any(|record| {
        let content = &record["message"]["content"];
        let text = content.as_str().or(content[0]["text"].as_str()).unwrap_or_default();
        // The transcript lags, so the line may be that of the turn before.
        let is_own =
            record["promptId"].as_str().is_none_or(|id| Some(id) == turn.turn_id.as_deref());
        record["type"] == "user" && is_own && text.starts_with("[Request interrupted by user")
    })
}
