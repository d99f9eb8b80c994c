//! Working out the anchors that a restore would seal first.

use anyhow::Result;

use super::diff::Differ;
use super::git_moves::SinceLastSeal;
use crate::base::environment::now_ms;
use crate::model::anchors::{Anchor, AnchorId, Label, Pending};
use crate::model::diff::Comparison;
use crate::model::files::PathFilter;

/// The anchor that sealing a turn as of `step` would add.
pub fn pending_step(differ: Differ<'_>, label: Label, step: AnchorId) -> Result<Option<Pending>> {
    let history = differ.history;
    let Some(base) = history.current() else { return Ok(None) };
    if !history.calls_for_anchor(history.index_of(step)?)? {
        return Ok(None);
    }
    pending(differ, label, base, Some(step), Comparison::Between(base, step))
}

/// The anchor that sealing the files would add, `after` another pending one.
pub fn pending_files(
    differ: Differ<'_>,
    label: Label,
    after: Option<&Pending>,
) -> Result<Option<Pending>> {
    match (after.map(|after| after.step), differ.history.current()) {
        (None, Some(current)) => pending(differ, label, current, None, Comparison::Unsealed),
        (Some(Some(step)), _) => pending(differ, label, step, None, Comparison::Since(step)),
        _ => Ok(None),
    }
}

fn pending(
    differ: Differ<'_>,
    label: Label,
    base: AnchorId,
    step: Option<AnchorId>,
    changes: Comparison,
) -> Result<Option<Pending>> {
    if differ.changes(changes, &PathFilter::default())?.is_empty() {
        return Ok(None);
    }
    let Differ { project, history } = differ;
    let mut anchor = match step {
        Some(step) => history.anchor(step)?.as_turn(label),
        None => {
            let base = history.anchor(base)?;
            let mut anchor = Anchor { label, git: project.git_head(), unix_ms: now_ms(), ..base };
            SinceLastSeal::of(project).record_in(&mut anchor, project, &base);
            anchor
        }
    };
    anchor.id = AnchorId::WORKING_COPY;
    anchor.tidy();
    Ok(Some(Pending { anchor, base, step, changes }))
}

/// Whether anything is left unsealed once `pending` are sealed.
pub fn has_unsealed_after(differ: Differ<'_>, pending: &[Pending]) -> Result<bool> {
    Ok(pending_files(differ, Label::default(), pending.first())?.is_some())
}
