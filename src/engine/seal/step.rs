//! A turn's step, which looks only where its tools or the watcher point, and waits for no disk.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::last_look::Lookout;
use super::seal_tree_on;
use crate::engine::fs::volume::real_path;
use crate::engine::history::HistoryEditor;
use crate::engine::project::Project;
use crate::engine::worktree::Scanner;
use crate::model::anchors::{Anchor, Label};
use crate::model::files::Snapshot;

/// `edited` are the files that its tools have named, if they can have written no other.
pub fn seal_step(
    editor: &mut HistoryEditor<'_>,
    project: &Project,
    label: Label,
    edited: Option<&[PathBuf]>,
) -> Result<Option<Anchor>> {
    let (history, scanner) = (&*editor.history, Scanner::new(project)?);
    let parent = history.base_for(&label);
    let (base, lookout) =
        (history.snapshot_at(parent), Lookout::new(editor.store, history, &scanner));
    let narrow = |base: &Snapshot<'_>| {
        let named = edited.and_then(|edited| in_project(project, edited, base));
        // Whatever has gone wrong, the walk meets it too or does without.
        lookout.glance(base, named).ok().flatten()
    };
    let tree = match base.as_ref().ok().and_then(narrow) {
        Some(written) => written.tree(),
        None => lookout.starting_a_watcher().walk(base, &label)?.1,
    };
    seal_tree_on(editor, project, parent, tree, label, |editor, index| editor.note_step(index))
}

/// Those of the files that are in the project, and the ones that their links lead to. `None` if a
/// tool may have meant another file than fp finds under that name.
fn in_project(project: &Project, files: &[PathBuf], base: &Snapshot<'_>) -> Option<Vec<String>> {
    let mut paths = Vec::new();
    for file in files {
        let real = real_path(file).ok().filter(|_| file.is_absolute())?;
        let inside = |file: &Path| project.relative(file).ok();
        let names: Vec<_> = inside(file).into_iter().chain(inside(&real)).collect();
        let is_held = |path: &String| base.get(path).is_ok_and(|held| held.is_some());
        if !real.exists() && !names.iter().any(is_held) {
            return None;
        }
        paths.extend(names);
    }
    Some(paths)
}
