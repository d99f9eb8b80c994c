//! git's global excludes, which keep stores out of every repository.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice as _;

use super::files::Files;
use super::{files, marked_block};
use crate::agents::machine::Machine;
use crate::engine::git::global_excludes_file;
use crate::model::coverage::STORE_EXCLUDES;

pub fn file(machine: &Machine) -> PathBuf {
    global_excludes_file().unwrap_or_else(|| machine.xdg_config().join("git").join("ignore"))
}

pub fn are_present(path: &Path) -> bool {
    let text = files::read(path).ok().flatten().unwrap_or_default();
    let has = |pattern: &str| text.lines().any(|line| line.trim_end() == pattern.as_bytes());
    STORE_EXCLUDES.iter().all(|pattern| has(pattern) || has(pattern.trim_end_matches('/')))
}

pub fn add(path: &Path, files: &mut Files) -> Result<bool> {
    let has_returns = files::read(path)?.is_some_and(|text| text.contains_str("\r\n"));
    Ok(!are_present(path)
        && marked_block::put(
            path,
            &STORE_EXCLUDES,
            if has_returns { "\r\n" } else { "\n" },
            files,
        )?)
}
