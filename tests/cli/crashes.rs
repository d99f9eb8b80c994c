//! Killing fp at every stage, and running many at once.
#![cfg(all(unix, debug_assertions))]

use std::process::Stdio;
use std::time::Duration;

use crate::harness::{FP, Sandbox};
use crate::picture::{Picture, Thing};

struct Scene {
    s: Sandbox,
    at_a: Picture,
    /// The files when the command began, partly unsealed.
    at_start: Picture,
}

/// Every kind of change lies between the anchor `A` and the files.
fn scene() -> Scene {
    let s = Sandbox::new();
    for path in ["edited", "other", "deleted/deep/f", "to-folder", "to-file/f", "shut/f", "mode"] {
        s.write(path, format!("{path} at A"));
    }
    s.symlink("edited", "link");
    s.mkdir("empty");
    s.chmod("shut", 0o555);
    s.anchor("A");
    let at_a = s.picture();
    s.chmod("shut", 0o755);
    ["deleted", "to-folder", "to-file", "link", "empty"]
        .into_iter()
        .for_each(|path| s.remove(path));
    for path in ["edited", "added/f", "to-folder/f", "to-file", "link", "shut/f"] {
        s.write(path, format!("{path} at B"));
    }
    s.chmod("shut", 0o555);
    s.chmod("mode", 0o600);
    s.anchor("B");
    s.write("other", "unsealed");
    Scene { at_a, at_start: s.picture(), s }
}

/// Runs `check` after a kill at each fail point in turn, and returns how many there were.
fn kill_everywhere<T>(
    set_up: impl Fn() -> T,
    sandbox: impl Fn(&T) -> &Sandbox,
    args: &[&str],
    check: impl Fn(&T, usize),
) -> usize {
    for point in 1.. {
        let scene = set_up();
        let s = sandbox(&scene);
        let run =
            s.run(s.command_with_path(FP).args(args).env("FP_TEST_KILL_AT", point.to_string()));
        if run.code != -1 {
            run.ok();
            return point - 1;
        }
        s.fp(&["status"]).ok();
        check(&scene, point);
    }
    unreachable!()
}

/// The pictures of all anchors.
fn visit_all(s: &Sandbox) -> Vec<Picture> {
    let visit = |id: &String| {
        s.travel(id);
        s.picture()
    };
    s.anchor_ids().iter().map(visit).collect()
}

impl Scene {
    /// The next writer settles everything: no half-restored tree is left or sealed, and no byte is gone.
    fn assert_settles(&self, outcomes: &[&Picture]) {
        self.s.fp(&["anchor"]).ok();
        assert!(outcomes.contains(&&self.s.picture()), "{:#?}", self.s.picture());
        let anchors = visit_all(&self.s);
        assert!(anchors.contains(&self.at_start) && anchors.contains(&self.at_a));
        assert!(
            anchors
                .iter()
                .filter(|picture| !outcomes.contains(picture) && **picture != self.at_a)
                .count()
                <= 1,
            "only B is left"
        );
        self.s.chmod("shut", 0o755);
    }
}

#[test]
fn a_first_anchor_killed_anywhere() {
    let set_up = || {
        let s = Sandbox::with_git();
        (0..110).for_each(|file| s.write(format!("{file}/f"), file.to_string()));
        s
    };
    let points = kill_everywhere(
        set_up,
        |s| s,
        &["anchor"],
        |s, _| {
            let before = s.picture();
            s.fp(&["anchor"]).ok();
            assert_eq!(s.anchor_ids().len(), 1);
            s.remove("57");
            s.travel("@");
            assert_eq!(s.picture(), before);
        },
    );
    assert!(points > 12, "{points}");
}

