//! Everything that touches the terminal. Results go to stdout, all else to stderr.

pub mod interrupt;
pub mod log_page;
mod pager;
pub mod paint;
pub mod patch;
pub mod picker;
mod progress;
pub mod show;
pub mod summary;

use std::fmt::Display;
use std::io::{self, IsTerminal as _, Write as _};

use anyhow::Result;
use clap::ColorChoice;
use console::style;
use serde::Serialize;

pub use self::pager::Output;
pub use self::progress::progress;
use crate::base::problem::{hint_of, problem};
use crate::base::text::inert_lines;

/// Applies `--color` and `NO_COLOR` to all styled text.
pub fn choose_color(choice: ColorChoice) {
    let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let enabled = match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto if declined => false,
        ColorChoice::Auto => return,
    };
    console::set_colors_enabled(enabled);
    console::set_colors_enabled_stderr(enabled);
}

/// Whether a person is there to answer a question.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Prints a line to stderr as it is. A closed stderr is no reason to stop.
pub fn say(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// Prints lines that were styled for stdout to stderr.
pub fn say_styled(lines: &str) {
    let lines = lines.trim_end_matches('\n');
    if console::colors_enabled_stderr() {
        say(lines)
    } else {
        say(console::strip_ansi_codes(lines))
    }
}

pub fn note(message: &str) {
    say(format_args!("{} {}", style("Note:").for_stderr().cyan().bold(), inert_lines(message)));
}

pub fn warn(message: &str) {
    say(format_args!(
        "{} {}",
        style("Warning:").for_stderr().yellow().bold(),
        inert_lines(message)
    ));
}

pub fn hint(message: &str) {
    say(format_args!("{} {}", style("Hint:").for_stderr().cyan().bold(), inert_lines(message)));
}

pub fn print_error(error: &anyhow::Error) {
    let message = format!("{error:#}");
    say(format_args!("{} {}", style("Error:").for_stderr().red().bold(), inert_lines(&message)));
    if let Some(message) = hint_of(error) {
        hint(message);
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_string(value)?;
    // JSON allows these controls as they are, and a terminal would obey them.
    if json.contains(char::is_control) {
        let escaped =
            |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
        json = json.chars().map(escaped).collect();
    }
    Ok(writeln!(io::stdout(), "{json}")?)
}

/// Asks a yes-or-no question whose default is no. `flag` is what answers it in a script.
pub fn confirm(question: &str, flag: &str) -> Result<bool> {
    if !is_interactive() {
        return Err(problem(
            "There is no terminal to ask for confirmation, so nothing was changed.",
            format!("Add `{flag}` to go ahead."),
        ));
    }
    Ok(ask(|| dialoguer::Confirm::new().with_prompt(question).default(false).interact_opt())?
        .unwrap_or(false))
}

/// Runs a dialoguer prompt, which by itself would leave the cursor hidden after Ctrl-C.
pub fn ask<T>(prompt: impl FnOnce() -> dialoguer::Result<T>) -> Result<T> {
    Ok(interrupt::during(|| Ok(prompt()?))?)
}
