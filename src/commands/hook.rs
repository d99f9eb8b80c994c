use std::io::{IsTerminal as _, Read as _, Write as _};
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::process::ExitCode;
use std::{io, panic};

use anyhow::{Result, anyhow, ensure};
use clap::error::ErrorKind;

use super::Globals;
use crate::agents::protocol::{HookAnswer, HookPhase, Payload, Reply};
use crate::app::hook;
use crate::base::problem::problem;
use crate::base::workers::on_few_workers;
use crate::{agents, terminal};

const MOST_PAYLOAD_BYTES: u64 = 64 << 20;

/// What an agent's hooks run; `fp setup` writes them
///
/// Reads the agent's payload on stdin. It exits with 0 whatever goes wrong, and prints nothing but
/// the agent's own JSON. FP_DISABLE=1, or a file `.fp/off` in the project, silences it.
#[derive(clap::Args)]
pub struct Args {
    /// The agent whose hook this is
    #[arg(long, value_name = "SLUG", value_parser = super::anchor::slug)]
    speedster: String,
    /// What has just happened
    #[arg(long)]
    phase: HookPhase,
}

pub fn run(args: Args, globals: &Globals) -> ExitCode {
    let input = read_stdin();
    if is_disabled() {
        return ExitCode::SUCCESS;
    }
    let payload = input.as_deref().map_err(|error| anyhow!("{error:#}")).and_then(Payload::new);
    let agent = agents::caller(&args.speedster, payload.as_ref().unwrap_or(&Payload::empty()));
    let slug = agent.map_or(args.speedster.as_str(), |agent| agent.slug());
    let answer = guarded(slug, || {
        globals.enter_directory()?;
        let read = |payload: &Payload| agents::read(agent, slug, args.phase, payload);
        Ok(match payload.and_then(|payload| read(&payload)) {
            Ok(call) => call.map(|call| hook::answer(call, None)).unwrap_or_default(),
            // The files can be sealed without knowing the session, but nobody can be blocked.
            Err(error) => match read(&Payload::empty())?.filter(|call| !call.folders.is_empty()) {
                Some(mut call) => {
                    call.event.is_guessed = true;
                    hook::answer(call, Some(&error))
                }
                None => return Err(error),
            },
        })
    });
    send(agents::reply(agent, &answer))
}

/// Answers for a hook whose flags clap refused. Its usual exit code, 2, would block the prompt.
pub fn forgive(error: &clap::Error) -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let commands = <super::Cli as clap::CommandFactory>::command();
    let command = arguments.iter().find(|word| commands.find_subcommand(word).is_some());
    let is_hook = command.is_some_and(|name| name == "hook");
    if !is_hook || matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        return None;
    }
    if io::stdin().is_terminal() {
        error.print().ok();
        return Some(ExitCode::SUCCESS);
    }
    let input = read_stdin().unwrap_or_default();
    if is_disabled() {
        return Some(ExitCode::SUCCESS);
    }
    let mut words = arguments.iter().flat_map(|word| word.to_str().unwrap_or_default().split('='));
    let wired =
        words.find(|word| *word == "--speedster").and_then(|_| words.next()).unwrap_or("an agent");
    let agent = agents::caller(wired, &Payload::new(&input).unwrap_or(Payload::empty()));
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let message = format!("The hook's command is wrong: {}", crate::base::text::one_line(cause));
    let answer = guarded(wired, || Err(problem(message, "Run `fp setup` to write it again.")));
    Some(send(agents::reply(agent, &answer)))
}

fn is_disabled() -> bool {
    std::env::var_os("FP_DISABLE").is_some_and(|value| !value.is_empty() && value != "0")
}

/// Reads to the end in any case, so that the agent never writes to a closed pipe.
fn read_stdin() -> Result<Vec<u8>> {
    let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
    if !stdin.is_terminal() {
        (&mut stdin).take(MOST_PAYLOAD_BYTES).read_to_end(&mut bytes)?;
        let excess = io::copy(&mut stdin, &mut io::sink())?;
        ensure!(excess == 0, "The agent's hook payload is over 64 MiB");
    }
    Ok(bytes)
}

/// Turns an error or a panic into a warning.
fn guarded(speedster: &str, work: impl FnOnce() -> Result<HookAnswer>) -> HookAnswer {
    // Some agents show stderr to the user, or pass it to the model.
    panic::set_hook(Box::new(|_| ()));
    let result =
        panic::catch_unwind(AssertUnwindSafe(|| on_few_workers(work))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(anyhow!(
                "A bug in fp: {}",
                text.or(panic.downcast_ref().copied()).unwrap_or("it panicked")
            ))
        });
    result.unwrap_or_else(|error| {
        let mut answer = HookAnswer::default();
        hook::report(&error, Path::new("."), speedster, &mut answer);
        answer
    })
}

fn send(reply: Reply) -> ExitCode {
    if let Some(json) = reply.stdout {
        writeln!(io::stdout(), "{json}").ok();
    }
    reply.stderr.into_iter().for_each(terminal::say);
    io::stdout().flush().ok();
    // Handing memory back first would take a twentieth of a step.
    signal_hook::low_level::exit(reply.exit_code.into())
}
