//! Damaging each of fp's own files in turn, from the table that declares them.
#![cfg(all(unix, debug_assertions))]

use std::fs;

use flashpoint::engine::store::state_files::{self, FileKind, FileSpec};

use crate::harness::{FP, Sandbox};
use crate::turns::claude;

/// A project in the past, in which every file exists but those of work that is under way.
fn scene() -> Sandbox {
    let s = Sandbox::new().without_spare();
    s.write(".fp/safe", "private\n");
    s.write("private", "hunter2");
    s.write("config", "placeholder");
    s.turn("A", "f", "1");
    s.turn("forgotten", "f", "2");
    s.write("data", "hunter2");
    s.write("config", "mine");
    s.turn("B", ".gitignore", "config\ndata\n");
    claude(&s).pre("a question");
    claude(&s).post();
    s.turn("C", "f", "3");
    // Its commit is still there for a recovery to find.
    let killed =
        s.fp_paused_at("forgotten", &["forget", "forgotten", "--yes"], |fp| fp.kill().unwrap());
    assert_eq!(killed.code, -1);
    s.remove(".fp");
    s.travel("A");
    s
}

fn place_of(s: &Sandbox, name: &str) -> std::path::PathBuf {
    s.path(if state_files::is_outer(name) { ".jj/repo/fp" } else { ".jj/repo/store/.git/fp" })
        .join(name)
}

/// Brings about a state in which `file` exists.
fn provoke(s: &Sandbox, file: &FileSpec) {
    let kill_at = |point, args: &[&str]| {
        assert_eq!(s.fp_paused_at(point, args, |fp| fp.kill().unwrap()).code, -1);
    };
    match file.name {
        "intent" | "staging" => kill_at("intended", &["timetravel", "B", "--yes"]),
        "bisect" | "bisect.lock" => {
            s.travel("C");
            let script = "test -e .gitignore || kill -KILL $PPID; false";
            assert_eq!(
                s.run(s.command(FP).args(["bisect", "--", "/bin/sh", "-c", script])).code,
                -1
            );
        }
        "steps" | "last-look" => drop(claude(s).play(|| s.write("passing", "1"))),
        "safe" => s.write(".fp/safe", "private\n"),
        // Only an unusual file system or home folder gets one.
        "abilities" | "spare-trouble" => s.write(place_of(s, file.name), "stale"),
        "notices" => {
            s.empty_out(".jj/repo/fp/birth");
            claude(s).hook_with("step", serde_json::json!({}), &[]);
            s.pass_minutes(31);
        }
        "trash" | "set-aside" | "packing" | "new" => {
            s.write(place_of(s, file.name).join("left"), "over")
        }
        _ => {}
    }
}

#[test]
fn damage_to_any_of_them_loses_nothing_and_leaks_nothing() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |_| Vec::new(),
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |_| b"{}".to_vec(),
        // It is still JSON, and means something else.
        |bytes| bytes.iter().map(|&it| if b"ap2".contains(&it) { it - 1 } else { it }).collect(),
    ];
    let scene = scene();
    for (file, damage) in
        state_files::ALL.iter().flat_map(|file| damages.map(|damage| (file, damage)))
    {
        let (s, name) = (scene.copy(), file.name);
        provoke(&s, file);
        let place = place_of(&s, name);
        let paths = match fs::read_dir(&place) {
            Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
            Err(_) => vec![place],
        };
        for path in paths {
            let bytes = fs::read(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
            s.write(path, damage(bytes));
        }
        let is_state = matches!(file.kind, FileKind::State | FileKind::Session);
        let check = s.fp(&["check", "--json"]).json()["store"]["todo"].to_string();
        assert_eq!(check.contains(&format!("{name} is damaged")), is_state, "{name}: {check}");

        s.write("g", "new work");
        let run = s.fp(&["anchor"]);
        assert_eq!(
            (run.code, run.stderr.contains(file.if_damaged)),
            (0, is_state),
            "{name}: {run}"
        );
        assert!(!s.fp(&["anchor"]).stderr.contains("damaged"), "{name} is told of once");
        ["store/.git/fp/history", "op_heads/heads"]
            .into_iter()
            .for_each(|it| s.remove(format!(".jj/repo/{it}")));
        assert_eq!(s.fp(&["_parent", "forgotten"]).code, 1, "{name}");
        for (anchor, text) in [("A", "1"), ("C", "3")] {
            s.travel(anchor);
            assert_eq!(s.read("f"), text, "{name}");
        }
        let is_held =
            || s.anchor_ids().iter().any(|id| s.show(id, "config").as_deref() == Some("mine"));
        assert!(s.read("config") == "mine" || name == "overrides" && is_held(), "{name}");
        assert!(s.store_contains("new work") && !s.store_contains("hunter2"), "{name}");
        assert_eq!([s.read("private"), s.read("data")], ["hunter2"; 2], "{name}");
    }
}

