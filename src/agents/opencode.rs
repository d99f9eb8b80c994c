//! opencode, and Kilo, which grew out of it. They have plugins in place of hooks: fp's plugin
//! (`opencode-plugin.js`) turns their events into the common payload.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::chat::{Chat, Fork, Forker, UNKNOWN_FORMAT, UNKNOWN_TURN};
use super::config::{HookConfig, McpConfig, Wiring};
use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::{Agent, TitleJob, common, installed};

const PLUGIN: &str = include_str!("opencode-plugin.js");
const PLUGIN_SETTINGS: &str = r#"{"binary":"fp","speedster":"opencode","steps":true}"#;

pub struct OpenCode {
    /// Also the name of the program and of its folder.
    slug: &'static str,
    name: &'static str,
}

pub static OPENCODE: OpenCode = OpenCode { slug: "opencode", name: "opencode" };
pub static KILO: OpenCode = OpenCode { slug: "kilo", name: "Kilo" };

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
        let settings =
            json!({ "binary": wiring.binary, "speedster": self.slug, "steps": wiring.steps });
        HookConfig::Plugin {
            path: self.folder(machine).join("plugins").join("fp.js"),
            source: PLUGIN.replace(PLUGIN_SETTINGS, &settings.to_string()),
        }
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

    fn read(&self, phase: HookPhase, payload: &Payload) -> Result<Option<HookCall>> {
        common::read(payload, self.slug, phase, &[])
    }

    fn reply(&self, answer: &HookAnswer) -> Reply {
        common::reply(answer, "chat.message")
    }

    fn forker(&self) -> Option<Forker> {
        Some(fork)
    }

    fn title_command(&self, job: &TitleJob) -> Option<Command> {
        let mut command = installed::program(self.slug);
        command.args(["run", "--pure", "--title", "fp: title for an anchor", job.request]);
        command.env(format!("{}_PERMISSION", self.slug.to_uppercase()), r#"{"*":"deny"}"#);
        Some(command)
    }
}

/// Exports the session, and imports its beginning under new ids.
fn fork(chat: &Chat) -> Result<Fork> {
    let scratch = tempfile::tempdir()?;
    let run = |action: &str, argument: &OsStr, folder: &Path| -> Result<PathBuf> {
        // It exits without waiting for a pipe to drain.
        let output = scratch.path().join(action);
        let mut command = installed::program(&chat.speedster);
        command.args([action, "--pure"]).arg(argument).current_dir(folder).env("PWD", folder);
        let done = command.stdin(Stdio::null()).stdout(File::create(&output)?).output();
        let done = done.with_context(|| format!("`{}` cannot be started", chat.speedster))?;
        let stderr = String::from_utf8_lossy(&done.stderr);
        let stderr = console::strip_ansi_codes(&stderr);
        let reason = stderr.trim().lines().next_back().unwrap_or_default();
        ensure!(done.status.success(), "`{} {action}` failed: {reason}", chat.speedster);
        Ok(output)
    };
    let exported = fs::read(run("export", chat.session.as_ref(), &chat.root)?)?;
    let mut export: Value = serde_json::from_slice(&exported).ok().context(UNKNOWN_FORMAT)?;
    let messages =
        export.get_mut("messages").and_then(Value::as_array_mut).context(UNKNOWN_FORMAT)?;
    let start = messages.iter().position(|message| message["info"]["id"] == chat.turn_id);
    let start = start.context(UNKNOWN_TURN)?;
    let timed = |message: &Value| {
        (message["info"]["time"]["created"].as_i64(), message["info"]["role"] == "user")
    };
    let rest: Vec<_> = messages[start..].iter().map(timed).collect();
    messages.truncate(start + chat.turn_length(&rest));

    let mut new_ids = HashMap::new();
    let parts =
        messages.iter().flat_map(|message| message["parts"].as_array().into_iter().flatten());
    let owners = messages.iter().map(|message| &message["info"]).chain(parts);
    for id in owners.filter_map(|owner| owner["id"].as_str()).chain([chat.session.as_str()]) {
        // The start of an id is a time, by which messages are ordered.
        let random = Uuid::new_v4().simple().to_string();
        new_ids.insert(id.to_owned(), format!("{}{}", id.get(..20).unwrap_or(id), &random[..10]));
    }
    replace_ids(&mut export, &new_ids);
    let info = export.get_mut("info").and_then(Value::as_object_mut).context(UNKNOWN_FORMAT)?;
    info.retain(|key, _| key != "share" && key != "revert");
    let folder = info
        .get("directory")
        .and_then(Value::as_str)
        .map(PathBuf::from)
        .filter(|folder| folder.is_dir());
    let file = scratch.path().join("session.json");
    fs::write(&file, export.to_string())?;
    run("import", file.as_ref(), folder.as_ref().unwrap_or(&chat.root))?;
    Ok(Fork::new([&chat.speedster, "--session"], new_ids[&chat.session].clone(), folder))
}

fn replace_ids(value: &mut Value, new_ids: &HashMap<String, String>) {
    match value {
        Value::String(text) => new_ids.get(text).into_iter().for_each(|id| text.clone_from(id)),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_ids(item, new_ids)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_ids(field, new_ids)),
        _ => {}
    }
}
