//! Finding the turn that broke something, by travelling to one anchor after another.

use anyhow::Result;

use super::anchors::AnchorReport;
use super::confirm::Overruled;
use super::turns;
use super::writing::{Listener, write};
use crate::base::problem::problem;
use crate::base::text::{count, inert};
use crate::engine::query::has_unsealed_after;
use crate::engine::restore::{BisectTravel, Outcome};
use crate::engine::{Project, Reader, Writer};
use crate::model::anchors::{AnchorId, AnchorRef, History, Label, Pending, Search, TestResult};

pub struct BisectRequest {
    /// The two ends as they were typed.
    pub good: Option<String>,
    pub bad: Option<String>,
    pub overruled: Overruled,
}

/// Holds the files until it ends, and the lock only while it travels.
pub struct RunningBisect<'a> {
    project: &'a Project,
    travel: BisectTravel,
    range: Vec<AnchorId>,
    /// The steps that hold what was in the way at a stop.
    saved: Vec<AnchorId>,
}

impl BisectRequest {
    /// `can_run` is asked before a turn is closed, so that none is closed in vain.
    pub fn begin<'a>(
        &self,
        project: &'a Project,
        can_run: impl FnOnce() -> Result<()>,
        listener: &mut dyn Listener,
    ) -> Result<RunningBisect<'a>> {
        write(project, listener, |writer| {
            self.overruled.check(project)?;
            if !turns::in_the_way(project).is_empty() {
                self.check(writer, &turns::pending(&writer.store, writer.differ())?)?;
                can_run()?;
            }
            turns::close_others(writer)?;
            let [good, bad] = self.ends(writer, &[])?;
            writer.seal(Label::human("Before bisect"))?;
            let range = range(&writer.history, 0, good, bad)?
                .into_iter()
                .filter_map(AnchorRef::sealed)
                .collect();
            let travel = BisectTravel::begin(&writer.restorer())?;
            Ok(RunningBisect { project, travel, range, saved: Vec::new() })
        })
    }

    fn ends(&self, reader: &Reader, pending: &[Pending]) -> Result<[Option<AnchorRef>; 2]> {
        let resolve = |typed: &Option<String>| {
            typed.as_deref().map(|typed| reader.resolve_after(pending, typed)).transpose()
        };
        Ok([resolve(&self.good)?, resolve(&self.bad)?])
    }

    /// Fails if the bisect would not get going once the overruled turns are sealed as `pending`.
    fn check(&self, reader: &Reader, pending: &[Pending]) -> Result<()> {
        let [good, bad] = self.ends(reader, pending)?;
        // What is left unsealed becomes one more anchor, after the ends are looked up.
        let more = usize::from(has_unsealed_after(reader.differ(), pending)?);
        let shifted = |end| match end {
            AnchorRef::Pending(place) => AnchorRef::Pending(place + more),
            sealed => sealed,
        };
        range(&reader.history, pending.len() + more, good.map(shifted), bad.map(shifted)).map(drop)
    }
}

/// The anchors from the good one to the bad one, oldest first, once `pending` more are sealed.
fn range(
    history: &History,
    pending: usize,
    good: Option<AnchorRef>,
    bad: Option<AnchorRef>,
) -> Result<Vec<AnchorRef>> {
    let timelines = history.timelines();
    let (newest, last) = match bad.unwrap_or(AnchorRef::Pending(0)) {
        AnchorRef::Pending(place) => (place, timelines.current()),
        AnchorRef::Sealed(bad) => (pending, Some(history.index_of(bad)?)),
    };
    let sealed = timelines
        .path_from(last)
        .filter(|&index| timelines.place(index).timeline > 0)
        .map(|index| AnchorRef::Sealed(history.id_at(index)));
    let mut range: Vec<_> = (newest..pending).map(AnchorRef::Pending).chain(sealed).collect();
    let length = good.map_or(Some(range.len()), |good| {
        range.iter().position(|id| *id == good).map(|position| position + 1)
    });
    range.truncate(length.unwrap_or(0));
    range.reverse();
    if range.len() < 2 {
        return Err(problem(
            "Bisect needs a good anchor that comes before the bad one on the same timeline.",
            "Run `fp log`, and name them with `--good` and `--bad`.",
        ));
    }
    Ok(range)
}

impl RunningBisect<'_> {
    /// The anchors that may be the first bad one. `test` is called at each stop, with a few words on
    /// how far the search has come; `go_on` before each timetravel, to end it early.
    pub fn search(
        &mut self,
        go_on: impl Fn() -> Result<()>,
        test: impl Fn(AnchorReport, &str) -> Result<TestResult>,
    ) -> Result<Vec<AnchorId>> {
        let Self { project, travel, range, saved } = self;
        let mut test_at = |id: AnchorId, progress: &str| {
            go_on()?;
            let outcome = travel.visit(&mut Writer::open_in_bisect(project)?.restorer(), id)?;
            arrive(outcome, saved)?;
            test(AnchorReport::of(&Reader::open(project)?.history, id)?, progress)
        };
        let (good, bad) = (range[0], range[range.len() - 1]);
        if test_at(bad, "the bad end")? != TestResult::Bad {
            return Err(problem(
                format!("The command does not fail at {bad}"),
                "Name an anchor where it fails with `--bad`.",
            ));
        }
        if test_at(good, "the good end")? != TestResult::Good {
            return Err(problem(
                format!("The command does not pass at {good} either."),
                "Name an anchor where it passes with `--good`.",
            ));
        }
        let mut search = Search::new(range.len());
        while let Some(position) = search.next() {
            let suspects = search.suspects().count();
            let progress = format!(
                "{}, about {} left",
                count(suspects, "suspect"),
                count(suspects.next_power_of_two().ilog2() as usize, "run")
            );
            search.record(position, test_at(range[position], &progress)?);
        }
        Ok(range[search.suspects()].to_vec())
    }

    /// Puts the files back. Also gives the steps that hold what was in the way.
    pub fn end(self) -> (Result<()>, Vec<AnchorId>) {
        let Self { project, travel, mut saved, .. } = self;
        let ended = Writer::open_in_bisect(project)
            .and_then(|mut writer| travel.end(&mut writer.restorer()));
        (ended.and_then(|outcome| arrive(outcome, &mut saved)), saved)
    }
}

/// Notes the step that holds what was in the way, and fails unless every file was restored.
fn arrive(outcome: Outcome, saved: &mut Vec<AnchorId>) -> Result<()> {
    saved.extend(outcome.safety.map(|step| step.id));
    match outcome.plan.left_alone.iter().find(|path| path.failed) {
        Some(path) => Err(problem(
            format!("{} could not be restored: {}", inert(&path.path), path.reason),
            "Run `fp status` to see where the files stand.",
        )),
        None => Ok(()),
    }
}
