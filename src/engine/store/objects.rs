//! The store's git objects: read with their hash checked, and written so that they last.
//!
//! An object can have several copies, loose and in packs, and any good one will do. That is why
//! they are looked up here: gix's own lookup stops at the first copy, and hides what it cannot open.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context as _, Result, anyhow, ensure};
use gix::objs::{Kind, Write as _};
use gix::odb::loose;
use rayon::prelude::*;

use super::jj::decode_commit;
use super::new_pack::{Encoded, NewPack};
use super::pack::{Decoder, Pack};
use super::recent_objects::RecentObjects;
use crate::base::problem::problem;
use crate::engine::fs::{disk, sync, write};
use crate::model::anchors::Anchor;
use crate::model::files::{Change, Gaps, Hash, Snapshot, folders_above};
use crate::model::{ObjectSource, Put, Unreadable};

/// Should upkeep never get to run, objects stay loose from here on. Stock jj opens eight times as many.
const MOST_PACKS: usize = 4000;

/// Each read leaves pages of a pack mapped, so after this many the packs are mapped afresh.
const READS_PER_MAPPING: u32 = 800;

/// The least that a loose object takes on a usual disk.
const BLOCK_BYTES: u64 = 4096;

const MUCH_BYTES: u64 = 4 << 20;

const CANNOT_WRITE: &str = "Cannot write to the store";

/// The size and modification time of one of the store's files, which never change.
pub type FileStamp = (u64, SystemTime);

pub struct Objects {
    loose: loose::Store,
    packs: Mutex<Option<Arc<Vec<Pack>>>>,
    idle_decoders: Mutex<Vec<Decoder>>,
    reads: AtomicU32,
    /// What this process has written, or has read back in order to rely on it.
    intact: Mutex<HashSet<Hash>>,
    unsynced: Mutex<BTreeSet<Hash>>,
    bytes_written: AtomicU64,
    packs_written: AtomicU32,
    /// The loose objects that were synced. With `unsynced`, these are all that the spare may lack.
    synced: Mutex<BTreeSet<Hash>>,
    fallback: OnceLock<Fallback>,
    recent: RecentObjects,
}

/// The spare's objects, for those that the store has lost.
struct Fallback {
    objects: Box<Objects>,
    stores_again: bool,
    used: Mutex<HashSet<Hash>>,
}

pub fn stamp_of(path: &Path) -> Option<FileStamp> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

impl Objects {
    /// Below this many objects, loose files are quicker and keep the number of packs down.
    pub const WORTH_A_PACK: usize = 100;

    /// Touches nothing until the first object is needed.
    pub fn at(git_dir: &Path) -> Self {
        Self {
            loose: loose::Store::at(git_dir.join("objects"), Hash::KIND),
            packs: Mutex::default(),
            idle_decoders: Mutex::default(),
            reads: 0.into(),
            intact: Mutex::default(),
            unsynced: Mutex::default(),
            bytes_written: 0.into(),
            packs_written: 0.into(),
            synced: Mutex::default(),
            fallback: OnceLock::new(),
            recent: RecentObjects::default(),
        }
    }

    /// For a writer, which is short-lived and goes through the same few commits and trees many times.
    pub fn remembering(self) -> Self {
        Self { recent: RecentObjects::in_use(), ..self }
    }

    /// Reads from `spare` what cannot be read here. Nothing new relies on that, unless it
    /// `stores_again` what it reads there, which needs the lock.
    pub fn fall_back_on(&self, spare: Self, stores_again: bool) {
        let fallback = Fallback { objects: spare.into(), stores_again, used: Mutex::default() };
        self.fallback.set(fallback).ok();
    }

    /// How many objects have had to be read from the spare.
    pub fn read_from_spare(&self) -> usize {
        self.fallback.get().map_or(0, |fallback| fallback.used.lock().unwrap().len())
    }

    fn find_in_spare(&self, hash: Hash) -> Option<(Kind, Vec<u8>)> {
        let fallback = self.fallback.get()?;
        let (kind, bytes) = fallback.objects.read_any(hash)?;
        fallback.used.lock().unwrap().insert(hash);
        if fallback.stores_again {
            // If the store cannot take it, the spare keeps it.
            self.write(kind, hash, &bytes).ok();
        }
        Some((kind, bytes))
    }

