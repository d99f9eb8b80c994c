//! For the agents that have plugins in place of hooks. Each plugin turns its agent's events into the
//! common payload, and is installed as one file, with `hook.js` in place of its import.

use std::path::PathBuf;

use serde_json::json;

use super::common;
use super::config::{HookConfig, Wiring};
use super::protocol::{HookAnswer, Reply};

const SHARED: &str = include_str!("hook.js");
const SETTINGS: &str = r#"{"binary":"fp","speedster":"agent","steps":true}"#;

pub fn config(path: PathBuf, plugin: &str, slug: &str, wiring: &Wiring) -> HookConfig {
    let settings = json!({ "binary": wiring.binary, "speedster": slug, "steps": wiring.steps });
    // Some agents call every export as a plugin.
    let shared = SHARED.replace("\nexport ", "\n").replace(SETTINGS, &settings.to_string());
    let (_, own) = plugin.split_once(r#" from "./hook.js";"#).expect("each plugin imports it");
    HookConfig::Plugin { path, source: shared + own }
}

/// As `hook.js` reads it.
pub fn reply(answer: &HookAnswer) -> Reply {
    common::reply(answer, "UserPromptSubmit")
}
