//! Writing many objects as one pack: compressed on all cores, and synced once.
//!
//! gix encodes the entries. It can index a pack only by inflating and hashing each of them again,
//! which takes as long as all the rest, so the index is written here from the hashes at hand.

use std::collections::BTreeMap;
use std::io::{BufWriter, Seek as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use anyhow::Result;
use gix::objs::Kind;
use gix_pack::data::entry::Header;
use gix_pack::data::input::Entry;
use gix_pack::data::{Version, header};
use rayon::prelude::*;
use sha1::{Digest as _, Sha1};
use tempfile::NamedTempFile;

use crate::base::fail_point;
use crate::engine::fs::{sync, write};
use crate::model::files::Hash;

const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
/// In an index, this bit makes an offset a place in the table of large ones.
const LARGE: u32 = 1 << 31;

/// An object as a pack holds it.
pub struct Encoded {
    pub header: Header,
    /// Before compression.
    pub size: u64,
    pub compressed: Vec<u8>,
}

impl Encoded {
    pub fn new(kind: Kind, data: &[u8]) -> Result<Self> {
        let object = gix::objs::Data { kind, object_hash: Hash::KIND, data };
        let entry = Entry::from_data_obj(&object, 0, gix::zlib::Compression::BEST_SPEED)?;
        let compressed = entry.compressed.expect("the entry was made from data");
        Ok(Self { header: entry.header, size: entry.decompressed_size, compressed })
    }
}

pub struct NewPack {
    folder: PathBuf,
    file: BufWriter<NamedTempFile>,
    length: u64,
    places: BTreeMap<Hash, IndexEntry>,
}

struct IndexEntry {
    offset: u64,
    crc32: u32,
}

impl NewPack {
    pub fn begin(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let mut file = BufWriter::with_capacity(1 << 18, NamedTempFile::new_in(folder)?);
        // The number of objects is filled in at the end.
        let header = header::encode(Version::V2, 0);
        file.write_all(&header)?;
        let (folder, length) = (folder.to_owned(), header.len() as u64);
        Ok(Self { folder, file, length, places: BTreeMap::new() })
    }

    /// How far back from the next entry an object is, if it has been added.
    pub fn distance_to(&self, hash: Hash) -> Option<u64> {
        self.places.get(&hash).map(|place| self.length - place.offset)
    }

    pub fn add(&mut self, hash: Hash, object: &Encoded) -> Result<()> {
        if self.places.contains_key(&hash) {
            return Ok(());
        }
        let (mut header, mut crc32) = (Vec::new(), crc32fast::Hasher::new());
        object.header.write_to(object.size, &mut header)?;
        let offset = self.length;
        for part in [&header, &object.compressed] {
            self.file.write_all(part)?;
            crc32.update(part);
            self.length += part.len() as u64;
        }
        self.places.insert(hash, IndexEntry { offset, crc32: crc32.finalize() });
        Ok(())
    }

    /// Returns its path without an extension. No pack appears if nothing was added.
    pub fn finish(self) -> Result<Option<PathBuf>> {
        if self.places.is_empty() {
            return Ok(None);
        }
        let mut pack = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
        pack.rewind()?;
        pack.write_all(&header::encode(Version::V2, self.places.len().try_into()?))?;
        pack.rewind()?;
        let mut hasher = Sha1::new();
        io::copy(&mut pack, &mut hasher)?;
        let checksum = Hash::from_bytes(&hasher.finalize());
        pack.write_all(&checksum.0)?;
        let mut index = NamedTempFile::new_in(&self.folder)?;
        index.write_all(&index_of(&self.places, checksum))?;
        let stem = self.folder.join(format!("pack-{checksum}"));
        // A pack counts once its index exists.
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            fail_point::pass("pack");
            file.as_file().sync_data()?;
            file.persist(stem.with_extension(extension))?;
        }
        sync::one(&self.folder)?;
        Ok(Some(stem))
    }
}

/// A pack for the user's own repository, which anyone who can enter that may read, as with git's.
pub fn write_public_pack(folder: &Path, objects: Vec<(Hash, Kind, &[u8])>) -> Result<()> {
    let pack = Mutex::new(NewPack::begin(folder)?);
    objects.into_par_iter().try_for_each(|(hash, kind, bytes)| {
        let object = Encoded::new(kind, bytes)?;
        pack.lock().unwrap().add(hash, &object)
    })?;
    let stem = pack.into_inner().unwrap().finish()?;
    for file in stem.iter().flat_map(|stem| ["pack", "idx"].map(|it| stem.with_extension(it))) {
        // Some file systems have no modes.
        write::set_mode(&file, 0o444).ok();
    }
    Ok(())
}

/// Version 2 of git's pack index, as `gitformat-pack` describes it.
fn index_of(places: &BTreeMap<Hash, IndexEntry>, pack_checksum: Hash) -> Vec<u8> {
    let hashes: Vec<_> = places.keys().map(|hash| hash.0).collect();
    let count_up_to = |byte: u8| hashes.partition_point(|hash| hash[0] <= byte) as u32;
    let mut large = Vec::new();
    let short_offset = |place: &IndexEntry| {
        u32::try_from(place.offset).ok().filter(|&offset| offset < LARGE).unwrap_or_else(|| {
            large.push(place.offset.to_be_bytes());
            LARGE | (large.len() - 1) as u32
        })
    };
    let mut bytes = INDEX_HEADER.to_vec();
    bytes.extend((0..=u8::MAX).map(count_up_to).flat_map(u32::to_be_bytes));
    bytes.extend(hashes.as_flattened());
    bytes.extend(places.values().flat_map(|place| place.crc32.to_be_bytes()));
    bytes.extend(places.values().map(short_offset).flat_map(u32::to_be_bytes));
    bytes.extend(large.as_flattened());
    bytes.extend(pack_checksum.0);
    bytes.extend(Sha1::digest(&bytes));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gix_reads_offsets_past_2_gib_from_the_index() {
        let offsets = [12, 5 << 30, u64::from(LARGE) - 1, u64::from(LARGE)];
        let hash = |offset: u64| Hash::of_blob(&offset.to_be_bytes());
        let places = offsets.map(|offset| (hash(offset), IndexEntry { offset, crc32: 0 })).into();
        let bytes = index_of(&places, Hash::empty_tree());
        let index = gix_pack::index::File::from_data(bytes, "".into(), Hash::KIND).unwrap();
        let found = |offset| index.pack_offset_at_index(index.lookup(hash(offset).git()).unwrap());
        assert_eq!(offsets.map(found), offsets);
    }
}
