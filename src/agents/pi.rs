//! Pi. Its plugin is `plugins/pi.js`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::config::{HookConfig, McpConfig, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed, plugins};

const SLUG: &str = "pi";

pub struct Pi;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

impl Agent for Pi {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Pi"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(SLUG) || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("extensions").join("fp.js");
        plugins::config(path, include_str!("plugins/pi.js"), SLUG, wiring)
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        Some(McpConfig::standard(folder(machine).join("mcp.json"), binary))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: SLUG, oldest: Version(0, 80, 4), newest_major: 1 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(folder(machine), "sessions/*/*.jsonl", |_| true, since_ms)
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, SLUG, phase, &[])
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        plugins::reply(answer)
    }

    fn launching_session(&self) -> Option<String> {
        env::var("PI_SESSION_ID").ok()
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program(SLUG);
        command.args(["--no-session", "--no-tools", "-p", job.request]);
        Some(command)
    }
}
