//! Putting fp's hooks into an agent's config, taking them out, and seeing what is there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::Value;

use super::entry::{self, JJCKPT, Owner};
use super::files::{self, Files};
use super::json::{self, Settings};
use crate::agents::config::{HookConfig, JsonHooks};

/// What an agent's config holds today.
#[derive(Default)]
pub struct InstalledHooks {
    /// The programs that fp's entries run, once for each entry.
    pub binaries: Vec<String>,
    pub has_steps: bool,
    pub has_jjckpt: bool,
    /// Whether [`wire`] would change nothing.
    pub is_current: bool,
    /// What in the file keeps the agent from loading it.
    pub obstacle: Option<&'static str>,
}

pub fn inspect(config: &HookConfig) -> Result<InstalledHooks> {
    let mut found = InstalledHooks {
        has_jjckpt: !jjckpt_files(config).is_empty(),
        ..InstalledHooks::default()
    };
    match config {
        HookConfig::Json(hooks) => {
            let settings = Settings::open(&hooks.path)?;
            for (_, handler) in
                lists(&settings, hooks).iter().flat_map(|list| handlers(&list.entries))
            {
                match owner(&handler) {
                    Owner::Fp { binary, is_step } => {
                        found.binaries.push(binary);
                        found.has_steps |= is_step;
                    }
                    Owner::Jjckpt => found.has_jjckpt = true,
                    Owner::User => {}
                }
            }
            found.obstacle = settings.obstacle(hooks.syntax);
            add(&settings, hooks)?;
            found.is_current = !settings.is_edited();
        }
        HookConfig::Plugin { path, source } => {
            let Some(text) = own_plugin(path)? else { return Ok(found) };
            let line = text.lines().find_map(|line| line.strip_prefix("const SETTINGS = "));
            let line = line.unwrap_or_default().trim_end_matches(';');
            let settings: Value = serde_json::from_str(line).unwrap_or_default();
            found.binaries.push(settings["binary"].as_str().unwrap_or_default().to_owned());
            found.has_steps = settings["steps"] == true;
            found.is_current = text == *source;
        }
    }
    Ok(found)
}

/// Tells whether anything had to change.
pub fn wire(config: &HookConfig, files: &mut Files) -> Result<bool> {
    let mut changed = match config {
        HookConfig::Json(hooks) => {
            let settings = Settings::open(&hooks.path)?;
            add(&settings, hooks)?;
            settings.save(&hooks.path, files)?
        }
        HookConfig::Plugin { path, source } => {
            own_plugin(path)?;
            files.write(path, source.as_bytes())?
        }
    };
    for path in jjckpt_files(config) {
        changed = true;
        match config {
            HookConfig::Json(hooks) => {
                without_jjckpt(&path, hooks)?.save(&path, files).map(drop)?
            }
            HookConfig::Plugin { .. } => drop(files.retire(&path)?),
        }
    }
    Ok(changed)
}

pub fn unwire(config: &HookConfig, files: &mut Files) -> Result<bool> {
    match config {
        HookConfig::Json(hooks) => {
            let settings = Settings::open(&hooks.path)?;
            let take_out = |settings: &Settings| {
                remove(settings, hooks, |_, _, owner| matches!(owner, Owner::Fp { .. }))
            };
            take_out(&settings);
            // Putting in and taking out leaves traces, such as a `version`. If they are all that
            // tells the file from the first backup, that comes back.
            let is_as_first = |first: &Settings| {
                let all_handlers =
                    lists(first, hooks).into_iter().flat_map(|list| handlers(&list.entries));
                all_handlers.into_iter().all(|(_, handler)| owner(&handler) == Owner::User)
                    && add(first, hooks).map(|()| take_out(first)).is_ok()
                    && first.says_the_same(&settings)
            };
            let first = files.first_backup(&hooks.path).and_then(|path| Settings::open(&path).ok());
            match first.filter(|first| settings.is_edited() && is_as_first(first)) {
                Some(first) => files.write(&hooks.path, first.original.as_bytes()),
                None => settings.save(&hooks.path, files),
            }
        }
        HookConfig::Plugin { path, .. } => {
            Ok(own_plugin(path)?.is_some() && files.remove_own(path)?)
        }
    }
}

/// The text of fp's plugin, if it is installed.
fn own_plugin(path: &Path) -> Result<Option<String>> {
    let text = files::read_text(path)?;
    let is_own = |text: &String| text.contains("--speedster") || text.contains("fp hook");
    ensure!(text.as_ref().is_none_or(is_own), "it is not fp's plugin");
    Ok(text)
}

