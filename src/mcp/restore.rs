//! The tools that rewrite files. Each answers with a plan, and acts only when it is called again
//! with that plan's token.

use std::path::PathBuf;

use anyhow::{Result, bail};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::Caller;
use super::tool::{Answer, Call, Effect, Tool};
use crate::app::anchors::Counts;
use crate::app::restore::{self, RestoreReport};
use crate::engine::{self, Change, Goal, Node, Plan, Reader, Writer};
use crate::problem::problem;
use crate::turns;

/// Put the files back exactly as they were at an anchor. Use it only when the user asks to go
/// back. Without `token` it changes nothing and returns a plan with a token; call it again with
/// the same arguments and that token to go ahead. Nothing is lost: unsealed changes are saved
/// first, and later anchors stay. To take back one turn and keep the later ones, use revert.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timetravel {
    /// An id, a name, `@` or `latest`; a `-` after it means its parent, so `@-` is one turn back
    anchor: String,
    /// Restore only these files and folders, from the project's root
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// The token of the plan to carry out
    token: Option<String>,
}

impl Tool for Timetravel {
    const NAME: &str = "timetravel";
    const TITLE: &str = "Put the files back";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut Call) -> Result<Answer> {
        let paths = call.project.filter(&self.paths)?;
        plan_or_act(call, self.token, |reader, _| {
            Ok(Goal::timetravel(reader.resolve(&self.anchor)?, paths))
        })
    }
}

/// Take back one turn, or one session's turns, and keep everything since. Use it only when the
/// user asks. Without `token` it changes nothing and returns a plan with a token; call it again
/// with the same arguments and that token to go ahead. The result is sealed. If later work changed
/// the same lines, the plan lists the conflicts and has no token.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Revert {
    /// The turn to take back: an id, a name, `@` or `latest`
    anchor: Option<String>,
    /// Instead of `anchor`: take back every turn of this session
    session: Option<String>,
    /// Take back only the changes to these files and folders, from the project's root
    paths: Vec<PathBuf>,
    /// On a conflict, write conflict markers instead of stopping
    markers: bool,
    /// The token of the plan to carry out
    token: Option<String>,
}

impl Tool for Revert {
    const NAME: &str = "revert";
    const TITLE: &str = "Take back a turn";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut Call) -> Result<Answer> {
        let (paths, markers) = (call.project.filter(&self.paths)?, self.markers);
        plan_or_act(call, self.token, |reader, caller| {
            let revert = match (&self.anchor, &self.session) {
                (Some(anchor), None) => reader.revert_of(reader.resolve(anchor)?)?,
                (None, Some(session)) => reader.revert_of_session(session)?,
                _ => bail!("Pass either `anchor` or `session`."),
            };
            let label = caller.sign(revert.label.clone());
            Ok(Goal::Revert(Box::new(engine::Revert { paths, markers, label, ..revert })))
        })
    }
}

/// The token is checked and the files are restored under one hold of the lock.
fn plan_or_act(
    call: &mut Call,
    token: Option<String>,
    goal: impl FnOnce(&Reader, &Caller) -> Result<Goal>,
) -> Result<Answer> {
    if !call.project.has_store() {
        return Err(call.project.no_anchors());
    }
    call.write(|writer, caller| {
        let goal = goal(writer, caller)?;
        let plan = writer.preview(&goal)?;
        let fitting = token_of(writer, &goal, &plan)?;
        match token {
            None => offer(&goal, &RestoreReport::new(writer, &goal, plan)?, &fitting),
            Some(token) if token == fitting => act(writer, caller, &goal),
            Some(_) => Err(problem(
                "The token does not fit, so nothing was changed: the files or the anchors have changed since the plan was made, or it was made for other arguments.",
                "Call again without `token` for a new plan.",
            )),
        }
    })
}

/// A digest of the goal and of every byte and mode that the plan would replace or write. It needs
/// no memory, so it outlives a server that is restarted between two prompts.
fn token_of(reader: &Reader, goal: &Goal, plan: &Plan) -> Result<String> {
    let goal = match goal {
        Goal::Travel(id) => json!(["travel", id]),
        Goal::Paths(id, paths) => json!(["paths", id, paths.paths()]),
        Goal::Revert(revert) => {
            json!(["revert", revert.turns, revert.paths.paths(), revert.markers])
        }
    };
    // A folder's hash covers files that the plan may not touch.
    let side = |node: Node| (node.kind, node.mode, (!node.is_folder()).then_some(node.hash));
    let change =
        |change: &Change| (change.path.clone(), change.before.map(side), change.after.map(side));
    let changes: Vec<_> = plan.changes.iter().map(change).collect();
    let root = reader.project().root().to_string_lossy();
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
    hasher.update(&serde_json::to_vec(&(root, goal, changes, &plan.conflicts))?);
    Ok(hasher.try_finalize()?.to_hex_with_len(20).to_string())
}

fn describe(report: &RestoreReport, next: &str) -> Result<Value> {
    let mut answer = serde_json::to_value(report)?;
    answer["counts"] = serde_json::to_value(Counts::of(&report.changes))?;
    answer["next"] = next.into();
    Ok(answer)
}

fn offer(goal: &Goal, report: &RestoreReport, token: &str) -> Result<Answer> {
    if report.is_blocked(goal) {
        let next = "Later work changed the same lines, so nothing was changed. Plan again with `markers` to get conflict markers, or with `paths` to leave these files out.";
        return describe(report, next).map(Answer::Failure);
    }
    if report.is_idle(goal) {
        return describe(report, "No file would change.").map(Answer::Report);
    }
    let next = if report.mid_turn.is_empty() {
        "This is only a plan. If it is what the user asked for, call again with the same arguments and this token."
    } else {
        "This is only a plan, and its token is refused for as long as the sessions in `midTurn` are at work."
    };
    let mut answer = describe(report, next)?;
    answer["token"] = token.into();
    Ok(Answer::Report(answer))
}

fn act(writer: &mut Writer, caller: &Caller, goal: &Goal) -> Result<Answer> {
    let hint = "Tell the user, who can wait for it, stop it, or run the fp command with `--force`.";
    turns::require_clear_way(writer.project(), &[], hint)?;
    let report = restore::apply(writer, goal)?;
    // Inside a turn, what was unsealed is known to be the caller's. The files are restored, and
    // that must be reported whatever becomes of this.
    let safety = report.safety_anchor.as_ref().filter(|_| caller.turn.is_some());
    if let Some(safety) = safety.and_then(|id| writer.resolve(id).ok()) {
        writer.relabel(safety, |label| *label = caller.sign(label.clone())).ok();
    }
    if report.is_complete() {
        let next = "Done. Read the changed files again before relying on them.";
        describe(&report, next).map(Answer::Report)
    } else {
        let next = "Not complete: see `conflicts`, and the paths in `leftAlone` that failed.";
        describe(&report, next).map(Answer::Failure)
    }
}
