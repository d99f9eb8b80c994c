use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;

use super::Globals;
use crate::app::gc;
use crate::base::text::count;
use crate::engine::upkeep::Upkeep;
use crate::terminal;

/// Compact the store now
///
/// fp does this by itself now and then. No anchor is dropped, only the steps of turns that are
/// over 7 days old. It also mends what damage it can. With `git` on PATH the store gets smaller.
#[derive(clap::Args)]
pub struct Args {
    /// Only if it is due; how fp starts itself in the background
    #[arg(long, hide = true)]
    auto: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let done = match args.auto {
        true => gc::if_due(&project)?.map(|upkeep| (upkeep, Vec::new())),
        false => Some(gc::now(&project)?),
    };
    let Some((upkeep, notices)) = done else { return Ok(ExitCode::SUCCESS) };
    let printed = print(&upkeep, globals);
    // They have been taken from the store, so they are shown whatever became of stdout.
    notices.iter().for_each(|notice| terminal::note(notice));
    printed?;
    if upkeep.unreadable > 0 {
        terminal::warn(&format!(
            "{} that anchors need cannot be read. `fp check --verify` names the anchors.",
            count(upkeep.unreadable, "object")
        ));
    }
    if let Some(reason) = &upkeep.not_packed {
        terminal::warn(&format!("Without git's deltas, the store stays larger: {reason}"));
    }
    if let Some(reason) = &upkeep.not_pruned {
        terminal::warn(&format!("Not all that is unneeded could be deleted: {reason}"));
        terminal::hint(NOT_PRUNED_HINT);
    }
    let is_done = upkeep.not_packed.is_none() && upkeep.not_pruned.is_none();
    Ok(if is_done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub const NOT_PRUNED_HINT: &str = "`fp check --verify` names any damage. Run `fp gc` again once the cause is gone, or the damaged anchors are forgotten.";

fn print(upkeep: &Upkeep, globals: &Globals) -> Result<()> {
    if globals.json {
        return terminal::print_json(upkeep);
    }
    let dropped = if upkeep.steps_dropped > 0 {
        format!(" Dropped {}.", count(upkeep.steps_dropped, "old step"))
    } else {
        String::new()
    };
    writeln!(
        io::stdout(),
        "The store went from {} to {}.{dropped}",
        ByteSize(upkeep.bytes_before),
        ByteSize(upkeep.bytes_after)
    )?;
    Ok(())
}
