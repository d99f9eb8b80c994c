//! The watcher, which may make a step quicker and nothing else.

use std::fs;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{FP, Sandbox, setting};
use crate::steps::{after_tools, edit_of, hook_with_fault, scene, shell, steps};
use crate::turns::claude;

const ANY_SIZE: (&str, &str) = ("FP_TEST_WATCH_FROM", "0");

fn watcher(s: &Sandbox) -> Value {
    s.fp(&["status", "--json"]).json()["watcher"].take()
}

fn pid(s: &Sandbox) -> Pid {
    Pid::from_raw(watcher(s)["pid"].as_i64().expect("no watcher runs") as i32).unwrap()
}

/// Takes a step after a shell command, and says whether it has walked the project. Only a walk
/// makes its cache again.
fn has_walked(s: &Sandbox) -> bool {
    let cache = s.path(".jj/repo/store/.git/fp/survey");
    fs::remove_file(&cache).ok();
    after_tools(s, json!([shell()]), &[ANY_SIZE]);
    cache.exists()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn watched() -> Sandbox {
    let s = scene();
    eventually(|| !has_walked(&s));
    s
}

fn has_ended(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn a_small_project_gets_none_and_a_large_one_needs_no_setting() {
    let s = scene();
    after_tools(&s, json!([shell()]), &[]);
    assert_eq!(watcher(&s), Value::Null);
    (0..2000).for_each(|number| s.write(format!("many/{number}"), ""));
    after_tools(&s, json!([shell()]), &[]);
    eventually(|| watcher(&s)["folders"] == 5);
    let line = format!("Watcher: process {}, on 5 folders\n", pid(&s));
    assert!(s.fp(&["status"]).ok().contains(&line));
}

#[test]
fn it_watches_only_covered_folders_and_keeps_to_itself() {
    let s = scene();
    s.sh("mkdir -p node_modules/a/b build/c; echo build > .gitignore; echo 1 > node_modules/a/b/f");
    eventually(|| !has_walked(&s));
    assert_eq!(watcher(&s)["folders"], 4);
    let process = Path::new("/proc").join(pid(&s).to_string());
    assert_eq!(process.join("cwd").read_link().unwrap(), Path::new("/"));
    for file in fs::read_dir(process.join("fd")).unwrap() {
        assert!(!file.unwrap().path().read_link().unwrap_or_default().starts_with(&s.top));
    }
    assert_eq!(s.data_folder().join("watchers").metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(s.sh("find . -type s"), "");
}

#[test]
fn it_holds_nothing_open_that_the_agent_gave_its_hook() {
    let s = scene();
    let hook = format!(
        "{}={} flock ../lock {FP} hook --speedster claude-code --phase step",
        ANY_SIZE.0, ANY_SIZE.1
    );
    s.sh(&format!(r#"echo '{{"session_id": "c1"}}' | {hook}"#));
    eventually(|| watcher(&s).is_object());
    s.sh("flock --nonblock ../lock true");
}

#[test]
fn a_new_or_moved_folder_is_watched_from_then_on() {
    let s = watched();
    for script in [
        "mkdir -p c/d; echo 1 > c/d/f",
        "echo 2 > c/d/f",
        "echo 3 > c/d/f",
        "mv c a/e",
        "true",
        "echo 4 > a/e/d/f",
    ] {
        s.sh(script);
        has_walked(&s);
    }
    assert_eq!(steps(&s), ["A c/d/f", "M c/d/f", "M c/d/f", "A a/e/d/f, D c/d/f", "M a/e/d/f"]);
    eventually(|| !has_walked(&s));
}

#[test]
fn any_doubt_means_a_walk() {
    let flood = "i=0; while [ $i -lt 600 ]; do i=$((i + 1)); : > a/$i; done";
    for script in [
        "echo b > .gitignore",
        "echo b >> .git/info/exclude",
        "mkdir -p ~/.config/git; echo b > ~/.config/git/ignore",
        "mkdir .fp; echo b > .fp/safe",
        "git add top",
        "ln top ../outside; echo 2 > top",
        "cp -al a copy; echo 2 >> copy/f",
        flood,
    ] {
        let s = watched();
        s.sh(script);
        assert!(has_walked(&s), "{script}");
        eventually(|| !has_walked(&s));
    }
}

#[test]
fn a_stopped_overrun_or_killed_watcher_changes_no_result() {
    let s = watched();
    let first = pid(&s);
    kill_process(first, Signal::STOP).unwrap();
    s.write("a/f", "2");
    assert!(has_walked(&s));
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    for number in 0..queue.trim().parse().unwrap() {
        s.write(["a/f", "a/g"][number % 2_usize], "3");
    }
    s.rename("a/deep", "b/moved");
    kill_process(first, Signal::CONT).unwrap();
    eventually(|| !has_walked(&s));
    s.write("b/moved/f", "4");
    has_walked(&s);

    kill_process(first, Signal::KILL).unwrap();
    eventually(|| has_ended(first));
    s.write("top", "5");
    assert!(has_walked(&s));
    eventually(|| !has_walked(&s));
    assert_ne!(pid(&s), first);
    assert_eq!(
        steps(&s),
        ["M a/f", "D a/deep/f, M a/f, M a/g, A b/moved/f", "M b/moved/f", "M top"]
    );
}

#[test]
fn a_file_that_could_not_be_read_is_tried_again_by_the_next_step() {
    let s = watched();
    s.sh("echo 2 > a/f; echo 2 > b/f");
    hook_with_fault(&s, "step", &s.path("a/f"));
    has_walked(&s);
    assert_eq!(steps(&s), ["M b/f", "M a/f"]);
}

#[test]
fn the_stop_finds_and_counts_what_it_cannot_see() {
    let s = watched();
    s.sh("echo 2 > top; ln b/f ../outside; echo unseen > ../outside");
    after_tools(&s, json!([shell()]), &[]);
    claude(&s).post();
    assert_eq!(s.show("@", "b/f").as_deref(), Some("unseen\n"));
    assert!(s.fp(&["status"]).ok().contains("it missed 1 change, which fp found later"));
}

#[test]
fn it_leaves_with_the_project_the_store_or_the_program_and_when_idle() {
    for script in [
        "rm -r $PWD",
        "mv $PWD ../elsewhere",
        "rm -r .jj",
        "rm ../fp",
        "cp ../fp ../new; mv ../new ../fp",
        "idle",
    ] {
        let s = scene();
        s.sh(&format!("cp {FP} ../fp"));
        let mut hook = s.command(s.top.join("fp"));
        hook.args(["hook", "--speedster", "claude-code", "--phase", "step"]).envs([ANY_SIZE]);
        hook.envs((script == "idle").then_some(("FP_TEST_WATCHER_IDLE", "3000")));
        s.run_with_stdin(hook, r#"{"session_id": "c1"}"#).ok();
        eventually(|| watcher(&s).is_object());
        let pid = pid(&s);
        s.sh(script.trim_start_matches("idle"));
        eventually(|| has_ended(pid));
        assert_eq!(fs::read_dir(s.data_folder().join("watchers")).unwrap().count(), 0, "{script}");
    }
}

#[derive(Clone, Debug)]
enum Action {
    Shell(Vec<String>),
    Edit(String),
    NextTurn,
}

fn any_path() -> impl Strategy<Value = String> {
    let names = ["a", "b", "deep", "f", "g", "x.out", "x.db", "x.db-wal", ".env", "node_modules"];
    vec(select(names.to_vec()), 1..4).prop_map(|names| names.join("/"))
}

fn any_command() -> impl Strategy<Value = String> {
    let commands = [
        "mkdir -p $(dirname ONE); echo $N >> ONE",
        "mkdir -p $(dirname ONE); echo $N > ONE",
        "echo $N >> a/f; echo $N > b/f",
        "rm -r ONE",
        "rm -r ONE; mkdir -p ONE",
        "rm ONE/*",
        "mkdir -p ONE",
        "mv ONE TWO",
        "mv a moved; mkdir a; echo $N > moved/f; mv moved/* a; rmdir moved",
        "mv ONE ../away$N; mv ../away$N TWO",
        "cp -r ONE ../copy$N; mv ../copy$N TWO",
        "ln -s $N ONE",
        "test -L ONE || chmod 700 ONE",
        "mkfifo ONE.pipe",
        "echo '*.out' > ONE/.gitignore",
        "echo f > a/.gitignore",
        "rm ONE/.gitignore a/.gitignore",
        "touch ONE/CACHEDIR.TAG",
        "rm */CACHEDIR.TAG",
        "mkdir -p a/.fp; echo g$((N % 2)) | tr -d 0 > a/.fp/safe",
        "mkdir -p b/.git/info; echo x > b/.git/HEAD; echo f$((N % 2)) | tr -d 0 > b/.git/info/exclude",
    ];
    (select(commands.to_vec()), any_path(), any_path())
        .prop_map(|(command, one, two)| command.replace("ONE", &one).replace("TWO", &two))
}

/// The files of the newest anchor or step, with all that its meta file says.
fn newest_tree(s: &Sandbox) -> String {
    let history = s.stored_history();
    let tree = history.anchor_at(history.records.len() - 1).tree.to_string();
    s.store_git(&["ls-tree", "-r", &tree]) + &s.store_git(&["show", &format!("{tree}:.fp/meta")])
}

#[test]
fn steps_that_look_at_some_paths_are_those_that_a_walk_makes() {
    let action = prop_oneof![
        8 => vec(any_command(), 1..4).prop_map(Action::Shell),
        2 => any_path().prop_map(Action::Edit),
        1 => Just(Action::NextTurn),
    ];
    let (cases, seed) = (setting("FP_WATCH_CASES", 15), setting("FP_WATCH_SEED", 1));
    let rng_seed = RngSeed::Fixed(seed.into());
    let config = Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    let [walks, glances] = [0, 0].map(std::cell::Cell::new);
    let result = TestRunner::new(config).run(&vec(action, 10..25), |actions| {
        let (narrow, whole) = (watched(), scene());
        let in_both = |number: usize, script: &str| {
            for s in [&narrow, &whole] {
                s.sh(&format!("set +e; N={number}; ({script}) 2>/dev/null; true"));
            }
        };
        for (number, action) in actions.iter().enumerate() {
            match action {
                Action::Shell(commands) => {
                    in_both(number, &commands.join("; "));
                    if has_walked(&narrow) { &walks } else { &glances }.update(|count| count + 1);
                }
                Action::Edit(path) => {
                    in_both(number, &format!("mkdir -p $(dirname {path}); echo $N > {path}"));
                    after_tools(&narrow, json!([edit_of(&narrow, path)]), &[]);
                }
                Action::NextTurn => {
                    in_both(
                        number,
                        "mkdir -p b; echo $N > b/$N.log; mkdir logs$N; touch logs$N/.env",
                    );
                    for s in [&narrow, &whole] {
                        claude(s).said("post");
                        claude(s).pre(&format!("turn {number}"));
                    }
                }
            }
            after_tools(&whole, json!([shell()]), &[]);
            prop_assert_eq!(newest_tree(&narrow), newest_tree(&whole), "after action {}", number);
        }
        claude(&narrow).said("post");
        prop_assert_eq!(watcher(&narrow)["missed"].as_u64().unwrap_or(0), 0);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(glances > walks, "{walks:?} walks and {glances:?} glances");
}
