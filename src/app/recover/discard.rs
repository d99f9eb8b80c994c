//! Deleting what is kept for a vanished project.

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;

use super::listing::VanishedProject;
use super::spares_at;
use crate::app::confirm::{self, Consent, Destructive, Question, Report};
use crate::app::wording::{FORGET_QUESTION, Line};
use crate::app::writing::Listener;
use crate::base::problem::problem;
use crate::base::text::count;
use crate::engine::Project;
use crate::engine::spare::{Fate, Spare};

/// Of the project that it is given.
pub struct DiscardRequest;

#[derive(Serialize)]
pub struct DiscardReport {
    pub applied: bool,
    pub digest: Option<String>,
    /// One for each store that has been at that path.
    pub projects: Vec<VanishedProject>,
}

fn doomed(project: &Project) -> Result<(Vec<Spare>, DiscardReport)> {
    let mut spares = spares_at(project.root())?;
    spares.retain(|spare| spare.fate() != Fate::Living);
    if spares.is_empty() {
        return Err(problem(
            format!("No vanished project is kept for {}", project.root().display()),
            "`fp recover` lists them. For a project that is still there, use `fp forget` in it.",
        ));
    }
    let folders: Vec<_> =
        spares.iter().map(|it| it.folder().to_string_lossy().into_owned()).collect();
    let digest = Some(confirm::digest(project, &("forget spares", folders))?);
    let projects = spares.iter().map(VanishedProject::of).collect();
    Ok((spares, DiscardReport { applied: false, digest, projects }))
}

impl Destructive for DiscardRequest {
    type Report = DiscardReport;
    const CHANGED: &str = "What is kept changed meanwhile, so nothing was done yet.";

    fn preview(&self, project: &Project, _: &mut dyn Listener) -> Result<DiscardReport> {
        Ok(doomed(project)?.1)
    }

    fn apply(
        &self,
        project: &Project,
        consent: &Consent,
        _: &mut dyn Listener,
    ) -> Result<DiscardReport> {
        let (spares, report) = doomed(project)?;
        consent.check(|| Ok(report.digest.clone().unwrap_or_default()))?;
        spares.iter().try_for_each(Spare::delete)?;
        Ok(DiscardReport { applied: true, digest: None, ..report })
    }
}

impl Report for DiscardReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, _: usize) -> Vec<Line> {
        let verb = if self.applied { "Forgot" } else { "Forget" };
        let line = |it: &VanishedProject| {
            let (anchors, size) = (count(it.anchors, "anchor"), ByteSize(it.bytes));
            Line::plain(format!(
                "{verb} the spare of {} ({}), with {anchors} and any rescue copies ({size}).",
                it.root,
                it.state.words(it.worktree)
            ))
        };
        self.projects.iter().map(line).collect()
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn question(&self) -> Option<Question> {
        Some(Question { short: FORGET_QUESTION, full: FORGET_QUESTION.to_owned() })
    }
}
