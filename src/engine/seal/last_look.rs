//! What each scan leaves for the next step, so that this can do without a walk.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scan_writer::{ScanWriter, Written};
use crate::engine::fs::stat;
use crate::engine::store::{LockedStore, state_files};
use crate::engine::watcher::{MOST_PATHS, Mark, News, Watcher};
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::anchors::{History, Label};
use crate::model::files::{Hash, PathFilter, Seen, Snapshot, Uncovered};
use crate::model::scan::Scan;
use crate::model::scan::narrow::{places_to_scan, reach_of};

/// The files differ from `tree` only at the loose ends, and where they have changed since.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct LastLook {
    tree: Hash,
    loose_ends: Vec<String>,
    /// Whether a fault kept one of those from being read.
    has_unread: bool,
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
        if changed.is_empty() && !last.has_unread {
            return Ok(Some(Written::Nothing(Vec::new())));
        }
        if changed.len() + last.loose_ends.len() > MOST_PATHS {
            return Ok(None);
        }
        changed.extend_from_slice(&last.loose_ends);
        let Some(places) = places_to_scan(&changed, base, scanner)? else { return Ok(None) };
        let scan = scanner.scan_into(store, history, Some(base), Dirty::Paths(&places))?;
        // A write is reported under only one of a file's names.
        if scan.route.has_hard_links {
            return Ok(None);
        }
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
        let look = LastLook::after(&scan, &written, base.tree, outer_digest);
        self.remember(Some(LastLook { nested, mark, ..look }));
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

        if mark.is_some() {
            self.count_what_was_missed(written.tree().unwrap_or(base_tree)).ok();
        }
        let is_wanted = mark.is_none() && self.starts_a_watcher && Watcher::is_worth(&scan.route);
        if is_wanted && self.can_be_watched(&scan) {
            self.watcher.start(&scan.route);
        }
        let mark =
            mark.filter(|_| self.can_be_watched(&scan) && self.watcher.watch_only(&scan.route));
        // A scan of some paths cannot tell what fits the limits.
        let digest = scanner.outer_digest(history, &scan.route.nested).ok();
        let digest = digest.filter(|_| scan.rules.excess.is_empty());
        self.remember(
            digest.map(|it| LastLook { mark, ..LastLook::after(&scan, &written, base_tree, it) }),
        );
        Ok((scan, written.tree()))
    }

    fn writer_of<'b>(&'b self, scan: &'b Scan) -> ScanWriter<'b> {
        ScanWriter { store: self.store, scanner: self.scanner, scan, adjust: &|_| Ok(()) }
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

impl LastLook {
    fn after(scan: &Scan, written: &Written, base: Hash, outer_digest: u64) -> Self {
        let (tree, ends) = match written {
            Written::Tree(tree) => (*tree, &[][..]),
            Written::Nothing(ends) => (base, &ends[..]),
        };
        let unread = scan.uncovered.iter().filter(|it| it.why == Uncovered::Faulty);
        let unread: Vec<_> = unread.map(|it| &it.path).collect();
        Self {
            tree,
            has_unread: !unread.is_empty(),
            // So many are enough to rule out a glance.
            loose_ends: unread.into_iter().chain(ends).take(MOST_PATHS + 1).cloned().collect(),
            outer_digest,
            nested: scan.route.nested.clone(),
            mark: None,
        }
    }
}
