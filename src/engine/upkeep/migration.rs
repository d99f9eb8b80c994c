//! From format 1, whose state files had no checksums, and which kept what timetravels had done to
//! ignored paths in three of them. The objects and the history are as they were.

use anyhow::Result;

use super::repair::forget_what_is_unlisted;
use crate::base::fail_point;
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, load_overrides, save_overrides, state_files};
use crate::engine::worktree::keep_ignoring_what_was_left_out;
use crate::model::anchors::History;

/// Each step can be run again, and the last marks the store as migrated.
pub fn migrate(project: &Project, history: &History, store: &LockedStore) -> Result<()> {
    let lingering = store.dir.format_1_file("lingering")?;
    if lingering.is_some_and(|json| serde_json::from_slice::<serde_json::Value>(&json).is_err()) {
        keep_ignoring_what_was_left_out(
            project,
            history,
            store,
            load_overrides(&store.dir, history)?,
        )?;
    } else if !store.dir.state_file(state_files::OVERRIDES).exists()? {
        save_overrides(store, &load_overrides(&store.dir, history)?)?;
    }
    fail_point::pass("migrate");
    // Format 1 kept no list of them, and left their commits for as long as there was no git.
    if !store.dir.state_file(state_files::FORGOTTEN).exists()? {
        forget_what_is_unlisted(history, store)?;
    }
    fail_point::pass("migrate");
    store.dir.finish_migration()
}
