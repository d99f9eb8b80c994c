use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::{measure_text_width, strip_ansi_codes, style, truncate_str};
use serde_json::json;

use super::Globals;
use crate::app::anchors::AnchorReport;
use crate::app::log::{LogEntry, LogQuery};
use crate::app::wording::{git_heading, mark};
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert};
use crate::engine::Reader;
use crate::model::anchors::{HUMAN, Timelines, groups, resolve};
use crate::terminal::{self, show};

/// List the anchors of the current timeline, newest first
///
/// Anchors are grouped by git commit and by session. Another timeline shows as one line where it
/// forks; `--all` draws them all.
#[derive(clap::Args)]
pub struct Args {
    /// Draw the graph of every timeline
    #[arg(long, short)]
    all: bool,
    /// Show at most this many anchors
    #[arg(short = 'n', long = "limit", value_name = "N")]
    limit: Option<usize>,
    /// Only this session; the start of its id will do
    #[arg(long, value_name = "ID")]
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
    /// Show the steps inside each turn
    #[arg(long)]
    steps: bool,
    /// Only anchors that changed these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let Args { all, limit, session, speedster, task, grep, steps, paths } = args;
    let query = LogQuery {
        all,
        limit,
        session,
        speedster,
        task,
        grep,
        steps,
        paths: resolve::names_in_history(&reader.history, globals.filter(&reader.project, &paths)?),
    };
    let timelines = reader.history.timelines();
    let entries = query.run(&reader, &timelines);
    if globals.json {
        terminal::print_json(
            &json!({"timeline": timelines.current_number(), "timelines": timelines.count(), "anchors": entries}),
        )?;
    } else if entries.is_empty() {
        let timelines = if all { "" } else { " `--all` searches every timeline." };
        let turns = if steps { "" } else { " `--steps` searches inside turns." };
        terminal::say(format_args!("No anchor fits.{timelines}{turns}"));
        super::note_uncovered(&reader.project, &query.paths)?;
    } else {
        let speedster_width =
            entries.iter().map(|entry| entry.anchor.speedster.len()).max().unwrap_or(0);
        let page = Page {
            reader: &reader,
            timelines: &timelines,
            entries: &entries,
            speedster_width,
            width: show::width(),
        };
        let mut out = globals.paged();
        if all {
            page.write_graph(&mut out)?
        } else {
            page.write_timeline(&mut out)?
        }
        page.write_legend(&mut out)?;
        page.write_way_back(&mut out, &query)?;
        out.flush()?;
    }
    if !globals.json {
        super::note_interrupted(&reader.project);
    }
    Ok(ExitCode::SUCCESS)
}

struct Page<'a> {
    reader: &'a Reader,
    timelines: &'a Timelines,
    entries: &'a [LogEntry],
    speedster_width: usize,
    width: usize,
}

/// Enough of a session's id to tell it from the others.
fn short_session(session: &str) -> String {
    let is_uuid = session.len() == 36 && session.as_bytes()[8] == b'-';
    inert(session).chars().take(if is_uuid { 13 } else { 36 }).collect()
}

