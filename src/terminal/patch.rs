//! A difference as a patch.

use std::io::{self, IsTerminal as _, Write};

use anyhow::Result;
use rayon::prelude::*;

use super::paint::write_painted;
use crate::app::readable::{ReadablePatch, SyntaxBudget};
use crate::engine::query::Differ;
use crate::model::diff::{Diff, FileChange, patch};

/// How many files' patches are worked out together, and so held at once.
const BATCH: usize = 16;

/// Returns the files whose change a patch cannot express.
pub fn write_patch(out: &mut dyn Write, differ: Differ<'_>, diff: &Diff) -> Result<Vec<String>> {
    // A pipe gets the exact bytes; a screen gets nothing that could steer it.
    if io::stdout().is_terminal() || console::colors_enabled() {
        return write_readable(out, differ, diff);
    }
    let exact = |file: &FileChange| {
        let (old, new) = differ.contents(diff.comparison, file)?;
        anyhow::Ok(patch::as_bytes(&patch::of_file(file, &old, &new)))
    };
    let mut unshown = Vec::new();
    for files in diff.files.chunks(BATCH) {
        let patches: Vec<_> = files.par_iter().map(exact).collect();
        for (file, patch) in files.iter().zip(patches) {
            let patch = patch?;
            out.write_all(&patch)?;
            unshown.extend(patch.is_empty().then(|| file.path.clone()));
        }
    }
    Ok(unshown)
}

fn write_readable(out: &mut dyn Write, differ: Differ<'_>, diff: &Diff) -> Result<Vec<String>> {
    let mut budget =
        if console::colors_enabled() { SyntaxBudget::FULL } else { SyntaxBudget::NONE };
    let mut unshown = Vec::new();
    for file in &diff.files {
        let (old, new) = differ.contents(diff.comparison, file)?;
        let readable = ReadablePatch::new(file, &old, &new);
        write_painted(out, &readable, &mut budget)?;
        // The pager can show this file while the next is worked out.
        out.flush()?;
        unshown.extend(readable.header.is_empty().then(|| file.path.clone()));
    }
    Ok(unshown)
}
