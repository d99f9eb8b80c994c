//! The stable copy of fp, which hooks run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice as _;

use super::files::{self, Files};
use crate::agents::machine::Machine;

/// In every build of fp, since its help says so. Other programs are named `fp` too.
const MARK: &str = "Checkpoints for AI coding sessions";

/// Windows cannot replace or delete a program while it runs, but it can rename it.
fn set_aside(path: &Path) -> PathBuf {
    path.with_added_extension("old")
}

/// This program itself, and not a link to it that [`make_way`] might move.
pub fn running() -> Result<PathBuf> {
    Ok(dunce::canonicalize(env::current_exe()?)?)
}

/// Moves another program of that name aside, and returns its new name.
pub fn make_way(machine: &Machine, files: &mut Files) -> Result<Option<PathBuf>> {
    let target = machine.stable_binary();
    // A link is a package manager's, and what it leads to may go away.
    let is_foreign =
        target.is_symlink() || fs::read(&target).is_ok_and(|old| !old.contains_str(MARK));
    is_foreign.then(|| files.retire(&target)).transpose()
}

/// Tells whether anything had to change.
pub fn install(running: &Path, machine: &Machine, files: &mut Files) -> Result<bool> {
    let target = machine.stable_binary();
    let bytes = fs::read(running)?;
    if fs::read(&target).is_ok_and(|old| old == bytes) {
        return Ok(false);
    }
    files.make_folder(&machine.binary_folder())?;
    if cfg!(windows) && target.exists() {
        fs::remove_file(set_aside(&target)).ok();
        fs::rename(&target, set_aside(&target))?;
        fs::remove_file(set_aside(&target)).ok();
    }
    // Renaming into place leaves a copy that is running undisturbed.
    files::replace(&target, &bytes, Some(running.metadata()?.permissions()))?;
    Ok(true)
}

pub fn uninstall(machine: &Machine, files: &mut Files) -> Result<bool> {
    let target = machine.stable_binary();
    if target.is_symlink() || !fs::read(&target).is_ok_and(|bytes| bytes.contains_str(MARK)) {
        return Ok(false);
    }
    let is_running = running()? == dunce::canonicalize(&target)?;
    ensure!(!(cfg!(windows) && is_running), "it is running, so delete it by hand");
    files.remove_own(&target)?;
    files.backups(&target).pop().map_or(Ok(()), |displaced| fs::rename(displaced, &target))?;
    Ok(true)
}

/// The version that the stable copy reports, if it runs.
pub fn installed_version(machine: &Machine) -> Option<String> {
    let output =
        crate::base::environment::users_command(machine.stable_binary()).arg("--version").output();
    Some(output.ok()?.stdout.to_str().ok()?.strip_prefix("fp ")?.trim().to_owned())
}
