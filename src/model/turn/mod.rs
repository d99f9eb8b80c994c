//! Turns: who is working in a project, and what each of their events seals.

mod event;
mod machine;
pub mod prompt;
mod state;
mod subagents;
#[cfg(test)]
mod tests;
mod tools;

pub use self::event::{Event, EventKind, OtherProjects, Twin, Visit};
pub use self::machine::{Facts, TurnEffect, Turns};
pub use self::state::{Turn, moment_of};
pub use self::tools::{ReportedTools, Tools};
