//! Better advice than clap's for what people who know git or other tools are likely to type.

use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};

use crate::base::problem::problem;
use crate::terminal;

const BAD_USAGE: u8 = 2;

/// Prints the advice, if there is any for this error.
pub fn explain(error: &clap::Error) -> Option<ExitCode> {
    let typed = |kind| error.get(kind).map(ToString::to_string);
    let (message, hint) = match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let command = typed(ContextKind::InvalidSubcommand)?;
            let hint = match command.as_str() {
                "undo" | "restore" | "checkout" | "reset" => {
                    "`fp timetravel @-` goes back one turn, and `fp revert ANCHOR` takes back an earlier one."
                }
                "cherry-pick" => "`fp apply ANCHOR` brings one turn's changes into the present.",
                "fork" | "branch" => {
                    "Go back with `fp timetravel` and change something: the next anchor begins a new timeline."
                }
                _ => return None,
            };
            (format!("There is no command `{command}`."), hint.to_owned())
        }
        ErrorKind::UnknownArgument => {
            let path = typed(ContextKind::InvalidArg).filter(|path| Path::new(path).exists())?;
            (
                format!("`{path}` was not expected here."),
                format!("Paths go after `--`, as in `fp log -- {path}`"),
            )
        }
        _ => return None,
    };
    terminal::print_error(&problem(message, hint));
    Some(ExitCode::from(BAD_USAGE))
}
