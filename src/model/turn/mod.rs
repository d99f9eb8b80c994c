//! Turns: who is working in a project, and what each of their events seals.

mod event;
mod machine;
pub mod prompt;
mod state;
#[cfg(test)]
mod tests;
mod tools;

pub use self::event::{Event, EventKind};
pub use self::machine::{Facts, TurnEffect, Turns};
pub use self::state::{Turn, moment_of};
pub use self::tools::{ReportedTools, Tools};
