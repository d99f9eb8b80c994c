//! Deleting history on request: the one exception to "never lost".

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;

use anyhow::Result;

use super::gc::Upkeep;
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::history::{Linkage, Tombstones};
use crate::engine::project::Project;
use crate::engine::reader::Reader;
use crate::engine::store::{PruneMode, Unreadable, state_files};
use crate::engine::worktree::SafeFiles;
use crate::engine::writer::Writer;
use crate::model::coverage::{Checker, Loan, Rules, patterns};
use crate::model::{
    Anchor, AnchorId, Change, Hash, Kind, PathFilter, Snapshot, Uncovered, leaf, path,
};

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
    /// Other paths under which anchors hold the very same bytes.
    pub copies: Vec<String>,
    /// The anchors and steps that may hold the paths, but cannot be read where they would.
    pub unreadable: Vec<AnchorId>,
    /// The ignored files that a restore has borrowed, and that could no longer be given back.
    pub borrowed: Vec<String>,
    /// The versions of the paths.
    versions: HashSet<Hash>,
}

impl Reader {
    pub fn preview_forget(&self, forget: &Forget) -> Result<Forgotten> {
        let mut forgotten = Forgotten::default();
        let indices = match forget {
            Forget::Paths(filter) => self.holders(filter, &mut forgotten)?,
            _ => self.doomed(forget)?,
        };
        forgotten.borrowed = self.loans_ended(forget, &indices)?;
        for record in indices.into_iter().map(|index| &self.history.records[index]) {
            if record.is_step { &mut forgotten.steps } else { &mut forgotten.anchors }
                .push(record.id);
        }
        Ok(forgotten)
    }

    /// To forget a path is no reason to lose one's own file, so that is refused if it can be had back.
    fn loans_ended(&self, forget: &Forget, doomed: &BTreeSet<usize>) -> Result<Vec<String>> {
        let first_file = |(path, loans): (String, Vec<Loan>)| {
            Some((path, loans.into_iter().find(|loan| leaf(loan.was).is_some())?))
        };
        let mut loans: BTreeMap<_, _> =
            self.overrides()?.borrowed.into_iter().filter_map(first_file).collect();
        if let Forget::Paths(filter) = forget {
            loans.retain(|path, _| filter.matches(path));
        }
        let (mut way_back, drops_anchors) = (None, !matches!(forget, Forget::Paths(_)));
        for index in
            self.timelines().all().filter(|index| !drops_anchors || !doomed.contains(index))
        {
            let order = self.history.records[index].order;
            if !loans.values().any(|loan| order < loan.since) {
                continue;
            }
            let files = self.snapshot_at(Some(index)).ok();
            loans.retain(|path, loan| {
                let has_own = files.as_ref().is_some_and(|it| it.covers(path).unwrap_or(false));
                let is_due = order < loan.since && !has_own;
                way_back = way_back.take().or(is_due.then(|| (index, path.clone())));
                !is_due
            });
        }
        match way_back.filter(|_| !drops_anchors) {
            None => Ok(loans.into_keys().collect()),
            Some((index, path)) => Err(problem(
                format!("Your own {path} is only in the store, since a restore has borrowed it."),
                format!(
                    "Get it back first: fp timetravel {} {}",
                    self.id_at(index),
                    self.project.as_arguments(&PathFilter::new([path]))
                ),
            )),
        }
    }

    fn doomed(&self, forget: &Forget) -> Result<BTreeSet<usize>> {
        let all = 0..self.history.records.len();
        let timelines = self.timelines();
        let mut doomed: BTreeSet<_> = match forget {
            Forget::All | Forget::Paths(_) => return Ok(all.collect()),
            Forget::Anchors(ids) => {
                ids.iter().map(|id| self.index_of(*id)).collect::<Result<_>>()?
            }
            Forget::Before(time) => {
                let is_older = self.sealed_before(*time);
                all.clone().filter(|&index| is_older[index]).collect()
            }
            Forget::OffPath => {
                let is_unknown =
                    |index: &usize| self.history.records[*index].linkage == Linkage::Unknown;
                if let Some(index) = timelines.path_from(timelines.current()).find(is_unknown) {
                    return Err(problem(
                        format!(
                            "{} cannot be read, so the current path is not known.",
                            self.id_at(index)
                        ),
                        "Run `fp check --verify`, or name the anchors to forget.",
                    ));
                }
                timelines.all().filter(|&index| !timelines.place(index).on_current_path).collect()
            }
        };
        if self.history.current.is_some_and(|current| doomed.remove(&current))
            && matches!(forget, Forget::Anchors(_))
        {
            let hint = "Seal a newer anchor or timetravel to another first; `fp forget --all` deletes everything.";
            return Err(problem(
                "The current anchor cannot be forgotten, since the files are on it.",
                hint,
            ));
        }
        let anchors =
            doomed.iter().map(|&index| self.anchor_at(index)).filter(|anchor| !anchor.is_step());
        let turns: HashSet<_> = anchors.filter_map(|anchor| anchor.label.turn).collect();
        let goes_along = |&(step, base): &(usize, Option<usize>)| {
            self.anchor_at(step).label.turn.is_some_and(|turn| turns.contains(&turn))
                || base.is_some_and(|base| {
                    doomed.contains(&base)
                        && self.would_keep_bytes(step, base, &doomed).unwrap_or(false)
                })
        };
        let steps: Vec<_> = self.steps().filter(goes_along).map(|(step, _)| step).collect();
        doomed.extend(steps);
        Ok(doomed)
    }

