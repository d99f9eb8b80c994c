//! What fp decides, as values in and values out. Nothing here touches the disk, the store or the clock.

mod anchor;
mod bisect;
mod compare;
pub mod coverage;
pub mod limits;
pub mod node;
pub mod patch;
pub mod path;
pub mod renames;
pub mod resolve;
pub mod restore;
mod scan;
mod snapshot;
mod timeline;
mod tree;
mod tree_meta;
pub mod turn;
mod unsealed;

pub use self::anchor::{Anchor, AnchorId, HUMAN, Label, Phase};
pub use self::bisect::{Search, TestResult};
pub use self::compare::{Comparable, Difference, Seen, differences};
pub use self::limits::{Limits, TooBig};
pub use self::node::{Change, Hash, Kind, Node, Uncovered, folder, leaf, same};
pub use self::patch::{Role, is_binary, line_operations, lines, quoted};
pub use self::path::PathFilter;
pub use self::scan::{Entry, Item, Scan, ScannedFile, ScannedFolder, UncoveredPath, Walked};
pub use self::snapshot::Snapshot;
pub use self::timeline::{Branch, GraphRow, Link, Timelines, gather, groups};
pub use self::tree::{read_tree, tree_bytes};
pub use self::tree_meta::{Gaps, UsualModes};
pub use self::unsealed::Unsealed;
