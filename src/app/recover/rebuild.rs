//! Giving a folder the files of a vanished project. It only adds what the folder lacks, so it
//! replaces nothing and can be run again.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::app::turns;
use crate::base::fail_point;
use crate::engine::Writer;
use crate::engine::query::{IS_THERE, missing_of, plan_from_rescue};
use crate::engine::rescue::Vault;
use crate::engine::restore::Source;
use crate::engine::spare::{LastSeen, Spare};
use crate::model::files::{Change, PathFilter, Snapshot};
use crate::model::restore::LeftAlone;

const LAST_STEP: &str = "the files of the last step";

/// Planned or done.
pub(super) struct Rebuild {
    pub covered: Vec<Change>,
    pub rescued: Vec<Change>,
    pub left_alone: Vec<LeftAlone>,
}

impl Rebuild {
    /// Damage to one part of the spare is no reason to go without the others.
    pub fn plan(spare: &Spare, seen: &LastSeen, root: &Path) -> Result<Self> {
        let (objects, vault, mut left_alone) =
            (spare.objects(), Vault::beside(&spare.folder()), Vec::new());
        let mut note = |what: &str, error: anyhow::Error| {
            left_alone.push(LeftAlone::failure(what, format_args!("{error:#}")))
        };
        if seen.at.is_none() && seen.anchors > 0 {
            note(LAST_STEP, anyhow!("its commit cannot be read"));
        }
        let index =
            vault.index().map_err(|error| note("the rescue copies", error)).unwrap_or_default();
        let files = seen.at.as_ref().map(|(_, anchor)| Snapshot::load(&objects, anchor.tree));
        let files = files.and_then(|files| files.map_err(|error| note(LAST_STEP, error)).ok());
        let files = files.unwrap_or_else(|| Snapshot::empty(&objects, Default::default()));

        let entries = index.entries.iter().filter(|(path, _)| {
            !index.is_lone_journal(path) && files.has_room_for(path).unwrap_or(true)
        });
        let versions: Vec<_> = entries.filter_map(|(_, entry)| entry.present()).collect();
        let mut rescue = plan_from_rescue(root, &vault, &index, &versions, |_| Some(IS_THERE))?;
        let taken: HashSet<_> =
            versions.iter().flat_map(|it| &it.files).map(|it| &*it.path).collect();
        let missing =
            |filter: &PathFilter| missing_of(root, &files, filter, |path| taken.contains(path));
        let covered = missing(&PathFilter::default()).unwrap_or_else(|error| {
            let Ok(names) = files.top_names() else {
                return (note(LAST_STEP, error), Vec::new()).1;
            };
            let part = |name: String| {
                missing(&PathFilter::new([name.clone()]))
                    .map_err(|it| note(&name, it))
                    .unwrap_or_default()
            };
            names.into_iter().flat_map(part).collect()
        });
        let made: HashSet<_> = covered.iter().map(|change| &change.path).collect();
        rescue.changes.retain(|change| !made.contains(&change.path));

        left_alone.extend(
            rescue
                .left_alone
                .into_iter()
                .map(|it| LeftAlone { failed: it.reason != IS_THERE, ..it }),
        );
        let uncopied =
            index.left_out.iter().filter(|(path, _)| root.join(path).symlink_metadata().is_err());
        left_alone.extend(uncopied.map(|(path, (why, _))| {
            LeftAlone::because(path, &format!("no full copy: {}", why.reason()))
        }));
        Ok(Self { covered, rescued: rescue.changes, left_alone })
    }

    /// For a writer whose store has been made from its spare.
    pub fn carry_out(writer: &mut Writer, spare: &Spare) -> Result<Self> {
        fail_point::pass("rebuilding");
        let plan = Self::plan(spare, &spare.last_seen()?, writer.project.root())?;
        let covered = writer.restorer().put_back(plan.covered, Source::Store)?.plan;
        let rescued = writer.restorer().put_back(plan.rescued, Source::RescueCopies)?.plan;
        turns::close_others(writer)?;
        fail_point::pass("rebuilt");
        writer.net.end_rebuild();
        let left_alone = [plan.left_alone, covered.left_alone, rescued.left_alone].concat();
        Ok(Self { covered: covered.changes, rescued: rescued.changes, left_alone })
    }
}

/// Finishes one that was cut short, before half a project is sealed as if the rest were deleted.
pub fn finish_rebuild(writer: &mut Writer) -> Result<()> {
    let spare = writer.net.spare().map(|claimed| &claimed.spare);
    let Some(spare) = spare.filter(|spare| spare.record.rebuilding.is_some()).cloned() else {
        return Ok(());
    };
    let failed = Rebuild::carry_out(writer, &spare)?.left_alone.into_iter().filter(|it| it.failed);
    let failed: String =
        failed.map(|it| format!("\n  not restored: {} ({})", it.path, it.reason)).collect();
    writer.store.notices.leave(format!(
        "The rebuild of this folder had been interrupted, and is finished now.{failed}"
    ))
}
