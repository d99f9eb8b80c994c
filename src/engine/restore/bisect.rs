//! A series of timetravels that ends where it began, even after a crash.
//!
//! What is written meanwhile is saved as a step before it is replaced, so that no byte is lost and
//! no timeline forks.

use std::collections::HashSet;
use std::fs::{File, TryLockError};

use anyhow::Result;

use super::restorer::{Outcome, Restorer};
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::store::{Damaged, LockedStore, load_overrides, state_files};
use crate::model::anchors::{AnchorId, History, KEEP, Label, Phase};
use crate::model::files::{Kind, leaf};
use crate::model::restore::{BisectStart, Goal};

/// The error for a write that is refused because a bisect has the files.
#[derive(Debug)]
pub struct BisectRunning;

impl std::fmt::Display for BisectRunning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("The files are in use")
    }
}

pub struct BisectTravel {
    start: BisectStart,
    /// The paths that a visit has changed.
    touched: HashSet<String>,
    _alive: File,
}

/// A person may have saved files too, so upkeep never drops this step.
fn step_label(start: &BisectStart, title: &str) -> Label {
    Label {
        phase: Phase::Step,
        turn: Some(format!("bisect-{}", start.anchor)),
        extra: vec![(KEEP.to_owned(), "always".to_owned())],
        ..Label::human(title)
    }
}

impl BisectTravel {
    const STEP_TITLE: &str = "Written during bisect";

    /// Starts from the current anchor, so the files must be sealed. Other writers are refused
    /// until it ends.
    pub fn begin(restorer: &Restorer<'_>) -> Result<Self> {
        let anchor = restorer.history.current().ok_or_else(|| restorer.project.no_anchors())?;
        // The files are sealed, so whatever a timetravel to it would do is to ignored paths.
        let (_, planned) = restorer.plan(&Goal::Travel(anchor), None)?;
        let changed = planned.plan.changes.into_iter().map(|change| change.path);
        let start = BisectStart { anchor, disowned: changed.chain(planned.forced).collect() };
        let dir = &restorer.store.dir;
        let alive = dir.lock_file(state_files::BISECT_LOCK)?;
        alive.lock()?;
        dir.state_file(state_files::BISECT).save(&start)?;
        Ok(Self { start, touched: HashSet::new(), _alive: alive })
    }

    pub fn visit(&mut self, restorer: &mut Restorer<'_>, id: AnchorId) -> Result<Outcome> {
        let goal = Goal::Travel(id);
        let (scanner, planned) = restorer.plan(&goal, Some(&self.start))?;
        self.touched.extend(planned.plan.changes.iter().map(|change| change.path.clone()));
        restorer.restore_planned(
            &scanner,
            &goal,
            planned,
            step_label(&self.start, Self::STEP_TITLE),
        )
    }

    /// Puts the files back as they were at the start. To leave one as a visit made it, because it
    /// has stopped being covered meanwhile, is a failure.
    pub fn end(self, restorer: &mut Restorer<'_>) -> Result<Outcome> {
        let loans = load_overrides(&restorer.store.dir, restorer.history)?.borrowed;
        let mut outcome = go_back(restorer, &self.start, Self::STEP_TITLE)?;
        let first_files = restorer.history.snapshot(self.start.anchor)?;
        for left in
            outcome.plan.left_alone.iter_mut().filter(|left| self.touched.contains(&left.path))
        {
            let was = match loans.get(&left.path).and_then(|loans| loans.last()) {
                Some(loan) if !first_files.covers(&left.path)? => loan.was,
                _ => first_files.get(&left.path)?,
            };
            let place = restorer.project.root().join(&left.path);
            left.failed |= match disk::kind_at(&place).filter(|&kind| kind != Kind::Folder) {
                Some(kind) => {
                    leaf(was).is_none_or(|was| disk::blob_hash(&place, kind) != Some(was.hash))
                }
                None => leaf(was).is_some(),
            };
        }
        Ok(outcome)
    }
}

fn go_back(restorer: &mut Restorer<'_>, start: &BisectStart, step_title: &str) -> Result<Outcome> {
    let goal = Goal::Travel(start.anchor);
    let (scanner, planned) = restorer.plan(&goal, Some(start))?;
    let outcome =
        restorer.restore_planned(&scanner, &goal, planned, step_label(start, step_title))?;
    restorer.store.dir.state_file(state_files::BISECT).remove()?;
    Ok(outcome)
}

/// Ends a bisect that was cut short.
pub fn end_abandoned_bisect(restorer: &mut Restorer<'_>) -> Result<Option<Outcome>> {
    let start = abandoned_bisect(restorer.store, restorer.history)?;
    start.map(|start| go_back(restorer, &start, "Found after an interrupted bisect")).transpose()
}

pub fn require_no_bisect(store: &LockedStore, history: &History) -> Result<()> {
    match abandoned_bisect(store, history)? {
        Some(_) => Err(problem(
            "A bisect was cut short, and the files are still where it left them.",
            "Run `fp anchor` to put them back, then try again.",
        )),
        None => Ok(()),
    }
}

/// Fails if the bisect still runs.
fn abandoned_bisect(store: &LockedStore, history: &History) -> Result<Option<BisectStart>> {
    let file = store.dir.state_file(state_files::BISECT);
    if !file.exists()? {
        return Ok(None);
    }
    if let Err(error) = store.dir.lock_file(state_files::BISECT_LOCK)?.try_lock() {
        if let TryLockError::Error(error) = error {
            return Err(error.into());
        }
        return Err(problem(
            "`fp bisect` is running in this project.",
            "Wait for it to end, or stop it with Ctrl-C.",
        )
        .context(BisectRunning));
    }

    match file.load::<BisectStart>() {
        Err(error) if error.is::<Damaged>() => {
            store.notices.tell_of_damage(
                state_files::BISECT,
                "`fp timetravel latest` goes to the newest.",
            )?;
        }
        Ok(Some(start)) if history.position(start.anchor).is_none() => {}
        start => return start,
    }
    file.remove().map(|()| None)
}
