//! What another agent needs to take up the work, as data and as Markdown.

mod markdown;

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport};
use super::notes::{Note, NoteKind};
use super::turns::{OpenTurn, quiet};
use super::{notes, turns};
use crate::base::mask::masked;
use crate::base::problem::problem;
use crate::base::text::{inert, one_line};
use crate::engine::Reader;
use crate::engine::query::Workspace;
use crate::model::anchors::{Anchor, History, Label, SessionFilter, Timelines, gather};
use crate::model::files::PathFilter;
use crate::model::turn::moment_of;

pub const USUAL_LIMIT: usize = 30;

#[derive(Debug)]
pub struct HandoffQuery {
    /// Where the story ends; `None` for the files as they are.
    pub anchor: Option<String>,
    pub task: Option<String>,
    /// The start of a session's id, or `last`.
    pub session: Option<String>,
    /// The most turns to tell of, on the path and again off it. Notes on the path have no limit.
    pub limit: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Handoff {
    pub root: String,
    pub anchor: AnchorReport,
    pub task: Option<String>,
    pub session: Option<String>,
    /// Where git is now or, for an anchor that was named, where it was then.
    pub git: Git,
    /// Oldest first, without what has been closed since.
    pub notes: Vec<PlacedNote>,
    /// Oldest first.
    pub turns: Vec<TurnReport>,
    pub turns_omitted: usize,
    pub abandoned: Vec<Attempt>,
    pub abandoned_omitted: usize,
    /// These two are empty when an anchor was named.
    pub unsealed: Vec<ChangeReport>,
    pub open_turns: Vec<OpenTurn>,
}

#[derive(Debug, Serialize)]
pub struct Git {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub subject: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PlacedNote {
    pub anchor: String,
    #[serde(flatten)]
    pub note: Note,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnReport {
    /// `None` for a turn that sealed no anchor.
    pub id: Option<String>,
    pub title: String,
    pub name: Option<String>,
    pub speedster: String,
    pub session: String,
    pub prompt: Option<String>,
    pub unix_ms: i64,
    /// Whether it is the project's first anchor, whose files are not listed.
    pub first: bool,
    /// `None` if the anchor or its parent is damaged.
    pub files: Option<Vec<ChangeReport>>,
    pub notes: Vec<Note>,
}

/// Turns that were left behind by going back.
#[derive(Debug, Serialize)]
pub struct Attempt {
    pub timeline: u32,
    /// Oldest first.
    pub turns: Vec<TurnReport>,
}

/// A turn before its files are looked up.
struct TurnEntry {
    /// The index of its anchor, or of the one that the files stayed on.
    place: usize,
    is_sealed: bool,
    label: Label,
    unix_ms: i64,
}

impl TurnEntry {
    fn new(place: usize, is_sealed: bool, anchor: Anchor) -> Self {
        Self { place, is_sealed, label: anchor.label, unix_ms: anchor.unix_ms }
    }

