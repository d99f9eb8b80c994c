//! The state machine. It knows no agent and touches no file: events go in, effects come out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::event::{Event, EventKind, Twin, Visit};
use super::prompt;
use super::state::{Stage, Turn};

/// How long a turn holds the folder without a sign of life.
pub(super) const EXPIRY_MS: i64 = 30 * 60_000;
/// Signs of life that come closer together are not noted, so that most idle steps write nothing.
const ACTIVE_GRAIN_MS: i64 = 15_000;
/// Every hook reads the whole state, so only the latest sessions are remembered.
const MOST_REMEMBERED: usize = 32;

/// What the machine cannot know by itself.
pub struct Facts {
    pub now_ms: i64,
    /// The session ids in the environment of this process, or the slug of an agent that gives none.
    pub launched_by: Vec<String>,
    /// Whether a turn's agent has visibly stopped.
    pub has_left: fn(&Turn) -> bool,
    pub has_exited: fn(u32) -> bool,
}

impl Facts {
    fn is_live(&self, turn: &Turn) -> bool {
        turn.is_running()
            && turn.is_recent(self.now_ms)
            // A command in the agent's sandbox may be unable to see the agent's process.
            && (self.is_inside(turn) || !turn.pid.is_some_and(self.has_exited))
            && !(self.has_left)(turn)
    }

    /// Whether this process is part of `turn`.
    pub fn is_inside(&self, turn: &Turn) -> bool {
        let is_named = |name: &String| {
            *name == turn.session || *name == turn.speedster || turn.subagents.has(name)
        };
        turn.is_open() && self.launched_by.iter().any(is_named)
    }
}

/// To be carried out in order.
#[derive(Debug, PartialEq)]
pub enum TurnEffect {
    /// Note where the new turn begins in its transcript.
    Begin(Turn),
    /// Seal what is known to be the work of a turn that got no post.
    Close(Turn),
    /// Seal the files as the person's, before this turn.
    Safepoint(Turn),
    /// Seal the files as the person's or the `other` turn's, less the work of `new`, which began
    /// elsewhere. If it has done none, withdraw it.
    CatchUp {
        new: Turn,
        other: Option<Box<Turn>>,
        began_ms: i64,
    },
    /// Seal the files as the work so far of a turn that goes on.
    SealSoFar(Turn),
    Step(Turn),
    /// Seal the files as this finished turn.
    Finish(Turn),
    /// Tell the model what was restored since this turn of its session left the files.
    Resume(Turn),
    /// Refuse the prompt, because of this other turn.
    Block(Turn),
    Warn(Turn),
}

/// A session that was told about another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Clash {
    sessions: BTreeSet<String>,
    /// The prompt that was refused, so that a second report of it is not taken for a resend.
    refused_turn_id: Option<String>,
    /// The key of the turn that was in its way. Only a resend during that turn settles the clash.
    unsettled_by: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turns {
    /// From the least to the most recently active.
    turns: Vec<Turn>,
    clashes: Vec<Clash>,
    /// Set while a hook seals the first anchor.
    pub is_sealing_first: bool,
    /// The moment of the newest turn since the last anchor. Nothing else orders the turns that
    /// seal none.
    pub last_moment: i64,
}

impl Turns {
    pub fn all(&self) -> &[Turn] {
        &self.turns
    }

    pub fn all_mut(&mut self) -> &mut [Turn] {
        &mut self.turns
    }

    /// The turns that hold the folder.
    pub fn live(&self, facts: &Facts) -> Vec<Turn> {
        self.turns.iter().filter(|turn| facts.is_live(turn)).cloned().collect()
    }

    /// Closes the turns that are over without a post.
    pub fn close_stale(&mut self, facts: &Facts) -> Vec<TurnEffect> {
        self.follow_clock(facts);
        self.close(|turn| !facts.is_live(turn))
    }

    /// After the clock was set back, a turn's time to expire counts from now.
    fn follow_clock(&mut self, facts: &Facts) {
        for turn in self.turns.iter_mut().filter(|turn| turn.is_open()) {
            turn.active_ms = turn.active_ms.min(facts.now_ms);
        }
    }

    pub fn close(&mut self, is_over: impl Fn(&Turn) -> bool) -> Vec<TurnEffect> {
        let over = self.turns.iter_mut().filter(|turn| turn.is_open() && is_over(turn));
        over.map(|turn| {
            turn.stage = if turn.stage == Stage::Trailing { Stage::Ended } else { Stage::Lapsed };
            TurnEffect::Close(turn.clone())
        })
        .collect()
    }

