//! What the browser shows, and keeping that up with the person's choices and with the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::loader::{self, Loader};
use crate::app::anchors::Counts;
use crate::app::browse::dialog::Dialog;
use crate::app::browse::files::{ChangedFiles, FileRow, ShownLine};
use crate::app::browse::listing::{Listing, LoadedHistory, RowFilter};
use crate::app::turns::{self, OpenTurn};
use crate::engine::Project;
use crate::model::anchors::AnchorId;
use crate::model::diff::Comparison;

const STORE_POLL: Duration = Duration::from_millis(300);
/// Edits do not move the tip, so a comparison with the workspace is made again this often.
const WORKSPACE_POLL: Duration = Duration::from_secs(2);
/// How many rows around the cursor get their counts even before the first frame is laid out.
const FEWEST_COUNTED: usize = 60;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Anchors,
    ChangedFiles,
    Patch,
}

#[derive(Default)]
pub enum Overlay {
    #[default]
    None,
    Help,
    Search,
    /// The title of a new anchor, as far as it is typed.
    Title(String),
    Dialog(Dialog),
}

/// A place in a list, and the part of the list that is on screen.
#[derive(Clone, Copy, Default)]
pub struct ListCursor {
    pub at: usize,
    pub top: usize,
    pub height: usize,
}

impl ListCursor {
    pub fn scroll_into_view(&mut self, height: usize) {
        self.height = height.max(1);
        self.top = self.top.clamp((self.at + 1).saturating_sub(self.height), self.at);
    }
}

/// What the person has chosen.
#[derive(Default)]
pub struct ViewState {
    pub scope: RowFilter,
    pub pane: Pane,
    pub overlay: Overlay,
    pub overlay_scroll: u16,
    /// Show what a timetravel would do, not what the turn changed.
    pub as_timetravel: bool,
    /// The side to compare from; `Some(None)` is the workspace.
    pub mark: Option<Option<AnchorId>>,
    pub row: ListCursor,
    pub file: ListCursor,
    /// The file last moved to, which is followed from one anchor to the next.
    pub path: Option<String>,
    pub line: ListCursor,
    pub column: u16,
    pub is_zoomed: bool,
    pub is_leaving: bool,
}

type CountsOf = Vec<(AnchorId, Option<Counts>)>;

/// The numbers in the keys tell one loading of the history, or of the files, from the next.
#[derive(Default)]
struct Loaders {
    history: Loader<String, Result<LoadedHistory>>,
    listing: Loader<(u64, RowFilter), Listing>,
    counts: Loader<(u64, Vec<AnchorId>), CountsOf>,
    files: Loader<(u64, u64, Comparison), Result<ChangedFiles>>,
    patch: Loader<(u64, usize), Result<Vec<ShownLine>>>,
    histories: u64,
    listed_history: u64,
    rescans: u64,
    file_lists: u64,
}

pub struct Browser {
    pub project: Project,
    pub chosen: ViewState,
    pub listing: Listing,
    pub counts: HashMap<AnchorId, Option<Counts>>,
    pub open_turns: Vec<OpenTurn>,
    pub patch: Vec<ShownLine>,
    /// Why there are no files or no patch to show.
    pub trouble: Option<anyhow::Error>,
    files: Option<Arc<ChangedFiles>>,
    history: Arc<LoadedHistory>,
    tip: String,
    action: Option<JoinHandle<Dialog>>,
    loaders: Loaders,
    store_seen: Instant,
    workspace_seen: Instant,
}

impl Browser {
    pub fn open(project: Project) -> Result<Self> {
        let (tip, history) = (project.tip()?, Arc::new(LoadedHistory::load(&project)?));
        let listing = Listing::new(history.clone(), RowFilter::default());
        let at = history.reader.history.current().and_then(|id| listing.place_of(id)).unwrap_or(0);
        Ok(Self {
            chosen: ViewState {
                row: ListCursor { at, ..ListCursor::default() },
                ..ViewState::default()
            },
            open_turns: turns::open_turns(&project),
            project,
            listing,
            counts: HashMap::new(),
            patch: Vec::new(),
            trouble: None,
            files: None,
            history,
            tip,
            action: None,
            loaders: Loaders::default(),
            store_seen: Instant::now(),
            workspace_seen: Instant::now(),
        })
    }

    /// `None` for the workspace.
    pub fn selected(&self) -> Option<AnchorId> {
        self.listing.id_at(self.chosen.row.at)
    }

    /// `None` where a search found nothing.
    pub fn comparison(&self) -> Option<Comparison> {
        let selected = self.selected();
        (self.listing.total() > 0).then_some(match (self.chosen.mark, selected) {
            (Some(Some(from)), Some(to)) if from != to => Comparison::Between(from, to),
            (Some(Some(from)), None) => Comparison::Since(from),
            (_, None) => Comparison::Unsealed,
            (Some(None), Some(to)) => Comparison::WorkspaceTo(to),
            (_, Some(to)) if self.chosen.as_timetravel => Comparison::WorkspaceTo(to),
            (_, Some(id)) => Comparison::Turn(id),
        })
    }

    /// `None` while they load.
    pub fn files(&self) -> Option<&Arc<ChangedFiles>> {
        self.files.as_ref().filter(|files| Some(files.comparison()) == self.comparison())
    }

    pub fn entry(&self) -> Option<&FileRow> {
        self.files()?.entries.get(self.chosen.file.at)
    }

    /// Runs something that takes the lock, and then shows its dialog.
    pub fn start(&mut self, action: impl FnOnce(&Project) -> Dialog + Send + 'static) {
        let project = self.project.clone();
        self.action = Some(thread::spawn(move || action(&project)));
    }

