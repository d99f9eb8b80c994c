use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::CommandFactory as _;
use clap::builder::PossibleValuesParser;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::{Cli, Globals};
use crate::base::text::inert;
use crate::engine::{Project, Reader};

/// Set by the shell when it calls back for candidates.
const VARIABLE: &str = "FP_COMPLETE";
const MOST_OFFERED: usize = 100;

/// Print a shell's completion script, anchors included
///
/// For bash, add `source <(fp completions bash)` to `~/.bashrc`; zsh is the same. For fish, add
/// `fp completions fish | source` to `config.fish`.
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete in
    #[arg(value_parser = PossibleValuesParser::new(["bash", "zsh", "fish", "powershell", "elvish"]))]
    shell: String,
}

pub fn run(args: Args, _: &Globals) -> Result<ExitCode> {
    let shells = Shells::builtins();
    let shell = shells.completer(&args.shell).context("That shell is not supported")?;
    shell.write_registration(VARIABLE, "fp", "fp", "fp", &mut io::stdout())?;
    Ok(ExitCode::SUCCESS)
}

/// If a shell is asking for candidates, prints them and exits.
pub fn answer_shell() {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
}

/// Completes an argument with the newest anchors.
pub fn anchors() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let Ok(reader) =
            Project::discover(Path::new(".")).and_then(|project| Reader::open(&project))
        else {
            return Vec::new();
        };
        let candidate = |value: String, help: &str| {
            CompletionCandidate::new(value).help(Some(inert(help).into_owned().into()))
        };
        let timelines = reader.history.timelines();
        let anchors =
            timelines.all().take(MOST_OFFERED).map(|index| reader.history.anchor_at(index));
        let words = [
            ("@", "the current anchor"),
            ("@-", "one turn back"),
            ("latest", "the newest on this timeline"),
        ];
        let words = words.map(|(word, help)| candidate(word.to_owned(), help));
        anchors
            .map(|anchor| candidate(anchor.id.to_string(), &anchor.label.title))
            .chain(words)
            .collect()
    })
}
