//! The file system calls that differ between systems.

pub mod disk;
pub mod mounts;
pub mod stat;
