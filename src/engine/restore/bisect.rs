//! An excursion through the anchors that ends where it began, even after a crash.
//!
//! What is written meanwhile is saved as a step before it is replaced, so that no byte is lost and
//! no timeline forks.

use std::collections::HashSet;
use std::fs::{File, TryLockError};

use anyhow::Result;

use super::{Goal, Outcome};
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::reader::Reader;
use crate::engine::store::{Damaged, state_files};
use crate::engine::upkeep::KEEP;
use crate::engine::writer::{WriteOptions, Writer};
use crate::model::restore::BisectStart;
use crate::model::{AnchorId, Kind, Label, Phase, leaf};

/// The error for a write that is refused because a bisect has the files.
#[derive(Debug)]
pub struct BisectRunning;

impl std::fmt::Display for BisectRunning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("The files are in use")
    }
}

pub struct Bisection {
    project: Project,
    home: BisectStart,
    /// The paths that a visit has changed.
    touched: HashSet<String>,
    _alive: File,
}

impl BisectStart {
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
    pub fn is_mid_bisect(&self) -> Result<bool> {
        self.store
            .as_ref()
            .map_or(Ok(false), |store| store.state_file(state_files::BISECT).exists())
    }
}

impl Writer {
    /// Starts from the current anchor, so the files must be sealed. Other writers are refused
    /// until it ends.
    pub fn begin_bisection(&self) -> Result<Bisection> {
        let anchor = self.current().ok_or_else(|| self.project.no_anchors())?;
        // The files are sealed, so whatever a timetravel to it would do is to ignored paths.
        let planned = self.plan(&Goal::Travel(anchor), None)?;
        let changed = planned.plan.changes.into_iter().map(|change| change.path);
        let home = BisectStart { anchor, disowned: changed.chain(planned.forced).collect() };
        let alive = self.dir.lock_file(state_files::BISECT_LOCK)?;
        alive.lock()?;
        self.dir.state_file(state_files::BISECT).save(&home)?;
        Ok(Bisection {
            project: self.project.clone(),
            home,
            touched: HashSet::new(),
            _alive: alive,
        })
    }

    /// Finishes whatever a crash interrupted.
    pub fn settle(&mut self) -> Result<()> {
        self.settle_restore()?;
        if let Some(home) = self.abandoned_bisect()? {
            self.settled = Some(self.go_home(&home, "Found after an interrupted bisect")?);
        }
        Ok(())
    }

    pub fn require_no_bisect(&self) -> Result<()> {
        match self.abandoned_bisect()? {
            Some(_) => Err(problem(
                "A bisect was cut short, and the files are still where it left them.",
                "Run `fp anchor` to put them back, then try again.",
            )),
            None => Ok(()),
        }
    }

    /// Fails if the bisect still runs.
    fn abandoned_bisect(&self) -> Result<Option<BisectStart>> {
        if !self.is_mid_bisect()? {
            return Ok(None);
        }
        if let Err(error) = self.dir.lock_file(state_files::BISECT_LOCK)?.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error.into());
            }
            return Err(problem(
                "`fp bisect` is running in this project.",
                "Wait for it to end, or stop it with Ctrl-C.",
            )
            .context(BisectRunning));
        }
        let file = self.dir.state_file(state_files::BISECT);
        match file.load::<BisectStart>() {
            Err(error) if error.is::<Damaged>() => {
                self.tell_of_damage(
                    state_files::BISECT,
                    "`fp timetravel latest` goes to the newest.",
                )?;
            }
            Ok(Some(home)) if self.history.position(home.anchor).is_none() => {}
            home => return home,
        }
        file.remove().map(|()| None)
    }

    fn go_home(&mut self, home: &BisectStart, scraps_title: &str) -> Result<Outcome> {
        let goal = Goal::Travel(home.anchor);
        let planned = self.plan(&goal, Some(home))?;
        let outcome = self.restore_planned(&goal, planned, home.scraps(scraps_title))?;
        self.dir.state_file(state_files::BISECT).remove()?;
        Ok(outcome)
    }
}

impl Bisection {
    const SCRAPS: &str = "Written during bisect";

    pub fn visit(&mut self, id: AnchorId) -> Result<Outcome> {
        let (mut writer, goal) = (self.writer()?, Goal::Travel(id));
        let planned = writer.plan(&goal, Some(&self.home))?;
        self.touched.extend(planned.plan.changes.iter().map(|change| change.path.clone()));
        writer.restore_planned(&goal, planned, self.home.scraps(Self::SCRAPS))
    }

    /// Puts the files back as they were at the start. To leave one as a visit made it, because it
    /// has stopped being covered meanwhile, is a failure.
    pub fn end(self) -> Result<Outcome> {
        let mut writer = self.writer()?;
        let loans = writer.overrides()?.borrowed;
        let mut outcome = writer.go_home(&self.home, Self::SCRAPS)?;
        let home_files = writer.snapshot(self.home.anchor)?;
        for left in
            outcome.plan.left_alone.iter_mut().filter(|left| self.touched.contains(&left.path))
        {
            let was = match loans.get(&left.path).and_then(|loans| loans.last()) {
                Some(loan) if !home_files.covers(&left.path)? => loan.was,
                _ => home_files.get(&left.path)?,
            };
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
