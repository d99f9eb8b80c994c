//! The hidden commands that user interfaces read. Fields may be added, never changed. They never
//! seal or lock, and with no store they answer as for an empty history.

use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::Globals;
use crate::app::anchors::AnchorReport;
use crate::app::notes::Note;
use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::base::text::local_time;
use crate::engine::Reader;
use crate::engine::query::{Workspace, file_bytes};
use crate::model::anchors::{AnchorId, HUMAN, History, gather};
use crate::model::diff::quoted;
use crate::model::files::{Change, PathFilter};
use crate::terminal::{self, Output};

#[derive(clap::Subcommand)]
pub enum Porcelain {
    /// Every anchor, newest first, after a row for the working copy
    #[command(name = "_timeline", hide = true)]
    Timeline,
    /// The anchors grouped by git commit
    #[command(name = "_stages", hide = true)]
    Stages,
    /// The ids on the current path, the working copy's first
    #[command(name = "_active", hide = true)]
    Active,
    /// The files that an anchor changed
    #[command(name = "_files", hide = true)]
    Files {
        anchor: String,
        /// End each line with NUL, and quote no name
        #[arg(short)]
        z: bool,
    },
    /// The id of an anchor's parent
    #[command(name = "_parent", hide = true)]
    Parent { anchor: String },
    /// The bytes of a file in an anchor; the path is relative to the project's root
    #[command(name = "_show", hide = true)]
    Show {
        anchor: String,
        #[arg(allow_hyphen_values = true)]
        path: String,
    },
    /// A token that changes whenever history or the current anchor does
    #[command(name = "_tip", hide = true)]
    Tip,
}

