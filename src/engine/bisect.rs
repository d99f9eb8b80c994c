//! An excursion through the anchors that ends where it began, even after a crash.
//!
//! What is written meanwhile is saved as a step before it is replaced, so that no byte is lost and
//! no timeline forks.

use std::collections::HashSet;
use std::fs::{File, TryLockError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::anchor::{AnchorId, Label, Phase};
use super::disk;
use super::node::{Kind, leaf};
use super::project::Project;
use super::reader::Reader;
use super::restore::{Goal, Outcome, Pinned};
use super::upkeep::KEEP;
use super::writer::{WriteOptions, Writer};
use crate::problem::problem;

const HOME: &str = "bisect";
/// Held for as long as the bisect lives.
const ALIVE: &str = "bisect.lock";

/// The error for a write that is refused because a bisect has the files.
#[derive(Debug)]
pub struct BisectRunning;

impl std::fmt::Display for BisectRunning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("The files are in use")
    }
}

pub struct Excursion {
    project: Project,
    home: Home,
    /// The paths that a visit has changed.
    touched: HashSet<String>,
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

impl Reader {
    /// Whether a bisect is under way, or was cut short and waits for the next writer.
    pub fn is_mid_bisect(&self) -> bool {
        self.bisect_home().is_some()
    }

    fn bisect_home(&self) -> Option<Home> {
        let home = self.store.as_ref()?.side_file(HOME).load::<Home>();
        home.filter(|home| self.history.position(home.anchor).is_some())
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
        Ok(Excursion {
            project: self.project.clone(),
            home,
            touched: HashSet::new(),
            _alive: alive,
        })
    }

    /// Finishes whatever a crash interrupted.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.settle_restore()?;
        if let Some(home) = self.abandoned_bisect()? {
            self.settled = Some(self.go_home(&home, "Found after an interrupted bisect")?);
        }
        Ok(())
    }

    pub(super) fn require_no_bisect(&self) -> Result<()> {
        match self.abandoned_bisect()? {
            Some(_) => Err(problem(
                "A bisect was cut short, and the files are still where it left them.",
                "Run `fp anchor` to put them back, then try again.",
            )),
            None => Ok(()),
        }
    }

    /// Fails if the bisect still runs.
    fn abandoned_bisect(&self) -> Result<Option<Home>> {
        let Some(home) = self.bisect_home() else { return Ok(None) };
        if let Err(TryLockError::WouldBlock) = self.dir.lock_file(ALIVE)?.try_lock() {
            return Err(problem(
                "`fp bisect` is running in this project.",
                "Wait for it to end, or stop it with Ctrl-C.",
            )
            .context(BisectRunning));
        }
        Ok(Some(home))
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
        self.touched.extend(planned.plan.changes.iter().map(|change| change.path.clone()));
        writer.restore_planned(&goal, planned, self.home.scraps(Self::SCRAPS))
    }

    /// Puts the files back as they were at the start. To leave one as a visit made it, because it
    /// has stopped being covered meanwhile, is a failure.
    pub fn end(self) -> Result<Outcome> {
        let mut writer = self.writer()?;
        let mut outcome = writer.go_home(&self.home, Self::SCRAPS)?;
        let home_files = writer.snapshot(self.home.anchor)?;
        for left in
            outcome.plan.left_alone.iter_mut().filter(|left| self.touched.contains(&left.path))
        {
            let was = self
                .home
                .uncovered
                .get(&left.path)
                .map_or_else(|| home_files.get(&left.path), |&node| Ok(node))?;
            let place = self.project.root().join(&left.path);
            left.failed |= match disk::kind_at(&place).filter(|&kind| kind != Kind::Folder) {
                Some(kind) => {
                    leaf(was).is_none_or(|was| disk::blob_hash(&place, kind) != Some(was.hash))
                }
                None => leaf(was).is_some(),
            };
        }
        Ok(outcome)
    }

    fn writer(&self) -> Result<Writer> {
        let mut writer = self.project.lock(WriteOptions::default())?;
        writer.settle_restore()?;
        Ok(writer)
    }
}
