//! From what a person types to an anchor, or to the paths in one.

use anyhow::Result;
use rayon::prelude::*;

use super::anchor::{Anchor, AnchorId};
use super::at_time::{Moves, anchor_at_time};
use super::history::{History, unknown_anchor};
use super::pending::{AnchorRef, Pending};
use super::record::Record;
use super::timeline::{Link, Timelines};
use crate::base::moment::Moment;
use crate::base::problem::problem;
use crate::base::text::{inert, one_line};
use crate::model::files::{PathFilter, has_wildcard, path};

const MOST_CANDIDATES_SHOWN: usize = 8;

/// Words that are a time, with what it takes to find the anchor of that time.
pub struct TypedTime {
    pub moment: Moment,
    pub now_ms: i64,
    pub moves: Moves,
}

/// Takes all that [`anchor_after`] does but a time.
pub fn anchor(history: &History, typed: &str) -> Result<Option<AnchorId>> {
    Ok(anchor_after(history, &[], typed, |_| Ok(None))?.and_then(AnchorRef::sealed))
}

/// The anchor that `typed` will name once `pending` are sealed.
///
/// Takes an id or a unique prefix, `@`, `latest`, a name or a unique title; failing those, `#2` or
/// what `read_time` reads; and any of these followed by `-` or `~3` for an ancestor.
pub fn anchor_after(
    history: &History,
    pending: &[Pending],
    typed: &str,
    read_time: impl FnOnce(&str) -> Result<Option<TypedTime>>,
) -> Result<Option<AnchorRef>> {
    let outlook = Outlook { history, pending };
    // A name may itself end in `-` or `~3`, so the longest reading comes first.
    let (mut stem, mut generations) = (typed.trim(), 0_usize);
    let start = loop {
        if let Some(index) = outlook.find(stem)? {
            break index;
        }
        if let Some((shorter, count)) = without_suffix(stem) {
            (stem, generations) = (shorter, generations.saturating_add(count));
        } else if history.is_empty() {
            return Ok(None);
        } else if let Some(number) = stem.strip_prefix('#').and_then(as_count) {
            break outlook.newest_on_timeline(number, stem)?;
        } else if let Some(time) = read_time(stem)? {
            break outlook.at_time(&time, stem)?;
        } else {
            return Ok(None);
        }
    };
    let mut ancestors = std::iter::successors(Some(start), |&index| outlook.parent(index));
    let found = ancestors.nth(generations).ok_or_else(|| before_the_first(typed))?;
    Ok(Some(outlook.reference(found)))
}

/// `text` less its last `-`, `~` or `~3`, and how many anchors that goes back.
fn without_suffix(text: &str) -> Option<(&str, usize)> {
    if let Some(shorter) = text.strip_suffix(['-', '~']) {
        return Some((shorter, 1));
    }
    let (shorter, digits) = text.rsplit_once('~')?;
    Some((shorter, as_count(digits)?))
}

fn as_count(digits: &str) -> Option<usize> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(usize::MAX))
}

fn before_the_first(typed: &str) -> anyhow::Error {
    problem(
        format!("`{}` is before the first anchor.", inert(typed)),
        "Run `fp log` to see how far back the anchors go.",
    )
}

/// The history once `pending` are sealed. They have the indices that they will get.
struct Outlook<'a> {
    history: &'a History,
    pending: &'a [Pending],
}

impl Outlook<'_> {
    fn len(&self) -> usize {
        self.history.records.len() + self.pending.len()
    }

    fn reference(&self, index: usize) -> AnchorRef {
        match self.history.records.get(index) {
            Some(record) => AnchorRef::Sealed(record.id),
            None => AnchorRef::Pending(self.len() - 1 - index),
        }
    }

    fn parent(&self, index: usize) -> Option<usize> {
        match self.history.records.get(index) {
            Some(record) => record.parent(),
            None if index == self.history.records.len() => self.history.current,
            None => Some(index - 1),
        }
    }

    fn find(&self, text: &str) -> Result<Option<usize>> {
        if matches!(text, "@" | "latest") && !self.pending.is_empty() {
            return Ok(Some(self.len() - 1));
        }
        let place = self.pending.iter().position(|pending| pending.anchor.label.title == text);
        Ok(find(self.history, text)?.or(place.map(|place| self.len() - 1 - place)))
    }

    fn newest_on_timeline(&self, number: usize, typed: &str) -> Result<usize> {
        let link = |index| Link {
            parent: self.parent(index),
            is_step: self.history.records.get(index).is_some_and(|record| record.is_step),
        };
        let timelines = Timelines::new((0..self.len()).map(link).collect(), None, None);
        let newest = timelines.tips().find(|&tip| timelines.place(tip).timeline as usize == number);
        newest.ok_or_else(|| {
            problem(
                format!("There is no timeline `{typed}`."),
                format!(
                    "The last is `#{}`. Run `fp log --all` to see them all.",
                    timelines.count()
                ),
            )
        })
    }

    /// The end of the moment counts, so that `15:00` takes in an anchor that is listed at 15:00.
    fn at_time(&self, time: &TypedTime, typed: &str) -> Result<usize> {
        let TypedTime { moment, now_ms, moves } = time;
        if moment.start_ms > *now_ms {
            return Err(problem(
                format!("`{}` is in the future.", inert(typed)),
                "Name a time that has passed, or `@` for the current anchor.",
            ));
        }
        anchor_at_time(self.history, self.pending, moves, moment.end_ms, *now_ms)?
            .ok_or_else(|| before_the_first(typed))
    }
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
    if !filter.has_patterns() {
        return filter;
    }
    // Whichever holds such a name first has changed it.
    let wild = filter.paths().iter().filter_map(|typed| {
        path::ancestors(typed).chain([typed.as_str()]).find(|start| has_wildcard(start))
    });
    let wild = PathFilter::new(wild.map(str::to_owned));
    let may_add = |&index: &usize| !history.changes_at(index, &wild).is_ok_and(|it| it.is_empty());
    let indices: Vec<_> = (0..history.records.len()).into_par_iter().filter(may_add).collect();
    names_at(history, indices.into_iter(), filter)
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

/// The error for what names no anchor, with a guess at what was meant.
pub fn not_found(typed: &str, is_a_path: bool) -> anyhow::Error {
    let hint = if !typed.is_empty() && is_a_path {
        "Paths go after `--`, as in `fp diff -- PATH`"
    } else if typed.starts_with("HEAD") || typed.starts_with(['~', '@']) || typed.contains('^') {
        "The current anchor is `@`, the one before it `@-`, and the one three before it `@~3`."
    } else if typed.starts_with(|c: char| c.is_ascii_digit() || c == '#') || typed.ends_with(" ago")
    {
        "A time looks like `15:00`, `2026-03-02` or `\"20 minutes ago\"`, and a timeline like `\"#2\"`. Run `fp log --all` to see the ids."
    } else {
        return unknown_anchor(typed);
    };
    problem(unknown_anchor(typed).to_string(), hint)
}
