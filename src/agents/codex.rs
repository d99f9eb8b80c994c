//! OpenAI's Codex.

use std::io::{BufRead as _, BufReader, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use super::chat::{Chat, Fork, Forker, UNKNOWN_FORMAT};
use super::config::{
    HookConfig, JsonHooks, McpConfig, Shell, Syntax, TIMEOUT_SECONDS, Wiring, group,
};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed};
use crate::model::turn::Turn;

pub const SLUG: &str = "codex";

const EVENTS: [(&str, HookPhase); 5] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("PostToolUse", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("Interrupt", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 2] = ["update_plan", "view_image"];

pub struct Codex;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("CODEX_HOME", ".codex")
}

impl Agent for Codex {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Codex"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program("codex") || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("hooks.json");
        let hooks = JsonHooks::new(path, wiring, &EVENTS, |event, phase| {
            // Codex warns about a longer timeout on these two.
            let is_brief = matches!(event, "Interrupt" | "SessionEnd");
            let timeout = if is_brief { 3 } else { TIMEOUT_SECONDS };
            let command = wiring.command(Shell::usual(machine.os), SLUG, phase);
            group(json!({ "type": "command", "command": command, "timeout": timeout }))
        });
        HookConfig::Json(JsonHooks { syntax: Syntax::Strict, ..hooks })
    }

    fn mcp_config(&self, machine: &Machine, _binary: &str) -> Option<McpConfig> {
        Some(McpConfig::Toml { path: folder(machine).join("config.toml") })
    }

    fn user_steps(&self, machine: &Machine) -> Vec<String> {
        let step = "Start `codex` and approve fp's hooks: it skips them until you do.";
        Vec::from_iter((!are_hooks_approved(&folder(machine))).then(|| step.to_owned()))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: "codex", oldest: Version(0, 124, 0), newest_major: 0 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(folder(machine), "sessions/*/*/*/*.jsonl", |_| true, since_ms)
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, SLUG, phase, &READ_ONLY_TOOLS)
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "UserPromptSubmit")
    }

    fn launching_session(&self) -> Option<String> {
        env::var("CODEX_THREAD_ID").ok()
    }

    /// An API error fires no hook, but the transcript records the end of the turn.
    fn has_left(&self, turn: &Turn) -> bool {
        installed::transcript_tail(turn).iter().map(|record| &record["payload"]).any(|event| {
            (event["type"] == "task_complete" || event["type"] == "turn_aborted")
                && event["turn_id"].as_str() == turn.turn_id.as_deref()
        })
    }

    fn forker(&self) -> Option<Forker> {
        Some(fork)
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program("codex");
        command.args(["exec", "--disable", "hooks", "--ephemeral", "--skip-git-repo-check"]);
        command.args(["--sandbox", "read-only", job.request]);
        Some(command)
    }
}

/// Codex records an approval under the file, the event and the position of each hook.
fn are_hooks_approved(folder: &Path) -> bool {
    let text = fs::read_to_string(folder.join("config.toml")).unwrap_or_default();
    let config: DocumentMut = text.parse().unwrap_or_default();
    let state = config.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
    let is_approved = |event: &str, position: usize| {
        let ending = format!("hooks.json:{}:{position}:0", event.to_lowercase());
        state.iter().flat_map(|state| state.iter()).any(|(key, hook)| {
            key.starts_with(&*folder.to_string_lossy())
                && key.replace('_', "").ends_with(&ending)
                && hook.get("trusted_hash").is_some()
        })
    };
    let hooks = installed::read_settings(&folder.join("hooks.json"));
    EVENTS.iter().all(|(event, _)| {
        let mut groups = hooks["hooks"][event].as_array().into_iter().flatten();
        let position = groups.position(|group| group.to_string().contains("--speedster codex"));
        position.is_none_or(|position| is_approved(event, position))
    })
}

/// Codex's app server forks a thread at a turn; its command line forks only at the end.
fn fork(chat: &Chat) -> Result<Fork> {
    const PATIENCE: Duration = Duration::from_secs(60);
    let mut command = installed::program("codex");
    command.arg("app-server").current_dir(&chat.root).env("FP_DISABLE", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().context("`codex` cannot be started")?;
    let (mut requests, output) =
        server.stdin.take().zip(server.stdout.take()).expect("both are piped");
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        lines
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
            .try_for_each(|message| sender.send(message))
    });
    let mut call = |method: &str, params: Value| -> Result<Value> {
        writeln!(requests, "{}", json!({ "id": method, "method": method, "params": params }))
            .context("`codex app-server` has stopped")?;
        loop {
            let message = messages
                .recv_timeout(PATIENCE)
                .ok()
                .context("`codex app-server` does not answer")?;
            match message["error"]["message"].as_str() {
                _ if message["id"] != method => {}
                Some(error) => bail!("Codex says: {error}"),
                None => return Ok(message["result"].clone()),
            }
        }
    };
    let mut ask = || -> Result<String> {
        let client = json!({ "name": "flashpoint", "version": env!("CARGO_PKG_VERSION") });
        call("initialize", json!({ "clientInfo": client }))?;
        let forked =
            call("thread/fork", json!({ "threadId": chat.session, "lastTurnId": chat.turn_id }))?;
        // An older Codex ignores `lastTurnId`, and would bring the later turns along.
        let last = forked["thread"]["turns"].as_array().and_then(|turns| turns.last());
        ensure!(
            last.is_none_or(|turn| turn["id"] == chat.turn_id),
            "this Codex is too old to fork at a turn"
        );
        Ok(forked["thread"]["id"].as_str().context(UNKNOWN_FORMAT)?.to_owned())
    };
    let session = ask();
    // At the end of its input it saves what it has, and exits.
    drop(requests);
    while session.is_ok() && messages.recv_timeout(PATIENCE).is_ok() {}
    server.kill().and_then(|()| server.wait()).ok();
    Ok(Fork::new(["codex", "resume"], session?, None))
}
