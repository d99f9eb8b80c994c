//! The list of anchors as it is stored: loading, rebuilding, rewriting and publishing it.

mod change_index;
mod edit;
mod load;
mod moves;
mod reachable;
mod rebuild;
mod tombstones;
mod unsynced;

pub use self::change_index::{add_to_change_index, load_change_index, renew_change_index};
pub use self::edit::{HistoryEditor, LateTrailers};
pub use self::load::{Origin, load_history};
pub use self::moves::load_moves;
pub use self::reachable::{Reachable, Unlisted, unlisted};
pub use self::tombstones::Tombstones;
pub use self::unsynced::is_step_whole;
