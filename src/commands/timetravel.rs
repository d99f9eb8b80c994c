use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::restoring::Flags;
use super::{Globals, completions, restoring};
use crate::app::anchors::AnchorReport;
use crate::app::restore::RestoreRequest;
use crate::app::{chat, wording, writing};
use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::base::text::{age, inert};
use crate::engine::{Project, Reader};
use crate::terminal::{self, show};

const MOST_OFFERED: usize = 500;

/// Put the files back exactly as they were at an anchor
///
/// Shows what will change and asks first. Unsealed changes go into a safety anchor, so a
/// timetravel can always be taken back. Later anchors stay, and you can travel forward again.
///
/// With paths, only those are restored, as an ordinary edit on the present timeline.
#[derive(clap::Args)]
pub struct Args {
    /// Where to go; `@-` is one turn back [default: choose from a list]
    #[arg(add = completions::anchors())]
    anchor: Option<String>,
    #[command(flatten)]
    flags: Flags,
    /// Take the conversation back too, as a new session of the agent that ends with that turn
    #[arg(long = "chat", conflicts_with = "paths")]
    with_chat: bool,
    /// Take only the conversation back, and leave the files as they are
    #[arg(long, conflicts_with_all = ["paths", "with_chat", "expect"])]
    chat_only: bool,
    /// Restore only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let (paths, dry_run) = (globals.filter(&project, &args.paths)?, args.flags.answer.dry_run);
    let Some(anchor) =
        args.anchor.map_or_else(|| pick(&project, dry_run), |anchor| Ok(Some(anchor)))?
    else {
        terminal::say("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    };
    if args.chat_only {
        return chat_only(&project, &anchor, dry_run, globals);
    }
    let request = RestoreRequest::Timetravel { anchor, paths, chat: args.with_chat };
    restoring::run(&project, globals, &args.flags, &request)
}

fn chat_only(
    project: &Project,
    anchor: &str,
    dry_run: bool,
    globals: &Globals,
) -> Result<ExitCode> {
    let chat = chat::fork_at(project, anchor, dry_run, &mut super::notify)?;
    if globals.json {
        terminal::print_json(&json!({ "chat": chat }))?;
    } else {
        write!(io::stdout(), "{}", show::lines(&wording::chat(&chat)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The id that the person chooses from the current timeline.
fn pick(project: &Project, dry_run: bool) -> Result<Option<String>> {
    Reader::open_non_empty(project)?;
    if !terminal::is_interactive() {
        let hint = "Name one, as in `fp timetravel @- --yes`; `fp log` lists them.";
        return Err(problem("There is no terminal on which to choose an anchor.", hint));
    }
    if !dry_run {
        // An interrupted turn belongs on the list.
        writing::catch_up(project, &mut super::notify)?;
    }
    let reader = Reader::open(project)?;
    let timelines = reader.history.timelines();
    let mut anchors: Vec<_> = timelines
        .current_timeline()
        .take(MOST_OFFERED)
        .map(|index| AnchorReport::at(&reader.history, &timelines, index))
        .collect();
    let speedster_width = anchors.iter().map(|anchor| anchor.speedster.len()).max().unwrap_or(0);
    let width = usize::from(console::Term::stderr().size().1).saturating_sub(3);
    let row = |anchor: &AnchorReport| {
        let (mark, age) = (if anchor.current { '@' } else { ' ' }, age(anchor.unix_ms, now_ms()));
        let row = format!(
            "{mark} {}  {age:>8}  {:speedster_width$}  {}",
            anchor.id,
            inert(&anchor.speedster),
            show::title(anchor)
        );
        console::truncate_str(&row, width, "…").into_owned()
    };
    if timelines.count() > 1 {
        terminal::note("This is the current timeline. `fp log --all` shows the ids on the others.");
    }
    let picker = dialoguer::Select::new()
        .with_prompt("Timetravel to (↑↓ move, Enter previews, Esc leaves; @ is where you are)");
    let start = anchors.iter().position(|anchor| anchor.current).unwrap_or(0);
    let picker = picker.items(anchors.iter().map(row)).default(start).max_length(15).report(false);
    Ok(terminal::ask(|| picker.interact_opt())?.map(|index| anchors.swap_remove(index).id))
}
