//! Searching the history with `fp log`.

use insta::assert_snapshot;

use crate::harness::Sandbox;
use crate::picture::noise;
use crate::revert::{both, text};

fn titles(s: &Sandbox, args: &[&str]) -> String {
    let anchors = s.fp(&[&["log", "--json"], args].concat()).json()["anchors"].clone();
    let titles = anchors.as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap());
    titles.collect::<Vec<_>>().join("\n")
}

#[test]
fn finds_what_git_finds_with_the_index_and_without() {
    let s = Sandbox::with_git();
    let (words, paths) =
        (["LIMIT", "limit", "LIMIT LIMIT", "aaa", "a.c", "other"], ["a", "b.c", "d/e", "d/f.c"]);
    for (number, dice) in noise(4 * 40).chunks(4).enumerate() {
        let [kind, path, line, word] = [0, 1, 2, 3].map(|at| usize::from(dice[at]));
        let (path, other) = (paths[path % 4], paths[(path + 1) % 4]);
        match kind % 8 {
            0 if s.exists(path) => s.remove(path),
            1 if s.exists(path) && !s.exists(other) => s.rename(path, other),
            2 => s.write("binary", format!("\0{}{number}", words[word % 6])),
            _ => s.write(
                path,
                text(&[(line % 29 + 1, words[word % 6]), (30, &number.to_string())])
                    .replace("line", path),
            ),
        }
        both(&s, &format!("t{number}"));
    }
    let searches: [&[&str]; 11] = [
        &["-S", "LIMIT"],
        &["-S", "aa"],
        &["-S", "a.c"],
        &["-S", "limit", "-i"],
        &["-S", "LIMIT", "-n", "3"],
        &["-S", "LIMIT", "--", "d"],
        &["-G", "^LIMIT$"],
        &["-G", "a.[ac]"],
        &["-G", "LIMIT", "--", "*.c"],
        &["--", "b.c", "d/e"],
        &["--", "*.c"],
    ];
    let index = ".jj/repo/store/.git/fp/changes";
    for state in ["as sealed", "gone", "after upkeep"] {
        match state {
            "gone" => s.remove(index),
            "after upkeep" => _ = s.fp_with_git(&["gc"]).ok(),
            _ => {}
        }
        assert_eq!(s.exists(index), state != "gone");
        for args in searches {
            let found = s.git(&[&["log", "--format=%s"], args].concat());
            assert_ne!(found, "", "{args:?}");
            assert_eq!(titles(&s, args), found, "{args:?}");
        }
    }
}

#[test]
fn the_index_follows_the_history_and_keeps_no_forgotten_name() {
    let s = Sandbox::new();
    s.turn("start", "a", "1");
    s.turn("secret", "hunter2", "x");
    s.turn("two", "b", "2");
    s.turn("three", "a", "3");
    s.fp_with_git(&["gc"]).ok();
    s.fp_with_git(&["forget", "two", "--yes"]).ok();
    s.turn("four", "b", "4");
    assert_eq!(titles(&s, &["--", "b"]), "four\nthree");
    s.remove("hunter2");
    s.fp_with_git(&["forget", "--path", "hunter2", "--yes"]).ok();
    let index = std::fs::read(s.path(".jj/repo/store/.git/fp/changes")).unwrap();
    assert!(!String::from_utf8_lossy(&index).contains("hunter2"));
}

fn over_three_days() -> Sandbox {
    let s = Sandbox::new();
    s.write("b", "b\n");
    s.turn("Monday", "a", "LIMIT = 1\n");
    s.pass_minutes(24 * 60);
    s.write("b", "c\n");
    s.turn("Tuesday", "a", "LIMIT = 2\n");
    s.pass_minutes(24 * 60);
    s.turn("Morning", "b", "d\n");
    s.pass_minutes(6 * 60);
    s.turn("Afternoon", "a", "none\n");
    s
}

