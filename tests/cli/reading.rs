//! Patches as a person reads them.

use insta::assert_snapshot;

use crate::harness::{FP, Sandbox};

/// Unsealed changes of the kinds that are easy to miss.
fn with_subtle_changes() -> Sandbox {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&str, &[u8], &[u8]); 6] = [
        ("bom", b"a\n", b"\xef\xbb\xbfa\n"),
        ("converted", b"a\n", b"a\r\n"),
        ("crlf", b"same\r\nn = 1\r\n", b"same\r\nn = 2\r\n"),
        ("latin1", b"caf\xe9\n", "café\n".as_bytes()),
        ("spaces", b"\ta\nb", b"    a \nb\n"),
        ("utf16", &utf16("\u{feff}n = 1\r\n"), &utf16("\u{feff}n = 2\r\n")),
    ];
    let s = Sandbox::with_git();
    files.iter().for_each(|(name, before, _)| s.write(name, before));
    s.commit_all("Before");
    s.anchor("Before");
    files.iter().for_each(|(name, _, after)| s.write(name, after));
    s
}

#[test]
fn a_pipe_gets_the_bytes_that_git_writes() {
    let s = with_subtle_changes();
    let git = |args: &[&str]| s.run(s.command_with_path("git").arg("diff").args(args)).bytes;
    let expected = [git(&["--", ":!utf16"]), git(&["--full-index", "utf16"])].concat();
    for args in [&["diff"][..], &["diff", "--color=never"]] {
        assert_eq!(
            s.fp(args).bytes.escape_ascii().to_string(),
            expected.escape_ascii().to_string()
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_without_colours_shows_subtle_changes() {
    let s = with_subtle_changes();
    let mut script = s.command_with_path("script");
    script.envs([("FP", FP), ("TERM", "xterm"), ("NO_COLOR", "1"), ("FP_PAGER", "cat")]);
    let screen = s.run(script.args(["-qec", "\"$FP\" diff", "/dev/null"])).ok();
    assert_snapshot!(screen.replace("\r\n", "\n"), @r"
    diff --git a/bom b/bom
    index 7898192..7a2a9ee 100644
    \ Only encoding changed: UTF-8 → UTF-8 with BOM
    diff --git a/converted b/converted
    index 7898192..533790e 100644
    \ Only line endings changed: LF → CRLF
    diff --git a/crlf b/crlf
    index 3191df1..bf45773 100644
    --- a/crlf
    +++ b/crlf
    @@ -1,2 +1,2 @@
     same
    -n = 1
    +n = 2
    diff --git a/latin1 b/latin1
    index 6f83395..572eb43 100644
    --- a/latin1
    +++ b/latin1
    \ Encoding changed: not UTF-8 → UTF-8
    @@ -1 +1 @@
    -caf<E9>
    +café
    diff --git a/spaces b/spaces
    index 5ce71f8..07cac84 100644
    --- a/spaces
    +++ b/spaces
    \ Only whitespace changed
    @@ -1,2 +1,2 @@
    -→   a
    -b
    \ No newline at end of file
    +····a·
    +b
    diff --git a/utf16 b/utf16
    index cfc4a6d..3d25d99 100644
    --- a/utf16
    +++ b/utf16
    @@ -1 +1 @@
    -n = 1
    +n = 2
    ");
}

#[test]
fn colours_suit_the_terminal_and_mark_the_changed_word() {
    let s = Sandbox::new();
    s.turn("One", "a.py", "import os\nreturn one\n");
    s.write("a.py", "import os\nreturn two\n");
    let lines = |term| {
        let patch = s.run(s.command(FP).env("TERM", term).args(["diff", "--color=always"])).ok();
        Vec::from_iter(patch.lines().skip(5)).join("\n").replace('\x1b', "␛")
    };
    assert_snapshot!(lines("xterm"), @"
     ␛[35mimport␛[0m os
    ␛[31m␛[7m-␛[0m␛[31mreturn ␛[0m␛[31m␛[7mone␛[0m
    ␛[32m␛[7m+␛[0m␛[35mreturn␛[0m␛[32m ␛[0m␛[32m␛[7mtwo␛[0m
    ");
    assert_snapshot!(lines("xterm-256color"), @"
     ␛[38;5;134mimport␛[0m os
    ␛[31m␛[7m-␛[0m␛[31mreturn ␛[0m␛[31m␛[7mone␛[0m
    ␛[32m␛[7m+␛[0m␛[38;5;134mreturn␛[0m␛[32m ␛[0m␛[32m␛[7mtwo␛[0m
    ");
}

#[cfg(unix)]
#[test]
fn binary_files_links_and_permissions_read_as_in_the_patch() {
    let s = Sandbox::new();
    s.write("logo.png", b"\x89PNG\0one");
    s.write("private", "a\n");
    s.turn("One", "to-link.rs", "fn f() {}\n");
    s.write("logo.png", b"\x89PNG\0two");
    s.chmod("private", 0o600);
    s.remove("to-link.rs");
    s.symlink("private", "to-link.rs");
    let painted = s.fp(&["diff", "--color=always"]).to_string();
    assert_eq!(console::strip_ansi_codes(&painted), s.fp(&["diff"]).to_string());
}
