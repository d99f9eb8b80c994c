//! Which paths fp covers. `docs/coverage.md` gives the rules in words.

mod checker;
mod editors;
mod hint;
mod overrides;
pub mod patterns;
mod rules;
mod secrets;

pub use self::checker::Checker;
pub use self::overrides::{Exceptions, Loan, Loans, Overrides};
pub use self::patterns::MARKERS;
pub use self::rules::{Presence, Rules, Ruling, Scope, Verdict, is_marked, read_gitignore};
