//! Ruling on single paths, which need not exist, as opposed to walking the project.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::rules::{Ignored, Presence, Rules, Verdict};
use super::scope::Scope;
use crate::model::disk::Disk;
use crate::model::files::{Uncovered, path};

pub struct Checker<'a> {
    rules: &'a Rules,
    disk: &'a dyn Disk,
    /// The text to assume for the `.gitignore` of these folders.
    gitignores: HashMap<String, Vec<u8>>,
    /// The scope inside each folder met so far, or why nothing in it is covered.
    scopes: HashMap<String, Result<Scope, Uncovered>>,
    /// The ignored folders among them, which a scan does not enter.
    skipped: HashSet<String>,
}

impl<'a> Checker<'a> {
    pub fn new(rules: &'a Rules, disk: &'a dyn Disk) -> Self {
        Self::assuming(rules, disk, HashMap::new())
    }

    pub fn assuming(
        rules: &'a Rules,
        disk: &'a dyn Disk,
        gitignores: HashMap<String, Vec<u8>>,
    ) -> Self {
        Self { rules, disk, gitignores, scopes: HashMap::new(), skipped: HashSet::new() }
    }

    /// Why `path` is not covered, if it is not.
    pub fn exclusion(&mut self, path: &str, is_folder: bool) -> Result<Option<Uncovered>> {
        self.verdict(path, is_folder).map(Verdict::exclusion)
    }

    /// The same as if it were on disk, where an absent file counts as one that git tracks.
    pub fn exclusion_once_there(
        &mut self,
        path: &str,
        is_folder: bool,
    ) -> Result<Option<Uncovered>> {
        self.verdict_on(path, is_folder, Presence::Plain).map(Verdict::exclusion)
    }

    /// See [`Rules::has_line_about`].
    pub(super) fn has_line_about(&mut self, path: &str) -> Result<bool> {
        let (is_folder, scope) = (self.disk.is_folder(path)?, self.scope(path::split(path).0)?);
        Ok(scope.is_ok_and(|scope| self.rules.has_line_about(&scope, path, is_folder)))
    }

    fn verdict(&mut self, path: &str, is_folder: bool) -> Result<Verdict> {
        self.verdict_on(path, is_folder, self.disk.presence(path, is_folder))
    }

    fn verdict_on(&mut self, path: &str, is_folder: bool, presence: Presence) -> Result<Verdict> {
        let folder = path::split(path).0;
        let verdict = match self.scope(folder)? {
            Ok(scope) => self.rules.rule(&scope, path, is_folder, presence)?.verdict,
            Err(why) => Verdict::Out(why),
        };
        // A `!name` line that does not spell out the way there brings nothing in.
        let is_unreached = self.skipped.contains(folder) && !matches!(verdict, Verdict::Out(_));
        Ok(if is_unreached { Verdict::Out(Uncovered::Ignored) } else { verdict })
    }

    fn scope(&mut self, folder: &str) -> Result<Result<Scope, Uncovered>> {
        if let Some(known) = self.scopes.get(folder) {
            return Ok(known.clone());
        }
        let (outer, verdict) = match folder {
            "" => (Ok(self.rules.outermost.clone()), Verdict::Covered),
            _ => (self.scope(path::split(folder).0)?, self.verdict(folder, true)?),
        };
        let verdict = match verdict {
            // Ignored folders are entered all the same, since the safe zone wins inside them too.
            Verdict::Out(Uncovered::Ignored) => {
                self.skipped.insert(folder.to_owned());
                Verdict::Searched(Ignored::UnlessTracked)
            }
            verdict => verdict,
        };
        let scope = match (outer, verdict) {
            (Err(why), _) | (_, Verdict::Out(why)) => Err(why),
            (Ok(outer), verdict) => {
                let assumed = self.gitignores.get(folder).cloned();
                let gitignore = assumed.map_or_else(|| self.disk.gitignore(folder), Ok)?;
                self.disk
                    .nested_rules(folder)?
                    .map(|nested| outer.enter(folder, verdict, gitignore, nested))
            }
        };
        self.scopes.insert(folder.to_owned(), scope.clone());
        Ok(scope)
    }
}
