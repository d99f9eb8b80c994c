//! The engine: everything that reads or writes a store or a project's files. It never prints,
//! and it is the only place that names jj-lib.
//!
//! Find a [`Project`]; [`Project::read`] gives a [`Reader`] and [`Project::write`] a [`Writer`].

mod export;
pub mod fs;
pub mod git;
pub mod history;
mod project;
pub mod query;
mod reader;
pub mod restore;
mod seal;
pub mod store;
pub mod upkeep;
pub mod worktree;
mod writer;

pub use self::project::{NotAProject, Progress, Project};
pub use self::reader::Reader;
pub use self::writer::{WriteOptions, Writer};
