//! A difference as a list of files.

use std::io::{self, Write};

use console::{measure_text_width, style};

use super::show;
use crate::app::diff::FileReport;
use crate::base::text::count;
use crate::model::diff::{Diff, quoted};

const WIDEST_BAR: usize = 30;

pub fn write_names(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    for file in &diff.files {
        let paint = show::status_style(file.status());
        match &file.renamed_from {
            Some((from, similarity)) => writeln!(
                out,
                "{}\t{}\t{}",
                paint.apply_to(format!("R{similarity:03}")),
                quoted(from),
                quoted(&file.path)
            )?,
            None => writeln!(out, "{}\t{}", paint.apply_to(file.status()), quoted(&file.path))?,
        }
    }
    Ok(())
}

pub fn write_stat(out: &mut dyn Write, files: &[FileReport]) -> io::Result<()> {
    let name = |file: &FileReport| match &file.old_path {
        Some(from) => format!("{} => {}", quoted(from), quoted(&file.path)),
        None => quoted(&file.path).into_owned(),
    };
    let name_width =
        files.iter().map(|file| measure_text_width(&name(file))).max().unwrap_or(0).min(60);
    let most = files.iter().map(|file| file.added + file.removed).max().unwrap_or(0);
    let scaled = |lines: usize| (lines * WIDEST_BAR).div_ceil(most.max(WIDEST_BAR));
    let digits = most.to_string().len();
    for file in files {
        let (plus, minus) = (
            style("+".repeat(scaled(file.added))).green(),
            style("-".repeat(scaled(file.removed))).red(),
        );
        let size = if file.binary {
            "Bin".to_owned()
        } else {
            format!("{:digits$} {plus}{minus}", file.added + file.removed)
        };
        writeln!(
            out,
            " {} | {}",
            console::pad_str(&name(file), name_width, console::Alignment::Left, None),
            size.trim_end()
        )?;
    }
    let (added, removed) = files
        .iter()
        .fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    writeln!(
        out,
        " {} changed, {}(+), {}(-)",
        count(files.len(), "file"),
        count(added, "insertion"),
        count(removed, "deletion")
    )
}
