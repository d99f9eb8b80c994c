//! The state machine, on lists of events.

use proptest::collection::vec;
use proptest::option;
use proptest::sample::select;

use super::event::{Event, EventKind};
use super::machine::{Facts, TurnEffect, Turns};
use super::state::Turn;
use crate::model::fixture::for_all;

#[rustfmt::skip]
use EventKind::{Delegate, End, Leave, Read, Start, Step};

const SESSIONS: [(&str, &str); 3] = [("claude", "c1"), ("codex", "x1"), ("claude", "c2")];

#[derive(Clone, Default)]
struct Machine {
    turns: Turns,
    now_ms: i64,
}

/// The turn's id is also its prompt.
fn event(kind: EventKind, session: usize, id: Option<&str>) -> Event {
    let (speedster, session) = SESSIONS[session];
    let turn_id = id.map(str::to_owned);
    let prompt = turn_id.clone().filter(|_| kind == Start);
    Event { turn_id, prompt, ..Event::new(kind, speedster, Some(session.to_owned())) }
}

impl Machine {
    fn facts(&self) -> Facts {
        Facts {
            now_ms: self.now_ms,
            launched_by: Vec::new(),
            has_left: |_| false,
            has_exited: |_| false,
        }
    }

    fn on(&mut self, event: &Event) -> Vec<TurnEffect> {
        self.turns.on(event, &self.facts())
    }

    /// The names of the effects.
    fn tell(&mut self, kind: EventKind, session: usize, id: &str) -> String {
        let effects = self.on(&event(kind, session, Some(id).filter(|id| !id.is_empty())));
        let name = |effect| format!("{effect:?}").split('(').next().unwrap().to_owned();
        effects.iter().map(name).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn a_prompt_typed_mid_turn_is_the_same_turn() {
    let mut machine = Machine::default();
    assert_eq!(machine.tell(Start, 0, "add a"), "Begin Safepoint");
    assert_eq!(machine.tell(Start, 0, "add a"), "");
    let more = Event { prompt: Some("and b".into()), ..event(Start, 0, Some("add a")) };
    assert_eq!(machine.on(&more), []);
    let [TurnEffect::Finish(turn)] = &machine.on(&event(End, 0, None))[..] else { panic!() };
    assert_eq!(turn.prompt.as_deref(), Some("add a\n\nand b"));
}

#[test]
fn waiting_after_a_block_settles_nothing() {
    let mut machine = Machine::default();
    for round in ["1", "2"] {
        machine.tell(Start, 0, round);
        assert_eq!(machine.tell(Start, 1, round), "Block");
        machine.tell(End, 0, "");
        assert!(machine.tell(Start, 1, &format!("after {round}")).starts_with("Begin Safepoint"));
        machine.tell(End, 1, "");
    }
}

#[test]
fn steps_from_a_session_without_a_prompt_are_a_subagents() {
    let mut machine = Machine::default();
    machine.tell(Start, 0, "delegate");
    let [TurnEffect::Step(turn)] = &machine.on(&event(Step, 2, None))[..] else { panic!() };
    assert_eq!(turn.session, "c1");
    assert_eq!(machine.tell(End, 0, ""), "Finish");
    assert_eq!(machine.turns.live(&machine.facts()), []);
}

#[test]
fn a_post_without_a_pre_takes_no_earlier_prompt() {
    let mut machine = Machine::default();
    machine.tell(Start, 0, "add a");
    machine.tell(End, 0, "");
    let [_, TurnEffect::Finish(turn)] = &machine.on(&event(End, 0, Some("another")))[..] else {
        panic!()
    };
    assert_eq!(turn.prompt, None);
    // A session that reports nothing else has no other way to report a turn.
    assert_eq!([(); 2].map(|()| machine.tell(End, 1, "")), ["Begin Finish"; 2]);
}

/// Calls `property` before each of some random events, between which the clock jumps both ways.
fn for_all_states(property: impl Fn(Machine, &Event)) {
    let kind = select(&[Start, Start, Start, Step, Step, End, End, Leave, Read][..]);
    let id = option::of(select(&["1", "2", "3"][..]));
    let minutes = select(&[0, 0, 0, 1, 31, -60][..]);
    for_all(vec((kind, 0..SESSIONS.len(), id, minutes), 1..20), |events| {
        let mut machine = Machine { now_ms: 1 << 40, ..Machine::default() };
        for (kind, session, id, minutes) in events {
            machine.now_ms += minutes * 60_000;
            property(machine.clone(), &event(kind, session, id));
            machine.on(&event(kind, session, id));
        }
    });
}

#[test]
fn only_another_speedsters_live_turn_blocks_and_sending_again_always_gets_through() {
    for_all_states(|mut machine, sent| {
        let live = machine.turns.live(&machine.facts());
        for effect in machine.on(sent) {
            let TurnEffect::Block(other) = effect else { continue };
            assert!(sent.kind == Start && other.speedster != sent.speedster);
            assert!(live.iter().any(|turn| turn.key == other.key));
            let again = machine.clone().on(&Event { turn_id: Some("new".into()), ..sent.clone() });
            assert!(again.iter().any(|effect| matches!(effect, TurnEffect::Begin(_))));
        }
    });
}

#[test]
fn the_person_gets_the_credit_only_while_no_other_turn_is_open() {
    for_all_states(|mut machine, sent| {
        if machine.on(sent).iter().any(|effect| matches!(effect, TurnEffect::Safepoint(_))) {
            assert!(machine.turns.all().iter().all(|turn| turn.is_open() == turn.is_of(sent)));
        }
    });
}

#[test]
fn no_open_turn_goes_without_being_sealed() {
    for_all_states(|mut machine, sent| {
        let before = machine.turns.clone();
        let effects = machine.on(sent);
        for key in before.all().iter().filter(|turn| turn.is_open()).map(|turn| &turn.key) {
            let stays = machine.turns.all().iter().any(|turn| turn.key == *key && turn.is_open());
            let seals = |effect: &&_| matches!(effect, TurnEffect::Close(turn) | TurnEffect::Finish(turn) if turn.key == *key);
            assert_eq!(effects.iter().filter(seals).count(), usize::from(!stays));
        }
    });
}

#[test]
fn an_end_that_is_repeated_seals_nothing() {
    for_all_states(|mut machine, sent| {
        let (start, end) =
            (Event { kind: Start, ..sent.clone() }, Event { kind: End, ..sent.clone() });
        if machine.on(&start).iter().any(|effect| matches!(effect, TurnEffect::Block(_))) {
            return;
        }
        assert!(matches!(machine.on(&end)[..], [TurnEffect::Finish(_)]));
        assert_eq!(machine.on(&end), []);
    });
}

#[test]
fn reading_and_launching_a_subagent_seal_nothing_and_open_no_turn() {
    for_all_states(|mut machine, sent| {
        let open = |machine: &Machine| machine.turns.all().iter().filter(|it| it.is_open()).count();
        let before = open(&machine);
        for kind in [Read, Delegate] {
            assert_eq!(machine.on(&Event { kind, ..sent.clone() }), []);
        }
        assert_eq!(open(&machine), before);
    });
}

#[test]
fn half_an_hour_of_silence_frees_the_folder_whatever_the_clock_did() {
    for_all_states(|mut machine, _| {
        machine.turns.close_stale(&machine.facts());
        machine.now_ms += 30 * 60_000;
        machine.turns.close_stale(&machine.facts());
        assert!(!machine.turns.all().iter().any(Turn::is_open));
    });
}
