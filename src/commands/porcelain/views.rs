//! The porcelain whose cost does not grow with the history, or that answers as it goes.

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::app::browse::files::{ChangedFiles, Subject, TypedSubject};
use crate::app::browse::history::LoadedHistory;
use crate::app::browse::outline::{Outline, PageRequest};
use crate::app::browse::search::Query;
use crate::app::browse::troubles::troubles;
use crate::app::turns;
use crate::engine::Project;
use crate::model::files::{Hash, PathFilter};
use crate::terminal::print_json;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum View {
    /// The tip, the turns under way and what needs attention
    #[command(name = "_state", hide = true)]
    State,
    /// A page of anchors, newest first
    #[command(name = "_anchors", hide = true)]
    Anchors {
        #[command(flatten)]
        limit: Limit,
        /// Start after this anchor
        #[arg(long)]
        after: Option<String>,
        /// Those of every timeline
        #[arg(long)]
        all: bool,
        /// Those that this timeline has off the current one
        #[arg(long, conflicts_with_all = ["all", "path"])]
        timeline: Option<u32>,
        /// Those that changed this file, from the project's root
        #[arg(long)]
        path: Option<String>,
    },
    /// One anchor with its steps
    #[command(name = "_anchor", hide = true)]
    OneAnchor { anchor: String },
    /// The files that differ, with the blobs of their two sides
    #[command(name = "_changes", hide = true)]
    Changes {
        #[command(flatten)]
        subject: SubjectFlags,
        #[command(flatten)]
        limit: Limit,
        /// Also read the files, for counts and remarks
        #[arg(long)]
        read: bool,
        /// From the project's root
        paths: Vec<String>,
    },
    /// The bytes of a side that `_changes` named
    #[command(name = "_blob", hide = true)]
    Blob {
        blob: String,
        #[command(flatten)]
        subject: SubjectFlags,
    },
    /// A line for each anchor that has this text in its label, its paths or its changed lines
    #[command(name = "_search", hide = true)]
    Search {
        #[command(flatten)]
        limit: Limit,
        text: String,
    },
}

#[derive(clap::Args)]
pub struct Limit {
    /// At most this many
    #[arg(short = 'n', default_value_t = usize::MAX, hide_default_value = true)]
    most: usize,
}

#[derive(clap::Args)]
pub struct SubjectFlags {
    /// An anchor or `workspace`; alone, what that changed
    #[arg(long, required_unless_present = "session")]
    to: Option<String>,
    /// An anchor or `workspace`
    #[arg(long, requires = "to")]
    from: Option<String>,
    /// A session's net work
    #[arg(long, conflicts_with = "to")]
    session: Option<String>,
}

impl SubjectFlags {
    fn resolve(self, history: &LoadedHistory) -> Result<Subject> {
        let Self { from, to, session } = self;
        TypedSubject { from, to, session }.resolve(&history.reader)
    }
}

pub fn run(view: View, project: &Project, out: &mut dyn Write) -> Result<()> {
    match view {
        View::State => print_json(&json!({
            "tip": project.tip()?,
            "root": project.root().to_string_lossy(),
            "openTurns": turns::open_turns(project),
            "troubles": troubles(project),
        })),
        View::Anchors { limit: Limit { most }, after, all, timeline, path } => {
            print_json(&Outline::load(project)?.page(&PageRequest {
                all,
                timeline,
                path,
                after,
                most,
            })?)
        }
        View::OneAnchor { anchor } => print_json(&Outline::load(project)?.anchor(&anchor)?),
        View::Changes { subject, limit, read, paths } => {
            let history = LoadedHistory::load(project)?;
            let subject = subject.resolve(&history)?;
            let changed = ChangedFiles::load(history, subject, PathFilter::new(paths))?;
            let (files, total) = (changed.with_sides(limit.most, read)?, changed.entries.len());
            print_json(&json!({"files": files, "total": total, "remarks": changed.remarks}))
        }
        View::Blob { blob, subject } => {
            let (history, hash) = (LoadedHistory::load(project)?, Hash::from_hex(&blob));
            let hash = hash.context("That is no blob of `fp _changes`")?;
            Ok(out.write_all(&ChangedFiles::blob(&history, subject.resolve(&history)?, hash)?)?)
        }
        View::Search { limit, text } => search(&Outline::load(project)?, text.trim(), limit.most),
    }
}

fn search(outline: &Outline, text: &str, mut most: usize) -> Result<()> {
    let (history, mut printed) = (&outline.history, Ok(()));
    _ = Query::new(text)?.run(
        history.reader.differ(),
        history.timelines.all().collect(),
        |verdicts| {
            let hits =
                verdicts.into_iter().filter_map(|(index, found)| Some(outline.hit(index, found?)));
            printed = hits.take(most).try_for_each(|hit| print_json(&hit).map(|()| most -= 1));
            if printed.is_ok() && most > 0 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        },
    );
    printed
}
