//! The one answer to "what is on disk?": a parallel walk, compared with the last one.

use std::path::PathBuf;

use anyhow::Result;

use super::rule_files::{is_marked, leads_nowhere, load_rules, nested_rules, read_gitignore};
use super::safe_files::SafeFiles;
use super::walk::Walker;
use crate::engine::fs::disk;
use crate::engine::fs::mounts::mounts_in;
use crate::engine::project::Project;
use crate::engine::store::{
    LockedStore, StoreDir, load_overrides, load_scan_cache, save_overrides,
};
use crate::model::Disk;
use crate::model::anchors::History;
use crate::model::coverage::{Checker, NestedRules, Overrides, Presence, Rules};
use crate::model::files::{
    Abilities, Comparable as _, Hash, Kind, Mounts, Node, Snapshot, Uncovered, UsualModes, path,
};
use crate::model::scan::{Limits, Scan, ScannedFolder};

/// What may have changed since the last scan that was stored.
#[derive(Clone, Copy)]
pub enum Dirty<'a> {
    Everything,
    /// These files and folders. Only the folders that lead to them are looked at, and those whose
    /// rules have changed.
    Paths(&'a [String]),
}

impl Dirty<'_> {
    pub(super) fn reaches(self, folder: &str) -> bool {
        let meets = |path: &String| path::is_within(path, folder) || path::is_within(folder, path);
        match self {
            Self::Everything => true,
            Self::Paths(paths) => paths.iter().any(meets),
        }
    }
}

/// It keeps the project-wide rules as they were when it was made.
pub struct Scanner<'a> {
    pub project: &'a Project,
    /// Without any exception.
    pub rules: Rules,
    pub safe_files: SafeFiles,
    store: Option<StoreDir>,
}

impl<'a> Scanner<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let store = project.store()?;
        let safe_files = SafeFiles::of(store.as_ref())?;
        Ok(Self { project, rules: load_rules(project, &safe_files)?, safe_files, store })
    }

    /// For single paths, by the ignore files alone.
    pub fn checker(&self) -> Checker<'_> {
        Checker::new(&self.rules, self)
    }

    pub fn overrides(&self, history: &History) -> Result<Overrides> {
        self.store.as_ref().map_or(Ok(Overrides::default()), |dir| load_overrides(dir, history))
    }

    /// Writes nothing.
    pub fn scan(&self, history: &History, dirty: Dirty<'_>) -> Result<Scan> {
        let base = history.snapshot_at(history.current).ok().filter(|_| !history.is_empty());
        let rules = self.rules.clone().with_exceptions(self.overrides_today(history)?.0.exceptions);
        self.look(rules, base.as_ref(), base.as_ref().map(|base| base.meta.usual), dirty)
    }

    /// `earlier` taken again under other rules. It stores nothing, since what only those cover must
    /// stay out unless it is replaced.
    pub fn scan_again(&self, earlier: &Scan, rules: Rules) -> Result<Scan> {
        self.look(rules, None, Some(earlier.meta().usual), Dirty::Everything)
    }

    fn look(
        &self,
        rules: Rules,
        base: Option<&Snapshot<'_>>,
        usual: Option<UsualModes>,
        dirty: Dirty<'_>,
    ) -> Result<Scan> {
        let cache = || self.store.as_ref().map(load_scan_cache).unwrap_or_default();
        let abilities =
            self.store.as_ref().map_or(Ok(Abilities::NATIVE), StoreDir::known_abilities)?;
        let walked = self.walker(dirty, 0, Limits::PROJECT).walk(rules, cache, base)?;
        walked.read(self.project, None, usual, abilities)
    }

    /// Also stores the files that it reads, and itself as the cache. `base` is what it will be
    /// compared with, which the caller has loaded already.
    pub fn scan_into(
        &self,
        store: &LockedStore,
        history: &History,
        base: Option<&Snapshot<'_>>,
        dirty: Dirty<'_>,
    ) -> Result<Scan> {
        let base = base.filter(|_| !history.is_empty());
        let (overrides, has_changed) = self.overrides_today(history)?;
        if has_changed {
            save_overrides(store, &overrides)?;
        }
        let rules = self.rules.clone().with_exceptions(overrides.exceptions);
        let walker = self.walker(dirty, store.now_ns.get(), Limits::PROJECT);
        let walked = walker.walk(rules, || store.scan_cache(), base)?;
        self.safe_files.keep(self.project.root(), store)?;
        walked.read(self.project, Some(store), base.map(|base| base.meta.usual), store.abilities)
    }

    /// Reads none of them. Fails with [`TooBig`](crate::model::scan::TooBig).
    pub fn has_files(&self, limits: Limits) -> Result<bool> {
        let walker = self.walker(Dirty::Everything, 0, limits);
        Ok(walker.walk(self.rules.clone(), ScannedFolder::default, None)?.root.weight().0 > 0)
    }

    fn walker<'b>(&'b self, dirty: Dirty<'b>, now_ns: i128, limits: Limits) -> Walker<'b> {
        Walker { root: self.project.root(), safe_files: &self.safe_files, dirty, now_ns, limits }
    }

    /// Without those that have ended, and whether any has.
    fn overrides_today(&self, history: &History) -> Result<(Overrides, bool)> {
        let mut overrides = self.overrides(history)?;
        let has_changed = overrides.lapse(&self.rules, self, history.next_order)?;
        Ok((overrides, has_changed))
    }

    pub fn mounts(&self, scan: &Scan) -> Result<Mounts> {
        mounts_in(self.project.root(), scan)
    }

    fn place(&self, path: &str) -> PathBuf {
        self.project.root().join(path)
    }
}

