//! Which version of a rescue copy to bring back. A `size` is the file's today; `None` if it is gone.

use super::index::{End, Entry, Index, Version};
use crate::model::files::PathFilter;

#[derive(Clone, Copy)]
pub enum Choice {
    /// The one that was there at this look.
    Look(u64),
    /// The one that was there when the anchor of this order was sealed.
    Anchor(u64),
}

impl Entry {
    /// The version that is still destroyed, also if no look has seen that yet.
    pub fn destroyed(&self, size: Option<u64>) -> Option<&Version> {
        let is_lost = |it: &&Version| {
            it.end.as_ref().is_none_or(|end| end.harm.is_some()) && it.harm_at(size).is_some()
        };
        self.versions.iter().rev().find(is_lost)
    }

    /// The same, unless the person has cut it short: what is there then is their work.
    pub fn safe_to_bring_back(&self, size: Option<u64>) -> Option<&Version> {
        self.destroyed(size).filter(|it| it.was_destroyed_by_a_turn() || size.is_none())
    }

    /// The one from before the last turn that changed it or, if that is later, from before it was
    /// destroyed.
    pub fn usual(&self, size: Option<u64>) -> Option<&Version> {
        let counts = |end: &End| end.turn().is_some() || end.harm.is_some();
        self.versions.iter().rfind(|it| {
            size.is_none() || it.end.as_ref().map_or(it.harm_at(size).is_some(), counts)
        })
    }

    pub fn at(&self, choice: Choice) -> Option<&Version> {
        self.versions.iter().find(|version| {
            let end = version.end.as_ref().map(|end| &end.moment);
            match choice {
                Choice::Look(look) => version.look <= look && end.is_none_or(|end| look < end.look),
                Choice::Anchor(order) => {
                    version.order <= order + 1 && end.is_none_or(|end| order < end.order)
                }
            }
        })
    }
}

impl Index {
    /// For one typed path: the versions that its last change ended, and whatever else in it is
    /// still destroyed.
    pub fn before_last_change<'a>(
        &'a self,
        filter: &'a PathFilter,
        size_of: impl Fn(&str) -> Option<u64>,
    ) -> (Vec<&'a Version>, Vec<&'a Version>) {
        let look_of =
            |version: &Version| version.end.as_ref().map_or(u64::MAX, |end| end.moment.look);
        let each = self.matching(filter).filter_map(|(path, entry)| {
            let size = size_of(path);
            Some((entry.usual(size)?, entry.safe_to_bring_back(size)))
        });
        let each: Vec<_> = each.collect();
        let last = each.iter().map(|(version, _)| look_of(version)).max();
        let (latest, others): (Vec<_>, Vec<_>) =
            each.into_iter().partition(|(it, _)| Some(look_of(it)) == last);
        (
            latest.into_iter().map(|(it, _)| it).collect(),
            others.into_iter().filter_map(|(_, it)| it).collect(),
        )
    }
}
