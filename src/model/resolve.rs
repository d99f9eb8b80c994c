//! From what a person types to an anchor, or to the paths in one.

use anyhow::Result;
use jj_lib::hex_util::encode_reverse_hex;

use super::anchor::{Anchor, AnchorId};
use super::path::PathFilter;
use crate::base::problem::problem;
use crate::base::text::{inert, one_line};
use crate::engine::Reader;
use crate::engine::history::Record;

const MOST_CANDIDATES_SHOWN: usize = 8;

pub fn unknown(text: &str) -> anyhow::Error {
    problem(
        format!("There is no anchor `{}`.", inert(text)),
        "Run `fp log --all` to see the anchors and their ids.",
    )
}

impl Reader {
    /// Takes an id or a unique prefix, `@`, `latest`, a name or a unique title, and any of these
    /// followed by `-` for the parent.
    pub fn resolve(&self, typed: &str) -> Result<AnchorId> {
        if self.is_empty() {
            return Err(self.project.no_anchors());
        }
        // A name may itself end in `-`, so the longest reading comes first.
        let mut text = typed.trim();
        let mut generations = 0;
        let index = loop {
            if let Some(index) = self.find(text)? {
                break index;
            }
            text = text.strip_suffix('-').ok_or_else(|| self.unknown_typed(typed))?;
            generations += 1;
        };
        let mut ancestors =
            std::iter::successors(Some(index), |&index| self.history.records[index].parent());
        let found = ancestors.nth(generations).ok_or_else(|| {
            problem(
                format!("`{}` is before the first anchor.", inert(typed)),
                "Run `fp log` to see how far back the anchors go.",
            )
        })?;
        Ok(self.id_at(found))
    }

    /// `filter`, in which a name that one of `anchors` or the current one holds is no pattern.
    pub fn names_in(
        &self,
        anchors: impl IntoIterator<Item = AnchorId>,
        filter: PathFilter,
    ) -> PathFilter {
        let indices = anchors.into_iter().filter_map(|id| self.index_of(id).ok());
        self.names_at(indices.chain(self.history.current), filter)
    }

    /// As [`Self::names_in`], for a command that is about every anchor and step.
    pub fn names_in_history(&self, filter: PathFilter) -> PathFilter {
        self.names_at(0..self.history.records.len(), filter)
    }

    fn names_at(&self, indices: impl Iterator<Item = usize>, mut filter: PathFilter) -> PathFilter {
        for index in indices {
            if !filter.has_patterns() {
                break;
            }
            // The command itself reports an anchor that it cannot read.
            if let Ok(files) = self.snapshot_at(Some(index)) {
                filter = filter.found(|path| files.get(path).is_ok_and(|node| node.is_some()));
            }
        }
        filter
    }

    fn unknown_typed(&self, typed: &str) -> anyhow::Error {
        let hint = if typed.starts_with("HEAD") || typed.contains(['~', '^']) {
            "The current anchor is `@`, the one before it `@-`, and the one before that `@--`."
        } else if !typed.is_empty() && self.project.start().join(typed).exists() {
            "Paths go after `--`, as in `fp diff -- PATH`"
        } else {
            return unknown(typed);
        };
        problem(unknown(typed).to_string(), hint)
    }

    /// The anchors that have this name.
    pub fn named(&self, name: &str) -> Vec<AnchorId> {
        self.with_words(&one_line(name), true).into_iter().map(|index| self.id_at(index)).collect()
    }

    fn find(&self, text: &str) -> Result<Option<usize>> {
        match text {
            "" => return Ok(None),
            "@" => return Ok(self.history.current),
            "latest" => return Ok(self.timelines().latest()),
            _ => {}
        }
        let by_id = self.with_id_prefix(text);
        let candidates = if text.len() >= 2 * AnchorId::SHOWN_BYTES && !by_id.is_empty() {
            by_id
        } else {
            let named = self.with_words(&one_line(text), true);
            if named.is_empty() {
                // A short title can also be the start of an id; then neither may win silently.
                let mut both = self.with_words(&one_line(text), false);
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
            format!("\n  {}  {}", self.id_at(index), inert(&self.anchor_at(index).label.title))
        };
        let shown: String = candidates.iter().rev().take(MOST_CANDIDATES_SHOWN).map(line).collect();
        Err(problem(
            format!("`{}` fits {} anchors:{shown}", inert(text), candidates.len()),
            "Use one of the ids.",
        ))
    }

    fn matching(&self, is_match: impl Fn(&Record) -> bool) -> Vec<usize> {
        (0..self.history.records.len())
            .filter(|&index| is_match(&self.history.records[index]))
            .collect()
    }

    fn with_id_prefix(&self, text: &str) -> Vec<usize> {
        let Some((bytes, is_odd)) = jj_lib::hex_util::decode_reverse_hex_prefix(text) else {
            return Vec::new();
        };
        let whole_bytes = &bytes[..bytes.len() - usize::from(is_odd)];
        let text = text.to_ascii_lowercase();
        self.matching(|record| {
            record.id.0.starts_with(whole_bytes)
                && encode_reverse_hex(&record.id.0).starts_with(&text)
        })
    }

    fn with_words(&self, text: &str, as_name: bool) -> Vec<usize> {
        let word = Record::word(text);
        let mut found =
            self.matching(|record| !record.is_step && record.words[usize::from(as_name)] == word);
        found.retain(|&index| {
            // The checksum has to do for one that cannot be read.
            let Ok(Anchor { label, .. }) = self.read_anchor(index) else { return true };
            if as_name { label.name.as_deref() == Some(text) } else { label.title == text }
        });
        found
    }
}
