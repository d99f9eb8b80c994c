//! What differs between two states, file by file and line by line.

mod comparison;
pub mod hunks;
pub mod net;
pub mod patch;
pub mod renames;

pub use self::comparison::{Comparison, Diff, FileChange, TurnChanges};
pub use self::patch::{Role, is_binary, lines, lines_kept, quoted};
