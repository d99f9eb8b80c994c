//! Random sequences of edits and commands, checked against a plain model of what is on disk.
//!
//! `FP_MODEL_CASES` sets the number of sequences and `FP_MODEL_SEED` their seed.
#![cfg(unix)]

use std::collections::{BTreeSet, HashMap};
use std::fs;

use flashpoint::engine::query::file_bytes;
use flashpoint::engine::{Project, Reader};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::harness::{FP, Sandbox, setting};
use crate::picture::{Picture, Thing, picture_of};
use crate::turns::claude;

/// Few names, so that files, folders and links keep taking one another's place.
const NAMES: [&str; 9] = ["a", "a", "a", "b", "b", "c", "data", ".env", "x.log"];
const RULES: [&str; 4] = ["data", "b", "c/", "a"];

#[derive(Clone, Debug)]
enum Action {
    Write(String, u8),
    /// Other bytes with the same size and mtime.
    Disguise(Index),
    Remove(Index),
    Rename(Index, String),
    Chmod(Index, u8),
    Folder(String),
    Link(String, String),
    Ignore(&'static str, Vec<&'static str>),
    GitInit(String),
    Anchor,
    Travel(Index),
    /// Go somewhere and come back.
    Visit(Index),
    /// Go to several anchors, have a speedster write a file at some of them, and come back.
    Wander(Vec<(Index, Option<String>)>),
    RestorePath(Index, String),
    Revert(Index, bool),
    Bisect,
    Look(Index),
    Gc,
}

fn action() -> impl Strategy<Value = Action> {
    let path =
        || prop::collection::vec(select(&NAMES[..]), 1..=3).prop_map(|names| names.join("/"));
    let index = any::<Index>;
    prop_oneof![
        24 => (path(), 0..6_u8).prop_map(|(path, content)| Action::Write(path, content)),
        4 => index().prop_map(Action::Disguise),
        8 => index().prop_map(Action::Remove),
        4 => (index(), path()).prop_map(|(from, to)| Action::Rename(from, to)),
        6 => (index(), 0..3_u8).prop_map(|(path, mode)| Action::Chmod(path, mode)),
        4 => path().prop_map(Action::Folder),
        4 => (path(), path()).prop_map(|(path, target)| Action::Link(path, target)),
        8 => (select(&["", "", "a/"][..]), prop::sample::subsequence(&RULES[..], 0..=2)).prop_map(|(folder, rules)| Action::Ignore(folder, rules)),
        2 => path().prop_map(Action::GitInit),
        14 => Just(Action::Anchor),
        10 => index().prop_map(Action::Travel),
        3 => index().prop_map(Action::Visit),
        5 => prop::collection::vec((index(), prop::option::of(path())), 1..=3).prop_map(Action::Wander),
        4 => (index(), path()).prop_map(|(anchor, path)| Action::RestorePath(anchor, path)),
        4 => (index(), any::<bool>()).prop_map(|(anchor, markers)| Action::Revert(anchor, markers)),
        1 => Just(Action::Bisect),
        1 => index().prop_map(Action::Look),
        1 => Just(Action::Gc),
    ]
}

