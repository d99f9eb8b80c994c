//! Reading every object of every anchor.

use std::collections::HashMap;

use gix::objs::Kind as ObjectKind;
use rayon::prelude::*;

use super::anchor::AnchorId;
use super::history::read_commit;
use super::node::{Hash, Kind};
use super::path;
use super::reader::Reader;
use super::snapshot::read_tree;

/// An anchor that cannot be restored in full.
pub struct Damage {
    pub anchor: AnchorId,
    /// The files and folders that cannot be read; none if the whole anchor cannot.
    pub paths: Vec<String>,
}

impl Reader {
    /// The damaged anchors and steps, oldest first.
    pub fn verify(&self) -> Vec<Damage> {
        let mut known = HashMap::new();
        let records = &self.history.records;
        let check = |(index, record): (usize, &super::history::Record)| {
            (self.project.progress)("Verifying anchors", index as u64 + 1, records.len() as u64);
            let paths = read_commit(&self.objects, record.commit)
                .map_or(vec![String::new()], |(anchor, _)| self.damage_in(anchor.tree, &mut known));
            let is_lost = paths
                .iter()
                .any(|path| path.is_empty() || path.starts_with(".fp/") || path == ".fp");
            (!paths.is_empty()).then(|| Damage {
                anchor: record.id,
                paths: if is_lost { Vec::new() } else { paths },
            })
        };
        records.iter().enumerate().filter_map(check).collect()
    }

    /// The unreadable paths in a tree, where "" is the tree itself. `known` spares objects a second reading.
    fn damage_in(&self, tree: Hash, known: &mut HashMap<Hash, Vec<String>>) -> Vec<String> {
        let Ok(entries) = read_tree(&self.objects, tree) else { return vec![String::new()] };
        let unread = entries
            .par_iter()
            .filter(|(_, kind, _, hash)| *kind != Kind::Folder && !known.contains_key(hash));
        let objects = &self.objects;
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
                let inside = self.damage_in(hash, known);
                known.insert(hash, inside);
            }
            damaged.extend(known[&hash].iter().map(|inner| {
                if inner.is_empty() { name.clone() } else { path::join(&name, inner) }
            }));
        }
        damaged
    }
}