#[test]
fn the_table_has_every_file_that_is_written() {
    let s = scene();
    s.fp_with_git(&["gc"]).ok();
    let list = |folder| fs::read_dir(s.path(folder)).unwrap();
    for entry in list(".jj/repo/fp").chain(list(".jj/repo/store/.git/fp")) {
        let name = entry.unwrap().file_name();
        assert!(
            name == "format-2" || state_files::ALL.iter().any(|file| name == file.name),
            "{name:?}"
        );
    }
}

#[test]
fn the_manual_lists_them_from_the_table() {
    let row = |file: &&FileSpec| {
        let kind = format!("{:?}", file.kind).to_lowercase();
        format!("| `{}` | {kind} | {} | {} |\n", file.name, file.holds, file.if_damaged)
    };
    let rows: String = state_files::ALL.iter().map(row).collect();
    let table = format!("| file | kind | holds | if it is damaged |\n|---|---|---|---|\n{rows}\n");
    let manual = include_str!("../../docs/store.md");
    assert!(manual.contains(&table), "docs/store.md should have this table:\n\n{table}");
}

#[test]
fn safe_rules_that_nothing_else_has_stop_all_sealing_until_they_are_written_again() {
    let s = Sandbox::new().without_spare();
    s.write(".fp/safe", "older\n");
    s.turn("A", "f", "1");
    s.write(".fp/safe", "older\nprivate\n");
    s.write("private", "hunter2");
    s.assert_nothing_to_seal();
    s.remove(".fp");
    s.empty_out(".jj/repo/store/.git/fp/safe");
    for command in ["diff", "anchor"] {
        let run = s.fp(&[command]);
        assert!(run.code == 1 && run.stderr.contains("safe is damaged"), "{run}");
    }
    s.write(".fp/safe", "private\n");
    s.turn("B", "f", "2");
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn a_deleted_copy_of_the_safe_rules_is_taken_from_the_newest_anchor() {
    let s = scene();
    s.remove(".jj/repo/store/.git/fp/safe");
    s.turn("D", "f", "4");
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn a_newer_store_is_refused_even_if_its_format_file_is_damaged() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    s.write(".jj/repo/fp/format-3", "");
    s.empty_out(".jj/repo/fp/format");
    assert!(s.fp(&["anchor"]).stderr.contains("has format 3"));
}

#[test]
fn a_store_that_became_newer_during_the_wait_for_the_lock_is_refused() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    let lock = fs::File::open(s.path(".jj/repo/fp/lock")).unwrap();
    lock.lock().unwrap();
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| s.fp(&["anchor"]));
        std::thread::sleep(std::time::Duration::from_millis(500));
        s.write(".jj/repo/fp/format", "3");
        s.rename(".jj/repo/fp/format-2", ".jj/repo/fp/format-3");
        lock.unlock().unwrap();
        assert!(waiting.join().unwrap().stderr.contains("has format 3"));
    });
    assert_eq!(s.read(".jj/repo/fp/format"), "3");
}

#[test]
#[cfg(target_os = "linux")]
fn gc_tells_of_damage_even_if_stdout_is_full() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    s.empty_out(".jj/repo/fp/birth");
    let run = s.run(s.command(FP).arg("gc").stdout(fs::File::create("/dev/full").unwrap()));
    assert!(run.code == 1 && run.stderr.contains("birth was damaged"), "{run}");
}

#[test]
fn a_save_that_only_the_staging_folder_has_is_set_aside_when_the_intent_is_damaged() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    s.turn("B", "f", "2");
    let mut editor = fs::File::options().append(true).open(s.path("f")).unwrap();
    let killed = s.fp_paused_at("displaced", &["timetravel", "A", "--yes"], |fp| {
        std::io::Write::write_all(&mut editor, b" and more").unwrap();
        fp.kill().unwrap();
    });
    assert_eq!(killed.code, -1);
    s.empty_out(".jj/repo/store/.git/fp/intent");
    assert!(
        s.fp(&["anchor"])
            .stderr
            .contains("They are in $SANDBOX/project/.jj/repo/store/.git/fp/set-aside")
    );
    let aside =
        fs::read_dir(s.path(".jj/repo/store/.git/fp/set-aside")).unwrap().next().unwrap().unwrap();
    assert_eq!(s.read(aside.path()), "2 and more");
    for what in [&["A"][..], &["--off-path"], &["--path", "other"]] {
        s.fp(&[&["forget", "--yes"], what].concat()).ok();
        assert_eq!(s.read(aside.path()), "2 and more", "{what:?}");
    }
    s.fp(&["forget", "--all", "--yes"]).ok();
    assert!(!aside.path().exists());
}
