//! Writing files to a folder that has no part in the history, where nothing is ever replaced.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::keeper::Keeper;
use super::stage::Staging;
use crate::base::progress::Progress;
use crate::engine::fs::{owner, write};
use crate::model::files::Change;
use crate::model::restore::Plan;

/// Each of `changes` must be a new file or folder.
pub fn copy_out(
    folder: &Path,
    changes: Vec<Change>,
    keeper: &dyn Keeper,
    progress: &Progress,
) -> Result<Plan> {
    make_root(folder)?;
    // The name is reserved, so that what a kill leaves is in no anchor.
    let scratch = tempfile::tempdir_in(folder)?;
    let abilities = write::probe_abilities(scratch.path());
    let staging = Staging {
        root: folder,
        folder: scratch.path().join(".fp"),
        keeper,
        abilities,
        progress,
        secured: Default::default(),
    };
    let mut left_alone = Vec::new();
    let mut plan = staging.swap_in(&staging.stage(changes, &mut left_alone)?, &[])?;
    plan.left_alone.extend(left_alone);
    Ok(plan)
}

fn make_root(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("Cannot create {}", folder.display()))
}

/// A root that was private must not come back open, nor as root's if `owned` is a user's.
pub fn make_root_like(folder: &Path, mode: u32, owned: &Path) -> Result<()> {
    if !folder.is_dir() {
        make_root(folder)?;
        write::set_mode(folder, mode | 0o700).ok();
        owner::hand_back(folder, [owned; 2]);
    }
    Ok(())
}
