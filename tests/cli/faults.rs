//! Failing each read and each write of a command in turn, with strace.
//!
//! A seeded sample is tried. `FP_FAULT_CASES` sets its size for each command, and `FP_FAULT_SEED`
//! its seed; a size above the number of faults tries them all.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::fs;

use crate::harness::{FP, Run, Sandbox, setting};
use crate::picture::Picture;
use crate::turns::claude;

/// These calls name a file, but neither read nor write it.
const NO_IO: [&str; 9] =
    ["close", "dup", "dup2", "execve", "fcntl", "ioctl", "lseek", "pipe2", "poll"];
const ANCHORS: [&str; 4] = ["A", "B", "C", "D"];
const UNSEALED: [(&str, &str); 2] = [("notes", "unsealed edit"), ("new/file", "unsealed file")];

struct Scene {
    s: Sandbox,
    pictures: Vec<Picture>,
}

/// Without what only some anchors cover, and what `forget --path` may have taken.
fn picture(s: &Sandbox) -> Picture {
    let mut picture = s.picture();
    picture.retain(|path, _| !["token", "config", "private", "data"].contains(&path.as_str()));
    picture
}

/// Two packed anchors and two loose ones, unsealed edits, and files that must stay out of the store.
fn scene() -> Scene {
    let (s, mut pictures) = (Sandbox::with_git(), Vec::new());
    s.remove(".git/hooks");
    s.write(".fp/safe", "private\n");
    s.write("private", "hunter2");
    let mut seal = |title: &str| {
        s.anchor(title);
        pictures.push(picture(&s));
    };
    for path in ["src/edited", "src/deleted", "notes", "config", "to-folder"] {
        s.write(path, format!("{path} at A"));
    }
    s.symlink("notes", "link");
    seal("A");
    s.write("token", "to be forgotten");
    s.write(".gitignore", "config\ndata\n");
    s.write("data", "hunter2");
    s.write("config", "mine");
    seal("B");
    s.fp_with_git(&["gc"]).ok();
    ["token", "src/deleted", "to-folder", "link"].into_iter().for_each(|path| s.remove(path));
    s.write("to-folder/f", "at C");
    seal("C");
    s.write("src/edited", "at D");
    s.write("added", "at D");
    s.chmod("src", 0o750);
    seal("D");
    // From here on only the store's copy of the rules keeps `private` out.
    s.remove(".fp");
    UNSEALED.into_iter().for_each(|(path, text)| s.write(path, text));
    Scene { s, pictures }
}

fn traced(s: &Sandbox, args: &[&str], options: &[&str]) -> Run {
    let mut strace = s.command_with_path("strace");
    strace.env("FP_TEST_WORKERS", "1").arg("-o").arg(s.top.join("trace"));
    s.run(strace.args(options).arg(FP).args(args))
}

fn trace_in(s: &Sandbox) -> String {
    String::from_utf8_lossy(&fs::read(s.top.join("trace")).unwrap()).into_owned()
}

/// Two ways to fail each call that touches the sandbox, as strace's `inject` takes them.
fn faults(scene: &Scene, args: &[&str]) -> Vec<String> {
    let s = scene.s.copy();
    traced(&s, args, &["-y", "-e", "trace=%file,%desc"]).ok();
    let trace = trace_in(&s).replace(&format!("AT_FDCWD<{}>", s.project.display()), "");
    let (mut counts, mut faults) = (HashMap::<_, u32>::new(), Vec::new());
    for (call, rest) in trace.lines().filter_map(|line| line.split_once('(')) {
        let count = counts.entry(call).or_default();
        *count += 1;
        if rest.contains(s.top.to_str().unwrap()) && !NO_IO.contains(&call) {
            faults.push(format!("{call}:error=EIO:when={count}"));
            // To fail every later `mmap` is to take away memory, not files.
            faults.extend((call != "mmap").then(|| format!("{call}:error=EIO:when={count}+")));
        }
    }
    faults
}

