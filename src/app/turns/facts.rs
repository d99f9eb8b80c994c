//! What the state machine cannot know by itself: the time, and which agents are still there.

use std::cell::RefCell;
use std::env;

use crate::agents::{self, AGENTS};
use crate::base::environment::now_ms;
use crate::model::turn::{Facts, Turn};

/// How `fp run` and fp's plugins tell the commands of a turn which session they belong to.
pub const SESSION_VARIABLE: &str = "FP_SESSION_ID";

thread_local! {
    static ACTING_FOR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Makes this thread a part of `session`'s turn, as if the environment named it. For a server,
/// whose environment is older than the turn.
pub fn act_for(session: Option<String>) {
    ACTING_FOR.set(session);
}

pub(super) fn facts() -> Facts {
    let sessions = AGENTS.iter().filter_map(|agent| agent.launching_session());
    let launched_by = sessions
        .chain(env::var(SESSION_VARIABLE))
        .chain(ACTING_FOR.with_borrow(Clone::clone))
        .collect();
    Facts { now_ms: now_ms(), launched_by, has_left, has_exited }
}

fn has_left(turn: &Turn) -> bool {
    agents::find(&turn.speedster).is_some_and(|agent| agent.has_left(turn))
}

#[cfg(unix)]
fn has_exited(pid: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
fn has_exited(_pid: u32) -> bool {
    false
}