impl Page<'_> {
    fn write_timeline(&self, out: &mut dyn Write) -> io::Result<()> {
        let number = self.timelines.current_number().unwrap_or(1);
        let others = if self.timelines.count() > 1 {
            format!(" of {}", self.timelines.count())
        } else {
            String::new()
        };
        writeln!(out, "{}{others}", style(format!("Timeline #{number}")).bold())?;
        let subject_of = self.reader.project.git_subjects();
        let branches = self.timelines.branches();
        for stage in
            groups(self.entries, |entry| (entry.anchor.base.clone(), entry.anchor.branch.clone()))
        {
            let entries = &self.entries[stage];
            writeln!(out)?;
            if let Some(heading) = git_heading(&entries[0].anchor, &subject_of) {
                writeln!(out, "{}", truncate_str(&show::line(&heading), self.width, "…"))?;
            }
            for session in groups(entries, |entry| {
                (entry.anchor.speedster != HUMAN).then(|| entry.anchor.session.clone())
            }) {
                let first = &entries[session.start].anchor;
                let heading = if first.speedster == HUMAN {
                    "your edits".to_owned()
                } else {
                    format!("session {}", short_session(&first.session))
                };
                writeln!(out, "{}", style(format!("╷ {heading}")).dim())?;
                for entry in &entries[session] {
                    for branch in branches.iter().filter(|branch| branch.from == Some(entry.index))
                    {
                        let newest =
                            AnchorReport::at(&self.reader.history, self.timelines, branch.newest);
                        let size = count(branch.anchors, "anchor");
                        let line = format!(
                            "├─╴timeline #{} forks here: {size}, up to {} {}",
                            branch.timeline,
                            newest.id,
                            show::title(&newest)
                        );
                        writeln!(out, "{}", style(truncate_str(&line, self.width, "…")).dim())?;
                    }
                    self.write_entry(
                        out,
                        entry,
                        &format!("{} ", mark(&entry.anchor)),
                        ["│ ", "│ "],
                        false,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn write_graph(&self, out: &mut dyn Write) -> io::Result<()> {
        let number = self.timelines.current_number().unwrap_or(1);
        writeln!(
            out,
            "{}; you are on #{number}\n",
            style(count(self.timelines.count(), "timeline")).bold()
        )?;
        let rows =
            self.timelines.graph(&self.entries.iter().map(|entry| entry.index).collect::<Vec<_>>());
        let width = rows.iter().map(|row| row.above.len() * 2).max().unwrap_or(0);
        let lines = |lanes: &[bool]| {
            format!(
                "{:width$}",
                lanes.iter().map(|&is_used| if is_used { "│ " } else { "  " }).collect::<String>()
            )
        };
        for (entry, row) in self.entries.iter().zip(&rows) {
            self.write_entry(
                out,
                entry,
                &format!("{:width$}", row.draw(mark(&entry.anchor))),
                [&lines(&row.above), &lines(&row.below)],
                true,
            )?;
        }
        Ok(())
    }

    /// `gutters` continue the lines beside the steps above the anchor and below it.
    fn write_entry(
        &self,
        out: &mut dyn Write,
        entry: &LogEntry,
        lead: &str,
        gutters: [&str; 2],
        numbered: bool,
    ) -> io::Result<()> {
        let anchor = &entry.anchor;
        for turn in &entry.quiet_turns {
            let (title, speedster) = (inert(&turn.title), inert(&turn.speedster));
            let line = format!("{}no change: {title} ({speedster})", gutters[0]);
            writeln!(out, "{}", style(truncate_str(&line, self.width, "…")).dim())?;
        }
        for turn in groups(&entry.loose_steps, |step| {
            (step.anchor.session.clone(), step.anchor.title.clone())
        }) {
            let steps = &entry.loose_steps[turn];
            let heading = format!(
                "{}only steps: {} ({})",
                gutters[0],
                show::title(&steps[0].anchor),
                inert(&steps[0].anchor.speedster)
            );
            writeln!(out, "{}", style(truncate_str(&heading, self.width, "…")).dim())?;
            write_steps(out, gutters[0], steps)?;
        }
        let number = if numbered {
            format!("#{:<1$} ", anchor.timeline, self.timelines.count().to_string().len())
        } else {
            String::new()
        };
        let lead = if anchor.current {
            lead.replace('@', &style('@').green().bold().to_string())
        } else {
            lead.to_owned()
        };
        let speedster = style(inert(&anchor.speedster)).cyan();
        let start = format!(
            "{number}{}  {:>8}  {speedster:2$}  ",
            show::id(&anchor.id),
            age(anchor.unix_ms, now_ms()),
            self.speedster_width
        );
        let fork = if anchor.flashpoint {
            style("  flashpoint").yellow().to_string()
        } else {
            String::new()
        };
        let end = format!(
            "  {}{fork}",
            entry.changes.map_or_else(|| style("damaged").red().to_string(), show::short_counts)
        );
        let room =
            self.width.saturating_sub(measure_text_width(&format!("{lead}{start}{end}"))).max(16);
        let line =
            format!("{start}{}{}", truncate_str(&show::title(anchor), room, "…"), end.trim_end());
        match anchor.on_current_path {
            true => writeln!(out, "{lead}{line}")?,
            false => writeln!(out, "{lead}{}", style(strip_ansi_codes(&line)).dim())?,
        }
        for note in show::notes(anchor) {
            let line = format!("{}  {note}", gutters[1]);
            writeln!(out, "{}", truncate_str(&line, self.width, "…"))?;
        }
        write_steps(out, gutters[1], &entry.steps)
    }

    fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_any_off = self.entries.iter().any(|entry| !entry.anchor.on_current_path);
        let off = if is_any_off { "○ off current path   " } else { "" };
        let here = if self.entries.iter().any(|entry| entry.anchor.current) {
            "@ you are here   "
        } else {
            ""
        };
        writeln!(out, "\n{}", style(format!("{here}{off}files: +added ~modified -deleted")).dim())
    }

    /// If the newest anchor listed deleted the path asked about, its parent was the last to hold it.
    fn write_way_back(&self, out: &mut dyn Write, query: &LogQuery) -> io::Result<()> {
        let newest = &self.entries[0];
        let only_deletes = newest
            .changes
            .is_some_and(|counts| counts.deleted > 0 && counts.added + counts.modified == 0);
        match newest.anchor.parent.as_ref().filter(|_| only_deletes && !query.paths.is_everything())
        {
            Some(parent) => {
                let paths = self.reader.project.as_arguments(&query.paths);
                writeln!(
                    out,
                    "Deleted in {}. To bring it back: fp timetravel {parent} {}",
                    newest.anchor.id,
                    inert(&paths)
                )
            }
            None => Ok(()),
        }
    }
}

fn write_steps(out: &mut dyn Write, gutter: &str, steps: &[LogEntry]) -> io::Result<()> {
    for (later, step) in steps.iter().enumerate() {
        let (age, counts) = (
            age(step.anchor.unix_ms, now_ms()),
            step.changes.map(show::short_counts).unwrap_or_default(),
        );
        writeln!(
            out,
            "{gutter}  · {}  {age:>8}  step {}  {counts}",
            show::id(&step.anchor.id),
            steps.len() - later
        )?;
    }
    Ok(())
}
