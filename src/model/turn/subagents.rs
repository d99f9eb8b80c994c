//! The subagents of a session, for the agents that do not say whose they are.

use serde::{Deserialize, Serialize};

use super::event::Event;

const MOST_REMEMBERED: usize = 32;
/// A prompt that comes later than this after a launch is the person's, who has cancelled it.
const LAUNCH_MS: i64 = 30_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subagents {
    /// Their own sessions or, for those without one, the ids of their prompts.
    names: Vec<String>,
    /// When each was launched whose prompt is still to come.
    launched_ms: Vec<i64>,
}

impl Subagents {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    pub fn add(&mut self, name: &str) {
        if !self.has(name) {
            self.names.push(name.to_owned());
            self.names.drain(..self.names.len().saturating_sub(MOST_REMEMBERED));
        }
    }

    pub fn launch(&mut self, now_ms: i64) {
        self.forget_cancelled(now_ms);
        self.launched_ms.push(now_ms);
    }

    /// Whether `start` is the prompt of one that was launched, or a second report of that.
    pub fn claim(&mut self, start: &Event, now_ms: i64) -> bool {
        self.forget_cancelled(now_ms);
        if start.turn_id.as_ref().is_some_and(|id| self.has(id)) {
            return true;
        }
        let is_awaited = self.launched_ms.pop().is_some();
        start.turn_id.iter().filter(|_| is_awaited).for_each(|id| self.add(id));
        is_awaited
    }

    /// Those that may run on into the session's next turn.
    pub fn surviving(self) -> Self {
        Self { launched_ms: Vec::new(), ..self }
    }

    fn forget_cancelled(&mut self, now_ms: i64) {
        self.launched_ms.retain(|launched| (0..LAUNCH_MS).contains(&(now_ms - launched)));
    }
}
