//! Reading the project's files.

mod exceptions;
mod hashing;
mod mapped_files;
mod rule_files;
mod safe_files;
mod scanner;
mod walk;

pub use self::exceptions::{keep_ignoring_what_was_left_out, set_exceptions};
pub use self::rule_files::{own_ignore, safe_lists, with_nested_ignore};
pub use self::safe_files::{SafeFiles, kept_safe_rules, recall_safe_rules};
pub use self::scanner::{Dirty, Scanner, bytes_on_disk};