/// `is_done` says whether the command has had its effect, which it must if it reported success.
fn fail_in_turn(args: &[&str], is_done: impl Fn(&Sandbox, &Scene) -> bool) {
    let scene = scene();
    let mut faults = faults(&scene, args);
    let total = faults.len();
    assert!(total > 300, "{total}");
    let seed = setting("FP_FAULT_SEED", 1);
    faults.sort_by_key(|fault| {
        crc32fast::hash(format!("{fault}{seed}").as_bytes()).wrapping_mul(0x9e37_79b9)
    });
    faults.truncate(setting("FP_FAULT_CASES", 25) as usize);
    let account_of_failure = |fault: &String| {
        let s = scene.s.copy();
        let trace = format!("trace={}", fault.split(':').next().unwrap());
        let run = traced(&s, args, &["-y", "-e", &trace, "-e", &format!("inject={fault}")]);
        let check = || {
            assert!(run.code <= 1 && !run.stderr.contains("panicked"));
            let has_told = run.code != 0 || run.stderr.contains("failed, so it was not sealed");
            assert!(has_told || is_done(&s, &scene), "it reported success");
            assert_nothing_is_lost(&s, &scene, args);
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).err()?;
        let trace = trace_in(&s);
        let call = trace.lines().find(|line| line.ends_with("(INJECTED)")).unwrap_or_default();
        Some(format!("FAULT {fault} at {call}\n{run}"))
    };
    let failed: Vec<_> = faults.iter().filter_map(account_of_failure).collect();
    println!("fp {}: {} of {total} faults tried", args.join(" "), faults.len());
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

fn assert_nothing_is_lost(s: &Sandbox, scene: &Scene, args: &[&str]) {
    s.fp(&["anchor"]).ok();
    s.fp_with_git(&["gc"]).ok();
    assert!(!s.exists(".fp/.jj"), "a second store was started");
    let ids = s.anchor_ids();
    for (path, text) in UNSEALED {
        assert!(ids.iter().any(|id| s.show(id, path).as_deref() == Some(text)), "{path} is lost");
    }
    for (title, wanted) in ANCHORS.iter().zip(&scene.pictures) {
        if args[..2.min(args.len())] != ["forget", title] || s.fp(&["_parent", title]).code == 0 {
            s.travel(title);
            assert_eq!(&picture(s), wanted, "{title}");
        }
    }
    assert_eq!(
        ["config", "data", "private"].map(|path| s.read(path)),
        ["mine", "hunter2", "hunter2"]
    );
    assert!(!s.store_contains("hunter2"));
    assert_eq!(s.verified()["damage"], serde_json::json!([]));
}

#[test]
fn anchor() {
    fail_in_turn(&["anchor"], |s, _| s.anchor_ids().len() == ANCHORS.len() + 1);
}

#[test]
fn timetravel() {
    fail_in_turn(&["timetravel", "A", "--yes"], |s, scene| {
        let found = picture(s);
        s.read("config") == "config at A"
            && scene.pictures[0].iter().all(|(path, thing)| found.get(path) == Some(thing))
    });
}

#[test]
fn revert() {
    fail_in_turn(&["revert", "D", "--yes"], |s, _| {
        s.read("src/edited") == "src/edited at A" && !s.exists("added")
    });
}

#[test]
fn gc() {
    fail_in_turn(&["gc"], |s, _| s.store_git(&["count-objects"]).starts_with("0 objects"));
}

#[test]
fn forget_an_anchor() {
    fail_in_turn(&["forget", "B", "--yes"], |s, _| !s.store_contains("to be forgotten"));
}

#[test]
fn forget_a_path() {
    fail_in_turn(&["forget", "--path", "token", "--yes"], |s, _| {
        !s.store_contains("to be forgotten")
    });
}

#[test]
fn a_failed_read_of_the_turns_does_not_overrule_one() {
    let scene = Sandbox::new();
    scene.turn("A", "f", "1");
    scene.turn("B", "f", "2");
    claude(&scene).hook_with("pre", serde_json::json!({ "prompt": "go" }), &[]);
    // The first read is the question's, and one of the later ones the guard's.
    for later in 2..12 {
        let s = scene.copy();
        let turns = s.path(".jj/repo/store/.git/fp/turns");
        let fault = format!("inject=openat:error=EIO:when=1..{later}+{}", later - 1);
        let options = ["-P", turns.to_str().unwrap(), "-e", &fault];
        let run = traced(&s, &["timetravel", "A", "--yes"], &options);
        assert_eq!((run.code, s.read("f").as_str()), (1, "2"), "{fault}");
        assert!(trace_in(&s).contains("INJECTED"));
    }
}
