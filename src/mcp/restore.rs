//! The tools that rewrite files. Each answers with a plan, and acts only when it is called again
//! with that plan's token.

use std::path::PathBuf;

use anyhow::{Result, bail};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Effect, Tool, ToolContext, ToolResult};
use crate::app::anchors::Counts;
use crate::app::confirm::{Consent, Destructive as _, Overruled, Stale};
use crate::app::restore::{RestoreReport, RestoreRequest, RevertScope};
use crate::base::problem::problem;
use crate::model::anchors::Label;

/// Put the files back exactly as they were at an anchor. Use it only when the user asks to go
/// back. Without `token` it changes nothing and returns a plan with a token; call it again with
/// the same arguments and that token to go ahead. Nothing is lost: unsealed changes are saved
/// first, and later anchors stay. To take back one turn and keep the later ones, use revert.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimetravelTool {
    /// An id, a name, `@` or `latest`; a `-` after it means its parent, so `@-` is one turn back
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
        plan_or_act(call, &request, self.token)
    }
}

/// Take back one turn, or one session's turns, and keep everything since. Use it only when the
/// user asks. Without `token` it changes nothing and returns a plan with a token; call it again
/// with the same arguments and that token to go ahead. The result is sealed. If later work changed
/// the same lines, the plan lists the conflicts and has no token.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RevertTool {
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

impl Tool for RevertTool {
    const NAME: &str = "revert";
    const TITLE: &str = "Take back a turn";
    const EFFECT: Effect = Effect::RewritesFiles;

    fn run(self, call: &mut ToolContext) -> Result<ToolResult> {
        let (paths, markers) = (call.project.filter(&self.paths)?, self.markers);
        let turns = match (self.anchor, self.session) {
            (Some(anchor), None) => RevertScope::Anchor(anchor),
            (None, Some(session)) => RevertScope::Session(session),
            _ => bail!("Pass either `anchor` or `session`."),
        };
        let by = Box::new(call.caller.sign(Label::human("")));
        plan_or_act(call, &RestoreRequest::Revert { turns, paths, markers, by }, self.token)
    }
}

/// A token is the plan's digest.
fn plan_or_act(
    call: &mut ToolContext,
    request: &RestoreRequest,
    token: Option<String>,
) -> Result<ToolResult> {
    call.project.require_store()?;
    let answer = match token {
        None => offer(&request.preview(&call.project, &mut call.caller)?),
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
        let next = "Later work changed the same lines, so nothing was changed. Plan again with `markers` to get conflict markers, or with `paths` to leave these files out.";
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
