//! Changing a project's history. One lock on the store puts all writers in a line.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::io::{Seek as _, Write as _};
use std::ops::Deref;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fs::stat::Stat;
use super::history::{History, Origin, Record};
use super::project::Project;
use super::reader::Reader;
use super::restore::Outcome;
use super::store::{
    Backend, ObjectStamps, Objects, PrefetchedScanCache, ScanCache, StoreDir, state_files,
};
use crate::base::problem::problem;
use crate::base::{environment, fail_point};
use crate::model::coverage::Rules;
use crate::model::{Anchor, AnchorId, Hash, Limits, Walked};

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

/// Holds the lock until it is dropped, and can do all that a [`Reader`] can.
pub struct Writer {
    pub reader: Reader,
    pub dir: StoreDir,
    lock: File,
    backend: RefCell<Option<Backend>>,
    pub stamps: RefCell<ObjectStamps>,
    pub notices: RefCell<Vec<String>>,
    /// Whether what this writer added calls for [`Project::gc_if_due`].
    pub upkeep_is_due: bool,
    /// What it took to finish work that a crash had interrupted.
    pub settled: Option<Outcome>,
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.dir.hand_back(self.project.root());
    }
}

impl Project {
    /// Takes the lock, having started the store if there was none, and settles interrupted work.
    pub fn write(&self, options: WriteOptions) -> Result<Writer> {
        let mut writer = self.lock(options)?;
        writer.settle()?;
        Ok(writer)
    }

    /// A writer for upkeep and the like, which nobody expects to change the project's files. It is
    /// refused while there is interrupted work to settle.
    pub fn write_store_only(&self) -> Result<Writer> {
        let writer = self.lock(WriteOptions::default())?;
        writer.require_no_bisect()?;
        if writer.is_mid_restore()? {
            return Err(problem(
                "A timetravel is unfinished.",
                "Run `fp anchor` to finish it, then try again.",
            ));
        }
        Ok(writer)
    }

    /// A writer that has not looked for an interrupted restore or bisect.
    pub fn lock(&self, options: WriteOptions) -> Result<Writer> {
        self.regain_footing();
        if self.store()?.is_none() {
            // A project that will be refused is left without a store.
            Walked::take(Rules::load(self)?, ScanCache::default, 0, options.limits, None)?;
        }
        let dir = StoreDir::claim(self.root())?;
        dir.check_format()?;
        let lock = dir.lock_file(state_files::LOCK)?;
        wait_for(&lock, options.patience)?;
        let early_memo =
            Some(PrefetchedScanCache::load(dir.state_file(state_files::SCAN_CACHE))).into();
        let needs_migration = dir.needs_migration()?;
        if needs_migration {
            dir.state_format()?;
        }
        dir.prepare(self.git.as_ref())?;
        let objects = Objects::at(&dir.git_dir());
        let stamps = ObjectStamps::load(&dir, &objects);
        if stamps.is_in_doubt() {
            objects.mend_indices();
        }
        let reader = Reader { early_memo, ..Reader::open(self, Some(dir.clone()))? };
        let mut writer = Writer {
            reader,
            dir,
            lock,
            backend: RefCell::default(),
            stamps: stamps.into(),
            notices: RefCell::default(),
            upkeep_is_due: false,
            settled: None,
        };
        writer.read_the_clock()?;
        match writer.origin {
            Origin::Cache => {}
            Origin::Commits => writer.reader.history.cache(&writer.dir),
            Origin::Recovery => writer.publish_recovered()?,
        }
        if needs_migration {
            writer.migrate()?;
        }
        writer.mend_state()?;
        Ok(writer)
    }
}

fn wait_for(lock: &File, patience: Option<Duration>) -> Result<()> {
    let Some(deadline) = patience.map(|patience| Instant::now() + patience) else {
        return Ok(lock.lock()?);
    };
    loop {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(2))
            }
            Err(TryLockError::WouldBlock) => {
                return Err(problem(
                    "Another fp command is still busy in this project.",
                    "Wait for it to end, then run `fp anchor`.",
                ));
            }
            result => return Ok(result?),
        }
    }
}