    pub fn on(&mut self, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        self.follow_clock(facts);
        if event.is_guessed {
            return self.on_guess(event, facts);
        }
        if let Some(original) = self.echoed(event, facts) {
            let is_step = event.kind == EventKind::Step && self.turns[original].is_running();
            return Vec::from_iter(is_step.then(|| self.step(original, facts)));
        }
        let host = self.host(event, facts);
        let mut effects = match host {
            Some(host) => self.on_hosted(host, event, facts),
            None => self.on_own(event, facts),
        };
        if let Some(own) = self.turns.iter_mut().find(|turn| turn.is_of(event)) {
            own.also_in.extend(event.also_in.clone());
            let is_heard = event.can_be_told && event.kind.is_mid_turn() && host.is_none();
            if is_heard && !own.restored.is_empty() {
                effects.push(TurnEffect::Resume(own.clone()));
                own.restored.clear();
            }
        }
        effects
    }

    /// The turn of which `event` is only a twin's report.
    fn echoed(&mut self, event: &Event, facts: &Facts) -> Option<usize> {
        let Some(Twin::EchoOf(original)) = event.twin else { return None };
        // A prompt that is echoed first starts a turn, since the original may never follow.
        let is_apart = self.turns.iter().any(|turn| turn.is_of(event) && turn.is_open());
        let is_paired = |turn: &Turn| {
            turn.echo.as_ref() == Some(&event.session)
                && !is_apart
                && (event.kind != EventKind::Start || turn.is_running())
        };
        let index = self.turns.iter().rposition(|turn| {
            turn.speedster == original
                && (is_paired(turn) || turn.has_just_begun_like(event, facts.now_ms))
        })?;
        self.turns[index].echo = Some(event.session.clone());
        Some(index)
    }

    fn on_hosted(&mut self, host: usize, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        let turn = &mut self.turns[host];
        let session = event.subagent_session.as_ref().unwrap_or(&event.session);
        if turn.speedster == event.speedster && turn.session != *session {
            turn.subagents.add(session);
        }
        let has_worked = matches!(event.kind, EventKind::Step | EventKind::End);
        Vec::from_iter(has_worked.then(|| self.step(host, facts)))
    }

    fn on_own(&mut self, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        let own = self.turns.iter().position(|turn| turn.is_of(event));
        let running = own.filter(|&own| self.turns[own].is_running());
        let is_outdated = own.is_some_and(|own| self.turns[own].follows(event));
        match event.kind {
            EventKind::Read => Vec::new(),
            EventKind::Delegate => {
                running.into_iter().for_each(|own| self.turns[own].subagents.launch(facts.now_ms));
                Vec::new()
            }
            EventKind::Leave => self.close(|turn| turn.is_of(event)),
            EventKind::Start if event.from_subagent => Vec::new(),
            EventKind::Start => self.start(own, event, facts),
            _ if is_outdated && !event.from_subagent => Vec::new(),
            _ if event.is_interrupt && running.is_none() => Vec::new(),
            // What has changed since the first end is the person's.
            _ if own.is_some_and(|own| self.turns[own].is_repeated_by(event)) => Vec::new(),
            EventKind::Step | EventKind::End => self.carry_on(own, event, facts),
        }
    }

    /// The event is most likely from the speedster's latest session.
    fn on_guess(&mut self, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        let open =
            self.turns.iter().rfind(|turn| turn.is_open() && turn.speedster == event.speedster);
        let session = open.map(|turn| turn.session.clone());
        let is_known = session.is_some() && event.kind != EventKind::Start;
        let event = Event { can_block: false, ..Event::new(event.kind, &event.speedster, session) };
        let effects = self.on(&event, facts);
        // The post may name another session, and nothing would end a turn that was opened here.
        for turn in self.turns.iter_mut().filter(|turn| !is_known && turn.is_of(&event)) {
            turn.stage = if turn.has_steps { Stage::Trailing } else { Stage::Ended };
            turn.reports_prompts = false;
        }
        effects
    }

    /// Starts to remember a session that has no turn under way.
    pub fn remember(&mut self, event: &Event, facts: &Facts) -> &mut Turn {
        let index = self.open(event, facts);
        self.turns[index].stage = Stage::Ended;
        &mut self.turns[index]
    }