/// A path and the folders above it, outermost first.
fn lineage(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

fn is_within(path: &str, top: &str) -> bool {
    lineage(path).any(|above| above == top)
}

fn is_folder(thing: &Thing) -> bool {
    matches!(thing, Thing::Folder(_))
}

/// Whether `disk` has, at `path` or in its way, something that a restore may have borrowed.
fn gives_back(lent: &[(String, Thing)], path: &str, disk: &Picture) -> bool {
    lent.iter().any(|(other, thing)| {
        (is_within(other, path) || is_within(path, other)) && disk.get(other) == Some(thing)
    })
}

/// The disk at one moment.
#[derive(Clone, Default)]
struct State {
    disk: Picture,
    /// Paths that a restore left ignored, which they may still be.
    lingering: BTreeSet<String>,
}

impl State {
    fn is_never_covered(&self, path: &str) -> bool {
        let is_log = |path: &str| {
            path.ends_with(".log") && self.disk.get(path).is_some_and(|thing| !is_folder(thing))
        };
        path.split('/').any(|name| name == ".git" || name == ".env") || lineage(path).any(is_log)
    }

    /// Whether these ignore files would ignore `path` as it is in `disk`.
    fn ignores(&self, path: &str, disk: &Picture) -> bool {
        let is_hit = |part: &str| {
            let name = part.rsplit('/').next().unwrap();
            let files = lineage(part)
                .filter(|above| *above != part)
                .map(|above| format!("{above}/.gitignore"))
                .chain([".gitignore".into()]);
            files.filter_map(|file| self.disk.get(&file)).any(|file| {
                let Thing::File(text, _) = file else { return false };
                String::from_utf8_lossy(text).lines().any(|rule| {
                    rule == name
                        || rule == format!("{name}/") && disk.get(part).is_some_and(is_folder)
                })
            })
        };
        lineage(path).any(is_hit)
    }

    fn files(&self) -> Picture {
        self.disk.clone().into_iter().filter(|(_, thing)| !is_folder(thing)).collect()
    }

    fn may_be_uncovered(&self, path: &str) -> bool {
        self.is_never_covered(path)
            || self.ignores(path, &self.disk)
            || lineage(path).any(|above| self.lingering.contains(above))
    }

    /// What an anchor of this state must hold: the covered files, and the folders that have one or are empty.
    fn covered(&self) -> Picture {
        let has_child =
            |path: &str| self.disk.keys().any(|other| other != path && is_within(other, path));
        let ends = self.disk.keys().filter(|path| !self.may_be_uncovered(path) && !has_child(path));
        ends.flat_map(|path| lineage(path))
            .map(|path| (path.to_owned(), self.disk[path].clone()))
            .collect()
    }
}

struct Model {
    s: Sandbox,
    lingering: BTreeSet<String>,
    anchors: Vec<String>,
    states: HashMap<String, State>,
    /// For each anchor, the paths that were uncovered when a timetravel left it.
    left: HashMap<String, BTreeSet<String>>,
    /// The uncovered things that any restore has found, which a later one may give back.
    lent: Vec<(String, Thing)>,
    /// The paths that a revert or a path restore has created. If ignored, they go on the way back.
    recreated: BTreeSet<String>,
    writes: u32,
    /// What was done so far, for when it fails.
    story: String,
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The story:\n{}", self.story);
        }
    }
}

impl Model {
    fn state(&self) -> State {
        State { disk: picture_of(&self.s.project, &[".jj"]), lingering: self.lingering.clone() }
    }

    fn pick(&self, index: &Index) -> Option<String> {
        let paths: Vec<_> = self.s.picture().into_keys().collect();
        (!paths.is_empty()).then(|| index.get(&paths).clone())
    }

    /// Makes room for something new at `path`.
    fn clear(&self, path: &str) {
        for above in lineage(path) {
            if self
                .s
                .path(above)
                .symlink_metadata()
                .is_ok_and(|found| above == path || !found.is_dir())
            {
                self.s.remove(above);
            }
        }
        self.s.mkdir(path.rsplit_once('/').map_or("", |(folder, _)| folder));
    }

