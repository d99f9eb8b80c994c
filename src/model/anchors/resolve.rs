//! From what a person types to an anchor, or to the paths in one.

use anyhow::Result;

use super::anchor::{Anchor, AnchorId};
use super::history::{History, unknown_anchor};
use super::pending::{AnchorRef, Pending};
use super::record::Record;
use crate::base::problem::problem;
use crate::base::text::{inert, one_line};
use crate::model::files::PathFilter;

const MOST_CANDIDATES_SHOWN: usize = 8;

/// Takes an id or a unique prefix, `@`, `latest`, a name or a unique title, and any of these
/// followed by `-` for the parent.
pub fn anchor(history: &History, typed: &str) -> Result<Option<AnchorId>> {
    // A name may itself end in `-`, so the longest reading comes first.
    let mut text = typed.trim();
    let mut generations = 0;
    let index = loop {
        if let Some(index) = find(history, text)? {
            break index;
        }
        let Some(shorter) = text.strip_suffix('-') else { return Ok(None) };
        text = shorter;
        generations += 1;
    };
    let mut ancestors =
        std::iter::successors(Some(index), |&index| history.records[index].parent());
    let found = ancestors.nth(generations).ok_or_else(|| {
        problem(
            format!("`{}` is before the first anchor.", inert(typed)),
            "Run `fp log` to see how far back the anchors go.",
        )
    })?;
    Ok(Some(history.id_at(found)))
}

/// `filter`, in which a name that one of `anchors` or the current one holds is no pattern.
pub fn names_in(
    history: &History,
    anchors: impl IntoIterator<Item = AnchorId>,
    filter: PathFilter,
) -> PathFilter {
    let indices = anchors.into_iter().filter_map(|id| history.index_of(id).ok());
    names_at(history, indices.chain(history.current), filter)
}

/// As [`names_in`], for a command that is about every anchor and step.
pub fn names_in_history(history: &History, filter: PathFilter) -> PathFilter {
    names_at(history, 0..history.records.len(), filter)
}

fn names_at(
    history: &History,
    indices: impl Iterator<Item = usize>,
    mut filter: PathFilter,
) -> PathFilter {
    for index in indices {
        if !filter.has_patterns() {
            break;
        }
        // The command itself reports an anchor that it cannot read.
        if let Ok(files) = history.snapshot_at(Some(index)) {
            filter = filter.found(|path| files.get(path).is_ok_and(|node| node.is_some()));
        }
    }
    filter
}

/// The anchors that have this name.
pub fn named(history: &History, name: &str) -> Vec<AnchorId> {
    with_text(history, &one_line(name), true)
        .into_iter()
        .map(|index| history.id_at(index))
        .collect()
}

fn find(history: &History, text: &str) -> Result<Option<usize>> {
    match text {
        "" => return Ok(None),
        "@" => return Ok(history.current),
        "latest" => return Ok(history.timelines().latest()),
        _ => {}
    }
    let by_id = matching(history, |record| record.id.starts_with(text));
    let candidates = if text.len() >= 2 * AnchorId::SHOWN_BYTES && !by_id.is_empty() {
        by_id
    } else {
        let named = with_text(history, &one_line(text), true);
        if named.is_empty() {
            // A short title can also be the start of an id; then neither may win silently.
            let mut both = with_text(history, &one_line(text), false);
            both.extend(by_id);
            both.sort_unstable();
            both.dedup();
            both
        } else {
            named
        }
    };
    if candidates.len() <= 1 {
        return Ok(candidates.first().copied());
    }
    let line = |&index: &usize| {
        format!("\n  {}  {}", history.id_at(index), inert(&history.anchor_at(index).label.title))
    };
    let shown: String = candidates.iter().rev().take(MOST_CANDIDATES_SHOWN).map(line).collect();
    Err(problem(
        format!("`{}` fits {} anchors:{shown}", inert(text), candidates.len()),
        "Use one of the ids.",
    ))
}

fn matching(history: &History, is_match: impl Fn(&Record) -> bool) -> Vec<usize> {
    (0..history.records.len()).filter(|&index| is_match(&history.records[index])).collect()
}

fn with_text(history: &History, text: &str, as_name: bool) -> Vec<usize> {
    let checksum = Record::checksum(text);
    let mut found = matching(history, |record| {
        !record.is_step && record.checksums[usize::from(as_name)] == checksum
    });
    found.retain(|&index| {
        // The checksum has to do for one that cannot be read.
        let Ok(Anchor { label, .. }) = history.read_anchor(index) else { return true };
        if as_name { label.name.as_deref() == Some(text) } else { label.title == text }
    });
    found
}

/// What [`anchor`] will give once `pending` are sealed.
pub fn anchor_after(
    history: &History,
    pending: &[Pending],
    typed: &str,
) -> Result<Option<AnchorRef>> {
    let sealed = |typed: &str| Ok(anchor(history, typed)?.map(AnchorRef::Sealed));
    let stem = typed.trim().trim_end_matches('-');
    let start = match stem {
        "@" | "latest" if !pending.is_empty() => Some(0),
        _ => (pending.iter().position(|pending| pending.anchor.label.title == stem))
            .filter(|_| !matches!(anchor(history, stem), Ok(Some(_)))),
    };
    let Some(start) = start else { return sealed(typed) };
    let place = start + typed.trim().len() - stem.len();
    match place.checked_sub(pending.len()) {
        Some(back) => sealed(&format!("@{}", "-".repeat(back))),
        None => Ok(Some(AnchorRef::Pending(place))),
    }
}

/// The error for what names no anchor, with a guess at what was meant.
pub fn not_found(typed: &str, is_a_path: bool) -> anyhow::Error {
    let hint = if typed.starts_with("HEAD") || typed.contains(['~', '^']) {
        "The current anchor is `@`, the one before it `@-`, and the one before that `@--`."
    } else if !typed.is_empty() && is_a_path {
        "Paths go after `--`, as in `fp diff -- PATH`"
    } else {
        return unknown_anchor(typed);
    };
    problem(unknown_anchor(typed).to_string(), hint)
}
