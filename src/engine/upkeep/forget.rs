//! Deleting history on request: the one exception to "never lost".

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::history::HistoryEditor;
use crate::engine::project::Project;
use crate::engine::query::preview_forget;
use crate::engine::restore::add_to_safe_list;
use crate::engine::store::{edit_overrides, state_files};
use crate::model::Put;
use crate::model::anchors::{Anchor, Forget, Forgotten, ToolUse, readable_files, removals};
use crate::model::files::PathFilter;

/// Takes it out of the history; its bytes stay until they are pruned. `accept` sees what is about to
/// go, and can refuse it.
pub fn forget_history(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    forget: &Forget,
    accept: impl FnOnce(&Forgotten) -> Result<()>,
) -> Result<Forgotten> {
    let (store, forgotten) = (editor.store, preview_forget(project, editor.history, forget)?);
    accept(&forgotten)?;
    // On a full disk, this makes the little room that rewriting the history needs.
    for cache in [state_files::SCAN_CACHE, state_files::LAST_LOOK, state_files::CHANGES] {
        store.dir.state_file(cache).remove()?;
    }
    let ids: HashSet<_> = forgotten.anchors.iter().chain(&forgotten.steps).copied().collect();
    let chosen: BTreeSet<_> = (0..editor.history.records.len())
        .filter(|&index| ids.contains(&editor.history.id_at(index)))
        .collect();
    if !forgotten.made_safe.is_empty() {
        add_to_safe_list(project, store, &forgotten.made_safe)?;
    }
    match forget {
        _ if chosen.is_empty() => {}
        Forget::Paths(filter) => take_paths_out(editor, &chosen, filter)?,
        _ => editor.drop_anchors(&chosen)?,
    }
    let ended: HashSet<_> = forgotten.borrowed.iter().collect();
    edit_overrides(store, editor.history, |overrides| {
        overrides.borrowed.retain(|path, _| !ended.contains(path));
        Ok(())
    })?;
    // What is set aside stays: it is in no anchor, so it may be the only copy of a save.
    for folder in [state_files::STAGING, state_files::TRASH] {
        store.dir.discard(folder)?;
    }
    Ok(forgotten)
}

fn take_paths_out(
    editor: &mut HistoryEditor<'_>,
    holders: &BTreeSet<usize>,
    filter: &PathFilter,
) -> Result<()> {
    let (history, objects) = (&*editor.history, &editor.store.objects);
    let without_them = |index: usize, put: &Put<'_>| {
        let (files, has_meta) = readable_files(history, index)?;
        let removals = removals(history, &files, filter)?;
        let tree = match has_meta {
            true => files.write_with(&removals, files.meta.gaps.clone(), put)?,
            false => files.write_files_only(&removals, put)?,
        };
        let mut anchor = Anchor { tree, ..history.read_anchor(index)? };
        // The command that wrote the file may spell out what is in it.
        if anchor.is_step() && !history.changes_at(index, filter).is_ok_and(|it| it.is_empty()) {
            ToolUse::remove_from(&mut anchor.label);
        }
        Ok((index, anchor))
    };
    let replaced = objects.batch(holders.len(), |put| {
        holders.par_iter().map(|&index| without_them(index, put)).collect::<Result<_>>()
    })?;
    editor.rewrite(&BTreeSet::new(), replaced)?;
    editor.publish()
}