    /// Whether a later turn's step holds a file that the doomed anchor under it wrote, edited or
    /// renamed, in a version that neither the remaining anchor before that nor the one after has.
    fn would_keep_bytes(&self, step: usize, base: usize, doomed: &BTreeSet<usize>) -> Result<bool> {
        let records = &self.history.records;
        let lineage = |index: usize| {
            std::iter::successors(records[index].parent(), |&above| records[above].parent())
        };
        let Some(before) = lineage(base).find(|index| !doomed.contains(index)) else {
            return Ok(true);
        };
        let is_heir = |&index: &usize| {
            !records[index].is_step
                && !doomed.contains(&index)
                && lineage(index)
                    .take_while(|above| doomed.contains(above))
                    .any(|above| above == base)
        };
        let [before, base, step, after] =
            [Some(before), Some(base), Some(step), (base..records.len()).find(is_heir)]
                .map(|index| self.snapshot_at(index));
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
    fn readable_files(&self, index: usize) -> Result<(Snapshot<'_>, bool)> {
        let tree = self.read_anchor(index)?.tree;
        Ok(match Snapshot::load(&self.objects, tree) {
            Ok(files) => (files, true),
            Err(_) => (Snapshot::without_meta(&self.objects, tree), false),
        })
    }

    /// The removals that take the selected paths out of an anchor's files.
    fn removals(&self, files: &Snapshot<'_>, filter: &PathFilter) -> Result<Vec<Change>> {
        let held = self.snapshot_at(None)?.changes_to(files, filter)?;
        Ok(held.into_iter().map(Change::reversed).collect())
    }

    fn holders(&self, filter: &PathFilter, forgotten: &mut Forgotten) -> Result<BTreeSet<usize>> {
        let (mut holders, mut paths, mut hashes) =
            (BTreeSet::new(), BTreeSet::new(), HashSet::new());
        let mut elsewhere: Vec<(Hash, String)> = Vec::new();
        for index in 0..self.history.records.len() {
            match self.readable_files(index).and_then(|(files, _)| self.removals(&files, filter)) {
                Err(error) if error.is::<Unreadable>() => {
                    forgotten.unreadable.push(self.id_at(index))
                }
                removals => {
                    for removal in removals? {
                        holders.insert(index);
                        hashes.extend(leaf(removal.before).map(|node| node.hash));
                        paths.insert(removal.path);
                    }
                }
            }
            let changes = self.changes_at(index, &PathFilter::default()).unwrap_or_default();
            let others = changes.into_iter().filter(|change| !filter.matches(&change.path));
            elsewhere
                .extend(others.filter_map(|change| Some((leaf(change.after)?.hash, change.path))));
        }
        hashes.remove(&Hash::KIND.empty_blob().into());
        let copies: BTreeSet<_> = elsewhere
            .into_iter()
            .filter(|(hash, _)| hashes.contains(hash))
            .map(|(_, path)| path)
            .collect();
        (forgotten.copies, forgotten.versions) = (copies.into_iter().collect(), hashes);

        let rules = Rules::load(&self.project)?;
        let mut checker = Checker::new(&rules);
        for path in
            paths.iter().filter(|path| !path::ancestors(path).any(|above| paths.contains(above)))
        {
            let Some(metadata) = disk::look(&self.project.root().join(path))? else { continue };
            if checker.exclusion(path, metadata.is_dir())? != Some(Uncovered::Safe) {
                forgotten.made_safe.push(path.clone());
            }
        }
        Ok(holders)
    }
}

impl Writer {
    fn make_safe(&self, paths: &[String]) -> Result<()> {
        let (root, settings) = (self.project.root(), self.project.root().join(".fp"));
        let file = settings.join("safe");
        if [&settings, &file].into_iter().any(|path| disk::kind_at(path) == Some(Kind::Link)) {
            let message = "`.fp/safe` is behind a symlink, which fp does not write through.";
            return Err(problem(
                message,
                "Add the path to it yourself, then run the command again.",
            ));
        }
        let present = SafeFiles::of(&self.project)?.read("", root)?;
        let lines = present
            .trim_end_matches('\n')
            .lines()
            .map(str::to_owned)
            .chain(paths.iter().map(|path| patterns::literal(path)));
        fs::create_dir_all(&settings)?;
        disk::replace(&file, lines.map(|line| line + "\n").collect::<String>().as_bytes(), true)?;
        Rules::load(&self.project)?.safe_files.keep(root, &self.dir)
    }

