use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::{FP, Sandbox};

/// Two git commits, two speedsters, and a fork; the files are one anchor short of the latest.
fn story() -> Sandbox {
    let s = Sandbox::with_git();
    s.write("README", "hello\n");
    s.commit_all("Start the project");
    s.anchor("Start");
    s.pass_minutes(60 * 26);
    let parser = s.turn("Add a parser", "src/parser.rs", "1\n");
    s.turn("Rewrite it with regexes", "src/parser.rs", "2\n");
    s.travel(&parser);
    s.commit_all("Add a parser");
    s.pass_minutes(90);
    s.remove("README");
    s.anchor("Tidy up");
    for (title, content) in [("Add tests", "1\n"), ("Fix the tests", "2\n")] {
        s.pass_minutes(5);
        s.write("tests.rs", content);
        s.anchor_with(&["-m", title, "--speedster", "codex", "--session", "s2"]);
    }
    s.travel("@-");
    s
}

#[test]
fn shows_the_timeline_and_the_graph() {
    let s = story();
    assert_snapshot!(s.fp(&["log"]), @"
    Timeline #2 of 2

    Today, 2026-03-03
    git main e64bfaa Add a parser
    ╷ session s2
    ○ zmvmpyrt  12:40  codex        Fix the tests  ~1
    @ yuqqmmku  12:35  codex        Add tests  +1
    ╷ your edits
    ● kpxpwxlt  12:30  human        Tidy up  -1  flashpoint

    git main 433ae12 Start the project
    ╷ session s1
    ├─╴timeline #1 forks here: 1 anchor, up to pnuksxtt Rewrite it with regexes
    ● muwwoskn  11:00  claude-code  Add a parser  +1
    Yesterday, 2026-03-02
    ╷ your edits
    ● plvvwkkv  09:00  human        Start  +1

    @ you are here   ○ off current path   files: +added ~modified -deleted
    ");
    assert_snapshot!(s.fp(&["log", "--all"]), @"
    2 timelines; you are on #2

        Today, 2026-03-03
    ○   #2 zmvmpyrt  12:40  codex        Fix the tests  ~1
    @   #2 yuqqmmku  12:35  codex        Add tests  +1
    ●   #2 kpxpwxlt  12:30  human        Tidy up  -1  flashpoint
    │ ○ #1 pnuksxtt  11:00  claude-code  Rewrite it with regexes  ~1
    ●─╯ #1 muwwoskn  11:00  claude-code  Add a parser  +1
    │   Yesterday, 2026-03-02
    ●   #1 plvvwkkv  09:00  human        Start  +1

    @ you are here   ○ off current path   files: +added ~modified -deleted
    ");
}

#[test]
fn filters_combine() {
    let s = story();
    let titles = |args: &[&str]| {
        let log = s.fp(&[&["log", "--json"], args].concat()).json();
        log["anchors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|anchor| anchor["title"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(titles(&["-n", "2"]), "Fix the tests, Add tests");
    assert_eq!(titles(&["--speedster", "human"]), "Tidy up, Start");
    assert_eq!(titles(&["--session", "s1"]), "Add a parser");
    assert_eq!(titles(&["--all", "--session", "s1", "-n", "1"]), "Rewrite it with regexes");
    assert_eq!(titles(&["--grep", "ADD"]), "Add tests, Add a parser");
    assert_eq!(titles(&["--all", "--", "src"]), "Rewrite it with regexes, Add a parser");
    assert_eq!(titles(&["--grep", "[unclosed"]), "");
}

#[test]
fn porcelain_has_the_contracted_shapes() {
    let s = story();
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap();
    let timeline = s.fp(&["_timeline"]).json();
    let rows = timeline["rows"].as_array().unwrap();
    assert_snapshot!("timeline_rows", pretty(&json!(rows[..2])));
    let column =
        |key: &str| rows.iter().map(|row| row[key].to_string()).collect::<Vec<_>>().join(" ");
    assert_eq!((timeline["laneCount"].clone(), column("lane")), (json!(2), "0 1 0 0 1 0 0".into()));
    assert_eq!(
        (column("timeline"), column("index")),
        ("2 2 2 2 1 1 1".into(), "0 1 2 3 4 5 6".into())
    );
    assert_eq!(column("flashpoint"), "false false false true false false false");
    assert_snapshot!("stages", pretty(&s.fp(&["_stages"]).json()));

    let active: Vec<_> = rows
        .iter()
        .filter(|row| row["onCurrentPath"] == true)
        .map(|row| row["id"].as_str().unwrap())
        .collect();
    assert_eq!(s.fp(&["_active"]).ok().lines().collect::<Vec<_>>(), active);
    assert_eq!(s.fp(&["_parent", active[1]]).ok().trim(), active[2]);
    assert_eq!(s.fp(&["_parent", "Start"]).ok(), "");
    assert_eq!(s.fp(&["_files", "Tidy up"]).ok(), "D\tREADME\n");
    assert_eq!(s.fp(&["_files", "Add a parser", "-z"]).ok(), "A\tsrc/parser.rs\0");
    s.write("bytes", b"\0\xff\r\n");
    assert_eq!(s.fp(&["_files", active[0]]).ok(), "A\tbytes\n");
    assert_eq!(s.fp(&["_timeline"]).json()["rows"][0]["empty"], false);
    s.anchor("bytes");
    assert_eq!(s.fp(&["_show", "@", "bytes"]).bytes, b"\0\xff\r\n");
}

#[test]
fn porcelain_answers_for_an_empty_history_and_the_tip_follows_every_change() {
    let s = Sandbox::new();
    assert_eq!(s.fp(&["_timeline"]).json()["rows"].as_array().unwrap().len(), 1);
    assert_eq!(s.fp(&["_stages"]).json(), json!({"head": "", "stages": []}));
    assert_eq!(s.fp(&["_active"]).ok().lines().count(), 1);
    assert_eq!([s.fp(&["_files", "@"]).ok(), s.fp(&["_parent", "@"]).ok()], ["", ""]);
    let mut tips = vec![s.fp(&["_tip"]).ok()];
    assert!(!s.exists(".jj"));
    let changes: [&dyn Fn(); 4] = [
        &|| drop(s.turn("1", "a", "1")),
        &|| drop(s.turn("2", "a", "2")),
        &|| drop(s.travel("@-")),
        &|| drop(s.fp(&["anchor", "-m", "name"])),
    ];
    for change in changes {
        change();
        let tip = s.fp(&["_tip"]).ok();
        assert!(!tips.contains(&tip));
        s.assert_nothing_to_seal();
        assert_eq!(s.fp(&["_tip"]).ok(), tip);
        tips.push(tip);
    }
}

#[test]
fn completion_offers_anchors() {
    let s = Sandbox::new();
    let id = s.turn("Add a parser", "a", "1");
    assert!(s.fp(&["completions", "bash"]).ok().contains("complete "));
    let offered = s
        .run(s.command(FP).env("FP_COMPLETE", "fish").args(["--", "fp", "timetravel", &id[..2]]))
        .ok();
    assert_eq!(offered, format!("{id}\tAdd a parser\n"));
}
