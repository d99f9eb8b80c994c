use std::collections::HashMap;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style};
use serde_json::json;

use super::Globals;
use crate::base::text::{inert, inert_lines};
use crate::engine::{Reader, query};
use crate::model::anchors::Label;
use crate::terminal::{self, show};

const TITLE_WIDTH: usize = 28;

/// Show which turn wrote each line of a file
#[derive(clap::Args)]
pub struct Args {
    /// The file, as it is on disk now
    path: PathBuf,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader: Reader = globals.reader()?;
    let path = reader.project.relative(&args.path)?;
    let lines = query::blame(reader.differ(), &path)?;
    let mut labels = HashMap::new();
    for id in lines.iter().map(|line| line.anchor) {
        if let std::collections::hash_map::Entry::Vacant(slot) = labels.entry(id) {
            let unsealed =
                || Ok(Label { speedster: String::new(), ..Label::human("not sealed yet") });
            slot.insert(id.map_or_else(unsealed, |id| {
                reader.history.anchor(id).map(|anchor| anchor.label)
            })?);
        }
    }
    let rows = lines.iter().zip(1_usize..).map(|(line, number)| {
        let text = String::from_utf8_lossy(&line.text).trim_end_matches(['\n', '\r']).to_owned();
        (number, line.anchor.map(|id| id.to_string()), &labels[&line.anchor], text)
    });
    if globals.json {
        let row = |(number, id, label, text): (usize, Option<String>, &Label, String)| {
            let label = id.as_ref().map(|_| label);
            json!({"line": number, "id": id, "speedster": label.map(|label| &label.speedster), "title": label.map(|label| &label.title), "text": text})
        };
        terminal::print_json(&json!({"path": path, "lines": rows.map(row).collect::<Vec<_>>()}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let widest = |part: fn(&Label) -> &str| {
        labels.values().map(|label| measure_text_width(&inert(part(label)))).max().unwrap_or(0)
    };
    let (speedster_width, title_width) =
        (widest(|label| &label.speedster), widest(|label| &label.title).min(TITLE_WIDTH));
    let digits = lines.len().to_string().len();
    let mut out = globals.paged();
    for (number, id, label, text) in rows {
        let (id, speedster, title) = (
            show::id(id.unwrap_or_default()),
            style(inert(&label.speedster)).cyan(),
            inert(&label.title),
        );
        let title = console::truncate_str(&title, title_width, "…");
        let title = style(pad_str(&title, title_width, Alignment::Left, None)).dim();
        writeln!(
            out,
            "{id:8}  {speedster:speedster_width$}  {title}  {number:digits$}│ {}",
            inert_lines(&text)
        )?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
