//! The hidden commands that user interfaces read. Fields may be added, never changed. They never
//! seal or lock, and with no store they answer as for an empty history.

mod views;
mod whole_history;

use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Result;

use self::whole_history::{stages, timeline};
use super::Globals;
use crate::base::problem::problem;
use crate::engine::Reader;
use crate::engine::query::{Workspace, file_bytes};
use crate::model::anchors::AnchorId;
use crate::model::diff::quoted;
use crate::model::files::{Change, PathFilter};
use crate::terminal::{self, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Porcelain {
    /// Every anchor, newest first, after a row for the working copy
    #[command(name = "_timeline", hide = true)]
    Timeline,
    /// The anchors grouped by git commit
    #[command(name = "_stages", hide = true)]
    Stages,
    /// The ids on the current path, the working copy's first
    #[command(name = "_active", hide = true)]
    Active,
    /// The files that an anchor changed
    #[command(name = "_files", hide = true)]
    Files {
        anchor: String,
        /// End each line with NUL, and quote no name
        #[arg(short)]
        z: bool,
    },
    /// The id of an anchor's parent
    #[command(name = "_parent", hide = true)]
    Parent { anchor: String },
    /// The bytes of a file in an anchor; the path is relative to the project's root
    #[command(name = "_show", hide = true)]
    Show {
        anchor: String,
        #[arg(allow_hyphen_values = true)]
        path: String,
    },
    /// A token that changes whenever history or the current anchor does
    #[command(name = "_tip", hide = true)]
    Tip,
    #[command(flatten)]
    View(views::View),
}

pub fn run(command: Porcelain, globals: &Globals) -> Result<ExitCode> {
    let project = globals.project()?;
    let is_working_copy = |typed: &str| typed == AnchorId::WORKING_COPY.to_string();
    let mut out = Output::plain();
    match command {
        Porcelain::View(view) => views::run(view, &project, &mut out)?,
        Porcelain::Tip => writeln!(out, "{}", project.tip()?)?,
        Porcelain::Timeline => terminal::print_json(&timeline(&Reader::open(&project)?))?,
        Porcelain::Stages => terminal::print_json(&stages(&Reader::open(&project)?))?,
        Porcelain::Active => {
            let reader = Reader::open(&project)?;
            let timelines = reader.history.timelines();
            let path =
                timelines.path_from(timelines.current()).map(|index| reader.history.id_at(index));
            [AnchorId::WORKING_COPY]
                .into_iter()
                .chain(path)
                .try_for_each(|id| writeln!(out, "{id}"))?;
        }
        Porcelain::Files { anchor, z } => {
            let reader = Reader::open(&project)?;
            let changes = match is_working_copy(&anchor) {
                _ if reader.history.is_empty() => Vec::new(),
                true => Workspace::of(&reader.project, &reader.history)?.unsealed,
                false => reader.history.changes_at(
                    reader.history.index_of(reader.resolve(&anchor)?)?,
                    &PathFilter::default(),
                )?,
            };
            let mut files: Vec<_> = changes.iter().filter_map(Change::of_files).collect();
            files.sort_by(|a, b| a.path.cmp(&b.path));
            for file in files {
                if z {
                    write!(out, "{}\t{}\0", file.status(), file.path)?
                } else {
                    writeln!(out, "{}\t{}", file.status(), quoted(&file.path))?
                }
            }
        }
        Porcelain::Parent { anchor } => {
            let reader = Reader::open(&project)?;
            let parent = if reader.history.is_empty() || is_working_copy(&anchor) {
                reader.history.current()
            } else {
                reader.history.parent(reader.resolve(&anchor)?)?
            };
            parent.map_or(Ok(()), |parent| writeln!(out, "{parent}"))?;
        }
        Porcelain::Show { anchor, path } => {
            let reader = Reader::open(&project)?;
            let id = (!is_working_copy(&anchor)).then(|| reader.resolve(&anchor)).transpose()?;
            let missing = || {
                problem(
                    format!("{anchor} has no file {path}"),
                    "Give the path from the project's root, as `fp _files` prints it.",
                )
            };
            out.write_all(
                &file_bytes(
                    &project,
                    &reader.history,
                    id,
                    &project.relative(&project.root().join(&path))?,
                )?
                .ok_or_else(missing)?,
            )?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
