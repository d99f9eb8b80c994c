//! What to warn of before a restore. Every front shows these.

use std::cell::LazyCell;

use anyhow::Result;

use crate::app::anchors::{AnchorReport, ChangeReport};
use crate::app::recover::{Losses, command_for};
use crate::app::{turns, wording};
use crate::base::text::{inert, short_sha};
use crate::engine::Reader;
use crate::engine::query::why_uncovered;
use crate::engine::rescue::{Vault, size_on_disk};
use crate::model::anchors::{AnchorId, GitHead, Phase};
use crate::model::files::PathFilter;
use crate::model::rescue::{Cause, End, Version, Worth};
use crate::model::restore::{Direction, Goal, Plan};

pub(super) const STEP_WARNING: &str = "Going to a step makes it an anchor. If its turn was sealed, that begins a new timeline; `fp log --all` shows both.";

const LOCK_FILES: [&str; 6] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "packages.lock.json",
    "go.sum",
    "package.resolved",
];
const LOCK_ENDINGS: [&str; 4] = [".lock", ".lockb", ".lockfile", ".lock.hcl"];
const MIGRATION_FOLDERS: [&str; 4] = ["migrations", "migration", "migrate", "alembic"];

pub(super) fn about(
    reader: &Reader,
    goal: &Goal,
    target: &AnchorReport,
    plan: &Plan,
    changes: &[ChangeReport],
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if matches!(goal, Goal::Travel(_)) && target.phase == Phase::Step {
        warnings.push(STEP_WARNING.to_owned());
    }
    if !changes.is_empty() {
        warnings.extend(git_warning(reader, goal, plan)?);
        warnings.extend(outside_state_warning(changes));
        warnings.extend(plan.outdated.iter().map(|path| {
            format!(
                "{} was too large or not readable at {}, so this is the last version before that.",
                inert(path),
                target.id
            )
        }));
    }
    warnings.extend(destroyed_warning(reader, goal));
    if let Goal::Paths(_, filter) = goal {
        let is_left = |path: &&String| plan.left_alone.iter().any(|left| left.path == **path);
        for path in filter.named().filter(is_left) {
            warnings.extend(why_uncovered(&reader.project, path)?);
        }
    }
    Ok(warnings)
}

/// "main at 3f2a1bc".
fn place(head: &GitHead) -> String {
    let commit = head.commit.as_deref().map_or("no commit", short_sha);
    head.branch
        .as_deref()
        .map_or(commit.to_owned(), |branch| format!("{} at {commit}", inert(branch)))
}

fn git_warning(reader: &Reader, goal: &Goal, plan: &Plan) -> Result<Option<String>> {
    match goal {
        Goal::Travel(id) => {
            let (then, now) = (reader.history.anchor(*id)?.git, reader.project.git_head());
            Ok((then != now && then != GitHead::default() && reader.project.is_git()).then(|| {
                format!(
                    "{id} was sealed on {}, and git is now on {}. Git stays there, so it will show all that differs as changes. To take back only one turn, use `fp revert`.",
                    place(&then),
                    place(&now)
                )
            }))
        }
        Goal::Paths(..) => Ok(None),
        Goal::Replay(replay) => Ok(plan.mixed.first().map(|turn| {
            let fate = match replay.direction {
                Direction::Revert => "taken back",
                Direction::Apply => "applied",
            };
            format!("{} It is {fate} too; git stays where it is.", wording::mixed_turn(*turn))
        })),
    }
}

/// About what the turns that are taken back have destroyed, and no anchor holds.
fn destroyed_warning(reader: &Reader, goal: &Goal) -> Option<String> {
    let (Reader { project, history, .. }, everything) = (reader, PathFilter::default());
    let index = Vault::of(project).ok()??.index().ok()?;
    let (filter, after, turns) = match goal {
        Goal::Travel(id) => (&everything, Some(history.anchor(*id).ok()?.order), Vec::new()),
        Goal::Paths(id, filter) => (filter, Some(history.anchor(*id).ok()?.order), Vec::new()),
        Goal::Replay(replay) if replay.direction == Direction::Apply => return None,
        Goal::Replay(replay) => {
            let key = |id: &AnchorId| history.anchor(*id).ok()?.label.turn;
            (&replay.paths, None, replay.turns.iter().filter_map(key).collect())
        }
    };
    let is_taken_back = |end: &End| {
        let is_later = after.is_some_and(|order| order < end.moment.order);
        end.turn().is_some_and(|key| is_later || turns.iter().any(|turn| turn == key))
    };
    // A turn that is not sealed yet is later than any anchor.
    let is_open = after.is_some() && turns::cause_of_changes(project) != Cause::Person;
    let worth_telling = index.matching(filter).filter(|(_, entry)| entry.worth != Worth::Log);
    let destroyed = worth_telling.filter_map(|(path, entry)| {
        let size = LazyCell::new(|| size_on_disk(project.root(), path));
        let is_lost = |it: &&Version| {
            it.end.as_ref().map_or(is_open, |end| end.harm.is_some() && is_taken_back(end))
        };
        let mut lost = entry.versions.iter().rev().filter(is_lost);
        lost.find_map(|version| {
            Some((path.as_str(), version.harm_at(*size)?, entry, version, *size))
        })
    });
    let destroyed: Vec<_> = destroyed.collect();
    let Losses { words, pronoun, command, .. } =
        Losses::of(project, destroyed.iter().map(|it| (it.0, it.1)))?;
    let command = match destroyed[..] {
        [(_, _, entry, version, size)] => command_for(project, entry, version, size),
        _ => command,
    };
    Some(format!("A turn {words}, and no anchor holds {pronoun}. To get {pronoun} back: {command}"))
}

fn outside_state_warning(changes: &[ChangeReport]) -> Option<String> {
    let steers_outside_state = |change: &&ChangeReport| {
        let path = change.path.to_lowercase();
        let mut parts = path.rsplit('/');
        let name = parts.next().unwrap_or_default();
        LOCK_FILES.contains(&name)
            || LOCK_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || parts.any(|folder| MIGRATION_FOLDERS.contains(&folder))
    };
    let change = changes.iter().find(steers_outside_state)?;
    Some(format!(
        "{} changes, but installed dependencies and databases are not restored. Install or migrate again.",
        inert(&change.path)
    ))
}
