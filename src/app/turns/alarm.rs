//! Telling the user that a turn has destroyed a file which no anchor holds.

use crate::app::recover::Losses;
use crate::engine::Project;
use crate::engine::rescue::Loss;
use crate::model::turn::Turn;

const MOST_WITHOUT_COPY: usize = 3;

pub(super) fn alarms(project: &Project, turn: &Turn, losses: Vec<Loss>) -> Vec<String> {
    let saved = losses.iter().filter(|loss| loss.left_out.is_none());
    let saved = Losses::of(project, saved.map(|loss| (loss.path.as_str(), loss.harm)));
    let saved = saved.map(|it| {
        format!(
            "{}'s turn {}. To get {} back: {}",
            turn.speedster, it.words, it.pronoun, it.command
        )
    });
    let unsaved = losses.iter().filter_map(|loss| {
        let (path, why) = (&loss.path, loss.left_out?.reason());
        Some(format!(
            "{}'s turn deleted {path}, of which fp has no full copy ({why}).",
            turn.speedster
        ))
    });
    saved.into_iter().chain(unsaved.take(MOST_WITHOUT_COPY)).collect()
}
