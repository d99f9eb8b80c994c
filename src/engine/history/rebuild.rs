//! Making the list of anchors from the commits. Only what has been forgotten is left out: a commit
//! that cannot be read keeps its place until it can.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::load::CachedList;
use super::tombstones::{Tombstones, made_up_id};
use crate::engine::store::{Backend, Damaged, Objects, Operation, StoreDir};
use crate::model::anchors::{History, Linkage, Record};
use crate::model::files::Hash;
use crate::model::{ObjectSource as _, Unreadable};

pub struct Sources<'a> {
    pub operation: &'a Operation,
    /// Whether that is only a note of an operation which is damaged, or not fp's.
    pub is_lost: bool,
    /// A list from some earlier time. It speaks for the commits that it has.
    pub cached: Option<CachedList<'a>>,
    pub strays: &'a [Hash],
}

/// One commit of an anchor, which has several once it has been rewritten.
#[derive(Clone, Copy)]
struct Version {
    record: Record,
    parent: Option<Hash>,
    /// Whether only a search of the whole store found it.
    is_unnamed: bool,
}

struct Versions<'a> {
    objects: &'a Objects,
    cached: HashMap<Hash, Version>,
    found: HashMap<Hash, Version>,
    unreadable: HashSet<Hash>,
}

impl Versions<'_> {
    /// Finds these commits and their ancestors.
    fn follow(&mut self, mut pending: Vec<Hash>, is_unnamed: bool) {
        while let Some(commit) = pending.pop() {
            if self.found.contains_key(&commit) || self.unreadable.contains(&commit) {
                continue;
            }
            let read = || {
                let (anchor, parent) = self.objects.read_commit(commit)?;
                anyhow::Ok(Version {
                    record: Record::new(&anchor, commit, None),
                    parent,
                    is_unnamed,
                })
            };
            match self.cached.get(&commit).copied().map_or_else(read, Ok) {
                Ok(version) => {
                    pending.extend(version.parent);
                    self.found.insert(commit, version);
                }
                Err(error) if error.is::<Unreadable>() => _ = self.unreadable.insert(commit),
                // A stray jj command made it.
                Err(_) => {}
            }
        }
    }
}

pub fn rebuild(store: &StoreDir, objects: &Arc<Objects>, sources: &Sources<'_>) -> Result<History> {
    let Sources { operation, is_lost, cached, strays } = sources;
    let listed = cached.as_ref().map_or(&[][..], |cached| &cached.records);
    let as_cached = |record: &Record| {
        let parent = record.parent().map(|parent| listed[parent].commit);
        (record.commit, Version { record: *record, parent, is_unnamed: false })
    };
    let mut versions = Versions {
        objects,
        cached: listed.iter().filter(|it| it.linkage != Linkage::Unknown).map(as_cached).collect(),
        found: HashMap::new(),
        unreadable: HashSet::new(),
    };
    let mut named = [&operation.heads, *strays].concat();
    if *is_lost {
        named.extend(listed.iter().map(|record| record.commit));
        named.extend(Backend::kept_commits(store)?);
    }
    versions.follow(named.clone(), false);
    // What lies beyond an unreadable commit can only be found by searching.
    if *is_lost || !versions.unreadable.is_empty() {
        versions.follow(objects.all_commits()?, true);
    }

    let tombstones = match Tombstones::load(store) {
        Err(error) if error.is::<Damaged>() => {
            let listed_up_to = cached.as_ref().map_or(0, |cached| cached.next_order);
            let listed: HashSet<_> = listed.iter().map(|record| record.id).collect();
            let records = versions.found.values().map(|version| version.record);
            let dropped = records.filter(|it| it.order < listed_up_to && !listed.contains(&it.id));
            Tombstones(dropped.map(|record| record.id).collect())
        }
        tombstones => tombstones?,
    };
    let mut history =
        assemble(History::empty(objects.clone()), &versions, &named, &tombstones, operation);
    // Each anchor came with an operation, so their number bounds the orders that cannot be seen.
    let has_unseen = !versions.unreadable.is_empty() || !tombstones.0.is_empty();
    let bounds = [
        cached.as_ref().map_or(0, |cached| cached.next_order),
        if has_unseen { operation.sequence } else { 0 },
    ];
    history.next_order = bounds.into_iter().fold(history.next_order, u64::max);
    Ok(history)
}