    fn act(&mut self, action: &Action) {
        self.story += &format!("{action:?}\n");
        let s = &self.s;
        match action {
            Action::Write(path, content) => {
                self.writes += 1;
                self.clear(path);
                // Some contents repeat, so that renames and equal files occur.
                s.write(
                    path,
                    format!(
                        "{:04}\n",
                        if *content < 2 { u32::from(*content) } else { 1 + self.writes }
                    ),
                );
            }
            Action::Disguise(index) => {
                let is_plain = |path: &String| {
                    !path.ends_with(".gitignore")
                        && s.path(path).symlink_metadata().unwrap().is_file()
                };
                let Some(path) = self.pick(index).filter(is_plain) else { return };
                self.writes += 1;
                let mtime = s.path(&path).metadata().unwrap().modified().unwrap();
                s.write(&path, format!("{:04}\n", 1 + self.writes));
                fs::File::open(s.path(&path)).unwrap().set_modified(mtime).unwrap();
            }
            Action::Remove(index) => self.pick(index).into_iter().for_each(|path| s.remove(path)),
            Action::Rename(from, to) => {
                let Some(from) =
                    self.pick(from).filter(|from| !is_within(to, from) && !is_within(from, to))
                else {
                    return;
                };
                self.clear(to);
                s.rename(&from, to);
            }
            Action::Chmod(index, choice) => {
                let Some(path) = self.pick(index).filter(|path| !s.path(path).is_symlink()) else {
                    return;
                };
                s.chmod(
                    &path,
                    if s.path(&path).is_dir() {
                        [0o700, 0o755, 0o775]
                    } else {
                        [0o600, 0o644, 0o755]
                    }[usize::from(*choice)],
                );
            }
            Action::Folder(path) => {
                self.clear(path);
                s.mkdir(path);
            }
            Action::Link(path, target) => {
                self.clear(path);
                s.symlink(target, path);
            }
            Action::Ignore(folder, rules) => {
                self.clear(&format!("{folder}.gitignore"));
                if !rules.is_empty() {
                    s.write(format!("{folder}.gitignore"), rules.join("\n"));
                }
            }
            Action::GitInit(path) => {
                self.clear(&format!("{path}/.git"));
                s.git(&["init", "-q", "--template=", path]);
            }
            Action::Anchor => self.seal(),
            Action::Travel(index) => drop(self.travel(&index.get(&self.anchors).clone())),
            Action::Visit(index) => {
                let (before, lent_before) = (self.state(), self.lent.clone());
                let there = self.travel(&index.get(&self.anchors).clone());
                let Some(origin) = there.as_ref().and_then(|report| report["returnTo"].as_str())
                else {
                    return;
                };
                if let Some(back) = self.travel(origin) {
                    // An anchor's own path wins over an ignored file, which has to be saved then.
                    let after = self.state().disk;
                    let gave_way = before.disk.iter().any(|(path, thing)| {
                        before.may_be_uncovered(path) && after.get(path) != Some(thing)
                    });
                    assert!(
                        back["safetyAnchor"].is_null() || gave_way,
                        "looking around adds no anchor"
                    );
                    self.assert_restored(&before, "");
                    // So are ignored files, unless the anchor holds a saved version there.
                    let (was, is) = (before.files(), self.state().files());
                    let is_held = |other: &String, path: &str| {
                        (is_within(other, path) || is_within(path, other))
                            && self.holds(Some(origin), other, &is[other])
                    };
                    for path in
                        was.keys().chain(is.keys()).filter(|path| was.get(*path) != is.get(*path))
                    {
                        let saved_folder =
                            self.states[origin].disk.get(path).is_some_and(is_folder);
                        assert!(
                            saved_folder
                                || gives_back(&lent_before, path, &is)
                                || self.recreated.contains(path) && !is.contains_key(path)
                                || is.keys().any(|other| is_held(other, path)),
                            "{path} is not as it was"
                        );
                    }
                }
            }
            Action::Wander(stops) => self.wander(stops),
            Action::RestorePath(index, path) => {
                let (id, before) = (index.get(&self.anchors).clone(), self.state());
                let is_complete = self.restore(&["timetravel", &id], &["--", path]).is_some();
                let after = self.state();
                let is_elsewhere = |(other, _): &(&String, &Thing)| {
                    !is_within(other, path) && !is_within(path, other)
                };
                assert!(
                    before
                        .disk
                        .iter()
                        .filter(is_elsewhere)
                        .eq(after.disk.iter().filter(is_elsewhere)),
                    "only {path} may change"
                );
                if is_complete {
                    self.assert_restored(&self.states[&id], path);
                }
            }
            Action::Revert(index, markers) => {
                self.revert(&index.get(&self.anchors).clone(), *markers)
            }
            Action::Bisect => {
                self.seal();
                let (before, anchors) = (self.state(), self.s.anchor_ids());
                let run = self.s.run(self.s.command(FP).args([
                    "bisect",
                    "--",
                    "/bin/sh",
                    "-c",
                    "echo junk > junk; test ! -e a",
                ]));
                assert!(run.code <= 1, "{run}");
                assert_eq!(self.s.anchor_ids(), anchors);
                self.lingering.extend(
                    self.state()
                        .disk
                        .into_keys()
                        .filter(|path| !before.covered().contains_key(path)),
                );
                assert!(!self.s.exists("junk"));
                if !run.stderr.contains("could not be restored: a folder with files") {
                    assert!(!run.stderr.contains("could not be restored"), "{run}");
                    self.assert_restored(&before, "");
                    assert_eq!(self.state().files(), before.files(), "ignored files are back too");
                }
            }
            Action::Look(index) => {
                let (id, before, tip) =
                    (index.get(&self.anchors), self.state().disk, s.fp(&["_tip"]).ok());
                for args in [
                    &["status"][..],
                    &["log", "--all"],
                    &["diff", id],
                    &["diff", id, "--since"],
                    &["timetravel", id, "--dry-run"],
                    &["revert", id, "--dry-run"],
                    &["blame", "a"],
                    &["export", id, "--branch", id],
                ] {
                    let run = s.fp(args);
                    assert!(
                        run.code == 0
                            || run.code == 1 && !["status", "log", "diff"].contains(&args[0]),
                        "{run}"
                    );
                }
                let outside_git = |disk: Picture| {
                    disk.into_iter()
                        .filter(|(path, _)| !is_within(path, ".git"))
                        .collect::<Picture>()
                };
                assert_eq!(
                    (outside_git(self.state().disk), s.fp(&["_tip"]).ok()),
                    (outside_git(before), tip)
                );
            }
            Action::Gc => drop(s.fp_with_git(&["gc"]).ok()),
        }
    }

