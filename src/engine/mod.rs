//! The engine: everything that reads or writes a store or a project's files. It never prints,
//! and it is the only place that names jj-lib.
//!
//! Find a [`Project`]; [`Project::read`] gives a [`Reader`] and [`Project::write`] a [`Writer`].

mod anchor;
mod bisect;
mod blame;
mod compare;
mod coverage;
mod damaged_state;
mod diff;
mod disk;
mod export;
mod fail_point;
mod forget;
mod gather;
mod git;
mod history;
mod inventory;
mod ledger;
mod meta;
mod migration;
mod mounts;
mod needed;
mod node;
mod path;
mod pending;
mod project;
mod reader;
mod renames;
mod resolve;
mod restore;
mod revert;
mod rewrite;
mod seal;
mod size_notice;
mod snapshot;
mod stat;
mod store;
mod stored_secrets;
mod survey;
mod tree;
mod unsealed;
mod upkeep;
mod verify;
mod workers;
mod writer;

pub use self::anchor::{Anchor, AnchorId, HUMAN, Label, Phase};
pub use self::bisect::{BisectRunning, Excursion};
pub use self::blame::BlamedLine;
pub use self::diff::{Comparison, Diff, FileChange};
pub use self::forget::{Forget, Forgotten};
pub use self::git::{GitHead, global_excludes_file};
pub use self::node::{Change, Hash, Kind, Node, Uncovered};
pub use self::path::PathFilter;
pub use self::pending::{Pending, Target};
pub use self::project::{NotAProject, Progress, Project};
pub use self::reader::{Reader, Workspace};
pub use self::restore::{Goal, LeftAlone, Outcome, Plan};
pub use self::revert::Revert;
pub use self::store::{Damaged, SideFile, own_files};
pub use self::survey::{Limits, Outside, TooBig};
pub use self::upkeep::Upkeep;
pub use self::verify::{Damage, Verified};
pub use self::workers::on_workers;
pub use self::writer::{WriteOptions, Writer};
