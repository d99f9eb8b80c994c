//! Deleting history on request: the one exception to "never lost".

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;

use anyhow::Result;

use super::anchor::AnchorId;
use super::coverage::{Judge, Rules, SafeFiles, patterns};
use super::node::{Change, Hash, Kind, Uncovered, leaf};
use super::path::{self, PathFilter};
use super::project::Project;
use super::reader::{MEMO, Reader};
use super::restore::TRAIL;
use super::snapshot::Snapshot;
use super::upkeep::Upkeep;
use super::writer::Writer;
use super::{disk, fail_point};
use crate::problem::problem;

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
}

impl Reader {
    pub fn preview_forget(&self, forget: &Forget) -> Result<Forgotten> {
        let mut forgotten = Forgotten::default();
        let indices = match forget {
            Forget::Paths(filter) => self.holders(filter, &mut forgotten)?,
            _ => self.doomed(forget)?,
        };
        for record in indices.into_iter().map(|index| &self.history.records[index]) {
            if record.is_step { &mut forgotten.steps } else { &mut forgotten.anchors }
                .push(record.id);
        }
        Ok(forgotten)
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
                all.clone().filter(|&index| self.anchor_at(index).unix_ms < *time).collect()
            }
            Forget::OffPath => {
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
                        && self.would_keep_bytes(step, base, &doomed).unwrap_or(true)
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

    /// The removals that take the selected paths out of the anchor at `index`.
    fn removals(&self, index: usize, filter: &PathFilter) -> Result<Vec<Change>> {
        let held = self.snapshot_at(None)?.changes_to(&self.snapshot_at(Some(index))?, filter)?;
        Ok(held.into_iter().map(Change::reversed).collect())
    }

    fn holders(&self, filter: &PathFilter, forgotten: &mut Forgotten) -> Result<BTreeSet<usize>> {
        let (mut holders, mut paths, mut hashes) =
            (BTreeSet::new(), BTreeSet::new(), HashSet::new());
        let mut elsewhere: Vec<(Hash, String)> = Vec::new();
        for index in 0..self.history.records.len() {
            for removal in self.removals(index, filter)? {
                holders.insert(index);
                hashes.extend(leaf(removal.before).map(|node| node.hash));
                paths.insert(removal.path);
            }
            let others = self
                .changes_at(index, &PathFilter::default())?
                .into_iter()
                .filter(|change| !filter.matches(&change.path));
            elsewhere
                .extend(others.filter_map(|change| Some((leaf(change.after)?.hash, change.path))));
        }
        hashes.remove(&Hash::KIND.empty_blob().into());
        let copies: BTreeSet<_> = elsewhere
            .into_iter()
            .filter(|(hash, _)| hashes.contains(hash))
            .map(|(_, path)| path)
            .collect();
        forgotten.copies = copies.into_iter().collect();

        let rules = Rules::load(&self.project)?;
        let mut judge = Judge::new(&rules);
        for path in
            paths.iter().filter(|path| !path::ancestors(path).any(|above| paths.contains(above)))
        {
            let Ok(metadata) = self.project.root().join(path).symlink_metadata() else { continue };
            if judge.exclusion(path, metadata.is_dir())? != Some(Uncovered::Safe) {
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
        let present = SafeFiles::of(&self.project).read("", root)?;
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
        self.dir.side_file(MEMO).remove()?;
        let ids: HashSet<_> = forgotten.anchors.iter().chain(&forgotten.steps).collect();
        let mut dropped: BTreeSet<_> = (0..self.history.records.len())
            .filter(|&index| ids.contains(&self.id_at(index)))
            .collect();
        let mut replaced = BTreeMap::new();
        if !forgotten.made_safe.is_empty() {
            self.make_safe(&forgotten.made_safe)?;
        }
        if let Forget::Paths(filter) = forget {
            for index in std::mem::take(&mut dropped) {
                let files = self.snapshot_at(Some(index))?;
                let tree = files
                    .write_with(
                        &self.backend()?,
                        &self.removals(index, filter)?,
                        files.meta.gaps.clone(),
                    )?
                    .tree;
                replaced.insert(index, super::Anchor { tree, ..self.anchor_at(index) });
            }
        }
        if !ids.is_empty() {
            self.rewrite(&dropped, replaced, false)?;
            self.publish()?;
        }
        disk::discard(&self.dir.own("staging"))?;
        self.dir.side_file(TRAIL).remove()?;
        Ok(forgotten)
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
        let dir = self.store().ok_or_else(|| self.no_anchors())?;
        let _alone = self.exclude_upkeep(&dir)?;
        let forgotten = self.write_store_only()?.forget(forget, accept)?;
        fail_point::pass("forgotten");
        Ok((forgotten, self.compact(&dir, true)?))
    }
}
