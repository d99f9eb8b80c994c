//! Changing things from a browser: first a question, and then what was confirmed.

use anyhow::Result;
use serde::Serialize;

use crate::app::anchors::TypedTurns;
use crate::app::confirm::{Confirmed, Consent, Destructive as _, Overruled, Report};
use crate::app::restore::{ReplayRequest, RestoreRequest};
use crate::app::turns::OpenTurn;
use crate::app::wording::{Line, Tone};
use crate::app::writing::Listener;
use crate::app::{anchors, confirm, forget, wording};
use crate::base::problem::hint_of;
use crate::engine::Project;
use crate::model::anchors::{AnchorId, Label};
use crate::model::files::PathFilter;
use crate::model::restore::Direction;

const MID_TURN_HINT: &str = "Stop it or wait for it, and try again.";
const MOST_LISTED: usize = 200;

pub enum BrowserAction {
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
    pub plan: Option<ConfirmedAction>,
}

/// An action with the consent that a yes gives to it.
pub struct ConfirmedAction(Box<dyn FnOnce(&Project) -> Dialog + Send>);

impl Dialog {
    fn telling(lines: Vec<Line>) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        let text = format!("{error:#}\n{}", hint_of(error).unwrap_or_default());
        let mut lines: Vec<_> = text.lines().map(Line::plain).collect();
        lines[0].0.insert(0, (Tone::Bad, "Error: ".to_owned()));
        Self::telling(lines)
    }
}

/// The dialog of `work` or of its failure, with its notices added.
fn with_notices(work: impl FnOnce(&mut dyn Listener) -> Result<Dialog>) -> Dialog {
    let mut notices = Vec::new();
    let done = work(&mut |notice| notices.push(notice));
    let mut dialog = done.unwrap_or_else(|error| Dialog::of_error(&error));
    dialog.lines.extend(notices.iter().flat_map(|notice| notice.lines()).map(Line::plain));
    dialog
}

pub fn seal(project: &Project, title: &str) -> Dialog {
    with_notices(|listener| {
        let report = anchors::seal(project, Label::human(title), listener)?;
        let start = match (report.sealed, title.trim()) {
            (true, _) => "Sealed ",
            (false, "") => "Nothing changed since ",
            (false, _) => "Nothing changed; named ",
        };
        Ok(Dialog::telling(vec![Line::plain(start).and_anchor(&report.anchor)]))
    })
}

impl BrowserAction {
    /// Changes no file, and holds no lock once it returns.
    pub fn propose(self, project: &Project) -> Dialog {
        let travel = |id: AnchorId, paths| RestoreRequest::Timetravel {
            anchor: id.to_string(),
            paths,
            chat: false,
        };
        let request = match &self {
            Self::Timetravel(id) => travel(*id, PathFilter::default()),
            Self::RestoreFile(id, path) => travel(*id, PathFilter::new([path.clone()])),
            Self::Revert(id) => RestoreRequest::Replay(Box::new(ReplayRequest {
                direction: Direction::Revert,
                turns: TypedTurns::Anchor(id.to_string()),
                paths: PathFilter::default(),
                picks: None,
                markers: false,
                by: Label::human(""),
            })),
            Self::Forget(id) => {
                let request = forget::ForgetRequest::Anchors(vec![id.to_string()]);
                return with_notices(|listener| {
                    Ok(offer(&request.preview(project, listener)?, request))
                });
            }
        };
        with_notices(|listener| {
            let preview = request.preview(project, listener)?;
            let mut dialog = offer(&preview, request);
            if preview.is_blocked() {
                let command = format!("fp revert {} --markers", preview.target.id);
                let start = Line::plain("To write conflict markers instead: ");
                dialog.lines.push(start.and(Tone::Strong, command));
            }
            Ok(dialog)
        })
    }
}

fn tell(report: &impl Report, listed: usize) -> Dialog {
    let mut lines = report.lines(listed);
    lines.extend(report.warnings().iter().map(|warning| Line::warning(warning)));
    Dialog::telling(lines)
}

fn offer<D: confirm::Destructive + Send + 'static>(preview: &D::Report, action: D) -> Dialog {
    let dialog = tell(preview, MOST_LISTED);
    let Some(question) = preview.question() else { return dialog };
    let guard = |turn: &OpenTurn| {
        Line::warning(&format!("{}. {}", turn.describe(), wording::MID_TURN_QUESTION))
    };
    let guards = preview.mid_turn().iter().map(guard);
    let questions = [Line::plain(question.short)].into_iter().chain(guards).collect();
    let overruled = Overruled::Only(preview.mid_turn().to_vec(), MID_TURN_HINT);
    let consent = Consent { digest: preview.digest(), overruled };
    let carry_out = move |project: &Project| {
        with_notices(|listener| match action.confirm(project, &consent, listener)? {
            Confirmed::Done(report) => Ok(tell(&report, 0)),
            Confirmed::Changed(preview) => {
                let mut dialog = offer(&preview, action);
                dialog.lines.insert(0, Line::warning(D::CHANGED));
                Ok(dialog)
            }
        })
    };
    Dialog { questions, plan: Some(ConfirmedAction(Box::new(carry_out))), ..dialog }
}

impl ConfirmedAction {
    pub fn carry_out(self, project: &Project) -> Dialog {
        self.0(project)
    }
}
