//! What the browser shows, and keeping that up with the person's choices and with the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::loader::{self, Loader};
use crate::app::anchors::Counts;
use crate::app::browse::dialog::Dialog;
use crate::app::browse::files::{ChangedFiles, FileRow, Subject};
use crate::app::browse::history::LoadedHistory;
use crate::app::browse::listing::{Listing, RowFilter};
use crate::app::browse::patch::{Colours, ShownPatch};
use crate::app::browse::troubles::{Trouble, troubles};
use crate::app::turns::{self, OpenTurn};
use crate::engine::Project;
use crate::model::anchors::AnchorId;
use crate::model::diff::Comparison;
use crate::model::files::PathFilter;

const STORE_POLL: Duration = Duration::from_millis(300);
const TROUBLE_POLL: Duration = Duration::from_secs(2);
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

/// What is shown of the selected anchor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Aspect {
    #[default]
    Turn,
    /// What a timetravel would do.
    Timetravel,
    Session,
}

/// What the person has chosen.
#[derive(Default)]
pub struct ViewState {
    pub scope: RowFilter,
    pub pane: Pane,
    pub overlay: Overlay,
    pub overlay_scroll: u16,
    pub aspect: Aspect,
    /// The side to compare from; `Some(None)` is the workspace.
    pub mark: Option<Option<AnchorId>>,
    pub row: ListCursor,
    pub file: ListCursor,
    /// The file last moved to, which is followed from one anchor to the next.
    pub path: Option<String>,
    pub line: ListCursor,
    /// The id of the hunk to which a revert or an apply is limited.
    pub hunk: Option<String>,
    pub column: u16,
    pub is_zoomed: bool,
    pub is_leaving: bool,
}

type CountsOf = Vec<(AnchorId, Option<Counts>)>;

/// The numbers in the keys tell one loading of the history, or of the files, from the next.
#[derive(Default)]
struct Loaders {
    history: Loader<String, Result<Arc<LoadedHistory>>>,
    listing: Loader<(u64, u64, RowFilter), Result<Listing>>,
    counts: Loader<(u64, Vec<AnchorId>), CountsOf>,
    files: Loader<(u64, u64, Subject), Result<ChangedFiles>>,
    patch: Loader<(u64, usize), Result<ShownPatch>>,
    /// Apart from `patch`, so that the next file does not wait for it.
    colours: Loader<(u64, usize), Result<ShownPatch>>,
    histories: u64,
    listed_history: u64,
    search_rounds: u64,
    rescans: u64,
    file_lists: u64,
}

pub struct Browser {
    pub project: Project,
    pub chosen: ViewState,
    pub listing: Listing,
    pub counts: HashMap<AnchorId, Option<Counts>>,
    pub open_turns: Vec<OpenTurn>,
    pub troubles: Vec<Trouble>,
    pub patch: Option<ShownPatch>,
    /// Why there are no files or no patch to show.
    pub failure: Option<anyhow::Error>,
    files: Option<Arc<ChangedFiles>>,
    history: Arc<LoadedHistory>,
    tip: String,
    action: Option<JoinHandle<Dialog>>,
    loaders: Loaders,
    store_seen: Instant,
    troubles_seen: Instant,
    workspace_seen: Instant,
}

impl Browser {
    pub fn open(project: Project) -> Result<Self> {
        let (tip, history) = (project.tip()?, LoadedHistory::load(&project)?);
        let listing = Listing::new(history.clone(), RowFilter::default(), None)?;
        let at = history.reader.history.current().and_then(|id| listing.place_of(id)).unwrap_or(0);
        Ok(Self {
            chosen: ViewState {
                row: ListCursor { at, ..ListCursor::default() },
                ..ViewState::default()
            },
            open_turns: turns::open_turns(&project),
            troubles: troubles(&project),
            project,
            listing,
            counts: HashMap::new(),
            patch: None,
            failure: None,
            files: None,
            history,
            tip,
            action: None,
            loaders: Loaders::default(),
            store_seen: Instant::now(),
            troubles_seen: Instant::now(),
            workspace_seen: Instant::now(),
        })
    }

    /// `None` for the workspace.
    pub fn selected(&self) -> Option<AnchorId> {
        self.listing.id_at(self.chosen.row.at)
    }

    /// `None` where a search found nothing.
    pub fn subject(&self) -> Option<Subject> {
        let (selected, aspect) = (self.selected(), self.chosen.aspect);
        if (self.chosen.mark, aspect) == (None, Aspect::Session)
            && let Some(session) = self.listing.row_at(self.chosen.row.at)?.session
        {
            return Some(Subject::Session(session));
        }
        let comparison = match (self.chosen.mark, selected) {
            (Some(Some(from)), Some(to)) if from != to => Comparison::Between(from, to),
            (Some(Some(from)), None) => Comparison::Since(from),
            (_, None) => Comparison::Unsealed,
            (Some(None), Some(to)) => Comparison::WorkspaceTo(to),
            (_, Some(to)) if aspect == Aspect::Timetravel => Comparison::WorkspaceTo(to),
            (_, Some(id)) => Comparison::Turn(id),
        };
        (self.listing.total() > 0).then_some(Subject::Compared(comparison))
    }