    pub fn is_writing(&self) -> bool {
        self.action.is_some()
    }

    /// Leaving waits for a write to finish.
    pub fn is_over(&self) -> bool {
        self.chosen.is_leaving && !self.is_writing()
    }

    pub fn is_busy(&self) -> bool {
        let Loaders { history, listing, counts, files, patch, .. } = &self.loaders;
        let loading = [history.is_busy(), listing.is_busy(), files.is_busy(), patch.is_busy()];
        self.is_writing() || loading.contains(&true) || counts.is_busy()
    }

    /// Takes in what has been loaded, and starts on what is missing. Never waits.
    pub fn catch_up(&mut self) {
        let answer = loader::finished(&mut self.action);
        if answer.is_some() || self.store_seen.elapsed() > STORE_POLL {
            self.store_seen = Instant::now();
            // If the store cannot be read, loading the history will say why.
            self.tip = self.project.tip().unwrap_or_default();
            self.open_turns = turns::open_turns(&self.project);
        }
        if let Some(dialog) = answer {
            (self.chosen.overlay, self.chosen.overlay_scroll) = (Overlay::Dialog(dialog), 0);
            self.loaders.rescans += 1;
        }
        self.load_rows();
        self.load_counts();
        self.load_files();
        self.load_patch();
    }

    fn load_rows(&mut self) {
        let project = self.project.clone();
        match self.loaders.history.poll(self.tip.clone(), move || LoadedHistory::load(&project)) {
            Some(Ok(history)) => {
                self.history = Arc::new(history);
                self.loaders.histories += 1;
            }
            Some(Err(error)) => self.chosen.overlay = Overlay::Dialog(Dialog::of_error(&error)),
            None => {}
        }
        let (history, scope) = (self.history.clone(), self.chosen.scope.clone());
        let key = (self.loaders.histories, scope.clone());
        let Some(listing) = self.loaders.listing.poll(key, || Listing::new(history, scope)) else {
            return;
        };
        let (before, after) = (&self.listing.history, &listing.history);
        if before.timelines.all().count() > after.timelines.all().count() {
            // The children of a forgotten anchor have a new parent.
            self.counts.clear();
        }
        // Whoever is looking at the present keeps looking at it.
        let follows = self.selected() == before.reader.history.current()
            && self.chosen.pane == Pane::Anchors
            && self.selected().is_some();
        let wanted = if follows { after.reader.history.current() } else { self.selected() };
        let nearby = if listing.scope.search == self.listing.scope.search {
            self.chosen.row.at.min(listing.total().saturating_sub(1))
        } else {
            0
        };
        self.chosen.row.at = wanted.and_then(|id| listing.place_of(id)).unwrap_or(nearby);
        self.chosen
            .mark
            .take_if(|mark| mark.is_some_and(|id| after.reader.history.index_of(id).is_err()));
        self.listing = listing;
        self.loaders.listed_history = self.loaders.histories;
    }

    fn load_counts(&mut self) {
        let (at, height) = (self.chosen.row.at, self.chosen.row.height.max(FEWEST_COUNTED));
        let near =
            (at.saturating_sub(height)..=at + height).filter_map(|at| self.listing.id_at(at));
        let missing: Vec<_> = near.filter(|id| !self.counts.contains_key(id)).collect();
        if missing.is_empty() {
            return self.loaders.counts.rest();
        }
        let (history, key) =
            (self.listing.history.clone(), (self.loaders.listed_history, missing.clone()));
        let load = move || missing.into_iter().map(|id| (id, history.counts(id))).collect();
        self.counts.extend(self.loaders.counts.poll(key, load).into_iter().flatten());
    }

    fn load_files(&mut self) {
        let Some(comparison) = self.comparison() else { return self.loaders.files.rest() };
        let is_live = !matches!(comparison, Comparison::Turn(_) | Comparison::Between(..));
        if self.loaders.files.is_busy() || self.loaders.patch.is_busy() || !is_live {
            self.workspace_seen = Instant::now();
        } else if self.workspace_seen.elapsed() > WORKSPACE_POLL {
            self.loaders.rescans += 1;
        }
        let history = self.listing.history.clone();
        let key = (self.loaders.listed_history, self.loaders.rescans, comparison);
        match self
            .loaders
            .files
            .poll(key, move || ChangedFiles::load(history.reader.differ(), comparison))
        {
            Some(Ok(files)) => {
                let path = self.entry().map(|entry| &entry.path).or(self.chosen.path.as_ref());
                let place = path.and_then(|path| files.place_of(path));
                if place.is_none() || self.files().is_none() {
                    self.choose_file(0);
                }
                self.chosen.file.at = place.unwrap_or(0);
                (self.files, self.trouble) = (Some(Arc::new(files)), None);
                self.loaders.file_lists += 1;
            }
            Some(Err(error)) => (self.files, self.trouble) = (None, Some(error)),
            None => {}
        }
    }

    pub fn choose_file(&mut self, place: usize) {
        (self.chosen.file.at, self.chosen.line.at, self.chosen.column) = (place, 0, 0);
        self.patch.clear();
        self.loaders.patch.rest();
    }

    fn load_patch(&mut self) {
        let Some(files) = self.entry().and(self.files()).cloned() else {
            return self.loaders.patch.rest();
        };
        let (history, place) = (self.listing.history.clone(), self.chosen.file.at);
        let load = move || files.patch(history.reader.differ(), place);
        match self.loaders.patch.poll((self.loaders.file_lists, place), load) {
            Some(Ok(patch)) => (self.patch, self.trouble) = (patch, None),
            Some(Err(error)) => (self.patch, self.trouble) = (Vec::new(), Some(error)),
            None => {}
        }
    }
}
