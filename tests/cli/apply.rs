//! `fp apply`, and picking a part of a turn to apply or revert.

use insta::assert_snapshot;
use serde_json::Value;

use crate::harness::Sandbox;
use crate::revert::text;

#[cfg(unix)]
#[test]
fn gives_what_git_cherry_pick_gives() {
    use crate::revert::both;
    let s = Sandbox::with_git();
    for name in ["edited", "renamed-by-turn", "renamed-here", "gone/deleted", "mode", "to-folder"] {
        s.write(name, text(&[]).replace("line", name));
    }
    s.write("image", b"\0one");
    both(&s, "start");
    s.write("other", "only on the old timeline\n");
    both(&s, "other");

    let edit = |path: &str, from: &str, to: &str| s.write(path, s.read(path).replace(from, to));
    edit("edited", " 3\n", " good\n");
    edit("renamed-here", " 3\n", " good\n");
    s.rename("renamed-by-turn", "new/name");
    s.remove("gone");
    s.remove("to-folder");
    s.write("to-folder/inner", "inner\n");
    s.chmod("mode", 0o755);
    s.write("image", b"\0two");
    s.write("added/deep/file", "new\n");
    s.symlink("edited", "link");
    both(&s, "good");

    s.travel("start");
    s.git(&["reset", "-q", "start"]);
    for path in ["edited", "renamed-by-turn", "mode"] {
        edit(path, " 20\n", " twenty\n");
    }
    s.rename("renamed-here", "moved");
    both(&s, "here");

    s.fp(&["apply", "good", "--yes"]).ok();
    let applied = s.picture();
    s.assert_nothing_to_seal();
    assert!(s.fp(&["apply", "good", "--yes"]).ok().contains("No file changed"));
    s.travel("here");
    s.git(&["cherry-pick", "good"]);
    assert_eq!(applied, s.picture());
}

/// The turn "two" changes lines 3 and 20 of `a`, and adds `b`.
fn with_two_hunks() -> Sandbox {
    let s = Sandbox::new();
    s.turn("start", "a", &text(&[]));
    s.write("new/b", "b1\nb2\n");
    s.turn("two", "a", &text(&[(3, "three"), (20, "twenty")]));
    s
}

fn hunks(s: &Sandbox, command: &str, turn: &str) -> Vec<Value> {
    s.fp(&[command, turn, "--dry-run", "--json"]).json()["hunks"].as_array().unwrap().clone()
}

fn id(hunk: &Value) -> &str {
    hunk["id"].as_str().unwrap()
}

