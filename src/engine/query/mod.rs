//! Answering questions about the history and the files. Nothing here writes.

mod blame;
mod diff;
mod forget;
mod pending;
mod preview;
mod recovery;
mod revert;
mod stored_secrets;
mod uncovered;
mod verify;
mod workspace;

pub use self::blame::blame;
pub use self::diff::Differ;
pub use self::forget::{is_forgotten, preview_forget};
pub use self::pending::{has_unsealed_after, pending_files, pending_step};
pub use self::preview::{plan_restore, preview};
pub use self::recovery::{IS_THERE, missing_of, plan_from_rescue};
pub use self::stored_secrets::stored_secrets;
pub use self::uncovered::why_uncovered;
pub use self::verify::{Damage, Verified, verify};
pub use self::workspace::{Workspace, file_bytes};
