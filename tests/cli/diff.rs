use insta::assert_snapshot;

use crate::harness::Sandbox;

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|line| format!("line {line}\n")).collect()
}

#[test]
fn every_mode_goes_in_the_documented_direction() {
    let s = Sandbox::new();
    let [one, two] = [s.turn("One", "a", "1\n"), s.turn("Two", "a", "2\n")];
    s.write("a", "3\n");
    let change =
        |args: &[&str]| s.fp(&[&["diff"], args].concat()).ok().lines().skip(5).collect::<String>();
    assert_eq!(change(&[]), "-2+3");
    assert_eq!(change(&[&two]), "-1+2");
    assert_eq!(change(&[&two, &one]), "-2+1");
    assert_eq!(change(&[&one, "--workspace"]), "-3+1");
    assert_eq!(change(&[&one, "--since"]), "-1+3");
    assert_eq!(s.anchor_ids().len(), 2);
}

#[test]
fn summaries_name_renames_and_binary_files() {
    let s = Sandbox::new();
    s.write("old.txt", numbered(0..20));
    s.write("logo.png", b"\x89PNG\0one");
    s.write("gone", "bye\n");
    s.anchor("One");
    s.remove("old.txt");
    s.remove("gone");
    s.write("src/new.txt", numbered(0..21));
    s.write("logo.png", b"\x89PNG\0two");
    s.mkdir("empty");
    assert_snapshot!(s.fp(&["diff"]), @"
    diff --git a/gone b/gone
    deleted file mode 100644
    index b023018..0000000
    --- a/gone
    +++ /dev/null
    @@ -1 +0,0 @@
    -bye
    diff --git a/logo.png b/logo.png
    index 730edd8a97ad7a705332b40fb55d7a2727de889f..5bb6937c5620b8caac403bb5b931994935866bc9 100644
    Binary files a/logo.png and b/logo.png differ
    diff --git a/old.txt b/src/new.txt
    similarity index 94%
    rename from old.txt
    rename to src/new.txt
    index af8a489..7af60b5 100644
    --- a/old.txt
    +++ b/src/new.txt
    @@ -18,3 +18,4 @@
     line 17
     line 18
     line 19
    +line 20
    --- stderr
    Note: Empty folders or permissions also differ, which a patch cannot show: empty/
    ");
    assert_snapshot!(s.fp(&["diff", "--stat"]), @"
     gone                   | 1 -
     logo.png               | Bin
     old.txt => src/new.txt | 1 +
     3 files changed, 1 insertion(+), 1 deletion(-)
    --- stderr
    Note: Empty folders or permissions also differ, which a patch cannot show: empty/
    ");
    assert_snapshot!(s.fp(&["diff", "--name-status", "--", "src", "*.png"]), @"
    M	logo.png
    A	src/new.txt
    ");
    assert_snapshot!(s.fp(&["diff", "--name-status", "--json"]), @r#"{"files":[{"status":"D","path":"gone","oldPath":null,"binary":false,"added":0,"removed":1},{"status":"M","path":"logo.png","oldPath":null,"binary":true,"added":0,"removed":0},{"status":"R","path":"src/new.txt","oldPath":"old.txt","binary":false,"added":1,"removed":0}],"folders":[{"status":"A","path":"empty","kind":"folder"}]}"#);
}

#[cfg(unix)]
#[test]
fn git_applies_the_patch_in_both_directions() {
    let s = Sandbox::with_git();
    let awkward = [
        "with space",
        "tab\there",
        "quo\"te",
        "back\\slash",
        "new\nline",
        "naïve ☃",
        "esc\u{1b}[31m",
        "-dash",
    ];
    for name in awkward {
        s.write(name, format!("{name} one\n"));
    }
    let pairs = [
        ("crlf", "a\r\nb\r\n", "a\r\nc\r\n"),
        ("lone-cr", "a\rb\rc\n", "a\rB\rc\n"),
        ("loses-newline", "a\nb\n", "a\nb"),
        ("gains-newline", "a", "a\n"),
        ("emptied", "a\n", ""),
        ("filled", "", "a\n"),
        ("looks-like-a-patch", "--- a\n+++ b\n@@\n", "-- a\n+++ c\n\\ No newline\n"),
    ];
    pairs.iter().for_each(|(name, before, _)| s.write(name, before));
    s.write("latin1", b"caf\xe9\n");
    s.write("long", numbered(0..200));
    s.write("moved/from here", numbered(300..340));
    for name in ["script", "to-link", "to-folder", "folder/to-file"] {
        s.write(name, format!("{name}\n"));
    }
    s.write("empty-gone", "");
    s.symlink("a", "link");
    let (one, before) = (s.anchor("One"), s.picture());

    for name in awkward {
        s.write(name, format!("{name} two\n"));
    }
    pairs.iter().for_each(|(name, _, after)| s.write(name, after));
    s.write("latin1", b"caf\xe8\n");
    s.write(
        "long",
        ["top\n".into(), numbered(0..50), numbered(52..57), "x\ny\n".into(), numbered(57..190)]
            .concat(),
    );
    for name in ["moved", "to-link", "to-folder", "folder", "empty-gone", "link"] {
        s.remove(name);
    }
    s.write("to there", numbered(301..341));
    s.chmod("script", 0o755);
    s.symlink("script", "to-link");
    s.symlink("b", "link");
    s.write("to-folder/inner", "inner\n");
    s.write("folder", "now a file\n");
    s.write("empty new", "");
    let (two, after) = (s.anchor("Two"), s.picture());

    for (from, to, expected) in [(&two, &one, before), (&one, &two, after)] {
        s.write("../patch", s.fp(&["diff", from, to]).bytes);
        s.git(&["apply", "--whitespace=nowarn", "../patch"]);
        assert_eq!(s.picture(), expected);
    }
}

#[test]
fn random_edits_give_patches_that_git_applies() {
    let s = Sandbox::with_git();
    let mut state = 7_u64;
    let mut text = || {
        let mut next = |bound: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % bound
        };
        (0..next(60))
            .map(|line| format!("{}\n", if next(5) == 0 { next(3) } else { line % 9 }))
            .collect::<String>()
    };
    (0..300).for_each(|file| s.write(file.to_string(), text()));
    let (one, before) = (s.anchor("One"), s.picture());
    (0..300).for_each(|file| s.write(file.to_string(), text()));
    s.write("../patch", s.fp(&["diff", &one, "--workspace"]).bytes);
    s.git(&["apply", "../patch"]);
    assert_eq!(s.picture(), before);
}

#[cfg(unix)]
#[test]
fn no_escape_sequence_of_the_users_reaches_a_screen() {
    let s = Sandbox::new();
    s.anchor("empty");
    s.turn("title \u{1b}]0;x\u{7}", "name\u{1b}]0;x", "text \u{1b}]0;x\u{7} \u{9b}\n");
    let commands = [
        &["diff", "@"][..],
        &["diff", "@", "--stat"],
        &["log"],
        &["timetravel", "@-", "-n"],
        &["blame", "name\u{1b}]0;x"],
        &["diff", "\u{1b}]"],
    ];
    for args in commands {
        let shown = s.fp(&[args, &["--color", "always"]].concat()).to_string();
        assert!(!shown.contains("\u{1b}]") && !shown.contains(['\u{7}', '\u{9b}']), "{shown:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_quietly() {
    let s = Sandbox::new();
    s.turn("big", "a", &numbered(0..50_000));
    let mut command = s.command(crate::harness::FP);
    let mut child = command
        .args(["diff", "@"])
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    assert_eq!(s.finished(child.wait_with_output().unwrap()).to_string(), "");
}
