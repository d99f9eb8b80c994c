//! A new session from the start of an export.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use uuid::Uuid;

use super::is_second_generation;
use crate::agents::chat::{Chat, Fork, UNKNOWN_FORMAT, UNKNOWN_TURN};
use crate::agents::installed;

/// Exports the session, and imports its beginning under new ids.
pub fn fork(chat: &Chat) -> Result<Fork> {
    let (scratch, is_second) = (tempfile::tempdir()?, is_second_generation(&chat.speedster));
    let run = |action: &str, argument: &OsStr, folder: &Path| -> Result<PathBuf> {
        // It exits without waiting for a pipe to drain.
        let output = scratch.path().join(action);
        let mut command = installed::program(&chat.speedster);
        match is_second {
            true => command.args(["session", action, "--standalone"]),
            false => command.args([action, "--pure"]),
        };
        command.arg(argument).current_dir(folder).env("PWD", folder);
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
    let start = messages.iter().position(|message| info(message)["id"] == chat.turn_id);
    let start = start.context(UNKNOWN_TURN)?;
    let timed = |message: &Value| {
        let message = info(message);
        // What fp has to say comes before the prompt that it goes with.
        let is_fps = message["metadata"]["fpUnseen"].is_boolean();
        let is_prompt = message["role"] == "user" || message["type"] == "user" || is_fps;
        (message["time"]["created"].as_i64(), is_prompt)
    };
    let rest: Vec<_> = messages[start..].iter().map(timed).collect();
    messages.truncate(start + chat.turn_length(&rest));

    let mut new_ids = HashMap::new();
    let parts =
        messages.iter().flat_map(|message| message["parts"].as_array().into_iter().flatten());
    let owners = messages.iter().map(info).chain(parts);
    for id in owners.filter_map(|owner| owner["id"].as_str()).chain([chat.session.as_str()]) {
        // The start of an id is a time, by which messages are ordered.
        let random = Uuid::new_v4().simple().to_string();
        new_ids.insert(id.to_owned(), format!("{}{}", id.get(..20).unwrap_or(id), &random[..10]));
    }
    replace_ids(&mut export, &new_ids);
    let session = export.get_mut("info").and_then(Value::as_object_mut).context(UNKNOWN_FORMAT)?;
    session.retain(|key, _| key != "share" && key != "revert");
    let folder = (session.get("directory"))
        .or_else(|| session.get("location")?.get("directory"))
        .and_then(Value::as_str)
        .map(PathBuf::from)
        .filter(|folder| folder.is_dir());
    let file = scratch.path().join("session.json");
    fs::write(&file, export.to_string())?;
    run("import", file.as_ref(), folder.as_ref().unwrap_or(&chat.root))?;
    Ok(Fork::new([&chat.speedster, "--session"], new_ids[&chat.session].clone(), folder))
}

/// opencode 1 keeps a message's own fields apart from its parts.
fn info(message: &Value) -> &Value {
    message.get("info").unwrap_or(message)
}

fn replace_ids(value: &mut Value, new_ids: &HashMap<String, String>) {
    match value {
        Value::String(text) => new_ids.get(text).into_iter().for_each(|id| text.clone_from(id)),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_ids(item, new_ids)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_ids(field, new_ids)),
        _ => {}
    }
}