    fn record(&mut self, id: &Value, state: &State) {
        if let Some(id) = id.as_str().filter(|id| !self.states.contains_key(*id)) {
            self.story += &format!("  sealed {id}\n");
            self.anchors.push(id.to_owned());
            self.states.insert(id.to_owned(), state.clone());
        }
    }

    /// Whether the anchor, or with `None` any anchor, holds these bytes at `path`.
    fn holds(&self, id: Option<&str>, path: &str, thing: &Thing) -> bool {
        let reader = Reader::open(&Project::discover(&self.s.project).unwrap()).unwrap();
        let bytes = match thing {
            Thing::File(bytes, _) => bytes.as_slice(),
            Thing::Link(target) => target.as_bytes(),
            _ => return true,
        };
        let ids = id.map_or_else(
            || {
                (0..)
                    .take(reader.history.timelines().all().count() + reader.history.steps().count())
                    .map(|index| reader.history.id_at(index))
                    .collect()
            },
            |id| vec![reader.resolve(id).unwrap()],
        );
        ids.into_iter().any(|id| {
            file_bytes(&reader.project, &reader.history, Some(id), path).unwrap().as_deref()
                == Some(bytes)
        })
    }

    fn seal(&mut self) {
        let state = self.state();
        let report = self.s.fp(&["anchor", "--json"]).json();
        let id = report["anchor"]["id"].clone();
        let covered = state.covered();
        for (path, thing) in
            state.disk.iter().filter(|(path, thing)| !is_folder(thing) && !path.contains(".git/"))
        {
            let is_held = self.holds(id.as_str(), path, thing);
            assert!(is_held || !covered.contains_key(path), "{path} was missed");
            assert!(
                !is_held || report["sealed"] == false || !state.is_never_covered(path),
                "{path} was stored"
            );
        }
        self.record(&id, &state);
    }