    fn forget(
        &mut self,
        forget: &Forget,
        accept: impl FnOnce(&Forgotten) -> Result<()>,
    ) -> Result<Forgotten> {
        let forgotten = self.preview_forget(forget)?;
        accept(&forgotten)?;
        // On a full disk, this makes the little room that rewriting the history needs.
        self.dir.state_file(state_files::SCAN_CACHE).remove()?;
        let ids: HashSet<_> = forgotten.anchors.iter().chain(&forgotten.steps).copied().collect();
        let chosen: BTreeSet<_> = (0..self.history.records.len())
            .filter(|&index| ids.contains(&self.id_at(index)))
            .collect();
        if !forgotten.made_safe.is_empty() {
            self.make_safe(&forgotten.made_safe)?;
        }
        match forget {
            _ if chosen.is_empty() => {}
            Forget::Paths(filter) => self.take_paths_out(&chosen, filter)?,
            _ => self.drop_anchors(&chosen)?,
        }
        let ended: HashSet<_> = forgotten.borrowed.iter().collect();
        self.edit_overrides(|overrides| {
            overrides.borrowed.retain(|path, _| !ended.contains(path));
            Ok(())
        })?;
        // What is set aside is in no anchor, so it may be the only copy of a save.
        let set_aside = matches!(forget, Forget::All).then_some(state_files::SET_ASIDE);
        for folder in [state_files::STAGING, state_files::TRASH].into_iter().chain(set_aside) {
            disk::discard(&self.dir.own(folder))?;
        }
        Ok(forgotten)
    }

    fn take_paths_out(&mut self, holders: &BTreeSet<usize>, filter: &PathFilter) -> Result<()> {
        let mut replaced = BTreeMap::new();
        for &index in holders {
            let (files, has_meta) = self.readable_files(index)?;
            let removals = self.removals(&files, filter)?;
            let tree = match has_meta {
                true => files.write_with(&removals, files.meta.gaps.clone())?,
                false => files.write_files_only(&removals)?,
            };
            replaced.insert(index, Anchor { tree, ..self.read_anchor(index)? });
        }
        self.rewrite(&BTreeSet::new(), replaced)?;
        self.publish()
    }

    /// Once the tombstones are saved, the next command finishes this if it is cut short.
    fn drop_anchors(&mut self, doomed: &BTreeSet<usize>) -> Result<()> {
        let mut tombstones = Tombstones::load(&self.dir)?;
        doomed.iter().for_each(|&index| tombstones.add(&self.history.records[index]));
        self.reader.history.outdate_cache(&self.dir)?;
        self.dir.state_file(state_files::FORGOTTEN).save(&tombstones)?;
        fail_point::pass("buried");
        self.rewrite(doomed, BTreeMap::new())?;
        self.publish()
    }
}

impl Project {
    /// Deletes history and then its bytes. The project's files are not touched. `accept` sees,
    /// under the lock, what is about to go, and can refuse it.
    pub fn forget(
        &self,
        forget: &Forget,
        accept: impl FnOnce(&Forgotten) -> Result<()>,
    ) -> Result<(Forgotten, Upkeep)> {
        let dir = self.store()?.ok_or_else(|| self.no_anchors())?;
        let _alone = self.exclude_upkeep(&dir)?;
        let forgotten = self.write_store_only()?.forget(forget, accept)?;
        fail_point::pass("forgotten");
        let resolve =
            if matches!(forget, Forget::All) { PruneMode::Clear } else { PruneMode::Purge };
        let upkeep = self.compact(&dir, Some(resolve), &forgotten.versions)?;
        Ok((forgotten, upkeep))
    }
}
