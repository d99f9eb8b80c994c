//! The store: a jj repository with a git backend, and fp's own small files beside it.

mod dir;
mod format;
mod jj;
mod new_pack;
mod object_stamps;
mod objects;
mod pack;
mod repack;
mod scan_cache;
pub mod state_files;
mod state_io;
mod upkeep_counters;

pub use self::dir::StoreDir;
pub use self::jj::{Annotator, Backend, COMMITTER, OpLog, Operation};
pub use self::object_stamps::ObjectStamps;
pub use self::objects::{Objects, Put, Unreadable};
pub use self::repack::{PruneMode, Repacker};
pub use self::scan_cache::{PrefetchedScanCache, ScanCache};
pub use self::state_files::FileSpec;
pub use self::state_io::{Damaged, StateFile};
pub use self::upkeep_counters::{DAY_MS, MOST_PACKS, UpkeepCounters};
