//! Every call into jj-lib, whose API changes with most releases.

mod commits;
mod operations;
mod text;

pub use self::commits::{Backend, create_repo, decode_commit};
pub use self::operations::{OpLog, Operation};
pub use self::text::{lines_kept, merge_text};
