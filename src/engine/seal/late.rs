//! What was there before, in a project that a turn reaches only when it has already written there.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tracked::TrackedFiles;
use crate::base::environment::unix_ms;
use crate::engine::fs::stat::Stat;
use crate::engine::fs::volume::real_path;
use crate::engine::store::Objects;
use crate::engine::worktree::Scanner;
use crate::model::files::{Change, folder, path};
use crate::model::scan::{Scan, Unsealed};
use crate::model::turn::ReportedTools;

/// How the turn's work is told from what was there before.
pub struct WorkSoFar {
    since_ms: i64,
    /// If its tools can have written no others.
    files: Option<Vec<PathBuf>>,
    amends: bool,
    is_found: Cell<bool>,
}

/// Whether a tool that names `path` may have written it in a turn that began at `since_ms`.
pub fn may_have_written(path: &Path, since_ms: i64) -> bool {
    const COARSEST_CLOCK_MS: i64 = 2000;
    has_changed(path, since_ms - COARSEST_CLOCK_MS)
}

/// A deletion is dated by the folder that it was in.
fn has_changed(path: &Path, since_ms: i64) -> bool {
    let nearest = path.ancestors().find_map(|path| path.symlink_metadata().ok());
    nearest.is_some_and(|it| Stat::of(&it).changed_ns / 1_000_000 >= since_ms.into())
}

impl WorkSoFar {
    pub fn new(tools: &ReportedTools, since_ms: i64) -> Self {
        Self { since_ms, files: tools.edited(), amends: tools.amends(), is_found: Cell::new(false) }
    }

    /// Whether a seal has left any of it out.
    pub fn is_found(&self) -> bool {
        self.is_found.get()
    }

    /// Leaves only the earlier changes. Before a first anchor, only git knows what the turn replaced.
    pub(super) fn take_out(
        &self,
        unsealed: &mut Unsealed,
        (scanner, scan): (&Scanner<'_>, &Scan),
        objects: &Objects,
        is_first: bool,
    ) -> Result<()> {
        let (root, is_work) = (scanner.project.root(), self.matcher(scanner));
        let tracked = if is_first { TrackedFiles::of(scanner.project, objects)? } else { None };
        let deleted =
            tracked.as_ref().map(|it| it.deleted(scanner, scan, &unsealed.changes, &is_work));
        let deleted = deleted.transpose()?.unwrap_or_default();
        let (work, mut kept): (Vec<_>, Vec<_>) =
            unsealed.changes.drain(..).partition(|change| is_work(change));
        self.is_found.set(!work.is_empty() || !deleted.is_empty());
        kept.extend(deleted);

        // Going back must not delete what may have been there. Some tools amend a file by replacing it.
        let is_new = |change: &Change| {
            let born = root.join(&change.path).symlink_metadata().and_then(|it| it.created());
            !self.amends && born.is_ok_and(|time| unix_ms(time) >= self.since_ms)
        };
        let was_there = |change: &Change| {
            is_first && (tracked.as_ref().is_some_and(|it| it.has(&change.path)) || !is_new(change))
        };
        let (mut earlier, mut folders): (Vec<_>, Vec<_>) = work.into_iter().partition(was_there);
        tracked.iter().try_for_each(|it| it.take_back(&mut earlier))?;
        kept.extend(earlier);
        let present = kept.iter().filter(|change| change.after.is_some());
        let needed: HashSet<_> = present.flat_map(|change| path::ancestors(&change.path)).collect();
        folders.retain(|it| folder(it.after).is_some() && needed.contains(it.path.as_str()));
        kept.extend(folders);
        kept.sort_by(|a, b| a.path.cmp(&b.path));
        unsealed.changes = kept;
        Ok(())
    }

    fn matcher<'a>(&self, scanner: &'a Scanner<'_>) -> Box<dyn Fn(&Change) -> bool + 'a> {
        let (project, since_ms) = (scanner.project, self.since_ms);
        let Some(files) = &self.files else {
            return Box::new(move |it| has_changed(&project.root().join(&it.path), since_ms));
        };
        let inside = |file: &PathBuf| project.relative(&real_path(file).ok()?).ok();
        let written = files.iter().filter(|file| may_have_written(file, since_ms));
        let files: HashSet<_> = written.filter_map(inside).collect();
        let made: HashSet<_> =
            files.iter().flat_map(|file| path::ancestors(file).map(str::to_owned)).collect();
        Box::new(move |change| {
            files.contains(&change.path) || change.before.is_none() && made.contains(&change.path)
        })
    }
}
