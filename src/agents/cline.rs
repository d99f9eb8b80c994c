//! Cline. Its plugin is `plugins/cline.js`.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice as _;

use super::config::{HookConfig, McpConfig, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, common, installed, plugins};

const SLUG: &str = "cline";

pub struct Cline;

fn folder(machine: &Machine) -> PathBuf {
    machine.folder("CLINE_DIR", ".cline")
}

fn data_folder(machine: &Machine) -> PathBuf {
    machine.variable("CLINE_DATA_DIR").unwrap_or_else(|| folder(machine).join("data"))
}

impl Agent for Cline {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Cline"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(SLUG) || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("plugins").join("fp.js");
        plugins::config(path, include_str!("plugins/cline.js"), SLUG, wiring)
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        let path = data_folder(machine).join("settings").join("cline_mcp_settings.json");
        Some(McpConfig::standard(path, binary))
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: SLUG, oldest: Version(3, 0, 57), newest_major: 3 })
    }

    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        installed::record_after(
            data_folder(machine),
            "sessions/*/*.messages.json",
            |record| record.contains_str("user_input"),
            since_ms,
        )
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, SLUG, phase, &[])
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        plugins::reply(answer)
    }

    /// The commands of a turn get no session id, only this.
    fn launching_session(&self) -> Option<String> {
        env::var_os("CLINE_CONNECTOR_CLI_LAUNCH").map(|_| SLUG.to_owned())
    }
}
