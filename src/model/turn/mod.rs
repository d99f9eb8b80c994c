//! Turns: who is working in a project, and what each of their events seals.

mod machine;
pub mod prompt;

pub use self::machine::{Event, EventKind, Facts, Turn, TurnEffect, Turns, moment_of};
