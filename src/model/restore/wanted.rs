//! What a goal asks of the files, before any guard has had its say.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::loans::Nodes;
use crate::model::anchors::{AnchorId, History};
use crate::model::files::{
    Change, Difference, Hash, Kind, Node, PathFilter, Seen, Snapshot, TreeMeta, differences,
    folder, path,
};
use crate::model::scan::Scan;

#[derive(Default)]
pub struct Wanted {
    /// `held` is what each path should become.
    pub differences: Vec<Difference>,
    /// The meta file of the state to go back to.
    pub meta: TreeMeta,
    /// That state's `.gitignore` files, by folder, where they are not as on disk.
    pub gitignores: Vec<(String, Option<Node>)>,
    pub conflicts: Vec<String>,
    /// Files that move, from and to. None may leave unless it arrives.
    pub renames: Vec<[String; 2]>,
    /// As in the plan.
    pub brought: Vec<Change>,
    pub mixed: Vec<AnchorId>,
}

impl Wanted {
    /// With `pinned` on top of what the goal asks, and the folders that this needs.
    pub fn with(mut self, pinned: &Nodes, scan: &Scan) -> Self {
        if pinned.is_empty() {
            return self;
        }
        let mut nodes: BTreeMap<_, _> =
            self.differences.into_iter().map(|found| (found.path, found.held)).collect();
        nodes.extend(pinned.clone());
        // A copy that the target only saved is not wanted where a loan leaves it no folder.
        let is_no_folder =
            |path: &str| pinned.get(path).is_some_and(|node| folder(*node).is_none());
        for (path, node) in nodes.iter_mut().filter(|(path, _)| !pinned.contains_key(*path)) {
            node.take_if(|_| path::ancestors(path).any(is_no_folder) && self.meta.only_saved(path));
        }
        let usual =
            Node { kind: Kind::Folder, hash: Hash::empty_tree(), mode: self.meta.usual.folder };
        for above in pinned
            .iter()
            .filter(|(_, node)| node.is_some())
            .flat_map(|(path, _)| path::ancestors(path))
        {
            let seen = scan.seen(above);
            if nodes.get(above).map_or(seen == Seen::Absent, Option::is_none) {
                nodes.insert(above.to_owned(), folder(seen.node()).or(Some(usual)));
            }
        }
        let difference = |(path, held): (String, Option<Node>)| Difference {
            seen: scan.seen(&path),
            path,
            held,
        };
        self.differences = nodes.into_iter().map(difference).collect();
        self
    }

    /// The files that `filter` selects as `target` has them.
    pub fn as_in(target: Snapshot<'_>, filter: &PathFilter, scan: &Scan) -> Result<Self> {
        let mut found = differences(&target, scan, &PathFilter::default())?;
        let gitignores = gitignores(found.iter().map(|found| (&found.path, found.held)));
        if !filter.is_everything() {
            let nodes =
                found.iter().filter(|found| found.held.is_some() && filter.matches(&found.path));
            let needed: HashSet<_> =
                nodes.flat_map(|found| path::ancestors(&found.path)).map(str::to_owned).collect();
            found.retain(|found| {
                filter.matches(&found.path)
                    || needed.contains(&found.path) && folder(found.seen.node()).is_none()
            });
        }
        Ok(Self { differences: found, meta: target.meta, gitignores, ..Self::default() })
    }

    /// The bytes of these `.gitignore` files, by folder.
    pub fn texts(
        &self,
        gitignores: &[(String, Option<Node>)],
        history: &History,
    ) -> HashMap<String, Vec<u8>> {
        let text = |node: Node| history.bytes(node.hash).ok();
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

pub fn gitignores<'a>(
    nodes: impl Iterator<Item = (&'a String, Option<Node>)>,
) -> Vec<(String, Option<Node>)> {
    let parts = nodes.map(|(path, node)| (path::split(path), node));
    parts
        .filter(|((_, name), _)| *name == ".gitignore")
        .map(|((folder, _), node)| (folder.to_owned(), node))
        .collect()
}
