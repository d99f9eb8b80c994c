//! The one answer to "what is on disk?": a parallel walk, compared with the last one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;

use super::rule_files::{is_marked, leads_nowhere, load_rules, nested_rules, read_gitignore};
use super::safe_files::SafeFiles;
use super::walk::{Walked, Walker};
use crate::base::quick_hash::quick_hash;
use crate::engine::fs::disk;
use crate::engine::fs::mounts::{listed_below, mounts_in};
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, ScanCache, StoreDir, load_overrides, save_overrides};
use crate::model::Disk;
use crate::model::anchors::History;
use crate::model::coverage::{Checker, NestedRules, Overrides, Presence, Rules, Verdict};
use crate::model::files::{
    Abilities, Comparable as _, Hash, Kind, Mounts, Node, PathFilter, Snapshot, Uncovered,
    UsualModes, path,
};
use crate::model::scan::{Limits, Scan, ScannedFolder};

/// What a scan looks at.
#[derive(Clone, Copy)]
pub enum Dirty<'a> {
    Everything,
    /// The scan has only these files and folders, and the folders that lead to them. It does without
    /// the cache, and fails with [`TooBig`](crate::model::scan::TooBig) past [`Limits::NARROW`].
    Paths(&'a PathFilter),
}

impl Dirty<'_> {
    pub(super) fn reaches(self, folder: &str, name: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Paths(paths) => paths.reaches(&path::join(folder, name)),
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
    mount_points: OnceLock<Vec<String>>,
}

impl<'a> Scanner<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let store = project.store()?;
        let safe_files = SafeFiles::of(store.as_ref())?;
        let rules = load_rules(project, &safe_files)?;
        Ok(Self { project, rules, safe_files, store, mount_points: OnceLock::new() })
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
        let cache = || self.store.as_ref().map(ScanCache::load).unwrap_or_default().root;
        let abilities =
            self.store.as_ref().map_or(Ok(Abilities::NATIVE), StoreDir::known_abilities)?;
        let walked = self.walk(dirty, 0, rules, cache, base)?;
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
        let walked = self.walk(dirty, store.now_ns.get(), rules, || store.scan_cache(), base)?;
        self.safe_files.keep(self.project.root(), store)?;
        walked.read(self.project, Some(store), base.map(|base| base.meta.usual), store.abilities)
    }

    /// Reads none of them. Fails with [`TooBig`](crate::model::scan::TooBig).
    pub fn has_files(&self, limits: Limits) -> Result<bool> {
        let walker = self.walker(Dirty::Everything, 0, limits);
        Ok(walker.walk(self.rules.clone(), ScannedFolder::default, None)?.root.weight().0 > 0)
    }

    fn walk(
        &self,
        dirty: Dirty<'_>,
        now_ns: i128,
        rules: Rules,
        cache: impl Fn() -> ScannedFolder,
        base: Option<&Snapshot<'_>>,
    ) -> Result<Walked> {
        match dirty {
            Dirty::Everything => {
                self.walker(dirty, now_ns, Limits::PROJECT).walk(rules, cache, base)
            }
            Dirty::Paths(_) => {
                self.walker(dirty, now_ns, Limits::NARROW).walk(rules, ScannedFolder::default, None)
            }
        }
    }

    /// Changes with all that has a say in coverage and is no file of the project: the settings, the
    /// mounts, and git's files, also those of the `nested` repositories.
    pub fn outer_digest(&self, history: &History, nested: &BTreeSet<String>) -> Result<u64> {
        let exceptions = self.overrides_today(history)?.0.exceptions;
        let mut scope = self.rules.clone().with_exceptions(exceptions).outermost;
        for folder in nested {
            let rules = self.nested_rules(folder)?.unwrap_or_default();
            scope = scope.enter(folder, Verdict::Covered, Vec::new(), rules);
        }
        Ok(quick_hash((scope.digest, scope.index_digest, self.mount_points()?)))
    }

    /// Where the system lists something as mounted in the project.
    pub fn mount_points(&self) -> Result<&[String]> {
        if self.mount_points.get().is_none() {
            let listed = listed_below(&self.project.root().to_string_lossy())?;
            self.mount_points.set(listed.unwrap_or_default()).ok();
        }
        Ok(self.mount_points.get().expect("it has just been set"))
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
