//! The project as it was found on disk, and what of that is to be sealed.

mod folder_tree;
pub mod limits;
pub mod narrow;
mod result;
mod unsealed;

pub use self::folder_tree::{FolderNews, ScanEntry, ScanItem, ScannedFile, ScannedFolder, Stamp};
pub use self::limits::{Limits, TooBig};
pub use self::result::{Route, Scan, UncoveredPath, summarize};
pub use self::unsealed::Unsealed;
