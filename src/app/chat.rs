//! Taking a conversation back to an anchor.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::turns;
use super::writing::{Listener, write};
use crate::agents;
use crate::agents::chat::{Chat, Forker};
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::store::LockedStore;
use crate::engine::{Project, Reader};
use crate::model::anchors::{AGENT_TURN, Anchor, AnchorId, HUMAN, TRANSCRIPT};
use crate::setup::sightings::Sighting;

/// A conversation that can be forked, as far as can be told without trying.
pub struct Conversation {
    /// The anchor of the turn with which the new session ends.
    anchor: AnchorId,
    title: String,
    chat: Chat,
    forker: Forker,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatReport {
    pub speedster: String,
    /// The anchor and the title of the last turn in the new session.
    pub anchor: String,
    pub title: String,
    /// The new session and the line that resumes it; absent from a preview.
    pub session: Option<String>,
    pub resume_command: Option<String>,
}

fn refusal(anchor: AnchorId, message: String) -> anyhow::Error {
    let hint = format!(
        "Travel without `--chat`, and give a new session the output of `fp handoff {anchor}`"
    );
    problem(format!("{} Nothing was changed.", inert(&message)), hint)
}

impl Conversation {
    /// The one that made `anchor` or, for an anchor of the person's, the last one before it.
    pub fn of(reader: &Reader, mut anchor: Anchor) -> Result<Self> {
        let target = anchor.id;
        if anchor.label.speedster == HUMAN {
            while anchor.label.extras(AGENT_TURN).next().is_none() {
                let Some(parent) = reader.history.parent(anchor.id)? else {
                    let message = format!(
                        "No speedster took a turn up to {target}, so there is no conversation to take back."
                    );
                    return Err(problem(message, "Leave out `--chat`."));
                };
                anchor = reader.history.anchor(parent)?;
            }
        }
        let label = &anchor.label;
        let Some(forker) = agents::find(&label.speedster).and_then(|agent| agent.forker()) else {
            return Err(refusal(
                target,
                format!("fp cannot fork the sessions of {}.", label.speedster),
            ));
        };
        let Some(turn_id) = label.extras(AGENT_TURN).next() else {
            return Err(refusal(
                target,
                format!("{} does not record its place in the conversation.", anchor.id),
            ));
        };
        let chat = Chat {
            speedster: label.speedster.clone(),
            session: label.session.clone(),
            turn_id: turn_id.to_owned(),
            transcript: label.extras(TRANSCRIPT).next().map(PathBuf::from),
            sealed_ms: anchor.unix_ms,
            root: reader.project.root().to_owned(),
        };
        Ok(Self { anchor: anchor.id, title: label.title.clone(), chat, forker })
    }

    pub fn preview(&self) -> ChatReport {
        ChatReport {
            speedster: self.chat.speedster.clone(),
            anchor: self.anchor.to_string(),
            title: self.title.clone(),
            session: None,
            resume_command: None,
        }
    }

    /// Has the new session told, at its first prompt, of any file that is not as it was then.
    pub(super) fn note_fork(&self, store: &LockedStore, fork: &ChatReport) -> Result<()> {
        let note =
            |session: &String| turns::note_fork(store, &fork.speedster, session, self.anchor);
        fork.session.iter().try_for_each(note)
    }

    /// Makes the new session.
    pub fn fork(&self) -> Result<ChatReport> {
        let Chat { speedster, session, .. } = &self.chat;
        let fork = (self.forker)(&self.chat).map_err(|error| {
            refusal(
                self.anchor,
                format!("The {speedster} session {session} cannot be forked: {error:#}."),
            )
        })?;
        // No hook will tell of this session until it is resumed.
        Sighting::Session.note(speedster);
        let mut line = shlex::try_join(fork.command.iter().map(String::as_str))?;
        let here = env::current_dir().and_then(dunce::canonicalize).ok();
        if let Some(folder) = fork.folder.filter(|folder| dunce::canonicalize(folder).ok() != here)
        {
            line = format!("cd {} && {line}", shlex::try_quote(&folder.to_string_lossy())?);
        }
        Ok(ChatReport { session: Some(fork.session), resume_command: Some(line), ..self.preview() })
    }
}

/// Takes only the conversation back. It needs no confirmation, since all that exists stays as it is.
pub fn fork_at(
    project: &Project,
    typed: &str,
    dry_run: bool,
    listener: &mut dyn Listener,
) -> Result<ChatReport> {
    project.require_store()?;
    write(project, listener, |writer| {
        let conversation =
            Conversation::of(writer, writer.history.anchor(writer.resolve(typed)?)?)?;
        if dry_run {
            return Ok(conversation.preview());
        }
        let chat = conversation.fork()?;
        conversation.note_fork(&writer.store, &chat).map(|()| chat)
    })
}
