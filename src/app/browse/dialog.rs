//! Changing things from a browser: first a question, and then what was confirmed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::app::anchors::TypedTurns;
use crate::app::confirm::{Confirmed, Consent, Destructive as _, Overruled, Report};
use crate::app::restore::{ReplayRequest, RestoreReport, RestoreRequest};
use crate::app::turns::OpenTurn;
use crate::app::wording::{Line, Tone};
use crate::app::writing::Listener;
use crate::app::{anchors, confirm, forget, wording};
use crate::base::problem::hint_of;
use crate::engine::Project;
use crate::model::anchors::Label;
use crate::model::files::PathFilter;
use crate::model::restore::Direction;

const MID_TURN_HINT: &str = "Stop it or wait for it, and try again.";
const MOST_LISTED: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum BrowserAction {
    /// With `paths`, a restore of only those.
    Timetravel {
        id: String,
        #[serde(default)]
        paths: Vec<String>,
    },
    Revert(Work),
    Apply(Work),
    /// No request from a page reaches this.
    #[serde(skip_deserializing)]
    Forget {
        id: String,
    },
}

/// A turn's or a session's, or the part of it that is in some paths or hunks.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub id: Option<String>,
    pub session: Option<String>,
    pub paths: Vec<String>,
    pub hunks: Vec<String>,
    pub markers: bool,
}

/// What can be done next. It starts with a preview like any action.
#[derive(Serialize)]
pub struct Offer {
    pub label: &'static str,
    pub action: BrowserAction,
}

/// What to show and, if there is something to confirm, what to ask.
#[derive(Default, Serialize)]
pub struct Dialog {
    pub lines: Vec<Line>,
    /// Each needs a yes, in this order, before `plan` is carried out.
    pub questions: Vec<Line>,
    /// The word for saying yes.
    pub verb: &'static str,
    pub offers: Vec<Offer>,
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
        with_notices(|listener| {
            let request = match self.clone() {
                Self::Timetravel { id, paths } => RestoreRequest::Timetravel {
                    anchor: id,
                    paths: PathFilter::new(paths),
                    chat: false,
                },
                Self::Revert(work) => work.request(Direction::Revert)?,
                Self::Apply(work) => work.request(Direction::Apply)?,
                Self::Forget { id } => {
                    let request = forget::ForgetRequest::Anchors(vec![id]);
                    let preview = request.preview(project, listener)?;
                    return Ok(ask(&preview, request, |_| Vec::new()));
                }
            };
            let preview = request.preview(project, listener)?;
            Ok(ask(&preview, request, move |report| self.offers_after(report)))
        })
    }

    fn offers_after(&self, report: &RestoreReport) -> Vec<Offer> {
        let paths = report.return_paths.clone();
        let back = report.return_to.clone().map(|id| ("Return", Self::Timetravel { id, paths }));
        let with_markers = match self.clone() {
            Self::Revert(work) => Some(Self::Revert(Work { markers: true, ..work })),
            Self::Apply(work) => Some(Self::Apply(Work { markers: true, ..work })),
            _ => None,
        };
        let with_markers = with_markers.filter(|_| report.is_blocked());
        let offers = back.into_iter().chain(with_markers.map(|it| ("Write conflict markers", it)));
        offers.map(|(label, action)| Offer { label, action }).collect()
    }
}

impl Work {
    fn request(self, direction: Direction) -> Result<RestoreRequest> {
        Ok(RestoreRequest::Replay(Box::new(ReplayRequest {
            direction,
            turns: TypedTurns::either(self.id, self.session)?,
            paths: PathFilter::new(self.paths),
            picks: ReplayRequest::whole_hunks(self.hunks),
            markers: self.markers,
            by: Label::human(""),
        })))
    }
}

fn tell(report: &impl Report, listed: usize, offers: Vec<Offer>) -> Dialog {
    let mut lines = report.lines(listed);
    lines.extend(report.warnings().iter().map(|warning| Line::warning(warning)));
    Dialog { offers, ..Dialog::telling(lines) }
}

fn ask<D: confirm::Destructive + Send + 'static>(
    preview: &D::Report,
    action: D,
    offers_after: impl Fn(&D::Report) -> Vec<Offer> + Send + 'static,
) -> Dialog {
    let dialog = tell(preview, MOST_LISTED, offers_after(preview));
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
            Confirmed::Done(report) => Ok(tell(&report, 0, offers_after(&report))),
            Confirmed::Changed(preview) => {
                let mut dialog = ask(&preview, action, offers_after);
                dialog.lines.insert(0, Line::warning(D::CHANGED));
                Ok(dialog)
            }
        })
    };
    let (verb, plan) = (question.short.trim_end_matches('?'), ConfirmedAction(Box::new(carry_out)));
    Dialog { questions, verb, plan: Some(plan), ..dialog }
}

impl ConfirmedAction {
    pub fn carry_out(self, project: &Project) -> Dialog {
        self.0(project)
    }
}
