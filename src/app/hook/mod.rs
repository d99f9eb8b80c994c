//! One hook call, from what the agent said to what fp answers. Nothing here fails: trouble is
//! recorded, and becomes a warning.

pub mod failure_log;
mod other_projects;
pub mod routing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use self::failure_log::FailureLog;
use self::routing::{Arrival, Recipient};
use super::recover::vanished::{self, Attended};
use super::writing::{release, settled_notice, take_up_unfinished};
use super::{titler, turns};
use crate::agents::machine::Machine;
use crate::agents::protocol::{HookAnswer, HookCall};
use crate::base::problem::hint_of;
use crate::base::text::inert_lines;
use crate::engine::restore::BisectRunning;
use crate::engine::{NoFiles, NotAProject, Project, Purpose, WriteOptions, Writer};
use crate::model::scan::{Limits, TooBig};
use crate::model::turn::{Event, EventKind};
use crate::setup::sightings;

/// Less than the agent's own timeout, so that the user hears why.
const PATIENCE: Duration = Duration::from_secs(25);

/// `trouble` is what went wrong in reading the call, if it had to be guessed.
pub fn answer(mut call: HookCall, trouble: Option<&anyhow::Error>) -> HookAnswer {
    let mut answer = HookAnswer::default();
    if trouble.is_none() {
        sightings::note(&call.event);
    }
    let mut recipients = own_projects(&call, &mut answer);
    let (others, also_in) =
        other_projects::of(&call, &recipients, |root| locate(root, &call.event, &mut answer));
    call.event.also_in = also_in;
    let event = call.event;
    recipients.extend(others);
    // In a workspace with several roots, a turn that has left one may start in it too.
    let is_left = |recipient: &Recipient| matches!(recipient.arrival, Arrival::Left);
    recipients.sort_by_key(is_left);
    let mut roots = HashSet::new();
    recipients.retain(|recipient| {
        !recipient.project.is_off() && roots.insert(recipient.project.root().to_owned())
    });

    let leave = Event { kind: EventKind::Leave, ..event.clone() };
    for recipient in recipients.extract_if(.., |recipient| is_left(recipient)) {
        tell(&recipient.project, &leave, trouble, &mut answer);
    }

    let is_visiting = |recipient: &Recipient| matches!(recipient.arrival, Arrival::Visiting(_));
    for (index, Recipient { project, arrival }) in recipients.iter().enumerate() {
        let mut prompt = event.prompt.clone();
        match arrival {
            Arrival::Arriving(start) => {
                prompt = prompt.or_else(|| start.prompt.clone());
                if event.kind.is_mid_turn() {
                    // What is unsealed there is the person's.
                    tell(project, start, trouble, &mut HookAnswer::default());
                }
            }
            Arrival::Visiting(start) => {
                tell(project, start, trouble, &mut answer);
                if event.kind == EventKind::Start || turns::turn_of(project, &event).is_none() {
                    continue;
                }
            }
            Arrival::Usual | Arrival::Left => {}
        }
        tell(project, &Event { prompt, ..event.clone() }, trouble, &mut answer);
        if answer.block.is_some() {
            // A prompt that is refused in one root runs in none. The others still note the clash,
            // so that sending it again is enough.
            for recipient in recipients[index + 1..].iter().filter(|it| !is_visiting(it)) {
                tell(&recipient.project, &event, trouble, &mut HookAnswer::default());
            }
            for recipient in &recipients {
                tell(&recipient.project, &leave, trouble, &mut HookAnswer::default());
            }
            break;
        }
    }
    answer
}

/// The projects that the agent was started in, and their work trees.
fn own_projects(call: &HookCall, answer: &mut HookAnswer) -> Vec<Recipient> {
    let HookCall { event, folders, works_in, .. } = call;
    if folders.is_empty() && event.kind == EventKind::Start {
        answer.warn("fp: The agent has named no folder, so this turn is not sealed.");
    }
    let is_apart = |folder: &&PathBuf| !folders.contains(folder);
    let moved_to =
        works_in.as_ref().filter(is_apart).map(|folder| (folder, find(folder, event, answer)));
    // A work tree that waits for its store must not get a new one.
    let is_waiting =
        moved_to.is_some_and(|(folder, found)| matches!(found, Ok(None)) && folder.is_dir());
    let works_in = works_in.as_deref().filter(|_| !is_waiting);
    let projects = folders.iter().filter_map(|folder| locate(folder, event, answer));
    projects.flat_map(|project| routing::of(event, project, works_in)).collect()
}

/// As [`find`], with a failure made a warning.
fn locate(folder: &Path, event: &Event, answer: &mut HookAnswer) -> Option<Project> {
    match find(folder, event, answer) {
        Ok(found) => return found,
        Err(error) if error.is::<NotAProject>() => refuse_home(folder, event, answer),
        Err(error) => report(&error, folder, &event.speedster, answer),
    }
    None
}

