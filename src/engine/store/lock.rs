//! The store for whoever holds its one lock, which puts all writers in a line. Whatever changes the
//! history takes a [`LockedStore`], so a reader cannot.

use std::cell::{Cell, RefCell};
use std::fs::{File, TryLockError};
use std::io::{Read as _, Seek as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::dir::StoreDir;
use super::jj::Backend;
use super::notices::Notices;
use super::object_stamps::ObjectStamps;
use super::objects::Objects;
use super::scan_cache::ScanCache;
use super::state_files;
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::base::workers::Prefetched;
use crate::engine::fs::disk;
use crate::engine::fs::stat::Stat;
use crate::engine::git::GitRepo;
use crate::model::anchors::Anchor;
use crate::model::files::{Abilities, Hash};
use crate::model::scan::ScannedFolder;

pub struct LockedStore {
    pub dir: StoreDir,
    pub objects: Arc<Objects>,
    pub stamps: RefCell<ObjectStamps>,
    pub notices: Notices,
    pub abilities: Abilities,
    /// Whether the store is new, or of format 1.
    pub needs_migration: bool,
    /// Whether what was added under this lock calls for upkeep.
    pub is_upkeep_due: Cell<bool>,
    /// Whether the unsynced steps are known to be whole; `None` until they have been read back.
    pub are_steps_whole: Cell<Option<bool>>,
    /// The file system's time, which can differ from the system's and be coarser.
    pub now_ns: Cell<i128>,
    /// What the last writer left in the lock's file. See [`Self::leave_spare_token`].
    pub spare_token: Option<u64>,
    next_scan_cache: Cell<Option<Prefetched<ScanCache>>>,
    scan_cache_room: Cell<usize>,
    next_backend: Cell<Option<Prefetched<Result<Backend>>>>,
    backend: RefCell<Option<Backend>>,
    root: PathBuf,
    lock: File,
}

impl Drop for LockedStore {
    fn drop(&mut self) {
        self.dir.hand_back(&self.root);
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

fn is_still_at(lock: &File, dir: &StoreDir) -> Result<bool> {
    let (held, found) = (lock.metadata()?, disk::look(&dir.own(state_files::LOCK))?);
    Ok(found.is_some_and(|found| Stat::of(&found).inode == Stat::of(&held).inode))
}

impl LockedStore {
    /// Starts the store of the project at `root` if there is none. Without `patience`, it waits for
    /// as long as it takes.
    pub fn acquire(root: &Path, git: Option<&GitRepo>, patience: Option<Duration>) -> Result<Self> {
        let (dir, lock) = loop {
            let dir = StoreDir::claim(root)?;
            dir.check_format()?;
            let lock = dir.lock_file(state_files::LOCK)?;
            wait_for(&lock, patience)?;
            // Whoever had the lock may have deleted the store.
            if is_still_at(&lock, &dir)? {
                break (dir, lock);
            }
        };
        let mut spare_token = [0; 8];
        let spare_token =
            (&lock).read_exact(&mut spare_token).ok().map(|()| u64::from_be_bytes(spare_token));
        // A newer fp may have had the lock.
        dir.check_format()?;
        let needs_migration = dir.needs_migration()?;
        if needs_migration {
            dir.state_format()?;
        }
        dir.move_out_of_sight().context("Cannot migrate the store")?;
        dir.prepare(git)?;
        let objects = Objects::at(&dir.git_dir()).remembering();
        let stamps = ObjectStamps::load(&dir, &objects);
        if stamps.is_in_doubt() {
            objects.mend_indices();
        }
        Ok(Self {
            notices: Notices::of(dir.clone()),
            abilities: dir.try_abilities()?,
            dir,
            objects: objects.into(),
            stamps: stamps.into(),
            needs_migration,
            is_upkeep_due: Cell::default(),
            are_steps_whole: Cell::default(),
            now_ns: Cell::default(),
            spare_token,
            next_scan_cache: Cell::default(),
            scan_cache_room: Cell::default(),
            next_backend: Cell::default(),
            backend: RefCell::default(),
            root: root.to_owned(),
            lock,
        })
    }

    /// Sets [`Self::now_ns`].
    pub fn read_the_clock(&self) -> Result<()> {
        self.leave_spare_token(0)?;
        self.now_ns.set(Stat::of(&self.lock.metadata()?).changed_ns);
        Ok(())
    }

    /// Each writer wipes the token before it changes anything, and leaves a new one, which the spare
    /// has too, once the spare has all that it did.
    pub fn leave_spare_token(&self, token: u64) -> Result<()> {
        (&self.lock).rewind()?;
        Ok((&self.lock).write_all(&token.to_be_bytes())?)
    }

    /// The lock keeps out only fp, and not a program that deletes the store.
    pub fn ensure_still_there(&self) -> Result<()> {
        let is_there = is_still_at(&self.lock, &self.dir)? && !self.dir.is_hollow()?;
        anyhow::ensure!(is_there, "The store was deleted while fp was working");
        Ok(())
    }

    /// Has another core load the scan cache, for a walk that is about to follow.
    pub fn prefetch_scan_cache(&self) {
        let dir = self.dir.clone();
        if ScanCache::is_large(&dir) {
            self.next_scan_cache.set(Some(Prefetched::start(move || ScanCache::load(&dir))));
        }
    }

    /// The same for an anchor that is about to be written.
    pub fn prefetch_backend(&self) {
        let dir = self.dir.clone();
        self.next_backend.set(Some(Prefetched::start(move || Backend::open(&dir))));
    }

    pub fn scan_cache(&self) -> ScannedFolder {
        let prefetched = self.next_scan_cache.take().and_then(Prefetched::wait);
        let ScanCache { root, room } = prefetched.unwrap_or_else(|| ScanCache::load(&self.dir));
        self.scan_cache_room.set(room);
        root
    }

    /// What saves the scan that began from the last [`Self::scan_cache`]. A failure costs only time.
    pub fn scan_cache_saver(&self) -> impl Fn(&ScannedFolder) + Sync {
        let (dir, room) = (&self.dir, AtomicUsize::new(self.scan_cache_room.take()));
        move |root| _ = ScanCache::save(dir, root, room.swap(0, Ordering::Relaxed))
    }

    /// Lets go of every pack, which Windows will not delete while it is mapped.
    pub fn close_objects(&self) {
        self.close_backend();
        self.objects.close();
    }

    fn close_backend(&self) {
        self.next_backend.take().and_then(Prefetched::wait);
        self.backend.take();
    }

    fn backend(&self) -> Result<Backend> {
        let mut kept = self.backend.borrow_mut();
        let prefetched = || self.next_backend.take()?.wait()?.ok();
        let backend =
            kept.take().or_else(prefetched).map_or_else(|| Backend::open(&self.dir), Ok)?;
        Ok(kept.insert(backend).clone())
    }

    pub fn reset_backend(&self) -> Result<()> {
        self.close_backend();
        Backend::reset(&self.dir)
    }

    /// Writes a commit. It is no part of the history until that is published.
    pub fn write_commit(&self, anchor: &Anchor, parent: Option<Hash>) -> Result<Hash> {
        let write = || self.backend()?.write_commit(anchor, parent);
        let commit = match write() {
            Err(error) if Backend::needs_reset(&error) => {
                self.reset_backend().and_then(|()| write())?
            }
            written => written?,
        };
        anyhow::ensure!(
            self.objects.has(commit),
            "The store does not give back the anchor that was written to it"
        );
        fail_point::pass("commit");
        Ok(commit)
    }

    /// Makes the objects that were written or relied on last, and notes their stamps.
    pub fn sync_objects(&self) -> Result<()> {
        let mut stamps = self.stamps.borrow_mut();
        let synced = self.objects.sync(|hash| stamps.is_as_synced(hash, &self.objects))?;
        stamps.note(&self.objects, synced);
        stamps.save(&self.dir, &self.objects);
        Ok(())
    }
}
