//! The one table of what timetravels have done to ignored paths. The restore planner settles it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checker::Checker;
use super::rules::{Rules, read_gitignore};
use crate::engine::store::{StoreDir, state_files};
use crate::engine::{Reader, Writer};
use crate::model::node::{Hash, Node, leaf};
use crate::model::path;
use crate::model::snapshot::Snapshot;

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
    fn take(&mut self, rules: &Rules, folder: &str) -> Result<Hash> {
        if let Some(&known) = self.0.get(folder) {
            return Ok(known);
        }
        let outer = match folder {
            "" => rules.outer_ignores,
            _ => self.take(rules, path::split(folder).0)?,
        };
        let hash =
            Hash::of_blob(&[&outer.0[..], &read_gitignore(&rules.root.join(folder))?].concat());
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
}

impl Overrides {
    /// Follows any edit of an ignore file that has a say, and says whether there was one. That ends
    /// the covering of a path, but its ignoring only if some line is about it by then.
    pub fn lapse(&mut self, rules: &Rules) -> Result<bool> {
        let (mut now, mut checker) = (Fingerprints::default(), Checker::new(rules));
        let Exceptions { ignored, covered } = &mut self.exceptions;
        for (paths, is_ignoring) in [(ignored, true), (covered, false)] {
            for path in std::mem::take(paths) {
                let folder = path::split(&path).0;
                let is_unedited =
                    self.fingerprints.0.get(folder) == Some(&now.take(rules, folder)?);
                if is_unedited || is_ignoring && !checker.has_line_about(&path)? {
                    paths.insert(path);
                }
            }
        }
        let is_news = now.0.iter().any(|(folder, it)| self.fingerprints.0.get(folder) != Some(it));
        self.fingerprints = now;
        Ok(is_news)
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

    /// Puts `exceptions` in force for the ignore files as they are now.
    pub fn except(
        &mut self,
        exceptions: Exceptions,
        rules: impl FnOnce() -> Result<Rules>,
    ) -> Result<()> {
        self.fingerprints = Fingerprints::default();
        if !exceptions.is_empty() {
            let rules = rules()?;
            for path in exceptions.ignored.iter().chain(&exceptions.covered) {
                self.fingerprints.take(&rules, path::split(path).0)?;
            }
        }
        self.exceptions = exceptions;
        Ok(())
    }

    /// Needs the lock.
    pub fn save(&self, store: &StoreDir) -> Result<()> {
        let file = store.state_file(state_files::OVERRIDES);
        if self.exceptions.is_empty() && self.borrowed.is_empty() {
            return file.remove();
        }
        file.save(self)
    }
}

impl Reader {
    pub fn overrides(&self) -> Result<Overrides> {
        let Some(store) = &self.store else { return Ok(Overrides::default()) };
        match store.state_file(state_files::OVERRIDES).load()? {
            None if store.needs_migration()? => self.overrides_of_format_1(store),
            saved => Ok(saved.unwrap_or_default()),
        }
    }

    /// The files that wait to be given back, which upkeep must keep.
    pub fn borrowed_files(&self) -> Result<Vec<(String, Hash)>> {
        let files = |(path, loans): (String, Vec<Loan>)| {
            loans.into_iter().filter_map(move |loan| Some((path.clone(), leaf(loan.was)?.hash)))
        };
        Ok(self.overrides()?.borrowed.into_iter().flat_map(files).collect())
    }
}

impl Writer {
    /// Saves the table only if `change` makes a difference.
    pub fn edit_overrides(&self, change: impl FnOnce(&mut Overrides) -> Result<()>) -> Result<()> {
        let before = self.overrides()?;
        let mut overrides = before.clone();
        change(&mut overrides)?;
        if overrides == before { Ok(()) } else { overrides.save(&self.dir) }
    }

    /// For when it is not known what a timetravel should have kept ignoring: all that the newest
    /// anchors list as not covered is added to `overrides`.
    pub fn keep_ignoring_what_was_left_out(&self, mut overrides: Overrides) -> Result<()> {
        let (history, mut exceptions) = (&self.history, overrides.exceptions.clone());
        let current = self.snapshot_at(history.current).ok();
        for index in [history.current, history.heading, history.records.len().checked_sub(1)] {
            let left_out = self.snapshot_at(index).map(|files| files.meta.gaps.uncovered);
            exceptions.ignored.extend(left_out.into_iter().flatten().filter(|path| {
                let is_covered_file = |files: &Snapshot<'_>| {
                    !files.meta.was_uncovered(path)
                        && files.get(path).is_ok_and(|it| leaf(it).is_some())
                };
                !current.as_ref().is_some_and(is_covered_file)
            }));
        }
        // What the current anchor holds inside such a folder stays covered.
        if let Some(current) = &current {
            let folders = path::PathFilter::new(exceptions.ignored.iter().cloned());
            let held = match exceptions.ignored.is_empty() {
                true => Vec::new(),
                false => self.snapshot_at(None)?.changes_to(current, &folders).unwrap_or_default(),
            };
            let files = held.into_iter().filter(|change| leaf(change.after).is_some());
            let paths = files.map(|change| change.path);
            exceptions.covered.extend(paths.filter(|path| !current.meta.was_uncovered(path)));
        }
        overrides.except(exceptions, || Rules::load(&self.project))?;
        overrides.save(&self.dir)
    }
}
