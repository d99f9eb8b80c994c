//! What fp decides, as values in and values out. Nothing here touches the disk, the store or the
//! clock.

pub mod anchors;
pub mod coverage;
pub mod diff;
mod disk;
pub mod files;
#[cfg(test)]
pub(crate) mod fixture;
mod objects;
pub mod rescue;
pub mod restore;
pub mod scan;
pub mod turn;

pub use self::disk::Disk;
pub use self::objects::{ObjectSource, Put, Unreadable};