/// The newest version of each anchor that is not forgotten, and a stand-in for each unreadable
/// commit that one of them or `named` leads to. In order of birth, as far as that is known.
fn choose(versions: &Versions<'_>, named: &[Hash], tombstones: &Tombstones) -> Vec<Version> {
    let mut chosen: Vec<_> = versions.found.values().copied().collect();
    let forgotten = chosen.iter().filter(|it| tombstones.has(it.record.id, it.record.commit));
    let forgotten: HashSet<_> = forgotten.map(|version| version.record.id).collect();
    chosen.retain(|version| !forgotten.contains(&version.record.id));
    chosen.sort_by_key(|it| {
        (it.record.id, Reverse(it.record.revision), it.is_unnamed, it.record.commit)
    });
    chosen.dedup_by_key(|version| version.record.id);

    let unknown: BTreeSet<_> = (chosen.iter().filter_map(|version| version.parent))
        .chain(named.iter().copied())
        .filter(|commit| versions.unreadable.contains(commit))
        .collect();
    let stand_in = |commit: Hash| Record {
        id: made_up_id(commit),
        commit,
        parent: None,
        is_step: false,
        checksums: Default::default(),
        order: u64::MAX,
        revision: 0,
        linkage: Linkage::Unknown,
    };
    let stand_ins =
        unknown.into_iter().map(stand_in).filter(|it| !tombstones.has(it.id, it.commit));
    chosen.extend(stand_ins.map(|record| Version { record, parent: None, is_unnamed: false }));
    chosen.sort_by_key(|version| version.record.order);
    chosen
}

fn assemble(
    mut history: History,
    versions: &Versions<'_>,
    named: &[Hash],
    tombstones: &Tombstones,
    operation: &Operation,
) -> History {
    let chosen = choose(versions, named, tombstones);
    let by_id: HashMap<_, _> = chosen.iter().map(|version| (version.record.id, version)).collect();
    // The anchor that a commit is a version of or, if that is forgotten, its nearest ancestor.
    let successor_of = |commit: Option<Hash>| {
        let lineage = std::iter::successors(commit, |commit| versions.found.get(commit)?.parent);
        let id_of =
            |commit| versions.found.get(&commit).map_or(made_up_id(commit), |it| it.record.id);
        lineage.take(versions.found.len() + 1).find_map(|commit| by_id.get(&id_of(commit)).copied())
    };

    let mut newest_anchor = None;
    let (mut places, mut met) = (HashMap::new(), HashSet::new());
    for version in &chosen {
        // Whatever the orders say, a parent comes before its child.
        let lineage = std::iter::successors(Some(version), |version| successor_of(version.parent));
        let waiting: Vec<_> = lineage.take_while(|version| met.insert(version.record.id)).collect();
        for &Version { mut record, parent, .. } in waiting.into_iter().rev() {
            let mut place = successor_of(parent).and_then(|it| places.get(&it.record.id).copied());
            if record.linkage == Linkage::Unknown {
                (place, record.order) = (newest_anchor, history.next_order);
            } else if place.map(|place: usize| history.records[place].commit) != parent {
                record.linkage = Linkage::Stranded;
            }
            record.parent = place.map(|place| place as u32);
            places.insert(record.id, history.records.len());
            if !record.is_step {
                newest_anchor = Some(history.records.len());
            }
            history.next_order = history.next_order.max(record.order + 1);
            history.records.push(record);
        }
    }
    let place_of = |commit| successor_of(commit).map(|version| places[&version.record.id]);
    history.current = place_of(operation.current).or(newest_anchor);
    history.heading = place_of(operation.latest);
    history
}
