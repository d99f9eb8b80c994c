//! Model-written titles: a detached `fp _title` asks the agent that made the anchor.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::writing::release;
use crate::agents::machine::Machine;
use crate::agents::{self, TitleJob, installed};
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
    let mut command = command.context("This speedster's model cannot be asked")?;
    command.current_dir(&scratch).env("PWD", scratch.path()).env("FP_DISABLE", "1");
    let answer = installed::output_of(&mut command, PATIENCE)?;
    let line = answer.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
    let title = prompt::title(&prompt::keep(line.trim_matches(['"', '\'', '`', '*', '#', '.'])));
    ensure!(!title.is_empty(), "The model gave no title");

    let mut writer = Writer::open_store_only(project)?;
    writer.editor().relabel(id, |label| label.title = title)?;
    release(writer);
    Ok(())
}
