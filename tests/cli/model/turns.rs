//! Turns: who gets the credit for which files, and who has to wait.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proptest::sample::Index;
use serde_json::{Value, json};

use super::Model;
use super::disk::State;
use super::edits::Edit;
use super::store::Entry;
use crate::harness::Sandbox;
use crate::turns::{Session, open_turns};

const EXPIRY_MS: i64 = 30 * 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who {
    speedster: &'static str,
    session: &'static str,
}

pub const CLAUDE: Who = Who { speedster: "claude-code", session: "c1" };
pub const OTHER_CLAUDE: Who = Who { speedster: "claude-code", session: "c2" };
pub const CODEX: Who = Who { speedster: "codex", session: "x1" };

/// Claude Code is set up with steps, and Codex as with `--no-steps`.
pub fn wire_steps(s: &Sandbox) {
    let command = "fp hook --speedster claude-code --phase step";
    let step = json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let settings = json!({ "hooks": { "PostToolBatch": step } });
    s.write(s.home.join(".claude/settings.json"), settings.to_string());
}

#[derive(Clone, Default)]
struct Turn {
    /// It is also the turn's id and its title.
    prompt: String,
    prompt_before: Option<String>,
    last_heard_ms: i64,
    took_steps: bool,
    is_stopped: bool,
    /// Whether its work has yet to be sealed.
    is_owed: bool,
    was_cut_short: bool,
    may_have_lost_prompt: bool,
}

#[derive(Default)]
pub struct Turns {
    /// Each session's latest.
    latest: BTreeMap<Who, Turn>,
    /// For each pair of sessions, the turn during which a prompt was last blocked.
    blocked_during: BTreeMap<[Who; 2], String>,
    /// The pairs that have agreed to share the folder.
    sharing: BTreeSet<[Who; 2]>,
    /// The prompt of the turn that made each anchor and step.
    pub made_by: HashMap<String, String>,
    prompts: u32,
}

/// Of anything but the alarm, which the model does not predict.
fn warns(answer: &Value) -> bool {
    let lines = answer["systemMessage"].as_str().unwrap_or_default().lines();
    lines.into_iter().any(|line| !line.contains("back: fp recover"))
}

impl Model {
    fn turn(&mut self, who: Who) -> &mut Turn {
        self.turns.latest.get_mut(&who).unwrap()
    }

    /// The sessions whose work has yet to be sealed; first the one that has been silent longest.
    fn owed(&self) -> Vec<Who> {
        let latest = &self.turns.latest;
        let mut owed: Vec<_> = latest.keys().copied().filter(|who| latest[who].is_owed).collect();
        owed.sort_by_key(|who| latest[who].last_heard_ms);
        owed
    }

    /// The sessions that were mid-turn when the last command ran.
    pub fn mid_turn(&self) -> Vec<Who> {
        let is_under_way = |turn: &Turn| {
            !turn.is_stopped && self.s.last_command_ms() - turn.last_heard_ms < EXPIRY_MS
        };
        self.owed().into_iter().filter(|who| is_under_way(&self.turns.latest[who])).collect()
    }

    /// The newest step that the session's turn had taken on the current anchor, with no anchor since.
    fn last_step(&self, who: Who) -> Option<String> {
        let is_its_step = |entry: &&Entry| {
            self.turns.made_by.get(&entry.id) == Some(&self.turns.latest[&who].prompt)
                && self.old_store.base_of(&entry.id) == Some(&self.current)
        };
        let mut newest = self.old_store.entries.iter().rev().take_while(|entry| entry.is_step());
        newest.find(is_its_step).map(|step| step.id.clone())
    }

    /// A hook succeeds in silence, and leaves the files alone.
    fn hook(&mut self, who: Who, phase: &str, payload: Value) -> Value {
        self.story += &format!("  hook {} {phase} {payload}\n", who.session);
        let session = Session { sandbox: &self.s, slug: who.speedster, id: who.session };
        let answer = session.hook_with(phase, payload, &[]);
        assert!(
            phase == "pre" || answer.is_null() || phase == "post" && !warns(&answer),
            "{answer}"
        );
        self.assert_files_untouched();
        self.read_store();
        answer
    }

