//! What the command line, the MCP server and the two browsers share: actions on a project, and
//! their results as plain data. The data's JSON form is what `--json` prints. Nothing here prints.

pub mod anchors;
pub mod browse;
pub mod chat;
pub mod check;
pub mod confirm;
pub mod diff;
pub mod forget;
pub mod handoff;
pub mod hook;
pub mod log;
pub mod notes;
pub mod restore;
pub mod status;
pub mod titler;
pub mod turns;
pub mod wording;

use std::process::{Command, Stdio};

use anyhow::Result;

use crate::base::environment::users_command;
use crate::base::text::inert;
use crate::engine::restore::Outcome;
use crate::engine::{Project, WriteOptions, Writer};

/// The one way in which a command gets to write: runs `work` under the lock, once interrupted
/// work is settled. `notify` gets what the person should hear about besides.
pub fn write<T>(
    project: &Project,
    notify: &mut dyn FnMut(String),
    work: impl FnOnce(&mut Writer) -> Result<T>,
) -> Result<T> {
    let mut writer = project.write(WriteOptions::default())?;
    writer
        .settled
        .take()
        .map(|outcome| settled_notice(&outcome))
        .into_iter()
        .for_each(&mut *notify);
    let result = turns::close_stale(&mut writer).and_then(|()| work(&mut writer));
    writer.take_notices().into_iter().for_each(notify);
    release(writer);
    result
}

/// Lets go of the lock, and starts upkeep in the background if it has become due.
pub fn release(writer: Writer) {
    let root = writer.upkeep_is_due.then(|| writer.project().root().to_owned());
    drop(writer);
    if let (Some(root), Ok(fp)) = (root, std::env::current_exe()) {
        // If it does not start, the next write tries again.
        detach(users_command(fp).current_dir(root).args(["gc", "--auto"])).ok();
    }
}

/// Starts a process that outlives this one and holds none of its streams open.
pub fn detach(command: &mut Command) -> std::io::Result<()> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_GROUP_WITHOUT_WINDOW: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_GROUP_WITHOUT_WINDOW);
    }
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A server lives long enough to have to collect it.
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// What became of a timetravel or a bisect that had been cut short.
pub fn settled_notice(outcome: &Outcome) -> String {
    let mut notice = "A timetravel had been interrupted, and is finished now.".to_owned();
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
