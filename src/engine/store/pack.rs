//! Writing many objects as one pack through gix: compressed on all cores, and synced once.

use std::collections::HashSet;
use std::fs;
use std::io::{BufWriter, Write as _};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, mpsc};

use anyhow::{Context as _, Result};
use gix_pack::data::input::{EntriesToBytesIter, Entry};
use gix_pack::data::{EntryRange, Version};
use tempfile::NamedTempFile;

use super::objects::Put;
use crate::engine::node::Hash;
use crate::engine::{disk, fail_point};

const HEADER_BYTES: u64 = 12;
/// Compressed objects wait in memory until they make this much.
const HANDOVER_BYTES: usize = 1 << 20;

/// Runs `work` and packs what it adds into `folder`. No pack appears if it adds nothing.
pub fn write<T: Send>(folder: &Path, work: impl FnOnce(&Put<'_>) -> Result<T> + Send) -> Result<T> {
    let (sender, receiver) = mpsc::sync_channel::<Vec<Entry>>(2);
    std::thread::scope(|scope| {
        let packer = scope.spawn(|| pack_entries(folder, receiver.into_iter().flatten()));
        let added = Mutex::new(HashSet::new());
        let waiting = Mutex::new((Vec::new(), 0));
        let result = work(&|kind, hash, data| {
            if added.lock().unwrap().insert(hash) {
                let object = gix::objs::Data { kind, object_hash: Hash::KIND, data };
                let entry = Entry::from_data_obj(&object, 0, gix::zlib::Compression::BEST_SPEED)?;
                let mut waiting = waiting.lock().unwrap();
                waiting.1 += entry.compressed_size as usize;
                waiting.0.push(entry);
                if waiting.1 >= HANDOVER_BYTES {
                    sender.send(std::mem::take(&mut *waiting).0)?;
                }
            }
            Ok(())
        });
        sender.send(waiting.into_inner().unwrap().0).ok();
        drop(sender);
        packer.join().expect("the packer does not panic").context("Cannot write to the store")?;
        result
    })
}

fn slice(range: EntryRange, pack: &impl AsRef<[u8]>) -> Option<&[u8]> {
    pack.as_ref().get(range.start as usize..range.end as usize)
}

fn pack_entries(folder: &Path, entries: impl Iterator<Item = Entry>) -> Result<()> {
    let mut entries = entries.peekable();
    if entries.peek().is_none() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    let (pack, index) = (NamedTempFile::new_in(folder)?, NamedTempFile::new_in(folder)?);
    let placed = entries.scan(HEADER_BYTES, |offset, entry| {
        let pack_offset = *offset;
        *offset += entry.bytes_in_pack();
        Some(Ok(Entry { pack_offset, ..entry }))
    });
    let mut index_writer = BufWriter::new(index.as_file());
    let outcome = gix_pack::index::write_data_iter_to_stream(
        Default::default(),
        || Ok((slice, fs::read(pack.path())?)),
        &mut EntriesToBytesIter::new(placed, pack.as_file(), Version::V2, Hash::KIND),
        None,
        &mut gix::progress::Discard,
        &mut index_writer,
        &AtomicBool::new(false),
        Hash::KIND,
        None,
        Version::V2,
    )?;
    index_writer.flush()?;
    drop(index_writer);
    // A pack counts once its index exists.
    for (file, extension) in [(pack, "pack"), (index, "idx")] {
        fail_point::pass("pack");
        file.as_file().sync_data()?;
        file.persist(folder.join(format!("pack-{}.{extension}", outcome.data_hash)))?;
    }
    Ok(disk::sync(folder)?)
}
