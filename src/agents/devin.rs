//! Devin: its CLI, and the editor that was Windsurf. Both also run Claude Code's hooks.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use super::config::{HookConfig, TIMEOUT_SECONDS, Wiring, grouped_hooks};
use super::machine::{Machine, Os};
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::{Agent, common, windsurf};
use crate::model::turn::Twin;

pub const SLUG: &str = "devin";
pub const PROJECT_VARIABLE: &str = "DEVIN_PROJECT_DIR";

const EVENTS: [(&str, HookPhase); 4] = [
    ("UserPromptSubmit", HookPhase::Pre),
    ("PostToolUse", HookPhase::Step),
    ("Stop", HookPhase::Post),
    ("SessionEnd", HookPhase::Post),
];
const READ_ONLY_TOOLS: [&str; 3] = ["read", "grep", "glob"];

pub struct Devin;

fn folder(machine: &Machine) -> PathBuf {
    let base =
        if machine.os == Os::Windows { machine.app_settings() } else { machine.xdg_config() };
    base.join(SLUG)
}

impl Agent for Devin {
    fn slug(&self) -> &'static str {
        SLUG
    }

    fn name(&self) -> &'static str {
        "Devin"
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(SLUG) || folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = folder(machine).join("config.json");
        HookConfig::Json(grouped_hooks(path, SLUG, &EVENTS, TIMEOUT_SECONDS, machine.os, wiring))
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        let call = common::read(payload, SLUG, phase, &READ_ONLY_TOOLS)?;
        Ok(call.map(|mut call| {
            call.event.twin = Some(Twin::EchoedBy(windsurf::SLUG));
            // Its payloads name no folder.
            if let Some(project) = env::var_os(PROJECT_VARIABLE).filter(|it| !it.is_empty()) {
                call.folders = vec![project.into()];
            }
            call
        }))
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        Reply { stderr: answer.warning.clone(), ..common::reply(answer, "UserPromptSubmit") }
    }
}
