//! opencode 1 and 2, and Kilo, which grew out of the first. `plugins/opencode.js` serves all three.

mod fork;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};

use super::chat::Forker;
use super::config::{HookConfig, McpConfig, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::version::{Version, Versions};
use super::{Agent, TitleJob, common, installed, plugins};
use crate::base::environment::unix_ms;

pub struct OpenCode {
    /// Also the name of the program and of its folder.
    slug: &'static str,
    name: &'static str,
    oldest: Version,
    newest_major: u64,
}

pub static OPENCODE: OpenCode =
    OpenCode { slug: "opencode", name: "opencode", oldest: Version(1, 14, 34), newest_major: 2 };
pub static KILO: OpenCode =
    OpenCode { slug: "kilo", name: "Kilo", oldest: Version(7, 7, 2), newest_major: 7 };

/// Whether the program is opencode 2, whose command line is another.
fn is_second_generation(slug: &str) -> bool {
    let version = || Version::of(&which::which(slug).ok()?);
    slug == OPENCODE.slug && version().is_some_and(|version| version >= Version(2, 0, 0))
}

impl OpenCode {
    fn folder(&self, machine: &Machine) -> PathBuf {
        machine.xdg_config().join(self.slug)
    }
}

impl Agent for OpenCode {
    fn slug(&self) -> &'static str {
        self.slug
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        machine.has_program(self.slug) || self.folder(machine).is_dir()
    }

    fn hook_config(&self, machine: &Machine, wiring: &Wiring) -> HookConfig {
        let path = self.folder(machine).join("plugins").join("fp.js");
        plugins::config(path, include_str!("../plugins/opencode.js"), self.slug, wiring)
    }

    fn mcp_config(&self, machine: &Machine, binary: &str) -> Option<McpConfig> {
        let file = |extension| self.folder(machine).join(self.slug).with_extension(extension);
        // A `.jsonc` that the agent adds later must not draw fp away from the file it wrote to.
        let is_jsonc = !file("json").exists() && file("jsonc").exists();
        Some(McpConfig::Json {
            path: file(if is_jsonc { "jsonc" } else { "json" }),
            section: "mcp",
            server: json!({ "type": "local", "command": [binary, "mcp"] }),
        })
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { program: self.slug, oldest: self.oldest, newest_major: self.newest_major })
    }

    /// Its sessions are in a database, but what is typed in its terminal is also listed in a file.
    fn session_after(&self, machine: &Machine, since_ms: i64) -> Option<i64> {
        let state = machine.folder("XDG_STATE_HOME", ".local/state").join(self.slug);
        let history = state.join("prompt-history.jsonl");
        let typed_ms = unix_ms(history.metadata().and_then(|file| file.modified()).ok()?);
        let last: Value =
            serde_json::from_str(fs::read_to_string(history).ok()?.lines().next_back()?).ok()?;
        let text = last["input"].as_str().or(last["text"].as_str())?;
        let is_prompt = last["mode"] != "shell" && !text.starts_with('/');
        (is_prompt && installed::is_past(typed_ms, since_ms)).then_some(typed_ms)
    }

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, self.slug, phase, &[])
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        plugins::reply(answer)
    }

    fn launching_session(&self) -> Option<String> {
        env::var("OPENCODE_SESSION_ID").ok()
    }

    fn forker(&self) -> Option<Forker> {
        Some(fork::fork)
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program(self.slug);
        if is_second_generation(self.slug) {
            // An agent's own rules come after all others.
            let agent =
                json!({ "agent": { "fp": { "mode": "primary", "permission": { "*": "deny" } } } });
            fs::write(job.scratch.join("opencode.json"), agent.to_string()).ok()?;
            // The shared service would not see FP_DISABLE, or would keep it for good.
            command.args(["run", "--standalone", "--agent", "fp"]);
        } else {
            command.env(format!("{}_PERMISSION", self.slug.to_uppercase()), r#"{"*":"deny"}"#);
            command.args(["run", "--pure"]);
        }
        command.args(["--title", "fp: title for an anchor", job.request]);
        Some(command)
    }
}
