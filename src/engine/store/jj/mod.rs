//! Every call into jj-lib, whose API changes with most releases.

mod commits;
mod merge;
mod operations;

pub use self::commits::{Backend, create_repo, decode_commit, put_commit};
pub use self::merge::{merge_keeping_ours, merge_text};
pub use self::operations::{OpLog, Operation};
