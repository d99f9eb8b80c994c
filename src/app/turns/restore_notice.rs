//! Telling a model which of its files were restored.

use crate::base::text::{count, inert};
use crate::model::anchors::History;
use crate::model::files::PathFilter;
use crate::model::turn::Turn;

const MOST_FILES_TOLD: usize = 20;

/// What the model of a session should hear about restores since its `last` turn.
pub fn restored_since(history: &History, last: &Turn) -> Option<String> {
    if last.restored.is_empty() {
        return None;
    }
    let filter = PathFilter::new(last.restored.iter().cloned());
    let changes = last.left_at.zip(history.current());
    let changes = changes.and_then(|(then, now)| history.changes_between(then, now, &filter).ok());
    let files: Vec<String> = match changes {
        Some(changes) => (changes.iter().filter(|change| change.is_worth_listing()))
            .map(|change| {
                let fate = match change.status() {
                    'A' => "added",
                    'D' => "deleted",
                    _ => "changed",
                };
                format!("{} ({fate})", inert(&change.path))
            })
            .collect(),
        None => last
            .restored
            .iter()
            .map(|path| inert(if path.is_empty() { "any file" } else { path }).into_owned())
            .collect(),
    };
    let more = match files.len().saturating_sub(MOST_FILES_TOLD) {
        0 => String::new(),
        more => format!(", and {}", count(more, "more file")),
    };
    (!files.is_empty()).then(|| format!(
        "Since your last turn the user has restored files with fp (a timetravel or revert). These are no longer as you left them, so read them again before relying on them: {}{more}.",
        files[..files.len().min(MOST_FILES_TOLD)].join(", ")
    ))
}
