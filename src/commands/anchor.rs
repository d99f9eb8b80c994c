use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::Result;

use super::Globals;
use crate::app::anchors;
use crate::app::notes::Remarks;
use crate::base::text::{inert, one_line};
use crate::model::anchors::{HUMAN, Label};
use crate::terminal::{self, show};

/// Seal the files as they are now
///
/// With nothing changed no anchor is added, and `-m` names the current one instead. An anchor has
/// one name, and a name that is in use moves. Notes go on
/// the new anchor or else the current one; `fp log` and `fp handoff` show them.
#[derive(clap::Args)]
pub struct Args {
    /// A title for the anchor [default: the local time]
    #[arg(short = 'm', long = "message", value_name = "TITLE", allow_hyphen_values = true)]
    title: Option<String>,
    /// Who made the changes
    #[arg(long, value_name = "SLUG", default_value = HUMAN, value_parser = slug)]
    speedster: String,
    /// The session to file the anchor under [default: the speedster's slug]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    #[command(flatten)]
    remarks: Remarks,
}

pub fn slug(text: &str) -> Result<String, &'static str> {
    let is_slug =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_slug {
        Ok(text.to_owned())
    } else {
        Err("use letters, digits and dashes, as in `claude-code`")
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let wanted_name = args.title.as_deref().map(one_line);
    let session = args.session.unwrap_or_else(|| args.speedster.clone());
    let label = args.remarks.put_on(Label {
        speedster: args.speedster,
        session,
        ..Label::human(args.title.unwrap_or_default())
    })?;
    let is_noted = !label.extra.is_empty();
    let report = anchors::seal(&globals.project()?, label, &mut super::notify)?;
    if globals.json {
        return terminal::print_json(&report).map(|()| ExitCode::SUCCESS);
    }
    let (anchor, mut out) = (&report.anchor, io::stdout());
    let id = show::id(&anchor.id);
    match anchor.name.as_deref().filter(|_| anchor.name == wanted_name) {
        _ if report.sealed => writeln!(
            out,
            "{}",
            format!("Sealed {id} {}  {}", show::title(anchor), show::short_counts(report.changes))
                .trim_end()
        )?,
        Some(name) => writeln!(out, "Nothing changed; named {id} [{}]", inert(name))?,
        None if is_noted => {
            writeln!(out, "Nothing changed; noted on {id} {}", show::title(anchor))?
        }
        None => writeln!(out, "Nothing changed since {id} {}", show::title(anchor))?,
    }
    if is_noted {
        show::notes(anchor).iter().try_for_each(|note| writeln!(out, "  {note}"))?;
    }
    if report.sealed && anchor.flashpoint {
        terminal::note(&format!(
            "This is a flashpoint: timeline #{} begins here. `fp log --all` shows the others.",
            anchor.timeline
        ));
    }
    Ok(ExitCode::SUCCESS)
}
