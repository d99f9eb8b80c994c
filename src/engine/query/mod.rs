//! Answering questions about the history and the files. Nothing here writes.

mod blame;
mod brought;
mod diff;
mod forget;
mod git_moves;
mod pending;
mod preview;
mod recovery;
mod replay;
mod replayed_turns;
mod search;
mod session_work;
mod stored_secrets;
mod uncovered;
mod verify;
mod workspace;

pub use self::blame::{Author, BlamedLine, blame};
pub use self::diff::Differ;
pub use self::forget::{is_forgotten, preview_forget};
pub use self::git_moves::SinceLastSeal;
pub use self::pending::{has_unsealed_after, pending_files, pending_step};
pub use self::preview::{plan_restore, preview};
pub use self::recovery::{IS_THERE, missing_of, plan_from_rescue};
pub use self::replayed_turns::replayed_turns;
pub use self::search::{TextQuery, TextSearch};
pub use self::session_work::SessionWork;
pub use self::stored_secrets::stored_secrets;
pub use self::uncovered::{hint_to_cover, is_covered_file, why_uncovered};
pub use self::verify::{Damage, Verified, verify};
pub use self::workspace::{Workspace, file_bytes};
