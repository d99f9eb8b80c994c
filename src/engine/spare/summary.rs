//! What a reader can tell about a spare.

use std::iter::successors;

use anyhow::Result;
use serde::Serialize;

use super::data_folder::DataFolder;
use super::mirror::Origin;
use super::record::Spare;
use crate::engine::history::is_step_whole;
use crate::engine::project::Project;
use crate::engine::store::{Operation, StoreDir, state_files};
use crate::model::ObjectSource as _;
use crate::model::anchors::{Anchor, History};
use crate::model::files::Hash;
use crate::model::turn::{Turn, Turns};

#[derive(Debug, Serialize)]
#[serde(tag = "state", rename_all = "camelCase")]
pub enum SpareState {
    Current {
        path: String,
    },
    /// A copy is under way, or the next command that writes makes it.
    Pending,
    Off,
    Missing {
        reason: String,
    },
}

impl SpareState {
    pub fn of(project: &Project, dir: &StoreDir, history: &History) -> Self {
        let look = || -> Result<Self> {
            if DataFolder::of_user()?.is_off()? {
                return Ok(Self::Off);
            }
            let trouble = dir.state_file(state_files::SPARE_TROUBLE).load_cache::<(String, i64)>();
            if let Some((reason, _)) = trouble {
                return Ok(Self::Missing { reason });
            }
            let Some(spare) = Spare::of(project)? else { return Ok(Self::Pending) };
            Ok(match spare.mirror()?.and_then(|mirror| mirror.history) {
                Some(mirrored) if mirrored.sequence >= history.sequence => {
                    Self::Current { path: spare.folder().to_string_lossy().into_owned() }
                }
                _ => Self::Pending,
            })
        };
        look().unwrap_or_else(|error| Self::Missing { reason: format!("{error:#}") })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Current { path } => format!("Spare: up to date in {path}"),
            Self::Pending => {
                "There is no spare that is up to date yet; it follows with the next anchor or turn."
                    .to_owned()
            }
            Self::Off => {
                "There is no spare, and no rescue copies: `fp setup --spare` turns them on."
                    .to_owned()
            }
            Self::Missing { reason } => format!(
                "There is no spare that is up to date, so the history would go with this folder: {reason}"
            ),
        }
    }
}

/// The project as the spare last saw it.
#[derive(Default)]
pub struct LastSeen {
    pub anchors: usize,
    /// The last step of a turn that was under way, or else the current anchor; with its commit.
    pub at: Option<(Hash, Anchor)>,
    pub open_turns: Vec<Turn>,
    pub origin: Option<Origin>,
}

impl Spare {
    pub fn last_seen(&self) -> Result<LastSeen> {
        let (mirror, objects) = (self.mirror()?.unwrap_or_default(), self.objects());
        let turns =
            mirror.files.get(state_files::TURNS.name).map(|json| serde_json::from_str(json));
        let turns: Turns = turns.transpose()?.unwrap_or_default();
        let open_turns: Vec<_> =
            turns.all().iter().filter(|turn| turn.is_open()).cloned().collect();
        let read = |commit: Hash| Some((commit, objects.read_commit(commit).ok()?.0));
        let (anchors, at) = match mirror.history {
            Some(history) => {
                let is_under_way = |(_, step): &(Hash, Anchor)| {
                    open_turns.iter().any(|turn| step.label.turn.as_ref() == Some(&turn.key))
                };
                let Operation { current, heads, .. } = history.operation();
                let current = current.and_then(read);
                // A power cut may have torn the steps that were not synced.
                let is_torn = |&step: &Hash| {
                    let base = current.as_ref().map(|(_, anchor)| anchor.tree);
                    !heads.contains(&step)
                        && matches!(is_step_whole(&objects, step, base), Ok(false))
                };
                let mut steps =
                    successors(history.step(), |step| objects.read_commit(*step).ok()?.1);
                let step = steps.find(|step| !is_torn(step)).and_then(read).filter(is_under_way);
                (history.anchors, step.or(current))
            }
            None => {
                let mut all: Vec<_> = objects.all_commits()?.into_iter().filter_map(read).collect();
                all.sort_by_key(|(_, anchor)| (anchor.order, std::cmp::Reverse(anchor.revision)));
                all.dedup_by_key(|(_, anchor)| anchor.id);
                (all.iter().filter(|(_, anchor)| !anchor.is_step()).count(), all.pop())
            }
        };
        let at = self.record.rebuilding.as_ref().and_then(|it| read(it.commit?)).or(at);
        let origin = mirror.origin.map(|origin| Origin { stamp: None, ..origin });
        Ok(LastSeen { anchors, at, open_turns, origin })
    }
}
