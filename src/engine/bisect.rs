//! An excursion through the anchors that ends where it began, even after a crash.
//!
//! What is written meanwhile is saved as a step before it is replaced, so that no byte is lost and
//! no timeline forks.

use std::fs::{File, TryLockError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::anchor::{AnchorId, Label, Phase};
use super::project::Project;
use super::restore::{Goal, Outcome, Pinned};
use super::upkeep::KEEP;
use super::writer::{WriteOptions, Writer};
use crate::problem::problem;

const HOME: &str = "bisect";
/// Held for as long as the bisect lives.
const ALIVE: &str = "bisect.lock";

pub struct Excursion {
    project: Project,
    home: Home,
    _alive: File,
}

/// The state to go back to.
#[derive(Serialize, Deserialize)]
struct Home {
    anchor: AnchorId,
    /// How the paths stood that the anchor does not speak for; a long bisect would outrun the trail.
    uncovered: Pinned,
}

impl Home {
    /// A person may have saved files too, so upkeep never drops this step.
    fn scraps(&self, title: &str) -> Label {
        Label {
            phase: Phase::Step,
            turn: Some(format!("bisect-{}", self.anchor)),
            extra: vec![(KEEP.to_owned(), "always".to_owned())],
            ..Label::human(title)
        }
    }
}

impl Writer {
    /// Starts from the current anchor, so the files must be sealed. Other writers are refused
    /// until it ends.
    pub fn begin_excursion(&self) -> Result<Excursion> {
        let anchor = self.current().ok_or_else(|| self.project.no_anchors())?;
        // It may still hold paths that have become ignored since, which was no reason for another.
        let uncovered = self.plan(&Goal::Travel(anchor), &Pinned::new())?.found;
        let (home, alive) = (Home { anchor, uncovered }, self.dir.lock_file(ALIVE)?);
        alive.lock()?;
        self.dir.side_file(HOME).save_durably(&home)?;
        Ok(Excursion { project: self.project.clone(), home, _alive: alive })
    }

    /// Finishes whatever a crash interrupted.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.settle_restore()?;
        let home = self.dir.side_file(HOME).load::<Home>();
        let Some(home) = home.filter(|home| self.history.position(home.anchor).is_some()) else {
            return Ok(());
        };
        if let Err(TryLockError::WouldBlock) = self.dir.lock_file(ALIVE)?.try_lock() {
            return Err(problem(
                "`fp bisect` is running in this project.",
                "Wait for it to end, or stop it with Ctrl-C.",
            ));
        }
        self.settled = Some(self.go_home(&home, "Found after an interrupted bisect")?);
        Ok(())
    }

    fn go_home(&mut self, home: &Home, scraps_title: &str) -> Result<Outcome> {
        let goal = Goal::Travel(home.anchor);
        let planned = self.plan(&goal, &home.uncovered)?;
        let outcome = self.restore_planned(&goal, planned, home.scraps(scraps_title))?;
        self.cut_trail(home.anchor)?;
        self.dir.side_file(HOME).remove()?;
        Ok(outcome)
    }
}

impl Excursion {
    const SCRAPS: &str = "Written during bisect";

    pub fn visit(&mut self, id: AnchorId) -> Result<Outcome> {
        let (mut writer, goal) = (self.writer()?, Goal::Travel(id));
        let planned = writer.plan(&goal, &Pinned::new())?;
        let (known, home_files) = (self.home.uncovered.len(), writer.snapshot(self.home.anchor)?);
        for (path, node) in &planned.found {
            if !home_files.covers(path)? {
                self.home.uncovered.entry(path.clone()).or_insert(*node);
            }
        }
        drop(home_files);
        if self.home.uncovered.len() > known {
            writer.dir.side_file(HOME).save_durably(&self.home)?;
        }
        writer.restore_planned(&goal, planned, self.home.scraps(Self::SCRAPS))
    }

    /// Puts the files back as they were at the start.
    pub fn end(self) -> Result<Outcome> {
        self.writer()?.go_home(&self.home, Self::SCRAPS)
    }

    fn writer(&self) -> Result<Writer> {
        let mut writer = self.project.lock(WriteOptions::default())?;
        writer.settle_restore()?;
        Ok(writer)
    }
}
