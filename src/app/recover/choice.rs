//! Which version of a typed path to bring back, from the rescue copies or from an anchor.

use std::collections::HashSet;

use anyhow::Result;

use crate::app::turns;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::Reader;
use crate::engine::rescue::size_on_disk;
use crate::engine::worktree::Scanner;
use crate::model::anchors::{AnchorId, HUMAN};
use crate::model::diff::Comparison;
use crate::model::files::{Change, PathFilter, leaf, path};
use crate::model::rescue::{Cause, Choice, Index, Version, Worth};
use crate::model::scan::Limits;

/// Beyond this many, the typed path is restored as a whole, since a long filter is slow.
const MOST_NAMED: usize = 1000;

#[derive(Default)]
pub(super) struct Chosen<'a> {
    pub rescued: Vec<&'a Version>,
    pub covered: Option<(AnchorId, PathFilter)>,
}

/// The last change to covered files.
struct LastChange {
    order: u64,
    before: AnchorId,
    paths: PathFilter,
}

pub(super) fn choose<'a>(
    reader: &Reader,
    index: &'a Index,
    filter: &'a PathFilter,
    at: Option<&str>,
) -> Result<Chosen<'a>> {
    let size_of = |path: &str| size_on_disk(reader.project.root(), path);
    let chosen = match at {
        Some(at) => choose_at(reader, index, filter, at)?,
        None if filter.paths() == [""] => {
            let entries = index.entries.iter().filter(|(_, entry)| entry.worth != Worth::Log);
            let rescued =
                entries.filter_map(|(path, entry)| entry.safe_to_bring_back(size_of(path)));
            // What the person has deleted comes back only if no turn has destroyed anything.
            let (by_turns, others): (Vec<_>, Vec<_>) =
                rescued.partition(|it| it.was_destroyed_by_a_turn());
            let rescued = if by_turns.is_empty() { others } else { by_turns };
            let is_emptied = !Scanner::new(&reader.project)?.has_files(Limits::PROJECT)?;
            let covered = is_emptied.then(|| last_change(reader, filter)).transpose()?.flatten();
            return Ok(Chosen { rescued, covered: covered.map(|it| (it.before, it.paths)) });
        }
        None => {
            let (mut last, destroyed) = index.before_last_change(filter, size_of);
            let order =
                last.first().map(|it| it.end.as_ref().map_or(u64::MAX, |end| end.moment.order));
            let covered = last_change(reader, filter)?.filter(|it| Some(it.order) >= order);
            if covered.as_ref().is_some_and(|covered| Some(covered.order) > order) {
                last.retain(|it| {
                    it.harm().is_some() && it.harm_at(size_of(&it.files[0].path)).is_some()
                });
            }
            Chosen {
                rescued: [last, destroyed].concat(),
                covered: covered.map(|it| (it.before, it.paths)),
            }
        }
    };
    if chosen.rescued.is_empty() && chosen.covered.is_none() {
        return Err(nothing_of(reader, index, filter));
    }
    Ok(chosen)
}

fn choose_at<'a>(
    reader: &Reader,
    index: &'a Index,
    filter: &'a PathFilter,
    at: &str,
) -> Result<Chosen<'a>> {
    let anchor = || reader.history.anchor(reader.resolve(at)?);
    let (choice, covered) = match at.parse() {
        Ok(look) if look > index.looks => return Ok(Chosen::default()),
        Ok(look) => (Choice::Look(look), None),
        Err(_) => {
            let anchor = anchor()?;
            let is_held = !reader.history.snapshot(anchor.id)?.as_additions(filter)?.is_empty();
            (Choice::Anchor(anchor.order), is_held.then(|| (anchor.id, filter.clone())))
        }
    };
    Ok(Chosen {
        rescued: index.matching(filter).filter_map(|(_, entry)| entry.at(choice)).collect(),
        covered,
    })
}

/// By a turn or, if it deleted something, by anyone. What it only added is not counted.
fn last_change(reader: &Reader, filter: &PathFilter) -> Result<Option<LastChange>> {
    let (history, timelines) = (&reader.history, reader.history.timelines());
    let Some(current) = history.current() else { return Ok(None) };
    let lost = |mut changes: Vec<Change>, is_turn: bool| {
        changes.retain(|it| it.after.is_none() || is_turn && leaf(it.before).is_some());
        let paths: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let outermost = paths.iter().filter(|it| !paths.contains(path::split(it).0));
        let mut outermost: Vec<_> = outermost.map(|path| path.to_string()).collect();
        outermost.sort();
        match outermost.len() {
            0 => None,
            1..=MOST_NAMED => Some(PathFilter::new(outermost)),
            _ => Some(filter.clone()),
        }
    };
    let is_mid_turn = turns::cause_of_changes(&reader.project) != Cause::Person;
    if let Some(paths) = lost(reader.differ().changes(Comparison::Unsealed, filter)?, is_mid_turn) {
        return Ok(Some(LastChange { order: history.next_order, before: current, paths }));
    }
    for index in timelines.path_from(timelines.current()) {
        let (Some(parent), anchor) = (history.records[index].parent(), history.anchor_at(index))
        else {
            break;
        };
        if let Some(paths) =
            lost(history.changes_at(index, filter)?, anchor.label.speedster != HUMAN)
        {
            return Ok(Some(LastChange {
                order: anchor.order,
                before: history.id_at(parent),
                paths,
            }));
        }
    }
    Ok(None)
}

fn nothing_of(reader: &Reader, index: &Index, filter: &PathFilter) -> anyhow::Error {
    let typed = reader.project.as_typed(filter);
    let left_out = index.left_out.iter().find(|(path, _)| {
        filter.matches(path) || filter.named().any(|named| path::is_within(named, path))
    });
    let hint = match left_out {
        Some((path, (why, _))) => format!("{} got no rescue copy: {}.", inert(path), why.reason()),
        None if index.matching(filter).next().is_some() => {
            format!("To see the versions that it has: fp recover --list {typed}")
        }
        None => "`fp recover` lists what can be had back.".to_owned(),
    };
    problem(format!("fp has no such earlier version of {typed}"), hint)
}
