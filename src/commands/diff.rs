use std::io::{self, IsTerminal as _, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::{Style, measure_text_width, style};

use super::{Globals, completions};
use crate::app::diff::{self, DiffReport, FileReport};
use crate::base::text::{count, inert, inert_lines};
use crate::engine::query::Differ;
use crate::model::diff::{Comparison, Diff, Role, patch, quoted};
use crate::terminal::{self, show};

const WIDEST_BAR: usize = 30;

/// Show what a turn changed, or what is not sealed yet
///
/// With no anchor: the unsealed changes. With one: what that turn changed. With two: from the
/// first to the second. The output is a patch that `git apply` accepts.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to show, or the anchor to compare from
    #[arg(add = completions::anchors())]
    anchor: Option<String>,
    /// The anchor to compare to
    #[arg(add = completions::anchors())]
    to: Option<String>,
    /// From the workspace to the anchor: what a timetravel would do
    #[arg(long, requires = "anchor", conflicts_with_all = ["to", "since"])]
    workspace: bool,
    /// From the anchor to the workspace: all that has happened since
    #[arg(long, requires = "anchor", conflicts_with = "to")]
    since: bool,
    /// Show only how many lines changed in each file
    #[arg(long, conflicts_with = "name_status")]
    stat: bool,
    /// Show only each file's name, after A, M, D or R
    #[arg(long)]
    name_status: bool,
    /// Show only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let reader = globals.reader()?;
    let typed = [args.anchor.as_deref(), args.to.as_deref()];
    let comparison = diff::comparison(&reader, typed, args.workspace, args.since)?;
    let paths = globals.filter(&reader.project, &args.paths)?;
    let diff = reader.differ().diff(comparison, &paths)?;
    if globals.json {
        terminal::print_json(&DiffReport::new(
            reader.differ(),
            &diff,
            !args.stat && !args.name_status,
        )?)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args
        .anchor
        .as_deref()
        .is_some_and(|typed| typed.starts_with('@') || typed.starts_with("latest"))
    {
        super::note_interrupted(&reader.project);
    }
    let mut unshown: Vec<_> =
        diff.folders.iter().map(|change| format!("{}/", change.path)).collect();
    if !diff.files.is_empty() {
        let mut out = globals.paged();
        if args.name_status {
            write_names(&mut out, &diff)?;
        } else if args.stat {
            write_stat(&mut out, &DiffReport::new(reader.differ(), &diff, false)?.files)?;
        } else {
            unshown.extend(write_patch(&mut out, reader.differ(), &diff)?);
        }
        out.flush()?;
    } else if unshown.is_empty() && io::stderr().is_terminal() {
        terminal::say(if comparison == Comparison::Unsealed {
            "No unsealed changes. `fp diff @` shows the last turn."
        } else {
            "No changes."
        });
    }
    if diff.files.is_empty() {
        super::note_uncovered(&reader.project, &paths)?;
    }
    if !unshown.is_empty() {
        let more = if unshown.len() > 5 { ", …" } else { "" };
        let names: Vec<_> = unshown.iter().take(5).map(|path| inert(path)).collect();
        terminal::note(&format!(
            "Empty folders or permissions also differ, which a patch cannot show: {}{more}",
            names.join(", ")
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the files whose change a patch cannot express.
fn write_patch(out: &mut dyn Write, differ: Differ<'_>, diff: &Diff) -> Result<Vec<String>> {
    // A pipe gets the exact bytes; a screen gets nothing that could steer it.
    let is_for_reading = io::stdout().is_terminal() || console::colors_enabled();
    let mut unshown = Vec::new();
    for file in &diff.files {
        let (old, new) = differ.contents(diff.comparison, file)?;
        let lines = patch::of_file(file, &old, &new);
        unshown.extend(lines.is_empty().then(|| file.path.clone()));
        for line in lines {
            if is_for_reading {
                let text = String::from_utf8_lossy(&line.text);
                let text = format!("{}{}", line.sign(), inert_lines(&text));
                writeln!(out, "{}", role_style(line.role).apply_to(text))?;
            } else {
                out.write_all(&[line.sign().as_bytes(), &line.text, b"\n"].concat())?;
            }
        }
    }
    Ok(unshown)
}

fn role_style(role: Role) -> Style {
    match role {
        Role::Header => Style::new().bold(),
        Role::Hunk => Style::new().cyan(),
        Role::Context => Style::new(),
        Role::Removed => Style::new().red(),
        Role::Added => Style::new().green(),
    }
}

fn write_names(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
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

fn write_stat(out: &mut dyn Write, files: &[FileReport]) -> io::Result<()> {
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
