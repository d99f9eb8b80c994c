//! Handing an anchor, or a session's turns, to git.

use anyhow::Result;
use serde::Serialize;

use super::anchors::TypedTurns;
use super::wording;
use crate::base::mask::masked;
use crate::base::problem::problem;
use crate::engine::Reader;
use crate::engine::export::{ExportedSession, export_anchor, export_session};
use crate::engine::query::SessionWork;
use crate::model::anchors::{Anchor, Session};
use crate::model::files::PathFilter;

pub struct ExportRequest {
    pub turns: TypedTurns,
    pub branch: String,
    pub squash: bool,
    /// For the one commit that there then is.
    pub message: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExportReport {
    /// The anchor, or the last turn, in `commit`.
    pub anchor: String,
    pub branch: String,
    /// The branch's tip.
    pub commit: String,
    pub session: Option<String>,
    /// The commit under the first.
    pub base: Option<String>,
    /// Oldest first.
    pub commits: Vec<CommitReport>,
    /// The turns that changed nothing that git would hold.
    pub empty_turns: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommitReport {
    pub commit: String,
    pub anchor: String,
}

impl ExportRequest {
    pub fn run(self, reader: &Reader) -> Result<ExportReport> {
        let Reader { project, history, .. } = reader;
        if self.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
            return Err(problem(
                "The message is empty.",
                "Without `-m`, the title is the message.",
            ));
        }
        let message = |turns: &[&Anchor]| self.message.clone().unwrap_or_else(|| titles(turns));
        let (session, exported, warnings) = match &self.turns {
            TypedTurns::Anchor(typed) => {
                let anchor = history.read_anchor(history.index_of(reader.resolve(typed)?)?)?;
                let commit =
                    export_anchor(project, history, &anchor, &self.branch, &message(&[&anchor]))?;
                let (base, commits) = (anchor.git.commit, vec![(commit, anchor.id)]);
                (None, ExportedSession { base, commits, empty: vec![] }, vec![])
            }
            TypedTurns::Session(typed) => {
                let (differ, squash) = (reader.differ(), self.squash || self.message.is_some());
                differ.load_index();
                let session = Session::typed(history, typed)?;
                let work = SessionWork::of(differ, &session.turns, &PathFilter::default())?;
                let exported =
                    export_session(differ, &session.turns, &work, &self.branch, squash, message)?;
                let mut warnings = wording::left_out_of(&session, &work);
                warnings.extend(work.mixed().into_iter().map(wording::mixed_turn));
                (Some(session.id), exported, warnings)
            }
        };
        let commits = exported.commits.into_iter();
        let commits: Vec<_> =
            commits.map(|(commit, id)| CommitReport { commit, anchor: id.to_string() }).collect();
        let CommitReport { commit, anchor } = commits[commits.len() - 1].clone();
        let empty_turns = exported.empty.iter().map(ToString::to_string).collect();
        let (branch, base) = (self.branch, exported.base);
        Ok(ExportReport { anchor, branch, commit, session, base, commits, empty_turns, warnings })
    }
}

/// The first turn's title and, if there are more, a list of them all.
fn titles(turns: &[&Anchor]) -> String {
    // An older fp masked less, and a title that was typed is stored as it is.
    let titles: Vec<_> = turns.iter().map(|turn| masked(&turn.label.title)).collect();
    match &titles[..] {
        [only] => only.clone(),
        all => format!("{}\n\n- {}", all[0], all.join("\n- ")),
    }
}
