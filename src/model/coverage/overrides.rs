//! The one table of what timetravels have done to ignored paths. The restore planner settles it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checker::Checker;
use super::rules::Rules;
use crate::model::anchors::History;
use crate::model::disk::Disk;
use crate::model::files::{Hash, Node, PathFilter, Snapshot, leaf, path};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    pub exceptions: Exceptions,
    pub fingerprints: Fingerprints,
    pub borrowed: Loans,
}

/// Where the ignore files are overruled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exceptions {
    /// Ignored before the timetravel, although the rules that it brought back would cover them.
    pub ignored: BTreeSet<String>,
    /// Brought back by it, although today's rules ignore them.
    pub covered: BTreeSet<String>,
}

/// For each path, oldest first: it can be borrowed again before it has been given back.
pub type Loans = BTreeMap<String, Vec<Loan>>;

/// An ignored path that a restore took over, because its target held it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Loan {
    pub was: Option<Node>,
    /// What the restore put in its place.
    pub lent: Option<Hash>,
    /// Whether that was left covered.
    pub is_covered: bool,
    /// For a created path that is not known to be ignored anywhere. It ends with the next anchor.
    pub is_passing: bool,
    /// The order of the first anchor that knew the path as borrowed.
    pub since: u64,
}

/// For each folder, a hash of the ignore files that have a say in it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprints(BTreeMap<String, Hash>);

impl Fingerprints {
    fn take(&mut self, rules: &Rules, disk: &dyn Disk, folder: &str) -> Result<Hash> {
        if let Some(&known) = self.0.get(folder) {
            return Ok(known);
        }
        let outer = match folder {
            "" => rules.outer_ignores,
            _ => self.take(rules, disk, path::split(folder).0)?,
        };
        let hash = Hash::of_blob(&[&outer.0[..], &disk.gitignore(folder)?].concat());
        self.0.insert(folder.to_owned(), hash);
        Ok(hash)
    }
}

impl Exceptions {
    pub fn is_empty(&self) -> bool {
        self.ignored.is_empty() && self.covered.is_empty()
    }

    pub fn covers_inside(&self, folder: &str) -> bool {
        self.covered
            .range(path::join(folder, "")..)
            .next()
            .is_some_and(|next| path::below(next, folder).is_some())
    }

    /// For when it is not known what a timetravel should have kept ignoring: adds all that the
    /// newest anchors list as not covered.
    pub fn and_what_was_left_out(mut self, history: &History) -> Self {
        let current = history.snapshot_at(history.current).ok();
        for index in [history.current, history.heading, history.records.len().checked_sub(1)] {
            let left_out = history.snapshot_at(index).map(|files| files.meta.gaps.uncovered);
            self.ignored.extend(left_out.into_iter().flatten().filter(|path| {
                let is_covered_file = |files: &Snapshot<'_>| {
                    !files.meta.was_uncovered(path)
                        && files.get(path).is_ok_and(|it| leaf(it).is_some())
                };
                !current.as_ref().is_some_and(is_covered_file)
            }));
        }
        // What the current anchor holds inside such a folder stays covered.
        if let Some(current) = &current {
            let folders = PathFilter::new(self.ignored.iter().cloned());
            let held = match self.ignored.is_empty() {
                true => Vec::new(),
                false => current.as_additions(&folders).unwrap_or_default(),
            };
            let files = held.into_iter().filter(|change| leaf(change.after).is_some());
            let paths = files.map(|change| change.path);
            self.covered.extend(paths.filter(|path| !current.meta.was_uncovered(path)));
        }
        self
    }
}

impl Overrides {
    /// Ends the passing loans that an anchor has followed, and follows any edit of an ignore file that
    /// has a say. An edit ends the covering of a path, but its ignoring only if some line is about it
    /// by then. Says whether anything has changed.
    pub fn lapse(&mut self, rules: &Rules, disk: &dyn Disk, next_order: u64) -> Result<bool> {
        let has_passed = self.end_loans(|_, loan| loan.is_passing && loan.since < next_order);
        let (mut now, mut checker) = (Fingerprints::default(), Checker::new(rules, disk));
        let Exceptions { ignored, covered } = &mut self.exceptions;
        for (paths, is_ignoring) in [(ignored, true), (covered, false)] {
            for path in std::mem::take(paths) {
                let folder = path::split(&path).0;
                let is_unedited =
                    self.fingerprints.0.get(folder) == Some(&now.take(rules, disk, folder)?);
                if is_unedited || is_ignoring && !checker.has_line_about(&path)? {
                    paths.insert(path);
                }
            }
        }
        let is_news = now.0.iter().any(|(folder, it)| self.fingerprints.0.get(folder) != Some(it));
        self.fingerprints = now;
        Ok(is_news || has_passed)
    }

    pub fn lend(&mut self, path: String, loan: Loan) {
        let loans = self.borrowed.entry(path).or_default();
        match loans.last_mut().filter(|last| last.since == loan.since) {
            // No anchor lies between the two, so none would ask for the second.
            Some(last) => {
                *last =
                    Loan { was: last.was, is_passing: last.is_passing && loan.is_passing, ..loan }
            }
            None => loans.push(loan),
        }
    }

    /// Says whether any has ended.
    pub fn end_loans(&mut self, has_ended: impl Fn(&str, &Loan) -> bool) -> bool {
        let mut is_news = false;
        self.borrowed.retain(|path, loans| {
            is_news |= loans.extract_if(.., |loan| has_ended(path, loan)).count() > 0;
            !loans.is_empty()
        });
        is_news
    }

    /// Notes the ignore files as they are now, for which the exceptions hold.
    pub fn take_fingerprints(&mut self, rules: &Rules, disk: &dyn Disk) -> Result<()> {
        for path in self.exceptions.ignored.iter().chain(&self.exceptions.covered) {
            self.fingerprints.take(rules, disk, path::split(path).0)?;
        }
        Ok(())
    }

    /// The files that wait to be given back, which upkeep must keep.
    pub fn borrowed_files(&self) -> impl Iterator<Item = (&String, Hash)> {
        self.borrowed.iter().flat_map(|(path, loans)| {
            loans.iter().filter_map(move |loan| Some((path, leaf(loan.was)?.hash)))
        })
    }
}
