//! Claude Code.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::chat::{Chat, Fork, Forker, UNKNOWN_FORMAT, UNKNOWN_TURN, write_records};
use super::config::{
    HookConfig, JsonHooks, McpConfig, Shell, Syntax, TIMEOUT_SECONDS, Wiring, group,
};
use super::machine::{Machine, Os};
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::{Agent, TitleJob, common, installed};
use crate::base::environment::now_ms;
use crate::model::turn::Turn;

pub const SLUG: &str = "claude-code";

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
        let hooks = JsonHooks::new(path, wiring, &EVENTS, |_, phase| {
            let command = wiring.command(Shell::Posix, SLUG, phase);
            let mut handler =
                json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS });
            if machine.os == Os::Windows {
                // The shell there is Git Bash or PowerShell; with `args` there is none.
                handler["command"] = json!(wiring.binary);
                handler["args"] = json!(Wiring::arguments(SLUG, phase));
            }
            group(handler)
        });
        HookConfig::Json(JsonHooks { syntax: Syntax::Bom, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        let folder = machine.variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| machine.home.clone());
        Some(McpConfig::standard(folder.join(".claude.json"), binary))
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        let path = folder(machine).join("settings.json");
        let is_off = installed::read_settings(&path)["disableAllHooks"] == true;
        let step = format!("Hooks are off: take `disableAllHooks` out of {}", machine.short(&path));
        Vec::from_iter(is_off.then_some(step))
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let fields = payload.parse::<common::Fields>()?;
        // `cwd` follows the agent's `cd`.
        let started_in = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let has_moved = started_in.is_some() && started_in != fields.cwd;
        // A first look into a worktree of its own is the last moment to seal that as it was.
        let is_apart =
            has_moved && fields.cwd.as_ref().is_some_and(|cwd| cwd.join(".git").is_file());
        if !is_apart && fields.has_only_used(&READ_ONLY_TOOLS) {
            return Ok(None);
        }
        let mut call = fields.call(payload, SLUG, phase, &READ_ONLY_TOOLS);
        if let Some(started_in) = started_in {
            call.works_in = call.folders.pop();
            call.folders.push(started_in);
        }
        call.event.pid = env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
        call.event.prompt = call.event.prompt.map(without_notification_markup);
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
        Some(fork)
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

/// Esc fires no hook, but each process keeps its state in `sessions/<pid>.json`.
fn is_idle(turn: &Turn) -> bool {
    // A transcript is `<config>/projects/<project>/<session>.jsonl`.
    let config = turn.transcript.as_ref().and_then(|path| path.ancestors().nth(3));
    let (Some(config), Some(pid)) = (config, turn.pid) else { return false };
    let state = installed::read_settings(&config.join("sessions").join(format!("{pid}.json")));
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

/// Claude Code forks a session only at its end, so fp writes the messages that lead up to the end
/// of the turn into a new transcript. Records without a `uuid` are bookkeeping, and some of them
/// quote later prompts.
fn fork(chat: &Chat) -> Result<Fork> {
    let (path, mut records) = chat.records()?;
    records.retain(|record| record["uuid"].is_string());
    ensure!(records.iter().any(|record| record["promptId"].is_string()), UNKNOWN_FORMAT);
    let is_of_turn = |record: &Value| record["promptId"] == chat.turn_id;
    let start = records.iter().position(is_of_turn).context(UNKNOWN_TURN)?;
    let is_later = |record: &Value| record["promptId"].is_string() && !is_of_turn(record);
    if let Some(length) = records[start..].iter().position(is_later) {
        records.truncate(start + length);
    }
    let session = Uuid::new_v4().to_string();
    for record in &mut records {
        record["sessionId"] = json!(session);
    }
    write_records(&path.with_file_name(format!("{session}.jsonl")), &records)?;
    let folder = records.iter().find_map(|record| record["cwd"].as_str()).map(PathBuf::from);
    Ok(Fork::new(["claude", "--resume"], session, folder))
}
