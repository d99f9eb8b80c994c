//! Upkeep, which takes the lock only between its slow parts.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::turns::quiet;
use crate::base::environment::now_ms;
use crate::base::text::count;
use crate::engine::spare::{DataFolder, Effort, Spare, expire};
use crate::engine::store::{PruneMode, StoreDir, UpkeepCounters};
use crate::engine::upkeep::{
    Compaction, Upkeep, UpkeepLock, drop_steps, mend_objects, old_steps, size_is_news, size_notice,
    tell_size,
};
use crate::engine::{Project, Reader, Writer, renew_change_index};
use crate::model::files::Hash;

/// Long enough for a waiting hook to take the lock.
const GAP: Duration = Duration::from_millis(4);

/// Compacts the store now, after any upkeep that is under way. Also gives the waiting notices.
pub fn now(project: &Project) -> Result<(Upkeep, Vec<String>)> {
    let dir = project.require_store()?;
    let _alone = UpkeepLock::acquire(&dir)?;
    let report = compact(project, &dir, Some(PruneMode::Spare), &HashSet::new())?;
    let writer = Writer::open_for_upkeep(project)?;
    quiet::drop_old(&writer.store, &writer.history)?;
    Ok((report, writer.store.notices.take()))
}

/// For the background, where there is nobody to tell.
pub fn if_due(project: &Project) -> Result<Option<Upkeep>> {
    let Some(dir) = project.store()? else { return Ok(None) };
    catch_spare_up(project, &dir)?;
    let Some((_alone, is_whole)) = UpkeepLock::acquire_if_due(&dir)? else { return Ok(None) };
    let report = compact(project, &dir, is_whole.then_some(PruneMode::Spare), &HashSet::new())?;
    let writer = Writer::open_for_upkeep(project)?;
    if report.unreadable > 0 {
        writer.store.notices.leave(format!(
            "{} in the store cannot be read. `fp check --verify` names the anchors.",
            count(report.unreadable, "object")
        ))?;
    }
    quiet::drop_old(&writer.store, &writer.history)?;
    Ok(Some(report))
}

/// Makes the copy that was too large for a command that someone waited for.
fn catch_spare_up(project: &Project, dir: &StoreDir) -> Result<()> {
    if !Spare::of(project).is_ok_and(|spare| spare.is_some_and(|spare| spare.is_behind())) {
        return Ok(());
    }
    let _alone = UpkeepLock::acquire(dir)?;
    copy_to_spare(project, dir);
    Writer::open_for_upkeep(project)?.finish(Effort::Whole);
    Ok(())
}

/// Without the writers' lock. The next writer meets any trouble too, and notes it.
fn copy_to_spare(project: &Project, dir: &StoreDir) {
    if let Some(spare) = Spare::of(project).ok().flatten().filter(Spare::has_contents) {
        spare.copy_objects_of(dir).ok();
    }
}

/// Needs the [`UpkeepLock`]. See [`Compaction::begin`] and [`Compaction::prune`] for the rest.
pub(super) fn compact(
    project: &Project,
    dir: &StoreDir,
    mode: Option<PruneMode>,
    forgotten_files: &HashSet<Hash>,
) -> Result<Upkeep> {
    let open = || Writer::open_for_upkeep(project);
    let mut report = Upkeep { bytes_before: dir.size(), ..Upkeep::default() };
    dir.empty_trash();

    let old = old_steps(&Reader::open(project)?.history);
    let mut writer = open()?;
    report.steps_dropped = drop_steps(&mut writer.editor(), &old)?;
    UpkeepCounters::load(dir).restarted(mode.is_some()).save(dir);
    drop(writer);

    let mut compaction = Compaction::begin(dir, mode, forgotten_files)?;
    if !compaction.lost.is_empty() || !compaction.strays().is_empty() {
        let mut writer = open()?;
        writer.net.mend_objects(&writer.store, &writer.history)?;
        mend_objects(&mut writer.editor(), project, &compaction.strays())?;
        drop(writer);
        compaction = Compaction::begin(dir, mode, forgotten_files)?;
    }
    compaction.pack(&mut report)?;
    compaction.catch_up(dir)?;
    copy_to_spare(project, dir);

    let writer = open()?;
    let aftermath = compaction.prune(&writer.store, &writer.history, &writer.net, &mut report)?;
    // Forgotten bytes could come back from the spare, were the store deleted and refilled meanwhile.
    let writer = Some(writer).filter(|_| mode == Some(PruneMode::Purge));
    aftermath.clear_away(dir, &mut report)?;
    writer.map_or(Ok(()), |writer| writer.store.ensure_still_there())?;

    let mut writer = open()?;
    while mode.is_some() && writer.net.drop_some_empty_folders(&writer.store) {
        drop(writer);
        std::thread::sleep(GAP);
        writer = open()?;
    }
    writer.net.vault().map(|vault| vault.drop_old(now_ms()));
    writer.finish(Effort::Whole);
    drop(writer);
    // It is no reason to fail for this project.
    DataFolder::of_user().and_then(|data| expire(&data)).ok();

    let history = Reader::open(project)?.history;
    renew_change_index(dir, &history);
    report.bytes_after = dir.size();
    if size_is_news(dir, report.bytes_after) {
        let notice = size_notice(dir, &history, report.bytes_after);
        tell_size(&open()?.store, notice)?;
    }
    Ok(report)
}
