//! Rescue copies of the files that no anchor holds and nobody can regenerate: which files those
//! are, which versions stay, and which one to bring back.

mod choosing;
mod index;
mod retention;
#[cfg(test)]
mod tests;
mod worth;

pub use self::choosing::Choice;
pub use self::index::{Cause, End, Entry, Harm, Index, LeftOut, Moment, SavedFile, Version};
pub use self::retention::{MOST_FILE_BYTES, admit};
pub use self::worth::{
    Worth, database_of, is_database, is_regenerable_folder, journals_of, worth_of,
};
