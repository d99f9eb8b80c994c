//! Where a project stands.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport};
use super::hook::failure_log::{FailureLog, HookFailure};
use super::turns::{self, OpenTurn};
use crate::engine::query::Workspace;
use crate::engine::store::{UpkeepCounters, state_files};
use crate::engine::worktree::kept_safe_rules;
use crate::engine::{Project, Reader};

#[derive(Debug, Serialize)]
pub struct Unheld {
    pub path: String,
    pub reason: &'static str,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub root: String,
    pub store: Option<String>,
    pub current: Option<AnchorReport>,
    /// The number of the current timeline, and how many there are.
    pub timeline: Option<u32>,
    pub timelines: usize,
    /// How many anchors of the current timeline are later than the current one.
    pub ahead: usize,
    pub unsealed: Vec<ChangeReport>,
    pub cannot_hold: Vec<Unheld>,
    pub still_ignored: Vec<String>,
    pub borrowed: Vec<String>,
    /// The patterns of a removed `.fp/safe`, which stay in force.
    pub kept_safe_rules: Vec<String>,
    /// Whether a timetravel is under way or was cut short.
    pub mid_restore: bool,
    /// The same for a bisect.
    pub mid_bisect: bool,
    pub open_turns: Vec<OpenTurn>,
    pub hook_failure: Option<HookFailure>,
    pub hooks_off: bool,
    pub store_bytes: u64,
}

impl Status {
    pub fn of(project: &Project) -> Result<Self> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let (reader, store) = (Reader::open(project)?, project.store()?);
        let has = |file| store.as_ref().map_or(Ok(false), |dir| dir.state_file(file).exists());
        let status = Self {
            root: text(project.root().to_owned()),
            store: project.store_path().map(text),
            open_turns: turns::open_turns(project),
            hook_failure: FailureLog::of(project.root()).last,
            hooks_off: project.is_off(),
            store_bytes: store.as_ref().map_or(0, UpkeepCounters::store_size),
            kept_safe_rules: kept_safe_rules(project)?,
            ..Self::default()
        };
        let timelines = reader.history.timelines();
        let Some(current) = timelines.current() else { return Ok(status) };
        let workspace = Workspace::of(&reader.project, &reader.history)?;
        let unheld = workspace
            .cannot_hold
            .into_iter()
            .map(|outside| Unheld { path: outside.path, reason: outside.why.reason() });
        Ok(Self {
            current: Some(AnchorReport::at(&reader.history, &timelines, current)),
            timeline: timelines.current_number(),
            timelines: timelines.count(),
            ahead: timelines.current_timeline().take_while(|&index| index != current).count(),
            unsealed: ChangeReport::list(&workspace.unsealed),
            cannot_hold: unheld.collect(),
            still_ignored: workspace.still_ignored,
            borrowed: workspace.borrowed,
            mid_restore: has(state_files::INTENT)?,
            mid_bisect: has(state_files::BISECT)?,
            ..status
        })
    }
}
