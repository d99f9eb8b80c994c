//! The store: a jj repository with a git backend, and fp's own small files beside it.

mod dir;
mod jj;
mod objects;
mod pack;
mod repack;
mod side_file;

pub use self::dir::StoreDir;
pub use self::jj::{Annotator, Backend, COMMITTER, OpLog, Operation};
pub use self::objects::{Objects, Put};
pub use self::repack::Repacker;
pub use self::side_file::SideFile;
