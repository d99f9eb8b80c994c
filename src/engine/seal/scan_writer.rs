//! From a scan to a tree in the store.

use anyhow::{Result, ensure};
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use crate::engine::fs::disk;
use crate::engine::store::{LockedStore, ObjectStamps};
use crate::engine::worktree::Scanner;
use crate::model::Unreadable;
use crate::model::anchors::{History, Label, Phase};
use crate::model::files::{
    Change, Comparable as _, Gaps, Hash, Node, PathFilter, Snapshot, Uncovered, leaf,
};
use crate::model::scan::{Scan, Unsealed};

pub enum Written {
    Tree(Hash),
    /// The files do not differ from the base. These are [`Unsealed::loose_ends`].
    Nothing(Vec<String>),
}

impl Written {
    pub fn tree(&self) -> Option<Hash> {
        if let Self::Tree(tree) = self { Some(*tree) } else { None }
    }
}

/// Writes a scan to the store as a tree.
pub struct ScanWriter<'a> {
    pub store: &'a LockedStore,
    pub scanner: &'a Scanner<'a>,
    pub scan: &'a Scan,
    /// May take changes out before they are written.
    pub adjust: &'a dyn Fn(&mut Unsealed) -> Result<()>,
}

impl ScanWriter<'_> {
    /// What the store cannot give back of `base` is written again.
    pub fn write_on(
        &self,
        history: &History,
        base: Result<Snapshot<'_>>,
        label: &Label,
    ) -> Result<Written> {
        if history.is_empty() {
            return self.write_afresh();
        }
        let is_in_doubt = |stamps: &ObjectStamps| {
            stamps.is_in_doubt()
                || label.phase != Phase::Step
                    && stamps.doubts_copy_of(self.scan, &self.store.objects)
        };
        if is_in_doubt(&self.store.stamps.borrow()) {
            self.write_afresh()?;
        }
        match base.and_then(|base| self.write_within(&PathFilter::default(), &base)) {
            Err(error) if error.is::<Unreadable>() => self.write_afresh(),
            written => written,
        }
    }

    /// Builds on nothing, so every file and folder is read back from the store, or stored again.
    pub fn write_afresh(&self) -> Result<Written> {
        let nothing = Snapshot::empty(&*self.store.objects, self.scan.meta().usual);
        let tree = self.write_files(&PathFilter::default(), &nothing, true)?;
        self.store.stamps.take();
        // What was mended may belong to the current anchor, so that no new one follows.
        self.store.sync_objects()?;
        Ok(tree)
    }

    /// Stores what has changed in `places`, which is all that the scan need have.
    pub fn write_within(&self, places: &PathFilter, base: &Snapshot<'_>) -> Result<Written> {
        self.write_files(places, base, false)
    }

    /// Stores the files as changes to `base`. Without any, it needs to be told `always`.
    fn write_files(
        &self,
        places: &PathFilter,
        base: &Snapshot<'_>,
        always: bool,
    ) -> Result<Written> {
        let Self { store, scanner, scan, adjust } = *self;
        let mut unsealed = Unsealed::within(places, base, scan, scanner)?;
        adjust(&mut unsealed)?;
        if let Some(faulty) = scan.uncovered.iter().find(|it| it.why == Uncovered::Faulty) {
            store.notices.leave(format!(
                "Reading {} failed, so it was not sealed. `fp status` names all that fp cannot hold.",
                faulty.path
            ))?;
        }
        if unsealed.changes.is_empty() && !always {
            return Ok(Written::Nothing(unsealed.loose_ends(&base.meta.gaps).cloned().collect()));
        }
        let Unsealed { mut changes, quiet, gaps } = unsealed;
        if let Some(path) = scan.rules.excess.iter().find(|path| !base.meta.was_uncovered(path)) {
            store.notices.leave(format!(
                "With {path}, the project is past its size limit, so anchors leave that out. `fp status` names all that they do; list it in `.fp/ignore`."
            ))?;
        }
        self.store_missing(&changes)?;
        changes.extend(quiet);
        let mounts = match places.is_everything() {
            true => Some(scanner.mounts(scan)?),
            false => base.meta.gaps.mounts.clone(),
        };
        let gaps = Gaps { safe: scanner.safe_files.texts(), mounts, ..gaps };
        store.objects.write_snapshot(base, &changes, gaps).map(Written::Tree)
    }

    /// The scan remembers hashes, not whether the store still gives their bytes back.
    fn store_missing(&self, changes: &[Change]) -> Result<()> {
        let (objects, root) = (&*self.store.objects, self.scanner.project.root());
        let files = changes.par_iter().with_min_len(64);
        let missing: Vec<(&String, Node)> = files
            .filter_map(|change| Some((&change.path, leaf(change.after)?)))
            .filter(|(_, node)| !objects.has(node.hash))
            .collect();
        objects.batch(missing.len(), |put| {
            missing.par_iter().try_for_each(|(path, node)| {
                let bytes = disk::read(&root.join(path), node.kind)?;
                ensure!(
                    Hash::of_blob(&bytes) == node.hash,
                    "{path} changed while it was being sealed"
                );
                put(ObjectKind::Blob, node.hash, &bytes)
            })
        })
    }
}
