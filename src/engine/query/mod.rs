//! Answering questions about the history and the files. Nothing here writes.

mod blame;
mod diff;
mod pending;
mod revert;
mod stored_secrets;
mod verify;

pub use self::diff::{Comparison, Diff, FileChange};
pub use self::pending::{AnchorRef, Pending};
pub use self::revert::Revert;
pub use self::verify::{Damage, Verified};
