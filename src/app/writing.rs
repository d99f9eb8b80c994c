//! The way in which an action gets to write.

use anyhow::{Result, ensure};

use super::recover::{self, vanished};
use super::turns;
use crate::base::environment::{detach, users_command};
use crate::base::text::inert;
use crate::engine::restore::Outcome;
use crate::engine::spare::Effort;
use crate::engine::{Project, WriteOptions, Writer};

/// The front for which an action runs.
pub trait Listener {
    /// Gets what the person should hear about besides.
    fn notify(&mut self, notice: String);

    /// The wait for the lock can outlast the person's wish.
    fn has_cancelled(&self) -> bool {
        false
    }
}

impl<F: FnMut(String)> Listener for F {
    fn notify(&mut self, notice: String) {
        self(notice);
    }
}

/// Runs `work` under the lock, once interrupted work is settled.
pub(super) fn write<T>(
    project: &Project,
    listener: &mut dyn Listener,
    work: impl FnOnce(&mut Writer) -> Result<T>,
) -> Result<T> {
    write_with(project, WriteOptions::default(), listener, work)
}

pub(super) fn write_with<T>(
    project: &Project,
    options: WriteOptions,
    listener: &mut dyn Listener,
    work: impl FnOnce(&mut Writer) -> Result<T>,
) -> Result<T> {
    vanished::put_back_for_command(project)?;
    let (mut writer, settled) = Writer::open(project, options)?;
    settled.iter().for_each(|outcome| listener.notify(settled_notice(outcome)));
    let caught_up = take_up_unfinished(&mut writer).and_then(|()| turns::close_stale(&mut writer));
    let result = caught_up.and_then(|()| {
        ensure!(!listener.has_cancelled(), "The call was cancelled.");
        work(&mut writer)
    });
    writer.store.notices.take().into_iter().for_each(|notice| listener.notify(notice));
    release(writer);
    result
}

/// What began before the store was there: a rebuild that was cut short, or a turn in an empty folder.
pub(super) fn take_up_unfinished(writer: &mut Writer) -> Result<()> {
    recover::finish_rebuild(writer)?;
    turns::adopt_waiting(writer)
}

/// Seals the turns that were interrupted, as every write does first.
pub fn catch_up(project: &Project, listener: &mut dyn Listener) -> Result<()> {
    write(project, listener, |_| Ok(()))
}

/// Lets go of the lock, and starts upkeep in the background if it has become due.
pub(super) fn release(mut writer: Writer) {
    writer.finish(Effort::Quick);
    let root = writer.store.is_upkeep_due.get().then(|| writer.project.root().to_owned());
    drop(writer);
    if let (Some(root), Ok(fp)) = (root, std::env::current_exe()) {
        // If it does not start, the next write tries again.
        detach(users_command(fp).current_dir(root).args(["gc", "--auto"])).ok();
    }
}

/// What became of a timetravel or a bisect that had been cut short.
pub(super) fn settled_notice(outcome: &Outcome) -> String {
    let what = if outcome.is_recovery { "A recovery" } else { "A timetravel" };
    let mut notice = format!("{what} had been interrupted, and is finished now.");
    if let Some(safety) = &outcome.safety {
        notice += &format!(
            " What had been written since is saved: `fp timetravel {}` brings it back.",
            safety.id
        );
    }
    for path in outcome.plan.left_alone.iter().filter(|path| path.failed) {
        notice += &format!("\n  not restored: {} ({})", inert(&path.path), path.reason);
    }
    notice
}
