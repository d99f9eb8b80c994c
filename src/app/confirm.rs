//! The one confirmation, for every front and everything that destroys. A preview changes nothing
//! and carries a digest of its plan; the plan that is carried out must have that digest.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::turns::{self, OpenTurn};
use super::wording::Line;
use super::writing::Listener;
use crate::base::problem::problem;
use crate::engine::Project;

const DIGEST_LENGTH: usize = 20;

/// Something that needs a yes, as it was asked for. Each call works out its plan afresh, and
/// holds no lock once it returns.
pub trait Destructive {
    type Report: Report;
    /// What goes with [`Confirmed::Changed`].
    const CHANGED: &str;

    fn preview(&self, project: &Project, listener: &mut dyn Listener) -> Result<Self::Report>;

    /// Fails with [`Stale`], having changed nothing, unless `consent` covers the plan.
    fn apply(
        &self,
        project: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<Self::Report>;

    /// For a front that can ask again.
    fn confirm(
        &self,
        project: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<Confirmed<Self::Report>> {
        match self.apply(project, consent, listener) {
            Err(error) if error.is::<Stale>() => {
                self.preview(project, listener).map(Confirmed::Changed)
            }
            result => result.map(Confirmed::Done),
        }
    }
}

pub enum Confirmed<R> {
    Done(R),
    /// Nothing was done, and this is the new preview.
    Changed(R),
}

/// An action, planned or done.
pub trait Report {
    /// A preview has one.
    fn digest(&self) -> Option<String>;

    /// What it comes to, with at most `listed` entries in a list.
    fn lines(&self, listed: usize) -> Vec<Line>;

    fn warnings(&self) -> Vec<String>;

    /// What to ask about a preview, unless there is nothing to lose or nothing to do.
    fn question(&self) -> Option<Question>;

    /// Whether a preview is all there is to it.
    fn is_final(&self) -> bool {
        false
    }

    /// The turns that would have to be overruled.
    fn mid_turn(&self) -> &[OpenTurn] {
        &[]
    }
}

pub struct Question {
    /// For a dialog, which shows the plan right above it.
    pub short: &'static str,
    pub full: String,
}

/// What the person has agreed to.
pub struct Consent {
    /// Of the plan that they saw; `None` for whatever the plan is.
    pub digest: Option<String>,
    pub overruled: Overruled,
}

/// The turns from under which the files may be pulled.
#[derive(Clone)]
pub enum Overruled {
    All,
    /// With the hint for when another is in the way.
    Only(Vec<OpenTurn>, &'static str),
}

impl Overruled {
    /// Fails if any other turn is in the way.
    pub fn check(&self, project: &Project) -> Result<()> {
        let Self::Only(overruled, hint) = self else { return Ok(()) };
        match turns::try_in_the_way(project)?.iter().find(|turn| !overruled.contains(turn)) {
            Some(turn) => {
                Err(problem(format!("{}, so nothing was changed.", turn.describe()), *hint))
            }
            None => Ok(()),
        }
    }
}

impl Consent {
    /// Fails unless it covers the plan, whose digest is worked out only if that matters.
    pub(super) fn check(&self, digest: impl FnOnce() -> Result<String>) -> Result<()> {
        match &self.digest {
            Some(agreed) if *agreed != digest()? => Err(stale()),
            _ => Ok(()),
        }
    }
}

/// Marks the error for a plan that is not the one that was agreed to.
#[derive(Debug)]
pub struct Stale;

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("The digest does not fit, so nothing was changed")
    }
}

pub(super) fn stale() -> anyhow::Error {
    problem(
        "the files or the anchors have changed since that plan was made, or it was made for other arguments.",
        "Run the command with `--dry-run` to see the plan as it is now.",
    )
    .context(Stale)
}

/// It needs no memory, so it outlives the process that made the preview.
pub(super) fn digest(project: &Project, plan: &impl Serialize) -> Result<String> {
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
    hasher.update(&serde_json::to_vec(&(project.root().to_string_lossy(), plan))?);
    Ok(hasher.try_finalize()?.to_hex_with_len(DIGEST_LENGTH).to_string())
}
