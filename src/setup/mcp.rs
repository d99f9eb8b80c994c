//! Registering `fp mcp` with an agent.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::entry::program_name;
use super::files::{self, Files};
use super::json::{self, Settings};
use crate::agents::config::McpConfig;

const NAME: &str = "fp";
const TOML_SECTION: &str = "mcp_servers";

/// The program of the server that is registered under fp's name, be it fp or not.
pub fn registered_program(config: &McpConfig) -> Result<Option<String>> {
    Ok(match config {
        McpConfig::Json { path, section, .. } => {
            let servers =
                Settings::open(path)?.top.object_value(section).and_then(|s| s.to_serde_value());
            servers.as_ref().and_then(|servers| servers.get(NAME)).map(|server: &Value| {
                let command = &server["command"];
                command.as_str().or(command[0].as_str()).unwrap_or_default().to_owned()
            })
        }
        McpConfig::Toml { path } => {
            let (_, document) = open_toml(path)?;
            let server = document.get(TOML_SECTION).and_then(|servers| servers.get(NAME));
            server.map(|server| {
                server.get("command").and_then(Item::as_str).unwrap_or_default().to_owned()
            })
        }
    })
}

/// Tells whether anything had to change. What the user added to the entry stays.
pub fn register(config: &McpConfig, binary: &str, files: &mut Files) -> Result<bool> {
    match registered_program(config)? {
        Some(program) if program == binary => return Ok(false),
        Some(program) => {
            ensure!(program_name(&program) == NAME, "another server there is named fp")
        }
        None => {}
    }
    match config {
        McpConfig::Json { path, section, server } => {
            let settings = Settings::open(path)?;
            let servers = settings.section(section)?;
            match servers.object_value(NAME).and_then(|old| old.get("command")) {
                Some(command) => command.set_value(json::input(&server["command"])),
                None => drop(servers.append(NAME, json::input(server))),
            }
            settings.save(path, files)
        }
        McpConfig::Toml { path } => edit_toml(path, files, |document| {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let servers = document.entry(TOML_SECTION).or_insert(implicit.into());
            let servers = servers.as_table_like_mut().context("\"mcp_servers\" is not a table")?;
            if !servers.contains_key(NAME) {
                servers.insert(NAME, Table::new().into());
            }
            let server = servers.get_mut(NAME).expect("it was just made");
            server["command"] = value(binary);
            server["args"] = value(Array::from_iter(["mcp"]));
            Ok(())
        }),
    }
}

pub fn unregister(config: &McpConfig, files: &mut Files) -> Result<bool> {
    if registered_program(config)?.is_none_or(|program| program_name(&program) != NAME) {
        return Ok(false);
    }
    match config {
        McpConfig::Json { path, section, .. } => {
            let settings = Settings::open(path)?;
            if let Some(server) = settings.section(section)?.get(NAME) {
                server.remove();
            }
            json::remove_if_empty(&settings.top, section);
            settings.save(path, files)
        }
        McpConfig::Toml { path } => edit_toml(path, files, |document| {
            document[TOML_SECTION].as_table_like_mut().and_then(|servers| servers.remove(NAME));
            Ok(())
        }),
    }
}

fn open_toml(path: &Path) -> Result<(String, DocumentMut)> {
    let text = files::read_text(path)?.unwrap_or_default();
    let document = text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!("it is not valid TOML ({})", error.message().trim())
    })?;
    Ok((text, document))
}

fn edit_toml(
    path: &Path,
    files: &mut Files,
    edit: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<bool> {
    let (original, mut document) = open_toml(path)?;
    edit(&mut document)?;
    // The library writes plain line feeds and drops a byte order mark.
    let mut text = document.to_string();
    if original.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if original.starts_with('\u{feff}') && !text.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    match text.trim() {
        "" => files.write_blank(path, text.as_bytes()),
        _ => files.write(path, text.as_bytes()),
    }
}
