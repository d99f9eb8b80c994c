//! The file system calls that differ between systems.

pub mod checksummed;
pub mod disk;
pub mod mounts;
pub mod owner;
pub mod stat;
pub mod sync;
pub mod volume;
pub mod write;
