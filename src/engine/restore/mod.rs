//! The guarded restore: the only code that writes to a user's project.
//!
//! It takes a plan; seals what is unsealed; reads back every byte that will be replaced and stages
//! what replaces it (`stage`); records the intent; and swaps the files in and verifies them
//! (`swap`). If that is cut short, the next writer finishes it from the intent.

mod bisect;
mod restorer;
mod safe_list;
mod stage;
mod swap;

pub use self::bisect::{BisectRunning, BisectTravel, end_abandoned_bisect, require_no_bisect};
pub use self::restorer::{Outcome, Restorer};
pub use self::safe_list::add_to_safe_list;
