use insta::assert_snapshot;

use crate::harness::Sandbox;

/// Thirty lines, with some replaced.
pub fn text(edits: &[(usize, &str)]) -> String {
    let line = |number| {
        edits
            .iter()
            .find(|(at, _)| *at == number)
            .map_or(format!("line {number}\n"), |(_, text)| format!("{text}\n"))
    };
    (1..=30).map(line).collect()
}

/// Seals the files both as an anchor and as a git commit of that title.
pub fn both(s: &Sandbox, title: &str) {
    s.anchor(title);
    s.commit_all(title);
    s.git(&["tag", title]);
}

#[cfg(unix)]
#[test]
fn gives_what_git_revert_gives() {
    let s = Sandbox::with_git();
    for name in ["edited", "renamed-by-turn", "renamed-later", "gone/deleted", "mode", "to-folder"]
    {
        s.write(name, text(&[(30, name)]).replace("line", name));
    }
    s.write("image", b"\0one");
    both(&s, "start");

    let edit = |path: &str, from: &str, to: &str| s.write(path, s.read(path).replace(from, to));
    edit("edited", "edited 3\n", "bad\n");
    edit("renamed-later", "later 3\n", "bad\n");
    s.rename("renamed-by-turn", "new/name");
    s.remove("gone");
    s.remove("to-folder");
    s.write("to-folder/inner", "inner\n");
    s.chmod("mode", 0o755);
    s.write("image", b"\0two");
    s.write("added/deep/file", "new\n");
    s.write("shared/by-turn", "by turn\n");
    both(&s, "bad");

    for path in ["edited", "new/name", "mode"] {
        edit(path, " 20\n", " twenty\n");
    }
    s.rename("renamed-later", "moved");
    s.write("shared/later", "later\n");
    both(&s, "later");

    s.fp(&["revert", "bad", "--yes"]).ok();
    let reverted = s.picture();
    s.assert_nothing_to_seal();
    s.travel("later");
    s.git(&["revert", "--no-edit", "bad"]);
    assert_eq!(reverted, s.picture());
}

