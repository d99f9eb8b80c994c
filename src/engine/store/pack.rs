//! Reading one pack, and making its index again.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, Result};
use gix::objs::Kind;
use gix::progress::Discard;
use gix_pack::cache::lru::StaticLinkedList;
use gix_pack::data::decode::{entry, header};
use gix_pack::{data, index};

use super::new_pack::Encoded;
use crate::engine::fs::{disk, write};
use crate::model::files::Hash;

/// Far above any object of fp's. A damaged entry can claim any size.
const MOST_OBJECT_BYTES: usize = 1 << 30;

/// Serves one thread at a time, and is worth keeping for its cache of deltas.
pub struct Decoder {
    inflate: gix::zlib::Inflate,
    cache: StaticLinkedList<64>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { inflate: Default::default(), cache: StaticLinkedList::new(16 << 20) }
    }
}

pub struct Pack {
    /// Its path without an extension.
    pub stem: PathBuf,
    index: Option<index::File>,
    data: OnceLock<Option<data::File>>,
}

impl Pack {
    /// Every pack of which the folder has the data or the index.
    pub fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        let names = disk::names_in(folder)?;
        let stems = names
            .iter()
            .filter_map(|name| name.strip_suffix(".pack").or_else(|| name.strip_suffix(".idx")));
        let stems: BTreeSet<_> = stems.filter(|stem| !stem.contains('.')).collect();
        Ok(stems.into_iter().map(|stem| Self::at(folder.join(stem))).collect())
    }

    pub fn at(stem: PathBuf) -> Self {
        let index = index::File::at(stem.with_extension("idx"), Hash::KIND).ok();
        Self { stem, index, data: OnceLock::new() }
    }

    pub fn path(&self) -> PathBuf {
        self.stem.with_extension("pack")
    }

    fn data(&self) -> Option<&data::File> {
        let open = || data::File::at(self.path(), Hash::KIND).ok();
        let limit = |file: data::File| file.with_alloc_limit_bytes(Some(MOST_OBJECT_BYTES));
        self.data.get_or_init(|| open().map(limit)).as_ref()
    }

    /// Whether both its files could be opened.
    pub fn is_open(&self) -> bool {
        self.index.is_some() && self.data().is_some()
    }

    pub fn lists(&self, hash: Hash) -> bool {
        self.index.as_ref().is_some_and(|index| index.lookup(hash.git()).is_some())
    }

    fn entry(&self, id: &gix::oid) -> Option<data::Entry> {
        let index = self.index.as_ref()?;
        let offset = index.pack_offset_at_index(index.lookup(id)?);
        self.data()?.entry(offset).ok()
    }

    /// What it holds under `hash`, unchecked.
    pub fn read(&self, hash: Hash, decoder: &mut Decoder) -> Option<(Kind, Vec<u8>)> {
        let (found, mut bytes) = (self.entry(&hash.git())?, Vec::new());
        let base = |id: &gix::oid, _: &mut Vec<u8>| self.entry(id).map(entry::ResolvedBase::InPack);
        let Decoder { inflate, cache } = decoder;
        let outcome = self.data()?.decode_entry(found, &mut bytes, inflate, &base, cache).ok()?;
        Some((outcome.kind, bytes))
    }

    pub fn has_intact(&self, hash: Hash, decoder: &mut Decoder) -> bool {
        self.read(hash, decoder).is_some_and(|(kind, bytes)| Hash::of(kind, &bytes) == hash)
    }

    /// An object's kind and size, unchecked.
    pub fn header(&self, hash: Hash, decoder: &mut Decoder) -> Option<(Kind, u64)> {
        let found = self.entry(&hash.git())?;
        let base = |id: &gix::oid| self.entry(id).map(header::ResolvedBase::InPack);
        let outcome = self.data()?.decode_header(found, &mut decoder.inflate, &base).ok()?;
        Some((outcome.kind, outcome.object_size))
    }

    /// Its objects in the order in which they lie, each with its place.
    pub fn contents(&self) -> Vec<(Hash, Range<u64>)> {
        let mut entries: Vec<_> = self.index.iter().flat_map(index::File::iter).collect();
        entries.sort_by_key(|entry| entry.pack_offset);
        let last = self.data().map_or(0, |data| data.pack_end() as u64);
        let ends = entries.iter().skip(1).map(|next| next.pack_offset).chain([last]);
        let place = |(entry, end): (&index::Entry, u64)| (entry.oid.into(), entry.pack_offset..end);
        entries.iter().zip(ends).map(place).collect()
    }

    pub fn bytes_at(&self, place: Range<u64>) -> Option<&[u8]> {
        self.data()?.entry_slice(place)
    }

    pub fn encoded_at(&self, place: Range<u64>) -> Option<Encoded> {
        let entry = self.data()?.entry(place.start).ok()?;
        let compressed = self.bytes_at(entry.data_offset..place.end)?.to_vec();
        Some(Encoded { header: entry.header, size: entry.decompressed_size, compressed })
    }

    pub fn has_sound_index(&self) -> bool {
        self.index.as_ref().is_some_and(|index| {
            let is_of_this_pack = self.stem.ends_with(format!("pack-{}", index.pack_checksum()))
                || { self.data().is_some_and(|data| data.checksum() == index.pack_checksum()) };
            is_of_this_pack && index.verify_checksum(&mut Discard, &AtomicBool::new(false)).is_ok()
        })
    }

    /// Reads all of both files.
    pub fn is_sound(&self) -> bool {
        let is_whole =
            |data: &data::File| data.verify_checksum(&mut Discard, &AtomicBool::new(false)).is_ok();
        self.has_sound_index() && self.data().is_some_and(is_whole)
    }

    /// Fails unless the whole pack is sound.
    pub fn rebuild_index(&self) -> Result<()> {
        let (data, mut bytes) = (self.data().context("The pack cannot be opened")?, Vec::new());
        fn slice<'a>(place: Range<u64>, data: &'a &data::File) -> Option<&'a [u8]> {
            data.entry_slice(place)
        }
        index::write_data_iter_to_stream(
            index::Version::default(),
            || Ok((slice, data)),
            &mut data.streaming_iter()?,
            None,
            &mut Discard,
            &mut bytes,
            &AtomicBool::new(false),
            Hash::KIND,
            Some(MOST_OBJECT_BYTES),
            data.version(),
        )?;
        Ok(write::replace(&self.stem.with_extension("idx"), &bytes, true)?)
    }
}
