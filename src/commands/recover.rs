use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use console::style;
use serde::Serialize;
use serde_json::json;

use super::asking::{ConfirmFlags, MOST_LISTED};
use super::{Globals, asking};
use crate::app::confirm::{Destructive, Overruled, Report as _};
use crate::app::recover::{
    self, DestroyedFile, DiscardRequest, FilesRequest, ProjectRequest, Recoverable,
    VanishedProject, VersionReport,
};
use crate::base::environment::{DAY_MS, now_ms};
use crate::base::problem::problem;
use crate::base::text::{age, count, inert, local_time};
use crate::engine::{Project, real_path};
use crate::model::files::PathFilter;
use crate::model::rescue::Harm;
use crate::terminal::{self, show};

/// Get back a deleted project, or a file that a turn destroyed
///
/// With no path, lists what can be had back: vanished projects and worktrees, and this project's
/// destroyed files. It works from any folder.
///
/// A project is rebuilt at its last step, with its history and the rescue copies of its secrets,
/// databases and other ignored files, but without `.git`. A file or folder gets the version from
/// before the last turn that changed it, and what that replaces is kept. The root of a project
/// that is still there stands for all its destroyed files.
#[derive(clap::Args)]
pub struct Args {
    /// Where the project, file or folder was
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write to this folder instead, and replace nothing
    #[arg(long, value_name = "DIR", requires = "paths")]
    to: Option<PathBuf>,
    /// List the versions that the rescue copies have
    #[arg(long, conflicts_with_all = ["to", "at", "forget"])]
    list: bool,
    /// Take another version: its number from `--list`, or an anchor
    #[arg(long, value_name = "VERSION", requires = "paths", add = super::completions::anchors())]
    at: Option<String>,
    /// Delete what is kept of a vanished project, for good
    #[arg(long, requires = "paths", conflicts_with_all = ["to", "at"])]
    forget: bool,
    #[command(flatten)]
    answer: ConfirmFlags,
    /// Go ahead even while a speedster is mid-turn
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let Some(first) = args.paths.first() else { return list(globals) };
    let place = real_path(first)?;
    let is_project =
        args.paths.len() == 1 && !recover::spares_at(&place).unwrap_or_default().is_empty();
    if args.forget {
        if args.paths.len() > 1 {
            return Err(problem("`--forget` takes one project.", "Run it once for each."));
        }
        return carry_out(
            &Project::at(&place)?,
            &DiscardRequest,
            &args,
            globals,
            Overruled::All,
            |_| true,
        );
    }
    let is_about_files =
        args.list || args.at.is_some() || args.to.is_none() && recover::has_destroyed_files(&place);
    if is_project && !is_about_files {
        let request = ProjectRequest { former_root: place };
        let root =
            args.to.as_deref().map_or_else(|| request.usual_place(), |to| Ok(real_path(to)?))?;
        let project = Project::at(&root)?.with_progress(terminal::progress());
        return carry_out(&project, &request, &args, globals, Overruled::All, |it| {
            it.is_complete()
        });
    }

    let project = recover::project_with(first)?.with_progress(terminal::progress());
    let filter = |path: &PathBuf| globals.filter(&project, &[recover::as_named(path)?]);
    let paths = args.paths.iter().map(filter).collect::<Result<Vec<_>>>()?;
    if args.list {
        return list_versions(&project, &PathFilter::joined(&paths), globals);
    }
    let request = FilesRequest {
        paths,
        at: args.at.clone(),
        to: args.to.as_deref().map(real_path).transpose()?,
    };
    let is_harmless = args.answer.dry_run || request.to.is_some();
    let Some(overruled) = asking::overrule(&project, args.force || is_harmless)? else {
        return Ok(ExitCode::FAILURE);
    };
    carry_out(&project, &request, &args, globals, overruled, |it| it.is_complete())
}

