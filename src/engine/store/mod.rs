//! The store: a jj repository with a git backend, and fp's own small files beside it.

mod dir;
mod format;
mod jj;
mod new_pack;
mod objects;
pub mod own_files;
mod pack;
mod repack;
mod side_file;

pub use self::dir::StoreDir;
pub use self::jj::{Annotator, Backend, COMMITTER, OpLog, Operation};
pub use self::objects::{FileStamp, Objects, Put, Unreadable};
pub use self::repack::{Repacker, Resolve};
pub use self::side_file::{Damaged, SideFile};
