//! What a `fp forget` comes to.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::anchor::AnchorId;
use super::history::History;
use super::record::Linkage;
use crate::base::problem::problem;
use crate::model::coverage::{Loan, Loans};
use crate::model::files::{Change, Hash, PathFilter, Snapshot, leaf, path};
use crate::model::objects::Unreadable;

#[derive(Clone, Debug)]
pub enum Forget {
    Anchors(Vec<AnchorId>),
    /// Everything sealed before this time, in milliseconds since the epoch.
    Before(i64),
    OffPath,
    /// These paths, from every anchor.
    Paths(PathFilter),
    All,
}

/// What a [`Forget`] comes to.
#[derive(Debug, Default)]
pub struct Forgotten {
    /// The anchors that go or, for paths, that held them. Oldest first.
    pub anchors: Vec<AnchorId>,
    pub steps: Vec<AnchorId>,
    /// The forgotten paths that are on disk, and so join the safe zone.
    pub made_safe: Vec<String>,
    /// The paths of which rescue copies go.
    pub rescued: Vec<String>,
    /// Other paths under which anchors hold the very same bytes.
    pub copies: Vec<String>,
    /// The anchors and steps that may hold the paths, but cannot be read where they would.
    pub unreadable: Vec<AnchorId>,
    /// The ignored files that a restore has borrowed, and that could no longer be given back.
    pub borrowed: Vec<String>,
    /// One of the paths that is borrowed, with an anchor from which it can be had back first.
    pub way_back: Option<(AnchorId, String)>,
    /// The outermost of the paths that anchors hold, and all their versions.
    pub paths: Vec<String>,
    pub versions: HashSet<Hash>,
}

/// All but `made_safe` and `rescued`, which depend on the disk.
pub fn plan(history: &History, loans: Loans, forget: &Forget, now_ms: i64) -> Result<Forgotten> {
    let mut forgotten = Forgotten::default();
    let indices = match forget {
        Forget::Paths(filter) => holders(history, filter, &mut forgotten)?,
        _ => doomed(history, forget, now_ms)?,
    };
    note_loans(history, loans, forget, &indices, &mut forgotten);
    for record in indices.into_iter().map(|index| &history.records[index]) {
        if record.is_step { &mut forgotten.steps } else { &mut forgotten.anchors }.push(record.id);
    }
    Ok(forgotten)
}

fn note_loans(
    history: &History,
    loans: Loans,
    forget: &Forget,
    doomed: &BTreeSet<usize>,
    forgotten: &mut Forgotten,
) {
    let first_file = |(path, loans): (String, Vec<Loan>)| {
        Some((path, loans.into_iter().find(|loan| leaf(loan.was).is_some())?))
    };
    let mut loans: BTreeMap<_, _> = loans.into_iter().filter_map(first_file).collect();
    if let Forget::Paths(filter) = forget {
        loans.retain(|path, _| filter.matches(path));
    }
    let (mut way_back, drops_anchors) = (None, !matches!(forget, Forget::Paths(_)));
    for index in history.timelines().all().filter(|index| !drops_anchors || !doomed.contains(index))
    {
        let order = history.records[index].order;
        if !loans.values().any(|loan| order < loan.since) {
            continue;
        }
        let files = history.snapshot_at(Some(index)).ok();
        loans.retain(|path, loan| {
            let has_own = files.as_ref().is_some_and(|it| it.covers(path).unwrap_or(false));
            let is_due = order < loan.since && !has_own;
            way_back = way_back.take().or(is_due.then(|| (history.id_at(index), path.clone())));
            !is_due
        });
    }
    forgotten.borrowed = loans.into_keys().collect();
    forgotten.way_back = way_back.filter(|_| !drops_anchors);
}

fn doomed(history: &History, forget: &Forget, now_ms: i64) -> Result<BTreeSet<usize>> {
    let all = 0..history.records.len();
    let timelines = history.timelines();
    let mut doomed: BTreeSet<_> = match forget {
        Forget::All | Forget::Paths(_) => return Ok(all.collect()),
        Forget::Anchors(ids) => {
            ids.iter().map(|id| history.index_of(*id)).collect::<Result<_>>()?
        }
        Forget::Before(time) => {
            let is_older = history.sealed_before(*time, now_ms);
            all.clone().filter(|&index| is_older[index]).collect()
        }
        Forget::OffPath => {
            let is_unknown = |index: &usize| history.records[*index].linkage == Linkage::Unknown;
            if let Some(index) = timelines.path_from(timelines.current()).find(is_unknown) {
                return Err(problem(
                    format!(
                        "{} cannot be read, so the current path is not known.",
                        history.id_at(index)
                    ),
                    "Run `fp check --verify`, or name the anchors to forget.",
                ));
            }
            timelines.all().filter(|&index| !timelines.place(index).on_current_path).collect()
        }
    };
    if history.current.is_some_and(|current| doomed.remove(&current))
        && matches!(forget, Forget::Anchors(_))
    {
        let hint = "Seal a newer anchor or timetravel to another first; `fp forget --all` deletes everything.";
        return Err(problem(
            "The current anchor cannot be forgotten, since the files are on it.",
            hint,
        ));
    }
    let anchors =
        doomed.iter().map(|&index| history.anchor_at(index)).filter(|anchor| !anchor.is_step());
    let turns: HashSet<_> = anchors.filter_map(|anchor| anchor.label.turn).collect();
    let goes_along = |&(step, base): &(usize, Option<usize>)| {
        history.anchor_at(step).label.turn.is_some_and(|turn| turns.contains(&turn))
            || base.is_some_and(|base| {
                doomed.contains(&base)
                    && would_keep_bytes(history, step, base, &doomed).unwrap_or(false)
            })
    };
    let steps: Vec<_> = history.steps().filter(goes_along).map(|(step, _)| step).collect();
    doomed.extend(steps);
    Ok(doomed)
}

