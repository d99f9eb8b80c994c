//! Rescue copies of the files that no anchor holds.
#![cfg(unix)]

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::picture::{Thing, holds, noise, picture_of};
use crate::turns::claude;

const MIB: u64 = 1 << 20;

fn scene(ignored: &str) -> Sandbox {
    let s = Sandbox::with_git();
    s.write(".gitignore", ignored.replace(' ', "\n"));
    s.write(".env", "KEY=hunter2\n");
    claude(&s).play(|| s.write("f", "1"));
    s
}

fn recover(s: &Sandbox, args: &[&str]) -> String {
    s.fp(&[&["recover", "--yes"], args].concat()).ok()
}

fn status(s: &Sandbox, key: &str) -> Value {
    s.fp(&["status", "--json"]).json()[key].clone()
}

fn sparse(s: &Sandbox, path: &str, bytes: u64) {
    s.write(path, format!("bytes of {path}"));
    fs::File::options().write(true).open(s.path(path)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_file_that_is_cut_short_raises_the_alarm_and_comes_back() {
    let s = scene("");
    s.chmod(".env", 0o600);
    let before = s.picture();
    assert_eq!(
        claude(&s).play(|| s.write(".env", "KEY")),
        "fp: claude-code's turn cut .env to under half. To get it back: fp recover .env"
    );
    assert_eq!(claude(&s).play(|| s.write("f", "2")), "");
    assert_snapshot!(s.fp(&["timetravel", "@-", "--yes"]), @"
    Now at pnuksxtt work (claude-code, just now)
      changed  f
      left alone  .env (in the safe zone)
    1 file changed.
    To return: fp timetravel yuqqmmku
    --- stderr
    Warning: A turn cut .env to under half, and no anchor holds it. To get it back: fp recover .env
    ");
    assert_snapshot!(s.fp(&["recover"]), @"
    Destroyed files, which no anchor holds:
      .env (12 B; cut to under half by claude-code, just now)
    To get it back: fp recover .env
    ");
    assert_eq!((s.fp(&["recover", ".env"]).code, s.read(".env")), (1, "KEY".into()));
    let said = recover(&s, &[".env"]);
    assert_eq!((s.picture(), status(&s, "destroyed")), (before, json!([])));
    assert!(!s.store_contains("hunter2"));

    let way_back: Vec<_> =
        said.split_once("To return: fp recover").unwrap().1.split_whitespace().collect();
    recover(&s, &way_back);
    assert_eq!(s.read(".env"), "KEY");
}

#[test]
fn the_last_five_turns_can_be_chosen_by_number_or_by_anchor() {
    let s = scene("");
    let mut anchors = Vec::new();
    for turn in 1..=7 {
        claude(&s)
            .play(|| ["f", ".env"].iter().for_each(|it| s.write(it, format!("KEY=turn {turn}"))));
        anchors.push(s.anchor_ids().remove(0));
    }
    s.write(".env", "KEY=by hand");
    let versions = s.fp(&["recover", "--list", ".env", "--json"]).json()["versions"].clone();
    let enders: Vec<_> = versions
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["endedBy"].as_str().unwrap_or("-"))
        .collect();
    assert_eq!(enders.join(" "), "- person turn turn turn turn turn");
    assert!(!holds(&picture_of(&s.data_folder(), &[]), "KEY=turn 1"));
    let oldest = versions[6]["number"].to_string();
    for (args, text) in
        [(&[][..], "turn 6"), (&["--at", &oldest], "turn 2"), (&["--at", &anchors[3]], "turn 4")]
    {
        recover(&s, &[&[".env"], args].concat());
        assert_eq!(s.read(".env"), format!("KEY={text}"));
    }
    assert!(s.home_contains("KEY=by hand"));
}

#[test]
fn what_a_turn_destroyed_is_kept_for_thirty_days() {
    let s = scene("");
    claude(&s).play(|| s.remove(".env"));
    for turn in 0..7 {
        claude(&s).play(|| s.write(".env", format!("KEY=turn {turn}")));
    }
    for (days, is_kept) in [(29, true), (2, false)] {
        s.pass_minutes(days * 24 * 60);
        s.fp_with_git(&["gc"]).ok();
        assert_eq!(s.home_contains("hunter2"), is_kept);
    }
}

#[test]
fn a_folder_comes_back_with_its_covered_files_links_and_modes() {
    let s = scene("*.png current");
    for path in ["my data/a.png", "my data/deep/b.png", "my data/notes", "-x.png"] {
        s.write(path, path);
    }
    s.symlink("a.png", "my data/current");
    s.chmod("my data/deep", 0o700);
    let before = s.picture();
    let said = claude(&s).play(|| ["my data", "-x.png"].iter().for_each(|it| s.remove(it)));
    assert_eq!(
        said,
        "fp: claude-code's turn deleted -x.png, my data/ (3 files). To get them back: fp recover -- -x.png 'my data'"
    );
    recover(&s, &["my data", "--to", "../out"]);
    assert_eq!(
        [s.read("../out/my data/notes"), s.read("../out/my data/a.png")],
        ["my data/notes", "my data/a.png"]
    );
    recover(&s, &["--", "-x.png", "my data"]);
    assert_eq!(s.picture(), before);
}

#[test]
fn a_covered_file_comes_back_from_before_the_last_turn_that_changed_it() {
    let s = scene("");
    claude(&s).play(|| s.write("f", "2"));
    claude(&s).play(|| s.write("g", "later"));
    recover(&s, &["f"]);
    assert_eq!([s.read("f"), s.read("g")], ["1", "later"]);
    assert_eq!(s.fp(&["recover", "never", "--yes"]).code, 1);
}

#[test]
fn a_turn_that_is_interrupted_or_still_open_is_no_exception() {
    let s = scene("");
    claude(&s).said("pre");
    s.remove(".env");
    assert!(s.fp(&["timetravel", "@-", "--dry-run"]).stderr.contains("A turn deleted .env"));
    assert_eq!(s.fp(&["recover", ".env", "--yes"]).code, 1);
    recover(&s, &[".env", "--force"]);
    assert_eq!(s.read(".env"), "KEY=hunter2\n");
    s.remove(".env");
    assert!(claude(&s).said_in(".", "pre", "stop!").contains("turn deleted .env"));
}

#[test]
fn what_the_person_deletes_raises_no_alarm_but_can_be_had_back() {
    let s = scene("");
    s.remove(".env");
    assert_eq!(claude(&s).play(|| ()), "");
    s.mkdir("sub");
    assert!(s.fp(&["-C", "sub", "recover"]).ok().contains("fp recover ../.env"));
    s.fp_outside(&["recover", "project/.env", "--yes"]).ok();
    assert_eq!(s.read(".env"), "KEY=hunter2\n");
}

#[test]
fn a_database_comes_back_with_its_own_journals_and_no_others() {
    let s = scene("");
    for path in ["dev.db", "dev.db-wal", "dev.db-shm"] {
        s.write(path, format!("old {path}"));
    }
    assert!(claude(&s).play(|| drop(s.sh("rm dev.db*"))).contains("turn deleted dev.db. "));
    for path in ["dev.db", "dev.db-journal", "dev.db-shm"] {
        s.write(path, "new");
    }
    recover(&s, &["dev.db"]);
    assert_eq!(s.sh("cat dev.db*"), "old dev.dbold dev.db-wal");
    assert_eq!(claude(&s).play(|| s.remove("dev.db-wal")), "", "a checkpoint");
}

#[test]
fn a_log_that_outlived_its_database_is_kept_and_never_comes_back_beside_another() {
    let s = scene("");
    ["dev.db", "dev.db-wal"].iter().for_each(|path| s.write(path, format!("old {path}")));
    claude(&s).play(|| s.remove("dev.db"));
    claude(&s).play(|| s.write("dev.db-wal", "written by a turn"));
    s.write("dev.db-wal", "written since");
    recover(&s, &["dev.db"]);
    assert!(s.sh("cat dev.db*") == "old dev.dbold dev.db-wal" && s.home_contains("written since"));

    claude(&s).play(|| s.remove("dev.db"));
    assert_eq!(claude(&s).play(|| drop(s.sh("rm dev.db-wal; echo a new database > dev.db"))), "");
    recover(&s, &["."]);
    assert_eq!(s.sh("ls dev.db*"), "dev.db\n");
}

#[test]
#[ignore = "needs python3"]
fn a_database_that_is_being_written_is_copied_as_of_one_moment() {
    let writer = r#"
import sqlite3, sys
db = sqlite3.connect("live.db", isolation_level=None)
db.executescript(f"pragma journal_mode={sys.argv[1]}; pragma synchronous=off; pragma wal_autocheckpoint=50; create table t(n, pad)")
db.executemany("insert into t values (0, zeroblob(3000))", [()] * 200)
print(flush=True)
import random, time
while True:
    a, b = random.sample(range(1, 201), 2)
    db.executescript(f"begin; update t set n=n+1 where rowid={a}; update t set n=n-1 where rowid={b}; commit")
    time.sleep(random.random() / 20)
"#;
    let check = "import sqlite3; db = sqlite3.connect('live.db'); print(*db.execute('pragma integrity_check'), *db.execute('select count(*), sum(n) from t'))";
    for mode in ["wal", "delete"] {
        let s = scene("");
        let mut python = s.command_with_path("python3");
        let mut app =
            python.args(["-c", writer, mode]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(app.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        for round in 0..10 {
            claude(&s).play(|| ());
            let versions =
                s.fp(&["recover", "--list", "live.db", "--json"]).json()["versions"].clone();
            let saved = versions.as_array().unwrap().iter().find(|it| it["endedBy"] == "turn");
            saved.map(|it| {
                recover(
                    &s,
                    &["live.db", "--at", &it["number"].to_string(), "--to", &format!("../{round}")],
                )
            });
        }
        app.kill().unwrap();
        app.wait().unwrap();
        let copies: Vec<_> =
            (0..10).map(|round| s.top.join(round.to_string())).filter(|it| it.exists()).collect();
        assert!(copies.len() > 4, "{mode}");
        for folder in copies {
            let said =
                s.run(s.command_with_path("python3").current_dir(folder).args(["-c", check]));
            assert_eq!(said.ok(), "('ok',) (200, 0)\n", "{mode}");
        }
    }
}

#[test]
fn a_folder_that_cannot_be_read_is_named_and_keeps_its_copies() {
    for (closed, mode, named) in [
        ("data", 0, "data"),
        ("data/inner", 0o111, "data/inner"),
        ("data/inner", 0o444, "data/inner/notes"),
    ] {
        let s = scene("data");
        claude(&s).play(|| s.write("data/inner/notes", "mine"));
        let after_a_look = |mode| {
            s.chmod(closed, mode);
            s.fp_as_user(&["run", "--", "/bin/sh", "-c", "echo >>f"]).ok();
            s.fp_as_user(&["status", "--json"]).json()
        };
        let seen = after_a_look(mode);
        let named = json!({"path": named, "reason": "it could not be copied"});
        assert_eq!(seen["notRescued"], json!([named]));
        assert_eq!(seen["destroyed"], json!([]));
        assert!(s.home_contains("mine"));
        assert_eq!(after_a_look(0o755)["notRescued"], json!([]));
    }
}

#[test]
fn build_output_and_logs_raise_nothing() {
    let s = scene("dist out/* *.o gen");
    for path in
        ["dist/a.js", "out/a.js", "node_modules/x/i.js", "src/a.o", "gen/CACHEDIR.TAG", "gen/a"]
    {
        s.write(path, "generated");
    }
    s.write("server.log", "a line");
    assert_eq!(
        claude(&s).play(|| drop(s.sh("rm -r dist out node_modules src gen server.log"))),
        ""
    );
    assert!(!s.home_contains("generated") && s.home_contains("a line"));
}

#[test]
fn what_the_user_lists_is_never_copied() {
    let s = scene("data");
    s.write(".fp/safe", ".env\nprivate/\n*.db\n");
    s.write(".fp/ignore", "data/raw\n");
    s.write("nested/.fp/safe", "key.pem\n");
    s.write("nested/.fp/ignore", "*.sqlite\n");
    s.write("data/clone/.fp/safe", "x\n");
    let listed = ".env.bak private/a a.db a.db-wal data/raw/a data/b.db nested/key.pem nested/a.sqlite data/clone/x";
    listed.split(' ').for_each(|path| s.write(path, "hunter2"));
    s.write("data/notes", "precious");
    claude(&s).play(|| s.remove(".fp"));
    assert!(!s.home_contains("hunter2") && s.home_contains("precious"));
}

#[test]
fn forget_reaches_them() {
    let s = scene("");
    claude(&s).play(|| s.write(".env", "KEY=second one"));
    s.pass_minutes(120);
    s.fp(&["forget", "--before", "1h", "--yes"]).ok();
    assert!(!s.home_contains("hunter2") && s.home_contains("second"));
    s.fp(&["forget", "--path", ".env", "--yes"]).ok();
    claude(&s).play(|| ());
    assert!(!s.home_contains("second") && s.read(".fp/safe") == "/.env\n");
}

#[test]
fn large_files_are_copied_up_to_the_limits_and_the_rest_is_named() {
    let s = scene("videos");
    for (path, mib) in
        [("huge", 101), ("model", 60), ("dev.db", 100), ("videos/a", 90), ("videos/b", 91)]
    {
        sparse(&s, path, mib * MIB);
    }
    claude(&s).said("pre");
    let left_out = json!([
        { "path": "huge", "reason": "larger than 100 MiB" },
        { "path": "videos/b", "reason": "no room in the project's 256 MiB" },
    ]);
    assert_eq!(status(&s, "notRescued"), left_out);
    s.sh("rm -r huge dev.db videos; echo small > model");
    assert!(
        claude(&s).said("post").contains(
            "deleted huge, and fp has no copy of it as it was last (larger than 100 MiB)."
        )
    );
    recover(&s, &["model"]);
    assert!(s.path("model").metadata().unwrap().len() == 60 * MIB && !s.store_contains("bytes of"));
}

#[test]
fn of_a_folder_with_too_many_files_only_secrets_and_databases_are_copied() {
    let s = scene("data");
    (0..5100).for_each(|n| s.write(format!("data/images/{}/{n}", n % 20), "image"));
    for path in ["data/images/index.db", "data/notes", "data/small/a"] {
        s.write(path, path);
    }
    for _ in 0..2 {
        assert_eq!(claude(&s).play(|| ()), "");
        assert_eq!(
            status(&s, "notRescued"),
            json!([{ "path": "data/images", "reason": "too many files" }])
        );
        assert_eq!(status(&s, "rescued"), 4);
    }
}

#[test]
fn emptying_such_a_folder_raises_the_alarm_all_the_same() {
    let s = scene("data");
    (0..5100).for_each(|n| s.write(format!("data/{n}"), "image"));
    let said = claude(&s).play(|| drop(s.sh("rm data/*")));
    assert!(said.contains("cut data to under half, and fp has no copy"), "{said}");
}

#[test]
fn a_file_whose_ignore_file_went_with_it_stays_out_of_the_store() {
    for named in ["api", "api/config"] {
        let s = scene("");
        s.write("api/.gitignore", "config\n");
        s.write("api/config", "hunter3");
        claude(&s).play(|| s.remove("api"));
        recover(&s, &[named]);
        claude(&s).play(|| s.write("f", "2"));
        s.travel("@--");
        assert!(s.read("api/config") == "hunter3" && !s.store_contains("hunter3"), "{named}");
    }
}

#[test]
fn a_printed_command_brings_back_the_version_that_it_speaks_of() {
    let s = scene("");
    claude(&s).play(|| s.write(".env", "A"));
    claude(&s).play(|| s.write(".env", "AB"));
    let preview = s.fp(&["recover", ".env", "--dry-run"]);
    assert!(
        preview.stdout.contains("version 2 of .env: 1 B")
            && preview.stderr.contains("fp recover --at 1 .env"),
        "{preview}"
    );
    assert_eq!(status(&s, "destroyed")[0]["command"], "fp recover --at 1 .env");
    assert_eq!(s.fp(&["recover", ".env", "--at", "99", "--yes"]).code, 1);
    recover(&s, &["--at", "1", ".env"]);
    assert_eq!(s.read(".env"), "KEY=hunter2\n");
}

#[test]
fn a_file_that_had_outgrown_its_copies_gets_the_newest_of_them() {
    let s = scene("");
    s.write("a.db", "oldest");
    claude(&s).play(|| s.write("a.db", "middle"));
    s.write("a.db", "newest");
    claude(&s).play(|| ());
    sparse(&s, "a.db", 101 * MIB);
    let said = claude(&s).play(|| s.remove("a.db"));
    assert!(
        said.contains("no copy of it as it was last") && said.contains("fp recover a.db"),
        "{said}"
    );
    recover(&s, &["a.db", "a.db-wal", "a.db-shm"]);
    assert_eq!(s.read("a.db"), "newest");
}

#[test]
fn the_root_stands_for_what_turns_destroyed_and_not_for_what_the_person_did() {
    let s = scene("*.csv");
    (0..30).for_each(|n| s.write(format!("{n}.csv"), n.to_string()));
    claude(&s).play(|| ());
    s.sh("rm 0.csv; echo K > .env");
    assert!(claude(&s).play(|| drop(s.sh("rm *.csv"))).ends_with("To get them back: fp recover ."));
    recover(&s, &["."]);
    assert_eq!((s.sh("ls *.csv").lines().count(), s.read(".env")), (29, "K\n".into()));
}

#[test]
fn a_rename_or_another_target_is_no_destruction() {
    let s = scene("");
    s.symlink("a/long/way/to/it", ".env.test");
    assert_eq!(claude(&s).play(|| drop(s.sh("mv .env .env.local; ln -sf x .env.test"))), "");
}

#[test]
fn a_file_that_is_listed_since_is_neither_copied_nor_replaced() {
    let s = scene("");
    claude(&s).play(|| s.write(".env", ""));
    s.write(".fp/safe", ".env\n");
    s.write(".env", "hunter3");
    assert_eq!(s.fp(&["recover", ".env", "--yes"]).code, 1);
    assert!(s.read(".env") == "hunter3" && !s.home_contains("hunter3"));
}

#[test]
#[ignore = "needs python3"]
fn a_database_is_known_by_its_bytes_and_measured_with_its_log() {
    let s = scene("app.data*");
    let python = |script: &str| {
        let script = format!(
            "import os, sqlite3; db = sqlite3.connect('app.data', isolation_level=None); {script}"
        );
        s.run(s.command_with_path("python3").args(["-c", &script])).ok()
    };
    let leave_open = |rows: u32| {
        python(&format!(
            "db.executescript('pragma journal_mode=wal; create table if not exists t(n); delete from t'); db.executemany('insert into t values (zeroblob(999))', [()] * {rows}); os._exit(0)"
        ))
    };
    let count = || python("print(*db.execute('select count(*) from t'))");
    leave_open(100);
    assert!(
        claude(&s).play(|| drop((s.sh("rm app.data*"), leave_open(0)))).contains("cut app.data")
    );
    recover(&s, &["app.data"]);
    assert_eq!(claude(&s).play(|| assert_eq!(count(), "(100,)\n")), "");

    claude(&s).play(|| ());
    claude(&s).play(|| drop(python("db.executescript('delete from t; vacuum')")));
    leave_open(1);
    recover(&s, &["app.data"]);
    assert_eq!(count(), "(100,)\n");
}

#[test]
fn a_damaged_copy_is_named_and_a_damaged_index_costs_no_copy() {
    let s = scene("");
    s.write("dev.db", noise(1 << 20));
    claude(&s).play(|| s.write(".env", "K"));
    let vault = s.spares()[0].join("rescue");
    for (name, thing) in picture_of(&vault.join("files"), &[]) {
        matches!(thing, Thing::File(bytes, _) if bytes.len() > 1)
            .then(|| s.empty_out(vault.join("files").join(name)));
    }
    let run = s.fp(&["recover", ".env", "--yes"]);
    assert!(
        run.code == 1 && run.stdout.contains("its rescue copy is damaged") && s.read(".env") == "K"
    );
    claude(&s).play(|| s.remove("dev.db"));
    recover(&s, &["dev.db"]);

    s.write(".env", "KEY=hunter3");
    claude(&s).play(|| s.remove(".env"));
    s.empty_out(vault.join("index"));
    assert_eq!(
        status(&s, "notRescued"),
        json!([{"path": ".", "reason": "the index of the rescue copies cannot be read"}])
    );
    assert!(claude(&s).play(|| ()).contains("The index of the rescue copies was damaged"));
    assert!(s.home_contains("hunter3"));
}

#[cfg(debug_assertions)]
#[test]
fn a_save_at_the_last_moment_is_kept() {
    let s = scene("");
    claude(&s).play(|| s.write(".env", "KEY=by the turn"));
    let run = s.fp_paused_at("looked", &["recover", ".env", "--yes"], |_| s.write(".env", "saved"));
    assert_eq!((run.code, s.read(".env")), (1, "saved".into()));
}
