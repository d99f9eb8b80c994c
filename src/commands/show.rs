use std::io::{self, IsTerminal as _, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::{Globals, completions};
use crate::app::show::{FileContents, ShowReport};
use crate::base::problem::problem;
use crate::base::text::{inert, inert_lines};
use crate::terminal::patch::write_patch;
use crate::terminal::{self, show};

/// Show who made an anchor, why and by which steps, or print one of its files
///
/// Each step is listed with the tool and the command or path that made it, and the files that it
/// changed.
#[derive(clap::Args)]
pub struct Args {
    /// An anchor or a step
    #[arg(default_value = "@", add = completions::anchors())]
    anchor: String,
    /// Print this file as it was there
    path: Option<PathBuf>,
    /// Show its patch too
    #[arg(long, short, conflicts_with = "path")]
    patch: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let id = reader.resolve(&args.anchor)?;
    if let Some(path) = &args.path {
        print_file(&FileContents::of(&reader, id, reader.project.relative(path)?)?, globals)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (report, diff) = ShowReport::of(&reader, id, args.patch && globals.json)?;
    if globals.json {
        terminal::print_json(&report)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = globals.paged();
    write!(out, "{}", show::lines(&report.lines()))?;
    if args.patch && !diff.files.is_empty() {
        writeln!(out)?;
        write_patch(&mut out, reader.differ(), &diff)?;
    }
    out.flush()?;
    drop(out);
    super::note_interrupted(&reader.project);
    Ok(ExitCode::SUCCESS)
}

/// A pipe gets the exact bytes; a screen gets nothing that could steer it.
fn print_file(file: &FileContents, globals: &Globals) -> Result<()> {
    if globals.json {
        return terminal::print_json(file);
    }
    if !io::stdout().is_terminal() {
        return Ok(io::stdout().write_all(&file.bytes)?);
    }
    let text = file.text.as_ref().ok_or_else(|| {
        problem(format!("{} is a binary file.", inert(&file.path)), "Send it to a file with `>`.")
    })?;
    let mut out = globals.paged();
    text.lines().try_for_each(|line| writeln!(out, "{}", inert_lines(line)))?;
    Ok(out.flush()?)
}
