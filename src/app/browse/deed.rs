//! Changing things from a browser: first a question, and then what was confirmed.

use anyhow::Result;
use serde::Serialize;

use crate::app::account::{self, Line, Tone};
use crate::app::restore::{self, RestoreReport};
use crate::app::{self, anchors};
use crate::engine::{AnchorId, Forget, Goal, Label, PathFilter, Project, Writer};
use crate::problem;
use crate::turns::{self, OpenTurn};

const MOST_LISTED: usize = 200;

pub enum Deed {
    Timetravel(AnchorId),
    RestoreFile(AnchorId, String),
    Revert(AnchorId),
    Forget(AnchorId),
}

/// What to show and, if there is something to confirm, what to ask.
#[derive(Default, Serialize)]
pub struct Dialog {
    pub lines: Vec<Line>,
    /// Each needs a yes, in this order, before `plan` is carried out.
    pub questions: Vec<Line>,
    #[serde(skip)]
    pub plan: Option<Plan>,
}

pub enum Plan {
    /// With the preview to which the person agreed.
    Restore(Goal, Box<RestoreReport>),
    Forget(Forget),
}

impl Dialog {
    fn telling(lines: Vec<Line>) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        let text = format!("{error:#}\n{}", problem::hint(error).unwrap_or_default());
        let mut lines: Vec<_> = text.lines().map(Line::plain).collect();
        lines[0].0.insert(0, (Tone::Bad, "Error: ".to_owned()));
        Self::telling(lines)
    }
}

/// [`app::write`], with its notices added to the dialog.
fn write(project: &Project, work: impl FnOnce(&mut Writer) -> Result<Dialog>) -> Dialog {
    let mut notices = Vec::new();
    let done = app::write(project, &mut |notice| notices.push(notice), work);
    let mut dialog = done.unwrap_or_else(|error| Dialog::of_error(&error));
    dialog.lines.extend(notices.iter().flat_map(|notice| notice.lines()).map(Line::plain));
    dialog
}

pub fn seal(project: &Project, title: &str) -> Dialog {
    write(project, |writer| {
        let report = anchors::seal(writer, Label::human(title))?;
        let start = match (report.sealed, title.trim()) {
            (true, _) => "Sealed ",
            (false, "") => "Nothing changed since ",
            (false, _) => "Nothing changed; named ",
        };
        Ok(Dialog::telling(vec![Line::plain(start).and_anchor(&report.anchor)]))
    })
}

impl Deed {
    /// Changes no file, and holds no lock once it returns.
    pub fn propose(self, project: &Project) -> Dialog {
        write(project, |writer| match self {
            Self::Timetravel(id) => propose(writer, Goal::Travel(id)),
            Self::RestoreFile(id, path) => {
                propose(writer, Goal::Paths(id, PathFilter::new([path])))
            }
            Self::Revert(id) => propose(writer, Goal::Revert(Box::new(writer.revert_of(id)?))),
            Self::Forget(id) => {
                let forget = Forget::Anchors(vec![id]);
                let Some(lines) = account::forget(writer, &forget)? else {
                    return Ok(Dialog::telling(vec![Line::plain("There is nothing to forget.")]));
                };
                let questions = vec![Line::plain(account::FORGET_QUESTION)];
                Ok(Dialog { lines, questions, plan: Some(Plan::Forget(forget)) })
            }
        })
    }
}

fn tell(goal: &Goal, report: &RestoreReport, listed: usize) -> Vec<Line> {
    let warnings = report.warnings.iter().map(|warning| Line::warning(warning));
    let mut lines = account::restore(goal, report, listed);
    lines.extend(warnings);
    if report.is_blocked(goal) {
        let command = format!("fp revert {} --markers", report.target.id);
        lines.push(Line::plain("To write conflict markers instead: ").and(Tone::Strong, command));
    }
    lines
}

fn propose(writer: &Writer, goal: Goal) -> Result<Dialog> {
    let question = match goal {
        Goal::Travel(_) => "Timetravel?",
        Goal::Paths(..) => "Restore?",
        Goal::Revert(_) => "Revert?",
    };
    let report = restore::preview(writer, &goal)?;
    let lines = tell(&goal, &report, MOST_LISTED);
    if report.is_blocked(&goal) || report.is_idle(&goal) {
        return Ok(Dialog::telling(lines));
    }
    let guard = |turn: &OpenTurn| {
        Line::warning(&format!("{}. {}", turn.describe(), account::MID_TURN_QUESTION))
    };
    let questions = [Line::plain(question)].into_iter().chain(report.mid_turn.iter().map(guard));
    let questions = questions.collect();
    Ok(Dialog { lines, questions, plan: Some(Plan::Restore(goal, Box::new(report))) })
}

impl Plan {
    pub fn carry_out(self, project: &Project) -> Dialog {
        match self {
            Self::Restore(goal, agreed) => write(project, |writer| {
                turns::require_clear_way(
                    project,
                    &agreed.mid_turn,
                    "Stop it or wait for it, and try again.",
                )?;
                // Whoever overrules a speedster at work would never get a list that holds still.
                if agreed.mid_turn.is_empty()
                    && restore::preview(writer, &goal)?.changes != agreed.changes
                {
                    let mut dialog = propose(writer, goal)?;
                    dialog.lines.insert(
                        0,
                        Line::warning("The files changed meanwhile, so nothing was done yet."),
                    );
                    return Ok(dialog);
                }
                Ok(Dialog::telling(tell(&goal, &restore::apply(writer, &goal)?, 0)))
            }),
            Self::Forget(forget) => match app::forget(project, &forget) {
                Err(error) => Dialog::of_error(&error),
                Ok((forgotten, upkeep)) => {
                    let mut lines =
                        vec![Line::plain(account::forgotten(&forget, &forgotten, &upkeep))];
                    lines.extend(account::still_stored(&upkeep).as_deref().map(Line::warning));
                    Dialog::telling(lines)
                }
            },
        }
    }
}
