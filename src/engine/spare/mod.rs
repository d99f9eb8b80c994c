//! The spare: a second copy of each store in the user's data folder, from which it can be rebuilt.
//!
//! It only ever adds objects, except when upkeep or `forget` has proven what can go. So damage to a
//! store, or its deletion, never spreads to the spare.

mod advice;
mod claim;
mod data_folder;
mod expiry;
mod links;
mod mirror;
mod pruning;
mod record;
mod refill;
mod summary;
mod waiting;

pub use self::advice::tell_of_earlier;
pub use self::claim::ClaimedSpare;
pub use self::data_folder::DataFolder;
pub use self::expiry::{KEPT_DAYS, expire, note_vanished};
pub use self::links::Effort;
pub use self::mirror::Origin;
pub use self::pruning::SparePruning;
pub use self::record::{Fate, Rebuilding, Spare, Told};
pub use self::summary::{LastSeen, SpareState};
pub use self::waiting::WaitingTurns;
