//! Reading every object of every anchor, and comparing the list of anchors with the store.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use crate::base::progress::Progress;
use crate::engine::history::unlisted;
use crate::engine::project::Project;
use crate::engine::spare::Spare;
use crate::engine::store::Objects;
use crate::model::ObjectSource;
use crate::model::anchors::{AnchorId, History, Record};
use crate::model::files::{Hash, Kind, path, read_tree};

/// An anchor that cannot be restored in full.
pub struct Damage {
    pub anchor: AnchorId,
    /// The files and folders that cannot be read; none if the whole anchor cannot.
    pub paths: Vec<String>,
}

#[derive(Default)]
pub struct Verified {
    /// The damaged anchors and steps, oldest first.
    pub damage: Vec<Damage>,
    /// The anchors that the store holds, and that the history has lost track of.
    pub unlisted: Vec<AnchorId>,
    /// The packs that cannot be opened or searched, so that nobody knows what they hold.
    pub packs: Vec<PathBuf>,
    /// How many objects that anchors need are missing from the spare.
    pub not_in_spare: usize,
}

pub fn verify(project: &Project, history: &History) -> Result<Verified> {
    let Some(dir) = project.store()? else { return Ok(Verified::default()) };
    let objects = Objects::at(&dir.git_dir());
    let mut known = HashMap::new();
    let damage = damage(history, &project.progress, &mut known);
    let listed: HashSet<_> = history.records.iter().map(|record| record.commit).collect();
    let unlisted = unlisted(&dir, &objects, history, |hash| {
        known.contains_key(&hash) || listed.contains(&hash)
    })?;
    // In format 1 they cannot be told from forgotten ones.
    let can_tell = !dir.needs_migration()?;
    let unlisted =
        unlisted.iter().filter(|it| it.is_stray && can_tell).map(|it| it.anchor.id).collect();
    let packs = objects.unsound_packs()?;
    let sound = known.iter().filter(|(_, damage)| damage.is_empty()).map(|(hash, _)| *hash);
    let spare = Spare::of(project).ok().flatten();
    let not_in_spare = spare.and_then(|spare| spare.lacks(sound.chain(listed)).ok()).unwrap_or(0);
    Ok(Verified { damage, unlisted, packs, not_in_spare })
}

fn damage(
    history: &History,
    progress: &Progress,
    known: &mut HashMap<Hash, Vec<String>>,
) -> Vec<Damage> {
    let records = &history.records;
    let check = |(index, record): (usize, &Record)| {
        progress("Verifying anchors", index as u64 + 1, records.len() as u64);
        let paths = history
            .read_anchor(index)
            .map_or(vec![String::new()], |anchor| damage_in(&*history.objects, anchor.tree, known));
        // The next command that writes drops it.
        let is_torn = history.unsynced.contains(&record.commit);
        let is_lost =
            paths.iter().any(|path| path.is_empty() || path.starts_with(".fp/") || path == ".fp");
        (!paths.is_empty() && !is_torn)
            .then(|| Damage { anchor: record.id, paths: if is_lost { Vec::new() } else { paths } })
    };
    records.iter().enumerate().filter_map(check).collect()
}

/// The unreadable paths in a tree, where "" is the tree itself. `known` spares objects a second reading.
fn damage_in(
    objects: &dyn ObjectSource,
    tree: Hash,
    known: &mut HashMap<Hash, Vec<String>>,
) -> Vec<String> {
    let Ok(entries) = read_tree(objects, tree) else { return vec![String::new()] };
    let unread = entries
        .par_iter()
        .filter(|(_, kind, _, hash)| *kind != Kind::Folder && !known.contains_key(hash));

    let read: Vec<_> = unread
        .map(|&(.., hash)| {
            (
                hash,
                objects
                    .read(ObjectKind::Blob, hash)
                    .err()
                    .map(|_| String::new())
                    .into_iter()
                    .collect(),
            )
        })
        .collect();
    known.extend(read);
    let mut damaged = Vec::new();
    for (name, _, _, hash) in entries {
        if !known.contains_key(&hash) {
            let inside = damage_in(objects, hash, known);
            known.insert(hash, inside);
        }
        damaged.extend(
            known[&hash].iter().map(|inner| {
                if inner.is_empty() { name.clone() } else { path::join(&name, inner) }
            }),
        );
    }
    damaged
}