pub fn run(command: Porcelain, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let is_working_copy = |typed: &str| typed == AnchorId::WORKING_COPY.to_string();
    let mut out = Output::plain();
    match command {
        Porcelain::Tip => writeln!(out, "{}", project.tip()?)?,
        Porcelain::Timeline => terminal::print_json(&timeline(&Reader::open(&project)?))?,
        Porcelain::Stages => terminal::print_json(&stages(&Reader::open(&project)?))?,
        Porcelain::Active => {
            let reader = Reader::open(&project)?;
            let timelines = reader.history.timelines();
            let path =
                timelines.path_from(timelines.current()).map(|index| reader.history.id_at(index));
            [AnchorId::WORKING_COPY]
                .into_iter()
                .chain(path)
                .try_for_each(|id| writeln!(out, "{id}"))?;
        }
        Porcelain::Files { anchor, z } => {
            let reader = Reader::open(&project)?;
            let changes = match is_working_copy(&anchor) {
                _ if reader.history.is_empty() => Vec::new(),
                true => Workspace::of(&reader.project, &reader.history)?.unsealed,
                false => reader.history.changes_at(
                    reader.history.index_of(reader.resolve(&anchor)?)?,
                    &PathFilter::default(),
                )?,
            };
            let mut files: Vec<_> = changes.iter().filter_map(Change::of_files).collect();
            files.sort_by(|a, b| a.path.cmp(&b.path));
            for file in files {
                if z {
                    write!(out, "{}\t{}\0", file.status(), file.path)?
                } else {
                    writeln!(out, "{}\t{}", file.status(), quoted(&file.path))?
                }
            }
        }
        Porcelain::Parent { anchor } => {
            let reader = Reader::open(&project)?;
            let parent = if reader.history.is_empty() || is_working_copy(&anchor) {
                reader.history.current()
            } else {
                reader.history.parent(reader.resolve(&anchor)?)?
            };
            parent.map_or(Ok(()), |parent| writeln!(out, "{parent}"))?;
        }
        Porcelain::Show { anchor, path } => {
            let reader = Reader::open(&project)?;
            let id = (!is_working_copy(&anchor)).then(|| reader.resolve(&anchor)).transpose()?;
            let missing = || {
                problem(
                    format!("{anchor} has no file {path}"),
                    "Give the path from the project's root, as `fp _files` prints it.",
                )
            };
            out.write_all(
                &file_bytes(
                    &project,
                    &reader.history,
                    id,
                    &project.relative(&project.root().join(&path))?,
                )?
                .ok_or_else(missing)?,
            )?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Newest first.
fn all_anchors(history: &History) -> Vec<AnchorReport> {
    let timelines = history.timelines();
    let indices: Vec<_> = timelines.all().collect();
    indices
        .into_par_iter()
        .with_min_len(256)
        .map(|index| AnchorReport::at(history, &timelines, index))
        .collect()
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct TimelineRow {
    id: String,
    parents: Vec<String>,
    time: String,
    timestamp: String,
    current: bool,
    empty: bool,
    subject: String,
    session: String,
    agent: String,
    phase: &'static str,
    agents: Vec<String>,
    index: usize,
    lane: u8,
    on_current_path: bool,
    label: String,
    description: String,
    author: String,
    details: String,
    base: String,
    timeline: u32,
    flashpoint: bool,
    unix_ms: i64,
    on_current_timeline: bool,
    name: String,
    branch: String,
    notes: Vec<Note>,
    tasks: Vec<String>,
    unreadable: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Timeline {
    rows: Vec<TimelineRow>,
    lane_count: u8,
    /// The folder that the porcelain's paths are relative to.
    root: String,
}

fn timeline(reader: &Reader) -> Timeline {
    let head = reader.project.git_head();
    let working_copy = TimelineRow {
        id: AnchorId::WORKING_COPY.to_string(),
        parents: reader.history.current().iter().map(AnchorId::to_string).collect(),
        time: local_time(now_ms()),
        timestamp: local_time(now_ms()),
        current: true,
        empty: reader.history.is_empty()
            || Workspace::of(&reader.project, &reader.history)
                .is_ok_and(|workspace| workspace.unsealed.is_empty()),
        agent: HUMAN.to_owned(),
        agents: vec![HUMAN.to_owned()],
        on_current_path: true,
        on_current_timeline: true,
        label: "Working copy".to_owned(),
        author: HUMAN.to_owned(),
        base: head.commit.unwrap_or_default(),
        branch: head.branch.unwrap_or_default(),
        timeline: reader.history.timelines().current_number().unwrap_or(1),
        unix_ms: now_ms(),
        ..TimelineRow::default()
    };
    let row = |(index, anchor): (usize, AnchorReport)| {
        let time = local_time(anchor.unix_ms);
        TimelineRow {
            parents: anchor.parent.into_iter().collect(),
            label: anchor.name.clone().unwrap_or_else(|| anchor.title.clone()),
            description: format!("{} · {time}", anchor.speedster),
            details: format!(
                "{} · timeline #{} · session {}",
                anchor.id, anchor.timeline, anchor.session
            ),
            id: anchor.id,
            timestamp: time.clone(),
            time,
            current: false,
            empty: false,
            subject: anchor.title,
            session: anchor.session,
            agents: vec![anchor.speedster.clone()],
            author: anchor.speedster.clone(),
            agent: anchor.speedster,
            phase: anchor.phase.as_str(),
            index: index + 1,
            lane: u8::from(!anchor.on_current_path),
            on_current_path: anchor.on_current_path,
            on_current_timeline: anchor.on_current_timeline,
            base: anchor.base.unwrap_or_default(),
            timeline: anchor.timeline,
            flashpoint: anchor.flashpoint,
            unix_ms: anchor.unix_ms,
            name: anchor.name.unwrap_or_default(),
            branch: anchor.branch.unwrap_or_default(),
            notes: anchor.notes,
            tasks: anchor.tasks,
            unreadable: anchor.unreadable,
        }
    };
    let rows: Vec<_> = [working_copy]
        .into_iter()
        .chain(all_anchors(&reader.history).into_iter().enumerate().map(row))
        .collect();
    let root = reader.project.root().display().to_string();
    Timeline { lane_count: 1 + u8::from(rows.iter().any(|row| row.lane > 0)), rows, root }
}

fn stages(reader: &Reader) -> Value {
    let head = reader.project.git_head().commit.unwrap_or_default();
    let subject_of = reader.project.git_subjects();
    let anchors = all_anchors(&reader.history);
    let stage = |anchors: Vec<&AnchorReport>| {
        let (newest, base) = (anchors[0], anchors[0].base.as_deref().unwrap_or_default());
        let checkpoint = |anchor: &&AnchorReport| json!({"id": anchor.id, "time": local_time(anchor.unix_ms), "subject": anchor.title, "session": anchor.session, "agent": anchor.speedster, "phase": anchor.phase});
        json!({
            "base": base,
            "current": base == head,
            "count": anchors.len(),
            "latest": local_time(newest.unix_ms),
            "commit": subject_of(base).map(|subject| json!({"subject": subject, "branch": newest.branch.as_deref().unwrap_or_default()})),
            "ckpts": anchors.iter().map(checkpoint).collect::<Vec<_>>(),
        })
    };
    json!({"head": head, "stages": gather(&anchors, |anchor| &anchor.base).into_iter().map(stage).collect::<Vec<_>>()})
}
