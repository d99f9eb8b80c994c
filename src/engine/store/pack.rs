//! Writing many objects as one pack: compressed on all cores, and synced once.
//!
//! gix encodes the entries. It can index a pack only by inflating and hashing each of them again,
//! which takes as long as all the rest, so the index is written here from the hashes at hand.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Seek as _, Write as _};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context as _, Result};
use gix_pack::data::input::Entry;
use gix_pack::data::{Version, header};
use sha1::{Digest as _, Sha1};
use tempfile::NamedTempFile;

use super::objects::Put;
use crate::engine::node::Hash;
use crate::engine::{disk, fail_point};

const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
const CANNOT_WRITE: &str = "Cannot write to the store";

/// Runs `work` and packs what it adds into `folder`. No pack appears if it adds nothing.
pub fn write<T>(folder: &Path, work: impl FnOnce(&Put<'_>) -> Result<T>) -> Result<T> {
    let pack = Mutex::new(Pack::begin(folder).context(CANNOT_WRITE)?);
    let result = work(&|kind, hash, data| {
        let object = gix::objs::Data { kind, object_hash: Hash::KIND, data };
        let entry = Entry::from_data_obj(&object, 0, gix::zlib::Compression::BEST_SPEED)?;
        pack.lock().unwrap().add(hash, &entry).context(CANNOT_WRITE)
    })?;
    pack.into_inner().unwrap().finish(folder).context(CANNOT_WRITE)?;
    Ok(result)
}

struct Pack {
    file: BufWriter<NamedTempFile>,
    length: u64,
    places: BTreeMap<Hash, Place>,
}

struct Place {
    offset: u32,
    crc32: u32,
}

impl Pack {
    fn begin(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let mut file = BufWriter::with_capacity(1 << 18, NamedTempFile::new_in(folder)?);
        // The number of objects is filled in at the end.
        let header = header::encode(Version::V2, 0);
        file.write_all(&header)?;
        Ok(Self { file, length: header.len() as u64, places: BTreeMap::new() })
    }

    fn add(&mut self, hash: Hash, entry: &Entry) -> Result<()> {
        if self.places.contains_key(&hash) {
            return Ok(());
        }
        // An offset with its top bit set means something else. A round of files stays far below.
        let offset = i32::try_from(self.length).context("The pack is too large")?.cast_unsigned();
        entry.header.write_to(entry.decompressed_size, &mut self.file)?;
        self.file.write_all(entry.compressed.as_deref().expect("the entry was made from data"))?;
        self.length += entry.bytes_in_pack();
        let crc32 = entry.crc32.expect("the entry was made from data");
        self.places.insert(hash, Place { offset, crc32 });
        Ok(())
    }

    fn finish(self, folder: &Path) -> Result<()> {
        if self.places.is_empty() {
            return Ok(());
        }
        let mut pack = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
        pack.rewind()?;
        pack.write_all(&header::encode(Version::V2, self.places.len().try_into()?))?;
        pack.rewind()?;
        let mut hasher = Sha1::new();
        io::copy(&mut pack, &mut hasher)?;
        let checksum = Hash::from_bytes(&hasher.finalize());
        pack.write_all(&checksum.0)?;
        let mut index = NamedTempFile::new_in(folder)?;
        index.write_all(&index_of(&self.places, checksum))?;
        // A pack counts once its index exists.
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            fail_point::pass("pack");
            file.as_file().sync_data()?;
            file.persist(folder.join(format!("pack-{checksum}.{extension}")))?;
        }
        Ok(disk::sync(folder)?)
    }
}

/// Version 2 of git's pack index, as `gitformat-pack` describes it.
fn index_of(places: &BTreeMap<Hash, Place>, pack_checksum: Hash) -> Vec<u8> {
    let hashes: Vec<_> = places.keys().map(|hash| hash.0).collect();
    let count_up_to = |byte: u8| hashes.partition_point(|hash| hash[0] <= byte) as u32;
    let mut bytes = INDEX_HEADER.to_vec();
    bytes.extend((0..=u8::MAX).map(count_up_to).flat_map(u32::to_be_bytes));
    bytes.extend(hashes.as_flattened());
    bytes.extend(places.values().flat_map(|place| place.crc32.to_be_bytes()));
    bytes.extend(places.values().flat_map(|place| place.offset.to_be_bytes()));
    bytes.extend(pack_checksum.0);
    bytes.extend(Sha1::digest(&bytes));
    bytes
}
