//! The mid-turn guard of the commands that restore files.

use anyhow::Result;

use crate::app::account::MID_TURN_QUESTION;
use crate::engine::{Project, Writer};
use crate::terminal;
use crate::turns::{self, OpenTurn};

const HINT: &str = "Stop it or wait for it, or add `--force` to go ahead anyway.";

/// Keeps the files from changing under a speedster, unless the person insists.
pub struct Guard {
    /// The turns that they were asked about; `None` with `--force`.
    overruled: Option<Vec<OpenTurn>>,
}

impl Guard {
    /// Asks about any turn that is under way. `None` means that the person backed off.
    pub fn ask(project: &Project, force: bool) -> Result<Option<Self>> {
        if force {
            return Ok(Some(Self { overruled: None }));
        }
        let open = turns::in_the_way(project);
        if !terminal::is_interactive() {
            turns::require_clear_way(project, &[], HINT)?;
        }
        open.iter().for_each(|turn| terminal::warn(&format!("{}.", turn.describe())));
        if !open.is_empty() && !terminal::confirm(MID_TURN_QUESTION, "--force")? {
            terminal::say("Nothing was changed.");
            return Ok(None);
        }
        Ok(Some(Self { overruled: Some(open) }))
    }

    /// Seals the overruled turns as far as they got. Fails if another has begun since the question.
    pub fn pass(&self, writer: &mut Writer) -> Result<()> {
        if let Some(overruled) = &self.overruled {
            turns::require_clear_way(writer.project(), overruled, HINT)?;
        }
        turns::close_others(writer)
    }
}
