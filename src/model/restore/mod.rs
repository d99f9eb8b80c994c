//! Planning a restore: what it changes, and what it must leave alone.

mod decide;
mod goal;
mod ignored_elsewhere;
mod loans;
mod plan;
mod planner;
#[cfg(test)]
mod tests;
mod wanted;

pub use self::goal::{BisectStart, Goal, Revert};
pub use self::plan::{LeftAlone, Plan};
pub use self::planner::{PlanInputs, Planned, Planner};
pub use self::wanted::{Wanted, gitignores};