fn carry_out<D: Destructive<Report: Serialize>>(
    project: &Project,
    request: &D,
    args: &Args,
    globals: &Globals,
    overruled: Overruled,
    is_complete: fn(&D::Report) -> bool,
) -> Result<ExitCode> {
    let (report, shown, listed) = match args.answer.dry_run {
        true => (request.preview(project, &mut super::notify)?, None, usize::MAX),
        false => match asking::confirm(project, request, &args.answer, overruled)? {
            Some(answered) => (answered.report, answered.shown, MOST_LISTED),
            None => return Ok(ExitCode::FAILURE),
        },
    };
    if globals.json {
        terminal::print_json(&report)?;
    } else {
        write!(io::stdout(), "{}", show::lines(&report.lines(listed)))?;
        let heard = shown.map(|shown| shown.warnings()).unwrap_or_default();
        report.warnings().iter().filter(|it| !heard.contains(it)).for_each(|it| terminal::warn(it));
    }
    Ok(if is_complete(&report) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(globals: &Globals) -> Result<ExitCode> {
    let found = Recoverable::find(Project::discover(Path::new(".")).ok().as_ref())?;
    for folder in &found.unreadable {
        terminal::warn(&format!(
            "The spare in {} is not listed: its record cannot be read.",
            folder.display()
        ));
    }
    if globals.json {
        return terminal::print_json(&found).map(|()| ExitCode::SUCCESS);
    }
    let out = &mut globals.paged();
    if found.projects.is_empty() && found.files.is_empty() && found.unreadable.is_empty() {
        writeln!(
            out,
            "There is nothing to recover: no project has vanished, and no file here is destroyed."
        )?;
    }
    describe_destroyed(out, &found.files, usize::MAX)?;
    if !found.projects.is_empty() {
        writeln!(out, "{}", style("Vanished projects:").bold())?;
    }
    found.projects.iter().try_for_each(|project| describe_vanished(out, project))?;
    Ok(ExitCode::SUCCESS)
}

fn harm_by(harm: Option<Harm>, speedster: Option<&str>) -> String {
    let what = harm
        .map_or("changed", |harm| if harm == Harm::Cut { "cut to under half" } else { "deleted" });
    speedster.map_or(format!("{what} outside a turn"), |it| format!("{what} by {}", inert(it)))
}

pub(super) fn describe_destroyed(
    out: &mut dyn Write,
    files: &[DestroyedFile],
    most: usize,
) -> io::Result<()> {
    let Some(first) = files.first() else { return Ok(()) };
    writeln!(out, "{}", style("Destroyed files, which no anchor holds:").yellow())?;
    for file in files.iter().take(most) {
        let how = match file.unix_ms {
            Some(unix_ms) => format!(
                "{}, {}",
                harm_by(Some(file.harm), file.speedster.as_deref()),
                age(unix_ms, now_ms())
            ),
            None => harm_by(Some(file.harm), None).replace(" outside a turn", ""),
        };
        writeln!(
            out,
            "  {} {}",
            inert(&file.path),
            style(format!("({}; {how})", ByteSize(file.bytes))).dim()
        )?;
    }
    if files.len() > most {
        writeln!(
            out,
            "  … and {}, which `fp recover` lists",
            count(files.len() - most, "more file")
        )?;
    }
    let which = if files.len() == 1 { "it" } else { "one" };
    writeln!(out, "To get {which} back: {}", style(&first.command).bold())
}

fn describe_vanished(out: &mut dyn Write, project: &VanishedProject) -> io::Result<()> {
    writeln!(
        out,
        "  {} {}",
        inert(&project.root),
        style(format!("({})", project.state.words(project.worktree))).dim()
    )?;
    let last = project.title.as_ref().zip(project.unix_ms);
    let last = last
        .map(|(title, unix_ms)| format!(", last \"{}\" {}", inert(title), age(unix_ms, now_ms())));
    let days_left = |until: i64| ((until - now_ms() + DAY_MS / 2) / DAY_MS).max(0) as usize;
    let kept = project
        .kept_until_ms
        .map(|until| format!("; kept for up to {}", count(days_left(until), "more day")));
    let (anchors, size) = (count(project.anchors, "anchor"), ByteSize(project.bytes));
    writeln!(out, "    {anchors}{}; {size}{}", last.unwrap_or_default(), kept.unwrap_or_default())?;
    writeln!(out, "    {}", style(inert(&project.command)).bold())
}

fn list_versions(project: &Project, filter: &PathFilter, globals: &Globals) -> Result<ExitCode> {
    let versions = recover::versions(project, filter)?;
    if globals.json {
        return terminal::print_json(&json!({ "versions": versions })).map(|()| ExitCode::SUCCESS);
    }
    if versions.is_empty() {
        terminal::note(&format!(
            "There is no rescue copy of that. For the versions that anchors hold: fp log {}",
            project.as_arguments(filter)
        ));
    }
    let out = &mut globals.paged();
    for versions in versions.chunk_by(|a, b| a.path == b.path) {
        writeln!(out, "{}", style(inert(&versions[0].path)).bold())?;
        for VersionReport { number, unix_ms, bytes, ended_by, speedster, harm, .. } in versions {
            let fate = match ended_by {
                None => "as it is now".to_owned(),
                Some("recover") => "then replaced by `fp recover`".to_owned(),
                Some(_) => format!("then {}", harm_by(*harm, speedster.as_deref())),
            };
            let (number, size) = (show::id(format!("{number:>4}")), ByteSize(*bytes).to_string());
            writeln!(out, "{number}  {}  {size:>10}  {fate}", local_time(*unix_ms))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
