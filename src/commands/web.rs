use std::io::{self, Write as _};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::Globals;
use crate::engine::Project;
use crate::terminal;
use crate::web::Server;

/// Browse the timelines in a local web page
///
/// The page is served on 127.0.0.1 only, at an address that holds a random token. Whoever on this
/// machine has that address can read the history and restore files, until Ctrl-C.
#[derive(clap::Args)]
pub struct Args {
    /// The port to listen on [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address; do not open a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let server = Server::bind(Project::discover(Path::new("."))?, args.port.unwrap_or(0))?;
    let url = server.url();
    if globals.json {
        terminal::print_json(&serde_json::json!({ "url": url }))?;
    } else {
        writeln!(io::stdout(), "{url}")?;
    }
    terminal::say("Serving the timelines at that address. Ctrl-C stops.");
    if !args.no_open && open::that_detached(&url).is_err() {
        terminal::note("No browser could be started; open the address yourself.");
    }
    server.serve()?;
    Ok(ExitCode::SUCCESS)
}
