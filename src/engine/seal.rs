//! Sealing the files as an anchor or a step. No change, no anchor.

use anyhow::{Result, ensure};
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::fs::disk;
use super::git::GitMark;
use super::history::{HistoryEditor, add_to_change_index};
use super::project::Project;
use super::query::SinceLastSeal;
use super::store::{LockedStore, ObjectStamps, state_files};
use super::worktree::{Dirty, Scanner};
use crate::base::environment::now_ms;
use crate::model::Unreadable;
use crate::model::anchors::{Anchor, History, Label, Phase};
use crate::model::files::{Change, Comparable as _, Gaps, Hash, Node, Snapshot, Uncovered, leaf};
use crate::model::scan::{Scan, Unsealed};

/// Seals the files, unless they are as the anchor or step has them that `label` builds on. The first
/// anchor is sealed even if the project is empty, so that there is a state to go back to.
pub fn seal(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    label: Label,
) -> Result<Option<Anchor>> {
    seal_and_then(editor, project, label, |_, _, _| ())
}

/// The same, and then shows the scan to someone who would otherwise need one more.
pub fn seal_and_then(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    label: Label,
    then: impl FnOnce(Option<&Anchor>, &Scanner<'_>, &Scan),
) -> Result<Option<Anchor>> {
    let (history, store) = (&*editor.history, editor.store);
    // These two are loaded while another core is still reading the scan cache.
    let (base, scanner) = (history.snapshot_at(history.base_for(&label)), Scanner::new(project)?);
    let scan = scanner.scan_into(store, history, base.as_ref().ok(), Dirty::Everything)?;
    let files = ScanWriter { store, scanner: &scanner, scan: &scan, adjust: &|_| () };
    let tree = files.write_on(history, base, &label)?;
    let anchor = seal_tree(editor, project, tree, label)?;
    then(anchor.as_ref(), &scanner, &scan);
    Ok(anchor)
}

/// The first anchor of a folder that had no covered file when a turn began in it.
pub fn seal_nothing(editor: &mut HistoryEditor<'_>, project: &Project, label: Label) -> Result<()> {
    let (scanner, store) = (Scanner::new(project)?, editor.store);
    // Later anchors inherit its usual modes, so those are the present files'.
    let scan = scanner.scan_into(store, editor.history, None, Dirty::Everything)?;
    let objects = &*store.objects;
    let gaps = Gaps { mounts: Some(scanner.mounts(&scan)?), ..Gaps::default() };
    let tree = objects.write_snapshot(&Snapshot::empty(objects, scan.meta().usual), &[], gaps)?;
    seal_tree(editor, project, Some(tree), label)?;
    // Whatever git has done here, such as a clone, came after that.
    store.dir.state_file(state_files::GIT_MARK).save_cache(&GitMark::default()).ok();
    Ok(())
}

/// Adds an anchor or a step, unless `tree` is none or that of its base.
pub fn seal_tree(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    tree: Option<Hash>,
    label: Label,
) -> Result<Option<Anchor>> {
    let base = editor.history.base_for(&label);
    let parent = tree.and(base).map(|base| editor.history.anchor_at(base));
    let is_new = |tree: &Hash| parent.as_ref().is_none_or(|parent| parent.tree != *tree);
    let (tree, is_step) = (tree.filter(is_new), label.phase == Phase::Step);
    if is_step && tree.is_none() {
        return Ok(None);
    }
    let (since, mut sealed) = (SinceLastSeal::of(project), None);
    if let Some(tree) = tree {
        let (id, git, unix_ms) = (editor.new_id()?, project.git_head(), now_ms());
        let mut anchor = Anchor { id, label, git, unix_ms, order: 0, revision: 0, tree };
        if let Some(parent) = &parent {
            since.record_in(&mut anchor, project, parent);
        }
        sealed = Some(add(editor, anchor, base)?);
    }
    // A step records all that git has done in its turn, since it may become the turn's anchor.
    if let Some(mark) = since.next_mark().filter(|_| !is_step) {
        editor.store.dir.state_file(state_files::GIT_MARK).save_cache(mark).ok();
    }
    Ok(sealed)
}

/// Seals the files as they were at the last step of `label.turn`, which was interrupted. What
/// changed after that step stays unsealed.
pub fn seal_as_of_last_step(
    editor: &mut HistoryEditor<'_>,
    label: Label,
) -> Result<Option<Anchor>> {
    let history = &*editor.history;
    let Some(step) = label.turn.as_deref().and_then(|turn| history.last_step_index(turn)) else {
        return Ok(None);
    };
    if !history.calls_for_anchor(step)? {
        return Ok(None);
    }
    let anchor =
        Anchor { id: editor.new_id()?, revision: 0, ..history.read_anchor(step)?.as_turn(label) };
    add(editor, anchor, editor.history.current).map(Some)
}

fn add(
    editor: &mut HistoryEditor<'_>,
    mut anchor: Anchor,
    parent: Option<usize>,
) -> Result<Anchor> {
    let index = editor.append(&mut anchor, parent)?;
    if !anchor.is_step() {
        editor.history.current = Some(index);
    }
    // So many changes would not be kept in the index.
    let is_large = editor.store.objects.has_written_a_pack();
    editor.publish()?;
    if !is_large {
        add_to_change_index(&editor.store.dir, editor.history, index);
    }
    Ok(anchor)
}

/// Writes a scan to the store as a tree.
pub struct ScanWriter<'a> {
    pub store: &'a LockedStore,
    pub scanner: &'a Scanner<'a>,
    pub scan: &'a Scan,
    /// May take changes out before they are written.
    pub adjust: &'a dyn Fn(&mut Unsealed),
}

