//! The calls that the page makes; `page/api.js` has the shapes of the answers.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::browse::dialog::{self, BrowserAction, ConfirmedAction, Dialog};
use crate::app::browse::files::{ChangedFiles, Subject, TypedSubject, WORKSPACE};
use crate::app::browse::history::LoadedHistory;
use crate::app::browse::listing::{Listing, Row, RowFilter};
use crate::app::browse::patch::Colours;
use crate::app::browse::troubles::troubles;
use crate::app::turns::OpenTurn;
use crate::app::{turns, wording};
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::Project;
use crate::model::anchors::AnchorId;
use crate::model::files::PathFilter;

const MOST_ROWS: usize = 200;
const MOST_TABS: usize = 8;
const FIRST_ROWS: usize = 45;

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum ApiRequest {
    State,
    Rows {
        #[serde(default)]
        tab: String,
        scope: RowFilter,
        start: usize,
        most: usize,
    },
    /// The place of an anchor among the rows.
    Place {
        #[serde(default)]
        tab: String,
        scope: RowFilter,
        id: String,
    },
    /// The row of an anchor, listed or not.
    Details {
        id: String,
    },
    Files {
        pair: TypedSubject,
    },
    Patch {
        pair: TypedSubject,
        path: String,
        #[serde(default)]
        all_colours: bool,
    },
    Anchor {
        title: String,
    },
    Preview {
        action: BrowserAction,
    },
    Confirm {
        ticket: u64,
    },
}

