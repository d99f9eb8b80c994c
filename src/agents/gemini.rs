//! Google's Gemini CLI.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use chrono::{DateTime, Utc};
use gix::bstr::ByteSlice as _;
use serde_json::{Value, json};
use uuid::Uuid;

use super::chat::{Chat, Fork, Forker, UNKNOWN_FORMAT, UNKNOWN_TURN, read_records, write_records};
use super::config::{
    HookConfig, JsonHooks, McpConfig, Shell, Syntax, TIMEOUT_SECONDS, Wiring, group,
};
use super::machine::{Machine, Os};
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed};
use crate::model::turn::Turn;

pub const SLUG: &str = "gemini";

const EVENTS: [(&str, HookPhase); 4] = [
    ("BeforeAgent", HookPhase::Pre),
    ("AfterTool", HookPhase::Step),
    ("AfterAgent", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
/// Those that no other agent has.
pub const OWN_EVENTS: [&str; 3] = ["BeforeAgent", "AfterTool", "AfterAgent"];
/// A session is recorded from its start, and only a turn adds an answer.
const PROMPT_MARK: &str = r#""type":"gemini""#;
const READ_ONLY_TOOLS: [&str; 8] = [
    "read_file",
    "read_many_files",
    "list_directory",
    "glob",
    "grep_search",
    "web_fetch",
    "google_web_search",
    "write_todos",
];

pub struct Gemini;

fn folder(machine: &Machine) -> PathBuf {
    machine.variable("GEMINI_CLI_HOME").unwrap_or_else(|| machine.home.clone()).join(".gemini")
}

fn settings(machine: &Machine) -> PathBuf {
    folder(machine).join("settings.json")
}

impl Agent for Gemini {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Gemini CLI"
    }

    /// The folder alone may be Antigravity's.
    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("gemini")
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let hooks = JsonHooks::new(settings(machine), wiring, &EVENTS, |_, phase| {
            // Any exit code above 1, such as the shell's for a missing binary, would block every
            // prompt and loop the model.
            let command = wiring.command(Shell::usual(machine.os), SLUG, phase);
            let command = match machine.os {
                Os::Windows => format!("{command}; if (-not $?) {{ exit 1 }}"),
                _ => format!("{command} || exit 1"),
            };
            let timeout = TIMEOUT_SECONDS * 1000;
            let name = format!("fp {}", phase.as_str());
            group(
                json!({ "name": name, "type": "command", "command": command, "timeout": timeout }),
            )
        });
        HookConfig::Json(JsonHooks { syntax: Syntax::Comments, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(settings(machine), binary))
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        let path = settings(machine);
        let is_off = installed::read_settings(&path)["hooksConfig"]["enabled"] == false;
        let step = format!("Hooks are off: set `hooksConfig.enabled` in {}", machine.short(&path));
        Vec::from_iter(is_off.then_some(step))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: "gemini", oldest: Version(0, 26, 0), newest_major: 0 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(
            folder(machine),
            "tmp/*/chats/*.jsonl",
            |record| record.contains_str(PROMPT_MARK),
            since_ms,
        )
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, SLUG, phase, &READ_ONLY_TOOLS)
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "BeforeAgent")
    }

    /// Only hooks get the session id; the commands of a turn get a bare marker.
    fn launching_session(&self) -> Option<String> {
        env::var("GEMINI_SESSION_ID").or(env::var("GEMINI_CLI").map(|_| SLUG.to_owned())).ok()
    }

    /// Esc fires no hook, but it leaves a notice in the transcript.
    fn has_left(&self, turn: &Turn) -> bool {
        installed::transcript_tail(turn)
            .iter()
            .any(|record| record["type"] == "info" && record["content"] == "Request cancelled.")
    }

    fn forker(&self) -> Option<Forker> {
        Some(fork)
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let folder = job.scratch.join(".gemini");
        fs::create_dir(&folder).ok()?;
        fs::write(folder.join("settings.json"), r#"{"hooksConfig":{"enabled":false}}"#).ok()?;
        let mut command = installed::program("gemini");
        // `@path` in a prompt would attach that file.
        command.args(["--approval-mode", "default", "-p", &job.request.replace('@', "\\@")]);
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        Some(command)
    }
}

/// A transcript is a log that is replayed on loading, so its beginning is the session as it was.
fn fork(chat: &Chat) -> Result<Fork> {
    let path = chat.transcript()?;
    let mut records = read_records(path)?;
    ensure!(records[0]["sessionId"].is_string(), UNKNOWN_FORMAT);
    let millis = |time: &str| Some(DateTime::parse_from_rfc3339(time).ok()?.timestamp_millis());
    let message = |record: &Value| {
        let is_prompt = record["type"] == "user" && record["content"][0]["text"].is_string();
        (record["timestamp"].as_str().and_then(millis), is_prompt)
    };
    let messages: Vec<_> = records.iter().map(message).collect();
    // Gemini has no turn ids: fp's is the time of the prompt. The nearest is the one, since
    // earlier prompts have later times once the clock has been set back.
    let started_ms = millis(&chat.turn_id).context(UNKNOWN_TURN)?;
    let start = (0..messages.len())
        .filter(|&place| messages[place].1 && messages[place].0 >= Some(started_ms))
        .min_by_key(|&place| messages[place].0)
        .context(UNKNOWN_TURN)?;
    records.truncate(start + chat.turn_length(&messages[start..]));

    let session = Uuid::new_v4().to_string();
    for record in &mut records {
        for place in ["/sessionId", "/$set/sessionId"] {
            record.pointer_mut(place).into_iter().for_each(|id| *id = json!(session));
        }
    }
    let name = format!("session-{}-{}.jsonl", Utc::now().format("%Y-%m-%dT%H-%M"), &session[..8]);
    write_records(&path.with_file_name(name), &records)?;
    let marker = path.ancestors().nth(2).map(|project| project.join(".project_root"));
    let folder = marker.and_then(|marker| fs::read_to_string(marker).ok());
    Ok(Fork::new(["gemini", "--resume"], session, folder.map(|folder| folder.trim().into())))
}
