use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;

use super::Globals;
use crate::terminal;
use crate::text::count;

/// Compact the store now
///
/// fp does this by itself now and then. No anchor is dropped, only the steps of turns that are
/// over 7 days old. Packing needs `git` on PATH.
#[derive(clap::Args)]
pub struct Args {
    /// Only if it is due; how fp starts itself in the background
    #[arg(long, hide = true)]
    auto: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let Some(upkeep) = (if args.auto { project.gc_if_due()? } else { Some(project.gc()?) }) else {
        return Ok(ExitCode::SUCCESS);
    };
    crate::turns::quiet::drop_old(&project.write_store_only()?)?;
    if globals.json {
        terminal::print_json(&upkeep)?;
    } else {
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
    }
    let Some(reason) = upkeep.not_packed else { return Ok(ExitCode::SUCCESS) };
    terminal::warn(&format!("Objects could not be packed or pruned: {reason}"));
    terminal::hint(NOT_PACKED_HINT);
    Ok(ExitCode::FAILURE)
}

pub const NOT_PACKED_HINT: &str =
    "With git installed, run `fp gc` again. If git found damage, `fp check --verify` names it.";
