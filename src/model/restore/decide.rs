//! What becomes of one path that is not as the goal wants it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::goal::Goal;
use super::loans::Borrowing;
use super::plan::{LeftAlone, Plan};
use super::wanted::Wanted;
use crate::model::coverage::Checker;
use crate::model::files::{
    Change, Difference, Hash, Mounts, Node, Seen, Uncovered, folder, leaf, path, same,
};
use crate::model::scan::Scan;

const MOUNTED: &str = "mounted since that anchor";

pub struct PlanBuilder<'a, 'r> {
    pub scan: &'a Scan,
    pub wanted: &'a Wanted,
    pub borrowing: &'a Borrowing<'r>,
    pub today: Checker<'a>,
    /// By the rules of the state to go back to.
    pub then: Checker<'a>,
    /// The mounts that that state did not have, and whether it may write to each.
    pub foreign: BTreeMap<String, bool>,
    pub removed: HashSet<&'a str>,
    /// Covered today, but missing from that state only because it did not cover them.
    pub kept: Vec<(String, bool)>,
    pub plan: Plan,
}

impl<'a> PlanBuilder<'a, '_> {
    pub fn decide(
        &mut self,
        Difference { path, held: target, seen }: &'a Difference,
    ) -> Result<()> {
        let present = seen.node().map(|node| self.scan.reconcile(node, *target));
        if let Seen::Uncovered(why) = *seen {
            let is_expected =
                self.borrowing.is_pinned(path) || !self.wanted.meta.was_uncovered(path);
            let failed = why.cannot_be_held() && is_expected;
            self.plan.left_alone.push(LeftAlone { failed, ..LeftAlone::uncovered(path, why) });
            return Ok(());
        }
        if same(present, *target) {
            return Ok(());
        }
        let mount = path::ancestors(path).chain([path.as_str()]).find(|above| {
            self.foreign.get(*above).is_some_and(|may_write| !may_write || target.is_none())
        });
        if let Some(mount) = mount {
            let failed = leaf(*target).is_some();
            self.plan.left_alone.push(LeftAlone { failed, ..LeftAlone::because(mount, MOUNTED) });
            return Ok(());
        }
        let left_alone = match (present, target) {
            _ if !path::is_writable(path) => {
                Some(LeftAlone::failure(path, "its name is not possible on this system"))
            }
            // The scan has ruled on it already.
            (present, target) if leaf(present).and(leaf(*target)).is_some() => None,
            (_, Some(target)) => {
                let exclusion = self.today.exclusion(path, target.is_folder())?;
                exclusion
                    .filter(|why| *why != Uncovered::Ignored)
                    .map(|why| LeftAlone::uncovered(path, why))
            }
            (Some(present), None)
                if matches!(seen, Seen::Covered(_)) && self.was_not_covered(path, present)? =>
            {
                self.kept.push((path.clone(), present.is_folder()));
                Some(LeftAlone::because(path, "not covered at that anchor"))
            }
            _ => None,
        };
        if let Some(left_alone) = left_alone {
            self.plan.left_alone.push(left_alone);
        } else if folder(present).is_none() || folder(*target).is_some() || self.ends_up_empty(path)
        {
            self.removed.extend(target.is_none().then_some(path.as_str()));
            self.plan.changes.push(Change { path: path.clone(), before: present, after: *target });
        } else if target.is_some() {
            self.plan.left_alone.push(LeftAlone::failure(
                path,
                "a folder with files that fp does not cover is in its place",
            ));
        } else if matches!(seen, Seen::Covered(_)) && self.shelters_something(path) {
            self.plan
                .left_alone
                .push(LeftAlone::because(path, "holds files that fp does not cover"));
        }
        Ok(())
    }

    fn was_not_covered(&mut self, path: &str, present: Node) -> Result<bool> {
        // An ignored folder that held nothing but tracked files goes with them.
        let emptied =
            present.is_folder() && present.hash != Hash::empty_tree() && self.ends_up_empty(path);
        let must_go =
            self.borrowing.is_pinned(path) || self.wanted.meta.gaps.deleted.contains(path);
        // The rules ask today's index, which may track what it did not then.
        let was_named = self.wanted.meta.gaps.uncovered.contains(path);
        Ok(!emptied
            && !must_go
            && (was_named || self.then.exclusion(path, present.is_folder())?.is_some()))
    }

    fn ends_up_empty(&self, path: &str) -> bool {
        self.scan.names_in(path).all(|name| self.removed.contains(path::join(path, name).as_str()))
    }

    fn shelters_something(&self, path: &str) -> bool {
        self.scan.names_in(path).any(|name| {
            matches!(self.scan.seen(&path::join(path, name)), Seen::Uncovered(_) | Seen::Shelter(_))
        })
    }
}

/// Nothing is deleted from such a mount. It is written to only if the person has named it or a
/// path in it, or if the anchor is from before anchors recorded their mounts.
pub fn foreign_mounts(goal: &Goal, wanted: &Wanted, mut mounts: Mounts) -> BTreeMap<String, bool> {
    let then = wanted.meta.gaps.mounts.as_ref();
    mounts.retain(|path, name| then.is_none_or(|then| then.get(path) != Some(name)));
    let is_named = |mount: &str| {
        let is_inside = |named: &String| path::is_within(named, mount);
        matches!(goal, Goal::Paths(_, filter) if filter.named().any(is_inside))
    };
    mounts.keys().map(|path| (path.clone(), then.is_none() || is_named(path))).collect()
}
