//! The history as a view holds it. Loading it reads no anchor.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::app::anchors::{AnchorReport, ChangeReport, Counts};
use crate::app::steps::{OwnedStep, Steps};
use crate::engine::{Project, Reader};
use crate::model::anchors::{AnchorId, Timelines};
use crate::model::files::{Hash, PathFilter};

/// As it stood at one [`Project::tip`].
pub struct LoadedHistory {
    pub reader: Reader,
    pub timelines: Timelines,
    pub steps: Steps,
    /// By commit, so that they hold for a later history too.
    counts: Arc<Mutex<HashMap<Hash, Counts>>>,
}

impl LoadedHistory {
    pub fn load(project: &Project) -> Result<Arc<Self>> {
        Self::load_with(project, Arc::default())
    }

    /// As it stands now, with what has been worked out for this one.
    pub fn reload(&self) -> Result<Arc<Self>> {
        Self::load_with(&self.reader.project, self.counts.clone())
    }

    fn load_with(
        project: &Project,
        counts: Arc<Mutex<HashMap<Hash, Counts>>>,
    ) -> Result<Arc<Self>> {
        let reader = Reader::open(project)?;
        let (timelines, steps) = (reader.history.timelines(), Steps::of(&reader.history));
        Ok(Arc::new(Self { reader, timelines, steps, counts }))
    }

    pub fn index_of(&self, typed: &str) -> Result<usize> {
        self.reader.history.index_of(self.reader.resolve(typed)?)
    }

    pub fn report(&self, index: usize) -> AnchorReport {
        AnchorReport::at(&self.reader.history, &self.timelines, index)
    }

    pub fn steps_under(&self, index: usize) -> Vec<OwnedStep> {
        self.steps.under(&self.reader.history, index)
    }

    /// Of its own changes; `None` if the anchor or its parent is damaged.
    pub fn counts(&self, id: AnchorId) -> Option<Counts> {
        let index = self.reader.history.position(id)?;
        let commit = self.reader.history.records[index].commit;
        if let Some(known) = self.counts.lock().unwrap().get(&commit) {
            return Some(*known);
        }
        let anchor = self.reader.history.anchor_at(index);
        let parts = self.reader.differ().turn_parts(index, &anchor, &PathFilter::default()).ok()?;
        let counts = Counts::of(&ChangeReport::list(&parts.own));
        self.counts.lock().unwrap().insert(commit, counts);
        Some(counts)
    }

    /// "Timeline #2 of 3".
    pub fn heading(&self) -> String {
        match (self.timelines.current_number(), self.timelines.count()) {
            (None, _) => "No anchors yet".to_owned(),
            (Some(number), 1) => format!("Timeline #{number}"),
            (Some(number), all) => format!("Timeline #{number} of {all}"),
        }
    }
}
