//! Where a project stands.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport};
use super::hook::failure_log::{FailureLog, HookFailure};
use super::recover::{DestroyedFile, destroyed_files};
use super::turns::{self, OpenTurn};
use crate::engine::query::Workspace;
use crate::engine::rescue::Vault;
use crate::engine::spare::{DataFolder, Spare, SpareState};
use crate::engine::store::{UpkeepCounters, state_files};
use crate::engine::watcher::{Watcher, WatcherStatus};
use crate::engine::worktree::kept_safe_rules;
use crate::engine::{Project, Reader};
use crate::model::rescue::{LeftOut, Worth};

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
    pub watcher: Option<WatcherStatus>,
    pub store_bytes: u64,
    pub spare: Option<SpareState>,
    /// How many files have a rescue copy as they are, and which should have one but do not.
    pub rescued: usize,
    pub not_rescued: Vec<Unheld>,
    pub destroyed: Vec<DestroyedFile>,
}

/// One of all the projects that have a store.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSummary {
    pub root: String,
    pub store_bytes: u64,
    pub anchors: usize,
    /// The newest anchor.
    pub last: Option<AnchorReport>,
    /// Why the store cannot be read.
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct AllProjects {
    /// The most recently active first.
    pub projects: Vec<ProjectSummary>,
    /// How many more have vanished or are out of reach.
    pub vanished: usize,
}

impl AllProjects {
    pub fn find() -> Result<Self> {
        let data = DataFolder::of_user()?;
        let summary = |spare: &Spare| {
            let (dir, root) = (spare.store()?, spare.root().to_string_lossy().into_owned());
            let mut summary = ProjectSummary {
                root,
                store_bytes: UpkeepCounters::store_size(&dir),
                anchors: 0,
                last: None,
                error: None,
            };
            match Project::at(spare.root()).and_then(|project| Reader::open(&project)) {
                Ok(Reader { history, .. }) => {
                    let timelines = history.timelines();
                    summary.anchors = timelines.all().count();
                    summary.last =
                        timelines.all().max().map(|it| AnchorReport::at(&history, &timelines, it));
                }
                Err(error) => summary.error = Some(format!("{error:#}")),
            }
            Some(summary)
        };
        let mut projects: Vec<_> = data.spares()?.par_iter().filter_map(summary).collect();
        projects.sort_by_key(|project| Reverse(project.last.as_ref().map(|last| last.unix_ms)));
        Ok(Self { projects, vanished: data.recoverable()?.len() })
    }
}

impl Status {
    pub fn of(project: &Project) -> Result<Self> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let (reader, store) = (Reader::open(project)?, project.store()?);
        let has = |file| store.as_ref().map_or(Ok(false), |dir| dir.state_file(file).exists());
        // A spare that cannot be reached shows in its own state.
        let index = Vault::of(project).ok().flatten().map(|it| it.index()).transpose();
        let unread = index.is_err().then(|| Unheld {
            path: ".".to_owned(),
            reason: "the index of the rescue copies cannot be read",
        });
        let index = index.ok().flatten().unwrap_or_default();
        let left_out = |(path, (why, _)): (&String, &(LeftOut, u64))| Unheld {
            path: if path.is_empty() { ".".to_owned() } else { path.clone() },
            reason: why.reason(),
        };
        let status = Self {
            spare: store.as_ref().map(|dir| SpareState::of(project, dir, &reader.history)),
            rescued: index.entries.values().filter(|entry| entry.present().is_some()).count(),
            not_rescued: index.left_out.iter().map(left_out).chain(unread).collect(),
            destroyed: destroyed_files(project, &index, Worth::Other),
            root: text(project.root().to_owned()),
            store: project.store_path().map(text),
            open_turns: turns::open_turns(project),
            hook_failure: FailureLog::of(project.root()).last,
            hooks_off: project.is_off(),
            watcher: Watcher::of(project.root()).status(),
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
