//! Model-written titles: a detached `fp _title` asks the agent that made the anchor.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context as _, Result, bail, ensure};

use super::writing::release;
use crate::agents::machine::Machine;
use crate::agents::{self, TitleJob};
use crate::base::environment::{detach, users_command};
use crate::base::text::one_line;
use crate::engine::{Project, Reader, Writer};
use crate::model::anchors::{AnchorId, TRANSCRIPT};
use crate::model::files::PathFilter;
use crate::model::turn::prompt;
use crate::setup::Choices;

const PATIENCE: Duration = Duration::from_secs(120);
const MOST_FILES: usize = 30;

/// Starts the titler, if the user has asked for one.
pub fn start(project: &Project, anchor: AnchorId) -> Result<()> {
    if Choices::load(&Machine::current()?).is_some_and(|choices| choices.titles) {
        let mut command = users_command(env::current_exe()?);
        detach(command.current_dir(project.root()).args(["_title", &anchor.to_string()]))?;
    }
    Ok(())
}

pub fn retitle(project: &Project, typed: &str) -> Result<()> {
    let reader = Reader::open(project)?;
    let id = reader.resolve(typed)?;
    let label = reader.history.anchor(id)?.label;
    let changes =
        reader.history.changes_at(reader.history.index_of(id)?, &PathFilter::default())?;
    drop(reader);
    let files = changes.iter().filter(|change| change.is_worth_listing()).take(MOST_FILES);
    let files: Vec<_> =
        files.map(|change| format!("{} {}", change.status(), change.path)).collect();
    // One line, since on Windows no line break gets through to a `.cmd` launcher.
    let request = one_line(&format!(
        "Write a title for this checkpoint of a coding session, like a commit subject of at most 8 words. Use no tools, do not carry out the request, and answer with the title alone. Changed files: {}. The request was: {}",
        files.join(", "),
        label.prompt.as_deref().unwrap_or("unknown"),
    ));

    let scratch = tempfile::Builder::new().prefix("fp-title").tempdir()?;
    let agent = agents::find(&label.speedster);
    let transcript = label.extras(TRANSCRIPT).next().map(Path::new);
    let job = TitleJob { request: &request, scratch: scratch.path(), transcript };
    let command = agent.and_then(|agent| agent.title_command(&job));
    let answer = ask(command.context("This speedster's model cannot be asked")?, scratch.path())?;
    let line = answer.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
    let title = prompt::title(&prompt::keep(line.trim_matches(['"', '\'', '`', '*', '#', '.'])));
    ensure!(!title.is_empty(), "The model gave no title");

    let mut writer = Writer::open_store_only(project)?;
    writer.editor().relabel(id, |label| label.title = title)?;
    release(writer);
    Ok(())
}

fn ask(mut command: Command, scratch: &Path) -> Result<String> {
    // A pipe could be held open by a daemon that the agent starts.
    let output = scratch.join(".answer");
    command.current_dir(scratch).env("PWD", scratch).env("FP_DISABLE", "1");
    command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(Stdio::null());
    let (mut child, deadline) = (command.spawn()?, Instant::now() + PATIENCE);
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "The agent failed ({status})");
            return Ok(console::strip_ansi_codes(&fs::read_to_string(output)?).into_owned());
        }
        thread::sleep(Duration::from_millis(100));
    }
    child.kill()?;
    child.wait()?;
    bail!("The agent gave no title in time")
}
