//! What a path is at one moment, and how it differs between two.

use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use super::hash::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Link,
    Folder,
}

/// A file, a symlink or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    /// Of the bytes, the link's target or the folder's tree.
    pub hash: Hash,
    /// Permission bits; 0 for a link.
    pub mode: u32,
}

impl Node {
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_executable(&self) -> bool {
        self.kind == Kind::File && self.mode & 0o100 != 0
    }

    /// Equal in itself: what a folder holds is not compared.
    pub fn same_as(&self, other: &Self) -> bool {
        (self.kind, self.mode) == (other.kind, other.mode)
            && (self.is_folder() || self.hash == other.hash)
    }

    pub fn git_kind(&self) -> gix::objs::tree::EntryKind {
        use gix::objs::tree::EntryKind;
        match self.kind {
            Kind::File if self.is_executable() => EntryKind::BlobExecutable,
            Kind::File => EntryKind::Blob,
            Kind::Link => EntryKind::Link,
            Kind::Folder => EntryKind::Tree,
        }
    }
}

/// Whether two optional nodes are [`Node::same_as`] each other.
pub fn same(a: Option<Node>, b: Option<Node>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.same_as(&b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// The node if it is a file or a link: something with bytes.
pub fn leaf(node: Option<Node>) -> Option<Node> {
    node.filter(|node| !node.is_folder())
}

/// The node if it is a folder.
pub fn folder(node: Option<Node>) -> Option<Node> {
    node.filter(Node::is_folder)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Change {
    /// `A`, `M` or `D`.
    pub fn status(&self) -> char {
        match (self.before, self.after) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ => 'M',
        }
    }

    /// The kind of what is there afterwards or, for a deletion, of what was.
    pub fn kind(&self) -> Kind {
        self.after.or(self.before).map_or(Kind::File, |node| node.kind)
    }

    pub fn reversed(self) -> Self {
        Self { path: self.path, before: self.after, after: self.before }
    }

    /// The change as git would see it, for which folders do not exist.
    pub fn of_files(&self) -> Option<Self> {
        let (before, after) = (leaf(self.before), leaf(self.after));
        (before != after).then(|| Self { path: self.path.clone(), before, after })
    }

    /// Whether a list of changes should show it. A folder that comes or goes with its files
    /// needs no line of its own.
    pub fn is_worth_listing(&self) -> bool {
        match (self.before, self.after) {
            (Some(node), None) | (None, Some(node)) => {
                !node.is_folder() || node.hash == Hash::empty_tree()
            }
            _ => true,
        }
    }
}

/// Why a path that exists is not covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uncovered {
    Reserved,
    Worktree,
    Safe,
    Ignored,
    TooLarge,
    /// With it, the project would be past its limits.
    Excess,
    Unreadable,
    /// Reading it was allowed, and failed.
    Faulty,
    Special,
    NotUtf8,
}

impl Uncovered {
    pub fn of_error(error: &std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::FileTooLarge => Self::TooLarge,
            ErrorKind::InvalidData => Self::NotUtf8,
            // The last two mean that it is no longer a file, or lies too deep.
            ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::InvalidFilename => {
                Self::Unreadable
            }
            _ => Self::Faulty,
        }
    }

    /// Whether the rules cover it but the store cannot hold it.
    pub fn cannot_be_held(self) -> bool {
        matches!(
            self,
            Self::TooLarge
                | Self::Excess
                | Self::Unreadable
                | Self::Faulty
                | Self::Special
                | Self::NotUtf8
        )
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Reserved => "belongs to git, jj or fp",
            Self::Worktree => "a linked git worktree",
            Self::Safe => "in the safe zone",
            Self::Ignored => "ignored",
            Self::TooLarge => "larger than 50 MiB",
            Self::Excess => "more than the project's size limit leaves room for",
            Self::Unreadable => "not readable",
            Self::Faulty => "reading it failed",
            Self::Special => "not a regular file",
            Self::NotUtf8 => "its name or link target is not UTF-8",
        }
    }
}
