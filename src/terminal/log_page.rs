//! The list that `fp log` prints.

use std::cell::Cell;
use std::io::{self, Write};

use anyhow::Result;
use console::{measure_text_width, strip_ansi_codes, style, truncate_str};

use super::patch::write_patch;
use super::show;
use super::summary::write_stat;
use crate::app::anchors::{AnchorReport, Counts};
use crate::app::diff::DiffReport;
use crate::app::log::{LogEntry, LogQuery};
use crate::app::wording::{self, BROUGHT_TITLE, GIT, git_heading, mark};
use crate::base::environment::now_ms;
use crate::base::text::{count, day_heading, inert, time_of_day};
use crate::engine::Reader;
use crate::model::anchors::{HUMAN, Timelines, groups};

const MOST_TOOL_COLUMNS: usize = 100;

/// What follows each row.
#[derive(Clone, Copy)]
pub struct Details {
    pub stat: bool,
    pub patch: bool,
}

pub fn write_log(
    out: &mut dyn Write,
    reader: &Reader,
    timelines: &Timelines,
    query: &LogQuery,
    entries: &[LogEntry],
    details: Details,
) -> Result<()> {
    let speedster_width = entries.iter().map(|it| it.anchor.speedster.len()).max().unwrap_or(0);
    let (width, day) = (show::width(), Cell::default());
    let page = Page { reader, timelines, query, entries, details, speedster_width, width, day };
    if query.all {
        page.write_graph(out)?
    } else {
        page.write_timeline(out)?
    }
    page.write_legend(out)?;
    Ok(page.write_way_back(out)?)
}

struct Page<'a> {
    reader: &'a Reader,
    timelines: &'a Timelines,
    query: &'a LogQuery,
    entries: &'a [LogEntry],
    details: Details,
    speedster_width: usize,
    width: usize,
    /// The heading that was written last.
    day: Cell<String>,
}

/// Enough of a session's id to tell it from the others.
fn short_session(session: &str) -> String {
    let is_uuid = session.len() == 36 && session.as_bytes()[8] == b'-';
    inert(session).chars().take(if is_uuid { 13 } else { 36 }).collect()
}

impl Page<'_> {
    fn write_timeline(&self, out: &mut dyn Write) -> Result<()> {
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
            self.write_day(out, "", &entries[0].anchor)?;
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
                self.write_day(out, "", first)?;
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
                    )?;
                }
            }
        }
        Ok(())
    }

    fn write_graph(&self, out: &mut dyn Write) -> Result<()> {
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
    ) -> Result<()> {
        let anchor = &entry.anchor;
        self.write_day(out, gutters[0], anchor)?;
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
            self.write_steps(out, gutters[0], steps)?;
        }
        let number = if self.query.all {
            format!("#{:<1$} ", anchor.timeline, self.timelines.count().to_string().len())
        } else {
            String::new()
        };
        let lead = if anchor.current {
            lead.replace('@', &style('@').green().bold().to_string())
        } else {
            lead.to_owned()
        };
        // A turn is not named for what was asked about if only git did that.
        let only_brought = entry
            .brought
            .filter(|_| self.query.is_about_changes() && entry.changes == Some(Counts::default()));
        let (speedster, title) = match only_brought {
            Some(_) => (GIT.into(), BROUGHT_TITLE.to_owned()),
            None => (inert(&anchor.speedster), show::title(anchor)),
        };
        let speedster = style(speedster).cyan();
        let start = format!(
            "{number}{}  {}  {speedster:2$}  ",
            show::id(&anchor.id),
            time_of_day(anchor.unix_ms),
            self.speedster_width
        );
        let fork = if anchor.flashpoint {
            style("  flashpoint").yellow().to_string()
        } else {
            String::new()
        };
        let end = format!(
            "  {}{fork}",
            only_brought
                .or(entry.changes)
                .map_or_else(|| style("damaged").red().to_string(), show::short_counts)
        );
        let room =
            self.width.saturating_sub(measure_text_width(&format!("{lead}{start}{end}"))).max(16);
        let line = format!("{start}{}{}", truncate_str(&title, room, "…"), end.trim_end());
        match anchor.on_current_path {
            true => writeln!(out, "{lead}{line}")?,
            false => writeln!(out, "{lead}{}", style(strip_ansi_codes(&line)).dim())?,
        }
        for note in show::notes(anchor) {
            let line = format!("{}  {note}", gutters[1]);
            writeln!(out, "{}", truncate_str(&line, self.width, "…"))?;
        }
        if let Some(counts) = entry.brought.filter(|_| only_brought.is_none()) {
            writeln!(
                out,
                "{}  {}  {}",
                gutters[1],
                style("git brought").dim(),
                show::short_counts(counts)
            )?;
        }
        self.write_details(out, entry)?;
        self.write_steps(out, gutters[1], &entry.steps)
    }

    /// Unless it is the day of the row above.
    fn write_day(
        &self,
        out: &mut dyn Write,
        gutter: &str,
        anchor: &AnchorReport,
    ) -> io::Result<()> {
        let day = day_heading(anchor.unix_ms, now_ms());
        if anchor.unreadable || self.day.replace(day.clone()) == day {
            return Ok(());
        }
        writeln!(out, "{gutter}{}", style(day).bold())
    }

    fn write_steps(&self, out: &mut dyn Write, gutter: &str, steps: &[LogEntry]) -> Result<()> {
        for step in steps {
            let (id, time) = (show::id(&step.anchor.id), time_of_day(step.anchor.unix_ms));
            let counts = step.changes.map_or_else(|| "damaged".to_owned(), show::short_counts);
            let tools = wording::tools(&step.anchor.tools);
            let tools = style(truncate_str(&tools, MOST_TOOL_COLUMNS, "…")).dim();
            let line = format!("{gutter}  · {id}  {time}  step {}  {counts}  {tools}", step.number);
            writeln!(out, "{}", truncate_str(line.trim_end(), self.width, "…"))?;
            self.write_details(out, step)?;
        }
        Ok(())
    }

    /// Without the gutter, so that a patch stays one.
    fn write_details(&self, out: &mut dyn Write, entry: &LogEntry) -> Result<()> {
        let (Details { stat, patch }, differ) = (self.details, self.reader.differ());
        let Some(diff) =
            (stat || patch).then(|| entry.diff(differ)).filter(|it| !it.files.is_empty())
        else {
            return Ok(());
        };
        if stat {
            write_stat(out, &DiffReport::new(differ, &diff, false)?.files)?;
        }
        if patch {
            write_patch(out, differ, &diff)?;
        }
        Ok(writeln!(out)?)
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
    fn write_way_back(&self, out: &mut dyn Write) -> io::Result<()> {
        let (newest, query) = (&self.entries[0], self.query);
        let last = newest.changes.filter(|own| *own != Counts::default()).or(newest.brought);
        let only_deletes =
            last.is_some_and(|counts| counts.deleted > 0 && counts.added + counts.modified == 0);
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
