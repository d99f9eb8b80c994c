//! What can be had back.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::losses::command_for;
use crate::app::turns;
use crate::base::environment::DAY_MS;
use crate::engine::Project;
use crate::engine::rescue::{Looker, Vault, size_on_disk};
use crate::engine::spare::{DataFolder, Fate, KEPT_DAYS, Spare, Told, note_vanished};
use crate::model::files::PathFilter;
use crate::model::rescue::{Cause, Harm, Index, Version, Worth};

#[derive(Serialize)]
pub struct Recoverable {
    /// The folders of spares that do not say whose they are.
    #[serde(skip)]
    pub unreadable: Vec<PathBuf>,
    pub projects: Vec<VanishedProject>,
    pub files: Vec<DestroyedFile>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Vanishing {
    FolderGone,
    StoreGone,
    OutOfReach,
    /// A `fp recover` was cut short.
    Unfinished,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VanishedProject {
    pub root: String,
    pub state: Vanishing,
    pub worktree: bool,
    pub anchors: usize,
    /// Of its last step or anchor.
    pub title: Option<String>,
    pub unix_ms: Option<i64>,
    pub bytes: u64,
    /// At the latest. `None` for as long as it is out of reach.
    pub kept_until_ms: Option<i64>,
    pub command: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DestroyedFile {
    pub path: String,
    pub harm: Harm,
    /// `None` if no turn did it.
    pub speedster: Option<String>,
    /// When fp noticed; `None` if it only has now.
    pub unix_ms: Option<i64>,
    pub bytes: u64,
    pub command: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionReport {
    pub path: String,
    /// For `--at`.
    pub number: u64,
    pub unix_ms: i64,
    pub bytes: u64,
    /// `turn`, `person` or `recover`; `None` for the file as it is.
    pub ended_by: Option<&'static str>,
    pub speedster: Option<String>,
    pub harm: Option<Harm>,
}

impl Vanishing {
    pub fn words(self, is_worktree: bool) -> &'static str {
        match self {
            Self::FolderGone if is_worktree => "worktree gone",
            Self::FolderGone => "folder gone",
            Self::StoreGone => "store gone",
            Self::OutOfReach => "out of reach, as on an unplugged drive",
            Self::Unfinished => "recovery unfinished",
        }
    }
}

impl VanishedProject {
    pub(super) fn of(spare: &Spare) -> Self {
        let seen = spare.last_seen().unwrap_or_default();
        let last = seen.at.map(|(_, anchor)| anchor);
        Self {
            root: spare.root().to_string_lossy().into_owned(),
            state: match spare.fate() {
                Fate::Living => Vanishing::Unfinished,
                Fate::OutOfReach => Vanishing::OutOfReach,
                Fate::Gone if spare.root().is_dir() => Vanishing::StoreGone,
                Fate::Gone => Vanishing::FolderGone,
            },
            worktree: seen.origin.is_some_and(|origin| origin.main_work_tree.is_some()),
            anchors: seen.anchors,
            unix_ms: last.as_ref().map(|anchor| anchor.unix_ms),
            title: last.map(|anchor| anchor.label.title),
            bytes: spare.size(),
            kept_until_ms: spare.record.gone_since_ms.map(|since| since + KEPT_DAYS * DAY_MS),
            command: spare.recover_command(),
        }
    }
}

impl Recoverable {
    /// A project that this finds gone is kept for its days from now.
    pub fn find(project: Option<&Project>) -> Result<Self> {
        let mut projects = Vec::new();
        // This project may have been moved here, and its spare learns that from the next write.
        let own = project.and_then(|project| Spare::of(project).ok()?);
        let own = own.filter(|spare| spare.record.rebuilding.is_none()).map(|spare| spare.folder());
        let data = DataFolder::of_user()?;
        let mut spares = data.recoverable()?;
        spares.retain(|spare| Some(spare.folder()) != own);
        for mut spare in spares {
            note_vanished(&mut spare, Told::No).ok();
            projects.push(VanishedProject::of(&spare));
        }
        projects.sort_by_key(|project| std::cmp::Reverse(project.unix_ms));
        let index = project.map(Vault::of).transpose()?.flatten().map(|vault| vault.index());
        let files = project
            .zip(index.transpose()?)
            .map(|(project, it)| destroyed_files(project, &it, Worth::Log));
        Ok(Self { projects, files: files.unwrap_or_default(), unreadable: data.unreadable()? })
    }
}

fn speedster_of(cause: &Cause) -> Option<String> {
    if let Cause::Turn { speedster, .. } = cause { Some(speedster.clone()) } else { None }
}

/// Down to the worth `least`.
pub fn destroyed_files(project: &Project, index: &Index, least: Worth) -> Vec<DestroyedFile> {
    let entries = index.entries.iter().filter(|(_, entry)| entry.worth <= least);
    let destroyed = entries.filter_map(|(path, entry)| {
        let size = size_on_disk(project.root(), path);
        let version = entry.destroyed(size)?;
        let moment = version.end.as_ref().map(|end| &end.moment);
        Some(DestroyedFile {
            path: path.clone(),
            harm: version.harm_at(size)?,
            speedster: moment.and_then(|moment| speedster_of(&moment.cause)),
            unix_ms: moment.map(|moment| moment.unix_ms),
            bytes: version.size,
            command: command_for(project, entry, version, size),
        })
    });
    destroyed.collect()
}

/// The rescue copies, with what has happened to those of `filter` since the last look.
pub(super) fn index_now(
    project: &Project,
    vault: &Vault,
    filter: &PathFilter,
    order: u64,
) -> Result<Index> {
    let (index, cause) = (vault.index()?, turns::cause_of_changes(project));
    let paths: Vec<_> = index.matching(filter).map(|(path, _)| path.clone()).collect();
    Ok(Looker { root: project.root(), vault, cause, order, now_ns: 0 }.foresee(index, &paths))
}

/// By path, and the newest first.
pub fn versions(project: &Project, filter: &PathFilter) -> Result<Vec<VersionReport>> {
    let Some(vault) = Vault::of(project)? else { return Ok(Vec::new()) };
    let report = |version: &Version| {
        let cause = version.end.as_ref().map(|end| &end.moment.cause);
        VersionReport {
            path: version.files[0].path.clone(),
            number: version.look,
            unix_ms: version.unix_ms,
            bytes: version.size,
            ended_by: cause.map(|cause| match cause {
                Cause::Turn { .. } => "turn",
                Cause::Person => "person",
                Cause::Recover => "recover",
            }),
            speedster: cause.and_then(speedster_of),
            harm: version.harm(),
        }
    };
    let index = index_now(project, &vault, filter, 0)?;
    Ok(index
        .matching(filter)
        .flat_map(|(_, entry)| entry.versions.iter().rev())
        .map(report)
        .collect())
}
