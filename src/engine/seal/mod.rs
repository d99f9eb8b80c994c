//! Sealing the files as an anchor or a step. No change, no anchor.

mod last_look;
mod late;
mod scan_writer;
mod step;
mod tracked;

use anyhow::Result;

use self::last_look::Lookout;
pub use self::late::{WorkSoFar, may_have_written};
pub use self::scan_writer::ScanWriter;
pub use self::step::seal_step;
use super::git::GitMark;
use super::history::{HistoryEditor, add_to_change_index};
use super::project::Project;
use super::query::SinceLastSeal;
use super::store::state_files;
use super::worktree::{Dirty, Scanner};
use crate::base::environment::now_ms;
use crate::model::anchors::{Anchor, Label, Phase};
use crate::model::files::{Comparable as _, Gaps, Hash, Snapshot};
use crate::model::scan::{Scan, Unsealed};

/// Seals the files, unless they are as the anchor or step has them that `label` builds on. The first
/// anchor is sealed even if the project is empty, so that there is a state to go back to.
pub fn seal(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    label: Label,
) -> Result<Option<Anchor>> {
    seal_and_then(editor, project, label, None, |_, _, _| ())
}

/// The same, less `later` work. Then it shows the scan to someone who would otherwise need one more.
pub fn seal_and_then(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    label: Label,
    later: Option<&WorkSoFar>,
    then: impl FnOnce(Option<&Anchor>, &Scanner<'_>, &Scan),
) -> Result<Option<Anchor>> {
    let (history, scanner) = (&*editor.history, Scanner::new(project)?);
    let base = history.snapshot_at(history.base_for(&label));
    let (scan, tree) = match later {
        None => Lookout::new(editor.store, history, &scanner).walk(base, &label)?,
        // This tree is not the files as they are, so no step may take it for the last look.
        Some(later) => {
            let (store, scanner) = (editor.store, &scanner);
            let scan = scanner.scan_into(store, history, base.as_ref().ok(), Dirty::Everything)?;
            let adjust = &|unsealed: &mut Unsealed| {
                later.take_out(unsealed, (scanner, &scan), &store.objects, history.is_empty())
            };
            store.dir.state_file(state_files::LAST_LOOK).remove()?;
            let writer = ScanWriter { store, scanner, scan: &scan, adjust };
            let tree = writer.write_on(history, base, &label)?.tree();
            (scan, tree)
        }
    };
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
    seal_tree_on(editor, project, base, tree, label, publish)
}

/// What makes the anchor or step that was appended at an index part of the store.
type Keep = fn(&mut HistoryEditor<'_>, usize) -> Result<()>;

fn seal_tree_on(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    base: Option<usize>,
    tree: Option<Hash>,
    label: Label,
    keep: Keep,
) -> Result<Option<Anchor>> {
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
        let index = editor.append(&mut anchor, base)?;
        keep(editor, index)?;
        sealed = Some(anchor);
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
    editor.check_steps()?;
    let history = &*editor.history;
    let Some(step) = label.turn.as_deref().and_then(|turn| history.last_step_index(turn)) else {
        return Ok(None);
    };
    // The next walk seals its files then.
    let is_in_doubt = editor.store.are_steps_whole.get() == Some(false);
    if is_in_doubt || !history.calls_for_anchor(step)? {
        return Ok(None);
    }
    let mut anchor =
        Anchor { id: editor.new_id()?, revision: 0, ..history.read_anchor(step)?.as_turn(label) };
    let index = editor.append(&mut anchor, editor.history.current)?;
    publish(editor, index).map(|()| Some(anchor))
}

fn publish(editor: &mut HistoryEditor<'_>, index: usize) -> Result<()> {
    if !editor.history.records[index].is_step {
        editor.history.current = Some(index);
    }
    // So many changes would not be kept in the index.
    let is_large = editor.store.objects.has_written_a_pack();
    editor.publish()?;
    if !is_large {
        add_to_change_index(&editor.store.dir, editor.history, editor.history.records.len() - 1);
    }
    Ok(())
}
