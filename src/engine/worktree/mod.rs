//! Reading the project's files.

mod hashing;
mod mapped_files;
mod safe_files;
mod walk;

pub use self::hashing::Keeping;
pub use self::mapped_files::Watch;
pub use self::safe_files::SafeFiles;