    pub fn folder(&self) -> &Path {
        self.loose.path()
    }

    pub fn pack_folder(&self) -> PathBuf {
        self.folder().join("pack")
    }

    pub fn loose_path(&self, hash: Hash) -> PathBuf {
        self.loose.object_path(&hash.git())
    }

    /// For reading, where a pack that is not found only makes its objects unreadable.
    fn packs(&self) -> Arc<Vec<Pack>> {
        let list = || Arc::new(Pack::all_in(&self.pack_folder()).unwrap_or_default());
        self.packs.lock().unwrap().get_or_insert_with(list).clone()
    }

    /// Lets go of every pack. The next read finds those that there are by then.
    pub fn close(&self) {
        self.packs.lock().unwrap().take();
    }

    fn in_packs<T>(
        &self,
        hash: Hash,
        look: impl Fn(&Pack, &mut Decoder) -> Option<T>,
    ) -> Option<T> {
        self.packs().iter().filter(|pack| pack.lists(hash)).find_map(|pack| {
            let idle = self.idle_decoders.lock().unwrap().pop();
            let mut decoder = idle.unwrap_or_default();
            let found = look(pack, &mut decoder);
            if found.is_some() {
                self.idle_decoders.lock().unwrap().push(decoder);
            }
            if (self.reads.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(READS_PER_MAPPING) {
                self.close();
            }
            found
        })
    }

    /// The first copy that `is_right` takes.
    fn find(&self, hash: Hash, is_right: impl Fn(Kind, &[u8]) -> bool) -> Option<(Kind, Vec<u8>)> {
        let is_right = |(kind, bytes): &(Kind, Vec<u8>)| is_right(*kind, bytes);
        let loose = || {
            let mut bytes = Vec::new();
            let kind = self.loose.try_find(&hash.git(), &mut bytes).ok()??.kind;
            Some((kind, bytes)).filter(is_right)
        };
        let packed = self.in_packs(hash, |pack, decoder| pack.read(hash, decoder).filter(is_right));
        packed.or_else(loose).inspect(|(kind, bytes)| self.recent.add(*kind, hash, bytes))
    }

    /// An object of any kind, proven to be the one that `hash` names.
    pub fn read_any(&self, hash: Hash) -> Option<(Kind, Vec<u8>)> {
        let find = || self.find(hash, |kind, bytes| Hash::of(kind, bytes) == hash);
        find().or_else(|| {
            // Upkeep may have moved it into a new pack.
            self.close();
            find().or_else(|| self.find_in_spare(hash))
        })
    }

    /// Whether the store gives these very bytes back under `hash`.
    pub fn gives_back(&self, hash: Hash, bytes: &[u8]) -> bool {
        self.find(hash, |_, found| found == bytes).is_some()
    }

    /// Whether a new anchor may rely on the object, which is read back for that.
    pub fn has(&self, hash: Hash) -> bool {
        self.relies_on(hash, |kind, bytes| Hash::of(kind, bytes) == hash)
    }

    /// The same with the spare's help. Fails if a fault of the moment may be why it has not.
    pub fn still_has(&self, hash: Hash) -> Result<bool> {
        let has = || self.has(hash) || self.read_any(hash).is_some();
        if has() {
            return Ok(true);
        }
        ensure!(disk::is_legible(&self.loose_path(hash)), Unreadable);
        Ok(has())
    }

    fn relies_on(&self, hash: Hash, is_right: impl Fn(Kind, &[u8]) -> bool) -> bool {
        if self.intact.lock().unwrap().contains(&hash) {
            return true;
        }
        let is_intact = self.find(hash, is_right).is_some();
        if is_intact {
            self.intact.lock().unwrap().insert(hash);
            // Packs are synced before they appear, but whoever wrote a loose one may have died.
            if !self.loose_path(hash).try_exists().is_ok_and(|exists| !exists) {
                self.unsynced.lock().unwrap().insert(hash);
            }
        }
        is_intact
    }

    /// Writes a loose object. One that is in its place stays until the new one is whole.
    pub fn write(&self, kind: Kind, hash: Hash, bytes: &[u8]) -> Result<()> {
        self.bytes_written.fetch_add(BLOCK_BYTES.max(bytes.len() as u64), Ordering::Relaxed);
        // gix takes a failure to replace a file for success on Windows.
        if cfg!(windows) {
            write::discard(&self.loose_path(hash))?;
        }
        let written = self.loose.write_buf_with_known_id(kind, bytes, hash.git());
        written.map_err(|error| anyhow!(error)).context(CANNOT_WRITE)?;
        self.intact.lock().unwrap().insert(hash);
        self.unsynced.lock().unwrap().insert(hash);
        self.recent.add(kind, hash, bytes);
        Ok(())
    }

    /// Stores a blob unless it is there.
    pub fn put_blob(&self, bytes: &[u8]) -> Result<Hash> {
        let hash = Hash::of_blob(bytes);
        self.batch(1, |put| put(Kind::Blob, hash, bytes)).map(|()| hash)
    }

    /// Runs `work`, which may store objects from several threads; about `expected` of them. They
    /// can be read once it has returned.
    pub fn batch<T>(&self, expected: usize, work: impl FnOnce(&Put<'_>) -> Result<T>) -> Result<T> {
        let is_there = |hash: Hash, bytes: &[u8]| self.relies_on(hash, |_, found| found == bytes);
        if expected < Self::WORTH_A_PACK || self.packs().len() >= MOST_PACKS {
            return work(&|kind, hash, bytes| {
                if is_there(hash, bytes) { Ok(()) } else { self.write(kind, hash, bytes) }
            });
        }
        let pack = NewPack::begin(&self.pack_folder()).context(CANNOT_WRITE)?;
        let packed = Mutex::new((pack, Vec::new()));
        let result = work(&|kind, hash, bytes| {
            if is_there(hash, bytes) {
                return Ok(());
            }
            self.bytes_written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
            let object = Encoded::new(kind, bytes)?;
            let (pack, hashes) = &mut *packed.lock().unwrap();
            hashes.push(hash);
            pack.add(hash, &object).context(CANNOT_WRITE)
        })?;
        let (pack, hashes) = packed.into_inner().unwrap();
        if pack.finish().context(CANNOT_WRITE)?.is_some() {
            self.packs_written.fetch_add(1, Ordering::Relaxed);
            self.intact.lock().unwrap().extend(hashes);
            self.close();
        }
        Ok(result)
    }

    /// Makes the loose objects that were written or relied on survive a power cut, and returns them.
    pub fn sync(&self, is_synced: impl Fn(Hash) -> bool) -> Result<BTreeSet<Hash>> {
        let hashes = self.unsynced.lock().unwrap().clone();
        let files = hashes.iter().filter(|hash| !is_synced(**hash));
        let files: Vec<_> = files.map(|hash| self.loose_path(*hash)).collect();
        let folders: BTreeSet<_> =
            files.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        // One that is gone is in a pack.
        let sync = |path: &Path| {
            let synced = disk::unless_gone(sync::one(path)).map(drop);
            synced.with_context(|| format!("Cannot sync {}", path.display()))
        };
        sync::begin(&files);
        files.par_iter().try_for_each(|file| sync(file))?;
        folders.into_par_iter().try_for_each(sync)?;
        self.unsynced.lock().unwrap().clear();
        self.synced.lock().unwrap().extend(&hashes);
        Ok(hashes)
    }

    /// The loose objects that this process has written or relied on.
    pub fn touched(&self) -> BTreeSet<Hash> {
        self.synced.lock().unwrap().union(&self.unsynced.lock().unwrap()).copied().collect()
    }

    /// Since the last [`Self::take_written`].
    pub fn has_written_a_pack(&self) -> bool {
        self.packs_written.load(Ordering::Relaxed) > 0
    }

    /// The same, or enough to count towards upkeep at once.
    pub fn has_written_much(&self) -> bool {
        self.has_written_a_pack() || self.bytes_written.load(Ordering::Relaxed) > MUCH_BYTES
    }

    /// The bytes, before compression, and the packs that have been stored since the last call.
    pub fn take_written(&self) -> (u64, u32) {
        let order = Ordering::Relaxed;
        (self.bytes_written.swap(0, order), self.packs_written.swap(0, order))
    }

    /// An object's kind and size, unchecked.
    pub fn header(&self, hash: Hash) -> Option<(Kind, u64)> {
        self.in_packs(hash, |pack, decoder| pack.header(hash, decoder))
            .or_else(|| self.loose.try_header(&hash.git()).ok()?.map(|(size, kind)| (kind, size)))
    }

    pub fn loose_hashes(&self) -> io::Result<Vec<Hash>> {
        let mut hashes = Vec::new();
        for start in disk::names_in(self.folder())?.iter().filter(|name| name.len() == 2) {
            let names = disk::names_in(&self.folder().join(start))?;
            hashes
                .extend(names.iter().filter_map(|rest| Hash::from_hex(&format!("{start}{rest}"))));
        }
        Ok(hashes)
    }

    /// Removes a few of the empty folders of loose objects, and says if there may be more. Each can
    /// take a while, and it needs the lock.
    pub fn drop_some_empty_folders(&self) -> bool {
        const FEW: usize = 32;
        let names = disk::names_in(self.folder()).unwrap_or_default();
        let is_removed =
            |name: &&String| name.len() == 2 && fs::remove_dir(self.folder().join(name)).is_ok();
        names.iter().filter(is_removed).take(FEW).count() == FEW
    }

    /// What the indices that can be read list.
    pub fn packed_hashes(&self) -> Vec<Hash> {
        self.packs().iter().flat_map(Pack::contents).map(|(hash, _)| hash).collect()
    }

    pub fn all_commits(&self) -> Result<Vec<Hash>> {
        let loose = self.loose_hashes().context(Unreadable)?;
        Ok(self.commits_among([loose, self.packed_hashes()].concat()))
    }

    pub fn commits_among(&self, mut hashes: Vec<Hash>) -> Vec<Hash> {
        hashes.retain(|hash| matches!(self.header(*hash), Some((Kind::Commit, _))));
        hashes
    }

    pub fn loose_stamp(&self, hash: Hash) -> Option<FileStamp> {
        stamp_of(&self.loose_path(hash))
    }

    /// Of each pack and index that can be looked at, by its name.
    pub fn pack_stamps(&self) -> BTreeMap<String, FileStamp> {
        let (folder, is_pack) = (self.pack_folder(), |name: &String| name.starts_with("pack-"));
        let names = disk::names_in(&folder).unwrap_or_default().into_iter().filter(is_pack);
        names.filter_map(|name| stamp_of(&folder.join(&name)).map(|stamp| (name, stamp))).collect()
    }

    /// The packs that cannot be opened, or whose index is not sound.
    pub fn unsound_packs(&self) -> Result<Vec<PathBuf>> {
        let packs = Pack::all_in(&self.pack_folder()).context(Unreadable)?;
        let unsound = packs.iter().filter(|pack| !pack.is_open() || !pack.has_sound_index());
        Ok(unsound.map(Pack::path).collect())
    }

    /// Makes each index that is missing or damaged again, where its pack allows.
    pub fn mend_indices(&self) {
        for pack in self.packs().iter().filter(|pack| !pack.has_sound_index()) {
            pack.rebuild_index().ok();
        }
        self.close();
    }

    /// Stores `base` with `changes` made, and returns its tree. See [`Snapshot::write_with`].
    pub fn write_snapshot(
        &self,
        base: &Snapshot<'_>,
        changes: &[Change],
        gaps: Gaps,
    ) -> Result<Hash> {
        self.batch(folders_above(changes).len(), |put| base.write_with(changes, gaps, put))
    }
}

impl ObjectSource for Objects {
    fn read(&self, kind: Kind, hash: Hash) -> Result<Vec<u8>> {
        let recent = self.recent.get(hash);
        let found = recent.or_else(|| self.read_any(hash)).filter(|(found, _)| *found == kind);
        found.map(|(_, bytes)| bytes).ok_or_else(|| {
            problem(
                format!("its copy of {kind} {hash} is damaged or missing."),
                "Run `fp check --verify` to see which anchors are affected.",
            )
            .context(Unreadable)
        })
    }

    fn read_commit(&self, commit: Hash) -> Result<(Anchor, Option<Hash>)> {
        decode_commit(&self.read(Kind::Commit, commit)?)
    }
}
