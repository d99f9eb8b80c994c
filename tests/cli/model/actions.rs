//! What can happen in a sequence, and how often.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};

use super::Model;
use super::edits::Edit;
use super::forget::Forget;
use super::turns::{CLAUDE, CODEX, OTHER_CLAUDE, Who};

/// Few names, so that files, folders and links keep taking one another's place.
const NAMES: [&str; 9] = ["a", "a", "a", "b", "b", "c", "data", ".env", "x.log"];
const RULES: [&str; 4] = ["data", "b", "c/", "a"];

#[derive(Clone, Debug)]
pub enum Action {
    Edit(Edit),
    Anchor,
    /// A prompt, which is sent again if it is blocked and `insists`; then edits, some with a step.
    Turn {
        who: Who,
        insists: bool,
        work: Vec<(Edit, bool)>,
        stops: bool,
    },
    /// These three are for a session's latest turn, whether or not that is over.
    Step(Index),
    Stop(Index),
    EndSession(Index),
    /// The stop of the turn before a session's latest.
    LateStop(Index),
    WaitMinutes(i64),
    Travel(Index),
    TravelToStep(Index),
    /// `fp timetravel @-`
    Undo,
    /// Go somewhere and come back.
    Visit(Index),
    /// Go to several anchors, have a speedster write a file at some of them, and come back.
    Wander(Vec<(Index, Option<String>)>),
    RestorePath(Index, String),
    Revert(Index, bool),
    Bisect,
    Forget(Forget),
    Look(Index),
    Gc,
}

fn index() -> impl Strategy<Value = Index> {
    any::<Index>()
}

fn path() -> impl Strategy<Value = String> {
    vec(select(&NAMES[..]), 1..=3).prop_map(|names| names.join("/"))
}

fn edit() -> impl Strategy<Value = Edit> {
    let rules = (select(&["", "", "a/"][..]), subsequence(&RULES[..], 0..=2));
    prop_oneof![
        12 => (path(), 0..6_u8).prop_map(|(path, content)| Edit::Write(path, content)),
        2 => index().prop_map(Edit::Disguise),
        4 => index().prop_map(Edit::Remove),
        2 => (index(), path()).prop_map(|(from, to)| Edit::Rename(from, to)),
        3 => (index(), 0..3_usize).prop_map(|(path, mode)| Edit::Chmod(path, mode)),
        2 => path().prop_map(Edit::Folder),
        2 => (path(), path()).prop_map(|(path, target)| Edit::Link(path, target)),
        4 => rules.prop_map(|(folder, rules)| Edit::Ignore(folder, rules)),
        1 => path().prop_map(Edit::GitInit),
    ]
}

fn turn() -> impl Strategy<Value = Action> {
    let who = select(&[CLAUDE, CLAUDE, CLAUDE, CODEX, CODEX, OTHER_CLAUDE][..]);
    (who, any::<bool>(), vec((edit(), any::<bool>()), 0..=3), prop::bool::weighted(0.4))
        .prop_map(|(who, insists, work, stops)| Action::Turn { who, insists, work, stops })
}

fn forget() -> impl Strategy<Value = Forget> {
    prop_oneof![
        5 => vec(index(), 1..=2).prop_map(Forget::Anchors),
        3 => Just(Forget::OffPath),
        5 => (index(), index()).prop_map(|(file, depth)| Forget::Path(file, depth)),
        3 => Just(Forget::BeforeAnHour),
        1 => Just(Forget::All),
    ]
}

pub fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        64 => edit().prop_map(Action::Edit),
        8 => Just(Action::Anchor),
        14 => turn(),
        4 => index().prop_map(Action::Step),
        4 => index().prop_map(Action::Stop),
        2 => index().prop_map(Action::EndSession),
        2 => index().prop_map(Action::LateStop),
        5 => select(&[16, 16, 31, 61, 61][..]).prop_map(Action::WaitMinutes),
        6 => index().prop_map(Action::Travel),
        2 => index().prop_map(Action::TravelToStep),
        2 => Just(Action::Undo),
        2 => index().prop_map(Action::Visit),
        2 => vec((index(), option::of(path())), 1..=3).prop_map(Action::Wander),
        3 => (index(), path()).prop_map(|(anchor, path)| Action::RestorePath(anchor, path)),
        3 => (index(), any::<bool>()).prop_map(|(anchor, markers)| Action::Revert(anchor, markers)),
        1 => Just(Action::Bisect),
        5 => forget().prop_map(Action::Forget),
        1 => index().prop_map(Action::Look),
        1 => Just(Action::Gc),
    ]
}

impl Model {
    pub fn act(&mut self, action: &Action) {
        self.story += &format!("{action:?}\n");
        match action {
            Action::Edit(edit) => self.edit(edit),
            Action::Anchor => self.seal(),
            Action::Turn { who, insists, work, stops } => {
                self.take_turn(*who, *insists, work, *stops)
            }
            Action::Step(index) => self.for_a_session(index, Self::step),
            Action::Stop(index) => self.for_a_session(index, Self::stop),
            Action::EndSession(index) => self.for_a_session(index, Self::end_session),
            Action::LateStop(index) => self.for_a_session(index, Self::stop_the_turn_before),
            Action::WaitMinutes(minutes) => self.wait(*minutes),
            Action::Travel(index) => drop(self.travel(&self.pick_anchor(index))),
            Action::TravelToStep(index) => self.travel_to_step(index),
            Action::Undo => drop(self.travel("@-")),
            Action::Visit(index) => self.visit(&self.pick_anchor(index)),
            Action::Wander(stops) => self.wander(stops),
            Action::RestorePath(index, path) => self.restore_path(&self.pick_anchor(index), path),
            Action::Revert(index, markers) => self.revert(&self.pick_anchor(index), *markers),
            Action::Bisect => self.bisect(),
            Action::Forget(what) => self.forget(what),
            Action::Look(index) => self.look(&self.pick_anchor(index)),
            Action::Gc => self.gc(),
        }
    }
}
