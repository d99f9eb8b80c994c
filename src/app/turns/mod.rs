//! Turns: `model::turn` decides what an event means, and `sealing` acts on it.

mod alarm;
mod facts;
mod open_turn;
pub mod quiet;
mod record;
mod restore_notice;
mod sealing;
mod without_store;

pub use self::facts::{SESSION_VARIABLE, act_for};
pub use self::open_turn::{
    OpenTurn, cause_of_changes, changes_nothing, claim, has_stale, in_the_way, interrupted,
    is_new_to, last_turn_of, open_turns, own_turn, try_in_the_way, turn_of,
};
pub use self::quiet::QuietTurn;
pub use self::record::{note_fork, note_restore, purge};
pub use self::sealing::{
    EventOutcome, close_others, close_stale, handle, pending, seal_steps_so_far, takes_steps,
};
pub use self::without_store::{adopt_waiting, handle_without_store};
