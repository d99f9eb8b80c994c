//! Opening a project to look at it. A reader takes no lock and writes nothing.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::history::load_history;
use super::project::Project;
use super::query::Differ;
use super::spare::Spare;
use super::store::Objects;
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
        resolve::anchor(&self.history, typed)?.ok_or_else(|| self.not_found(typed))
    }

    /// The same once `pending` are sealed.
    pub fn resolve_after(&self, pending: &[Pending], typed: &str) -> Result<AnchorRef> {
        resolve::anchor_after(&self.history, pending, typed)?.ok_or_else(|| self.not_found(typed))
    }

    fn not_found(&self, typed: &str) -> anyhow::Error {
        match self.history.is_empty() {
            true => self.project.no_anchors(),
            false => resolve::not_found(typed, self.project.start().join(typed).exists()),
        }
    }
}
