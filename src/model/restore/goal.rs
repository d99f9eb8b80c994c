//! What a restore is asked to do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::replay::Replay;
use crate::model::anchors::AnchorId;
use crate::model::files::PathFilter;

#[derive(Clone, Debug)]
pub enum Goal {
    /// Put all files back, and be on that anchor.
    Travel(AnchorId),
    /// Put some files back, as an ordinary edit.
    Paths(AnchorId, PathFilter),
    /// Take turns back or bring them in, and seal the result.
    Replay(Box<Replay>),
}

impl Goal {
    /// With no path named, all files go back.
    pub fn timetravel(id: AnchorId, paths: PathFilter) -> Self {
        if paths.is_everything() { Self::Travel(id) } else { Self::Paths(id, paths) }
    }
}

/// The start of a series of timetravels that must end with every file as it was.
#[derive(Serialize, Deserialize)]
pub struct BisectStart {
    pub anchor: AnchorId,
    /// The paths that it still holds, although they have become ignored since.
    #[serde(default)]
    pub disowned: BTreeSet<String>,
}
