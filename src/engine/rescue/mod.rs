//! Taking the rescue copies. They are kept beside the spare, and never in the store.

mod copy;
mod look;
mod losses;
mod replacing;
mod search;
mod sqlite;
mod vault;

pub use self::copy::size_on_disk;
pub use self::look::{Looked, Looker, look_without_store};
pub use self::losses::Loss;
pub use self::search::lists_in_force;
pub use self::vault::Vault;
