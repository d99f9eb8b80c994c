//! What the project's file system can express, and what follows where it cannot.

use serde::{Deserialize, Serialize};

use super::node::{Kind, Node};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub modes: bool,
    pub links: bool,
}

impl Abilities {
    pub const NATIVE: Self = Self { modes: cfg!(unix), links: cfg!(unix) };

    /// `seen` as it counts against what an anchor holds: where modes cannot be read, they have
    /// not changed.
    pub fn reconcile(self, seen: Node, held: Option<Node>, usual_mode: u32) -> Node {
        match held {
            _ if self.modes => seen,
            Some(held) if held.kind == seen.kind => Node { mode: held.mode, ..seen },
            _ => Node { mode: usual_mode, ..seen },
        }
    }

    /// Whether the absence of `held` says nothing, because it could not exist here.
    pub fn cannot_show(self, held: Node) -> bool {
        held.kind == Kind::Link && !self.links
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::files::hash::Hash;

    const WINDOWS: Abilities = Abilities { modes: false, links: false };

    fn node(kind: Kind, mode: u32) -> Node {
        Node { kind, mode, hash: Hash::empty_tree() }
    }

    #[test]
    fn modes_that_cannot_be_read_have_not_changed() {
        let (seen, held) = (node(Kind::File, 0o777), node(Kind::File, 0o600));
        assert_eq!(WINDOWS.reconcile(seen, Some(held), 0o644), held);
        assert_eq!(WINDOWS.reconcile(seen, None, 0o644).mode, 0o644);
        assert_eq!(Abilities { modes: true, links: true }.reconcile(seen, Some(held), 0o644), seen);
    }

    #[test]
    fn a_link_that_cannot_exist_is_not_deleted() {
        assert!(WINDOWS.cannot_show(node(Kind::Link, 0)));
        assert!(!WINDOWS.cannot_show(node(Kind::File, 0o644)));
    }
}
