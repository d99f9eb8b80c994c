use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style, truncate_str};

use super::Globals;
use crate::app::blame::{BlameReport, LineAuthor};
use crate::base::text::{inert, inert_lines};
use crate::terminal::{self, show};

const TITLE_WIDTH: usize = 28;

/// Show which turn wrote each line of a file
///
/// A line that a pull or a checkout brought during a turn is git's.
#[derive(clap::Args)]
pub struct Args {
    /// The file, as it is on disk now
    path: PathBuf,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let report = BlameReport::of(&reader, reader.project.relative(&args.path)?)?;
    if globals.json {
        terminal::print_json(&report)?;
        return Ok(ExitCode::SUCCESS);
    }
    let columns = |LineAuthor { id, speedster, title }: &LineAuthor| {
        let title = title.as_deref().unwrap_or("not sealed yet");
        [id.as_deref().unwrap_or_default(), speedster.as_deref().unwrap_or_default(), title]
            .map(|text| inert(text).into_owned())
    };
    let rows: Vec<_> = report.lines.iter().map(|line| columns(&line.author)).collect();
    let widest =
        |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let (speedster_width, title_width) = (widest(1), widest(2).min(TITLE_WIDTH));
    let digits = rows.len().to_string().len();
    let mut out = globals.paged();
    for (line, [id, speedster, title]) in report.lines.iter().zip(&rows) {
        let (id, speedster, number) = (show::id(id), style(speedster).cyan(), line.line);
        let title = truncate_str(title, title_width, "…");
        let title = style(pad_str(&title, title_width, Alignment::Left, None)).dim();
        let text = inert_lines(&line.text);
        writeln!(out, "{id:8}  {speedster:speedster_width$}  {title}  {number:digits$}│ {text}")?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