impl ScanWriter<'_> {
    /// `None` if the files do not differ from `base`. What the store cannot give back of that is
    /// written again.
    pub fn write_on(
        &self,
        history: &History,
        base: Result<Snapshot<'_>>,
        label: &Label,
    ) -> Result<Option<Hash>> {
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
        match base.and_then(|base| self.write_files(&base, false)) {
            Err(error) if error.is::<Unreadable>() => self.write_afresh(),
            written => written,
        }
    }

    /// Builds on nothing, so every file and folder is read back from the store, or stored again.
    pub fn write_afresh(&self) -> Result<Option<Hash>> {
        let nothing = Snapshot::empty(&*self.store.objects, self.scan.meta().usual);
        let tree = self.write_files(&nothing, true)?;
        self.store.stamps.take();
        // What was mended may belong to the current anchor, so that no new one follows.
        self.store.sync_objects()?;
        Ok(tree)
    }

    /// Stores the files as changes to `base`. Without any, it needs to be told `always`.
    fn write_files(&self, base: &Snapshot<'_>, always: bool) -> Result<Option<Hash>> {
        let Self { store, scanner, scan, adjust } = *self;
        let mut unsealed = Unsealed::between(base, scan, scanner)?;
        adjust(&mut unsealed);
        let Unsealed { mut changes, quiet, gaps } = unsealed;
        if let Some(faulty) = scan.uncovered.iter().find(|it| it.why == Uncovered::Faulty) {
            store.notices.leave(format!(
                "Reading {} failed, so it was not sealed. `fp status` names all that fp cannot hold.",
                faulty.path
            ))?;
        }
        if changes.is_empty() && !always {
            return Ok(None);
        }
        if let Some(path) = scan.rules.excess.iter().find(|path| !base.meta.was_uncovered(path)) {
            store.notices.leave(format!(
                "With {path}, the project is past its size limit, so anchors leave that out. `fp status` names all that they do; list it in `.fp/ignore`."
            ))?;
        }
        self.store_missing(&changes)?;
        changes.extend(quiet);
        let (safe, mounts) = (scanner.safe_files.texts(), Some(scanner.mounts(scan)?));
        store
            .objects
            .write_snapshot(
                base,
                &changes,
                Gaps { safe, mounts, shelters: scan.shelters(), ..gaps },
            )
            .map(Some)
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
