//! What a git tree cannot say about a project. It lives in each anchor's tree as `.fp/meta`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::node::{Kind, Node};
use super::path;

pub const META_PATH: &str = ".fp/meta";

/// The modes that need no mention. The first anchor chooses them and the rest inherit them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsualModes {
    pub file: u32,
    pub executable: u32,
    pub folder: u32,
}

impl Default for UsualModes {
    fn default() -> Self {
        Self { file: 0o644, executable: 0o755, folder: 0o755 }
    }
}

impl UsualModes {
    /// The modes that go with files of mode `file`, as one umask would give them.
    pub fn around(file: u32) -> Self {
        let searchable = file | 0o100 | (file & 0o044) >> 2;
        Self { file, executable: searchable, folder: searchable }
    }

    pub fn of(self, kind: Kind, executable: bool) -> u32 {
        match kind {
            Kind::File if executable => self.executable,
            Kind::File => self.file,
            Kind::Link => 0,
            Kind::Folder => self.folder,
        }
    }

    pub fn is_usual(self, node: Node) -> bool {
        node.mode == self.of(node.kind, node.is_executable())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TreeMeta {
    pub usual: UsualModes,
    /// The paths whose mode is another.
    pub modes: BTreeMap<String, u32>,
    /// The folders with no file anywhere below them.
    pub empty: BTreeSet<String>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// Where the tree is not what was on disk, and where the disk was not the project's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    /// Paths that were on disk but not covered. That the tree lacks one is no deletion; if the
    /// tree has one, it is `outdated` or was saved from a timetravel.
    pub uncovered: BTreeSet<String>,
    /// Those of them that could not be held, for which the tree has an earlier version.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub outdated: BTreeSet<String>,
    /// Paths in an uncovered folder that the parent holds, and that really were deleted.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub deleted: BTreeSet<String>,
    /// The folders that were there only for the uncovered things in them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shelters: BTreeSet<String>,
    /// The text of each `.fp/safe` that applied, by its folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub safe: BTreeMap<String, String>,
    /// `None` in an anchor of format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mounts: Option<Mounts>,
}

impl TreeMeta {
    pub fn was_uncovered(&self, path: &str) -> bool {
        path::ancestors(path).chain([path]).any(|path| self.gaps.uncovered.contains(path))
            && !self.gaps.deleted.contains(path)
    }

    /// Whether a version that the tree has of `path` was only saved from a restore.
    pub fn only_saved(&self, path: &str) -> bool {
        let mut lineage = path::ancestors(path).chain([path]);
        self.was_uncovered(path) && !lineage.any(|path| self.gaps.outdated.contains(path))
    }

    /// The names of the empty folders directly in `folder`.
    pub fn empty_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let from_here = self.empty.range(path::join(folder, "")..);
        from_here
            .map_while(move |path| path::below(path, folder))
            .filter(|rest| !rest.contains('/'))
    }

    /// The folders in which the two differ although their trees may be equal.
    pub fn folders_that_differ<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let modes = self.modes.keys().chain(other.modes.keys());
        let modes = modes.filter(|path| self.modes.get(*path) != other.modes.get(*path));
        modes
            .chain(self.empty.symmetric_difference(&other.empty))
            .flat_map(|path| path::ancestors(path))
            .collect()
    }
}

/// For each covered folder on which something is mounted, a name for what that is.
pub type Mounts = BTreeMap<String, String>;
