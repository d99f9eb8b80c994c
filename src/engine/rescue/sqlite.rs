//! The little that is read of SQLite's files, after sqlite.org/fileformat.html.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::Path;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const FRAME_HEADER_BYTES: usize = 24;

fn start_of<const N: usize>(file: &mut File) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// A pipe would block.
fn open(place: &Path) -> Option<File> {
    place
        .symlink_metadata()
        .ok()
        .filter(|found| found.is_file())
        .and_then(|_| File::open(place).ok())
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

pub fn is_database(place: &Path) -> bool {
    open(place).and_then(|mut file| start_of(&mut file)).as_ref() == Some(MAGIC)
}

/// It changes whenever the log is started over.
pub fn log_header(log: &Path) -> Option<[u8; 32]> {
    start_of(&mut open(log)?)
}

/// The database's size as of the last commit in its write-ahead log, if there is one. The log's own
/// size says nothing, since it is emptied whenever the database takes it in.
pub fn size_by_log(log: &Path) -> Option<u64> {
    let mut file = open(log)?;
    let header: [u8; 32] = start_of(&mut file)?;
    let (page_bytes, salts, mut size) = (number(&header[8..12]), &header[16..24], None);
    // Frames with other salts are left from before it was started over.
    while let Some(frame) =
        start_of::<FRAME_HEADER_BYTES>(&mut file).filter(|it| &it[8..16] == salts)
    {
        size = Some(number(&frame[4..8]) * page_bytes).filter(|size| *size > 0).or(size);
        file.seek(SeekFrom::Current(page_bytes.max(512) as i64)).ok()?;
    }
    size
}
