//! Pairing deleted files with added ones.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;

use super::comparison::FileChange;
use crate::base::quick_hash::quick_hash;
use crate::model::files::{Change, Hash, Kind, Node, path};

/// As in git, half of the bytes must be shared.
const LEAST_SIMILARITY: u8 = 50;
/// Past this many pairs, only identical files are matched.
const MOST_PAIRS: usize = 250_000;

/// Reads a changed file; the flag is true for the side after the change.
pub type Load<'a> = dyn Fn(&str, Node, bool) -> Result<Vec<u8>> + Sync + 'a;

/// The changes to files among `changes`, sorted by path, with renames joined.
pub fn detect(changes: &[Change], load: &Load<'_>) -> Vec<FileChange> {
    let plain =
        |Change { path, before, after }| FileChange { path, before, after, renamed_from: None };
    let mut files: Vec<_> = changes.iter().filter_map(Change::of_files).map(plain).collect();
    let mut pairs = identical(&files);
    pairs.extend(similar(&files, &pairs, load));
    for (deleted, added, similarity) in pairs {
        files[added].before = files[deleted].before.take();
        files[added].renamed_from = Some((files[deleted].path.clone(), similarity));
    }
    files.retain(|file| file.before.is_some() || file.after.is_some());
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// The index of a deleted file, of an added one, and how alike they are in percent.
type Pair = (usize, usize, u8);

fn lone(files: &[FileChange], added: bool) -> impl Iterator<Item = (usize, Node)> {
    files.iter().enumerate().filter_map(move |(index, file)| match (file.before, file.after) {
        (None, Some(node)) if added => Some((index, node)),
        (Some(node), None) if !added => Some((index, node)),
        _ => None,
    })
}

fn identical(files: &[FileChange]) -> Vec<Pair> {
    let empty = Hash::from(Hash::KIND.empty_blob());
    let mut deleted: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, node) in lone(files, false).filter(|(_, node)| node.hash != empty) {
        deleted.entry((node.hash, node.kind == Kind::Link)).or_default().push(index);
    }
    let name = |index: usize| path::split(&files[index].path).1;
    let pair = |(added, node): (usize, Node)| {
        let candidates = deleted
            .get_mut(&(node.hash, node.kind == Kind::Link))
            .filter(|found| !found.is_empty())?;
        let best =
            candidates.iter().position(|&candidate| name(candidate) == name(added)).unwrap_or(0);
        Some((candidates.remove(best), added, 100))
    };
    lone(files, true).filter_map(pair).collect()
}

/// How many bytes of a file each distinct line makes up.
struct Fingerprint {
    index: usize,
    size: usize,
    lines: HashMap<u64, usize>,
}

fn similar(files: &[FileChange], taken: &[Pair], load: &Load<'_>) -> Vec<Pair> {
    let mut is_taken = vec![false; files.len()];
    taken
        .iter()
        .for_each(|&(deleted, added, _)| (is_taken[deleted], is_taken[added]) = (true, true));
    let free = |added| {
        lone(files, added)
            .filter(|(index, node)| !is_taken[*index] && node.kind == Kind::File)
            .collect::<Vec<_>>()
    };
    let (deleted, added) = (free(false), free(true));
    if !(1..=MOST_PAIRS).contains(&(deleted.len() * added.len())) {
        return Vec::new();
    }
    let fingerprints = |side: Vec<(usize, Node)>, is_after| -> Vec<_> {
        let fingerprint = |(index, node): (usize, Node)| {
            let bytes =
                load(&files[index].path, node, is_after).ok().filter(|bytes| !bytes.is_empty())?;
            let mut lines = HashMap::new();
            bytes
                .split_inclusive(|byte| *byte == b'\n')
                .for_each(|line| *lines.entry(quick_hash(line)).or_default() += line.len());
            Some(Fingerprint { index, size: bytes.len(), lines })
        };
        side.into_par_iter().filter_map(fingerprint).collect()
    };
    let (deleted, added) = (fingerprints(deleted, false), fingerprints(added, true));
    let score = |old: &Fingerprint, new: &Fingerprint| {
        let larger = old.size.max(new.size);
        let shared = || {
            old.lines
                .iter()
                .filter_map(|(line, bytes)| Some(*new.lines.get(line)?.min(bytes)))
                .sum::<usize>()
        };
        let similarity = (old.size.min(new.size) * 2 >= larger)
            .then(|| (shared() * 100 / larger).min(99) as u8)?;
        (similarity >= LEAST_SIMILARITY).then_some((old.index, new.index, similarity))
    };
    let mut pairs: Vec<_> = deleted
        .par_iter()
        .flat_map_iter(|old| added.iter().filter_map(move |new| score(old, new)))
        .collect();
    pairs.sort_by_key(|&(deleted, added, similarity)| {
        (std::cmp::Reverse(similarity), deleted, added)
    });
    pairs.retain(|&(deleted, added, _)| {
        let is_free = !is_taken[deleted] && !is_taken[added];
        is_taken[deleted] |= is_free;
        is_taken[added] |= is_free;
        is_free
    });
    pairs
}