    /// The turn that launched the sender of `event`.
    fn host(&self, event: &Event, facts: &Facts) -> Option<usize> {
        let knows_session = self.turns.iter().any(|turn| turn.is_of(event));
        // Some subagents have a session of their own, and nothing but steps to show for it.
        let is_delegated = event.from_subagent || !knows_session && event.kind.is_mid_turn();
        let latest = |fits: &dyn Fn(&Turn) -> bool| self.turns.iter().rposition(fits);
        let may_be_parent = |turn: &Turn| {
            is_delegated
                && (turn.is_of(event) || !knows_session && turn.speedster == event.speedster)
        };
        let has_launched = |turn: &Turn| {
            turn.session != event.session && facts.is_inside(turn) && facts.is_live(turn)
        };
        latest(&|turn| may_be_parent(turn) && turn.subagents.has(&event.session))
            .or_else(|| {
                latest(&|turn| may_be_parent(turn) && turn.is_running() || has_launched(turn))
            })
            .or_else(|| {
                latest(&|turn| event.from_subagent && may_be_parent(turn) && turn.has_work_left)
            })
    }

    fn start(&mut self, own: Option<usize>, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        if event.is_continued && own.is_some_and(|own| self.turns[own].has_id_of(event)) {
            return Vec::new();
        }
        let prompt = event.prompt.as_deref().map(prompt::keep);
        if let Some(own) = own.filter(|&own| self.turns[own].is_running()) {
            if self.turns[own].subagents.claim(event, facts.now_ms) {
                return Vec::new();
            }
            let turn = &self.turns[own];
            let is_repeat = event.turn_id.is_none() && turn.prompt == prompt && !turn.has_steps;
            if turn.has_id_of(event) || is_repeat && facts.is_live(turn) {
                let turn = self.touch(own, facts);
                turn.prompt = match (turn.prompt.take(), prompt) {
                    (Some(old), Some(new)) if !old.ends_with(&new) => {
                        Some(prompt::keep(&format!("{old}\n\n{new}")))
                    }
                    (old, new) => old.or(new),
                };
                return Vec::new();
            }
        }

        // A twin that was heard first hands the turn over.
        let is_echo = |turn: &mut Turn| {
            matches!(event.twin, Some(Twin::EchoedBy(twin)) if twin == turn.speedster)
                && turn.has_just_begun_like(event, facts.now_ms)
        };
        let echo = self.turns.extract_if(.., is_echo).next().map(|turn| turn.session);
        let mut effects = self.close(|turn| turn.is_of(event) || !facts.is_live(turn));
        let others: Vec<Turn> = self.turns.iter().filter(|turn| turn.is_open()).cloned().collect();
        if event.visit == Some(Visit::Ahead) && !others.is_empty() {
            return effects;
        }
        let objections: Vec<_> = others.iter().filter_map(|turn| self.clash(turn, event)).collect();
        let is_blocked = objections.iter().any(|effect| matches!(effect, TurnEffect::Block(_)));
        effects.extend(objections);
        if is_blocked {
            return effects;
        }
        let last = self.turns.iter().find(|turn| turn.is_of(event)).cloned();
        let new = self.open(event, facts);
        let new = &mut self.turns[new];
        new.echo = echo.or(new.echo.take());
        effects.push(TurnEffect::Begin(new.clone()));
        effects.push(match (others.last().cloned(), event.visit) {
            (other, Some(Visit::SinceMs(began_ms))) => {
                TurnEffect::CatchUp { new: new.clone(), other: other.map(Box::new), began_ms }
            }
            (Some(other), _) => TurnEffect::SealSoFar(other),
            (None, _) => TurnEffect::Safepoint(new.clone()),
        });
        if event.visit == Some(Visit::Ahead) {
            new.withdraw();
        }
        match last {
            Some(last) if event.can_be_told => effects.push(TurnEffect::Resume(last)),
            // It hears after a tool, or at a later prompt.
            Some(last) if !last.restored.is_empty() => {
                (new.left_at, new.restored) = (last.left_at, last.restored)
            }
            _ => {}
        }
        effects
    }