    /// Runs a command that restores, checks what holds for all of them, and returns its report if it was complete.
    fn restore(&mut self, command: &[&str], rest: &[&str]) -> Option<Value> {
        let before = self.state();
        let run = self.s.fp(&[command, &["--yes", "--json"], rest].concat());
        let after = self.state();
        self.story += &format!("  {command:?} {rest:?}: {:?}\n", self.s.picture());
        if run.stdout.is_empty() {
            assert!(
                run.stderr.contains("Neither") || run.stderr.contains("is the first anchor"),
                "{run}"
            );
            assert_eq!(before.disk, after.disk);
            return None;
        }
        let (is_complete, report) = (run.code == 0, run.json());
        for (path, thing) in
            before.disk.iter().filter(|(path, thing)| after.disk.get(*path) != Some(thing))
        {
            // A `*.log` file is only ignored, so a folder of that name may take its place.
            assert!(!before.is_never_covered(path) || path.ends_with(".log"), "{path} was touched");
            assert!(self.holds(None, path, thing), "{path} was lost");
            let gives_way = lineage(path).any(|above| {
                after.disk.get(above).is_some_and(|now| above == path || !is_folder(now))
            });
            let was_restored = || {
                self.states.iter().any(|(id, state)| {
                    // Anchors hold more than the model is sure of, such as folders that shelter uncovered files.
                    state.covered().contains_key(path)
                        || is_folder(thing) && state.disk.get(path).is_some_and(is_folder)
                        || state.disk.get(path) == Some(thing) && self.holds(Some(id), path, thing)
                })
            };
            assert!(
                !before.ignores(path, &before.disk) || gives_way || was_restored(),
                "the ignored {path} was deleted"
            );
        }
        for failure in
            report["leftAlone"].as_array().unwrap().iter().filter(|path| path["failed"] == true)
        {
            let path = failure["path"].as_str().unwrap();
            assert!(
                after.disk.get(path).is_some_and(is_folder) || rest.contains(&path),
                "{failure}"
            );
        }
        assert!(report["applied"] == true || before.disk == after.disk);
        self.record(&report["safetyAnchor"], &before);
        self.lent.extend(
            before.disk.clone().into_iter().filter(|(path, _)| before.may_be_uncovered(path)),
        );
        if command[0] == "revert" || !rest.is_empty() {
            self.recreated
                .extend(after.disk.keys().filter(|it| !before.disk.contains_key(*it)).cloned());
        }
        if let Some(origin) = report["returnTo"].as_str() {
            let uncovered = before.disk.keys().filter(|path| before.may_be_uncovered(path));
            self.left.entry(origin.to_owned()).or_default().extend(uncovered.cloned());
        }
        let target = &self.states[command[1]];
        let stays_out = |path: &&String| {
            self.was_left_uncovered(command[1], path)
                || self.is_given_back(path, &after.disk[*path])
                || before.may_be_uncovered(path)
                || target.may_be_uncovered(path)
                || target.ignores(path, &after.disk)
        };
        let (held, covered) = (target.covered(), before.covered());
        let is_back = |path: &String| {
            command[0] == "timetravel" && rest.is_empty() && held.contains_key(path)
        };
        let kept_by_revert = |path: &&String| {
            command[0] == "revert"
                && covered.contains_key(*path)
                && self
                    .states
                    .values()
                    .any(|state| state.may_be_uncovered(path) || state.ignores(path, &after.disk))
        };
        let lingering = after
            .disk
            .keys()
            .filter(|path| (stays_out(path) || kept_by_revert(path)) && !is_back(path))
            .cloned()
            .collect();
        // A path restore or a revert that changes nothing also leaves the exceptions as they were.
        let earlier = std::mem::replace(&mut self.lingering, lingering);
        if before.disk == after.disk {
            self.lingering.extend(earlier);
        }
        self.record(&report["sealed"], &self.state());
        is_complete.then_some(report)
    }

    fn is_given_back(&self, path: &str, thing: &Thing) -> bool {
        self.lent.iter().any(|(lent_path, lent)| lent_path == path && lent == thing)
    }

