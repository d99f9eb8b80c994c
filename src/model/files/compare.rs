//! Comparing an anchor's files with another anchor's or with the project's. Folders whose trees
//! are equal are skipped, so the cost follows the size of the change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::hash::Hash;
use super::node::{Node, Uncovered, folder, same};
use super::path;
use super::path_filter::PathFilter;
use super::tree_meta::TreeMeta;

/// What is found at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    Absent,
    Covered(Node),
    /// A folder that exists only for the uncovered things in it, such as `logs/` with its
    /// `*.log` files. Its appearing is no change, and it cannot be removed.
    Shelter(Node),
    Uncovered(Uncovered),
}

impl Seen {
    pub fn node(self) -> Option<Node> {
        match self {
            Self::Covered(node) | Self::Shelter(node) => Some(node),
            Self::Absent | Self::Uncovered(_) => None,
        }
    }
}

/// A path where what an anchor holds is not what is seen.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: String,
    pub held: Option<Node>,
    pub seen: Seen,
}

/// Files that can be compared.
pub trait Comparable {
    fn meta(&self) -> &TreeMeta;
    fn root(&self) -> Hash;
    /// What the folder at `path`, whose tree is `tree`, holds.
    fn list(&self, path: &str, tree: Hash) -> Result<Vec<(String, Seen)>>;
}

/// The differences that `filter` selects, a folder before what it holds.
pub fn differences(
    held: &dyn Comparable,
    seen: &dyn Comparable,
    filter: &PathFilter,
) -> Result<Vec<Difference>> {
    let comparable = held.meta().usual == seen.meta().usual || held.root() == Hash::empty_tree();
    let differing = comparable.then(|| held.meta().folders_that_differ(seen.meta()));
    let mut walk = Walk { held, seen, filter, differing, found: Vec::new() };
    walk.folder("", Some(held.root()), Some(seen.root()), Seen::Absent)?;
    Ok(walk.found)
}

struct Walk<'a> {
    held: &'a dyn Comparable,
    seen: &'a dyn Comparable,
    filter: &'a PathFilter,
    /// The folders to enter even if their trees are equal; `None` for all.
    differing: Option<BTreeSet<&'a str>>,
    found: Vec<Difference>,
}

impl Walk<'_> {
    /// `unlisted` is what is seen of a name that the seen folder does not list.
    fn folder(
        &mut self,
        path: &str,
        held: Option<Hash>,
        seen: Option<Hash>,
        unlisted: Seen,
    ) -> Result<()> {
        let list = |side: &dyn Comparable, tree: Option<Hash>| {
            tree.map_or(Ok(Vec::new()), |tree| side.list(path, tree))
        };
        let mut pairs: BTreeMap<_, _> = list(self.held, held)?
            .into_iter()
            .map(|(name, held)| (name, (held.node(), unlisted)))
            .collect();
        for (name, seen) in list(self.seen, seen)? {
            pairs.entry(name).or_insert((None, unlisted)).1 = seen;
        }
        for (name, (held, seen)) in pairs {
            let trees = [folder(held), folder(seen.node())].map(|node| node.map(|node| node.hash));
            let differs = !same(held, seen.node());
            if !differs && trees == [None; 2] {
                continue;
            }
            let path = path::join(path, &name);
            if differs && self.filter.matches(&path) {
                self.found.push(Difference { path: path.clone(), held, seen });
            }
            let differs_inside = trees[0] != trees[1]
                || self.differing.as_ref().is_none_or(|folders| folders.contains(path.as_str()));
            if trees != [None; 2] && differs_inside && self.filter.reaches(&path) {
                let unlisted = if matches!(seen, Seen::Uncovered(_)) { seen } else { Seen::Absent };
                self.folder(&path, trees[0], trees[1], unlisted)?;
            }
        }
        Ok(())
    }
}
