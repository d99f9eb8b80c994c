//! Which files get a copy, and which earlier versions stay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::index::{Cause, Index, LeftOut, Version};
use super::worth::Worth;
use crate::model::files::path;

pub const MOST_FILE_BYTES: u64 = 100 << 20;
/// For the files as they are, and as much again for their earlier versions.
const MOST_BYTES: u64 = 256 << 20;
/// For the versions that were destroyed.
const MOST_PRECIOUS_BYTES: u64 = 1 << 30;
/// A log grows all the time, and each turn would pay for copying it.
const MOST_LOG_BYTES: u64 = 4 << 20;
const KEPT_TURNS: usize = 5;
const KEPT_EDITS: usize = 2;
const KEPT_MS: i64 = 30 * 24 * 60 * 60 * 1000;

/// Of files with their worth and the sizes of their parts, those that do not fit.
pub fn admit<'a>(mut files: Vec<(&'a str, Worth, Vec<u64>)>) -> BTreeMap<&'a str, LeftOut> {
    files.sort_by_key(|(_, worth, sizes)| (*worth, sizes.iter().sum::<u64>()));
    let mut room = MOST_BYTES;
    let refusal = |(path, worth, sizes): (&'a str, Worth, Vec<u64>)| {
        if sizes.iter().any(|size| *size > MOST_FILE_BYTES) {
            return Some((path, LeftOut::TooLarge));
        }
        if worth == Worth::Log && sizes[0] > MOST_LOG_BYTES {
            return Some((path, LeftOut::LargeLog));
        }
        let rest = room.checked_sub(sizes.iter().sum());
        room = rest.unwrap_or(room);
        rest.is_none().then_some((path, LeftOut::NoRoom))
    };
    files.into_iter().filter_map(refusal).collect()
}

/// Whether it may be all that is left of a file.
fn is_precious(version: &Version) -> bool {
    version.end.as_ref().is_some_and(|end| end.harm.is_some() || end.moment.cause == Cause::Recover)
}

impl Index {
    /// Gives the paths whose destroyed version had to go before its time.
    pub fn drop_old(&mut self, now_ms: i64) -> Vec<String> {
        for entry in self.entries.values_mut() {
            let (is_there, mut turns, mut edits) = (entry.present().is_some(), 0, 0);
            let stays = |version: &Version| {
                let Some(end) = &version.end else { return true };
                let (count, most) = match end.turn() {
                    Some(_) => (&mut turns, KEPT_TURNS),
                    None => (&mut edits, KEPT_EDITS),
                };
                *count += 1;
                let is_recent = now_ms - end.moment.unix_ms <= KEPT_MS;
                is_recent && is_precious(version) || *count <= most && (is_there || is_recent)
            };
            entry.versions.reverse();
            entry.versions.retain(stays);
            entry.versions.reverse();
        }
        self.tidy();
        self.fit_earlier_versions()
    }

    fn fit_earlier_versions(&mut self) -> Vec<String> {
        let mut earlier = Vec::new();
        for (path, entry) in &self.entries {
            for version in &entry.versions {
                let Some(end) = &version.end else { continue };
                let is_precious = is_precious(version) && entry.worth != Worth::Log;
                earlier.push(((entry.worth, Reverse(end.moment.look)), is_precious, path, version));
            }
        }
        earlier.sort_by_key(|(rank, ..)| *rank);
        let (mut rooms, mut dropped, mut missed) =
            ([MOST_BYTES, MOST_PRECIOUS_BYTES], HashSet::new(), Vec::new());
        for (_, is_precious, path, version) in earlier {
            let room = &mut rooms[usize::from(is_precious)];
            if let Some(rest) = room.checked_sub(version.bytes()) {
                *room = rest;
            } else {
                dropped.insert((path.clone(), version.look));
                missed.extend(is_precious.then(|| path.clone()));
            }
        }
        if !dropped.is_empty() {
            self.forget(|path, version| dropped.contains(&(path.to_owned(), version.look)));
        }
        missed
    }

    /// Drops versions, and says of which paths.
    pub fn forget(&mut self, goes: impl Fn(&str, &Version) -> bool) -> Vec<String> {
        let mut paths = Vec::new();
        for (path, entry) in &mut self.entries {
            if entry.versions.extract_if(.., |version| goes(path, version)).count() > 0 {
                paths.push(path.clone());
            }
        }
        self.tidy();
        paths
    }

    fn tidy(&mut self) {
        self.entries.retain(|_, entry| !entry.versions.is_empty());
        let above: HashSet<_> = self.entries.keys().flat_map(|it| path::ancestors(it)).collect();
        self.folders.retain(|folder, _| above.contains(folder.as_str()));
    }
}
