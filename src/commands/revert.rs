use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::restoring::{self, Consent};
use super::{Globals, completions};
use crate::engine::{Goal, Revert};
use crate::turns;

/// Take back one turn and keep everything since
///
/// Later turns and your unsealed edits stay, and the result is sealed. If later work changed the
/// same lines, nothing is changed and the files are listed.
#[derive(clap::Args)]
pub struct Args {
    /// The turn to take back
    #[arg(required_unless_present = "session", conflicts_with = "session", add = completions::anchors())]
    anchor: Option<String>,
    /// Take back every turn of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// On a conflict, write conflict markers instead of stopping
    #[arg(long)]
    markers: bool,
    #[command(flatten)]
    consent: Consent,
    /// Take back only the changes to these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let paths = project.filter(&args.paths)?;
    restoring::run(&project, globals, &args.consent, &|reader| {
        let revert = match (&args.anchor, &args.session) {
            (Some(anchor), _) => reader.revert_of(reader.resolve(anchor)?)?,
            (None, session) => reader.revert_of_session(session.as_deref().unwrap_or_default())?,
        };
        let label = turns::claim(&project, revert.label.clone());
        Ok(Goal::Revert(Box::new(Revert {
            paths: paths.clone(),
            markers: args.markers,
            label,
            ..revert
        })))
    })
}