/// Whether a later turn's step holds a file that the doomed anchor under it wrote, edited or
/// renamed, in a version that neither the remaining anchor before that nor the one after has.
fn would_keep_bytes(
    history: &History,
    step: usize,
    base: usize,
    doomed: &BTreeSet<usize>,
) -> Result<bool> {
    let records = &history.records;
    let lineage = |index: usize| {
        std::iter::successors(records[index].parent(), |&above| records[above].parent())
    };
    let Some(before) = lineage(base).find(|index| !doomed.contains(index)) else {
        return Ok(true);
    };
    let is_heir = |&index: &usize| {
        !records[index].is_step
            && !doomed.contains(&index)
            && lineage(index).take_while(|above| doomed.contains(above)).any(|above| above == base)
    };
    let [before, base, step, after] =
        [Some(before), Some(base), Some(step), (base..records.len()).find(is_heir)]
            .map(|index| history.snapshot_at(index));
    let (before, base, step, after) = (before?, base?, step?, after?);
    let written = |later: &Snapshot<'_>| -> Result<BTreeMap<String, Hash>> {
        let changes = before.changes_to(later, &PathFilter::default())?.into_iter();
        Ok(changes.filter_map(|change| Some((change.path, leaf(change.after)?.hash))).collect())
    };
    let (in_base, staying) =
        (written(&base)?, written(&after)?.into_values().collect::<HashSet<_>>());
    let doomed_bytes: HashSet<_> = in_base.values().collect();
    Ok(written(&step)?.iter().any(|(path, hash)| {
        !staying.contains(hash) && (in_base.contains_key(path) || doomed_bytes.contains(hash))
    }))
}

/// The files of the anchor at `index`, and whether its meta file could be read too.
pub fn readable_files(history: &History, index: usize) -> Result<(Snapshot<'_>, bool)> {
    let tree = history.read_anchor(index)?.tree;
    Ok(match Snapshot::load(&*history.objects, tree) {
        Ok(files) => (files, true),
        Err(error) if error.is::<Unreadable>() => {
            (Snapshot::without_meta(&*history.objects, tree), false)
        }
        Err(error) => return Err(error),
    })
}

/// The removals that take the selected paths out of an anchor's files.
pub fn removals(
    history: &History,
    files: &Snapshot<'_>,
    filter: &PathFilter,
) -> Result<Vec<Change>> {
    let held = history.snapshot_at(None)?.changes_to(files, filter)?;
    Ok(held.into_iter().map(Change::reversed).collect())
}

fn holders(
    history: &History,
    filter: &PathFilter,
    forgotten: &mut Forgotten,
) -> Result<BTreeSet<usize>> {
    let (mut holders, mut paths, mut hashes) = (BTreeSet::new(), BTreeSet::new(), HashSet::new());
    let mut elsewhere: Vec<(Hash, String)> = Vec::new();
    let look = |index: usize| {
        let held =
            readable_files(history, index).and_then(|(files, _)| removals(history, &files, filter));
        (index, held, history.changes_at(index, &PathFilter::default()).unwrap_or_default())
    };
    // A few at a time, since each may hold a large folder.
    let all: Vec<_> = (0..history.records.len()).collect();
    let looked =
        all.chunks(64).flat_map(|some| some.par_iter().copied().map(look).collect::<Vec<_>>());
    for (index, held, changes) in looked {
        match held {
            Err(error) if error.is::<Unreadable>() => {
                forgotten.unreadable.push(history.id_at(index))
            }
            removals => {
                for removal in removals? {
                    holders.insert(index);
                    hashes.extend(leaf(removal.before).map(|node| node.hash));
                    paths.insert(removal.path);
                }
            }
        }
        let others = changes.into_iter().filter(|change| !filter.matches(&change.path));
        elsewhere.extend(others.filter_map(|change| Some((leaf(change.after)?.hash, change.path))));
    }
    hashes.remove(&Hash::KIND.empty_blob().into());
    let copies: BTreeSet<_> = elsewhere
        .into_iter()
        .filter(|(hash, _)| hashes.contains(hash))
        .map(|(_, path)| path)
        .collect();
    (forgotten.copies, forgotten.versions) = (copies.into_iter().collect(), hashes);

    let outermost =
        paths.iter().filter(|path| !path::ancestors(path).any(|above| paths.contains(above)));
    forgotten.paths = outermost.cloned().collect();
    Ok(holders)
}
