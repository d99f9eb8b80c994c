//! What the model may ask about single paths, since a scan does not enter all that is ignored.

use anyhow::Result;

use super::coverage::{NestedRules, Presence};
use super::files::{Hash, Uncovered};

/// The scanner answers from the project's files, and tests from a table.
pub trait Disk: Sync {
    fn presence(&self, path: &str, is_folder: bool) -> Presence;

    fn is_folder(&self, path: &str) -> Result<bool>;

    /// If there is a file at `path`: its hash, if that can be read.
    fn file_hash(&self, path: &str) -> Result<Option<Option<Hash>>>;

    /// Empty if the folder has none.
    fn gitignore(&self, folder: &str) -> Result<Vec<u8>>;

    /// The inner error says why nothing in the folder is covered.
    fn nested_rules(&self, folder: &str) -> Result<Result<NestedRules, Uncovered>>;
}
