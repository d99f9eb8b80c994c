//! Carrying out what the state machine decides.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::alarm::alarms;
use super::facts::facts;
use super::open_turn::OpenTurn;
use super::record::{load_turns, save_turns};
use super::{quiet, restore_notice};
use crate::engine::query::{Differ, is_covered_file, pending_files, pending_step};
use crate::engine::rescue::Loss;
use crate::engine::store::LockedStore;
use crate::engine::{WorkSoFar, Writer, seal_as_of_last_step};
use crate::model::anchors::{
    AGENT_TURN, Anchor, AnchorId, Label, Pending, Phase, TRANSCRIPT, ToolUse,
};
use crate::model::rescue::Cause;
use crate::model::turn::{Event, ReportedTools, Turn, TurnEffect, Turns};
use crate::{agents, setup};

const NOT_COVERED: &str = "This project's first anchor took longer than the agent would wait, so there is no anchor from before that turn.";

/// What an event led to.
#[derive(Default)]
pub struct EventOutcome {
    /// Why the prompt must not run.
    pub block: Option<String>,
    /// For the user.
    pub warnings: Vec<String>,
    /// For the model.
    pub context: Option<String>,
    /// The anchor of a turn that has ended.
    pub finished: Option<AnchorId>,
}

impl EventOutcome {
    pub(super) fn block_for(&mut self, other: &Turn) {
        self.block = Some(format!(
            "{} in this folder, and two agents would overwrite each other's work. Wait for it, or give this one a worktree of its own (`git worktree add`). To go ahead anyway, send the prompt again.",
            OpenTurn::of(other).describe()
        ));
    }

    pub(super) fn warn_of(&mut self, other: &Turn) {
        self.warnings.push(format!(
            "{} in this folder too, so anchors may mix the changes of both. A worktree of its own (`git worktree add`) keeps them apart.",
            OpenTurn::of(other).describe()
        ));
    }
}

pub fn handle(writer: &mut Writer, event: &Event) -> Result<EventOutcome> {
    let before = load_turns(&writer.store)?;
    let mut turns = before.clone();
    let effects = turns.on(event, &facts());
    let mut outcome = EventOutcome::default();
    if writer.history.is_empty() {
        // A first anchor can outlast the agent's patience. If this process is killed, the next
        // hook finds the prompt, and the flag still set.
        turns.is_sealing_first = true;
        save_turns(&writer.store, &turns)?;
    }
    if before.is_sealing_first
        && (writer.history.is_empty() || writer.history.anchor_at(0).label.phase != Phase::Pre)
    {
        outcome.warnings.push(NOT_COVERED.to_owned());
    }
    let done = TurnRunner { writer, turns: &mut turns, outcome }.carry_out(effects, &event.tools);
    let is_saved = turns == before && !turns.is_sealing_first;
    turns.is_sealing_first = false;
    if is_saved { done } else { save_turns(&writer.store, &turns).and(done) }
}

/// Seals the turns that ended without their post.
pub fn close_stale(writer: &mut Writer) -> Result<()> {
    close_turns(writer, |turns| turns.close_stale(&facts()))
}

/// Seals every turn but the one that launched this process, since the files are about to change.
pub fn close_others(writer: &mut Writer) -> Result<()> {
    close_turns(writer, others_closed)
}

fn others_closed(turns: &mut Turns) -> Vec<TurnEffect> {
    let facts = facts();
    turns.close(|turn| !facts.is_inside(turn))
}

/// The anchors that [`close_others`] would seal, newest first. Seals nothing.
pub fn pending(store: &LockedStore, differ: Differ<'_>) -> Result<Vec<Pending>> {
    let mut pending: Vec<Pending> = Vec::new();
    for effect in others_closed(&mut load_turns(store)?) {
        let TurnEffect::Close(turn) = effect else { continue };
        let next = match (takes_steps(&turn), differ.history.last_step(&turn.key)) {
            (false, _) => pending_files(differ, label(&turn), pending.first())?,
            // Once another anchor is sealed, a step lies behind it.
            (true, Some(step)) if pending.is_empty() => pending_step(differ, label(&turn), step)?,
            (true, _) => None,
        };
        pending.splice(..0, next);
    }
    Ok(pending)
}

/// If so, they tell the work of a turn that got no post from the person's later edits.
pub fn takes_steps(turn: &Turn) -> bool {
    turn.has_steps || agents::find(&turn.speedster).is_some_and(setup::has_steps_wired)
}

