//! Opening a project to change it, which only `app` does.

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::history::{HistoryEditor, LateTrailers, load_history};
use super::project::Project;
use super::reader::Reader;
use super::rescue::Loss;
use super::restore::{Outcome, Restorer, end_abandoned_bisect, require_no_bisect};
use super::seal::{WorkSoFar, seal, seal_and_then, seal_step};
use super::spare::{Effort, Rebuilding, Spare};
use super::store::{LockedStore, state_files};
use super::upkeep::{Net, mend_state, migrate};
use super::worktree::{Dirty, Scanner};
use crate::base::problem::problem;
use crate::model::anchors::{Anchor, Label};
use crate::model::rescue::Cause;
use crate::model::scan::{Limits, Scan};

/// The error for a folder that has no store and no covered file, if that was asked for.
#[derive(Debug)]
pub struct NoFiles;

impl fmt::Display for NoFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("There is no file to seal")
    }
}

#[derive(Clone, Copy)]
pub struct WriteOptions {
    /// The most that a project may hold for a store to be started.
    pub limits: Limits,
    /// How long to wait for another writer; `None` for as long as it takes.
    pub patience: Option<Duration>,
    /// Whether to fail with [`NoFiles`], and not start a store in a folder that has none.
    pub needs_files: bool,
    pub purpose: Purpose,
}

/// Some work can do without what the rest needs first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Any,
    /// Rests nothing but another step on the unsynced ones, and seldom walks.
    Step,
    /// Does not walk, and looks for damage without the lock.
    Upkeep,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { limits: Limits::PROJECT, patience: None, needs_files: false, purpose: Purpose::Any }
    }
}

/// Holds the lock until it is dropped.
pub struct Writer {
    reader: Reader,
    pub store: LockedStore,
    pub net: Net,
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Writer {
    /// Takes the lock, having started the store if there was none. Also gives what it took to finish
    /// work that a crash had interrupted.
    pub fn open(project: &Project, options: WriteOptions) -> Result<(Self, Option<Outcome>)> {
        let mut writer = Self::lock(project, options)?;
        let restore = writer.restorer().resume()?;
        let bisect = end_abandoned_bisect(&mut writer.restorer())?;
        Ok((writer, bisect.or(restore)))
    }

    /// For `fp forget` and the like, which nobody expects to change the project's files. It is refused
    /// while there is interrupted work to settle.
    pub fn open_store_only(project: &Project) -> Result<Self> {
        Self::open_settled(project, Purpose::Any)
    }

    /// The same for upkeep itself.
    pub fn open_for_upkeep(project: &Project) -> Result<Self> {
        Self::open_settled(project, Purpose::Upkeep)
    }

    fn open_settled(project: &Project, purpose: Purpose) -> Result<Self> {
        let writer = Self::lock_existing(project, purpose)?;
        require_no_bisect(&writer.store, &writer.history)?;
        if writer.store.dir.state_file(state_files::INTENT).exists()? {
            return Err(problem(
                "A timetravel is unfinished.",
                "Run `fp anchor` to finish it, then try again.",
            ));
        }
        Ok(writer)
    }

    /// For the bisect that is under way, which keeps all other writers out.
    pub fn open_in_bisect(project: &Project) -> Result<Self> {
        let mut writer = Self::lock_existing(project, Purpose::Any)?;
        writer.restorer().resume()?;
        Ok(writer)
    }

    /// Makes the store at the project's root from `spare`, or goes on with that.
    pub fn open_from_spare(
        project: &Project,
        spare: &mut Spare,
        rebuilding: Option<Rebuilding>,
    ) -> Result<Self> {
        project.regain_footing();
        spare.move_in(project.root(), rebuilding)?;
        let mut writer = Self::lock_store(project, WriteOptions::default())?;
        writer.restorer().resume()?;
        Ok(writer)
    }

    fn lock(project: &Project, options: WriteOptions) -> Result<Self> {
        project.regain_footing();
        // A project that will be refused is left without a store.
        if project.store()?.is_none() && !Scanner::new(project)?.has_files(options.limits)? {
            ensure!(!options.needs_files, NoFiles);
        }
        Self::lock_store(project, options)
    }

    /// Work in the background must not start a store in the place of one that was deleted under it.
    fn lock_existing(project: &Project, purpose: Purpose) -> Result<Self> {
        project.regain_footing();
        project.require_store()?;
        Self::lock_store(project, WriteOptions { purpose, ..WriteOptions::default() })
    }

    fn lock_store(project: &Project, options: WriteOptions) -> Result<Self> {
        let store = LockedStore::acquire(project.root(), project.git.as_ref(), options.patience)?;
        if options.purpose == Purpose::Any {
            store.prefetch_scan_cache();
        }
        store.read_the_clock()?;
        let mut net = Net::open(project, &store)?;
        let (history, origin) = load_history(&store.dir, &store.objects)?;
        if options.purpose == Purpose::Any && !history.unsynced.is_empty() {
            // The turn's anchor is likely to follow.
            store.prefetch_backend();
        }
        let mut reader =
            Reader { project: project.clone(), history, objects: store.objects.clone() };
        net.repair(&mut HistoryEditor::new(project, &mut reader.history, &store), origin)?;
        if options.purpose != Purpose::Upkeep {
            net.mend_if_in_doubt(&store, &reader.history);
        }
        if store.needs_migration {
            migrate(project, &reader.history, &store)?;
        }
        mend_state(project, &reader.history, &store)?;
        let mut writer = Self { reader, store, net };
        if options.purpose != Purpose::Step {
            writer.editor().check_steps()?;
        }
        Ok(writer)
    }

    pub fn restorer(&mut self) -> Restorer<'_> {
        let Reader { project, history, .. } = &mut self.reader;
        Restorer { project, history, store: &self.store }
    }

