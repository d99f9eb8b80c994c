//! What the turns of a revert or an apply changed, and the part of it that was picked.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::diff::Differ;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::model::diff::hunks::{self, FileHunks, Hunk, Picks};
use crate::model::diff::{Comparison, Diff, FileChange, TurnChanges};
use crate::model::files::{Change, PathFilter, folder, path};
use crate::model::restore::{Direction, Replay};

pub struct ReplayedTurn {
    pub diff: Diff,
    /// Also those that only come or go with their files.
    pub all_folders: Vec<Change>,
}

/// In the order in which they are replayed, whole and each as it happened.
pub fn replayed_turns(differ: Differ<'_>, replay: &Replay) -> Result<Vec<ReplayedTurn>> {
    let history = differ.history;
    let turn = |comparison, id, parts: TurnChanges| {
        let is_of_folder = |it: &&Change| folder(it.before).or(folder(it.after)).is_some();
        let all_folders = parts.own.iter().filter(is_of_folder).cloned().collect();
        ReplayedTurn { diff: differ.diff_of_turn(comparison, id, parts), all_folders }
    };
    let mut turns = Vec::new();
    for pending in &replay.pending {
        turns.push(turn(pending.changes, pending.anchor.id, differ.pending_changes(pending)?));
    }
    for &id in &replay.turns {
        let (index, everything) = (history.index_of(id)?, PathFilter::default());
        let changes = differ.turn_changes(index, &history.anchor_at(index), &everything)?;
        turns.push(turn(Comparison::Turn(id), id, changes));
    }
    if replay.direction == Direction::Apply {
        turns.reverse();
    }
    Ok(turns)
}

/// Cuts `turns` down to `picks`, each of which must be among their hunks.
pub(super) fn keep_picked(
    differ: Differ<'_>,
    replay: &Replay,
    picks: &Picks,
    turns: &mut [ReplayedTurn],
) -> Result<()> {
    let mut unknown: BTreeSet<_> = picks.keys().collect();
    let mut is_picked = |hunk: &Hunk| {
        unknown.remove(&hunk.id);
        picks.contains_key(&hunk.id)
    };
    for ReplayedTurn { diff, all_folders } in turns {
        for file in std::mem::take(&mut diff.files) {
            let contents = differ.contents(diff.comparison, &file)?;
            let file = FileHunks::new(file, contents);
            if file.hunks.iter().filter(|hunk| is_picked(hunk)).count() > 0 {
                diff.files.push(picked_part(differ, file, picks, replay.direction));
            }
        }
        diff.folders.retain(|change| is_picked(&hunks::of_folder(change)));
        let files = diff.files.iter().flat_map(|file| [file.old_path(), &file.path]);
        let picked = files.chain(diff.folders.iter().map(|change| change.path.as_str()));
        let places: HashSet<_> = picked.flat_map(|it| path::ancestors(it).chain([it])).collect();
        all_folders.retain(|change| {
            let comes_or_goes = folder(change.before).and(folder(change.after)).is_none();
            diff.folders.contains(change) || comes_or_goes && places.contains(&*change.path)
        });
    }
    unknown.first().map_or(Ok(()), |id| {
        Err(problem(
            format!("{} has no hunk `{}`.", inert(&replay.subject), inert(id)),
            "`--dry-run --json` lists the hunks with their ids.",
        ))
    })
}

/// A revert's part is as if it had been made last, and an apply's as if it had been made first.
fn picked_part(
    differ: Differ<'_>,
    file: FileHunks,
    picks: &Picks,
    direction: Direction,
) -> FileChange {
    let is_picked = |hunk: &Hunk, line: usize| {
        picks.get(&hunk.id).is_some_and(|lines| lines.as_ref().is_none_or(|it| it.contains(&line)))
    };
    let is_first = |hunk: &Hunk, line| is_picked(hunk, line) == (direction == Direction::Apply);
    let (between, file) = (file.with_only(differ.history, is_first), file.file);
    let ((old_path, before), (path, after)) = match direction {
        Direction::Revert => (between, (file.path, file.after)),
        Direction::Apply => ((file.old_path().to_owned(), file.before), between),
    };
    FileChange { renamed_from: file.renamed_from.filter(|_| old_path != path), path, before, after }
}