/// Before an anchor with `next` as its label: seals what other turns had written by their last
/// steps, so that it stays theirs.
pub fn seal_steps_so_far(writer: &mut Writer, next: &Label) -> Result<()> {
    seal_steps_of(writer, &load_turns(&writer.store)?, next)
}

fn seal_steps_of(writer: &mut Writer, turns: &Turns, next: &Label) -> Result<()> {
    let others: Vec<_> = turns
        .all()
        .iter()
        .filter(|turn| turn.is_open() && Some(&turn.key) != next.turn.as_ref())
        .collect();
    // Once both have taken steps, each one's steps hold the other's work too.
    if others.is_empty()
        || next.turn.as_ref().is_some_and(|own| writer.history.last_step(own).is_some())
    {
        return Ok(());
    }
    others
        .into_iter()
        .try_for_each(|turn| seal_as_of_last_step(&mut writer.editor(), label(turn)).map(drop))
}

fn close_turns(
    writer: &mut Writer,
    decide: impl FnOnce(&mut Turns) -> Vec<TurnEffect>,
) -> Result<()> {
    let before = load_turns(&writer.store)?;
    let mut turns = before.clone();
    let effects = decide(&mut turns);
    if turns == before {
        return Ok(());
    }
    let done = TurnRunner { writer, turns: &mut turns, outcome: EventOutcome::default() }
        .carry_out(effects, &ReportedTools::default());
    save_turns(&writer.store, &turns).and(done.map(drop))
}

struct TurnRunner<'a> {
    writer: &'a mut Writer,
    turns: &'a mut Turns,
    outcome: EventOutcome,
}

fn label(turn: &Turn) -> Label {
    let transcript = turn.transcript.as_ref().map(|path| path.to_string_lossy().into_owned());
    let extra = [(TRANSCRIPT, transcript), (AGENT_TURN, turn.turn_id.clone())];
    Label {
        title: turn.title(),
        speedster: turn.speedster.clone(),
        session: turn.session.clone(),
        phase: Phase::Post,
        turn: Some(turn.key.clone()),
        prompt: turn.prompt.clone(),
        extra: extra.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
        ..Label::default()
    }
}

/// For the person's edits before `next`.
pub(super) fn safepoint_label(next: &Turn) -> Label {
    let session = format!("human-{}", next.session);
    Label { session, phase: Phase::Pre, ..Label::human("Human safepoint") }
}

