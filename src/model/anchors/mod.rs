//! Anchors, the history that they form, and what can be told from it alone.

mod anchor;
mod at_time;
mod bisect;
mod change_index;
pub mod forget;
mod git_moves;
mod history;
mod pending;
mod record;
pub mod resolve;
mod sessions;
mod timeline;
mod tool_use;
pub mod trailers;

pub use self::anchor::{Anchor, AnchorId, GitHead, HUMAN, Label, Phase};
pub use self::at_time::Moves;
pub use self::bisect::{Search, TestResult};
pub use self::change_index::ChangeIndex;
pub use self::forget::{Forget, Forgotten, readable_files, removals};
pub use self::git_moves::{GitMove, GitMoves};
pub use self::history::History;
pub use self::pending::{AnchorRef, Pending};
pub use self::record::{Linkage, Record};
pub use self::sessions::{LAST, Session, SessionFilter};
pub use self::timeline::{Branch, GraphRow, Timelines, gather, groups};
pub use self::tool_use::ToolUse;
pub use self::trailers::{AGENT_TURN, KEEP, TASK, TRANSCRIPT};
