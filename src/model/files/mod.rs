//! Paths, and what is at them in a tree.

mod abilities;
mod compare;
mod hash;
mod node;
pub mod path;
mod path_filter;
mod snapshot;
mod tree;
mod tree_meta;

pub use self::abilities::Abilities;
pub use self::compare::{Comparable, Difference, Seen, differences};
pub use self::hash::Hash;
pub use self::node::{Change, Kind, Node, Uncovered, folder, leaf, same};
pub use self::path::database_of;
pub use self::path_filter::{PathFilter, has_wildcard};
pub use self::snapshot::{Snapshot, folders_above};
pub use self::tree::{read_tree, tree_bytes};
pub use self::tree_meta::{Gaps, Mounts, TreeMeta, UsualModes};
