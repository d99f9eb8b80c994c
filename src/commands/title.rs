use std::process::ExitCode;

use anyhow::Result;

use super::Globals;
use crate::app::titler;

/// Have the model of an anchor's speedster write its title; a hook starts this in the background
#[derive(clap::Args)]
pub struct Args {
    anchor: String,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    titler::retitle(&globals.project()?, &args.anchor).map(|()| ExitCode::SUCCESS)
}