    pub fn editor(&mut self) -> HistoryEditor<'_> {
        HistoryEditor::new(&self.reader.project, &mut self.reader.history, &self.store)
    }

    /// `None` if nothing has changed.
    pub fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        let Reader { project, history, .. } = &mut self.reader;
        seal(&mut HistoryEditor::new(project, history, &self.store), project, label)
    }

    /// The same for a turn's step. `edited` are the files that its tools have named, if they can have
    /// written no other. The `trailers` are made only if something has changed.
    pub fn seal_step(
        &mut self,
        label: Label,
        edited: Option<&[PathBuf]>,
        trailers: LateTrailers<'_>,
    ) -> Result<Option<Anchor>> {
        let Reader { project, history, .. } = &mut self.reader;
        let editor = &mut HistoryEditor::new(project, history, &self.store).adding(trailers);
        seal_step(editor, project, label, edited)
    }

    /// Also takes the rescue copies, and gives what `cause` has destroyed since they were last taken.
    pub fn seal_and_rescue(
        &mut self,
        label: Label,
        cause: Cause,
        later: Option<&WorkSoFar>,
    ) -> Result<(Option<Anchor>, Vec<Loss>)> {
        let (Reader { project, history, .. }, mut losses) = (&mut self.reader, Vec::new());
        let (store, next_order) = (&self.store, history.next_order);
        let rescue = |anchor: Option<&Anchor>, scanner: &Scanner<'_>, scan: &Scan| {
            let order = anchor.map_or(next_order, |anchor| anchor.order);
            losses = self.net.rescue(store, scanner, scan, cause, order);
        };
        let anchor = seal_and_then(
            &mut HistoryEditor::new(project, history, store),
            project,
            label,
            later,
            rescue,
        )?;
        Ok((anchor, losses))
    }

    /// The same when there has been no scan. `sealed` is the anchor that `cause` has just got.
    pub fn rescue(&mut self, cause: Cause, sealed: Option<&Anchor>) -> Result<Vec<Loss>> {
        let Reader { project, history, .. } = &self.reader;
        if self.net.spare().is_none() {
            return Ok(Vec::new());
        }
        let (scanner, order) =
            (Scanner::new(project)?, sealed.map_or(history.next_order, |it| it.order));
        let scan = scanner.scan(history, Dirty::Everything)?;
        Ok(self.net.rescue(&self.store, &scanner, &scan, cause, order))
    }

    /// The store goes last, so that whatever a kill leaves can be deleted by the same command.
    pub fn delete_everything(mut self) -> Result<()> {
        self.net.delete(&self.reader.project, &self.store)?;
        self.store.close_objects();
        self.store.dir.remove().context("Cannot delete the store")
    }

    /// Brings the spare up to date, which dropping the writer does too. Nothing may be written after it.
    pub fn finish(&mut self, effort: Effort) {
        self.net.close(&self.reader.project, &self.store, &self.reader.history, effort);
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.finish(Effort::Quick);
        }
    }
}
