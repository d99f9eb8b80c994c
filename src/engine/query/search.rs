//! Finding the changes in which some text came or went, as git's `-S` and `-G` do.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

use super::diff::Differ;
use crate::base::problem::problem;
use crate::model::diff::{Comparison, FileChange, is_binary, lines, patch};
use crate::model::files::{Change, Hash, Node};

#[derive(Clone, Debug)]
pub enum TextQuery {
    /// A file has this text more or less often than before.
    Count(String),
    /// A line that was added or removed fits this pattern.
    Lines(String),
}

pub struct TextSearch {
    pattern: Regex,
    is_by_line: bool,
    /// How often each blob has it. What one turn leaves, a later one finds.
    counts: Mutex<HashMap<Hash, usize>>,
}

impl TextSearch {
    pub fn new(query: &TextQuery, ignores_case: bool) -> Result<Self> {
        let (pattern, is_by_line) = match query {
            TextQuery::Count(text) => (regex::escape(text), false),
            TextQuery::Lines(pattern) => (pattern.clone(), true),
        };
        if pattern.is_empty() {
            return Err(problem("The text to search for is empty.", "Give some text."));
        }
        let mut builder = RegexBuilder::new(&pattern);
        let pattern = builder.case_insensitive(ignores_case).multi_line(true).crlf(true).build();
        let pattern = pattern.map_err(|error| {
            problem(format!("That is no regular expression: {error}"), "`-S` takes plain text.")
        })?;
        Ok(Self { pattern, is_by_line, counts: Mutex::default() })
    }

    /// Those of a sealed turn's `changes` that fit. A file that only got another name does not.
    pub fn among(
        &self,
        differ: Differ<'_>,
        turn: Comparison,
        changes: Vec<Change>,
    ) -> Result<Vec<Change>> {
        let is_candidate = |change: &Change| {
            let Some(Change { before, after, .. }) = change.of_files() else { return Ok(false) };
            anyhow::Ok(self.may_fit([self.count(differ, before)?, self.count(differ, after)?]))
        };
        let candidates = changes.par_iter().map(is_candidate).collect::<Result<Vec<_>>>()?;
        if !candidates.contains(&true) {
            return Ok(Vec::new());
        }
        let fitting = |file: FileChange| {
            let (old_path, path) = (file.old_path().to_owned(), file.path.clone());
            let FileChange { before, after, .. } = file;
            Ok(match (self.fits(differ, turn, &file)?, old_path == path) {
                (false, _) => Vec::new(),
                (true, true) => vec![Change { path, before, after }],
                (true, false) => vec![
                    Change { path: old_path, before, after: None },
                    Change { path, before: None, after },
                ],
            })
        };
        let files = differ.diff_of(turn, changes).files.into_par_iter();
        Ok(files.map(fitting).collect::<Result<Vec<_>>>()?.concat())
    }

    fn may_fit(&self, [before, after]: [usize; 2]) -> bool {
        if self.is_by_line { before + after > 0 } else { before != after }
    }

    fn fits(&self, differ: Differ<'_>, turn: Comparison, file: &FileChange) -> Result<bool> {
        let may_fit =
            self.may_fit([self.count(differ, file.before)?, self.count(differ, file.after)?]);
        if !may_fit || !self.is_by_line {
            return Ok(may_fit);
        }
        let [old, new] = <[_; 2]>::from(differ.contents(turn, file)?).map(searchable);
        if is_binary(&old) || is_binary(&new) {
            return Ok(false);
        }
        let (runs, old, new) = (patch::runs(&old, &new), lines(&old), lines(&new));
        let mut changed = runs.into_iter().flat_map(|run| old[run.0].iter().chain(&new[run.1]));
        Ok(changed.any(|line| self.pattern.is_match(line.strip_suffix(b"\n").unwrap_or(line))))
    }

    /// By line, it is only 0 or 1.
    fn count(&self, differ: Differ<'_>, node: Option<Node>) -> Result<usize> {
        let Some(Node { hash, .. }) = node else { return Ok(0) };
        if let Some(&count) = self.counts.lock().unwrap().get(&hash) {
            return Ok(count);
        }
        let bytes = searchable(differ.history.bytes(hash)?);
        let count = match self.is_by_line {
            // These two mean the ends of a line here, and not of the file.
            true if [r"\A", r"\z"].iter().any(|end| self.pattern.as_str().contains(end)) => 1,
            true => self.pattern.is_match(&bytes).into(),
            false => self.pattern.find_iter(&bytes).count(),
        };
        self.counts.lock().unwrap().insert(hash, count);
        Ok(count)
    }
}

/// Text with a byte order mark, as UTF-8 without one.
fn searchable(bytes: Vec<u8>) -> Vec<u8> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into_bytes(),
        None => bytes,
    }
}
