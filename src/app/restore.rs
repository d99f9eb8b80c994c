//! Timetravel and revert: the preview, the deed, and what a person should know about either.

use anyhow::Result;
use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport};
use super::chat::ChatReport;
use crate::engine::{GitHead, Goal, LeftAlone, PathFilter, Plan, Reader, Writer};
use crate::text::{inert, short_sha};
use crate::turns::{self, OpenTurn};

const STEP_WARNING: &str = "Going to a step makes it an anchor. If its turn was sealed, that begins a new timeline; `fp log --all` shows both.";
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

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestoreReport {
    /// False for a preview, and for a revert that stopped at a conflict.
    pub applied: bool,
    /// The anchor to go to, or the newest turn to take back.
    pub target: AnchorReport,
    pub changes: Vec<ChangeReport>,
    pub left_alone: Vec<LeftAlone>,
    pub conflicts: Vec<String>,
    pub warnings: Vec<String>,
    /// The speedsters from under which it would pull the files. [`apply`] does not stop for them.
    pub mid_turn: Vec<OpenTurn>,
    /// Whether unsealed changes go into a safety anchor first.
    pub has_unsealed: bool,
    pub safety_anchor: Option<String>,
    /// The anchor that takes it all back, and the command that goes there.
    pub return_to: Option<String>,
    pub return_command: Option<String>,
    /// The anchor that holds a revert's result.
    pub sealed: Option<String>,
    /// The conversation that is taken along.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatReport>,
}

impl RestoreReport {
    pub fn new(reader: &Reader, goal: &Goal, plan: Plan) -> Result<Self> {
        let target = match goal {
            Goal::Travel(id) | Goal::Paths(id, _) => *id,
            Goal::Revert(revert) => revert.turns[0],
        };
        let changes = ChangeReport::list(&plan.changes);
        let mut warnings = Vec::new();
        if matches!(goal, Goal::Travel(_)) && reader.anchor(target)?.is_step() {
            warnings.push(STEP_WARNING.to_owned());
        }
        if !changes.is_empty() {
            warnings.extend(git_warning(reader, goal)?);
            warnings.extend(outside_state_warning(&changes));
            warnings.extend(plan.outdated.iter().map(|path| format!("{} was too large or not readable at {target}, so this is the last version before that.", inert(path))));
        }
        Ok(Self {
            applied: false,
            target: AnchorReport::of(reader, target)?,
            changes,
            left_alone: plan.left_alone,
            conflicts: plan.conflicts,
            warnings,
            mid_turn: turns::in_the_way(reader.project()),
            has_unsealed: plan.has_unsealed,
            safety_anchor: None,
            return_to: None,
            return_command: None,
            sealed: None,
            chat: None,
        })
    }

    /// Whether it is a revert that conflicts stop.
    pub fn is_blocked(&self, goal: &Goal) -> bool {
        matches!(goal, Goal::Revert(revert) if !revert.markers && !self.conflicts.is_empty())
    }

    /// Whether there is nothing to do, and so nothing to ask.
    pub fn is_idle(&self, goal: &Goal) -> bool {
        self.changes.is_empty() && (self.target.current || !matches!(goal, Goal::Travel(_)))
    }

    /// Whether everything that was asked for was, or can be, done.
    pub fn is_complete(&self) -> bool {
        self.conflicts.is_empty() && !self.left_alone.iter().any(|path| path.failed)
    }
}

pub fn preview(reader: &Reader, goal: &Goal) -> Result<RestoreReport> {
    RestoreReport::new(reader, goal, reader.preview(goal)?)
}

pub fn apply(writer: &mut Writer, goal: &Goal) -> Result<RestoreReport> {
    turns::close_others(writer)?;
    let was_step = matches!(goal, Goal::Travel(id) if writer.anchor(*id)?.is_step());
    let outcome = writer.restore(goal, |_| Ok(()))?;
    let mut report = RestoreReport::new(writer, goal, outcome.plan)?;
    report.warnings.extend(was_step.then(|| STEP_WARNING.to_owned()));
    let (start, root) = (writer.project().start(), writer.project().root());
    if !start.is_dir() {
        report.warnings.push(format!(
            "The folder you are in is gone now. Change to {}",
            inert(&root.to_string_lossy())
        ));
    }
    if outcome.origin.is_some() {
        // The files are restored, and that must be reported whatever becomes of this.
        turns::note_restore(writer, report.changes.iter().map(|change| change.path.as_str())).ok();
    }
    let applied = outcome.origin.is_some() || report.conflicts.is_empty();
    let origin = outcome
        .origin
        .filter(|origin| !report.changes.is_empty() || Some(*origin) != writer.current());
    let paths = match goal {
        Goal::Paths(_, filter) => {
            // A file that stood where a folder was needed is part of the way back.
            let displaced = report
                .changes
                .iter()
                .filter(|change| change.status == 'M' && !filter.matches(&change.path));
            let all = filter.paths().iter().chain(displaced.map(|change| &change.path));
            format!(" -- {}", writer.project().as_typed(&PathFilter::new(all.cloned())))
        }
        _ => String::new(),
    };
    Ok(RestoreReport {
        applied,
        has_unsealed: outcome.safety.is_some(),
        safety_anchor: outcome.safety.map(|anchor| anchor.id.to_string()),
        return_to: origin.map(|origin| origin.to_string()),
        return_command: origin.map(|origin| format!("fp timetravel {origin}{paths}")),
        sealed: outcome.sealed.map(|anchor| anchor.id.to_string()),
        ..report
    })
}

/// "main at 3f2a1bc".
fn place(head: &GitHead) -> String {
    let commit = head.commit.as_deref().map_or("no commit", short_sha);
    head.branch
        .as_deref()
        .map_or(commit.to_owned(), |branch| format!("{} at {commit}", inert(branch)))
}

fn git_warning(reader: &Reader, goal: &Goal) -> Result<Option<String>> {
    match goal {
        Goal::Travel(id) => {
            let (then, now) = (reader.anchor(*id)?.git, reader.project().git_head());
            Ok((then != now && then != GitHead::default() && reader.project().is_git()).then(|| {
                format!(
                    "{id} was sealed on {}, and git is now on {}. Git stays there, so it will show all that differs as changes. To take back only one turn, use `fp revert`.",
                    place(&then),
                    place(&now)
                )
            }))
        }
        Goal::Paths(..) => Ok(None),
        Goal::Revert(revert) => {
            for &turn in &revert.turns {
                let Some(parent) = reader.parent(turn)? else { continue };
                let (before, after) = (reader.anchor(parent)?.git, reader.anchor(turn)?.git);
                if before.commit != after.commit {
                    return Ok(Some(format!(
                        "Git's HEAD also moved in {turn}, from {} to {}. Files that this brought in, as a pull does, are taken back too; git stays where it is.",
                        place(&before),
                        place(&after)
                    )));
                }
            }
            Ok(None)
        }
    }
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
