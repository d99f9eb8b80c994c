//! The error that a person can act on.

use std::fmt;

/// What is wrong, and what to type next.
#[derive(Debug)]
pub struct Problem {
    pub message: String,
    pub hint: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// An error with a hint. Both are sentences; no full stop touches something to copy.
pub fn problem(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem { message: message.into(), hint: hint.into() }.into()
}

/// The hint that `error` carries, under any context added since.
pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<Problem>().map(|problem| problem.hint.as_str())
}
