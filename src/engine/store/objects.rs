//! The store's git objects: read with their hash checked, and written so that they last.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, anyhow};
use gix::objs::{Exists as _, Find as _, Kind, Write as _};
use gix::odb::{self, Header as _, loose};
use rayon::prelude::*;

use super::pack;
use crate::engine::disk;
use crate::engine::node::Hash;
use crate::problem::problem;

/// Far more packs than a project at the size limit makes before upkeep joins them.
const PACK_SLOTS: u16 = 1024;

/// Each read leaves pages of a pack mapped, so after this many the packs are mapped afresh.
const READS_PER_MAPPING: u32 = 800;

/// The least that a loose object takes on a usual disk.
const BLOCK_BYTES: u64 = 4096;

pub struct Objects {
    loose: loose::Store,
    open: Mutex<Open>,
    unsynced: Mutex<BTreeSet<Hash>>,
    bytes_written: AtomicU64,
}

/// gix's view of the loose objects and the packs.
#[derive(Default)]
struct Open {
    store: Option<Arc<odb::Store>>,
    /// A handle serves one thread at a time and is worth keeping for its delta cache.
    idle: Vec<odb::HandleArc>,
    reads: u32,
}

impl Objects {
    /// Below this many objects, loose files are quicker and keep the number of packs down.
    pub const WORTH_A_PACK: usize = 100;

    /// Touches nothing until the first object is needed.
    pub fn at(git_dir: &Path) -> Self {
        let loose = loose::Store::at(git_dir.join("objects"), Hash::KIND);
        Self { loose, open: Mutex::default(), unsynced: Mutex::default(), bytes_written: 0.into() }
    }

    pub fn folder(&self) -> &Path {
        self.loose.path()
    }

    pub fn loose_path(&self, hash: Hash) -> PathBuf {
        self.loose.object_path(&hash.git())
    }

    fn open_store(&self) -> Option<Arc<odb::Store>> {
        let slots = odb::store::init::Slots::Given(PACK_SLOTS);
        let options = odb::store::init::Options {
            slots,
            current_dir: Some(self.folder().into()),
            ..Default::default()
        };
        odb::Store::at_opts(self.folder().into(), Hash::KIND, &mut std::iter::empty(), options)
            .ok()
            .map(Arc::new)
    }

    fn with_handle<T>(&self, work: impl FnOnce(&mut odb::HandleArc) -> Option<T>) -> Option<T> {
        let (store, idle) = {
            let mut open = self.open.lock().unwrap();
            let store = open.store.take().or_else(|| self.open_store())?;
            (open.store.insert(store).clone(), open.idle.pop())
        };
        let delta_cache =
            || Box::new(odb::pack::cache::lru::StaticLinkedList::<64>::new(16 << 20)) as _;
        let mut handle = idle.unwrap_or_else(|| store.to_cache_arc().with_pack_cache(delta_cache));
        let result = work(&mut handle);
        let mut open = self.open.lock().unwrap();
        if open.store.as_ref().is_some_and(|present| Arc::ptr_eq(present, &store)) {
            open.idle.push(handle);
        }
        result
    }

    /// Lets go of every pack. The next read finds those that there are by then.
    pub fn close(&self) {
        drop(std::mem::take(&mut *self.open.lock().unwrap()));
    }

