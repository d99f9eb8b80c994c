//! Everything that reads or writes a store or a project's files. It never prints.
//!
//! Find a [`Project`], and open it as a [`Reader`] or a [`Writer`]. These two only hand out the
//! narrow parts that the folders here work on.

pub mod export;
mod fs;
pub mod git;
mod history;
mod project;
pub mod query;
mod reader;
pub mod rescue;
pub mod restore;
mod seal;
pub mod spare;
pub mod store;
pub mod upkeep;
pub mod watcher;
pub mod worktree;
mod writer;

pub use self::fs::volume::real_path;
pub use self::history::renew_change_index;
pub use self::project::{NotAProject, Project};
pub use self::reader::Reader;
pub use self::seal::{WorkSoFar, may_have_written, seal_as_of_last_step, seal_nothing};
pub use self::writer::{NoFiles, Purpose, WriteOptions, Writer};
