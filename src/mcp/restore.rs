//! The tools that rewrite files. Each answers with a plan, and acts only when it is called again
//! with that plan's token.

use std::path::PathBuf;

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::anchors::{Counts, TypedTurns};
use crate::app::confirm::{Consent, Destructive as _, Overruled, Stale};
use crate::app::restore::{ReplayRequest, RestoreReport, RestoreRequest};
use crate::base::problem::problem;
use crate::model::anchors::Label;
use crate::model::restore::Direction;

/// Put the files back exactly as they were at an anchor. Use it only when the user asks to go
/// back. Without `token` it changes nothing and returns a plan with a token; call it again with
/// the same arguments and that token to go ahead. Nothing is lost: unsealed changes are saved
/// first, and later anchors stay. To take back one turn and keep the later ones, use revert.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimetravelTool {
    /// An id, a name, a time, `@` or `latest`; a `-` after it means its parent, so `@-` is one turn back
    anchor: String,
    /// Restore only these files and folders, from the project's root
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// The token of the plan to carry out
    token: Option<String>,
}

impl Tool for TimetravelTool {
    const NAME: &str = "timetravel";
    const TITLE: &str = "Put the files back";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let paths = call.project.filter(&self.paths)?;
        let request = RestoreRequest::Timetravel { anchor: self.anchor, paths, chat: false };
        plan_or_act(call, &request, self.token, false)
    }
}

/// Take back one turn, or one session's turns, and keep everything since. Use it only when the
/// user asks. Without `token` it changes nothing and returns a plan with a token; call it again
/// with the same arguments and that token to go ahead. The result is sealed. If later work changed
/// the same lines, the plan lists the conflicts and has no token.
#[derive(Deserialize, JsonSchema)]
pub struct RevertTool(ReplayArguments);

impl Tool for RevertTool {
    const NAME: &str = "revert";
    const TITLE: &str = "Take back a turn";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        self.0.run(Direction::Revert, call)
    }
}

/// Merge one turn's changes, or one session's, from any timeline into the files as they are. Use it
/// only when the user asks. Without `token` it changes nothing and returns a plan with a token; call
/// it again with the same arguments and that token to go ahead. The result is sealed. If other work
/// changed the same lines, the plan lists the conflicts and has no token.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyTool(ReplayArguments);

impl Tool for ApplyTool {
    const NAME: &str = "apply";
    const TITLE: &str = "Bring in a turn";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        self.0.run(Direction::Apply, call)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(inline)]
struct ReplayArguments {
    /// The turn: an id, a name, a time, `@` or `latest`
    anchor: Option<String>,
    /// Instead of `anchor`: every turn of this session; the start of its id or `last` will do
    session: Option<String>,
    /// Only the changes to these files and folders, from the project's root
    paths: Vec<PathBuf>,
    /// Have the plan list the turn's hunks, with their ids
    list_hunks: bool,
    /// Only the hunks with these ids
    hunks: Vec<String>,
    /// On a conflict, write conflict markers instead of stopping
    markers: bool,
    /// The token of the plan to carry out
    token: Option<String>,
}

impl ReplayArguments {
    fn run(self, direction: Direction, call: &mut ToolContext) -> Result<ToolResult> {
        let request = RestoreRequest::Replay(Box::new(ReplayRequest {
            direction,
            turns: TypedTurns::either(self.anchor, self.session)?,
            paths: call.project.filter(&self.paths)?,
            picks: ReplayRequest::whole_hunks(self.hunks),
            markers: self.markers,
            by: call.caller.sign(Label::human("")),
        }));
        plan_or_act(call, &request, self.token, self.list_hunks)
    }
}

/// A token is the plan's digest.
fn plan_or_act(
    call: &mut ToolContext,
    request: &RestoreRequest,
    token: Option<String>,
    lists_hunks: bool,
) -> Result<ToolResult> {
    call.project.require_store()?;
    let answer = match token {
        None => match request.preview(&call.project, &mut call.caller)? {
            plan if lists_hunks => {
                offer(&request.with_hunks(plan, &call.project, &mut call.caller)?)
            }
            plan => offer(&plan),
        },
        Some(token) => act(call, request, token),
    };
    match answer {
        Err(error) if error.is::<Stale>() => Err(problem(
            "The token does not fit, so nothing was changed: the files or the anchors have changed since the plan was made, or it was made for other arguments.",
            "Call again without `token` for a new plan.",
        )),
        answer => answer,
    }
}

fn describe(report: &RestoreReport, next: &str) -> Result<Value> {
    let mut answer = serde_json::to_value(report)?;
    // Only a plan that can be carried out has it, as its token.
    answer.as_object_mut().map(|fields| fields.remove("digest"));
    answer["counts"] = serde_json::to_value(Counts::of(&report.changes))?;
    answer["next"] = next.into();
    Ok(answer)
}

fn offer(report: &RestoreReport) -> Result<ToolResult> {
    if report.is_blocked() {
        let next = "Other work changed the same lines, so nothing was changed. Plan again with `markers` to get conflict markers, or with `paths` or `hunks` to leave these changes out.";
        return describe(report, next).map(ToolResult::Failure);
    }
    if report.is_idle() {
        return describe(report, "No file would change.").map(ToolResult::Report);
    }
    let next = if report.mid_turn.is_empty() {
        "This is only a plan. If it is what the user asked for, call again with the same arguments and this token."
    } else {
        "This is only a plan, and its token is refused for as long as the sessions in `midTurn` are at work."
    };
    let mut answer = describe(report, next)?;
    answer["token"] = json!(report.digest);
    Ok(ToolResult::Report(answer))
}

fn act(call: &mut ToolContext, request: &RestoreRequest, token: String) -> Result<ToolResult> {
    let hint = "Tell the user, who can wait for it, stop it, or run the fp command with `--force`.";
    let consent = Consent { digest: Some(token), overruled: Overruled::Only(Vec::new(), hint) };
    let ToolContext { project, caller } = call;
    let report = match caller.turn {
        Some(_) => {
            request.apply_in_turn(project, &consent, caller.sign(Label::default()), caller)?
        }
        None => request.apply(project, &consent, caller)?,
    };
    if report.is_complete() {
        let next = "Done. Read the changed files again before relying on them.";
        describe(&report, next).map(ToolResult::Report)
    } else {
        let next = "Not complete: see `conflicts`, and the paths in `leftAlone` that failed.";
        describe(&report, next).map(ToolResult::Failure)
    }
}