    /// What the store holds under `hash`, unchecked.
    pub fn read_unchecked(&self, hash: Hash) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let length =
            self.with_handle(|all| Some(all.try_find(&hash.git(), &mut bytes).ok()??.data.len()))?;
        bytes.truncate(length);
        let mut open = self.open.lock().unwrap();
        open.reads += 1;
        if open.reads >= READS_PER_MAPPING {
            *open = Open::default();
        }
        Some(bytes)
    }

    fn read_loose(&self, hash: Hash) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        Some(self.loose.try_find(&hash.git(), &mut bytes).ok()??.data.to_vec())
    }

    /// An object's bytes, proven to be the ones that `hash` names.
    pub fn read(&self, kind: Kind, hash: Hash) -> Result<Vec<u8>> {
        let is_right = |bytes: &Vec<u8>| Hash::of(kind, bytes) == hash;
        // A damaged copy in a pack hides the loose one that was written to replace it.
        let bytes = self
            .read_unchecked(hash)
            .filter(is_right)
            .or_else(|| self.read_loose(hash).filter(is_right));
        bytes.ok_or_else(|| {
            problem(
                format!("The store's copy of {kind} {hash} is damaged or missing."),
                "Run `fp check --verify` to see which anchors are affected.",
            )
        })
    }

    pub fn read_blob(&self, hash: Hash) -> Result<Vec<u8>> {
        self.read(Kind::Blob, hash)
    }

    /// Whether a new anchor may rely on the object. A loose one is read back, since a power cut
    /// can leave it empty, and joins the next [`Self::sync`]; packs are synced before they appear.
    pub fn has(&self, kind: Kind, hash: Hash) -> bool {
        if self.loose.contains(&hash.git()) {
            self.rely_on(hash);
            return self.read(kind, hash).is_ok();
        }
        self.is_packed(hash)
    }

    fn is_packed(&self, hash: Hash) -> bool {
        let packed = self.with_handle(|all| {
            // A miss would list the pack folder again, once for every new file.
            let refresh = std::mem::replace(&mut all.refresh, odb::store::RefreshMode::Never);
            let found = all.exists(&hash.git());
            all.refresh = refresh;
            Some(found)
        });
        packed.unwrap_or(false)
    }

    /// Has the object join the next [`Self::sync`], if it is loose.
    pub fn rely_on(&self, hash: Hash) {
        self.unsynced.lock().unwrap().insert(hash);
    }

    /// Writes a loose object, over a damaged one if need be.
    pub fn write(&self, kind: Kind, hash: Hash, bytes: &[u8]) -> Result<()> {
        self.bytes_written.fetch_add(BLOCK_BYTES.max(bytes.len() as u64), Ordering::Relaxed);
        disk::discard(&self.loose_path(hash))?;
        let written = self.loose.write_buf_with_known_id(kind, bytes, hash.git());
        written.map_err(|error| anyhow!(error)).context("Cannot write to the store")?;
        self.rely_on(hash);
        Ok(())
    }

    /// Stores a blob unless it is there.
    pub fn put_blob(&self, bytes: &[u8]) -> Result<Hash> {
        let hash = Hash::of_blob(bytes);
        self.put(Kind::Blob, hash, bytes).map(|()| hash)
    }

    /// With good bytes at hand, a copy in a pack is read back too.
    fn put(&self, kind: Kind, hash: Hash, bytes: &[u8]) -> Result<()> {
        let is_intact = self.has(kind, hash)
            && (self.loose.contains(&hash.git())
                || self.read_unchecked(hash).as_deref() == Some(bytes));
        if is_intact { Ok(()) } else { self.write(kind, hash, bytes) }
    }

    /// Runs `work`, which may store objects from several threads; about `expected` of them.
    pub fn batch<T>(&self, expected: usize, work: impl FnOnce(&Put<'_>) -> Result<T>) -> Result<T> {
        if expected < Self::WORTH_A_PACK {
            return work(&|kind, hash, bytes| self.put(kind, hash, bytes));
        }
        let result = pack::write(&self.folder().join("pack"), |add| {
            work(&|kind, hash, bytes| {
                if self.loose.contains(&hash.git()) || self.is_packed(hash) {
                    return self.put(kind, hash, bytes);
                }
                self.bytes_written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
                add(kind, hash, bytes)
            })
        });
        self.close();
        result
    }

    /// Makes the loose objects that were written or relied on survive a power cut.
    pub fn sync(&self) -> Result<()> {
        let hashes = std::mem::take(&mut *self.unsynced.lock().unwrap());
        let files: Vec<_> = hashes.into_iter().map(|hash| self.loose_path(hash)).collect();
        let folders: BTreeSet<_> =
            files.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        let sync = |path: &Path| match disk::sync(path) {
            // It is in a pack.
            Err(error) if disk::is_gone(&error) => Ok(()),
            result => result.with_context(|| format!("Cannot sync {}", path.display())),
        };
        files.par_iter().try_for_each(|file| sync(file))?;
        folders.into_par_iter().try_for_each(sync)
    }

    /// How much has been stored since the last call, before compression.
    pub fn take_bytes_written(&self) -> u64 {
        self.bytes_written.swap(0, Ordering::Relaxed)
    }

    pub fn size_of(&self, hash: Hash) -> u64 {
        self.with_handle(|all| Some(all.try_header(&hash.git()).ok()??.size())).unwrap_or(0)
    }

    pub fn loose_hashes(&self) -> impl Iterator<Item = Hash> {
        self.loose.iter().flatten().map(Hash::from)
    }

    /// Every commit in the store, reachable or not.
    pub fn all_commits(&self) -> BTreeSet<Hash> {
        let commits = self.with_handle(|all| {
            let is_commit = |id: &gix::ObjectId| matches!(all.try_header(id), Ok(Some(header)) if header.kind() == Kind::Commit);
            Some(all.iter().ok()?.flatten().filter(is_commit).map(Hash::from).collect())
        });
        commits.unwrap_or_default()
    }
}

/// Stores one object, given its hash.
pub type Put<'a> = dyn Fn(Kind, Hash, &[u8]) -> Result<()> + Sync + 'a;
