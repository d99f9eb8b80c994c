//! The guarded restore: the only code that writes to a user's project.
//!
//! It takes a plan; seals what is unsealed; reads back every byte that will be replaced and stages
//! what replaces it (`stage`); records the `intent`; and swaps the files in and verifies them
//! (`swap`). If that is cut short, the next writer finishes it from the intent.

mod bisect;
mod elsewhere;
mod intent;
mod keeper;
mod restorer;
mod settings;
mod stage;
mod swap;

pub use self::bisect::{BisectRunning, BisectTravel, end_abandoned_bisect, require_no_bisect};
pub use self::elsewhere::{copy_out, make_root_like};
pub use self::intent::Source;
pub use self::restorer::{Outcome, Restorer};
pub use self::settings::{add_to_safe_list, put_back_settings};
