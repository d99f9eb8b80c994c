//! What a look has found destroyed.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::copy::size_on_disk;
use crate::engine::fs::disk;
use crate::model::files::path;
use crate::model::rescue::{End, Harm, Index, LeftOut, Moment, Worth};

/// Of the files without a copy, this many are checked.
const MOST_CHECKED: usize = 64;

pub struct Loss {
    pub path: String,
    pub harm: Harm,
    /// Why there is no copy of it as it was, if there is none.
    pub left_out: Option<LeftOut>,
}

/// Also corrects `index` for what only the whole look can tell.
pub fn note_losses(root: &Path, before: &Index, index: &mut Index, moment: &Moment) -> Vec<Loss> {
    let mut losses = without_copy(root, before, index);
    // The last copy that such a file did get is all that is left of it.
    let is_lost = |file: &str| losses.iter().any(|loss| path::is_within(file, &loss.path));
    for (file, entry) in index.entries.iter_mut().filter(|(file, _)| is_lost(file)) {
        let last = entry.versions.iter_mut().rfind(|version| version.look < moment.look);
        if let Some(last) = last.filter(|last| last.end.is_some() && last.harm().is_none())
            && let Some(harm) = last.harm_at(size_on_disk(root, file))
        {
            last.end = Some(End { moment: moment.clone(), harm: Some(harm) });
        }
    }

    let new = index
        .entries
        .values()
        .filter_map(|entry| entry.present())
        .filter(|it| it.look == moment.look);
    let arrived: HashSet<_> = new.map(|version| version.files[0].node.hash).collect();
    let journals: HashSet<_> =
        index.entries.keys().filter(|it| index.is_lone_journal(it)).cloned().collect();
    for (path, entry) in &mut index.entries {
        for version in &mut entry.versions {
            let Some(end) = version.end.as_mut().filter(|end| end.moment.look == moment.look)
            else {
                continue;
            };
            let is_renamed = arrived.contains(&version.files[0].node.hash);
            end.harm
                .take_if(|harm| *harm == Harm::Deleted && is_renamed || journals.contains(path));
            let harm = end.harm.filter(|_| entry.worth != Worth::Log);
            losses.extend(harm.map(|harm| Loss { path: path.clone(), harm, left_out: None }));
        }
    }
    losses
}

/// The names in a folder and below it, as far as `most`.
fn count_below(folder: &Path, most: u64) -> u64 {
    let mut count = 0;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        count +=
            1 + if is_folder { count_below(&entry.path(), most.saturating_sub(count)) } else { 0 };
        if count >= most {
            break;
        }
    }
    count
}

fn without_copy(root: &Path, before: &Index, index: &Index) -> Vec<Loss> {
    let loss = |(path, &(why, size)): (&String, &(LeftOut, u64))| {
        let now = match why {
            LeftOut::Crowded if index.left_out.contains_key(path) => return None,
            LeftOut::Crowded => {
                disk::look(&root.join(path)).ok()?.map(|_| count_below(&root.join(path), size))
            }
            _ => size_on_disk(root, path),
        };
        Harm::between(size, now).map(|harm| Loss { path: path.clone(), harm, left_out: Some(why) })
    };
    before
        .left_out
        .iter()
        .filter(|(_, (_, size))| *size > 0)
        .take(MOST_CHECKED)
        .filter_map(loss)
        .collect()
}
