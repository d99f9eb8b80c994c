//! From a step's payload to the tools that ran. Agents differ in little but the names of the fields,
//! and only fields that are known to hold a command or a path are taken.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use super::protocol::{HookPhase, Payload};
use super::raw_json::{Members, RawJson};
use crate::base::mask::replaces_a_file;
use crate::model::anchors::ToolUse;
use crate::model::turn::{ReportedTools, Tools};

const COMMAND: [&str; 3] = ["command", "command_line", "CommandLine"];
const PATH: [&str; 5] = ["file_path", "filePath", "path", "notebook_path", "TargetFile"];
const PATCH: [&str; 3] = ["patchText", "patch", "input"];
const PATCH_START: &str = "*** Begin Patch";
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
/// The agents' own tools that write the files which they name, and no other.
const EDIT_TOOLS: [&str; 23] = [
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "Delete",
    "write",
    "edit",
    "create",
    "patch",
    "apply_patch",
    "write_file",
    "replace",
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "write_to_file",
    "replace_file_content",
    "multi_replace_file_content",
    "write_code",
    "notebook_edit",
    "search_replace",
    "editor",
];

/// A tool's name, and its input.
pub type Call<'a> = (String, Option<RawJson<'a>>);

/// The tools that `calls` finds in a step's payload, less the `read_only` ones.
pub fn reported(
    phase: HookPhase,
    payload: &Payload,
    calls: for<'a> fn(&Members<'a>) -> Vec<Call<'a>>,
    read_only: &'static [&'static str],
) -> ReportedTools {
    if phase != HookPhase::Step {
        return ReportedTools::default();
    }
    let json = payload.raw().0.to_vec();
    ReportedTools::new(move || {
        let payload = RawJson(&json).members();
        let folder = payload.text(&["cwd"]).unwrap_or_default();
        let folder = Path::new(&folder);
        let all = calls(&payload).into_iter().map(|(tool, input)| read(tool, input, folder));
        let (reading, used): (Vec<_>, Vec<_>) = all.partition(|it| read_only.contains(&&*it.tool));
        let commands = used.iter().filter_map(|used| used.command.as_deref());
        let mentioned = (reading.into_iter().flat_map(|it| it.paths).map(PathBuf::from))
            .chain(commands.flat_map(|command| paths_leading_out(command, folder)))
            .collect();
        let is_edit = |used: &ToolUse| {
            EDIT_TOOLS.contains(&&*used.tool) && used.command.is_none() && !used.paths.is_empty()
        };
        let amends = |used: &ToolUse| {
            used.command.as_deref().is_some_and(replaces_a_file)
                || is_edit(used)
                    && ["Edit", "edit", "replace"].iter().any(|word| used.tool.contains(word))
        };
        let only_edit = !used.is_empty() && used.iter().all(is_edit);
        Tools { only_edit, amends: used.iter().any(amends), used, mentioned }
    })
}

/// One tool or a batch, in the common payload.
pub fn usual_calls<'a>(payload: &Members<'a>) -> Vec<Call<'a>> {
    let call = |fields: &Members<'a>| {
        let input = fields.get(&["tool_input", "toolInput", "toolArgs"]);
        Some((fields.text(&["tool_name", "toolName"])?, input))
    };
    let batch = payload.get(&["tool_calls"]).into_iter().flat_map(RawJson::items);
    call(payload).into_iter().chain(batch.filter_map(|it| call(&it.members()))).collect()
}

fn read(tool: String, input: Option<RawJson<'_>>, folder: &Path) -> ToolUse {
    // An input that is a string may be a patch, or the fields once more as JSON.
    let text = input.and_then(RawJson::text);
    let fields = text.as_ref().map(|text| RawJson(text.as_bytes())).or(input);
    let fields = fields.map(RawJson::members).unwrap_or_default();
    let (mut command, mut patch) = (fields.get(&COMMAND).and_then(command), fields.text(&PATCH));
    if let Some(command) = &mut command {
        // Codex sends a patch as the command, and models pass one to `apply_patch` in the shell.
        if let Some(start) =
            if tool.ends_with("patch") { Some(0) } else { command.find(PATCH_START) }
        {
            patch = Some(command[start..].to_owned());
            // A here-document is masked later, so that what follows it can stay.
            if !command[..start].contains("<<") {
                command.truncate(start);
            }
        }
    }
    let edits = fields.get(&["replacements"]).into_iter().flat_map(RawJson::items);
    let edited = edits.filter_map(|edit| edit.members().text(&PATH));
    let patched = patch.iter().chain(&text).flat_map(|patch| paths_in_patch(patch));
    let mut seen = HashSet::new();
    let paths = (fields.text(&PATH).into_iter().chain(edited).chain(patched))
        .filter(|path| !path.is_empty() && seen.insert(path.clone()))
        .map(|path| folder.join(path).to_string_lossy().into_owned());
    let command = command.filter(|command| !command.trim().is_empty());
    ToolUse { tool, command, paths: paths.collect() }
}

/// A line for a shell, or a program and its arguments.
fn command(value: RawJson<'_>) -> Option<String> {
    value.text().or_else(|| {
        let words: Vec<_> = value.items().map(RawJson::text).collect::<Option<_>>()?;
        match &words[..] {
            [_shell, flag, script] if flag == "-c" || flag == "-lc" => Some(script.clone()),
            words => shlex::try_join(words.iter().map(String::as_str)).ok(),
        }
    })
}

/// The words at the start of `command` that look like paths, and may lead out of `folder`.
fn paths_leading_out(command: &str, folder: &Path) -> Vec<PathBuf> {
    const MOST_BYTES: usize = 4096;
    let words: Vec<_> =
        shlex::Shlex::new(&command[..command.floor_char_boundary(MOST_BYTES)]).collect();
    let parts = words.iter().flat_map(|word| word.split([';', '&', '|', '(', ')', '<', '>', '=']));
    let resolve = |part: &str| match part.strip_prefix("~/") {
        Some(rest) => Some(env::home_dir()?.join(rest)),
        None => {
            (part.starts_with("..") || Path::new(part).is_absolute()).then(|| folder.join(part))
        }
    };
    parts.filter_map(resolve).collect()
}

fn paths_in_patch(patch: &str) -> impl Iterator<Item = String> {
    let headings = patch.lines().filter(|line| line.starts_with("*** "));
    headings.filter_map(|line| {
        Some(PATCH_HEADINGS.iter().find_map(|it| line.strip_prefix(it))?.trim().to_owned())
    })
}
