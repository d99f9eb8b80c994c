//! What a restore would do: gathering what the planner needs.

use anyhow::Result;

use super::diff::Differ;
use super::replay::wanted_by_replay;
use crate::base::problem::problem;
use crate::engine::project::Project;
use crate::engine::worktree::{Dirty, Scanner};
use crate::model::anchors::{AnchorId, History};
use crate::model::files::{PathFilter, Seen};
use crate::model::restore::{BisectStart, Goal, Plan, PlanInputs, Planned, Planner, Wanted};
use crate::model::scan::Scan;

pub fn preview(project: &Project, history: &History, goal: &Goal) -> Result<Plan> {
    let scanner = Scanner::new(project)?;
    let scan = scanner.scan(history, Dirty::Everything)?;
    Ok(plan_restore(&scanner, history, scan, goal, None)?.plan)
}

pub fn plan_restore(
    scanner: &Scanner<'_>,
    history: &History,
    scan: Scan,
    goal: &Goal,
    bisect: Option<&BisectStart>,
) -> Result<Planned> {
    let project = scanner.project;
    let wanted = |scan: &Scan| match goal {
        Goal::Travel(id) => Wanted::as_in(history.snapshot(*id)?, &PathFilter::default(), scan),
        Goal::Paths(id, filter) => wanted_paths(project, history, *id, filter, scan),
        Goal::Replay(replay) => wanted_by_replay(Differ { project, history }, replay, scan),
    };
    let inputs = PlanInputs { history, disk: scanner, rules: &scanner.rules, goal, bisect };
    let first = wanted(&scan)?;
    let mut planner = Planner::new(inputs, scanner.overrides(history)?.borrowed, scan, first)?;
    if let Some(rules) = planner.wider_rules() {
        let scan = scanner.scan_again(&planner.scan, rules)?;
        let second = wanted(&scan)?;
        planner.take_wider_scan(scan, second);
    }
    let mounts = scanner.mounts(&planner.scan)?;
    planner.finish(mounts)
}

fn wanted_paths(
    project: &Project,
    history: &History,
    id: AnchorId,
    filter: &PathFilter,
    scan: &Scan,
) -> Result<Wanted> {
    let target = history.snapshot(id)?;
    for path in filter.named() {
        if target.get(path)?.is_none() && scan.seen(path) == Seen::Absent {
            let paths = project.as_arguments(&PathFilter::new([path.clone()]));
            let hint = format!("Run `fp log {paths}` to find the anchors that had it.");
            return Err(problem(format!("Neither {id} nor the project has {path}"), hint));
        }
    }
    Wanted::as_in(target, filter, scan)
}
