//! What each scan leaves for the next step, so that this can do without a walk.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scan_writer::{ScanWriter, Written};
use crate::engine::fs::{disk, stat};
use crate::engine::store::{LockedStore, state_files};
use crate::engine::watcher::{MOST_PATHS, Mark, News, Watcher};
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::anchors::{History, Label};
use crate::model::files::{Hash, PathFilter, Seen, Snapshot};
use crate::model::scan::Scan;
use crate::model::scan::narrow::{places_to_scan, reach_of};

/// The files differ from `tree` only at the loose ends, and where they have changed since.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct LastLook {
    tree: Hash,
    loose_ends: Vec<String>,
    /// See [`Scanner::outer_digest`].
    outer_digest: u64,
    nested: BTreeSet<String>,
    /// From where on the watcher knows those changes.
    mark: Option<Mark>,
}

/// Takes the files to a tree, and keeps the [`LastLook`] and the watcher in line with that.
pub struct Lookout<'a> {
    store: &'a LockedStore,
    history: &'a History,
    scanner: &'a Scanner<'a>,
    watcher: Watcher<'a>,
    last: Option<LastLook>,
    starts_a_watcher: bool,
}

impl<'a> Lookout<'a> {
    pub fn new(store: &'a LockedStore, history: &'a History, scanner: &'a Scanner<'a>) -> Self {
        let last = store.dir.state_file(state_files::LAST_LOOK).load_cache();
        let watcher = Watcher::of(scanner.project.root());
        Self { store, history, scanner, watcher, last, starts_a_watcher: false }
    }

    /// If there is none, and the walk shows that it is worth having.
    pub fn starting_a_watcher(self) -> Self {
        Self { starts_a_watcher: true, ..self }
    }

    /// Looks only at the `named` paths or, without any, at those that the watcher gives. `None` if
    /// there is any doubt that this is enough.
    pub fn glance(
        &self,
        base: &Snapshot<'_>,
        named: Option<Vec<String>>,
    ) -> Result<Option<Written>> {
        let Self { store, history, scanner, .. } = *self;
        let is_usable = |last: &&LastLook| {
            last.tree == base.tree
                && (named.is_some() || last.mark.is_some())
                && !store.stamps.borrow().is_in_doubt()
                && self.has_rules_of(last)
        };
        let Some(last) = self.last.as_ref().filter(is_usable) else { return Ok(None) };
        let is_watched = named.is_none();
        let (mut changed, mut mark) = match named {
            Some(named) => (named, last.mark),
            None => match self.watcher.news_since(last.mark) {
                Some(News { paths: Some(paths), mark }) => (paths, Some(mark)),
                _ => return Ok(None),
            },
        };
        if changed.is_empty() {
            return Ok(Some(Written::Nothing(Vec::new())));
        }
        if changed.len() + last.loose_ends.len() > MOST_PATHS
            || changed.iter().any(|path| has_other_names(&scanner.project.root().join(path)))
        {
            return Ok(None);
        }
        changed.extend_from_slice(&last.loose_ends);
        let Some(places) = places_to_scan(&changed, base, scanner)? else { return Ok(None) };
        let scan = scanner.scan_into(store, history, Some(base), Dirty::Paths(&places))?;
        let written = self.writer_of(&scan).write_within(&places, base)?;

        let new: Vec<_> =
            scan.route.folders.iter().filter(|it| places.matches(it)).cloned().collect();
        if is_watched && !new.is_empty() && !self.watcher.watch_too(new) {
            mark = None;
        }
        let nested = &last.nested | &scan.route.nested;
        let outer_digest = match nested == last.nested {
            true => last.outer_digest,
            false => scanner.outer_digest(history, &nested)?,
        };
        let (tree, loose_ends) = where_it_ends(&written, base.tree);
        self.remember(Some(LastLook { tree, loose_ends, outer_digest, nested, mark }));
        Ok(Some(written))
    }

