//! The ruling on one path: covered, ignored or in the safe zone.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use gix::glob::pattern::Case;
use serde::{Deserialize, Serialize};

use super::built_in::{STORE_EXCLUDES, Safe, is_secret_by_name, originals, safe_by_built_ins};
use super::overrides::Exceptions;
use super::patterns::Patterns;
use super::scope::{RepoRules, Scope, Tracking};
use super::{built_in, editors, patterns};
use crate::base::quick_hash::quick_hash;
use crate::model::files::{Hash, Uncovered, path};

/// How firmly a path is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ignored {
    UnlessTracked,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Covered,
    /// An ignored folder that must be searched, because something in it may be covered.
    Searched(Ignored),
    Out(Uncovered),
}

impl Verdict {
    pub fn exclusion(self) -> Option<Uncovered> {
        match self {
            Self::Covered => None,
            Self::Searched(_) => Some(Uncovered::Ignored),
            Self::Out(why) => Some(why),
        }
    }
}

/// What is on disk at a path that is ruled on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Plain,
    /// A folder that holds one of the built-in markers.
    Marked,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Whether git's index had a say.
    pub asked_git: bool,
}

/// The contents of the rule files that apply to the whole project.
#[derive(Default)]
pub struct RuleTexts {
    pub own_ignore: String,
    pub own_safe: String,
    pub global_excludes: Vec<u8>,
    pub ignore_case: bool,
    pub repo: Option<RepoRules>,
}

/// The rules that do not belong to a folder.
#[derive(Clone)]
pub struct Rules {
    case: Case,
    own_ignore: Arc<Patterns>,
    own_safe: Arc<Patterns>,
    /// Whether fp adds to what git ignores, and makes exceptions to it.
    has_own_rules: bool,
    pub exceptions: Exceptions,
    /// The scope around the root, from which to enter it.
    pub outermost: Scope,
    /// Of the ignore files outside the tree.
    pub(super) outer_ignores: Hash,
    /// Files that count as tracked for the safe zone.
    lifted: BTreeSet<String>,
    /// What is left out so that the rest fits the limits.
    pub excess: BTreeSet<String>,
}

impl Rules {
    pub fn new(texts: RuleTexts) -> Self {
        let RuleTexts { own_ignore, own_safe, global_excludes, ignore_case, repo } = texts;
        let local = repo.as_ref().map_or(&[][..], |repo| &repo.excludes);
        // `git init` and fp itself write to git's files too, which is no edit of the rules.
        let excludes = [&global_excludes, &b"\n"[..], local].concat();
        let excludes = String::from_utf8_lossy(&excludes);
        let excludes = patterns::rules(&excludes).filter(|rule| !STORE_EXCLUDES.contains(rule));
        let outer_ignores = excludes.chain([own_ignore.as_str()]).collect::<Vec<_>>().join("\n");
        let digest = quick_hash((&own_ignore, &global_excludes, local, &own_safe, ignore_case));
        Self {
            case: if ignore_case { Case::Fold } else { Case::Sensitive },
            own_ignore: Patterns::new(own_ignore.into_bytes()).into(),
            own_safe: Patterns::new(own_safe.into_bytes()).into(),
            has_own_rules: true,
            exceptions: Exceptions::default(),
            outermost: Scope::outermost(digest, global_excludes, repo),
            outer_ignores: Hash::of_blob(outer_ignores.as_bytes()),
            lifted: BTreeSet::new(),
            excess: BTreeSet::new(),
        }
    }

    pub fn with_exceptions(mut self, exceptions: Exceptions) -> Self {
        self.outermost.digest = quick_hash((self.outermost.digest, &exceptions));
        Self { exceptions, ..self }
    }

    pub fn lifting(mut self, lifted: BTreeSet<String>) -> Self {
        if !lifted.is_empty() {
            self.outermost.digest = quick_hash((self.outermost.digest, &lifted));
        }
        Self { lifted, ..self }
    }

    pub fn leaving_out(mut self, excess: BTreeSet<String>) -> Self {
        if !excess.is_empty() {
            self.outermost.digest = quick_hash((self.outermost.digest, &excess));
        }
        self.excess.extend(excess);
        self
    }

    pub fn folds_case(&self) -> bool {
        self.case == Case::Fold
    }

    /// Ignoring only what git ignores.
    pub fn only_gits(self) -> Self {
        Self { own_ignore: Patterns::new(Vec::new()).into(), has_own_rules: false, ..self }
    }

