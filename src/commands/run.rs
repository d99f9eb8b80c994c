use std::ffi::OsString;
use std::path::Path;
use std::process::{self, ExitCode, ExitStatus};

use anyhow::Result;

use super::Globals;
use crate::app::{run, turns};
use crate::base::environment::{now_ms, users_command};
use crate::base::problem::problem;
use crate::model::anchors::HUMAN;
use crate::model::turn::{Event, EventKind};
use crate::terminal::{self, show};

/// Record any command as a turn
///
/// For codemods, formatters and agents without hooks. Your own edits are sealed first, and then
/// what the command changed, even if it fails. Its exit code is passed on.
#[derive(clap::Args)]
pub struct Args {
    /// A title for the anchor [default: the command]
    #[arg(short = 'm', long = "message", value_name = "TITLE", allow_hyphen_values = true)]
    title: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let program = which::which(&args.command[0]).map_err(|_| {
        let name = args.command[0].to_string_lossy();
        problem(
            format!("{name} is not a program that can be run."),
            "For a shell line, use `fp run -- sh -c '...'`",
        )
    })?;
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let line = shlex::try_join(words.iter().map(AsRef::as_ref))?;
    let name = Path::new(&args.command[0]).file_stem().unwrap_or_default().to_string_lossy();
    let speedster = super::anchor::slug(&name).ok().filter(|slug| slug != HUMAN);
    let session = format!("run-{:x}-{}", now_ms(), process::id());
    let start = Event {
        prompt: Some(args.title.map_or(line.clone(), |title| format!("{title}\n\n{line}"))),
        pid: Some(process::id()),
        can_block: false,
        ..Event::new(EventKind::Start, speedster.as_deref().unwrap_or("run"), Some(session))
    };
    run::begin(&project, &start, &mut super::notify)?
        .iter()
        .for_each(|warning| terminal::warn(warning));

    // Ctrl-C reaches the command too; fp stays to seal what it had done.
    terminal::interrupt::defer();
    let mut command = users_command(program);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, &args.command[0]);
    let session = turns::own_turn(&project).map_or(start.session.clone(), |turn| turn.session);
    let status = command.args(&args.command[1..]).env(turns::SESSION_VARIABLE, session).status();

    let sealed = run::end(&project, start, &mut super::notify);
    // Stdout is the command's, and so is the exit code unless that would hide a failure.
    match &sealed {
        Ok(Some(anchor)) => terminal::say_styled(&format!(
            "Sealed {} {}\n",
            show::id(&anchor.id),
            show::title(anchor)
        )),
        Ok(None) => {}
        Err(error) => terminal::print_error(error),
    }
    Ok(ExitCode::from(exit_code(status?).max(sealed.is_err().into())))
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
