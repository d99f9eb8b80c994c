//! Which anchor the files were on at some time. Each anchor says when they came to it by a seal, and
//! a record of moves says when they did by a timetravel.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::anchor::AnchorId;
use super::history::History;
use super::pending::Pending;
use crate::base::problem::problem;

const MOST_MOVES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Move {
    unix_ms: i64,
    /// Its place among the anchors, whatever the clock does.
    next_order: u64,
    from: Option<AnchorId>,
    to: AnchorId,
}

/// The latest changes of the current anchor that were no seal, oldest first.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moves(Vec<Move>);

impl Moves {
    /// Notes that the files are going from the current anchor to the one at `index`.
    pub fn add(&mut self, history: &History, index: usize, unix_ms: i64) {
        let (from, to) = (history.current(), history.id_at(index));
        self.0.push(Move { unix_ms, next_order: history.next_order, from, to });
        self.0.drain(..self.0.len().saturating_sub(MOST_MOVES));
    }

    /// Puts its nearest ancestor that stays in the place of each anchor that is about to go.
    pub fn pass_over(&mut self, history: &History, is_doomed: impl Fn(usize) -> bool) {
        let heir = |id| {
            let mut line =
                std::iter::successors(history.position(id), |&at| history.records[at].parent());
            line.find(|&index| !is_doomed(index)).map(|index| history.id_at(index))
        };
        let kept = |it: &Move| Some(Move { from: it.from.and_then(heir), to: heir(it.to)?, ..*it });
        self.0 = self.0.iter().filter_map(kept).collect();
    }
}

/// The files' coming to an anchor. Pending anchors have the indices that they will get.
struct Arrival {
    /// `None` for an anchor that cannot be read.
    unix_ms: Option<i64>,
    from: Option<usize>,
    to: usize,
}

/// In the order in which they happened.
fn arrivals(history: &History, pending: &[Pending], moves: &Moves) -> Vec<Arrival> {
    let births = history.records.par_iter().enumerate().filter(|(_, record)| !record.is_step);
    let births = births.filter_map(|(to, record)| {
        // A step that a timetravel made an anchor keeps its old time; the files came with the move.
        let next_move = moves.0.iter().find(|it| it.next_order == record.order + 1);
        next_move.is_none_or(|it| it.to != record.id || it.from == Some(record.id)).then(|| {
            let unix_ms = history.read_anchor(to).ok().map(|anchor| anchor.unix_ms);
            (record.order, Arrival { unix_ms, from: record.parent(), to })
        })
    });
    let travels = moves.0.iter().filter_map(|it| {
        let (from, to) = (it.from.and_then(|id| history.position(id)), history.position(it.to)?);
        Some((it.next_order, Arrival { unix_ms: Some(it.unix_ms), from, to }))
    });
    // The sort is stable, so a move stays ahead of the anchor that was next.
    let mut past: Vec<_> = travels.chain(births.collect::<Vec<_>>()).collect();
    past.sort_by_key(|(order, _)| *order);
    let mut from = history.current;
    let to_come = (history.records.len()..).zip(pending.iter().rev()).map(|(to, it)| Arrival {
        unix_ms: Some(it.anchor.unix_ms),
        from: from.replace(to),
        to,
    });
    past.into_iter().map(|(_, arrival)| arrival).chain(to_come).collect()
}

/// The index of the anchor that the files were on at `unix_ms`, once `pending` are sealed. `None`
/// before the first.
pub(super) fn anchor_at_time(
    history: &History,
    pending: &[Pending],
    moves: &Moves,
    unix_ms: i64,
    now_ms: i64,
) -> Result<Option<usize>> {
    let current = pending.len().checked_sub(1).map(|last| history.records.len() + last);
    let current = current.or(history.current);
    if unix_ms >= now_ms {
        return Ok(current);
    }
    let arrivals = arrivals(history, pending, moves);
    // As in `History::sealed_before`, nothing that follows a later arrival counts as earlier, and a
    // time in the future says nothing.
    let is_later = |time: &i64| (unix_ms + 1..=now_ms).contains(time);
    let count = arrivals.iter().take_while(|it| !it.unix_ms.as_ref().is_some_and(is_later)).count();
    let Some(last) =
        arrivals[..count].iter().rfind(|it| it.unix_ms.is_none_or(|time| time <= unix_ms))
    else {
        return Ok(None);
    };
    let since_ms = last.unix_ms.ok_or_else(|| {
        problem(
            format!(
                "The anchor {} may be from that time, but cannot be read.",
                history.id_at(last.to)
            ),
            "Name an anchor by its id. `fp check --verify` says more about the damage.",
        )
    })?;
    // If the files next left from another anchor, a move is not on record. Halfway is the best guess.
    let next = arrivals.get(count);
    let until_ms = next.and_then(|next| next.unix_ms).unwrap_or(now_ms);
    let left_from = next.map_or(current, |next| next.from);
    Ok(left_from.filter(|_| until_ms - unix_ms < unix_ms - since_ms).or(Some(last.to)))
}
