//! The safe choice for each state file that is damaged.

use anyhow::Result;

use crate::engine::history::Tombstones;
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, state_files};
use crate::engine::worktree::{keep_ignoring_what_was_left_out, recall_safe_rules};
use crate::model::ObjectSource as _;
use crate::model::anchors::{History, Linkage};

/// Afterwards each state file can be relied on, but for `intent` and `bisect`, which are left
/// to whoever settles them.
pub fn mend_state(project: &Project, history: &History, store: &LockedStore) -> Result<()> {
    let mut damaged = store.dir.damaged_state()?;
    damaged.retain(|file| ![state_files::INTENT, state_files::BISECT].contains(file));
    // The others' messages go there.
    damaged.sort_by_key(|file| *file != state_files::NOTICES);
    for file in damaged {
        match file {
            state_files::FORMAT => store.dir.state_format()?,
            state_files::SAFE => recall_safe_rules(project, history, store, true)?,
            state_files::OVERRIDES => {
                keep_ignoring_what_was_left_out(project, history, store, Default::default())?
            }
            state_files::FORGOTTEN => forget_what_is_unlisted(history, store)?,
            _ => store.dir.state_file(file).remove()?,
        }
        store.notices.tell_of_damage(file, "")?;
    }
    if !store.dir.state_file(state_files::SAFE).exists()? {
        recall_safe_rules(project, history, store, false)?;
    }
    store.dir.note_birth()
}

pub fn forget_what_is_unlisted(history: &History, store: &LockedStore) -> Result<()> {
    let (objects, records) = (&store.objects, &history.records);
    let mut tombstones = Tombstones::default();
    // A commit that was not read may lead to any other.
    if records.iter().all(|record| record.linkage != Linkage::Unknown) {
        let commits = objects.all_commits()?.into_iter();
        tombstones.0.extend(commits.filter_map(|it| Some(objects.read_commit(it).ok()?.0.id)));
        records.iter().for_each(|record| _ = tombstones.0.remove(&record.id));
    }
    let file = store.dir.state_file(state_files::FORGOTTEN);
    if tombstones.0.is_empty() { file.remove() } else { file.save(&tombstones) }
}
