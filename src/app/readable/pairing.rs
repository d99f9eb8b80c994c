//! Which added line is the new form of which removed line.

use std::cmp::Ordering;
use std::ops::Range;

use super::characters::essence;
use super::words::split;
use crate::model::diff::lines_kept;

/// How many lines each line is compared with, on average and at most.
const MOST_CANDIDATES: usize = 16;
/// Below this share of common words, marking the rest is noise.
const LEAST_LIKENESS: f32 = 0.5;

/// Places in `old` and `new`, rising in both.
pub fn pairs(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let essences = |lines: &[&[u8]]| -> Vec<u8> {
        lines.iter().flat_map(|line| essence(line).into_iter().chain(*b"\n")).collect()
    };
    let kept = lines_kept(&essences(old), &essences(new));
    let certain = kept.into_iter().enumerate().filter_map(|(new, old)| Some((old?, new)));
    let (mut pairs, mut next) = (Vec::new(), (0, 0));
    for pair in certain.chain([(old.len(), new.len())]) {
        for (olds, news) in stretches(next.0..pair.0, next.1..pair.1) {
            let found = most_alike(&old[olds.clone()], &new[news.clone()]);
            pairs.extend(found.into_iter().map(|(o, n)| (olds.start + o, news.start + n)));
        }
        pairs.push(pair);
        next = (pair.0 + 1, pair.1 + 1);
    }
    pairs.pop();
    pairs
}

/// Both ranges in as many parts as keep the number of comparisons linear.
fn stretches(
    old: Range<usize>,
    new: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let allowed = MOST_CANDIDATES * (old.len() + new.len());
    let parts = (old.len() * new.len()).div_ceil(allowed.max(1));
    let part = move |all: &Range<usize>, nth: usize| {
        all.start + all.len() * nth / parts..all.start + all.len() * (nth + 1) / parts
    };
    (0..parts).map(move |nth| (part(&old, nth), part(&new, nth)))
}

/// The pairs with the greatest sum of likeness.
fn most_alike(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|it| Bag::of(it))));
    let mut best = vec![vec![0.0_f32; new.len() + 1]; old.len() + 1];
    for o in (0..old.len()).rev() {
        for n in (0..new.len()).rev() {
            let paired = old[o].likeness(&new[n]).map_or(0.0, |it| it + best[o + 1][n + 1]);
            best[o][n] = paired.max(best[o + 1][n]).max(best[o][n + 1]);
        }
    }
    let (mut pairs, mut o, mut n) = (Vec::new(), 0, 0);
    while best[o][n] > 0.0 {
        if best[o][n] == best[o + 1][n] {
            o += 1;
        } else if best[o][n] == best[o][n + 1] {
            n += 1;
        } else {
            pairs.push((o, n));
            (o, n) = (o + 1, n + 1);
        }
    }
    pairs
}

/// A line's words, whatever their order.
struct Bag {
    sorted_hashes: Vec<u32>,
}

impl Bag {
    fn of(line: &[u8]) -> Self {
        let words = split(line).filter(|word| !word.trim_ascii().is_empty());
        let mut sorted_hashes = Vec::from_iter(words.map(crc32fast::hash));
        sorted_hashes.sort_unstable();
        Self { sorted_hashes }
    }

    /// The share of words in common, if it is enough.
    fn likeness(&self, other: &Self) -> Option<f32> {
        let (mut ours, mut theirs) = (&self.sorted_hashes[..], &other.sorted_hashes[..]);
        let total = (ours.len() + theirs.len()) as f32;
        let share =
            |common: usize| Some(2.0 * common as f32 / total).filter(|it| *it >= LEAST_LIKENESS);
        // One huge line must not be read again for each of many short ones.
        share(ours.len().min(theirs.len()))?;
        let mut common = 0;
        while let ([our, our_rest @ ..], [their, their_rest @ ..]) = (ours, theirs) {
            match our.cmp(their) {
                Ordering::Less => ours = our_rest,
                Ordering::Greater => theirs = their_rest,
                Ordering::Equal => (ours, theirs, common) = (our_rest, their_rest, common + 1),
            }
        }
        share(common)
    }
}
