//! Copying objects into new packs, and deleting what those replace. Nothing counts as copied
//! until it has been read back from its new pack.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context as _, Result, bail, ensure};
use gix_pack::data::entry::Header;
use rayon::prelude::*;

use super::dir::StoreDir;
use super::new_pack::{Encoded, NewPack};
use super::objects::Objects;
use super::pack::{Decoder, Pack};
use super::state_files;
use crate::base::environment::GIT_ISOLATION;
use crate::base::fail_point;
use crate::engine::fs::{disk, sync, write};
use crate::model::Unreadable;
use crate::model::files::Hash;

/// Well below the files that a process may have open.
const MOST_REMAINS: usize = 100;

/// How far pruning goes where there is damage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PruneMode {
    /// A pack with a damaged object that is wanted stays whole.
    Spare,
    /// Unwanted bytes must go, so such an object is moved out of its pack as it is.
    Purge,
}

pub struct Repacker {
    dir: StoreDir,
    objects: Arc<Objects>,
    /// The packs that there were at the start. Later ones are left to the next upkeep.
    old: Vec<OldPack>,
    made: HashSet<PathBuf>,
    copied: HashSet<Hash>,
}

struct OldPack {
    pack: Pack,
    /// Both are as of the last [`Repacker::take_stock`].
    has_sound_index: bool,
    uncopied: Vec<(Hash, Range<u64>)>,
}

/// What pruning has done.
pub struct Pruned {
    /// The files that had to stay.
    pub left: Vec<PathBuf>,
    /// The deleted packs. Freeing their blocks takes long, and happens only when these are closed.
    pub remains: Vec<File>,
}

fn discard_named(folder: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
    for name in disk::names_in(folder)?.iter().filter(|name| is_chosen(name)) {
        fail_point::pass("prune");
        let path = folder.join(name);
        write::discard(&path).with_context(|| format!("Cannot remove {}", path.display()))?;
    }
    Ok(())
}

impl Repacker {
    pub fn new(dir: StoreDir, objects: Arc<Objects>) -> Result<Self> {
        let old = Pack::all_in(&objects.pack_folder()).context(Unreadable)?;
        let unchecked = |pack| OldPack { pack, has_sound_index: false, uncopied: Vec::new() };
        let old = old.into_iter().map(unchecked).collect();
        Ok(Self { dir, objects, old, made: HashSet::new(), copied: HashSet::new() })
    }

    pub fn has_copied(&self, hash: Hash) -> bool {
        self.copied.contains(&hash)
    }

