//! Giving a store what it has lost, from its spare.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::claim::ClaimedSpare;
use super::links::{Effort, Linker};
use super::mirror::MIRRORED;
use super::record::Spare;
use crate::base::fail_point;
use crate::engine::store::{Backend, LockedStore, Objects, OpLog, Pack};
use crate::model::files::Hash;

impl Spare {
    /// Whether `objects` have the whole history that the spare has.
    pub(super) fn is_all_in(&self, objects: &Objects) -> Result<bool> {
        let heads = match self.mirror()?.and_then(|mirror| mirror.history) {
            Some(history) => history.operation().heads,
            None => self.objects().all_commits()?,
        };
        Ok(heads.into_iter().all(|head| objects.read_any(head).is_some()))
    }

    /// How many of these objects it has no file for.
    pub fn lacks(&self, hashes: impl Iterator<Item = Hash>) -> Result<usize> {
        let objects = self.objects();
        let held: HashSet<_> =
            objects.loose_hashes()?.into_iter().chain(objects.packed_hashes()).collect();
        Ok(hashes.filter(|hash| !held.contains(hash)).count())
    }
}

impl ClaimedSpare {
    /// Fills a hollow store. Can be run again, since the last step ends its being hollow.
    pub fn refill(&mut self, store: &LockedStore) -> Result<()> {
        let (dir, spare) = (&store.dir, self.spare.objects());
        let mut linker = Linker::new(&spare, &store.objects, Effort::Whole);
        if self.spare.has_contents() {
            linker.add_missing().context("Cannot put the store back from its spare")?;
            linker.sync()?;
            store.objects.close();
            // A kill may have come between a pack and its index.
            store.objects.mend_indices();
        }
        if let Some(history) = self.mirror.as_ref().and_then(|mirror| mirror.history.as_ref()) {
            let operation = history.operation();
            OpLog::at(dir).publish(&operation)?;
            Backend::keep_only(dir, &operation.heads)?;
            Backend::tidy(dir)?;
        }
        fail_point::pass("refilled");
        let files = MIRRORED
            .into_iter()
            .filter_map(|file| Some((file, self.mirror.as_ref()?.files.get(file.name)?.as_str())));
        self.was_current = false;
        dir.fill(files)
    }

    /// The text of the files in `.fp`, by their names.
    pub fn settings(&self) -> BTreeMap<String, String> {
        self.mirror.as_ref().map(|mirror| mirror.settings.clone()).unwrap_or_default()
    }

    /// Puts back each state file that is damaged or missing. An older version could let a secret in,
    /// so the spare must be current.
    pub fn mend_state(&self, store: &LockedStore) -> Result<()> {
        let Some(mirror) = self.mirror.as_ref().filter(|_| self.was_current) else { return Ok(()) };
        for file in MIRRORED {
            let (Some(json), own) = (mirror.files.get(file.name), store.dir.state_file(file))
            else {
                continue;
            };
            if !own.exists()? || own.is_damaged()? {
                own.save_json(json.as_bytes())?;
            }
        }
        Ok(())
    }

    /// The spare's heads, if the store's history may have fallen behind them: it `is_rebuilt`, or an
    /// older backup was copied over it.
    pub fn newer_heads(&self, sequence: u64, is_rebuilt: bool) -> Vec<Hash> {
        let history = self.mirror.as_ref().and_then(|mirror| mirror.history.as_ref());
        let newer = history.filter(|history| is_rebuilt || history.sequence > sequence);
        newer.map_or(Vec::new(), |history| history.operation().heads)
    }

    pub fn has_history(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.history.is_some())
    }

    /// Replaces each of the store's packs that is damaged, where the spare's is not.
    pub fn mend_packs(&self, store: &LockedStore) -> Result<()> {
        let spare = self.spare.objects();
        for pack in Pack::all_in(&store.objects.pack_folder())?.iter().filter(|it| !it.is_sound()) {
            let name = pack.stem.file_name().unwrap_or_default().to_string_lossy();
            if Pack::at(spare.pack_folder().join(&*name)).is_sound() {
                let mut linker = Linker::new(&spare, &store.objects, Effort::Whole).replacing();
                for extension in ["pack", "idx"] {
                    linker.pack_file(&format!("{name}.{extension}"))?;
                }
                linker.sync()?;
            }
        }
        store.objects.close();
        Ok(())
    }

    /// Stores again those of `needed` that only the spare can give.
    pub fn mend_objects(&self, store: &LockedStore, needed: Vec<Hash>) -> Result<()> {
        let (objects, spare) = (&*store.objects, self.spare.objects());
        let lost: Vec<_> = needed.into_par_iter().filter(|hash| !objects.has(*hash)).collect();
        objects.batch(lost.len(), |put| {
            lost.par_iter().try_for_each(|&hash| {
                spare.read_any(hash).map_or(Ok(()), |(kind, bytes)| put(kind, hash, &bytes))
            })
        })?;
        store.sync_objects()
    }
}