/// The bytes of a file or link that a scan found at `path`, which a reader has not stored.
pub fn bytes_on_disk(project: &Project, path: &str, node: Node) -> Result<Vec<u8>> {
    Ok(disk::unless_gone(disk::read(&project.root().join(path), node.kind))?.unwrap_or_default())
}

impl Disk for Scanner<'_> {
    fn presence(&self, path: &str, is_folder: bool) -> Presence {
        let place = self.place(path);
        match place.symlink_metadata() {
            Err(error) if disk::is_gone(&error) => Presence::Absent,
            _ if is_folder && is_marked(&place) => Presence::Marked,
            _ => Presence::Plain,
        }
    }

    fn is_folder(&self, path: &str) -> Result<bool> {
        Ok(disk::look(&self.place(path))?.is_some_and(|found| found.is_dir()))
    }

    fn file_hash(&self, path: &str) -> Result<Option<Option<Hash>>> {
        let place = self.place(path);
        let kind = disk::look(&place)?.map(|found| disk::kind(&found));
        let file = kind.filter(|kind| *kind != Some(Kind::Folder));
        Ok(file.map(|kind| disk::blob_hash(&place, kind?)))
    }

    fn gitignore(&self, folder: &str) -> Result<Vec<u8>> {
        read_gitignore(&self.place(folder))
    }

    fn nested_rules(&self, folder: &str) -> Result<Result<NestedRules, Uncovered>> {
        // After a fault it may be there, which reading it will settle.
        let holds = |name: &str| {
            !self
                .place(folder)
                .join(name)
                .symlink_metadata()
                .is_err_and(|error| leads_nowhere(&error))
        };
        nested_rules(self.project.root(), &self.safe_files, folder, holds)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs;
    use std::sync::Arc;

    use super::*;
    use crate::base::progress::Progress;
    use crate::engine::worktree::walk::Walked;
    use crate::model::coverage::RuleTexts;
    use crate::model::files::leaf;

    /// The covered files with their text, after `edits` to a project that was scanned before them.
    fn seen_after(edits: &[(&str, &str)], dirty: Dirty<'_>) -> String {
        let (folder, safe_files) = (tempfile::tempdir().unwrap(), SafeFiles::of(None).unwrap());
        let root = folder.path();
        let walk_after = |edits: &[(&str, &str)], dirty, cache: ScannedFolder| {
            for (path, text) in edits {
                fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
                fs::write(root.join(path), text).unwrap();
            }
            let walker =
                Walker { root, safe_files: &safe_files, dirty, now_ns: 0, limits: Limits::PROJECT };
            let (rules, cache) = (Rules::new(RuleTexts::default()), Cell::new(cache));
            walker.walk(rules, || cache.take(), None).unwrap()
        };
        let read = |mut walked: Walked| {
            let progress: Progress = Arc::new(|_, _, _| ());
            walked.read_files(root, &progress, None, |_| ()).unwrap();
            walked.root
        };
        let first = [("a/deep/f", "1"), ("a/g", "1"), ("b/f", "1")];
        let cache = read(walk_after(&first, Dirty::Everything, ScannedFolder::default()));
        let mut seen = Vec::new();
        read(walk_after(edits, dirty, cache)).visit("", &mut |folder, entry| {
            let version = leaf(entry.node()).map(|it| 1 + u8::from(it.hash != Hash::of_blob(b"1")));
            seen.extend(
                version.map(|version| format!("{}:{version}", path::join(folder, &entry.name))),
            );
        });
        seen.join(" ")
    }

    #[test]
    fn only_the_folders_that_lead_to_a_dirty_path_are_looked_at() {
        let edits = [("a/deep/f", "2"), ("b/new", "2")];
        assert_eq!(seen_after(&edits, Dirty::Everything), "a/deep/f:2 a/g:1 b/f:1 b/new:2");
        for dirty in ["a/deep/f", "a"] {
            assert_eq!(seen_after(&edits, Dirty::Paths(&[dirty.into()])), "a/deep/f:2 a/g:1 b/f:1");
        }
        assert_eq!(seen_after(&edits[1..], Dirty::Paths(&[])), "a/deep/f:1 a/g:1 b/f:1");
    }

    #[test]
    fn new_folders_and_new_rules_are_followed_all_the_way_down() {
        let only = |path: &str, text| seen_after(&[(path, text)], Dirty::Paths(&[path.into()]));
        assert_eq!(only("c/d/f", "2"), "a/deep/f:1 a/g:1 b/f:1 c/d/f:2");
        assert_eq!(only("a/.gitignore", "f"), "a/.gitignore:2 a/g:1 b/f:1");
    }
}
