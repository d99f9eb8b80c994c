//! The calls that the page makes; `page/api.js` has the shapes of the answers.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::browse::dialog::{self, BrowserAction, ConfirmedAction, Dialog};
use crate::app::browse::files::ChangedFiles;
use crate::app::browse::listing::{Listing, LoadedHistory, RowFilter};
use crate::app::turns::OpenTurn;
use crate::app::{turns, wording};
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::query::Differ;
use crate::engine::{Project, Reader};
use crate::model::diff::Comparison;

const MOST_ROWS: usize = 200;
const WORKSPACE: &str = "workspace";

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "lowercase")]
pub enum ApiRequest {
    State,
    Rows {
        scope: RowFilter,
        start: usize,
        most: usize,
    },
    /// The place of an anchor among the rows.
    Place {
        scope: RowFilter,
        id: String,
    },
    Files {
        pair: ComparedPair,
    },
    Patch {
        pair: ComparedPair,
        path: String,
    },
    Anchor {
        title: String,
    },
    Preview {
        id: String,
    },
    Confirm {
        ticket: u64,
    },
}

/// Each side is an anchor's id or `workspace`; no `from` means whatever came before `to`.
#[derive(Deserialize)]
pub struct ComparedPair {
    from: Option<String>,
    to: String,
}

impl ComparedPair {
    fn comparison(&self, reader: &Reader) -> Result<Comparison> {
        Ok(match (self.from.as_deref(), self.to.as_str()) {
            (None, WORKSPACE) => Comparison::Unsealed,
            (None, to) => Comparison::Turn(reader.resolve(to)?),
            (Some(from), WORKSPACE) => Comparison::Since(reader.resolve(from)?),
            (Some(WORKSPACE), to) => Comparison::WorkspaceTo(reader.resolve(to)?),
            (Some(from), to) => Comparison::Between(reader.resolve(from)?, reader.resolve(to)?),
        })
    }
}

/// Keeps the last answer of each kind, since the page asks for it piece by piece.
pub struct Api {
    project: Project,
    history: Mutex<Option<(String, Arc<LoadedHistory>)>>,
    listing: Mutex<Option<Arc<Listing>>>,
    files: Mutex<Option<Arc<ChangedFiles>>>,
    /// The plan of the latest preview, and the ticket that confirms it.
    offer: Mutex<(u64, Option<ConfirmedAction>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Api {
    pub fn new(project: Project) -> Self {
        let (history, listing, files, offer) = Default::default();
        Self { project, history, listing, files, offer }
    }

    fn history(&self) -> Result<(String, Arc<LoadedHistory>)> {
        let (mut kept, tip) = (lock(&self.history), self.project.tip()?);
        match &*kept {
            Some(known) if known.0 == tip => Ok(known.clone()),
            _ => Ok(kept.insert((tip, Arc::new(LoadedHistory::load(&self.project)?))).clone()),
        }
    }

    fn listing(&self, history: Arc<LoadedHistory>, scope: RowFilter) -> Arc<Listing> {
        let mut kept = lock(&self.listing);
        match &*kept {
            Some(known) if Arc::ptr_eq(&known.history, &history) && known.scope == scope => {
                known.clone()
            }
            _ => kept.insert(Arc::new(Listing::new(history, scope))).clone(),
        }
    }

    fn load_files(&self, differ: Differ<'_>, comparison: Comparison) -> Result<Arc<ChangedFiles>> {
        let files = Arc::new(ChangedFiles::load(differ, comparison)?);
        Ok(lock(&self.files).insert(files).clone())
    }

    fn offer(&self, dialog: Dialog) -> Value {
        let mut offer = lock(&self.offer);
        *offer = (offer.0 + 1, dialog.plan);
        json!({"lines": dialog.lines, "questions": dialog.questions, "ticket": offer.0})
    }

    pub fn answer(&self, call: ApiRequest) -> Result<Value> {
        let (tip, history) = self.history()?;
        let reader = &history.reader;
        Ok(match call {
            ApiRequest::State => json!({
                "tip": tip,
                "project": inert(&self.project.root().file_name().unwrap_or_default().to_string_lossy()),
                "heading": history.heading(),
                "current": reader.history.current().map(|id| id.to_string()),
                "midTurn": turns::open_turns(&self.project).iter().map(OpenTurn::describe).collect::<Vec<_>>(),
            }),
            ApiRequest::Rows { scope, start, most } => {
                let listing = self.listing(history.clone(), scope);
                let rows = listing.rows(start, most.min(MOST_ROWS));
                let with_counts = |(offset, row)| {
                    let mut row = json!(row);
                    let id = listing.id_at(start + offset);
                    let counts = id.and_then(|id| history.counts(id)).unwrap_or_default();
                    row["counts"] = json!(wording::counts(counts));
                    row
                };
                let rows: Vec<_> = rows.into_par_iter().enumerate().map(with_counts).collect();
                json!({"total": listing.total(), "rows": rows})
            }
            ApiRequest::Place { scope, id } => {
                let id = reader.resolve(&id).ok();
                let place = id.and_then(|id| self.listing(history.clone(), scope).place_of(id));
                json!({"exists": id.is_some(), "place": place})
            }
            ApiRequest::Files { pair } => {
                json!(self.load_files(reader.differ(), pair.comparison(reader)?)?.entries)
            }
            ApiRequest::Patch { pair, path } => {
                let comparison = pair.comparison(reader)?;
                let kept = lock(&self.files).clone().filter(|kept| kept.comparison() == comparison);
                let files =
                    kept.map_or_else(|| self.load_files(reader.differ(), comparison), Ok)?;
                let gone = || problem("That file does not differ.", "Choose another.");
                json!(files.patch(reader.differ(), files.place_of(&path).ok_or_else(gone)?)?)
            }
            ApiRequest::Anchor { title } => json!(dialog::seal(&self.project, &title)),
            ApiRequest::Preview { id } => {
                self.offer(BrowserAction::Timetravel(reader.resolve(&id)?).propose(&self.project))
            }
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