    /// `None` while they load.
    pub fn files(&self) -> Option<&Arc<ChangedFiles>> {
        self.files.as_ref().filter(|files| Some(&files.subject) == self.subject().as_ref())
    }

    pub fn entry(&self) -> Option<&FileRow> {
        self.files()?.entries.get(self.chosen.file.at)
    }

    /// `None` while it loads.
    pub fn patch(&self) -> Option<&ShownPatch> {
        self.entry().and(self.patch.as_ref())
    }

    /// The chosen hunk, as long as its patch is the one on screen.
    pub fn hunk(&self) -> Option<&String> {
        let is_shown = |id: &&String| {
            self.patch()
                .is_some_and(|it| it.lines.iter().any(|line| line.hunk.as_ref() == Some(id)))
        };
        self.chosen.hunk.as_ref().filter(is_shown)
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
        let Loaders { history, listing, counts, files, patch, colours, .. } = &self.loaders;
        let loading = [history.is_busy(), listing.is_busy(), files.is_busy(), patch.is_busy()];
        self.is_writing()
            || self.listing.is_searching
            || loading.contains(&true)
            || counts.is_busy()
            || colours.is_busy()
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
        if answer.is_some() || self.troubles_seen.elapsed() > TROUBLE_POLL {
            (self.troubles, self.troubles_seen) = (troubles(&self.project), Instant::now());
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
                self.history = history;
                self.loaders.histories += 1;
            }
            Some(Err(error)) => self.chosen.overlay = Overlay::Dialog(Dialog::of_error(&error)),
            None => {}
        }
        let (history, scope) = (self.history.clone(), self.chosen.scope.clone());
        let key = (self.loaders.histories, self.loaders.search_rounds, scope.clone());
        let earlier = self.listing.search.clone();
        match self.loaders.listing.poll(key, move || Listing::new(history, scope, earlier.as_ref()))
        {
            Some(Ok(listing)) => self.take_listing(listing),
            Some(Err(error)) => self.chosen.overlay = Overlay::Dialog(Dialog::of_error(&error)),
            None => {}
        }
    }

    fn take_listing(&mut self, listing: Listing) {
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
        self.loaders.search_rounds += u64::from(listing.is_searching);
        let is_new_search = listing.scope.search != self.listing.scope.search;
        self.listing = listing;
        let found = self.listing.found_at(self.chosen.row.at).filter(|_| is_new_search);
        if let Some(place) = found.and_then(|it| self.files()?.place_of(it.path.as_ref()?)) {
            self.choose_file(place);
        }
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
        let Some(subject) = self.subject() else { return self.loaders.files.rest() };
        if self.loaders.files.is_busy() || self.loaders.patch.is_busy() || !subject.has_workspace()
        {
            self.workspace_seen = Instant::now();
        } else if self.workspace_seen.elapsed() > WORKSPACE_POLL {
            self.loaders.rescans += 1;
        }
        let history = self.listing.history.clone();
        let key = (self.loaders.listed_history, self.loaders.rescans, subject.clone());
        let load = move || ChangedFiles::load(history, subject, PathFilter::default());
        match self.loaders.files.poll(key, load) {
            Some(Ok(files)) => self.take_files(files),
            Some(Err(error)) => (self.files, self.failure) = (None, Some(error)),
            None => {}
        }
    }

    fn take_files(&mut self, files: ChangedFiles) {
        if self.files().is_some_and(|shown| shown.version() == files.version()) {
            // The patch on screen still holds.
            self.files = Some(Arc::new(files));
            return;
        }
        let found = self.listing.found_at(self.chosen.row.at).and_then(|it| it.path.as_ref());
        let path = self.entry().map(|entry| &entry.path).or(found).or(self.chosen.path.as_ref());
        let place = path.and_then(|path| files.place_of(path));
        if place.is_none() || self.files().is_none() {
            self.choose_file(0);
        }
        self.chosen.file.at = place.unwrap_or(0);
        (self.files, self.failure) = (Some(Arc::new(files)), None);
        self.loaders.file_lists += 1;
    }

    pub fn choose_file(&mut self, place: usize) {
        (self.chosen.file.at, self.chosen.line.at, self.chosen.column) = (place, 0, 0);
        (self.patch, self.chosen.hunk) = (None, None);
        self.loaders.patch.rest();
    }

    fn load_patch(&mut self) {
        let Some(files) = self.entry().and(self.files()).cloned() else {
            self.loaders.colours.rest();
            return self.loaders.patch.rest();
        };
        let key @ (_, place) = (self.loaders.file_lists, self.chosen.file.at);
        let load = |colours| {
            let files = files.clone();
            move || files.patch(place, colours)
        };
        let mut loaded = self.loaders.patch.poll(key, load(Colours::AtOnce));
        if loaded.is_none() && self.patch.as_ref().is_some_and(|patch| !patch.has_all_colours) {
            loaded = self.loaders.colours.poll(key, load(Colours::All));
        } else {
            self.loaders.colours.rest();
        }
        match loaded {
            Some(Ok(patch)) => (self.patch, self.failure) = (Some(patch), None),
            Some(Err(error)) => (self.patch, self.failure) = (None, Some(error)),
            None => {}
        }
    }
}
