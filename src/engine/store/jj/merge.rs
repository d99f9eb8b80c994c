//! jj-lib's three-way merge of a file's lines.

use anyhow::Result;
use jj_lib::conflict_labels::ConflictLabels;
use jj_lib::conflicts::{
    ConflictMarkerStyle, ConflictMaterializeOptions, materialize_merge_result_to_bytes,
};
use jj_lib::files::{MergeResult, merge_hunks, try_merge};
use jj_lib::merge::Merge;

use super::commits::merge_options;
use crate::model::diff::is_binary;

/// Merges `[ours, base, theirs]`, and says whether that was free of conflict. If not, the text has
/// git's markers with these labels. `None` for binary files that differ on both sides.
pub fn merge_text(sides: [Vec<u8>; 3], labels: [String; 3]) -> Result<Option<(Vec<u8>, bool)>> {
    let (sides, merge) = (Merge::from_vec(Vec::from(sides)), merge_options()?);
    Ok(match sides.resolve_trivial(merge.same_change) {
        Some(bytes) => Some((bytes.clone(), true)),
        None if sides.iter().any(|bytes| is_binary(bytes)) => None,
        None => {
            let is_clean = try_merge(&sides, &merge).is_some();
            let labels = ConflictLabels::from_vec(labels.into());
            let marker_style = ConflictMarkerStyle::Git;
            let options = ConflictMaterializeOptions { marker_style, marker_len: None, merge };
            Some((materialize_merge_result_to_bytes(&sides, &labels, &options).into(), is_clean))
        }
    })
}

/// Merges the text files `[ours, base, theirs]`, and keeps ours wherever the two clash.
pub fn merge_keeping_ours(sides: [Vec<u8>; 3]) -> Result<Vec<u8>> {
    Ok(match merge_hunks(&Merge::from_vec(Vec::from(sides)), &merge_options()?) {
        MergeResult::Resolved(text) => text.into(),
        MergeResult::Conflict(hunks) => hunks.iter().flat_map(|it| it.first().to_vec()).collect(),
    })
}
