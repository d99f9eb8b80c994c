//! Which paths fp covers. `docs/coverage.md` gives the rules in words.

mod built_in;
mod checker;
mod editors;
mod hint;
mod overrides;
mod own_lists;
pub mod patterns;
mod rules;
mod scope;
mod secrets;
#[cfg(test)]
mod tests;

pub use self::built_in::{MARKERS, STORE_EXCLUDES, is_secret_by_name};
pub use self::checker::Checker;
pub use self::editors::is_scratch;
pub use self::hint::how_to_cover;
pub use self::overrides::{Exceptions, Loan, Loans, Overrides};
pub use self::own_lists::OwnLists;
pub use self::rules::{Presence, RuleTexts, Rules, Ruling, Verdict};
pub use self::scope::{GitIndex, NestedRules, RepoRules, Scope, Tracking};
