//! Planning a restore: what it changes, and what it must leave alone.

mod decide;
mod goal;
mod ignored_elsewhere;
mod loans;
mod plan;
mod planner;
mod replay;
#[cfg(test)]
mod tests;
mod wanted;

pub use self::goal::{BisectStart, Goal};
pub use self::plan::{LeftAlone, Plan};
pub use self::planner::{PlanInputs, Planned, Planner};
pub use self::replay::{Direction, Replay};
pub use self::wanted::{Wanted, gitignores};