    /// Has git pack the objects, with deltas between those whose paths are alike.
    pub fn pack_with_git(&mut self, wanted: &[(Hash, &str)]) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let (scratch, packs) = (self.dir.own(state_files::PACKING), self.objects.pack_folder());
        write::discard(&scratch)?;
        fs::create_dir(&scratch)?;
        let packed = self.run_git(wanted, &scratch).and_then(|()| {
            for pack in Pack::all_in(&scratch)?.into_iter().map(|pack| pack.stem) {
                let stem = packs.join(pack.file_name().expect("a pack has a name"));
                for extension in ["pack", "idx"] {
                    sync::one(&pack.with_extension(extension))?;
                    fs::rename(pack.with_extension(extension), stem.with_extension(extension))?;
                }
                sync::one(&packs)?;
                self.read_back(stem);
            }
            Ok(())
        });
        // If the disk is full, git has left the part of a pack that filled it.
        discard_named(&packs, |name| name.starts_with("tmp_"))?;
        write::discard(&scratch)?;
        packed
    }

    fn run_git(&self, wanted: &[(Hash, &str)], folder: &Path) -> Result<()> {
        let mut git = Command::new("git");
        git.current_dir(self.dir.git_dir()).envs(GIT_ISOLATION).arg("--git-dir=.");
        for setting in ["pack.writeReverseIndex=false", "pack.windowMemory=64m", "pack.threads=1"] {
            git.args(["-c", setting]);
        }
        git.args(["pack-objects", "--delta-base-offset", "-q"]).arg(folder.join("pack"));
        // Git looks only at the end of a path.
        let line = |(hash, path): &(Hash, &str)| {
            let end = &path[path.ceil_char_boundary(path.len().saturating_sub(64))..];
            format!("{hash} {}\n", end.replace('\n', ""))
        };
        let (list, complaints) = (folder.join("list"), folder.join("complaints"));
        fs::write(&list, wanted.iter().map(line).collect::<String>())?;
        git.stdin(File::open(list)?).stdout(Stdio::null()).stderr(File::create(&complaints)?);
        let status = match git.status() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => bail!("`git` is not on PATH"),
            status => status.context("`git` could not be started")?,
        };
        ensure!(
            status.success(),
            "`git pack-objects` failed: {}",
            String::from_utf8_lossy(&fs::read(complaints)?).lines().last().unwrap_or_default()
        );
        Ok(())
    }

    /// Packs those of the objects that can be read and are not copied yet. Deltas are kept where
    /// their bases are, but none is made.
    pub fn copy(&mut self, wanted: impl Iterator<Item = Hash>) -> Result<()> {
        let mut wanted: HashSet<_> = wanted.filter(|hash| !self.has_copied(*hash)).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let (mut new, mut decoder) =
            (NewPack::begin(&self.objects.pack_folder())?, Decoder::default());
        for OldPack { pack, .. } in &self.old {
            let mut passed = HashMap::new();
            for (hash, place) in pack.contents() {
                passed.insert(place.start, hash);
                if !wanted.contains(&hash) || !pack.has_intact(hash, &mut decoder) {
                    continue;
                }
                let start = place.start;
                let moved = pack.encoded_at(place).and_then(|object| match object.header {
                    Header::OfsDelta { base_distance } => {
                        let base = passed.get(&start.checked_sub(base_distance)?)?;
                        let header = Header::OfsDelta { base_distance: new.distance_to(*base)? };
                        Some(Encoded { header, ..object })
                    }
                    header => header.is_base().then_some(object),
                });
                if let Some(object) = moved.or_else(|| self.encode(hash)) {
                    new.add(hash, &object)?;
                    wanted.remove(&hash);
                }
            }
        }
        for hash in wanted {
            self.encode(hash).map_or(Ok(()), |object| new.add(hash, &object))?;
        }
        new.finish()?.into_iter().for_each(|stem| self.read_back(stem));
        Ok(())
    }

    fn encode(&self, hash: Hash) -> Option<Encoded> {
        let (kind, bytes) = self.objects.read_any(hash)?;
        Encoded::new(kind, &bytes).ok()
    }

    fn read_back(&mut self, stem: PathBuf) {
        // It is mapped anew for each part, which bounds the memory.
        let intact_in = |part: &[(Hash, _)]| {
            let (pack, mut decoder) = (Pack::at(stem.clone()), Decoder::default());
            let hashes = part.iter().map(|(hash, _)| *hash);
            hashes.filter(|hash| pack.has_intact(*hash, &mut decoder)).collect::<Vec<_>>()
        };
        let contents = Pack::at(stem.clone()).contents();
        self.copied.par_extend(contents.par_chunks(2000).flat_map_iter(intact_in));
        self.made.insert(stem);
    }

    /// Deletes the loose copies of what has been packed. Safe beside a writer.
    pub fn drop_copied_loose(&self) -> Result<()> {
        let copied = self.objects.loose_hashes()?.into_iter().filter(|hash| self.has_copied(*hash));
        Ok(copied
            .into_iter()
            .try_for_each(|hash| write::discard(&self.objects.loose_path(hash)))?)
    }

    /// The slow part of pruning, which needs no lock.
    pub fn take_stock(&mut self) {
        for old in &mut self.old {
            (old.has_sound_index, old.uncopied) = (old.pack.has_sound_index(), old.pack.contents());
            old.uncopied.retain(|(hash, _)| !self.copied.contains(hash));
        }
    }

    /// The objects that only the old packs had then.
    pub fn uncopied(&self) -> Vec<Hash> {
        self.old.iter().flat_map(|old| &old.uncopied).map(|(hash, _)| *hash).collect()
    }

    /// Deletes every old pack and loose object whose contents are copied or not wanted. Needs the lock.
    pub fn prune(&mut self, is_wanted: impl Fn(Hash) -> bool, mode: PruneMode) -> Result<Pruned> {
        let (folder, packs) = (self.objects.folder(), self.objects.pack_folder());
        let (mut left, mut remains) = (Vec::new(), Vec::new());
        for hash in self.objects.loose_hashes()?.into_iter().filter(|hash| !is_wanted(*hash)) {
            fail_point::pass("prune");
            match self.objects.loose_path(hash) {
                path if mode == PruneMode::Spare && !disk::is_legible(&path) => left.push(path),
                path => write::discard(&path)?,
            }
        }
        self.objects.close();
        for OldPack { pack, has_sound_index, uncopied } in std::mem::take(&mut self.old) {
            if self.made.contains(&pack.stem) {
                continue;
            }
            if !has_sound_index || !self.vacate(&pack, uncopied, &is_wanted, mode)? {
                left.push(pack.path());
                continue;
            }
            let (path, stem) = (pack.path(), pack.stem.clone());
            // Windows deletes no file that is mapped.
            drop(pack);
            remains.extend(
                File::open(&path).ok().filter(|_| cfg!(unix) && remains.len() < MOST_REMAINS),
            );
            // Without its index it would come back to life.
            write::discard(&path)?;
            discard_named(&packs, |name| packs.join(name).with_extension("") == stem)?;
        }
        discard_named(&packs, |name| name.starts_with(".tmp") || name == "multi-pack-index")?;
        discard_named(folder, |name| name.starts_with(".tmp"))?;
        disk::unless_gone(sync::one(&packs))?;
        Ok(Pruned { left, remains })
    }

    /// Whether nothing that is wanted depends on `pack` any more.
    fn vacate(
        &self,
        pack: &Pack,
        uncopied: Vec<(Hash, Range<u64>)>,
        is_wanted: impl Fn(Hash) -> bool,
        mode: PruneMode,
    ) -> Result<bool> {
        let (mut stuck, unwanted): (Vec<_>, Vec<_>) =
            uncopied.into_iter().partition(|(hash, _)| is_wanted(*hash));
        stuck.retain(|(hash, _)| !self.has_copied(*hash));
        if stuck.is_empty() {
            return Ok(pack.is_open() || disk::is_legible(&pack.path()));
        }
        let mut decoder = Decoder::default();
        let is_damaged = |(hash, _): &(Hash, _)| !pack.has_intact(*hash, &mut decoder);
        let must_go = mode == PruneMode::Purge && !unwanted.is_empty();
        if !must_go || !pack.is_open() || !stuck.iter().all(is_damaged) {
            return Ok(false);
        }
        // Each becomes a damaged loose object, which stays for as long as it is wanted.
        for (hash, place) in stuck {
            let path = self.objects.loose_path(hash);
            if let Some(bytes) = pack.bytes_at(place)
                && disk::look(&path)?.is_none()
            {
                fs::create_dir_all(path.parent().expect("an object is in a folder"))?;
                write::replace(&path, bytes, true)?;
            }
        }
        Ok(true)
    }
}
