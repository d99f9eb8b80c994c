//! Taking the rescue copies. They are kept beside the spare, and never in the store.

mod copy;
mod look;
mod search;
mod vault;

pub use self::copy::size_on_disk;
pub use self::look::{Looked, Looker, Loss, look_without_store};
pub use self::vault::Vault;