impl TurnRunner<'_> {
    fn carry_out(
        mut self,
        effects: Vec<TurnEffect>,
        tools: &ReportedTools,
    ) -> Result<EventOutcome> {
        for effect in effects {
            match effect {
                TurnEffect::Begin(turn) => {
                    let transcript =
                        turn.transcript.as_ref().and_then(|path| fs::metadata(path).ok());
                    self.update(&turn, |turn| {
                        turn.transcript_start = transcript.map_or(0, |file| file.len())
                    });
                }
                TurnEffect::Safepoint(turn) => self.safepoint(&turn, None)?,
                TurnEffect::CatchUp { new, other, began_ms } => {
                    let work = WorkSoFar::new(tools, began_ms);
                    match other {
                        Some(other) => self.seal_so_far(&other, Some(&work))?,
                        None => self.safepoint(&new, Some(&work))?,
                    }
                    if !work.is_found() {
                        self.update(&new, Turn::withdraw);
                    }
                }
                // A step needs an anchor to stand on.
                TurnEffect::Step(turn) if !self.writer.history.is_empty() => {
                    let step = self.seal_step(&turn, tools)?;
                    self.update(&turn, |turn| turn.is_recorded |= step.is_some());
                }
                TurnEffect::Step(turn) | TurnEffect::SealSoFar(turn) => {
                    self.seal_so_far(&turn, None)?
                }
                TurnEffect::Finish(turn) => {
                    seal_steps_of(self.writer, self.turns, &label(&turn))?;
                    let anchor = self.seal_as(&turn, None)?;
                    self.outcome.finished = anchor.as_ref().map(|anchor| anchor.id);
                    self.conclude(&turn, anchor)?;
                }
                TurnEffect::Close(turn) => {
                    let anchor = match takes_steps(&turn) {
                        true => self.seal_last_step_of(&turn)?,
                        false => self.seal_as(&turn, None)?,
                    };
                    self.conclude(&turn, anchor)?;
                }
                TurnEffect::Resume(last) => {
                    self.outcome.context =
                        restore_notice::restored_since(&self.writer.history, &last)
                }
                TurnEffect::Block(other) => self.outcome.block_for(&other),
                TurnEffect::Warn(other) => self.outcome.warn_of(&other),
            }
        }
        Ok(self.outcome)
    }

    fn seal_step(&mut self, turn: &Turn, tools: &ReportedTools) -> Result<Option<Anchor>> {
        let project = self.writer.project.clone();
        let from_root = |path: &str| {
            let inside = project.relative(Path::new(path)).ok()?;
            Some(if inside.is_empty() { ".".to_owned() } else { inside })
        };
        let is_covered = |path: &str| is_covered_file(&project, path).unwrap_or(false);
        let trailers = || tools.keep(from_root, is_covered).iter().map(ToolUse::trailer).collect();
        let label = Label { phase: Phase::Step, ..label(turn) };
        self.writer.seal_step(label, tools.edited().as_deref(), &trailers)
    }

    fn seal_so_far(&mut self, turn: &Turn, later: Option<&WorkSoFar>) -> Result<()> {
        let anchor = self.seal_as(turn, later)?;
        self.update(turn, |turn| turn.is_recorded |= anchor.is_some());
        Ok(())
    }

    fn seal_as(&mut self, turn: &Turn, later: Option<&WorkSoFar>) -> Result<Option<Anchor>> {
        let (anchor, losses) = self.writer.seal_and_rescue(label(turn), turn.into(), later)?;
        self.raise_alarm(turn, false, losses);
        Ok(anchor)
    }

    fn seal_last_step_of(&mut self, turn: &Turn) -> Result<Option<Anchor>> {
        let anchor = seal_as_of_last_step(&mut self.writer.editor(), label(turn))?;
        // Whatever keeps the files from being scanned is reported by the next seal.
        let losses = self.writer.rescue(turn.into(), anchor.as_ref()).unwrap_or_default();
        self.raise_alarm(turn, true, losses);
        Ok(anchor)
    }

    fn raise_alarm(&mut self, turn: &Turn, was_interrupted: bool, losses: Vec<Loss>) {
        for alarm in alarms(&self.writer.project, turn, was_interrupted, losses) {
            // A store that cannot keep it for later still hands it to this command.
            self.writer.store.notices.leave(alarm).ok();
        }
    }

    /// Changes the remembered state of `turn`, unless a newer one has taken its place.
    fn update(&mut self, turn: &Turn, change: impl FnOnce(&mut Turn)) {
        self.turns.all_mut().iter_mut().find(|kept| kept.key == turn.key).map(change);
    }

    fn safepoint(&mut self, next: &Turn, later: Option<&WorkSoFar>) -> Result<()> {
        let parent = self.writer.history.current();
        let (anchor, _) =
            self.writer.seal_and_rescue(safepoint_label(next), Cause::Person, later)?;
        let (Some(anchor), Some(parent)) = (anchor, parent) else { return Ok(()) };
        // Asking git only now spares the usual case, in which nothing has changed.
        let (was, is) = (self.writer.history.anchor(parent)?.git, anchor.git);
        let name = |branch: Option<String>, commit: Option<String>| {
            branch.or(commit.map(|commit| crate::base::text::short_sha(&commit).to_owned()))
        };
        if was.branch != is.branch
            && let (Some(was), Some(is)) =
                (name(was.branch, was.commit), name(is.branch, is.commit))
        {
            self.writer
                .editor()
                .relabel(anchor.id, |label| label.title = format!("git: {was} → {is}"))?;
        }
        Ok(())
    }

    /// Remembers where a turn left the files, and its prompt if no anchor or step holds that.
    fn conclude(&mut self, turn: &Turn, anchor: Option<Anchor>) -> Result<()> {
        self.writer.editor().sync_steps()?;
        let current = self.writer.history.current();
        self.update(turn, |turn| {
            turn.is_recorded = true;
            // After a restore, the files are not where the model believes it left them.
            if turn.restored.is_empty() {
                turn.left_at = current;
            }
        });
        if anchor.is_some() {
            // A clock that was once far ahead must not date every later turn.
            self.turns.last_moment = 0;
        }
        if anchor.is_none() && !turn.is_recorded {
            quiet::add(&self.writer.store, &self.writer.history, turn)
        } else {
            Ok(())
        }
    }
}
