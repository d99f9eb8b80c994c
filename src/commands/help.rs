//! The top page of the help, with the commands under headings. clap has only one list for them.

use std::fmt::Write as _;

use clap::CommandFactory as _;

use super::Cli;

/// The last heading takes every command that is under no other.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Commands", &["anchor", "timetravel", "diff"]),
    ("Find and read", &["log", "show", "status", "blame", "bisect", "ui", "web"]),
    ("Keep, undo and hand on", &["revert", "apply", "recover", "export", "handoff"]),
    ("Agents", &["setup", "check", "run", "mcp", "hook"]),
    ("Housekeeping", &[]),
];

/// Made only when help is asked for, so that no hook pays for it.
pub fn grouped() -> clap::Command {
    let (command, mut built) = (Cli::command(), Cli::command());
    built.build();
    let (header, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let is_listed = |it: &&clap::Command| !it.is_hide_set() && it.get_name() != "help";
    let mut rest: Vec<_> = built.get_subcommands().filter(is_listed).collect();
    let width = rest.iter().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut page = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        write!(page, "\n{header}{heading}:{header:#}\n").expect("a string takes any text");
        for it in rest.extract_if(.., |it| names.is_empty() || names.contains(&it.get_name())) {
            let (name, about) = (it.get_name(), it.get_about().cloned().unwrap_or_default());
            writeln!(page, "  {literal}{name:width$}{literal:#}  {about}")
                .expect("a string takes any text");
        }
    }
    page += &format!("\n{header}Global options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(page)
}