impl Writer {
    /// Asks the file system for its time, which can differ from the system's and be coarser.
    pub fn read_the_clock(&mut self) -> Result<()> {
        (&self.lock).rewind()?;
        (&self.lock).write_all(b"\n")?;
        self.reader.locked_at_ns = Some(Stat::of(&self.lock.metadata()?).changed_ns);
        Ok(())
    }

    fn publish_recovered(&mut self) -> Result<()> {
        self.reset_backend()?;
        self.rewrite(&BTreeSet::new(), BTreeMap::new())?;
        self.publish()
    }

    /// Takes `strays` back into the history, and stores again each object that cannot be read and
    /// that the project still has.
    pub fn mend(&mut self, strays: &[Hash]) -> Result<()> {
        if !strays.is_empty() {
            self.reader.history = History::load_with(&self.dir, &self.objects, strays)?;
            self.publish_recovered()?;
        }
        // A project that cannot be surveyed is no reason to do without upkeep.
        self.scan().and_then(|scan| self.write_afresh(&scan, &|_| ())).ok();
        Ok(())
    }

    /// Lets go of every pack, which Windows will not delete while it is mapped.
    pub fn close_objects(&self) {
        self.backend.take();
        self.objects.close();
    }

    fn backend(&self) -> Result<Backend> {
        let mut kept = self.backend.borrow_mut();
        let backend = kept.take().map_or_else(|| Backend::open(&self.dir), Ok)?;
        Ok(kept.insert(backend).clone())
    }

    fn reset_backend(&self) -> Result<()> {
        self.backend.take();
        Backend::reset(&self.dir)
    }

    /// An id whose shown letters no other anchor has.
    pub fn new_id(&self) -> Result<AnchorId> {
        for attempt in 0_u64.. {
            let mut id = AnchorId([0; 16]);
            match environment::id_seed() {
                None => getrandom::fill(&mut id.0)?,
                Some(seed) => id.0.copy_from_slice(
                    &Hash::of_blob(
                        format!("{seed} {} {attempt}", self.history.next_order).as_bytes(),
                    )
                    .0[..16],
                ),
            }
            let looks_alike =
                |other: AnchorId| other.0[..AnchorId::SHOWN_BYTES] == id.0[..AnchorId::SHOWN_BYTES];
            if !looks_alike(AnchorId::WORKING_COPY)
                && !self.history.records.iter().any(|record| looks_alike(record.id))
            {
                return Ok(id);
            }
        }
        unreachable!("ids outnumber anchors")
    }

    /// Writes a commit. It is no part of the history until [`Self::publish`].
    pub fn write_commit(&self, anchor: &Anchor, parent: Option<Hash>) -> Result<Hash> {
        let write = || self.backend()?.write_commit(anchor, parent);
        let commit = write().or_else(|_| self.reset_backend().and_then(|()| write()))?;
        anyhow::ensure!(
            self.objects.has(commit),
            "The store does not give back the anchor that was written to it"
        );
        fail_point::pass("commit");
        Ok(commit)
    }

    /// Adds `anchor` as the newest, and returns its index.
    pub fn append(&mut self, anchor: &mut Anchor, parent: Option<usize>) -> Result<usize> {
        anchor.order = self.history.next_order;
        anchor.tidy();
        let commit =
            self.write_commit(anchor, parent.map(|parent| self.history.records[parent].commit))?;
        let history = &mut self.reader.history;
        history.next_order += 1;
        history.records.push(Record::new(anchor, commit, parent));
        Ok(history.records.len() - 1)
    }

    /// Makes the objects that were written or relied on last, and notes their stamps.
    pub fn sync_objects(&self) -> Result<()> {
        let mut stamps = self.stamps.borrow_mut();
        stamps.note(&self.objects, self.objects.sync()?);
        stamps.save(&self.dir, &self.objects);
        Ok(())
    }

    /// Makes the history in memory the store's, once all that it needs is safely on disk.
    pub fn publish(&mut self) -> Result<()> {
        self.sync_objects()?;
        fail_point::pass("synced");
        self.reader.history.publish(&self.dir)?;
        self.note_write();
        Ok(())
    }
}
