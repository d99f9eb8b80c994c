//! The net effect of a series of changes, without what others did between them.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::patch::{is_binary, lines, runs};
use crate::model::anchors::History;
use crate::model::files::{Change, Kind, Node, folder, leaf, same};

/// `changes` are oldest first; the result is sorted by path.
pub fn of_changes<'a>(
    history: &History,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<Vec<Change>> {
    let mut by_path: BTreeMap<(&str, bool), Vec<[Option<Node>; 2]>> = BTreeMap::new();
    for Change { path, before, after } in changes {
        for (is_leaf, side) in [(false, folder as fn(_) -> _), (true, leaf)] {
            if !same(side(*before), side(*after)) {
                by_path.entry((path, is_leaf)).or_default().push([side(*before), side(*after)]);
            }
        }
    }
    let net = |((path, _), series): ((&str, bool), Vec<_>)| {
        let [before, after] = of_path(history, &series)?;
        Ok((!same(before, after)).then(|| Change { path: path.to_owned(), before, after }))
    };
    by_path.into_par_iter().map(net).filter_map(Result::transpose).collect()
}

/// `changes`, with those of one file made one. Each must begin where the one before it ends.
pub fn in_one(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.dedup_by(|later, earlier| {
        let follows = later.path == earlier.path && later.before == earlier.after;
        if follows {
            earlier.after = later.after;
        }
        follows
    });
    changes.retain(|change| !same(change.before, change.after));
    changes
}

fn of_path(history: &History, series: &[[Option<Node>; 2]]) -> Result<[Option<Node>; 2]> {
    let content =
        |node: Option<Node>| node.map(|it| (it.kind, (!it.is_folder()).then_some(it.hash)));
    let is_text = |node: Option<Node>| match node {
        Some(Node { kind: Kind::File, hash, .. }) => anyhow::Ok(!is_binary(&history.bytes(hash)?)),
        _ => Ok(false),
    };
    // Each stretch is a run of changes that nobody else came between.
    let mut stretches: Vec<[Option<Node>; 2]> = Vec::new();
    for &[before, after] in series {
        match stretches.last_mut() {
            Some([_, end]) if content(*end) == content(before) => *end = after,
            Some([_, end]) if is_text(*end)? && is_text(before)? => stretches.push([before, after]),
            // What has no lines was replaced as a whole, and the earlier work with it.
            _ => stretches = vec![[before, after]],
        }
    }
    let [mut before, mut after] = [stretches[0][0], stretches[stretches.len() - 1][1]];
    if stretches.len() > 1 {
        let bytes = |node: &Option<Node>| node.map_or(Ok(Vec::new()), |it| history.bytes(it.hash));
        let versions = stretches.as_flattened().iter().map(bytes).collect::<Result<Vec<_>>>()?;
        let [old, new] = without_others(&versions);
        let like = before.or(stretches[0][1].filter(|_| !old.is_empty()));
        before = like.map(|node| Node { hash: history.derive(old), ..node });
        after = after.map(|node| Node { hash: history.derive(new), ..node });
    }
    let keeps_mode =
        |[before, after]: &[Option<Node>; 2]| before.map(|it| it.mode) == after.map(|it| it.mode);
    if let (Some(before), Some(after), true) = (before, &mut after, series.iter().all(keeps_mode)) {
        after.mode = if before.kind == after.kind { before.mode } else { after.mode };
    }
    Ok([before, after])
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    /// It was there from the start, or the series has built on it.
    Given,
    Own,
    Other,
}

/// A line of any version, with the places in the list of edits of those that added and removed it.
struct Line<'a> {
    text: &'a [u8],
    added: usize,
    removed: Option<usize>,
}

/// A text before and after the series. The series made every other one of `versions`, from the
/// second on. Unlike a merge, this cannot conflict: another's edit is left out of both, unless the
/// series changed its lines, and then it is in both.
fn without_others(versions: &[Vec<u8>]) -> [Vec<u8>; 2] {
    let mut edits = vec![Edit::Given];
    let new_line = |text, added| Line { text, added, removed: None };
    let mut weave: Vec<_> = lines(&versions[0]).into_iter().map(|text| new_line(text, 0)).collect();
    for (number, pair) in versions.windows(2).enumerate() {
        let (edit, new) = (if number % 2 == 0 { Edit::Own } else { Edit::Other }, lines(&pair[1]));
        let (mut rest, mut passed) = (std::mem::take(&mut weave).into_iter(), 0);
        for (old_range, new_range) in runs(&pair[0], &pair[1]) {
            edits.push(edit);
            while passed < old_range.end {
                let mut line = rest.next().expect("the weave has every line of the old version");
                passed += usize::from(line.removed.is_none());
                if line.removed.is_none() && passed > old_range.start {
                    line.removed = Some(edits.len() - 1);
                    if (edit, edits[line.added]) == (Edit::Own, Edit::Other) {
                        edits[line.added] = Edit::Given;
                    }
                }
                weave.push(line);
            }
            weave.extend(new[new_range].iter().map(|text| new_line(text, edits.len() - 1)));
        }
        weave.extend(rest);
    }
    [&[Edit::Given][..], &[Edit::Given, Edit::Own]].map(|counted| {
        let counts = |edit: usize| counted.contains(&edits[edit]);
        let is_there = |line: &&Line| counts(line.added) && !line.removed.is_some_and(counts);
        super::patch::joined(weave.iter().filter(is_there).map(|line| line.text))
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::model::fixture::for_all;

    /// Each letter is a line.
    fn net(versions: &[&str]) -> [String; 2] {
        let text = |letters: &&str| letters.bytes().flat_map(|letter| [letter, b'\n']).collect();
        without_others(&versions.iter().map(text).collect::<Vec<_>>())
            .map(|text| String::from_utf8(text).unwrap().replace('\n', ""))
    }

    #[test]
    fn anothers_lines_stay_out_even_where_a_merge_would_conflict() {
        assert_eq!(net(&["o", "oa", "oam", "oamb"]), ["o", "oab"]);
        assert_eq!(net(&["opq", "apq", "ap", "apb"]), ["opq", "apbq"]);
        assert_eq!(net(&["op", "ap", "mp", "mb"]), ["op", "ab"]);
    }

    #[test]
    fn an_edit_that_was_built_on_is_no_work_of_the_series() {
        assert_eq!(net(&["opq", "apq", "apm", "apb"]), ["opm", "apb"]);
    }

    #[test]
    fn with_nobody_in_between_it_is_the_first_version_and_the_last() {
        for_all(vec("[a-d]{0,8}", 2..6), |texts| {
            let doubled: Vec<_> = texts.iter().flat_map(|text| [text.as_str(); 2]).collect();
            let ends = [texts[0].clone(), texts[texts.len() - 1].clone()];
            assert_eq!(net(&doubled[1..doubled.len() - 1]), ends);
        });
    }
}
