//! An anchor as every view reports it, and sealing one by hand.

use anyhow::{Context as _, Result, bail};
use serde::Serialize;

use super::notes::Note;
use super::writing::{Listener, write};
use super::{notes, turns};
use crate::base::problem::problem;
use crate::base::text::one_line;
use crate::engine::{Project, Writer};
use crate::model::anchors::{
    Anchor, AnchorId, HUMAN, History, Label, Pending, Phase, Timelines, ToolUse, resolve,
};
use crate::model::files::{Change, Kind};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AnchorReport {
    pub id: String,
    pub parent: Option<String>,
    pub title: String,
    pub name: Option<String>,
    pub speedster: String,
    pub session: String,
    pub phase: Phase,
    pub prompt: Option<String>,
    pub notes: Vec<Note>,
    pub tasks: Vec<String>,
    /// For a step, what made it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolUse>,
    pub base: Option<String>,
    pub branch: Option<String>,
    pub unix_ms: i64,
    /// 0 for a step.
    pub timeline: u32,
    pub flashpoint: bool,
    pub current: bool,
    pub on_current_path: bool,
    pub on_current_timeline: bool,
    /// If so, only its id and its place are known.
    pub unreadable: bool,
}

impl AnchorReport {
    pub fn new(history: &History, timelines: &Timelines, index: usize, anchor: Anchor) -> Self {
        let (place, unreadable) = (timelines.place(index), anchor.is_unreadable());
        let label = anchor.label;
        Self {
            id: anchor.id.to_string(),
            parent: timelines.parent(index).map(|parent| history.id_at(parent).to_string()),
            notes: notes::of(&label),
            tasks: notes::tasks(&label),
            tools: ToolUse::recorded_in(&label),
            title: label.title,
            name: label.name,
            speedster: label.speedster,
            session: label.session,
            phase: label.phase,
            prompt: label.prompt,
            base: anchor.git.commit,
            branch: anchor.git.branch,
            unix_ms: anchor.unix_ms,
            timeline: place.timeline,
            flashpoint: place.flashpoint,
            current: timelines.current() == Some(index),
            on_current_path: place.on_current_path,
            on_current_timeline: place.on_current_timeline,
            unreadable,
        }
    }

    pub fn at(history: &History, timelines: &Timelines, index: usize) -> Self {
        Self::new(history, timelines, index, history.anchor_at(index))
    }

    pub fn of(history: &History, id: AnchorId) -> Result<Self> {
        Ok(Self::at(history, &history.timelines(), history.index_of(id)?))
    }

    /// One of `all` the anchors that are about to be sealed on top of the current one.
    pub(super) fn pending(history: &History, it: &Pending, all: &[Pending]) -> Result<Self> {
        let under = history.index_of(history.current().context("There is no current anchor")?)?;
        Ok(Self {
            parent: Some(it.base.to_string()),
            flashpoint: false,
            current: all.first().is_some_and(|newest| newest.changes == it.changes),
            ..Self::new(history, &history.timelines(), under, it.anchor.clone())
        })
    }
}

/// One turn or a session's, as they were named.
pub enum TypedTurns {
    Anchor(String),
    Session(String),
}

impl TypedTurns {
    pub fn either(anchor: Option<String>, session: Option<String>) -> Result<Self> {
        match (anchor, session) {
            (Some(anchor), None) => Ok(Self::Anchor(anchor)),
            (None, Some(session)) => Ok(Self::Session(session)),
            _ => bail!("Pass either `anchor` or `session`."),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ChangeReport {
    /// `A`, `M` or `D`.
    pub status: char,
    pub path: String,
    pub kind: Kind,
}

impl ChangeReport {
    /// The changes that a person needs to see, sorted by path.
    pub fn list(changes: &[Change]) -> Vec<Self> {
        let report = |change: &Change| Self {
            status: change.status(),
            path: change.path.clone(),
            kind: change.kind(),
        };
        let mut reports: Vec<_> =
            changes.iter().filter(|change| change.is_worth_listing()).map(report).collect();
        reports.sort_by(|a, b| a.path.cmp(&b.path));
        reports
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub added: usize,
    pub modified: usize,
    pub deleted: usize,
}

impl Counts {
    pub fn of(changes: &[ChangeReport]) -> Self {
        let with = |status| changes.iter().filter(|change| change.status == status).count();
        Self { added: with('A'), modified: with('M'), deleted: with('D') }
    }
}

#[derive(Debug, Serialize)]
pub struct SealReport {
    /// Whether a new anchor was added.
    pub sealed: bool,
    /// The new anchor or, with nothing changed, the current one.
    pub anchor: AnchorReport,
    pub changes: Counts,
}

/// Seals the files. With nothing changed, the title names the current anchor instead, and the
/// label's further trailers are added to it.
pub fn seal(project: &Project, label: Label, listener: &mut dyn Listener) -> Result<SealReport> {
    write(project, listener, |writer| seal_under(writer, label))
}

fn seal_under(writer: &mut Writer, label: Label) -> Result<SealReport> {
    let claimed = turns::claim(&writer.project, label.clone());
    let is_human = claimed.speedster == HUMAN;
    let before = writer.history.current();
    turns::seal_steps_so_far(writer, &claimed)?;
    let has_own = writer.seal(claimed)?.is_some();
    let id = writer.history.current().ok_or_else(|| writer.project.no_anchors())?;
    let (sealed, mut changes) = (before != Some(id), Counts::default());
    if sealed {
        // The anchor is whole even if its parent is too damaged to compare with.
        changes = Counts::of(&ChangeReport::list(
            &writer
                .history
                .changes_at(writer.history.index_of(id)?, &Default::default())
                .unwrap_or_default(),
        ));
    }
    if !has_own {
        // Speedsters seal as a matter of routine, which must not cost the person a name.
        let name = one_line(&label.title);
        let is_free = writer.history.anchor(id)?.label.name.is_none()
            && resolve::named(&writer.history, &name).is_empty();
        let name = Some(name).filter(|name| !name.is_empty() && (is_human || is_free));
        if let Some(name) = &name {
            if ["@", "latest"].contains(&name.as_str()) {
                return Err(problem(
                    format!("`{name}` already means something, so it cannot be a name."),
                    "Choose another with `-m`.",
                ));
            }
            // A name moves, so that it always leads to one anchor.
            for holder in
                resolve::named(&writer.history, name).into_iter().filter(|holder| *holder != id)
            {
                writer.editor().relabel(holder, |holder| holder.name = None)?;
            }
        }
        writer.editor().relabel(id, |present| {
            present.name = name.or(present.name.take());
            notes::attach(present, label.extra);
        })?;
    }
    Ok(SealReport { sealed, anchor: AnchorReport::of(&writer.history, id)?, changes })
}
