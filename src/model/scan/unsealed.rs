//! How the project differs from an anchor, and which of the differences call for a new one.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::result::Scan;
use crate::model::coverage::{Checker, Presence};
use crate::model::disk::Disk;
use crate::model::files::{
    Change, Difference, Gaps, PathFilter, Seen, Snapshot, Uncovered, differences, folder, path,
    same,
};

/// An anchor names at most this many ignored paths, folders first. A build can leave far more
/// object files than that, and the anchor's own `.gitignore` speaks for those.
const MOST_IGNORED_NAMED: usize = 1000;

#[derive(Default)]
pub struct Unsealed {
    pub changes: Vec<Change>,
    /// Recorded with the next anchor but no reason for one: paths that are no longer covered,
    /// and folders that only shelter such paths.
    pub quiet: Vec<Change>,
    /// For the next anchor's meta file.
    pub gaps: Gaps,
}

impl Unsealed {
    pub fn between(base: &Snapshot<'_>, scan: &Scan, disk: &dyn Disk) -> Result<Self> {
        Self::within(&PathFilter::default(), base, scan, disk)
    }

    /// The same for a scan of only these `places`. Elsewhere, all is taken to be as in `base`.
    pub fn within(
        places: &PathFilter,
        base: &Snapshot<'_>,
        scan: &Scan,
        disk: &dyn Disk,
    ) -> Result<Self> {
        let mut unsealed = Self::default();
        let mut checker = Checker::new(&scan.rules, disk);
        for Difference { path, held, mut seen } in differences(base, scan, places)? {
            // An ignored folder is not searched once git tracks nothing in it.
            if seen == Seen::Uncovered(Uncovered::Ignored)
                && !base.meta.was_uncovered(&path)
                && disk.presence(&path, false) == Presence::Absent
            {
                seen = Seen::Absent;
                unsealed.gaps.deleted.insert(path.clone());
            }
            let after = seen.node().map(|node| scan.reconcile(node, held));
            let excluded = match (seen, held) {
                (Seen::Uncovered(why), _) => Some(why),
                // A restore does not bring these back, so their absence is no deletion.
                (Seen::Absent, Some(held)) => match checker.exclusion(&path, held.is_folder())? {
                    Some(why @ (Uncovered::Safe | Uncovered::Worktree)) => Some(why),
                    _ if scan.abilities.cannot_show(held) => {
                        scan.has_folder(path::split(&path).0).then_some(Uncovered::Special)
                    }
                    why => why.filter(|_| base.meta.only_saved(&path)),
                },
                _ => None,
            };
            if let Some(why) = excluded
                && !path::ancestors(&path).any(|above| unsealed.gaps.uncovered.contains(above))
            {
                let is_outdated = why.cannot_be_held() && seen != Seen::Absent;
                unsealed.gaps.outdated.extend(is_outdated.then(|| path.clone()));
                unsealed.gaps.uncovered.insert(path.clone());
            }
            let change = Change { path, before: held, after };
            match excluded {
                Some(why) if why.cannot_be_held() => {}
                Some(_) => unsealed.quiet.push(change),
                None if same(held, after) => {}
                None if after.is_none() && base.meta.only_saved(&change.path) => {
                    unsealed.quiet.push(change)
                }
                None if held.is_none() && matches!(seen, Seen::Shelter(_)) => {
                    unsealed.quiet.push(change)
                }
                None => unsealed.changes.push(change),
            }
        }
        let (others, mut ignored): (Vec<_>, Vec<_>) =
            scan.uncovered.iter().partition(|uncovered| uncovered.why != Uncovered::Ignored);
        ignored.sort_by_key(|uncovered| !uncovered.is_folder);
        ignored.truncate(MOST_IGNORED_NAMED);
        unsealed
            .gaps
            .uncovered
            .extend(others.into_iter().chain(ignored).map(|uncovered| uncovered.path.clone()));
        let (gaps, earlier) = (&mut unsealed.gaps, &base.meta.gaps);
        gaps.shelters = scan.shelters();
        for (paths, earlier) in [
            (&mut gaps.uncovered, &earlier.uncovered),
            (&mut gaps.outdated, &earlier.outdated),
            (&mut gaps.shelters, &earlier.shelters),
        ] {
            paths.retain(|path| places.matches(path));
            paths.extend(earlier.iter().filter(|path| !places.matches(path)).cloned());
        }
        Ok(unsealed)
    }

    /// The paths where the next anchor will differ from `base` even if they stay as they are.
    pub fn loose_ends<'a>(&'a self, base: &'a Gaps) -> impl Iterator<Item = &'a String> {
        (self.quiet.iter().map(|change| &change.path))
            .chain(self.gaps.uncovered.symmetric_difference(&base.uncovered))
            .chain(self.gaps.outdated.symmetric_difference(&base.outdated))
            .chain(self.gaps.shelters.symmetric_difference(&base.shelters))
    }

    /// For a scan that was made to look at the ignored paths in `forced`: only those in
    /// `wanted` are sealed, and none counts as covered.
    pub fn treat_as_ignored(&mut self, forced: &BTreeSet<String>, wanted: &HashSet<&str>) {
        let shelters: HashSet<_> = forced.iter().flat_map(|path| path::ancestors(path)).collect();
        let stays_ignored = |change: &mut Change| {
            let path = change.path.as_str();
            forced.contains(path) && !wanted.contains(path)
                || change.before.is_none()
                    && shelters.contains(path)
                    && folder(change.after).is_some()
        };
        let ignored = self
            .changes
            .extract_if(.., stays_ignored)
            .map(|change| Change { after: folder(change.after), ..change });
        self.quiet.extend(ignored.filter(|change| !same(change.before, change.after)));
        self.gaps.uncovered.extend(forced.iter().cloned());
    }
}
