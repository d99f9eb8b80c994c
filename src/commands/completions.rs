use std::collections::HashSet;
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
use crate::model::anchors::{Anchor, HUMAN, History, LAST};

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

fn candidate(value: &str, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(&*inert(value)).help(Some(inert(help).into_owned().into()))
}

/// Offers nothing where there is no history to read.
fn from_history(offer: fn(&History) -> Vec<CompletionCandidate>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let reader = Project::discover(Path::new(".")).and_then(|project| Reader::open(&project));
        reader.map(|reader| offer(&reader.history)).unwrap_or_default()
    })
}

fn newest(history: &History) -> Vec<Anchor> {
    history.timelines().all().take(MOST_OFFERED).map(|index| history.anchor_at(index)).collect()
}

/// Completes an argument with the newest anchors.
pub fn anchors() -> ArgValueCandidates {
    from_history(|history| {
        let words = [
            ("@", "the current anchor"),
            ("@-", "one turn back"),
            ("latest", "the newest on this timeline"),
        ];
        let anchors = newest(history).into_iter();
        anchors
            .map(|anchor| candidate(&anchor.id.to_string(), &anchor.label.title))
            .chain(words.map(|(word, help)| candidate(word, help)))
            .collect()
    })
}

/// Completes an argument with the newest sessions, each beside its last turn's title.
pub fn sessions() -> ArgValueCandidates {
    from_history(|history| {
        let mut seen = HashSet::new();
        let labels = newest(history).into_iter().map(|anchor| anchor.label);
        labels
            .filter(|label| label.speedster != HUMAN && seen.insert(label.session.clone()))
            .map(|label| candidate(&label.session, &label.title))
            .chain([candidate(LAST, "the session that sealed last")])
            .collect()
    })
}
