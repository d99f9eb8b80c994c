//! The turns that changed one file, through its renames.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::files::{ChangedFiles, FileSides, Subject};
use super::history::LoadedHistory;
use crate::model::diff::Comparison;
use crate::model::files::PathFilter;

/// Those of `anchors`, which are newest first, that changed `path`, each with that change. It is
/// `None` for a folder, and where the anchor cannot be read and so may have changed it.
pub fn of(
    history: &Arc<LoadedHistory>,
    anchors: Vec<usize>,
    path: &str,
) -> impl Iterator<Item = (usize, Option<FileSides>)> {
    history.reader.differ().load_index();
    // Where the file had another name, by the anchor that is looked at next on that path.
    let mut names: HashMap<usize, String> = HashMap::new();
    anchors.into_iter().filter_map(move |index| {
        let name = names.remove(&index);
        let filter = PathFilter::new([name.as_deref().unwrap_or(path).to_owned()]);
        let changes = history.reader.history.changes_at(index, &filter);
        let found = (!changes.is_ok_and(|changes| changes.is_empty()))
            .then(|| change_in(history, index, filter).ok().flatten());
        let renamed = found.as_ref().and_then(|change| change.as_ref()?.old_path.clone());
        names.extend(history.timelines.parent(index).zip(renamed.or(name)));
        found.map(|change| (index, change))
    })
}

fn change_in(
    history: &Arc<LoadedHistory>,
    index: usize,
    filter: PathFilter,
) -> Result<Option<FileSides>> {
    let path = filter.paths().first().cloned().unwrap_or_default();
    let subject = Subject::Compared(Comparison::Turn(history.reader.history.id_at(index)));
    let among = |filter| {
        let files = ChangedFiles::load(history.clone(), subject.clone(), filter)?;
        files.place_of(&path).map(|place| files.sides_at(place, false)).transpose()
    };
    match among(filter)? {
        // Only the whole turn shows where it came from.
        Some(change) if change.status == 'A' && history.timelines.parent(index).is_some() => {
            among(PathFilter::default())
        }
        change => Ok(change),
    }
}
