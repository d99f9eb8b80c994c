use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Globals, completions};
use crate::app::log::LogRequest;
use crate::engine::query::TextQuery;
use crate::terminal;
use crate::terminal::log_page::{Details, write_log};

/// List or search the anchors of the current timeline, newest first
///
/// Anchors are grouped by day, by git commit and by session. Another timeline shows as one line
/// where it forks; `--all` draws them all.
#[derive(clap::Args)]
pub struct Args {
    /// Draw the graph of every timeline
    #[arg(long, short)]
    all: bool,
    /// Show at most this many anchors
    #[arg(short = 'n', long = "limit", value_name = "N")]
    limit: Option<usize>,
    /// Only from this time on, such as `15:00`, `yesterday` or `"2 hours ago"`
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only this session; the start of its id or `last` will do
    #[arg(long, value_name = "ID", add = completions::sessions())]
    session: Option<String>,
    /// Only this speedster, or `human`
    #[arg(long, value_name = "SLUG")]
    speedster: Option<String>,
    /// Only anchors filed under this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Only anchors whose title, name, prompt or notes contain this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only anchors that changed how often a file has this text
    #[arg(short = 'S', value_name = "TEXT", allow_hyphen_values = true, group = "search")]
    text: Option<String>,
    /// Only anchors that added or removed a line that fits this pattern
    #[arg(short = 'G', value_name = "REGEX", allow_hyphen_values = true, group = "search")]
    pattern: Option<String>,
    /// Have `-S` and `-G` ignore letter case
    #[arg(long, short, requires = "search")]
    ignore_case: bool,
    /// Show each anchor's patch
    #[arg(long, short)]
    patch: bool,
    /// Show how many lines each anchor changed in each file
    #[arg(long)]
    stat: bool,
    /// Show the steps inside each turn
    #[arg(long)]
    steps: bool,
    /// Only anchors that changed these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let Args {
        all, limit, since, until, session, speedster, task, grep, ignore_case, steps, ..
    } = args;
    let text = args.text.map(TextQuery::Count).or(args.pattern.map(TextQuery::Lines));
    let paths = globals.filter(&reader.project, &args.paths)?;
    let request = LogRequest {
        all,
        limit,
        session,
        speedster,
        task,
        grep,
        since,
        until,
        text,
        ignore_case,
        steps,
        paths,
    };
    let (query, timelines) = (request.query(&reader)?, reader.history.timelines());
    let mut entries = query.run(&reader, &timelines);
    if globals.json {
        for entry in entries.iter_mut().filter(|_| args.patch || args.stat) {
            entry.add_files(reader.differ(), args.patch)?;
        }
        terminal::print_json(
            &json!({"timeline": timelines.current_number(), "timelines": timelines.count(), "anchors": entries}),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    if entries.is_empty() {
        let timelines = if all { "" } else { " `--all` searches every timeline." };
        let turns = if steps { "" } else { " `--steps` searches inside turns." };
        terminal::say(format_args!("No anchor fits.{timelines}{turns}"));
        super::note_uncovered(&reader.project, &query.paths)?;
    } else {
        let (mut out, details) = (globals.paged(), Details { stat: args.stat, patch: args.patch });
        write_log(&mut out, &reader, &timelines, &query, &entries, details)?;
        out.flush()?;
    }
    super::note_interrupted(&reader.project);
    Ok(ExitCode::SUCCESS)
}