#[test]
fn rows_have_their_time_under_their_day_and_can_be_limited_by_it() {
    let s = over_three_days();
    assert_snapshot!(s.fp(&["log"]), @"
    Timeline #1

    Today, 2026-03-04
    ╷ session s1
    @ kpxpwxlt  15:00  claude-code  Afternoon  ~1
    ● pnuksxtt  09:00  claude-code  Morning  ~1
    │ Yesterday, 2026-03-03
    ● muwwoskn  09:00  claude-code  Tuesday  ~2
    │ Monday, 2026-03-02
    ● plvvwkkv  09:00  claude-code  Monday  +2

    @ you are here   files: +added ~modified -deleted
    ");
    for (args, found) in [
        (&["--since", "1 hour ago"][..], "Afternoon"),
        (&["--since", "yesterday", "--until", "09:00"], "Morning\nTuesday"),
        (&["--until", "yesterday"], "Tuesday\nMonday"),
        (&["--since", "2026-03-02", "--until", "2026-03-02"], "Monday"),
    ] {
        assert_eq!(titles(&s, args), found, "{args:?}");
    }
    assert!(s.fp(&["log", "--since", "09:00", "--until", "23:00"]).stderr.contains("ends before"));
    assert_snapshot!(s.fp(&["log", "--since", "teatime"]), @r#"
    --- stderr
    Error: `teatime` is not a time.
    Hint: Give one such as `15:00`, `yesterday`, `"2 hours ago"` or `2026-03-02`.
    --- exit 1
    "#);
}

#[test]
fn a_patch_or_a_summary_shows_only_the_files_that_fit() {
    let s = over_three_days();
    assert_snapshot!(s.fp(&["log", "-G", "= 2", "-p", "--stat"]), @"
    Timeline #1

    Today, 2026-03-04
    ╷ session s1
    @ kpxpwxlt  15:00  claude-code  Afternoon  ~1
     a | 2 +-
     1 file changed, 1 insertion(+), 1 deletion(-)
    diff --git a/a b/a
    index b339857..621e94f 100644
    --- a/a
    +++ b/a
    @@ -1 +1 @@
    -LIMIT = 2
    +none

    │ Yesterday, 2026-03-03
    ● muwwoskn  09:00  claude-code  Tuesday  ~1
     a | 2 +-
     1 file changed, 1 insertion(+), 1 deletion(-)
    diff --git a/a b/a
    index d4feae4..b339857 100644
    --- a/a
    +++ b/a
    @@ -1 +1 @@
    -LIMIT = 1
    +LIMIT = 2


    @ you are here   files: +added ~modified -deleted
    ");
    let anchors = s.fp(&["log", "-n1", "-p", "--json"]).json()["anchors"].clone();
    assert_eq!(anchors[0]["files"][0]["patch"], s.fp(&["diff", "@"]).ok());
    assert_eq!(titles(&s, &["-G", r"\Anone\z"]), "Afternoon");
    assert!(s.fp(&["log", "-G", "("]).stderr.contains("no regular expression"));
    assert_eq!(s.fp(&["log", "-S", ""]).code, 1);
}

#[test]
fn text_that_came_and_went_inside_a_turn_is_found_in_its_steps() {
    let s = Sandbox::new();
    s.turn("start", "a", "1");
    let claude = crate::turns::claude(&s);
    claude.pre("Try");
    claude.writes("first");
    claude.writes("scratch");
    s.remove("scratch");
    claude.post();
    assert_eq!(titles(&s, &["-S", "scratch"]), "");
    assert!(s.fp(&["log", "--steps", "-S", "scratch"]).ok().contains("step 2  +1"));
}

#[test]
fn an_anchor_that_cannot_be_searched_is_listed_as_damaged() {
    let s = Sandbox::new().without_spare();
    s.turn("one", "a", "LIMIT\n");
    s.turn("two", "a", "other\n");
    s.turn("three", "b", "b\n");
    s.remove(s.loose_object(&s.git(&["hash-object", "a"])));
    let log = s.fp(&["log", "-S", "LIMIT"]).ok();
    assert!(log.contains("two  damaged") && !log.contains("three"), "{log}");
}
