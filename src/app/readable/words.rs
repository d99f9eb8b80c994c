//! What differs between two forms of a line.

use std::ops::Range;
use std::sync::LazyLock;

use gix::diff::blob::{Algorithm, Diff, InternedInput};
use regex::bytes::Regex;

use super::characters::{composed, essence};

/// From a line's first changed word to its last. Comparing them can take quadratic time.
const MOST_WORDS: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Words,
    /// Whitespace or invisible characters are all that differs.
    Blanks,
    /// The same letters, made of other code points.
    Normalization,
}

/// Byte ranges of a line, in order.
pub type Marks = Vec<(Range<usize>, Mark)>;

/// Words, operators, runs of blanks and single signs, which together are the whole line. In scripts
/// that put no spaces between words, each character counts as one.
pub fn split(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}";
        let unseen = r"\p{Default_Ignorable_Code_Point}";
        let pattern =
            format!(r"[ \t]+|[-+*=<>!&|]+|[\w--[{unspaced}{unseen}]]+|.[\pM--{unseen}]*|(?s-u:.)");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    WORD.find_iter(line).map(|word| word.as_bytes())
}

/// The marks of `old` and of `new`.
pub fn compare(old: &[u8], new: &[u8]) -> [Marks; 2] {
    let words = [old, new].map(|line| Vec::from_iter(split(line)));
    let offsets = words.each_ref().map(|words| {
        let ends = words.iter().scan(0, |end, word| {
            *end += word.len();
            Some(*end)
        });
        Vec::from_iter([0].into_iter().chain(ends))
    });
    let mut marks = [Marks::new(), Marks::new()];
    for changed in changed_words(&words[0], &words[1]) {
        let ranges =
            [0, 1].map(|side| offsets[side][changed[side].start]..offsets[side][changed[side].end]);
        let (before, after) = (&old[ranges[0].clone()], &new[ranges[1].clone()]);
        let is_normalized = composed(before) == composed(after);
        let essences = [essence(before), essence(after)];
        for (side, line) in [old, new].into_iter().enumerate() {
            let mark = if is_normalized {
                Mark::Normalization
            } else if essences[side].is_empty() || essences[0] == essences[1] {
                Mark::Blanks
            } else {
                Mark::Words
            };
            add(&mut marks[side], line, ranges[side].clone(), mark);
        }
    }
    marks
}

/// Each change, as a range of `old` and one of `new`.
fn changed_words(old: &[&[u8]], new: &[&[u8]]) -> Vec<[Range<usize>; 2]> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    if old.len().max(new.len()) > MOST_WORDS {
        return vec![[start..start + old.len(), start..start + new.len()]];
    }
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let in_line = |range: Range<u32>| start + range.start as usize..start + range.end as usize;
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| [in_line(hunk.before), in_line(hunk.after)]).collect()
}

/// Changed words with only a space between them read better as one mark.
fn add(marks: &mut Marks, line: &[u8], range: Range<usize>, mark: Mark) {
    match marks.last_mut() {
        _ if range.is_empty() => {}
        Some((last, Mark::Words))
            if mark == Mark::Words && &line[last.end..range.start] == b" " =>
        {
            last.end = range.end
        }
        _ => marks.push((range, mark)),
    }
}