    /// Rules on `path`, whose folder has `scope`.
    pub fn rule(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        presence: Presence,
    ) -> Result<Ruling> {
        let asked_git = std::cell::Cell::new(false);
        let tracking = |path: &str| {
            asked_git.set(true);
            scope.tracking(path)
        };
        // Git forgets a file when it is removed, but only a tracked one can have been stored.
        let counts_as_tracked = || -> Result<bool> {
            Ok(presence == Presence::Absent
                || !is_folder && self.lifted.contains(path)
                || tracking(path)? != Tracking::None)
        };
        let verdict = if path::RESERVED.contains(&path::split(path).1)
            || is_folder && scope.is_git_folder(path)
        {
            Verdict::Out(Uncovered::Reserved)
        } else if self.is_safe(scope, path, is_folder, counts_as_tracked)? {
            Verdict::Out(Uncovered::Safe)
        } else if self.excess.contains(path) {
            Verdict::Out(Uncovered::Excess)
        } else if let Some(ignored) = self.ignored(scope, path, is_folder, presence, tracking)? {
            let tracking =
                if ignored == Ignored::UnlessTracked { tracking(path)? } else { Tracking::None };
            let brought_back = self.exceptions.covered.contains(path);
            let has_exceptions = || {
                self.exceptions.covers_inside(path)
                    || self.own_ignore.lifts_inside(path)
                    || self.has_own_rules && self.own_safe.lifts_inside(path)
            };
            match tracking {
                Tracking::Itself => Verdict::Covered,
                _ if !is_folder && brought_back => Verdict::Covered,
                _ if is_folder
                    && (tracking == Tracking::Inside || brought_back || has_exceptions()) =>
                {
                    Verdict::Searched(ignored)
                }
                _ => Verdict::Out(Uncovered::Ignored),
            }
        } else {
            Verdict::Covered
        };
        Ok(Ruling { verdict, asked_git: asked_git.get() })
    }

    /// Whether an ignore file ignores `path`, or brings it in with a `!pattern`.
    pub(super) fn has_line_about(&self, scope: &Scope, path: &str, is_folder: bool) -> bool {
        scope.inherited.is_some()
            || self.own_ignore.verdict(path, is_folder, self.case).is_some()
            || scope.git_ignore.verdict(path, is_folder, self.case).is_some()
    }

    fn is_safe(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        is_tracked: impl Fn() -> Result<bool>,
    ) -> Result<bool> {
        // `None` if no rule names it, and `Some(None)` if `.fp/safe` lifts it.
        let by_name = |path: &str| match self.own_safe.verdict(path, is_folder, self.case) {
            _ if scope.safe.any_matches(path, is_folder, self.case) => Some(Some(Safe::Always)),
            Some(is_safe) => Some(is_safe.then_some(Safe::Always)),
            None => safe_by_built_ins(path, is_folder, self.case).map(Some),
        };
        let as_copy = || {
            let is_copy = originals(path).find_map(|original| by_name(&original))?.is_some();
            is_copy.then_some(Safe::UnlessTracked)
        };
        Ok(match by_name(path).unwrap_or_else(as_copy) {
            Some(safe) => safe == Safe::Always || !is_tracked()?,
            None => false,
        })
    }

    fn ignored(
        &self,
        scope: &Scope,
        path: &str,
        is_folder: bool,
        presence: Presence,
        tracking: impl Fn(&str) -> Result<Tracking>,
    ) -> Result<Option<Ignored>> {
        let is_brought_in = self.has_own_rules
            && (self.is_lifted_secret(path, is_folder)
                || !is_folder && self.follows_its_database(scope, path, tracking)?);
        let own = if is_brought_in {
            Some(false)
        } else {
            self.own_ignore.verdict(path, is_folder, self.case)
        };
        Ok(match own {
            Some(true) => Some(Ignored::Always),
            _ if self.exceptions.ignored.contains(path) => Some(Ignored::UnlessTracked),
            Some(false) => None,
            None => scope.inherited.or_else(|| {
                let is_built_in = || {
                    self.has_own_rules
                        && (!is_folder && editors::is_scratch(path::split(path).1)
                            || built_in::IGNORED.verdict(path, is_folder, self.case) == Some(true))
                };
                let ignored = presence == Presence::Marked && self.has_own_rules
                    || scope
                        .git_ignore
                        .verdict(path, is_folder, self.case)
                        .unwrap_or_else(is_built_in);
                ignored.then_some(Ignored::UnlessTracked)
            }),
        })
    }

    /// Secrets are nearly always ignored too, so the line that lifts a built-in rule brings the file
    /// in. One that only makes an exception to the user's own lines does not.
    fn is_lifted_secret(&self, path: &str, is_folder: bool) -> bool {
        self.own_safe.verdict(path, is_folder, self.case) == Some(false)
            && is_secret_by_name(path, is_folder)
    }

    /// Whether `path` is the journal of a database that was brought in. Restoring the one without
    /// the other would lose transactions, or replay them on the wrong file.
    fn follows_its_database(
        &self,
        scope: &Scope,
        path: &str,
        tracking: impl Fn(&str) -> Result<Tracking>,
    ) -> Result<bool> {
        let Some(database) = path::database_of(path) else { return Ok(false) };
        let own = |path| self.own_ignore.last_match(path, false, self.case);
        Ok(match (own(database), own(path)) {
            (Some((line, false)), Some((journals_line, true))) => line > journals_line,
            (Some((_, is_ignored)), _) => !is_ignored,
            (None, Some(_)) => false,
            (None, None) => match scope.inherited {
                Some(Ignored::Always) => false,
                None if scope.git_ignore.verdict(database, false, self.case) == Some(false) => true,
                _ => tracking(database)? == Tracking::Itself,
            },
        })
    }
}
