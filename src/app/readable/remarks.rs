//! Sentences about a change that its lines show badly or not at all.

use std::fmt::Display;

use gix::bstr::ByteSlice as _;

use super::characters::{composed, essence, without_whitespace};
use super::decoding::{Encoding, Endings, Text};
use crate::model::diff::Role;
use crate::model::diff::patch::PatchLine;

/// What changed, and how if that can be said in a few words.
type Change = (&'static str, Option<String>);

pub fn about(old: &Text, new: &Text, hunks: &[PatchLine]) -> Vec<String> {
    if old.encoding.is_none() {
        return how_it_is_saved(new);
    }
    if new.encoding.is_none() {
        return Vec::new();
    }
    let mut changes = Vec::new();
    changes.extend(conversion("encoding", old.encoding, new.encoding));
    changes.extend(conversion("line endings", old.endings, new.endings));
    let subtle = subtle_change(old, new, hunks);
    let is_all = hunks.is_empty() || subtle.is_some();
    changes.extend(subtle.filter(|(what, _)| changes.iter().all(|(said, _)| said != what)));
    let is_only = is_all && changes.len() == 1;
    let sentence = |(what, how): Change| {
        let how = how.map(|how| format!(": {how}")).unwrap_or_default();
        if is_only {
            format!("Only {what} changed{how}")
        } else {
            format!("{}{} changed{how}", what[..1].to_uppercase(), &what[1..])
        }
    };
    changes.into_iter().map(sentence).collect()
}

/// What is unusual about a new file.
fn how_it_is_saved(text: &Text) -> Vec<String> {
    let encoding = text.encoding.filter(|it| *it != Encoding::Utf8);
    let endings = text.endings.filter(|it| *it != Endings::Lf);
    let encoding = encoding.map(|it| format!("Encoding: {it}"));
    encoding.into_iter().chain(endings.map(|it| format!("Line endings: {it}"))).collect()
}

fn conversion<T: Display + Eq>(
    what: &'static str,
    old: Option<T>,
    new: Option<T>,
) -> Option<Change> {
    let (old, new) = (old?, new?);
    (old != new).then(|| (what, Some(format!("{old} → {new}"))))
}

/// The one kind of change that accounts for all the hunks, if it is easy to miss.
fn subtle_change(old: &Text, new: &Text, hunks: &[PatchLine]) -> Option<Change> {
    let is_all_alike = |simplified: fn(&[u8]) -> Vec<u8>| {
        let is_start = |line: &PatchLine| line.role == Role::Hunk && line.text.starts_with(b"@@");
        hunks.split(is_start).all(|hunk| {
            let side = |role| {
                let lines = hunk.iter().filter(move |it| [role, Role::Context].contains(&it.role));
                lines.flat_map(|line| simplified(&[&line.text[..], b"\n"].concat()))
            };
            side(Role::Removed).eq(side(Role::Added))
        })
    };
    let ends = |short: &Text, long: &Text| {
        !short.bytes.ends_with(b"\n") && long.bytes.strip_suffix(b"\n") == Some(&short.bytes)
    };
    Some(if hunks.is_empty() || !is_all_alike(essence) {
        return None;
    } else if ends(old, new) {
        ("the final newline", Some("added".into()))
    } else if ends(new, old) {
        ("the final newline", Some("removed".into()))
    } else if old.bytes.replace("\r\n", "\n") == new.bytes.replace("\r\n", "\n") {
        ("line endings", None)
    } else if is_all_alike(without_whitespace) {
        ("whitespace", None)
    } else if is_all_alike(composed) {
        ("Unicode normalization", None)
    } else {
        ("invisible characters", None)
    })
}
