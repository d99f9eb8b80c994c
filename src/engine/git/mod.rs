//! The user's real git repository, which fp reads and, but for `info/exclude`, leaves alone.

pub mod commits;
mod config;
mod files;
mod index;
mod moves;
mod reflog;
mod repo;

pub use self::config::{global_excludes_file, ignore_config, users_config};
pub use self::files::{cannot_read, is_out_of_reach};
pub use self::index::repo_rules;
pub use self::reflog::GitMark;
pub use self::repo::GitRepo;
