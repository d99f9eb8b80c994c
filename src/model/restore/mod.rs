//! Planning a restore: what it changes, and what it must leave alone.

mod loans;
mod plan;
mod wanted;

pub use self::loans::BisectStart;
pub use self::plan::{LeftAlone, Plan, Planned};
pub use self::wanted::{Wanted, gitignores};
