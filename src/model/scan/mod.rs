//! The project as it was found on disk, and what of that is to be sealed.

mod folder_tree;
pub mod limits;
mod result;
mod unsealed;

pub use self::folder_tree::{ScanEntry, ScanItem, ScannedFile, ScannedFolder, Stamp};
pub use self::limits::{Limits, TooBig};
pub use self::result::{Scan, UncoveredPath, summarize};
pub use self::unsealed::Unsealed;
