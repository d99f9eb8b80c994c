//! Under which anchor each step is shown.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use crate::model::anchors::History;

pub struct OwnedStep {
    pub index: usize,
    /// Whether its turn has sealed no anchor, so that it shows on the one where it was taken.
    pub is_loose: bool,
}

/// By the index of that anchor, newest first.
pub fn by_owner(history: &History) -> HashMap<usize, Vec<OwnedStep>> {
    // A turn's anchor is born after its steps.
    let oldest = history.steps().next().map_or(usize::MAX, |(index, _)| index);
    let turn_of = |index| Some((index, history.anchor_at(index).label.turn?));
    let turns: HashMap<_, _> =
        (oldest..history.records.len()).into_par_iter().filter_map(turn_of).collect();
    let sealed = turns.iter().filter(|(index, _)| !history.records[**index].is_step);
    let sealed: BTreeSet<_> = sealed.map(|(index, turn)| (turn, *index)).collect();
    let mut owned: HashMap<_, Vec<_>> = HashMap::new();
    for (index, base) in history.steps().rev() {
        // A turn can seal several anchors, and a step belongs to the next.
        let next_of = |turn| sealed.range((turn, index)..).next().filter(|(key, _)| *key == turn);
        let anchor = turns.get(&index).and_then(next_of).map(|(_, anchor)| *anchor);
        if let Some(owner) = anchor.or(base) {
            owned.entry(owner).or_default().push(OwnedStep { index, is_loose: anchor.is_none() });
        }
    }
    owned
}
