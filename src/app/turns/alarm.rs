//! Telling the user that a turn has destroyed a file which no anchor holds.

use crate::app::recover::Losses;
use crate::engine::Project;
use crate::engine::rescue::Loss;
use crate::model::rescue::Harm;
use crate::model::turn::Turn;

const MOST_WITHOUT_COPY: usize = 3;

/// Of a turn that `was_interrupted`, nobody knows when it ended.
pub(super) fn alarms(
    project: &Project,
    turn: &Turn,
    was_interrupted: bool,
    losses: Vec<Loss>,
) -> Vec<String> {
    let who = match was_interrupted {
        true => format!("{}'s interrupted turn, or someone since,", turn.speedster),
        false => format!("{}'s turn", turn.speedster),
    };
    let saved = losses.iter().filter(|loss| loss.left_out.is_none());
    let saved = Losses::of(project, saved.map(|loss| (loss.path.as_str(), loss.harm)));
    let saved =
        saved.map(|it| format!("{who} {}. To get {} back: {}", it.words, it.pronoun, it.command));
    let unsaved = losses.iter().filter_map(|Loss { path, harm, left_out }| {
        let what = if *harm == Harm::Cut {
            format!("cut {path} to under half")
        } else {
            format!("deleted {path}")
        };
        Some(format!(
            "{who} {what}, and fp has no copy of it as it was last ({}).",
            left_out.as_ref()?.reason()
        ))
    });
    unsaved.take(MOST_WITHOUT_COPY).chain(saved).collect()
}
