//! Ruling on single paths, which need not exist, as opposed to walking the project.

use std::collections::HashMap;

use anyhow::Result;

use super::rules::{
    Ignored, Presence, Rules, Scope, Verdict, is_marked, leads_nowhere, read_gitignore,
};
use crate::engine::fs::disk;
use crate::model::node::Uncovered;
use crate::model::path;

pub struct Checker<'a> {
    rules: &'a Rules,
    /// The text to assume for the `.gitignore` of these folders.
    gitignores: HashMap<String, Vec<u8>>,
    /// The scope inside each folder met so far, or why nothing in it is covered.
    scopes: HashMap<String, Result<Scope, Uncovered>>,
}

impl<'a> Checker<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self::assuming(rules, HashMap::new())
    }

    pub fn assuming(rules: &'a Rules, gitignores: HashMap<String, Vec<u8>>) -> Self {
        Self { rules, gitignores, scopes: HashMap::new() }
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

    /// Whether an ignore file ignores `path`, or brings it in with a `!pattern`.
    pub fn has_line_about(&mut self, path: &str) -> Result<bool> {
        let is_folder = disk::look(&self.rules.root.join(path))?.is_some_and(|it| it.is_dir());
        let Ok(scope) = self.scope(path::split(path).0)? else { return Ok(false) };
        let (own, case) = (&self.rules.own_ignore, self.rules.case);
        Ok(scope.inherited.is_some()
            || own.verdict(path, is_folder, case).is_some()
            || scope.git_ignore.verdict(path, is_folder, case).is_some())
    }

    fn verdict(&mut self, path: &str, is_folder: bool) -> Result<Verdict> {
        let place = self.rules.root.join(path);
        let found = match place.symlink_metadata() {
            Err(error) if disk::is_gone(&error) => Presence::Absent,
            _ if is_folder && is_marked(&place) => Presence::Marked,
            _ => Presence::Plain,
        };
        self.verdict_on(path, is_folder, found)
    }

    fn verdict_on(&mut self, path: &str, is_folder: bool, found: Presence) -> Result<Verdict> {
        Ok(match self.scope(path::split(path).0)? {
            Ok(scope) => self.rules.rule(&scope, path, is_folder, found)?.verdict,
            Err(why) => Verdict::Out(why),
        })
    }

    fn scope(&mut self, folder: &str) -> Result<Result<Scope, Uncovered>> {
        if let Some(known) = self.scopes.get(folder) {
            return Ok(known.clone());
        }
        let (outer, verdict) = match folder {
            "" => (Ok(self.rules.outermost().clone()), Verdict::Covered),
            _ => (self.scope(path::split(folder).0)?, self.verdict(folder, true)?),
        };
        let verdict = match verdict {
            // Ignored folders are entered all the same, since the safe zone wins inside them too.
            Verdict::Out(Uncovered::Ignored) => Verdict::Searched(Ignored::UnlessTracked),
            verdict => verdict,
        };
        let scope = match (outer, verdict) {
            (Err(why), _) | (_, Verdict::Out(why)) => Err(why),
            (Ok(outer), verdict) => {
                let absolute = self.rules.root.join(folder);
                let gitignore = self
                    .gitignores
                    .get(folder)
                    .cloned()
                    .map_or_else(|| read_gitignore(&absolute), Ok)?;
                // After a fault it may be there, which reading it will settle.
                let holds = |name: &str| {
                    !absolute
                        .join(name)
                        .symlink_metadata()
                        .is_err_and(|error| leads_nowhere(&error))
                };
                self.rules.enter(&outer, folder, verdict, gitignore, holds)?
            }
        };
        self.scopes.insert(folder.to_owned(), scope.clone());
        Ok(scope)
    }
}
