//! What must stay out of the store, and finding what got in.

use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};
use crate::turns::claude;

fn reported(s: &Sandbox) -> Vec<String> {
    let secrets = s.fp(&["check", "--json"]).json()["store"]["secrets"].take();
    let path = |secret: &Value| secret["path"].as_str().unwrap().to_owned();
    secrets.as_array().unwrap().iter().map(path).collect()
}

#[test]
fn secrets_and_their_backups_stay_out_unless_git_tracks_them() {
    let s = Sandbox::with_git();
    s.write(".fp/safe", "/conf/prod.ini\nvault.db\n");
    s.write(".fp/ignore", "!vault.db\n");
    let secrets = ".ENV .env~ #.env# prod.env id_rsa.bak a/Server.KEY .aws/credentials \
        .docker/config.json~ terraform.tfstate.backup conf/prod.ini~ conf/.prod.ini.swp \
        conf/prod.ini.~1~ conf/prod.ini.orig vault.db-wal";
    secrets.split(' ').for_each(|path| s.write(path, "hunter2"));
    let covered = ["credentials/a.py", "env/env.rs", "fixture.pem", "prod.ini~"];
    covered.iter().for_each(|path| s.write(path, "x"));
    s.git(&["add", "fixture.pem"]);
    s.anchor("A");
    assert_eq!(s.fp(&["_files", "@"]).ok(), covered.map(|path| format!("A\t{path}\n")).concat());
    assert!(!s.store_contains("hunter2"));
    assert_eq!(reported(&s), [""; 0]);
}

#[cfg(unix)]
#[test]
fn check_names_stored_secrets_with_commands_that_remove_them() {
    let s = Sandbox::new();
    let paths = ["-a.pem", "gone.key", "it's here/.env", "private/a"];
    s.write(".fp/safe", "!*.pem\n!*.key\n!.env\n");
    paths.iter().for_each(|path| s.write(path, format!("hunter2 {path}")));
    s.turn("A", "f", "1");
    s.remove("gone.key");
    s.turn("B", "f", "2");
    assert_eq!(reported(&s), [""; 0]);

    s.write(".fp/safe", "private/\n");
    assert_eq!(reported(&s), ["-a.pem", "gone.key", "it's here/.env", "private"]);
    let text = s.fp(&["check"]).stdout;
    let secrets = s.fp(&["check", "--json"]).json()["store"]["secrets"].take();
    assert_eq!(secrets[1], json!({"path": "gone.key", "command": "fp forget --path gone.key"}));
    for secret in secrets.as_array().unwrap() {
        let command = secret["command"].as_str().unwrap();
        assert!(text.contains(command), "{text}");
        let line = format!("\"$0\" {} --yes", command.strip_prefix("fp ").unwrap());
        s.run(s.command_with_path("sh").args(["-c", &line, FP])).ok();
    }
    assert_eq!(reported(&s), [""; 0]);
    assert!(!s.store_contains("hunter2") && s.exists("-a.pem"));
}

#[test]
fn a_file_stored_as_gits_is_reported_only_once_it_is_kept_from_git() {
    let s = Sandbox::with_git();
    ["deleted.pem", "tracked.pem", "untracked.pem"].iter().for_each(|path| s.write(path, path));
    s.commit_all("init");
    s.anchor("A");
    s.turn("B", "deleted.pem", "never committed");
    s.git(&["rm", "-qf", "deleted.pem"]);
    s.git(&["rm", "-q", "--cached", "untracked.pem"]);
    s.git(&["commit", "-qm", "tidy"]);
    s.anchor("C");
    assert_eq!(reported(&s), ["untracked.pem"]);
}

#[test]
fn check_looks_past_an_unreadable_anchor() {
    let s = Sandbox::new();
    s.turn("A", "a/f", "1");
    s.turn("B", "token", "1");
    s.write(".fp/safe", "token\n");
    let objects = s.store_git(&["cat-file", "--batch-all-objects", "--batch-check"]);
    let is_first = |hash: &&str| s.store_git(&["cat-file", "-p", hash]).contains("\n\nA\n");
    let mut commits = objects.lines().filter_map(|line| Some(line.split_once(" commit ")?.0));
    s.empty_out(s.loose_object(commits.find(is_first).unwrap()));
    assert_eq!(reported(&s), ["token"]);
}

#[test]
fn passwords_in_a_prompt_reach_neither_the_store_nor_a_handoff() {
    let s = Sandbox::new();
    s.turn("A", "f", "1");
    let session = claude(&s);
    let prompt = "use pg://me:hunter2@db, token=hunter2 and Authorization: Bearer hunter2";
    session.hook_with("pre", json!({ "prompt": prompt }), &[]);
    s.write("f", "2");
    session.post();
    assert!(s.fp(&["handoff"]).ok().contains("use pg://me:[masked]@db, token=[masked] and"));
    assert!(!s.store_contains("hunter2"));
}

#[test]
fn a_title_that_was_stored_unmasked_is_masked_in_an_export() {
    let s = Sandbox::with_git();
    s.turn("Log in with password=hunter2", "f", "1");
    s.fp(&["export", "@", "--branch", "work"]).ok();
    assert_eq!(s.git(&["log", "--format=%s", "work"]), "Log in with password=[masked]");
}

#[test]
fn one_line_brings_an_ignored_secret_in_but_not_into_an_export() {
    let s = Sandbox::with_git();
    s.write(".gitignore", ".env\nconfig/\nnotes.txt\n");
    s.write(".fp/safe", "!.env\n!/config/a.key\n*.txt\n!notes.txt\n");
    [".env", "config/a.key", "config/other", "notes.txt"]
        .iter()
        .for_each(|path| s.write(path, "1"));
    let first = s.anchor("A");
    assert_eq!(s.fp(&["_files", "@"]).ok(), "A\t.env\nA\t.gitignore\nA\tconfig/a.key\n");
    s.turn("B", ".env", "2");
    s.travel(&first);
    assert_eq!(s.read(".env"), "1");
    s.fp(&["export", "@", "--branch", "work"]).ok();
    assert_eq!(s.git(&["ls-tree", "-r", "--name-only", "work"]), ".gitignore");
}

#[test]
fn whoever_asks_for_an_uncovered_path_is_told_the_one_line_that_covers_it() {
    let s = Sandbox::new();
    s.write(".env", "KEY=1");
    s.turn("A", ".gitignore", ".env\n");
    s.turn("B", "f", "1");
    for command in ["timetravel A --yes --", "revert B --yes --", "log --", "diff --", "blame"] {
        let run = s.fp(&command.split(' ').chain([".env"]).collect::<Vec<_>>());
        assert!(run.stderr.contains("add the line `!.env` to `.fp/safe`"), "{command}: {run}");
    }
    s.write(".fp/safe", "!.env\n");
    assert_eq!(s.show(&s.anchor("C"), ".env").unwrap(), "KEY=1");
}

#[test]
fn a_handoff_masks_what_was_stored_unmasked() {
    let s = Sandbox::new();
    s.turn("connect with password=hunter2x", "f", "1");
    for format in [&[][..], &["--json"]] {
        let handoff = s.fp(&[&["handoff"], format].concat()).ok();
        assert!(handoff.contains("masked") && !handoff.contains("hunter2x"), "{handoff}");
    }
}
