//! The confirmation at a terminal, and the flags that answer it in a script.

use anyhow::Result;

use super::notify;
use crate::app::confirm::{Confirmed, Consent, Destructive, Overruled, Report};
use crate::app::wording::MID_TURN_QUESTION;
use crate::app::{turns, writing};
use crate::engine::Project;
use crate::terminal::{self, show};

/// A question or a result lists this many entries; `--dry-run` lists them all.
pub const MOST_LISTED: usize = 20;
const MID_TURN_HINT: &str = "Stop it or wait for it, or add `--force` to go ahead anyway.";

#[derive(clap::Args)]
pub struct ConfirmFlags {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    /// Do not ask, but go ahead only if the plan has this digest, from `--dry-run --json`
    #[arg(long, value_name = "DIGEST", conflicts_with = "dry_run")]
    expect: Option<String>,
}

/// What became of an action that was not declined.
pub struct Answered<R> {
    pub report: R,
    /// The preview to which the person said yes.
    pub shown: Option<R>,
}

/// Carries out `action` once it is agreed to. `None` means that the person backed off.
pub fn confirm<D: Destructive>(
    project: &Project,
    action: &D,
    answer: &ConfirmFlags,
    overruled: Overruled,
) -> Result<Option<Answered<D::Report>>> {
    let mut consent = Consent { digest: answer.expect.clone(), overruled };
    if answer.yes || consent.digest.is_some() {
        let report = action.apply(project, &consent, &mut notify)?;
        return Ok(Some(Answered { report, shown: None }));
    }
    let mut preview = action.preview(project, &mut notify)?;
    while !preview.is_final() {
        if let Some(question) = preview.question() {
            terminal::say_styled(&show::lines(&preview.lines(MOST_LISTED)));
            preview.warnings().iter().for_each(|warning| terminal::warn(warning));
            if !agrees(&question.full, "--yes")? {
                return Ok(None);
            }
        }
        consent.digest = preview.digest();
        match action.confirm(project, &consent, &mut notify)? {
            Confirmed::Done(report) => return Ok(Some(Answered { report, shown: Some(preview) })),
            Confirmed::Changed(new) => preview = new,
        }
        terminal::warn(D::CHANGED);
    }
    Ok(Some(Answered { report: preview, shown: None }))
}

/// Asks about any turn that is under way. `None` means that the person backed off.
pub fn overrule(project: &Project, force: bool) -> Result<Option<Overruled>> {
    if force {
        return Ok(Some(Overruled::All));
    }
    let (open, none) = (turns::in_the_way(project), Overruled::Only(Vec::new(), MID_TURN_HINT));
    if open.is_empty() {
        return Ok(Some(none));
    }
    if !terminal::is_interactive() {
        // Only a writer starts a turn's expiry anew after the clock was set back.
        writing::catch_up(project, &mut notify)?;
        return none.check(project).map(|()| Some(none));
    }
    open.iter().for_each(|turn| terminal::warn(&format!("{}.", turn.describe())));
    Ok(agrees(MID_TURN_QUESTION, "--force")?.then_some(Overruled::Only(open, MID_TURN_HINT)))
}

fn agrees(question: &str, flag: &str) -> Result<bool> {
    let agrees = terminal::confirm(question, flag)?;
    if !agrees {
        terminal::say("Nothing was changed.");
    }
    Ok(agrees)
}