/// The folder's project, with its store back if the turn has deleted that. `None` if there is nowhere
/// to put it.
fn find(folder: &Path, event: &Event, answer: &mut HookAnswer) -> Result<Option<Project>> {
    let found = routing::project_of(folder);
    let mut warn = |notice: String| answer.warn(&format!("fp: {}", inert_lines(&notice)));
    match vanished::attend(folder, found.as_ref().ok(), event, &mut warn)? {
        Attended::Nothing => found.map(Some),
        Attended::PutBack => routing::project_of(folder).map(Some),
        // The project around a removed work tree still hears of the turn.
        Attended::Gone => Ok(found.ok().filter(|outer| outer.has_store() && !folder.is_dir())),
    }
}

fn tell(
    project: &Project,
    event: &Event,
    trouble: Option<&anyhow::Error>,
    answer: &mut HookAnswer,
) {
    let log = FailureLog::of(project.root());
    let is_idle = match event.kind {
        EventKind::Leave => turns::turn_of(project, event).is_none(),
        EventKind::Read | EventKind::Delegate => turns::changes_nothing(project, event),
        _ => false,
    };
    if is_idle || log.still_refuses(|| fingerprint(project)) {
        return;
    }
    let result = seal(project, event, answer);
    match result.as_ref().err().or(trouble) {
        None => log.succeed(),
        Some(error) if error.is::<BisectRunning>() && event.kind == EventKind::Start => {
            refuse_during_bisect(event, answer)
        }
        // The turn is closed by the first write after the bisect.
        Some(error) if error.is::<BisectRunning>() && event.kind == EventKind::Leave => {}
        Some(error) => {
            let (message, refused_at) =
                (explain(error), error.is::<TooBig>().then(|| fingerprint(project)));
            if log.record(&event.speedster, &message, refused_at) {
                answer.warn(&format!("fp: {message}"));
            }
        }
    }
}

fn seal(project: &Project, event: &Event, answer: &mut HookAnswer) -> Result<()> {
    let limits = if project.is_git() { Limits::PROJECT } else { Limits::UNASKED };
    let purpose = if event.kind.is_mid_turn() { Purpose::Step } else { Purpose::Any };
    let options = WriteOptions { limits, patience: Some(PATIENCE), needs_files: true, purpose };
    let outcome = match Writer::open(project, options) {
        Err(error) if error.is::<NoFiles>() => turns::handle_without_store(project, event)?,
        Err(error) => return Err(error),
        Ok((mut writer, settled)) => {
            settled.iter().for_each(|it| answer.warn(&format!("fp: {}", settled_notice(it))));
            take_up_unfinished(&mut writer)?;
            let mut outcome = turns::handle(&mut writer, event)?;
            if event.kind.is_answered_aloud() {
                outcome.warnings.extend(writer.store.notices.take());
            }
            release(writer);
            outcome
        }
    };
    outcome.warnings.iter().for_each(|it| answer.warn(&format!("fp: {}", inert_lines(it))));
    answer.block = outcome.block.map(|reason| format!("fp: {reason}"));
    answer.context =
        [answer.context.take(), outcome.context].into_iter().flatten().reduce(|a, b| a + "\n" + &b);
    outcome.finished.map_or(Ok(()), |anchor| titler::start(project, anchor))
}

/// Sending the prompt again does not help: the next stop would replace the turn's work.
fn refuse_during_bisect(event: &Event, answer: &mut HookAnswer) {
    const CAUSE: &str =
        "fp: `fp bisect` is running in this folder, and keeps replacing the files with older ones.";
    if event.can_block && !event.is_guessed && !event.from_subagent {
        answer.block = Some(format!(
            "{CAUSE} Wait for it to end, or stop it with Ctrl-C, and then send the prompt again."
        ));
    } else {
        answer.warn(&format!("{CAUSE} What is written meanwhile will not stay in place."));
    }
}

/// Changes when the user has done something about a project that was too big.
fn fingerprint(project: &Project) -> String {
    let modified =
        |name: &str| project.root().join(name).metadata().and_then(|file| file.modified()).ok();
    format!(
        "{:?}",
        (project.tip().ok(), project.is_git(), [".fp/ignore", ".gitignore"].map(modified))
    )
}

fn explain(error: &anyhow::Error) -> String {
    let hint = hint_of(error).unwrap_or("`fp check` says more.");
    inert_lines(&format!("{}\n{hint}", format!("{error:#}").trim_end())).into_owned()
}

/// Records a failure that came before any project was reached, and warns of it once.
pub fn report(error: &anyhow::Error, folder: &Path, speedster: &str, answer: &mut HookAnswer) {
    let project = Project::discover(folder).ok();
    if project.as_ref().is_some_and(Project::is_off) {
        return;
    }
    let root: PathBuf = project.map_or(folder.to_owned(), |project| project.root().to_owned());
    let message = explain(error);
    if FailureLog::of(&root).record(speedster, &message, None) {
        answer.warn(&format!("fp: {message}"));
    }
}

fn refuse_home(folder: &Path, event: &Event, answer: &mut HookAnswer) {
    const MESSAGE: &str = "No anchors are sealed in the home folder or above it. Start the agent in a project's folder.";
    // Remembering that it was said must not be what creates a folder in the home folder.
    let can_remember = Machine::current().is_ok_and(|machine| machine.own_folder().is_dir());
    if event.kind == EventKind::Start
        && (!can_remember || FailureLog::of(folder).record(&event.speedster, MESSAGE, None))
    {
        answer.warn(&format!("fp: {MESSAGE}"));
    }
}