    fn assert_credit(&mut self, new: &Entry, who: Who) {
        let turn = self.turn(who).clone();
        assert_eq!((&*new.speedster, &*new.session), (who.speedster, who.session));
        if !(turn.may_have_lost_prompt && new.prompt.is_none()) {
            assert_eq!((&new.title, new.prompt.as_ref()), (&turn.prompt, Some(&turn.prompt)));
        }
        self.turns.made_by.insert(new.id.clone(), turn.prompt);
    }

    fn expect_sealed_as_turn(&mut self, who: Who, files: &State) {
        if let Some(new) = self.expect_sealed(who.session, files) {
            assert_eq!(new.phase, "post");
            self.assert_credit(&new, who);
        }
    }

    fn expect_sealed_up_to_last_step(&mut self, who: Who) {
        if let Some(step) = self.last_step(who) {
            self.expect_sealed_as_turn(who, &self.states[&step].clone());
        }
    }

    /// What a turn had done by its last step stays its own when the person seals mid-turn.
    pub fn expect_steps_sealed(&mut self) {
        self.owed().into_iter().for_each(|who| self.expect_sealed_up_to_last_step(who));
    }

    /// A turn without a stop is the speedster's up to its last step, or all of it if it reports none.
    fn expect_cut_short(&mut self, is_over: impl Fn(Who) -> bool, files: &State) {
        for who in self.owed().into_iter().filter(|who| is_over(*who)) {
            match self.turn(who).took_steps || who != CODEX {
                true => self.expect_sealed_up_to_last_step(who),
                false => self.expect_sealed_as_turn(who, files),
            }
            (self.turn(who).is_owed, self.turn(who).was_cut_short) = (false, true);
        }
    }

    /// Every command that writes begins with this.
    pub fn expect_interrupted_turns_sealed(&mut self, files: &State) {
        let mid_turn = self.mid_turn();
        self.expect_cut_short(|who| !mid_turn.contains(&who), files);
    }

    pub fn expect_open_turns_sealed(&mut self, files: &State) {
        self.expect_cut_short(|_| true, files);
    }

    /// Returns whether the prompt went through.
    pub fn prompt(&mut self, who: Who) -> bool {
        self.turns.prompts += 1;
        let (prompt, files) = (format!("prompt {}", self.turns.prompts), self.now.clone());
        let answer = self.hook(who, "pre", json!({ "prompt": prompt, "prompt_id": prompt }));
        let mut others = self.mid_turn();
        others.retain(|other| *other != who);
        self.expect_cut_short(|owed| !others.contains(&owed), &files);

        let (mut is_blocked, mut is_warned) = (false, false);
        for &other in &others {
            let (pair, turns) = ([who.min(other), who.max(other)], &mut self.turns);
            let during = &turns.latest[&other].prompt;
            if other.speedster == who.speedster {
                is_warned |= turns.sharing.insert(pair);
            } else if turns.blocked_during.get(&pair) == Some(during) {
                turns.sharing.insert(pair);
            } else if !turns.sharing.contains(&pair) {
                turns.blocked_during.insert(pair, during.clone());
                is_blocked = true;
            }
        }
        assert_eq!(answer["decision"] == "block", is_blocked, "{answer}");
        if !is_blocked {
            assert_eq!(warns(&answer), is_warned, "{answer}");
            match others.last() {
                Some(&other) => self.expect_sealed_as_turn(other, &files),
                None => self.expect_safepoint(who, &files),
            }
            let prompt_before = self.turns.latest.remove(&who).map(|turn| turn.prompt);
            let last_heard_ms = self.s.last_command_ms();
            let turn =
                Turn { prompt, prompt_before, last_heard_ms, is_owed: true, ..Turn::default() };
            self.turns.latest.insert(who, turn);
        }
        self.expect_nothing_more();
        !is_blocked
    }

    /// The edits between turns are the person's.
    fn expect_safepoint(&mut self, next: Who, files: &State) {
        if let Some(new) = self.expect_sealed(&format!("human-{}", next.session), files) {
            assert_eq!((&*new.speedster, &*new.title), ("human", "Human safepoint"));
            assert_eq!((new.phase, new.prompt), ("pre", None));
        }
    }

