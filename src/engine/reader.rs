//! Opening a project to look at it. A reader takes no lock and writes nothing.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::history::{load_history, load_moves};
use super::project::Project;
use super::query::Differ;
use super::spare::Spare;
use super::store::Objects;
use crate::base::environment::now_ms;
use crate::base::moment;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::model::anchors::resolve::TypedTime;
use crate::model::anchors::{AnchorId, AnchorRef, History, Pending, resolve};

pub struct Reader {
    pub project: Project,
    pub history: History,
    /// Those that the history is read from.
    pub objects: Arc<Objects>,
}

impl Reader {
    /// With no store, the history is empty.
    pub fn open(project: &Project) -> Result<Self> {
        let (project, store) = (project.clone(), project.store()?);
        let Some(dir) = store else {
            let objects = Arc::new(Objects::at(Path::new("")));
            return Ok(Self { project, history: History::empty(objects.clone()), objects });
        };
        dir.check_format()?;
        let objects = Arc::new(Objects::at(&dir.git_dir()));
        if let Ok(Some(spare)) = Spare::folder_named_by(&dir) {
            objects.fall_back_on(Objects::at(&spare), false);
        }
        Ok(Self { project, history: load_history(&dir, &objects)?.0, objects })
    }

    /// For a command that needs an anchor.
    pub fn open_non_empty(project: &Project) -> Result<Self> {
        Some(Self::open(project)?)
            .filter(|reader| !reader.history.is_empty())
            .ok_or_else(|| project.no_anchors())
    }

    pub fn differ(&self) -> Differ<'_> {
        Differ { project: &self.project, history: &self.history }
    }

    /// The anchor that a person has typed.
    pub fn resolve(&self, typed: &str) -> Result<AnchorId> {
        self.resolve_after(&[], typed)?.sealed().context("No anchor is pending")
    }

    /// The same once `pending` are sealed.
    pub fn resolve_after(&self, pending: &[Pending], typed: &str) -> Result<AnchorRef> {
        resolve::anchor_after(&self.history, pending, typed, |words| self.read_time(words))?
            .ok_or_else(|| self.not_found(typed))
    }

    /// The same without times, for what cannot be taken back: `30d` is likelier a forgotten `--before`.
    pub fn resolve_name(&self, typed: &str) -> Result<AnchorId> {
        let refuse = |words: &str| match moment::parse(words) {
            None => Ok(None),
            Some(_) => Err(problem(
                format!("`{}` is a time, and this command takes only ids and names.", inert(words)),
                "`fp show TIME` gives the id; `fp forget --before AGE` forgets all that is older.",
            )),
        };
        let found = resolve::anchor_after(&self.history, &[], typed, refuse)?;
        found.and_then(AnchorRef::sealed).ok_or_else(|| self.not_found(typed))
    }

    fn read_time(&self, words: &str) -> Result<Option<TypedTime>> {
        let Some(moment) = moment::parse(words) else { return Ok(None) };
        if self.is_a_path(words) {
            return Err(problem(
                format!("`{}` is both a path and a time.", inert(words)),
                "Paths go after `--`. For the time, use other words, as in `\"2026-03-02 23:59\"`.",
            ));
        }
        let moves = self.project.store()?.as_ref().map(load_moves).transpose()?.unwrap_or_default();
        Ok(Some(TypedTime { moment, now_ms: now_ms(), moves }))
    }

    fn is_a_path(&self, typed: &str) -> bool {
        self.project.start().join(typed).exists()
    }

    fn not_found(&self, typed: &str) -> anyhow::Error {
        match self.history.is_empty() {
            true => self.project.no_anchors(),
            false => resolve::not_found(typed, self.is_a_path(typed)),
        }
    }
}