    /// Looks at everything. The tree is `None` if the files do not differ from `base`.
    pub fn walk(&self, base: Result<Snapshot<'_>>, label: &Label) -> Result<(Scan, Option<Hash>)> {
        let Self { store, history, scanner, .. } = *self;
        // Whatever changes during the walk comes after this mark.
        let mark = self.watcher.news_since(self.last.as_ref().and_then(|last| last.mark));
        let mark = mark.map(|news| news.mark);
        let scan = scanner.scan_into(store, history, base.as_ref().ok(), Dirty::Everything)?;
        let base_tree = base.as_ref().map_or(Hash::empty_tree(), |base| base.tree);
        let written = self.writer_of(&scan).write_on(history, base, label)?;

        let (tree, loose_ends) = where_it_ends(&written, base_tree);
        if mark.is_some() {
            self.count_what_was_missed(tree).ok();
        }
        let can_be_watched = || self.can_be_watched(&scan);
        if mark.is_none()
            && self.starts_a_watcher
            && Watcher::is_worth(&scan.route)
            && can_be_watched()
        {
            self.watcher.start(&scan.route);
        }
        let mark = mark.filter(|_| can_be_watched() && self.watcher.watch_only(&scan.route));
        let nested = scan.route.nested.clone();
        // A scan of some paths cannot tell what fits the limits.
        let digest =
            scanner.outer_digest(history, &nested).ok().filter(|_| scan.rules.excess.is_empty());
        self.remember(digest.map(|outer_digest| LastLook {
            tree,
            loose_ends,
            outer_digest,
            nested,
            mark,
        }));
        Ok((scan, written.tree()))
    }

    fn writer_of<'b>(&'b self, scan: &'b Scan) -> ScanWriter<'b> {
        ScanWriter { store: self.store, scanner: self.scanner, scan, adjust: &|_| () }
    }

    fn has_rules_of(&self, last: &LastLook) -> bool {
        self.scanner
            .outer_digest(self.history, &last.nested)
            .is_ok_and(|it| it == last.outer_digest)
    }

    /// Whether every write to a covered file passes through this system, and one file system of it.
    fn can_be_watched(&self, scan: &Scan) -> bool {
        let is_left_out = |path: &String| matches!(scan.seen(path), Seen::Uncovered(_));
        stat::stamps_folders(self.scanner.project.root())
            && self.scanner.mount_points().is_ok_and(|points| points.iter().all(is_left_out))
    }

    /// Tells the watcher of the changes up to `tree` that it has not reported.
    fn count_what_was_missed(&self, tree: Hash) -> Result<()> {
        let last = self.last.as_ref().filter(|last| last.tree != tree && self.has_rules_of(last));
        let Some(last) = last else { return Ok(()) };
        let Some(heard) = self.watcher.news_since(last.mark).and_then(|news| news.paths) else {
            return Ok(());
        };
        let known = heard.iter().chain(&last.loose_ends).map(|path| reach_of(path).to_owned());
        let (known, objects) = (PathFilter::new(known), &*self.store.objects);
        let changes = Snapshot::load(objects, last.tree)?
            .changes_to(&Snapshot::load(objects, tree)?, &PathFilter::default())?;
        let is_missed = |path: &str| known.is_everything() || !known.matches(path);
        match changes.iter().filter(|it| it.of_files().is_some() && is_missed(&it.path)).count() {
            0 => {}
            missed => self.watcher.note_missed(missed),
        }
        Ok(())
    }

    /// An older one that stays is still true.
    fn remember(&self, look: Option<LastLook>) {
        let file = self.store.dir.state_file(state_files::LAST_LOOK);
        if look != self.last {
            look.map_or_else(|| file.remove(), |look| file.save_cache(&look)).ok();
        }
    }
}

/// The tree that the files are on now, and its loose ends: more than enough to rule out a glance.
fn where_it_ends(written: &Written, base: Hash) -> (Hash, Vec<String>) {
    match written {
        Written::Tree(tree) => (*tree, Vec::new()),
        Written::Nothing(ends) => (base, ends.iter().take(MOST_PATHS).cloned().collect()),
    }
}

/// A write to such a file is reported under only one of them.
fn has_other_names(place: &Path) -> bool {
    #[cfg(unix)]
    return disk::look(place).is_ok_and(|found| {
        found.is_some_and(|it| it.is_file() && std::os::unix::fs::MetadataExt::nlink(&it) > 1)
    });
    #[cfg(not(unix))]
    return (disk::look(place), false).1;
}