    /// Whatever happens in the past, the ignored files are as they were once one is back.
    fn wander(&mut self, stops: &[(Index, Option<String>)]) {
        self.seal();
        let status = self.s.fp(&["status", "--json"]).json();
        let (start, before) = (status["current"]["id"].as_str().unwrap(), self.state());
        let (mut written, lent_before) = (Vec::new(), self.lent.clone());
        for (index, path) in stops {
            if self.travel(&index.get(&self.anchors).clone()).is_none() {
                return;
            }
            let Some(path) = path else { continue };
            let here = self.state();
            // What a speedster does to a file that is ignored there too is no business of fp's.
            let displaced =
                here.disk.keys().filter(|it| is_within(it, path) || is_within(path, it));
            let displaced =
                displaced.filter(|it| is_within(it, path) || !is_folder(&here.disk[*it]));
            written.extend(displaced.filter(|it| here.may_be_uncovered(it)).cloned());
            claude(&self.s).pre("work in the past");
            self.act(&Action::Write(path.clone(), 2));
            claude(&self.s).post();
            self.seal();
            if !here.covered().contains_key(path) || is_folder(&here.disk[path]) {
                written.push(path.clone());
            }
        }
        if self.travel(start).is_none() {
            return;
        }
        let (was, is, after) = (before.files(), self.state().files(), self.state().disk);
        for path in was.keys().chain(is.keys()).filter(|path| was.get(*path) != is.get(*path)) {
            let meets = |other: &str| is_within(other, path) || is_within(path, other);
            // An anchor's own version wins, as does one that was on loan before.
            let is_own = |(other, thing): (&String, &Thing)| {
                meets(other) && self.holds(Some(start), other, thing)
            };
            let is_excused = written.iter().any(|other| meets(other))
                || is.iter().any(is_own)
                || gives_back(&lent_before, path, &is) || self.recreated.contains(path) && !is.contains_key(path)
                || self.states[start].disk.get(path).is_some_and(is_folder)
                // After a turn, only the ends of timelines are asked what they ignore.
                || !was.contains_key(path) && stops.iter().any(|(_, path)| path.is_some())
                    && (status["ahead"] != 0 || !before.may_be_uncovered(path) && !before.ignores(path, &after));
            assert!(is_excused, "{path} is not as it was");
        }
    }

    fn was_left_uncovered(&self, id: &str, path: &str) -> bool {
        self.left.get(id).is_some_and(|paths| paths.contains(path))
    }

    fn assert_restored(&self, wanted: &State, top: &str) {
        let disk = self.state().disk;
        for (path, thing) in
            wanted.covered().iter().filter(|(path, _)| top.is_empty() || is_within(path, top))
        {
            assert_eq!(disk.get(path), Some(thing), "{path}");
        }
    }

    fn travel(&mut self, id: &str) -> Option<Value> {
        let before = self.state();
        let report = self.restore(&["timetravel", id], &[])?;
        let (target, after) = (&self.states[id], self.state());
        self.assert_restored(target, "");
        for (path, thing) in after
            .disk
            .iter()
            .filter(|(path, thing)| !is_folder(thing) && target.disk.get(*path) != Some(thing))
        {
            let is_excused = self.was_left_uncovered(id, path)
                || self.is_given_back(path, thing)
                || after.is_never_covered(path)
                || before.may_be_uncovered(path)
                || target.may_be_uncovered(path)
                || target.ignores(path, &after.disk);
            assert!(is_excused, "{path} is left over");
        }
        assert_eq!(
            self.s.fp(&["anchor", "--json"]).json()["sealed"],
            false,
            "looking around adds no anchor"
        );
        Some(report)
    }

    fn revert(&mut self, id: &str, markers: bool) {
        let before = self.state();
        let parent = self.s.fp(&["_parent", id]).ok();
        if self.restore(&["revert", id], if markers { &["--markers"] } else { &[] }).is_none() {
            return;
        }
        // A file that is still as the turn left it is as before the turn.
        let (turn, earlier, after) =
            (self.states[id].covered(), self.states[parent.trim()].covered(), self.state().disk);
        for (path, thing) in before.covered().iter().filter(|(_, thing)| !is_folder(thing)) {
            if let Some(old) =
                earlier.get(path).filter(|old| !is_folder(old) && turn.get(path) == Some(thing))
            {
                assert_eq!(after.get(path), Some(old), "{path}");
            }
        }
    }
}

#[test]
fn random_sessions_keep_every_promise() {
    let (cases, seed) = (setting("FP_MODEL_CASES", 100), setting("FP_MODEL_SEED", 1));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&prop::collection::vec(action(), 10..60), |actions| {
        let mut model = Model {
            s: Sandbox::with_git(),
            lingering: BTreeSet::new(),
            anchors: Vec::new(),
            states: HashMap::new(),
            left: HashMap::new(),
            lent: Vec::new(),
            recreated: BTreeSet::new(),
            writes: 0,
            story: String::new(),
        };
        // They would be read for every picture.
        model.s.remove(".git/hooks");
        model.s.write(".git/info/exclude", ".jj/\n.fp/\n");
        model.seal();
        actions.iter().for_each(|action| model.act(action));
        // At the end, every anchor must still restore.
        model.anchors.clone().iter().for_each(|id| drop(model.travel(id)));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
