//! `fp recover` for a vanished project: where it may go, the preview, and doing it.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::git_advice::git_advice;
use super::rebuild::Rebuild;
use super::spares_at;
use crate::app::anchors::ChangeReport;
use crate::app::confirm::{self, Consent, Destructive, Question, Report};
use crate::app::wording::{self, Line};
use crate::app::writing::{Listener, release};
use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::base::text::{age, count};
use crate::engine::restore::make_root_like;
use crate::engine::spare::{Fate, Origin, Rebuilding, Spare};
use crate::engine::worktree::Scanner;
use crate::engine::{Project, Writer};
use crate::model::anchors::Anchor;
use crate::model::restore::LeftAlone;
use crate::model::scan::Limits;

/// The project that it is given is the place to rebuild in.
pub struct ProjectRequest {
    /// Where it was, as a real path.
    pub former_root: PathBuf,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectReport {
    pub applied: bool,
    pub digest: Option<String>,
    pub root: String,
    pub anchors: usize,
    /// Of its last step or anchor.
    pub title: Option<String>,
    pub unix_ms: Option<i64>,
    #[serde(skip)]
    was_mid_turn: bool,
    /// What comes from the history, and what from the rescue copies.
    pub changes: Vec<ChangeReport>,
    pub rescued: Vec<ChangeReport>,
    pub left_alone: Vec<LeftAlone>,
    /// Whether the folder had files, which stay as they are.
    pub had_files: bool,
    /// `None` if it had no `.git`, or still has.
    pub git: Option<Origin>,
}

impl ProjectRequest {
    /// Where it goes unless the person names a place.
    pub fn usual_place(&self) -> Result<PathBuf> {
        let spare = self.spare()?;
        if spare.fate() == Fate::OutOfReach {
            let message = format!(
                "{} is out of reach, perhaps on a drive that is not plugged in.",
                spare.root().display()
            );
            return Err(problem(
                message,
                "Plug it in, or add `--to DIR` to rebuild the project elsewhere.",
            ));
        }
        Ok(spare.root().to_owned())
    }

    fn spare(&self) -> Result<Spare> {
        spares_at(&self.former_root)?.into_iter().next().context("Its spare is gone")
    }

    fn plan(&self, place: &Project) -> Result<(Spare, ProjectReport)> {
        let (spare, root) = (self.spare()?, place.root());
        let is_resumed = spare.root() == root && spare.record.rebuilding.is_some();
        let had_files = root.is_dir() && Scanner::new(place)?.has_files(Limits::PROJECT)?;
        let is_own = spare.root() == root;
        if place.store()?.is_some() && !(is_resumed && spare.fate() == Fate::Living)
            || had_files && !is_own
        {
            let hint = match spare.root() == root {
                true => format!("Rebuild it beside that: {}", spare.recover_command()),
                false => "Name a folder that is empty or does not exist.".to_owned(),
            };
            return Err(problem(format!("{} holds another project.", root.display()), hint));
        }
        let seen = spare.last_seen()?;
        let (rebuild, last) =
            (Rebuild::plan(&spare, &seen, root)?, seen.at.map(|(_, anchor)| anchor));
        let plan = (
            "rebuild",
            spare.folder().to_string_lossy().into_owned(),
            &rebuild.covered,
            &rebuild.rescued,
        );
        let report = ProjectReport {
            digest: Some(confirm::digest(place, &plan)?),
            root: root.to_string_lossy().into_owned(),
            anchors: seen.anchors,
            unix_ms: last.as_ref().map(|anchor| anchor.unix_ms),
            was_mid_turn: last.as_ref().is_some_and(Anchor::is_step),
            title: last.map(|anchor| anchor.label.title),
            had_files: had_files && !is_resumed,
            git: seen.origin.filter(|_| !place.is_git()),
            ..ProjectReport::default()
        };
        Ok((spare, report.with(rebuild)))
    }
}

impl Destructive for ProjectRequest {
    type Report = ProjectReport;
    const CHANGED: &str = "The folder changed meanwhile, so nothing was done yet.";

    fn preview(&self, place: &Project, _: &mut dyn Listener) -> Result<ProjectReport> {
        Ok(self.plan(place)?.1)
    }

    fn apply(
        &self,
        place: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<ProjectReport> {
        let (mut spare, mut report) = self.plan(place)?;
        let digest = report.digest.take();
        consent.check(|| Ok(digest.unwrap_or_default()))?;
        let commit = spare.last_seen()?.at.map(|(commit, _)| commit);
        let rebuilding = Rebuilding { former_root: self.former_root.clone().into(), commit };
        make_root_like(place.root(), spare.record.root_mode, &spare.folder())?;
        let mut writer = Writer::open_from_spare(place, &mut spare, Some(rebuilding))?;
        let rebuild = Rebuild::carry_out(&mut writer, &spare)?;
        let anchors = writer.history.timelines().all().count();
        writer.store.notices.take().into_iter().for_each(|notice| listener.notify(notice));
        release(writer);
        Ok(ProjectReport { applied: true, anchors, ..report.with(rebuild) })
    }
}

impl ProjectReport {
    fn with(self, rebuild: Rebuild) -> Self {
        let [changes, rescued] =
            [&rebuild.covered, &rebuild.rescued].map(|it| ChangeReport::list(it));
        Self { changes, rescued, left_alone: rebuild.left_alone, ..self }
    }

    pub fn is_complete(&self) -> bool {
        !self.left_alone.iter().any(|path| path.failed)
    }
}

impl Report for ProjectReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, listed: usize) -> Vec<Line> {
        let verb = if self.applied { "Rebuilt" } else { "Rebuild" };
        let last = self.title.as_ref().zip(self.unix_ms);
        let last = last.map(|(title, unix_ms)| {
            format!(" as it was {}, at \"{title}\"", age(unix_ms, now_ms()))
        });
        let mut lines = vec![
            Line::plain(format!("{verb} {}{}:", self.root, last.unwrap_or_default())),
            Line::plain(format!(
                "  {}, and the history of {}",
                wording::total(&self.changes),
                count(self.anchors, "anchor")
            )),
        ];
        if !self.rescued.is_empty() {
            lines.push(Line::plain(
                "From the rescue copies, as they were at the last prompt or stop:",
            ));
            lines.extend(wording::changes(&self.rescued, wording::verbs(self.applied), listed));
        }
        lines.extend(self.left_alone.iter().take(listed).map(wording::left_alone));
        lines.extend(wording::rest(self.left_alone.len(), listed));
        if self.was_mid_turn && self.applied {
            lines.push(Line::plain("That was in the middle of a turn. For the files as they were before it: fp timetravel @-"));
        }
        if self.had_files {
            lines.push(Line::plain("The files that are there stay as they are. `fp diff` shows how they differ, and `fp timetravel @` takes that back."));
        }
        lines.extend(self.git.iter().flat_map(|git| git_advice(&self.root, git, self.applied)));
        lines
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn question(&self) -> Option<Question> {
        Some(Question { short: "Rebuild?", full: "Rebuild it?".to_owned() })
    }
}
