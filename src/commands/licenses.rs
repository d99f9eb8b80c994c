use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Result;

use super::Globals;

const ONIGURUMA: &str = include_str!("oniguruma-license.txt");

/// Print the licences of the syntax definitions that colour diffs, and of their matcher
#[derive(clap::Args)]
pub struct Args {}

/// They ask for their text to go with every copy, which it does from inside the binary.
pub fn run(_: Args, globals: &Globals) -> Result<ExitCode> {
    let mut out = globals.paged();
    writeln!(out, "{ONIGURUMA}")?;
    for license in two_face::acknowledgement::listing().for_syntaxes() {
        writeln!(out, "\n== {}\n\n{}", license.rel_path.display(), license.text.trim())?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
