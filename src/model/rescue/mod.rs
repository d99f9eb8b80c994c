//! Rescue copies of the files that no anchor holds and nobody can regenerate: which files those
//! are, which versions stay, and which one to bring back.

mod index;
mod retention;
#[cfg(test)]
mod tests;
mod worth;

pub use self::index::{
    Cause, Choice, End, Entry, Harm, Index, LeftOut, Moment, SavedFile, Version,
};
pub use self::retention::{MOST_FILE_BYTES, admit};
pub use self::worth::{Worth, is_database, is_regenerable_folder, worth_of};