    fn report(&self, history: &History, timelines: &Timelines) -> TurnReport {
        let first = self.is_sealed && timelines.parent(self.place).is_none();
        let files = if self.is_sealed && !first {
            history.changes_at(self.place, &PathFilter::default()).ok()
        } else {
            Some(Vec::new())
        };
        let Label { title, name, speedster, session, prompt, .. } = self.label.clone();
        TurnReport {
            id: self.is_sealed.then(|| history.id_at(self.place).to_string()),
            // An older fp may have masked less.
            title: masked(&title),
            name: name.as_deref().map(masked),
            speedster,
            session,
            prompt: prompt.as_deref().map(masked),
            unix_ms: self.unix_ms,
            first,
            files: files.as_deref().map(ChangeReport::list),
            notes: notes::of(&self.label),
        }
    }
}

/// Every turn, oldest first: the anchors, and the turns that left the files as they found them.
fn all_turns(reader: &Reader, timelines: &Timelines, target: usize) -> Vec<TurnEntry> {
    // The target may be a step, and then the steps up to it stand in for anchors.
    let mut indices: HashSet<_> = timelines.all().collect();
    indices.extend(timelines.path_from(Some(target)));
    let sealed = |&index: &usize| TurnEntry::new(index, true, reader.history.anchor_at(index));
    let mut found: Vec<_> = indices.iter().map(sealed).collect();

    let mut known: HashSet<_> = found.iter().filter_map(|turn| turn.label.turn.clone()).collect();
    for (index, base) in reader.history.steps() {
        let step = reader.history.anchor_at(index);
        if step.label.turn.clone().is_some_and(|key| known.insert(key)) {
            found.extend(base.map(|base| TurnEntry::new(base, false, step)));
        }
    }
    for turn in quiet::list(&reader.project) {
        let Some(place) = turn.place(&reader.history) else { continue };
        let quiet::QuietTurn { title, speedster, session, prompt, unix_ms, .. } = turn;
        let label = Label { title, speedster, session, prompt: Some(prompt), ..Label::default() };
        // A turn that sealed its own work left nothing for its hook to seal.
        let there = reader.history.anchor_at(place);
        if moment(&there.label) == Some(unix_ms) && there.label.prompt == label.prompt {
            continue;
        }
        found.push(TurnEntry { place, is_sealed: false, label, unix_ms });
    }
    found.sort_by_key(|turn| {
        (turn.place, !turn.is_sealed, moment(&turn.label).unwrap_or(turn.unix_ms))
    });
    found
}

/// What a quiet turn has for its time; unlike a step's, it holds when the clock is set back.
fn moment(label: &Label) -> Option<i64> {
    label.turn.as_deref().and_then(moment_of)
}

/// What a note is about. To do, blocked and done are states of one item.
fn item(note: &Note) -> (NoteKind, String) {
    let kind = match note.kind {
        NoteKind::Todo | NoteKind::Blocked => NoteKind::Done,
        kind => kind,
    };
    (kind, one_line(&note.text).to_lowercase())
}

/// The notes that still stand: of two with the same text, the later replaces the earlier.
fn standing_notes(history: &History, turns: &[TurnEntry]) -> Vec<PlacedNote> {
    let placed = turns.iter().flat_map(|turn| {
        let anchor = history.id_at(turn.place).to_string();
        let place = move |note| PlacedNote { anchor: anchor.clone(), note };
        notes::of(&turn.label).into_iter().map(place)
    });
    let mut seen = HashSet::new();
    let is_last_word = |placed: &PlacedNote| seen.insert(item(&placed.note));
    let mut standing: Vec<_> = placed.rev().filter(is_last_word).collect();
    standing.reverse();
    standing
}

impl HandoffQuery {
    pub fn run(self, reader: &Reader) -> Result<Handoff> {
        let (project, timelines) = (&reader.project, reader.history.timelines());
        let sessions = SessionFilter::typed(&reader.history, self.session.as_deref())?;
        let id = reader.resolve(self.anchor.as_deref().unwrap_or("@"))?;
        let target = reader.history.index_of(id)?;
        let path: HashSet<_> = timelines.path_from(Some(target)).collect();
        let is_present = self.anchor.is_none();

        let (mut on_path, mut off_path): (Vec<_>, Vec<_>) = all_turns(reader, &timelines, target)
            .into_iter()
            .partition(|turn| path.contains(&turn.place));
        on_path.retain(|turn| is_present || turn.is_sealed || turn.place != target);
        // Any turn may have had the last word on a note of the selected ones.
        let mut standing = standing_notes(&reader.history, &on_path);
        [&mut on_path, &mut off_path]
            .into_iter()
            .for_each(|turns| turns.retain(|turn| self.selects(&sessions, &turn.label)));
        let selected: HashSet<_> = on_path
            .iter()
            .flat_map(|turn| notes::of(&turn.label))
            .map(|note| item(&note))
            .collect();
        standing.retain(|placed| selected.contains(&item(&placed.note)));
        // What followed an earlier anchor was not given up, and is no part of its story.
        let mut later = HashSet::new();
        for index in timelines.all().collect::<Vec<_>>().into_iter().rev() {
            let follows = timelines.place(index).on_current_path
                || timelines.parent(index).is_some_and(|parent| later.contains(&parent));
            later.extend((follows && !path.contains(&index)).then_some(index));
        }
        off_path.retain(|turn| !later.contains(&turn.place));
        if on_path.is_empty() && off_path.is_empty() {
            return Err(self.nothing_fits());
        }

        let omitted = |turns: &[TurnEntry]| turns.len().saturating_sub(self.limit);
        let report = |turn: &TurnEntry| turn.report(&reader.history, &timelines);
        let timeline = |turn: &TurnEntry| timelines.place(turn.place).timeline;
        let attempt = |turns: Vec<&TurnEntry>| Attempt {
            timeline: timeline(turns[0]),
            turns: turns.into_iter().map(report).collect(),
        };
        let head =
            if is_present { project.git_head() } else { reader.history.anchor_at(target).git };
        let unsealed = if is_present {
            Workspace::of(&reader.project, &reader.history)?.unsealed
        } else {
            Vec::new()
        };
        let mut anchor = AnchorReport::at(&reader.history, &timelines, target);
        let mut open_turns = if is_present { turns::in_the_way(project) } else { Vec::new() };
        let texts =
            [&mut anchor.title].into_iter().chain(&mut anchor.name).chain(&mut anchor.prompt);
        let titles = open_turns.iter_mut().flat_map(|turn| &mut turn.title);
        texts.chain(titles).for_each(|text| *text = masked(text));
        Ok(Handoff {
            root: project.root().to_string_lossy().into_owned(),
            anchor,
            git: Git {
                subject: head.commit.as_deref().and_then(project.git_subjects()),
                branch: head.branch,
                commit: head.commit,
            },
            notes: standing,
            turns: on_path[omitted(&on_path)..].iter().map(report).collect(),
            turns_omitted: omitted(&on_path),
            abandoned: (gather(&off_path[omitted(&off_path)..], timeline).into_iter())
                .map(attempt)
                .collect(),
            abandoned_omitted: omitted(&off_path),
            unsealed: ChangeReport::list(&unsealed),
            open_turns,
            task: self.task,
            session: self.session,
        })
    }

    fn selects(&self, sessions: &SessionFilter, label: &Label) -> bool {
        self.task.as_ref().is_none_or(|task| notes::is_under(label, task))
            && sessions.accepts(label)
    }

    fn nothing_fits(&self) -> anyhow::Error {
        let wanted = [("task", &self.task), ("session", &self.session)];
        let named = |(what, id): &(&str, &Option<String>)| {
            Some(format!("the {what} `{}`", inert(id.as_ref()?)))
        };
        let wanted: Vec<_> = wanted.iter().filter_map(named).collect();
        problem(
            format!("No turn belongs to {}.", wanted.join(" and ")),
            "Run `fp log` to see the tasks and sessions.",
        )
    }
}