    /// What to tell a session that starts a turn while `other` is live, until the pair has settled it.
    fn clash(&mut self, other: &Turn, event: &Event) -> Option<TurnEffect> {
        let sessions = BTreeSet::from([other.session.clone(), event.session.clone()]);
        self.clashes.retain(|clash| {
            clash.sessions != sessions
                || clash.unsettled_by.as_ref().is_none_or(|key| *key == other.key)
        });
        if let Some(clash) = self.clashes.iter_mut().find(|clash| clash.sessions == sessions) {
            let is_repeat = event.turn_id.is_some() && clash.refused_turn_id == event.turn_id;
            clash.unsettled_by.take_if(|_| !is_repeat);
            return is_repeat.then(|| TurnEffect::Block(other.clone()));
        }
        let blocks = event.can_block && !event.may_be_from(&other.speedster);
        let refused_turn_id = event.turn_id.clone().filter(|_| blocks && !event.reuses_refused_id);
        self.clashes.push(Clash {
            sessions,
            refused_turn_id,
            unsettled_by: blocks.then(|| other.key.clone()),
        });
        self.clashes.drain(..self.clashes.len().saturating_sub(MOST_REMEMBERED));
        Some(if blocks {
            TurnEffect::Block(other.clone())
        } else {
            TurnEffect::Warn(other.clone())
        })
    }

    /// A step or an end, with or without a start before it.
    fn carry_on(&mut self, own: Option<usize>, event: &Event, facts: &Facts) -> Vec<TurnEffect> {
        let own = own.filter(|&own| {
            let turn = &self.turns[own];
            let is_same = turn.has_id_of(event)
                || event.from_subagent
                || (event.is_continued || turn.has_work_left) && event.turn_id.is_none();
            match turn.stage {
                Stage::Running | Stage::Trailing => true,
                Stage::Lapsed => is_same || event.turn_id.is_none(),
                Stage::Ended => is_same,
            }
        });
        let mut effects = Vec::new();
        let own = own.unwrap_or_else(|| {
            effects = self.close(|turn| !facts.is_live(turn));
            let new = self.open(event, facts);
            effects.push(TurnEffect::Begin(self.turns[new].clone()));
            new
        });
        if event.kind == EventKind::Step {
            effects.push(self.step(own, facts));
        } else {
            let turn = self.touch(own, facts);
            turn.stage = Stage::Ended;
            turn.has_work_left = event.leaves_work;
            turn.transcript = event.transcript.clone().or(turn.transcript.take());
            effects.push(TurnEffect::Finish(turn.clone()));
        }
        effects
    }

    fn step(&mut self, index: usize, facts: &Facts) -> TurnEffect {
        let turn = self.touch(index, facts);
        turn.has_steps = true;
        turn.stage = match turn.stage {
            Stage::Running | Stage::Lapsed => Stage::Running,
            Stage::Trailing | Stage::Ended => Stage::Trailing,
        };
        TurnEffect::Step(turn.clone())
    }

    fn touch(&mut self, index: usize, facts: &Facts) -> &mut Turn {
        self.turns[index..].rotate_left(1);
        let turn = self.turns.last_mut().expect("index is in range");
        if facts.now_ms - turn.active_ms > ACTIVE_GRAIN_MS {
            turn.active_ms = facts.now_ms;
        }
        turn
    }

    /// Replaces the session's last turn with a new one, and returns its index.
    fn open(&mut self, event: &Event, facts: &Facts) -> usize {
        let last = self.turns.extract_if(.., |turn| turn.is_of(event)).next();
        let closed = self.turns.iter().position(|turn| !turn.is_open());
        if let Some(oldest) = closed.filter(|_| self.turns.len() >= MOST_REMEMBERED) {
            self.turns.remove(oldest);
        }
        // The clock can show one time twice, so each key also depends on the session's last.
        let last_key = last.as_ref().map(|last| &last.key);
        let identity =
            format!("{:?}", (&event.speedster, &event.session, &event.turn_id, last_key));
        let last = last.unwrap_or_default();
        self.last_moment = facts.now_ms.max(self.last_moment + 1);
        self.turns.push(Turn {
            key: format!("{:x}-{:08x}", self.last_moment, crc32fast::hash(identity.as_bytes())),
            speedster: event.speedster.clone(),
            session: event.session.clone(),
            turn_id: event.turn_id.clone(),
            reports_prompts: event.kind == EventKind::Start || last.reports_prompts,
            previous_turn_id: last.turn_id.filter(|id| Some(id) != event.turn_id.as_ref()),
            subagents: last.subagents.surviving(),
            echo: last.echo,
            prompt: event.prompt.as_deref().map(prompt::keep),
            transcript: event.transcript.clone(),
            pid: event.pid,
            started_ms: facts.now_ms,
            active_ms: facts.now_ms,
            ..Turn::default()
        });
        self.turns.len() - 1
    }
}
