//! The store: a jj repository with a git backend, and fp's own small files beside it.

mod contents;
mod dir;
mod format;
mod jj;
mod lock;
mod new_pack;
mod notices;
mod object_stamps;
mod objects;
mod overrides;
mod pack;
mod recent_objects;
mod repack;
mod scan_cache;
pub mod state_files;
mod state_io;
mod upkeep_counters;

pub use self::dir::StoreDir;
pub use self::jj::{Backend, OpLog, Operation, merge_keeping_ours, merge_text, put_commit};
pub use self::lock::LockedStore;
pub use self::new_pack::write_public_pack;
pub use self::object_stamps::ObjectStamps;
pub use self::objects::{Objects, stamp_of};
pub use self::overrides::{edit_overrides, load_overrides, save_overrides};
pub use self::pack::Pack;
pub use self::repack::{PruneMode, Repacker};
pub use self::scan_cache::ScanCache;
pub use self::state_files::FileSpec;
pub use self::state_io::Damaged;
pub use self::upkeep_counters::{MOST_PACKS, UpkeepCounters};