/// Keeps the last answer of each kind, since the page asks for it piece by piece.
pub struct Api {
    project: Project,
    history: Mutex<Option<(String, Arc<LoadedHistory>)>>,
    /// One for each tab, the latest last, so that no tab's search ends another's.
    listings: Mutex<Vec<(String, Arc<Listing>)>>,
    files: Mutex<Option<Arc<ChangedFiles>>>,
    /// The plan of the latest preview, and the ticket that confirms it.
    offer: Mutex<(u64, Option<ConfirmedAction>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_counts(history: &LoadedHistory, row: Row, id: Option<AnchorId>) -> Value {
    let mut row = json!(row);
    row["counts"] =
        json!(wording::counts(id.and_then(|id| history.counts(id)).unwrap_or_default()));
    row
}

impl Api {
    pub fn new(project: Project) -> Self {
        let (history, listings, files, offer) = Default::default();
        Self { project, history, listings, files, offer }
    }

    /// Reads what the page shows first, while the browser starts. It is told of a failure when it asks.
    pub fn warm_up(&self) {
        let (tab, scope) = Default::default();
        self.answer(ApiRequest::Rows { tab, scope, start: 0, most: FIRST_ROWS }).ok();
    }

    fn history(&self) -> Result<(String, Arc<LoadedHistory>)> {
        let (mut kept, tip) = (lock(&self.history), self.project.tip()?);
        let history = match &*kept {
            Some(known) if known.0 == tip => return Ok(known.clone()),
            Some((_, earlier)) => earlier.reload()?,
            None => LoadedHistory::load(&self.project)?,
        };
        Ok(kept.insert((tip, history)).clone())
    }

    fn listing(
        &self,
        tab: String,
        history: &Arc<LoadedHistory>,
        scope: RowFilter,
    ) -> Result<Arc<Listing>> {
        let mut all = lock(&self.listings);
        let kept = all.extract_if(.., |(other, _)| *other == tab).next().map(|(_, kept)| kept);
        let listing = match kept {
            Some(kept)
                if Arc::ptr_eq(&kept.history, history)
                    && kept.scope == scope
                    && !kept.is_searching =>
            {
                kept
            }
            kept => {
                let earlier = kept.as_ref().and_then(|kept| kept.search.as_ref());
                Arc::new(Listing::new(history.clone(), scope, earlier)?)
            }
        };
        if all.len() == MOST_TABS {
            all.remove(0);
        }
        all.push((tab, listing.clone()));
        Ok(listing)
    }

    fn load_files(
        &self,
        history: Arc<LoadedHistory>,
        subject: Subject,
    ) -> Result<Arc<ChangedFiles>> {
        let files = Arc::new(ChangedFiles::load(history, subject, PathFilter::default())?);
        Ok(lock(&self.files).insert(files).clone())
    }

    fn offer(&self, mut dialog: Dialog) -> Value {
        let mut offer = lock(&self.offer);
        *offer = (offer.0 + 1, dialog.plan.take());
        let mut answer = json!(dialog);
        answer["ticket"] = json!(offer.0);
        answer
    }

    fn state(&self, tip: &str, history: &LoadedHistory) -> Value {
        let newest = history.timelines.all().next().map(|index| history.report(index));
        json!({
            "tip": tip,
            "project": inert(&self.project.root().file_name().unwrap_or_default().to_string_lossy()),
            "heading": history.heading(),
            "current": history.reader.history.current().map(|id| id.to_string()),
            "newest": newest.map(|anchor| json!({"id": anchor.id, "title": wording::title(&anchor)})),
            "midTurn": turns::open_turns(&self.project).iter().map(OpenTurn::describe).collect::<Vec<_>>(),
            "troubles": troubles(&self.project),
        })
    }

    pub fn answer(&self, call: ApiRequest) -> Result<Value> {
        let (tip, history) = self.history()?;
        let id_at = |index| history.reader.history.id_at(index);
        Ok(match call {
            ApiRequest::State => self.state(&tip, &history),
            ApiRequest::Rows { tab, scope, start, most } => {
                let listing = self.listing(tab, &history, scope)?;
                let rows = listing.rows(start, most.min(MOST_ROWS)).into_par_iter().enumerate();
                let rows =
                    rows.map(|(at, row)| with_counts(&history, row, listing.id_at(start + at)));
                let rows: Vec<_> = rows.collect();
                json!({"total": listing.total(), "isSearching": listing.is_searching, "rows": rows})
            }
            ApiRequest::Place { scope, id, .. } if id == WORKSPACE => {
                json!({"place": scope.search.trim().is_empty().then_some(0), "turn": null})
            }
            ApiRequest::Place { tab, scope, id } => {
                let (index, listing) =
                    (history.index_of(&id).ok(), self.listing(tab, &history, scope)?);
                let place = index.and_then(|index| listing.place_of(id_at(index)));
                let turn =
                    index.and_then(|it| history.steps.shown_under(&history.reader.history, it));
                let turn = turn.map(|index| id_at(index).to_string());
                json!({"place": place, "turn": turn})
            }
            ApiRequest::Details { id } if id == WORKSPACE => {
                with_counts(&history, Row::workspace(), None)
            }
            ApiRequest::Details { id } => history.index_of(&id).map_or(Value::Null, |index| {
                with_counts(&history, Row::alone(&history, index), Some(id_at(index)))
            }),
            ApiRequest::Files { pair } => {
                let files = self.load_files(history.clone(), pair.resolve(&history.reader)?)?;
                json!({
                    "title": files.subject.title(&history.reader),
                    "files": files.entries,
                    "remarks": files.remarks,
                    "version": files.version(),
                })
            }
            ApiRequest::Patch { pair, path, all_colours } => {
                let subject = pair.resolve(&history.reader)?;
                let kept = lock(&self.files).clone().filter(|kept| kept.subject == subject);
                let files = kept.map_or_else(|| self.load_files(history, subject), Ok)?;
                let gone = || problem("That file does not differ.", "Choose another.");
                let colours = if all_colours { Colours::All } else { Colours::AtOnce };
                json!(files.patch(files.place_of(&path).ok_or_else(gone)?, colours)?)
            }
            ApiRequest::Anchor { title } => json!(dialog::seal(&self.project, &title)),
            ApiRequest::Preview { action } => self.offer(action.propose(&self.project)),
            ApiRequest::Confirm { ticket } => {
                let plan = match &mut *lock(&self.offer) {
                    (latest, plan) if *latest == ticket => plan.take(),
                    _ => None,
                };
                let stale = || {
                    problem("That preview is out of date, so nothing was changed.", "Try again.")
                };
                self.offer(plan.ok_or_else(stale)?.carry_out(&self.project))
            }
        })
    }
}
