//! The list of anchors as it is stored: loading, rebuilding, rewriting and publishing it.

mod edit;
mod load;
mod reachable;
mod rebuild;

pub use self::load::{History, Linkage, Origin, Record, read_commit};
pub use self::reachable::{Reachable, Unlisted};
pub use self::rebuild::Tombstones;