/// The files beside fp's in which jjckpt is still active.
fn jjckpt_files(config: &HookConfig) -> Vec<PathBuf> {
    let own = config.path();
    let files_in = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path())
    };
    let has_extension = |path: &Path, extensions: &[&str]| {
        path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
    };
    let folder = own.parent().unwrap_or(own).to_owned();
    match config {
        HookConfig::Json(hooks) if hooks.loads_siblings => files_in(folder)
            .filter(|path| path != own && has_extension(path, &["json"]))
            .filter(|path| without_jjckpt(path, hooks).is_ok_and(|settings| settings.is_edited()))
            .collect(),
        HookConfig::Json(_) => Vec::new(),
        HookConfig::Plugin { .. } => files_in(folder.with_file_name("plugin"))
            .chain(files_in(folder))
            .filter(|path| has_extension(path, &["js", "mjs", "ts"]))
            .filter(|path| entry::program_name(&path.to_string_lossy()).starts_with(JJCKPT))
            .collect(),
    }
}

fn without_jjckpt(path: &Path, hooks: &JsonHooks) -> Result<Settings> {
    let settings = Settings::open(path)?;
    remove(&settings, hooks, |_, _, owner| *owner == Owner::Jjckpt);
    Ok(settings)
}

/// The entries of one event.
struct List {
    section: String,
    event: String,
    entries: CstArray,
}

/// Where hooks are filed under their tool's name, jjckpt's are in a section of their own.
fn lists(settings: &Settings, hooks: &JsonHooks) -> Vec<List> {
    let mut lists = Vec::new();
    for section in settings.top.properties() {
        let name = section.decoded_name().unwrap_or_default();
        let events = section.object_value().filter(|_| name == "hooks" || hooks.section != "hooks");
        for event in events.iter().flat_map(|events| events.properties()) {
            if let (Some(event), Some(entries)) = (event.decoded_name(), event.array_value()) {
                lists.push(List { section: name.clone(), event, entries });
            }
        }
    }
    lists
}

/// Each handler in `entries` with its entry, which is the handler itself or a group.
fn handlers(entries: &CstArray) -> Vec<(CstNode, CstNode)> {
    let of = |entry: CstNode| members(&entry).into_iter().map(move |one| (entry.clone(), one));
    entries.elements().into_iter().flat_map(of).collect()
}

fn members(entry: &CstNode) -> Vec<CstNode> {
    let group = entry.as_object().and_then(|object| object.array_value("hooks"));
    group.map_or_else(|| vec![entry.clone()], |group| group.elements())
}

fn owner(handler: &CstNode) -> Owner {
    entry::owner(&handler.to_serde_value().unwrap_or_default())
}

fn add(settings: &Settings, hooks: &JsonHooks) -> Result<()> {
    if hooks.versioned && settings.top.get("version").is_none() {
        settings.top.insert(0, "version", 1usize.into());
    }
    let section = settings.section(hooks.section)?;
    let mut placed = Vec::new();
    for (event, wanted) in &hooks.entries {
        let list = section.array_value_or_create(event);
        let list = list.with_context(|| format!("\"{event}\" is not a list"))?;
        let is_replaceable = |entry: &CstNode| {
            let members = members(entry);
            !members.is_empty() && members.iter().all(|member| owner(member) != Owner::User)
        };
        // Codex ties approvals to positions, so no other entry may move.
        match list.elements().into_iter().find(is_replaceable) {
            Some(entry) if entry.to_serde_value().as_ref() == Some(wanted) => {}
            Some(entry) => drop(entry.as_object().map(|old| old.replace_with(json::input(wanted)))),
            None => drop(list.append(json::input(wanted))),
        }
        placed.push((hooks.section, *event, list.elements().iter().position(is_replaceable)));
    }
    remove(settings, hooks, |list, entry, owner| {
        *owner != Owner::User
            && !placed.contains(&(&list.section, &list.event, entry.element_index()))
    });
    Ok(())
}

/// Removes the handlers that `goes` picks, and whatever that leaves empty.
fn remove(settings: &Settings, hooks: &JsonHooks, goes: impl Fn(&List, &CstNode, &Owner) -> bool) {
    for list in lists(settings, hooks) {
        let mut leaving = handlers(&list.entries);
        leaving.retain(|(entry, handler)| goes(&list, entry, &owner(handler)));
        if leaving.is_empty() {
            continue;
        }
        for (entry, handler) in leaving {
            if members(&entry).len() == 1 { entry.remove() } else { handler.remove() }
        }
        if let Some(section) = settings.top.object_value(&list.section) {
            json::remove_if_empty(&section, &list.event);
        }
        json::remove_if_empty(&settings.top, &list.section);
    }
}
