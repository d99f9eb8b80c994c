//! What a goal asks of the files, before any guard has had its say.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::Goal;
use super::loans::Nodes;
use crate::engine::anchor::AnchorId;
use crate::engine::compare::{Difference, Seen, differences};
use crate::engine::meta::Meta;
use crate::engine::node::{Hash, Kind, Node, folder};
use crate::engine::path::{self, PathFilter};
use crate::engine::reader::Reader;
use crate::engine::survey::Survey;
use crate::problem::problem;

#[derive(Default)]
pub struct Wish {
    /// `held` is what each path should become.
    pub differences: Vec<Difference>,
    /// The meta file of the state to go back to.
    pub meta: Meta,
    /// That state's `.gitignore` files, by folder, where they are not as on disk.
    pub gitignores: Vec<(String, Option<Node>)>,
    /// Bytes that a merge made, which are not in the store yet.
    pub merged: HashMap<Hash, Vec<u8>>,
    pub conflicts: Vec<String>,
}

impl Wish {
    /// With `pinned` on top of what the goal asks, and the folders that this needs.
    pub(super) fn with(mut self, pinned: &Nodes, survey: &Survey) -> Self {
        if pinned.is_empty() {
            return self;
        }
        let mut wanted: BTreeMap<_, _> =
            self.differences.into_iter().map(|found| (found.path, found.held)).collect();
        wanted.extend(pinned.clone());
        let usual =
            Node { kind: Kind::Folder, hash: Hash::empty_tree(), mode: self.meta.usual.folder };
        for above in pinned
            .iter()
            .filter(|(_, node)| node.is_some())
            .flat_map(|(path, _)| path::ancestors(path))
        {
            let seen = survey.seen(above);
            if wanted.get(above).map_or(seen == Seen::Absent, Option::is_none) {
                wanted.insert(above.to_owned(), folder(seen.node()).or(Some(usual)));
            }
        }
        let difference = |(path, held): (String, Option<Node>)| Difference {
            seen: survey.seen(&path),
            path,
            held,
        };
        self.differences = wanted.into_iter().map(difference).collect();
        self
    }
}

pub fn gitignores<'a>(
    wanted: impl Iterator<Item = (&'a String, Option<Node>)>,
) -> Vec<(String, Option<Node>)> {
    let parts = wanted.map(|(path, node)| (path::split(path), node));
    parts
        .filter(|((_, name), _)| *name == ".gitignore")
        .map(|((folder, _), node)| (folder.to_owned(), node))
        .collect()
}

impl Reader {
    pub(super) fn wish(&self, goal: &Goal, survey: &Survey) -> Result<Wish> {
        match goal {
            Goal::Travel(id) => self.wish_for(*id, &PathFilter::default(), survey),
            Goal::Paths(id, filter) => self.wish_for(*id, filter, survey),
            Goal::Revert(revert) => self.wish_to_revert(revert, survey),
        }
    }

    fn wish_for(&self, id: AnchorId, filter: &PathFilter, survey: &Survey) -> Result<Wish> {
        let target = self.snapshot(id)?;
        let mut found = differences(&target, survey, &PathFilter::default())?;
        for path in filter.named() {
            if target.get(path)?.is_none() && survey.seen(path) == Seen::Absent {
                let paths = self.project.as_arguments(&PathFilter::new([path.clone()]));
                let hint = format!("Run `fp log {paths}` to find the anchors that had it.");
                return Err(problem(format!("Neither {id} nor the project has {path}"), hint));
            }
        }
        let gitignores = gitignores(found.iter().map(|found| (&found.path, found.held)));
        if !filter.is_everything() {
            let wanted =
                found.iter().filter(|found| found.held.is_some() && filter.matches(&found.path));
            let needed: HashSet<_> =
                wanted.flat_map(|found| path::ancestors(&found.path)).map(str::to_owned).collect();
            found.retain(|found| {
                filter.matches(&found.path)
                    || needed.contains(&found.path) && folder(found.seen.node()).is_none()
            });
        }
        Ok(Wish { differences: found, meta: target.meta, gitignores, ..Wish::default() })
    }

    /// The bytes of these `.gitignore` files, by folder.
    pub(super) fn texts(
        &self,
        gitignores: &[(String, Option<Node>)],
        wish: &Wish,
    ) -> HashMap<String, Vec<u8>> {
        let text = |node: Node| {
            wish.merged.get(&node.hash).cloned().or_else(|| self.bytes(node.hash).ok())
        };
        let read = |(folder, node): &(String, Option<Node>)| {
            // A damaged one will not be restored, so the file on disk stays in force.
            Some((
                folder.clone(),
                node.filter(|node| node.kind == Kind::File).map_or(Some(Vec::new()), text)?,
            ))
        };
        gitignores.iter().filter_map(read).collect()
    }
}
