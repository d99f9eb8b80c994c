//! Which anchor wrote each line of a file.

use std::collections::HashMap;

use anyhow::Result;
use similar::DiffOp;

use super::diff::Comparison;
use crate::base::problem::problem;
use crate::engine::reader::Reader;
use crate::engine::store::Annotator;
use crate::model::{AnchorId, Hash, Kind, PathFilter, is_binary, leaf, line_operations, lines};

pub struct BlamedLine {
    /// `None` for a line that is not sealed yet.
    pub anchor: Option<AnchorId>,
    /// With its line ending.
    pub text: Vec<u8>,
}

/// The authors of the lines of `new`, for those that it shares with `old`.
fn carry_over<T: Copy>(old: &[u8], authors: &[T], new: &[u8]) -> Vec<Option<T>> {
    let (old, new) = (lines(old), lines(new));
    let mut carried = vec![None; new.len()];
    for operation in line_operations(&old, &new) {
        if let DiffOp::Equal { old_index, new_index, len } = operation {
            (0..len)
                .for_each(|offset| carried[new_index + offset] = Some(authors[old_index + offset]));
        }
    }
    carried
}

impl Reader {
    /// Follows the file as it is on disk back along the current path, through renames.
    pub fn blame(&self, path: &str) -> Result<Vec<BlamedLine>> {
        let (Some(store), Some(current)) = (&self.store, self.history.current) else {
            return Err(self.project.no_anchors());
        };
        let history_hint = || {
            format!(
                "Run `fp log -- {}` to see the anchors that changed it.",
                shlex::try_quote(path).unwrap_or_default()
            )
        };
        let node = leaf(self.scan()?.seen(path).node()).filter(|node| node.kind == Kind::File);
        let Some(node) = node else {
            let hint = self.project.how_to_cover(path)?.unwrap_or_else(history_hint);
            return Err(problem(format!("{path} is not a file that fp covers."), hint));
        };
        let text = self.workspace_bytes(path, node)?;
        if is_binary(&text) {
            return Err(problem(
                format!("{path} is a binary file, which has no lines."),
                history_hint(),
            ));
        }
        let annotator = Annotator::load(store, &self.history.token)?;
        // That has written jj's index.
        store.hand_back(self.project.root());
        let sealed_as = match self.snapshot_at(Some(current))?.get(path)? {
            Some(_) => Some(path.to_owned()),
            None => self.name_before(Comparison::Unsealed, path)?,
        };
        let (sealed, authors) = sealed_as
            .map_or(Ok(Default::default()), |path| self.authors(&annotator, current, &path))?;
        let blamed = |(author, line): (Option<usize>, &[u8])| BlamedLine {
            anchor: author.map(|index| self.id_at(index)),
            text: line.to_vec(),
        };
        Ok(carry_over(&sealed, &authors, &text).into_iter().zip(lines(&text)).map(blamed).collect())
    }

    fn name_before(&self, comparison: Comparison, path: &str) -> Result<Option<String>> {
        let files = self.diff(comparison, &PathFilter::default())?.files;
        Ok(files
            .into_iter()
            .find(|file| file.path == path)
            .and_then(|file| Some(file.renamed_from?.0)))
    }

    /// A file of the anchor at `index`, and the index of each line's author.
    fn authors(
        &self,
        annotator: &Annotator,
        index: usize,
        path: &str,
    ) -> Result<(Vec<u8>, Vec<usize>)> {
        let records = &self.history.records;
        let by_commit: HashMap<Hash, usize> =
            records.iter().enumerate().map(|(index, record)| (record.commit, index)).collect();
        let (text, origins) = annotator.annotate(records[index].commit, path)?;
        let mut authors: Vec<_> = origins
            .iter()
            .map(|(commit, _)| by_commit.get(commit).copied().unwrap_or(index))
            .collect();

        // jj-lib stops where the path begins, which may be a rename.
        let oldest = authors.iter().copied().min().unwrap_or(index);
        if let Some(parent) = records[oldest].parent()
            && let Some(old_path) = self.name_before(Comparison::Turn(self.id_at(oldest)), path)?
            && let Some(renamed) = leaf(self.snapshot_at(Some(oldest))?.get(path)?)
        {
            let (old_text, old_authors) = self.authors(annotator, parent, &old_path)?;
            let earlier = carry_over(&old_text, &old_authors, &self.bytes(renamed.hash)?);
            for (author, (_, line)) in
                authors.iter_mut().zip(origins).filter(|(author, _)| **author == oldest)
            {
                *author = earlier.get(line).copied().flatten().unwrap_or(oldest);
            }
        }
        Ok((text, authors))
    }
}