#[test]
fn a_conflict_stops_it_unless_markers_or_other_hunks_are_asked_for() {
    let s = with_two_hunks();
    s.travel("start");
    s.write("a", text(&[(3, "mine")]));
    let before = s.picture();
    assert_snapshot!(s.fp(&["apply", "two", "--yes"]), @"
    Cannot apply muwwoskn two (claude-code, just now)
      conflict  a
    --- stderr
    Hint: Nothing was changed. Add `--markers` to write conflict markers, name the other files after `--`, or pick hunks with `-i`.
    --- exit 1
    ");
    assert_eq!(s.picture(), before);

    let second = &hunks(&s, "apply", "two")[1];
    assert_snapshot!(s.fp(&["apply", "two", "--yes", "--hunk", id(second)]), @"
    Applied part of muwwoskn two (claude-code, just now)
      changed  a
    1 file changed.
    Your unsealed changes are kept in the safety anchor pnuksxtt
    The result is sealed as kpxpwxlt
    To return: fp timetravel pnuksxtt
    ");
    assert_eq!((s.read("a"), s.exists("new")), (text(&[(3, "mine"), (20, "twenty")]), false));

    assert_eq!(s.fp(&["apply", "two", "--yes", "--markers", "--", "a"]).code, 1);
    assert_snapshot!(s.read("a").lines().skip(2).take(7).collect::<Vec<_>>().join("\n"), @"
    <<<<<<< now
    mine
    ||||||| before muwwoskn
    line 3
    =======
    three
    >>>>>>> after muwwoskn
    ");
}

#[cfg(unix)]
#[test]
fn a_file_is_never_deleted_on_a_guess_or_on_its_way_to_a_name_that_it_cannot_have() {
    for (turn, here) in [
        ("rm f", "mv f h"),
        ("mv f g", "mv f h"),
        ("mv f g", "mkdir .fp; echo g >.fp/safe; echo secret >g"),
        ("mv f g", "mkdir .fp; echo g >.fp/safe"),
        ("mv f g", "mkdir g; echo secret >g/.env"),
        ("mv f g", "mkdir g; echo covered >g/inner"),
    ] {
        let s = Sandbox::new();
        s.turn("start", "f", &text(&[]));
        s.sh(turn);
        s.anchor("turn");
        s.travel("start");
        s.sh(here);
        let before = s.picture();
        for more in [&[][..], &["--markers"]] {
            let run = s.fp(&[&["apply", "turn", "--yes"], more].concat());
            assert!(run.code == 1 && run.stdout.contains("conflict"), "{turn}, {here}: {run}");
            assert_eq!(s.picture(), before, "{turn}, {here}");
        }
    }
}

#[test]
fn a_session_is_applied_from_its_first_turn_to_its_last() {
    let s = Sandbox::new();
    s.write("a", text(&[]));
    s.anchor("start");
    s.turn("one", "a", &text(&[(3, "one")]));
    s.write("mine", "mine");
    s.anchor("mine");
    s.turn("two", "a", &text(&[(3, "two")]));
    s.travel("start");
    s.write("a", text(&[(20, "here")]));
    s.fp(&["apply", "--session", "last", "--yes"]).ok();
    assert_eq!((s.read("a"), s.exists("mine")), (text(&[(3, "two"), (20, "here")]), false));
    assert!(s.fp(&["apply", "start"]).stderr.contains("is the first anchor"));
}

#[test]
fn hunks_keep_their_ids_through_later_work_and_bind_the_digest() {
    let s = with_two_hunks();
    let listed = hunks(&s, "revert", "two");
    assert_snapshot!(listed[0], @r#"{"id":"e39a92037865","path":"a","oldPath":null,"kind":"lines","oldStart":3,"oldLines":1,"newStart":3,"newLines":1,"patch":"-line 3\n+three\n"}"#);
    s.turn("later", "a", &format!("top\n{}", text(&[(3, "three"), (20, "twenty")])));
    assert_eq!(hunks(&s, "revert", "two"), listed);

    let plan = s.fp(&["revert", "two", "--hunk", id(&listed[1]), "--dry-run", "--json"]).json();
    let digest = plan["digest"].as_str().unwrap();
    assert_eq!(s.fp(&["revert", "two", "--hunk", id(&listed[0]), "--expect", digest]).code, 1);
    s.fp(&["revert", "two", "--hunk", id(&listed[1]), "--expect", digest]).ok();
    assert_eq!((s.read("a"), s.exists("new/b")), (format!("top\n{}", text(&[(3, "three")])), true));
    s.fp(&["revert", "two", "--hunk", id(&listed[2]), "--yes"]).ok();
    assert!(!s.exists("new"));
    assert_eq!(s.fp(&["revert", "two", "--hunk", id(&listed[0]), "--yes", "--", "new"]).code, 1);
    assert_snapshot!(s.fp(&["revert", "two", "--hunk", "0123", "--yes"]), @"
    --- stderr
    Error: muwwoskn has no hunk `0123`.
    Hint: `--dry-run --json` lists the hunks with their ids.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["revert", "two", "-i"]), @"
    --- stderr
    Error: `-i` needs a terminal, so nothing was changed.
    Hint: `--dry-run --json` lists the hunks, and `--hunk ID` picks one.
    --- exit 1
    ");
}

#[cfg(unix)]
#[test]
fn every_kind_of_hunk_goes_alone_and_all_together_make_the_turn() {
    let s = Sandbox::new();
    s.write("moved", text(&[]));
    s.write("latin1", b"caf\xe9\r\nsame\r\nend");
    s.write("image", b"\0one");
    s.write("gone/file", "gone\n");
    s.write("to-folder", "file\n");
    s.anchor("start");
    let start = s.picture();
    s.remove("moved");
    s.write("new/name", text(&[(3, "three")]));
    s.chmod("new/name", 0o755);
    s.write("latin1", b"th\xe9\r\nsame\r\nend\r\nmore");
    s.write("image", b"\0two");
    s.remove("gone");
    s.remove("to-folder");
    s.write("to-folder/inner", "inner\n");
    s.write("empty", "");
    s.mkdir("folder");
    s.symlink("image", "link");
    s.anchor("all");
    let end = s.picture();

    let listed = hunks(&s, "revert", "all");
    let kinds: Vec<_> =
        listed.iter().map(|it| format!("{} {}", it["kind"], it["path"]).replace('"', "")).collect();
    assert_snapshot!(kinds.join(", "), @"file empty, lines gone/file, file image, lines latin1, lines latin1, file link, name new/name, mode new/name, lines new/name, lines to-folder, lines to-folder/inner, folder folder");
    let all = listed.iter().map(id).collect::<Vec<_>>().join(",");
    s.fp(&["revert", "all", "--yes", "--hunk", &all]).ok();
    assert_eq!(s.picture(), start);
    for hunk in &listed {
        let before = s.picture();
        s.fp(&["apply", "all", "--yes", "--hunk", id(hunk)]).ok();
        assert_ne!(s.picture(), before, "{hunk}");
    }
    assert_eq!(s.picture(), end);
}

#[cfg(target_os = "linux")]
#[test]
fn files_hunks_and_lines_are_picked_on_the_screen() {
    use crate::ui::Screen;
    let s = with_two_hunks();
    let screen =
        Screen::open(&s, "$0 revert two -i; read line; $0 revert two -i; $0 apply two -i --yes");
    screen.press(&[], "new/b");
    screen.press(&["?", "q"], "Nothing was picked");
    // In `a`, the first hunk; in `new/b`, the second line.
    screen.press(&["Enter"], "[File]");
    screen.press(&["F"], "twenty");
    screen.press(&["Down", "Space", "Down", "Down", "Down", "Down", "Down", "Down"], "b2");
    screen.press(&["Down", "Down", "Down", "Space", "c"], "Revert part of");
    screen.press(&["y"], "[File]");
    assert_eq!((s.read("a"), s.read("new/b")), (text(&[(20, "twenty")]), "b1\n".into()));
    screen.press(&["Space", "c"], "exit 0");
    assert_eq!(s.read("a"), text(&[(3, "three"), (20, "twenty")]));
    screen.assert_given_back();
}