#[test]
fn a_first_anchor_that_is_killed_keeps_its_progress() {
    let s = Sandbox::new();
    (0..200).for_each(|file| s.write(file.to_string(), file.to_string()));
    assert_eq!(s.fp_paused_at("stored", &["anchor"], |fp| fp.kill().unwrap()).code, -1);
    let packed = || {
        s.store_git(&["count-objects", "-v"])
            .lines()
            .find(|line| line.starts_with("in-pack"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(packed(), "in-pack: 200");
    s.anchor("finished");
    assert_eq!(packed(), "in-pack: 200", "nothing is stored twice");
}

#[test]
fn a_later_anchor_killed_anywhere() {
    let points = kill_everywhere(
        scene,
        |scene| &scene.s,
        &["anchor"],
        |scene, _| scene.assert_settles(&[&scene.at_start]),
    );
    assert!(points > 4, "{points}");
}

#[test]
fn a_timetravel_killed_anywhere() {
    let points = kill_everywhere(
        scene,
        |scene| &scene.s,
        &["timetravel", "A", "--yes"],
        |scene, _| scene.assert_settles(&[&scene.at_start, &scene.at_a]),
    );
    assert!(points > 50, "{points}");
}

#[test]
fn a_revert_killed_anywhere() {
    kill_everywhere(
        scene,
        |scene| &scene.s,
        &["revert", "B", "--yes"],
        |scene, _| {
            let mut reverted = scene.at_a.clone();
            reverted.insert("other".into(), scene.at_start["other"].clone());
            scene.assert_settles(&[&scene.at_start, &reverted]);
        },
    );
}

#[test]
fn edits_made_after_the_kill_are_kept_even_through_a_second_kill() {
    kill_everywhere(
        scene,
        |scene| &scene.s,
        &["timetravel", "A", "--yes"],
        |Scene { s, at_a, at_start }, point| {
            s.write("edited", "typed after the crash");
            s.write("brand-new", "typed after the crash");
            drop(
                s.run(
                    s.command(FP)
                        .arg("anchor")
                        .env("FP_TEST_KILL_AT", (1 + point * 7 % 30).to_string()),
                ),
            );
            s.fp(&["anchor"]).ok();
            let mut found = s.picture();
            for path in ["edited", "brand-new"] {
                assert!(
                    matches!(found.remove(path), Some(Thing::File(bytes, _)) if bytes == b"typed after the crash"),
                    "{point}"
                );
            }
            let is_rest_of =
                |picture: &Picture| picture.iter().filter(|(path, _)| *path != "edited").eq(&found);
            assert!(is_rest_of(at_a) || is_rest_of(at_start), "{point}: {found:#?}");
            s.chmod("shut", 0o755);
        },
    );
}

#[test]
fn a_save_that_was_swapped_out_just_before_the_kill_comes_back() {
    for at_a in [Some("1"), None] {
        let s = Sandbox::new();
        at_a.into_iter().for_each(|content| s.write("f", content));
        s.anchor("A");
        s.turn("B", "f", "2");
        let mut editor = std::fs::File::options().append(true).open(s.path("f")).unwrap();
        let killed = s.fp_paused_at("displaced", &["timetravel", "A", "--yes"], |fp| {
            std::io::Write::write_all(&mut editor, b" and more").unwrap();
            fp.kill().unwrap();
        });
        assert_eq!(killed.code, -1);
        s.anchor("next");
        assert_eq!(s.read("f"), "2 and more");
    }
}

#[test]
fn upkeep_and_forget_killed_anywhere() {
    let set_up = || {
        let scene = scene();
        scene.s.turn("secret", "key", "hunter2");
        scene.s.remove("key");
        scene.s.anchor("start");
        scene
    };
    for args in [&["gc"][..], &["forget", "secret", "--yes"]] {
        kill_everywhere(
            set_up,
            |scene| &scene.s,
            args,
            |scene, _| {
                drop(scene.s.fp_with_git(&["forget", "secret", "--yes"]));
                scene.s.fp_with_git(&["gc"]).ok();
                assert!(!scene.s.store_contains("hunter2"));
                scene.assert_settles(&[&scene.at_start]);
            },
        );
    }
}

/// Reaches the places inside jj-lib and gix that have no fail point.
#[test]
fn killed_at_random_moments() {
    let Scene { s, at_a, at_start } = scene();
    let start = s.anchor("start");
    let began = std::time::Instant::now();
    s.travel("A");
    let span = began.elapsed().as_micros() as u64;
    for round in 0..200_u64 {
        s.write("counter", round.to_string());
        let args = if round % 3 == 0 {
            vec!["anchor"]
        } else {
            vec!["timetravel", if round % 2 == 0 { "A" } else { &start }, "--yes"]
        };
        let mut fp =
            s.command(FP).args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(round * 7919 % 100 * span / 60));
        fp.kill().unwrap();
        fp.wait().unwrap();
        s.fp(&["anchor"]).ok();
        let mut found = s.picture();
        found.remove("counter");
        assert!(found == at_a || found == at_start, "{round}: {found:#?}");
        assert_eq!(s.show(&s.anchor_ids()[0], "counter"), Some(round.to_string()));
    }
    s.chmod("shut", 0o755);
}

fn hook(s: &Sandbox, phase: &str, session: &str) -> String {
    let mut command = s.command(FP);
    command.args(["hook", "--speedster", "claude-code", "--phase", phase]);
    s.run_with_stdin(command, format!(r#"{{"session_id": "{session}", "prompt": "work"}}"#)).ok()
}

#[test]
fn three_dozen_hooks_at_once_leave_one_line() {
    let s = &Sandbox::new();
    std::thread::scope(|scope| {
        for session in 0..36 {
            scope.spawn(move || {
                s.write(format!("f{session}"), "x");
                assert_eq!(hook(s, "post", &session.to_string()), "");
            });
        }
    });
    let status = s.fp(&["status", "--json"]).json();
    assert!(status["timelines"] == 1 && status["hookFailure"].is_null(), "{status}");
    s.assert_nothing_to_seal();
}

#[test]
fn hooks_timetravels_upkeep_and_readers_at_once_lose_nothing() {
    let s = &Sandbox::new();
    s.anchor("empty");
    let rounds = || 0..25;
    std::thread::scope(|scope| {
        for session in ["a", "b"] {
            scope.spawn(move || {
                for round in rounds() {
                    // Written aside and moved in, as editors do.
                    s.write(format!("../{session}"), format!("bytes of {session}{round}."));
                    s.rename(&format!("../{session}"), &format!("{session}{round}"));
                    hook(s, ["step", "post"][round % 2], session);
                }
            });
        }
        scope.spawn(|| {
            for round in rounds() {
                let run = s.fp(&["timetravel", ["empty", "latest"][round % 2], "--yes", "--force"]);
                assert!(run.code == 0 || run.stdout.contains("not restored"), "{run}");
            }
        });
        scope.spawn(|| (0..5).for_each(|_| drop(s.fp_with_git(&["gc"]).ok())));
        scope.spawn(|| {
            for _ in rounds() {
                for args in
                    [&["log", "--all", "--steps"][..], &["_timeline"], &["status"], &["diff", "@"]]
                {
                    let shown = s.fp(args).ok();
                    assert!(!shown.contains("damaged"), "{shown}");
                }
            }
        });
    });
    s.fp(&["anchor"]).ok();
    s.fp_with_git(&["gc"]).ok();
    s.store_git(&["fsck", "--strict"]);
    let reachable = s.store_git(&["cat-file", "--batch-all-objects", "--batch"]);
    for name in rounds().flat_map(|round| [format!("a{round}"), format!("b{round}")]) {
        assert!(reachable.contains(&format!("bytes of {name}.")), "{name}");
    }
}

#[test]
fn an_anchor_sealed_during_upkeep_keeps_bytes_that_were_about_to_be_pruned() {
    let s = Sandbox::new();
    s.turn("A", "f", "comes back");
    s.turn("B", "f", "2");
    assert_eq!(
        s.fp_paused_at("forgotten", &["forget", "A", "--yes"], |fp| fp.kill().unwrap()).code,
        -1
    );
    s.fp_paused_at("packed", &["gc"], |_| drop(s.turn("C", "f", "comes back"))).ok();
    assert_eq!(s.show("C", "f").unwrap(), "comes back");
    s.store_git(&["fsck", "--strict"]);
}

#[test]
fn staged_files_that_a_power_cut_emptied_are_written_again() {
    let Scene { s, at_a, .. } = scene();
    assert_eq!(
        s.fp_paused_at("intended", &["timetravel", "A", "--yes"], |fp| fp.kill().unwrap()).code,
        -1
    );
    for slot in std::fs::read_dir(s.path(".jj/repo/store/.git/fp/staging")).unwrap() {
        s.empty_out(slot.unwrap().path());
    }
    assert_eq!(s.fp(&["anchor", "--json"]).json()["sealed"], false);
    assert_eq!(s.picture(), at_a);
    s.chmod("shut", 0o755);
}