#[test]
fn keeps_unsealed_edits_and_can_be_limited_to_paths() {
    let s = Sandbox::new();
    s.turn("start", "a", &text(&[]));
    s.write("b", "also added");
    s.turn("bad", "a", &text(&[(3, "bad")]));
    s.write("a", text(&[(3, "bad"), (20, "mine")]));
    assert_snapshot!(s.fp(&["revert", "bad", "--dry-run"]), @"
    Revert muwwoskn bad (claude-code, just now)
      change  a
      delete  b
    2 files will change.
    Your unsealed changes go into a safety anchor first.
    ");
    assert_snapshot!(s.fp(&["revert", "bad", "--yes", "--", "a"]), @"
    Reverted muwwoskn bad (claude-code, just now)
      changed  a
    1 file changed.
    Your unsealed changes are kept in the safety anchor pnuksxtt
    The result is sealed as kpxpwxlt
    To return: fp timetravel pnuksxtt
    ");
    assert_eq!((s.read("a"), s.exists("b")), (text(&[(20, "mine")]), true));
    assert_snapshot!(s.fp(&["revert", "start", "--yes"]), @"
    --- stderr
    Error: plvvwkkv is the first anchor, so there is no earlier state to revert it to.
    Hint: Run `fp log` and choose a later turn.
    --- exit 1
    ");
}

#[test]
fn a_conflict_changes_nothing_unless_markers_are_asked_for() {
    let s = Sandbox::new();
    s.write("image", b"\0one");
    s.turn("start", "a", "one\n");
    s.write("image", b"\0two");
    s.write("added", "by the turn\n");
    s.write("clean", "by the turn\n");
    s.turn("bad", "a", "two\n");
    s.write("image", b"\0three");
    s.write("added", "edited later\n");
    s.write("a", "three\n");
    let before = s.picture();
    assert_snapshot!(s.fp(&["revert", "bad", "--yes"]), @"
    Cannot revert muwwoskn bad (claude-code, just now)
      conflict  a
      conflict  added
      conflict  image
    --- stderr
    Hint: Nothing was changed. Add `--markers` to write conflict markers, name the other files after `--`, or pick hunks with `-i`.
    --- exit 1
    ");
    assert_eq!((s.picture(), s.anchor_ids().len()), (before, 2));
    assert_snapshot!(s.fp(&["revert", "bad", "--yes", "--markers"]), @"
    Reverted muwwoskn bad (claude-code, just now)
      changed  a
      deleted  clean
      conflict  a
      conflict  added
      conflict  image
    2 files changed.
    Your unsealed changes are kept in the safety anchor pnuksxtt
    The result is sealed as kpxpwxlt
    To return: fp timetravel pnuksxtt
    --- stderr
    Hint: Resolve the conflicts in those files, then run `fp anchor`.
    --- exit 1
    ");
    assert_snapshot!(s.read("a"), @"
    <<<<<<< now
    three
    ||||||| after muwwoskn
    two
    =======
    one
    >>>>>>> before muwwoskn
    ");
    assert_eq!(
        (s.read("image"), s.read("added"), s.exists("clean")),
        ("\0three".into(), "edited later\n".into(), false)
    );
}

#[test]
fn a_session_goes_and_the_persons_edits_between_its_turns_stay() {
    let s = Sandbox::new();
    s.write("a", text(&[]));
    s.anchor("start");
    s.write("made", "1");
    s.turn("one", "a", &text(&[(3, "first")]));
    s.write("a", text(&[(3, "first"), (15, "mine")]));
    s.anchor("mine");
    s.write("made", "2");
    s.turn("two", "a", &text(&[(3, "second"), (15, "mine"), (25, "second")]));
    assert_snapshot!(s.fp(&["revert", "--session", "s1", "--yes"]), @"
    Reverted session s1 (2 turns)
      changed  a
      deleted  made
    2 files changed.
    The result is sealed as yuqqmmku
    To return: fp timetravel kpxpwxlt
    ");
    assert_eq!((s.read("a"), s.exists("made")), (text(&[(15, "mine")]), false));
    assert!(
        s.fp(&["revert", "--session", "s1", "--yes", "--", "made"])
            .ok()
            .contains("No file changed")
    );
    assert_snapshot!(s.fp(&["revert", "--session", "nobody", "--yes"]), @"
    --- stderr
    Error: No session on the current path fits `nobody`.
    Hint: Run `fp log` to see the sessions.
    --- exit 1
    ");
}

#[test]
fn blame_agrees_with_git_through_a_rename() {
    let s = Sandbox::with_git();
    s.write("old", text(&[]));
    both(&s, "start");
    s.write("old", text(&[(3, "one"), (4, "one")]));
    both(&s, "one");
    s.remove("old");
    s.write("src/new", text(&[(3, "one"), (4, "one"), (9, "moved")]));
    both(&s, "moved");
    s.write("src/new", format!("top\n{}", text(&[(3, "one"), (4, "two"), (9, "moved")])));
    both(&s, "two");
    s.write("src/new", s.read("src/new") + "unsealed\n");

    let blame = s.fp(&["-C", "src", "blame", "new", "--json"]).json();
    let ours: Vec<_> = blame["lines"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line["title"].as_str().unwrap_or("Version of src/new from src/new"))
        .collect();
    let gits = s.git(&["blame", "--line-porcelain", "src/new"]);
    assert_eq!(
        ours,
        gits.lines().filter_map(|line| line.strip_prefix("summary ")).collect::<Vec<_>>()
    );
    let shown = s.fp(&["blame", "src/new"]).ok();
    assert_snapshot!(shown.lines().take(5).chain(shown.lines().last()).collect::<Vec<_>>().join("\n"), @"
    kpxpwxlt  human  two              1│ top
    plvvwkkv  human  start            2│ line 1
    plvvwkkv  human  start            3│ line 2
    muwwoskn  human  one              4│ one
    kpxpwxlt  human  two              5│ two
                     not sealed yet  32│ unsealed
    ");
    assert_snapshot!(s.fp(&["blame", "old"]), @"
    --- stderr
    Error: old is not a file that fp covers.
    Hint: Run `fp log -- old` to see the anchors that changed it.
    --- exit 1
    ");
}

#[cfg(unix)]
#[test]
fn a_folder_that_comes_back_for_one_file_has_its_mode() {
    let s = Sandbox::new();
    s.write("private/key", "1");
    s.chmod("private", 0o700);
    let (_, at_a) = (s.anchor("A"), s.picture());
    s.remove("private");
    s.anchor("B");
    s.fp(&["revert", "B", "--yes", "--", "private/key"]).ok();
    assert_eq!(s.picture(), at_a);
}

#[test]
fn a_session_that_nothing_follows_is_taken_back_exactly() {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    let name = || prop::sample::select(&["a", "b", "c", "d/e", "d/f"][..]);
    let turns = prop::collection::vec(prop::collection::vec((0..4_u8, name(), name()), 1..3), 2..6);
    let config = Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&turns, |turns| {
        let s = Sandbox::new();
        let content = |word: &str| text(&[]).replace("line", word);
        ["a", "d/e"].into_iter().for_each(|path| s.write(path, content(path)));
        let (_, before) = (s.anchor("start"), s.picture());
        for (number, edits) in turns.iter().enumerate() {
            for &(kind, path, other) in edits {
                match kind {
                    _ if !s.exists(path) => s.write(path, content(&format!("{number}{path}"))),
                    0 => s.remove(path),
                    1 => s.write(path, s.read(path) + "more\n"),
                    _ => s.rename(path, other),
                }
            }
            s.turn("turn", "count", &number.to_string());
        }
        s.fp(&["revert", "--session", "s1", "--yes"]).ok();
        assert_eq!(s.picture(), before);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_file_that_a_session_moved_and_moved_back_is_no_conflict() {
    let s = Sandbox::new();
    s.write("a", text(&[]));
    s.anchor("start");
    s.rename("a", "b");
    s.turn("away", "c", "1");
    s.write("b", text(&[(3, "mine")]));
    s.anchor("mine");
    s.rename("b", "a");
    s.turn("back", "c", "2");
    s.fp(&["revert", "--session", "s1", "--yes"]).ok();
    assert_eq!((s.read("a"), s.exists("c")), (text(&[(3, "mine")]), false));
}
