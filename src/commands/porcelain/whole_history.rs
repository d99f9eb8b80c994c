//! `_timeline` and `_stages`, which read every anchor.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::app::anchors::AnchorReport;
use crate::app::notes::Note;
use crate::base::environment::now_ms;
use crate::base::text::local_time;
use crate::engine::Reader;
use crate::engine::query::Workspace;
use crate::model::anchors::{AnchorId, HUMAN, History, gather};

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
pub struct Timeline {
    rows: Vec<TimelineRow>,
    lane_count: u8,
    /// The folder that the porcelain's paths are relative to.
    root: String,
}

pub fn timeline(reader: &Reader) -> Timeline {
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

pub fn stages(reader: &Reader) -> Value {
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
