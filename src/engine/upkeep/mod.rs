//! Keeping the store small and sound, and deleting from it on request.

mod forget;
mod gc;
mod migration;
mod net;
mod repair;
mod schedule;
mod size_notice;

pub use self::forget::forget_history;
pub use self::gc::{Compaction, Upkeep, drop_steps, mend_objects, old_steps};
pub use self::migration::migrate;
pub use self::net::Net;
pub use self::repair::mend_state;
pub use self::schedule::UpkeepLock;
pub use self::size_notice::{size_is_news, size_notice, tell_size};
