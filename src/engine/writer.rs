//! Opening a project to change it, which only `app` does.

use std::ops::Deref;
use std::time::Duration;

use anyhow::Result;

use super::history::{HistoryEditor, load_history};
use super::project::Project;
use super::reader::Reader;
use super::restore::{Outcome, Restorer, end_abandoned_bisect, require_no_bisect};
use super::seal::seal;
use super::store::{LockedStore, state_files};
use super::upkeep::{mend_state, migrate};
use super::worktree::Scanner;
use crate::base::problem::problem;
use crate::model::anchors::{Anchor, Label};
use crate::model::scan::Limits;

#[derive(Clone, Copy)]
pub struct WriteOptions {
    /// The most that a project may hold for a store to be started.
    pub limits: Limits,
    /// How long to wait for another writer; `None` for as long as it takes.
    pub patience: Option<Duration>,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { limits: Limits::PROJECT, patience: None }
    }
}

/// Holds the lock until it is dropped.
pub struct Writer {
    reader: Reader,
    pub store: LockedStore,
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

    /// For upkeep and the like, which nobody expects to change the project's files. It is refused
    /// while there is interrupted work to settle.
    pub fn open_store_only(project: &Project) -> Result<Self> {
        let writer = Self::lock(project, WriteOptions::default())?;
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
        let mut writer = Self::lock(project, WriteOptions::default())?;
        writer.restorer().resume()?;
        Ok(writer)
    }

    fn lock(project: &Project, options: WriteOptions) -> Result<Self> {
        project.regain_footing();
        if project.store()?.is_none() {
            // A project that will be refused is left without a store.
            Scanner::new(project)?.check_size(options.limits)?;
        }
        let store = LockedStore::acquire(project.root(), project.git.as_ref(), options.patience)?;
        let (history, origin) = load_history(&store.dir, &store.objects)?;
        store.read_the_clock()?;
        let mut writer = Self { reader: Reader { project: project.clone(), history }, store };
        writer.editor().repair(origin)?;
        if writer.store.needs_migration {
            migrate(project, &writer.history, &writer.store)?;
        }
        mend_state(project, &writer.history, &writer.store)?;
        Ok(writer)
    }

    pub fn restorer(&mut self) -> Restorer<'_> {
        let Reader { project, history } = &mut self.reader;
        Restorer { project, history, store: &self.store }
    }

    pub fn editor(&mut self) -> HistoryEditor<'_> {
        HistoryEditor::new(&self.reader.project, &mut self.reader.history, &self.store)
    }

    /// `None` if nothing has changed.
    pub fn seal(&mut self, label: Label) -> Result<Option<Anchor>> {
        let Reader { project, history } = &mut self.reader;
        seal(&mut HistoryEditor::new(project, history, &self.store), project, label)
    }
}