    pub fn step(&mut self, who: Who) {
        let payload = json!({ "prompt_id": self.turn(who).prompt });
        self.hook(who, "step", payload);
        let last = self.last_step(who);
        let (files, last_heard_ms) = (self.now.clone(), self.s.last_command_ms());
        let is_unchanged = match &last {
            Some(last) => self.states[last] == files,
            None => self.sealed_disk.as_ref() == Some(&files.disk),
        };
        let mut holder = last.unwrap_or_else(|| self.current.clone());
        if let Some(new) = self.unexplained.pop_front_if(|new| new.is_step()) {
            assert!(!is_unchanged, "no change, and yet {new:?}");
            assert_eq!(new.parent, Some(holder));
            self.assert_credit(&new, who);
            self.assert_stores_nothing_uncovered(&new.id, &files);
            self.states.insert(new.id.clone(), files.clone());
            holder = new.id;
        }
        self.assert_holds(&holder, &files);
        self.expect_nothing_more();
        let turn = self.turn(who);
        (turn.last_heard_ms, turn.took_steps, turn.is_owed) = (last_heard_ms, true, true);
    }

    pub fn stop(&mut self, who: Who) {
        let turn = self.turn(who).clone();
        self.hook(who, "post", json!({ "prompt_id": turn.prompt }));
        let is_repeat = turn.is_stopped && !turn.is_owed;
        if !is_repeat {
            // Once both have taken steps, their work cannot be told apart.
            if self.last_step(who).is_none() {
                self.expect_steps_sealed();
            }
            self.expect_sealed_as_turn(who, &self.now.clone());
        }
        self.expect_nothing_more();
        (self.turn(who).is_stopped, self.turn(who).is_owed) = (true, false);
    }

    pub fn stop_the_turn_before(&mut self, who: Who) {
        if let Some(prompt) = self.turn(who).prompt_before.clone() {
            self.hook(who, "post", json!({ "prompt_id": prompt }));
            self.expect_nothing_more();
        }
    }

    pub fn end_session(&mut self, who: Who) {
        self.hook(who, "post", json!({ "hook_event_name": "SessionEnd" }));
        self.expect_cut_short(|owed| owed == who, &self.now.clone());
        self.expect_nothing_more();
    }

    pub fn take_turn(&mut self, who: Who, insists: bool, work: &[(Edit, bool)], stops: bool) {
        if !self.prompt(who) {
            if !insists {
                return;
            }
            assert!(self.prompt(who), "a prompt that is sent again goes through");
        }
        for (edit, has_step) in work {
            self.edit(edit);
            if *has_step {
                self.step(who);
            }
        }
        if stops {
            self.stop(who);
        }
    }

    pub fn for_a_session(&mut self, index: &Index, event: fn(&mut Self, Who)) {
        // Those that are at work are in the list twice.
        let sessions: Vec<_> = self.turns.latest.keys().copied().chain(self.owed()).collect();
        if !sessions.is_empty() {
            event(self, *index.get(&sessions));
            self.assert_status_shows_open_turns();
        }
    }

    pub fn wait(&mut self, minutes: i64) {
        self.s.pass_minutes(minutes);
        if !self.owed().is_empty() {
            self.assert_status_shows_open_turns();
        }
    }

    pub fn assert_status_shows_open_turns(&self) {
        let shown = open_turns(&self.s);
        let expected = self.mid_turn();
        assert_eq!(shown.len(), expected.len(), "{shown:?} are not {expected:?}");
        for who in expected {
            let turn = &self.turns.latest[&who];
            let fits = |shown: &Value| {
                (shown["speedster"] == who.speedster && shown["session"] == who.session)
                    && (shown["title"] == *turn.prompt || turn.may_have_lost_prompt)
            };
            assert!(shown.iter().any(fits), "{who:?} is not in {shown:?}");
        }
    }

    /// A prompt may go with forgotten history, and so may that of a turn that is over.
    pub fn note_forgotten_turns(&mut self, gone: &BTreeSet<String>, is_everything: bool) {
        if is_everything {
            // The record of the turns goes with the store.
            self.turns = Turns { prompts: self.turns.prompts, ..Turns::default() };
        }
        let Turns { latest, made_by, .. } = &mut self.turns;
        for turn in latest.values_mut() {
            let is_hit = gone.iter().any(|id| made_by.get(id) == Some(&turn.prompt));
            turn.may_have_lost_prompt |= is_hit || turn.was_cut_short || turn.is_stopped;
        }
    }
}
