//! Writing anchors to the real repository as commits on a new branch. Only objects and that branch
//! are written, and nothing at all if it fails.

mod anchor;
mod branch;
mod git_form;
mod picker;
mod session;

pub use self::anchor::export_anchor;
pub use self::session::{ExportedSession, export_session};
