//! The speedsters that fp knows. Each is one file with its config, its payloads and its dialect;
//! to add one, write that file and list it in [`AGENTS`].

mod antigravity;
mod caller;
pub mod chat;
mod claude_code;
mod cline;
mod codex;
mod common;
pub mod config;
mod copilot;
mod cursor;
mod devin;
mod gemini;
mod grok;
pub mod installed;
pub mod machine;
mod opencode;
mod pi;
mod plugins;
pub mod protocol;
mod qwen;
mod raw_json;
mod tools;
pub mod version;
mod windsurf;

use std::path::Path;
use std::process::Command;

use anyhow::Result;

pub use self::caller::caller;
use self::chat::Forker;
use self::config::{HookConfig, McpConfig, Wiring};
use self::machine::Machine;
use self::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use self::version::Versions;
use crate::model::turn::Turn;

/// In the order of the tick list.
pub static AGENTS: [&dyn Agent; 15] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &cursor::Cursor,
    &gemini::Gemini,
    &antigravity::Antigravity,
    &opencode::OPENCODE,
    &copilot::VsCodeCopilot,
    &copilot::CopilotCli,
    &opencode::KILO,
    &windsurf::Windsurf,
    &devin::Devin,
    &grok::Grok,
    &pi::Pi,
    &qwen::Qwen,
    &cline::Cline,
];

pub trait Agent: Sync {
    fn slug(&self) -> &'static str;

    /// The name that its makers use.
    fn name(&self) -> &'static str;

    fn is_installed(&self, machine: &Machine) -> bool;

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig;

    fn mcp_config(&self, _machine: &Machine, _binary: &str) -> Option<McpConfig> {
        None
    }

    /// What only the user can do before the wired hooks run, as sentences.
    fn user_steps(&self, _machine: &Machine) -> Vec<String> {
        Vec::new()
    }

    fn versions(&self) -> Option<Versions> {
        None
    }

    /// When the last session began that its own records show after `since_ms`.
    fn session_after(&self, _machine: &Machine, _since_ms: i64) -> Option<i64> {
        None
    }

    /// What a hook call means. `None` is a call that needs nothing done.
    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>>;

    fn reply(&self, answer: &HookAnswer) -> Reply;

    /// The session whose turn launched this process, by the variables that the agent sets.
    fn launching_session(&self) -> Option<String> {
        None
    }

    /// Whether the agent's own records show that `turn` is over, though no hook said so.
    fn has_left(&self, _turn: &Turn) -> bool {
        false
    }

    fn forker(&self) -> Option<Forker> {
        None
    }

    /// A headless run that prints the model's answer.
    fn title_command(&self, _job: &TitleJob) -> Option<Command> {
        None
    }
}

pub struct TitleJob<'a> {
    pub request: &'a str,
    /// The empty folder in which the command runs.
    pub scratch: &'a Path,
    /// The record of the session whose turn is to be titled.
    pub transcript: Option<&'a Path>,
}

pub fn find(slug: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.slug() == slug)
}

/// What a call means, from `agent` or from one that fp does not know and that is named `slug`.
pub fn read(
    agent: Option<&dyn Agent>,
    slug: &str,
    phase: HookPhase,
    payload: &Payload,
) -> Result<Option<HookCall>> {
    match agent {
        Some(agent) => agent.read(phase, payload),
        None => common::read(payload, slug, phase, &[]),
    }
}

/// `answer` in the dialect of `agent`, or in the commonest one.
pub fn reply(agent: Option<&dyn Agent>, answer: &HookAnswer) -> Reply {
    match agent {
        Some(agent) => agent.reply(answer),
        None => common::reply(answer, "UserPromptSubmit"),
    }
}
