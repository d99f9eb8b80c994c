//! Keeping the store small and sound, and deleting from it on request.

mod forget;
mod gc;
mod migration;
mod repair;
mod size_notice;

pub use self::forget::{Forget, Forgotten};
pub use self::gc::{KEEP, Upkeep};
