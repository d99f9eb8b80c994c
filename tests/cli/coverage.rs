use insta::assert_snapshot;

use crate::harness::Sandbox;

/// The files of the current anchor, for a project with one anchor.
fn stored(s: &Sandbox) -> String {
    s.fp(&["anchor"]).ok();
    s.fp(&["_files", "@"]).ok().replace("A\t", "").replace('\n', " ").trim().to_owned()
}

fn write_all(s: &Sandbox, paths: &str) {
    paths.split_whitespace().for_each(|path| s.write(path, "x"));
}

#[test]
fn the_scan_finds_the_markers_of_caches_and_nested_stores() {
    let s = Sandbox::new();
    write_all(
        &s,
        "target/CACHEDIR.TAG target/a venv/pyvenv.cfg venv/bin/python sub/.jj/a sub/.fp/a f",
    );
    assert_eq!(stored(&s), "f");
}

#[test]
fn git_rules_apply_from_every_source_but_not_to_tracked_files() {
    let s = Sandbox::with_git();
    s.write(s.home.join(".gitconfig"), "[include]\n\tpath = more\n");
    s.write(s.home.join("more"), "[core]\n\texcludesFile = ~/ignores\n");
    s.write(s.home.join("ignores"), "global\n");
    s.write(".git/info/exclude", "local\n");
    s.write(".gitignore", "\u{feff}build/\r\n*.o\r\n!keep.log\r\n");
    s.write("sub/.gitignore", "!wanted.o\n");
    write_all(
        &s,
        "global local a.o sub/wanted.o keep.log build/out build/deep/tracked tracked.log .npmrc .env",
    );
    s.git(&["add", "-f", "build/deep/tracked", "tracked.log", ".npmrc", ".env"]);
    assert_eq!(
        stored(&s),
        ".gitignore .npmrc build/deep/tracked keep.log sub/.gitignore sub/wanted.o tracked.log"
    );
}

#[test]
fn the_projects_own_files_add_and_lift_rules_and_the_safe_zone_wins() {
    let s = Sandbox::with_git();
    s.write(".gitignore", "dist/\nnotes\nout/\n");
    s.write(
        ".fp/ignore",
        "\u{feff}# comment\r\nbig/\r\n!notes\r\n!dist/keep/**\r\n!out\r\n!*.pem\r\n",
    );
    s.write(".fp/safe", "*.pem\n!.env.test");
    write_all(&s, "big/tracked notes dist/other dist/keep/a out/a out/.env key.pem .env.test");
    s.git(&["add", "big"]);
    assert_eq!(stored(&s), ".env.test .gitignore dist/keep/a notes out/a");
}

#[test]
fn a_pattern_that_cannot_work_is_named_and_nothing_is_stored() {
    let s = Sandbox::new();
    s.write("secrets/key", "hunter2");
    s.write(".fp/safe", "ok\nsecrets/[abc\n");
    assert_snapshot!(s.fp(&["anchor"]), @"
    --- stderr
    Error: Line 2 of $SANDBOX/project/.fp/safe has a `[` that is never closed: secrets/[abc
    Hint: Correct that pattern, then run the command again. Nothing was changed.
    --- exit 1
    ");
    let utf16: Vec<_> = "\u{feff}secrets/\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, cause) in [
        (&utf16[..], "not UTF-8"),
        (b"secrets\\key", "backslash"),
        (b"./secrets", "`./`"),
        (b"a\rsecrets\r", "carriage return"),
        (b"  secrets", "white space"),
    ] {
        s.write(".fp/safe", text);
        let run = s.fp(&["anchor"]);
        assert!(run.code == 1 && run.stderr.contains(cause), "{run}");
    }
    assert!(!s.exists(".jj"));
}

#[test]
fn a_path_that_becomes_ignored_is_not_shown_as_deleted() {
    let s = Sandbox::new();
    s.turn("one", "build/out", "1");
    s.turn("two", ".gitignore", "build/\n");
    assert_eq!(s.fp(&["_files", "@"]).ok(), "A\t.gitignore\n");
    s.write("build/out", "2");
    s.write("logs/today.log", "only ignored files");
    s.assert_nothing_to_seal();
}

#[test]
fn a_linked_worktree_obeys_the_main_ones_files() {
    let s = Sandbox::with_git();
    s.write("a", "1");
    s.commit_all("init");
    s.write(".fp/safe", "secret\n");
    s.git(&["worktree", "add", "-q", "../other"]);
    write_all(&s, "../other/secret");
    s.fp(&["-C", "../other", "anchor"]).ok();
    assert_eq!(s.fp(&["-C", "../other", "_files", "@"]).ok(), "A\ta\n");
}

#[test]
fn past_8_gib_the_refusal_names_the_largest_folders_and_creates_nothing() {
    let s = Sandbox::new();
    s.write("src/a", "1");
    s.mkdir("data/raw");
    // Sparse files: 163 of 50 MiB are within the limit, and one more is not.
    for file in 0..164 {
        std::fs::File::create(s.path(format!("data/raw/{file}")))
            .unwrap()
            .set_len(50 << 20)
            .unwrap();
    }
    let run = s.fp(&["anchor"]);
    assert_snapshot!(run.to_string().replace("  src/  1 file, 1 B\n", ""), @"
    --- stderr
    Error: This project is too big: it goes past the limit of 8 GiB. The largest folders, as far as fp counted:
      data/raw/  164 files, 8.0 GiB
    Hint: List what needs no checkpoints in `.fp/ignore` (gitignore syntax), then run `fp anchor`.
    --- exit 1
    ");
    assert!(!s.exists(".jj"));
    s.write(".fp/ignore", "data/raw\n");
    assert_eq!(stored(&s), "src/a");
}

#[cfg(unix)]
#[test]
fn rules_that_cannot_be_read_stop_the_seal_and_are_not_remembered_as_empty() {
    let files =
        [".git/info/exclude", ".git/config", ".git/index", "../home/ignores", "../home/.gitconfig"];
    for file in files.into_iter().chain(["../home/more", ".gitignore"]) {
        let s = Sandbox::with_git();
        s.write("../home/.gitconfig", "[include]\n\tpath = more\n");
        s.write("../home/more", "[core]\n\texcludesFile = ~/ignores\n");
        s.write("../home/ignores", "global\n");
        s.write(".git/info/exclude", "local\n");
        s.write(".gitignore", "own\n");
        s.write("tracked.log", "1");
        s.git(&["add", "tracked.log"]);
        s.anchor("A");
        ["global", "local", "own"].iter().for_each(|path| s.write(path, "hunter2"));
        s.write("tracked.log", "2");

        s.rename(file, "../away");
        match file {
            ".gitignore" => std::fs::File::create(s.path(file)).unwrap().set_len(51 << 20).unwrap(),
            _ => s.symlink(s.path(file), file),
        }
        let run = s.fp(&["anchor"]);
        let name = file.trim_start_matches("../");
        assert!(run.code == 1 && run.stderr.contains(&format!("/{name}: ")), "{file}: {run}");

        s.rename("../away", file);
        s.anchor("B");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "M\ttracked.log\n");
        assert!(!s.store_contains("hunter2"));
    }
}

#[test]
fn a_corrupt_index_tracks_nothing() {
    let s = Sandbox::with_git();
    write_all(&s, "a a.log");
    s.write(".git/index", "no index ".repeat(20));
    assert_eq!(stored(&s), "a");
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_through_a_memory_map_is_seen() {
    use std::os::fd::AsRawFd as _;
    const READ_WRITE: i32 = 3;
    const SHARED: i32 = 1;
    unsafe extern "C" {
        fn mmap(at: *mut u8, size: usize, access: i32, flags: i32, fd: i32, from: isize)
        -> *mut u8;
        fn munmap(at: *mut u8, size: usize) -> i32;
    }
    for (filler, others) in [(0, 0), (b'x', 0), (b'x', 300)] {
        let s = Sandbox::new();
        (0..others).for_each(|other| s.write(format!("others/{other}"), "x"));
        s.write("data/mapped", [filler; 4096]);
        let file = std::fs::File::options().read(true).write(true).open(s.path("data/mapped"));
        let file = file.unwrap();
        // SAFETY: a new map of a file that is this test's own, and that keeps its size.
        let map =
            unsafe { mmap(std::ptr::null_mut(), 4096, READ_WRITE, SHARED, file.as_raw_fd(), 0) };
        assert_ne!(map as isize, -1);
        // SAFETY: it is not called after `munmap`.
        let write = |byte: u8| unsafe { map.write_volatile(byte) };
        write(b'1');
        std::thread::sleep(std::time::Duration::from_millis(50));
        let first = s.anchor("A");
        s.assert_nothing_to_seal();
        write(b'2');
        // SAFETY: the same range, and nothing refers to it.
        assert_eq!(unsafe { munmap(map, 4096) }, 0);
        s.anchor("B");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "M\tdata/mapped\n");
        s.travel(&first);
        assert!(s.read("data/mapped").starts_with('1'));
    }
}

#[test]
fn a_turn_that_grows_past_the_limit_is_sealed_without_its_bulk_and_can_be_taken_back() {
    for (folder, left_out) in [("app/data/", "app/data"), ("", "7")] {
        let s = Sandbox::new();
        let agent = crate::turns::claude(&s);
        s.turn("good", "f", "good");
        agent.pre("generate");
        s.write("f", "bad");
        s.write("app/main", "new");
        s.mkdir(folder);
        for file in 0..200 {
            let file = std::fs::File::create(s.path(format!("{folder}{file}"))).unwrap();
            file.set_len(45 << 20).unwrap();
        }
        let said = agent.hook_with("post", serde_json::json!({}), &[]);
        assert!(said["systemMessage"].as_str().unwrap().contains("past its size limit"), "{said}");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "A\tapp/main\nM\tf\n");
        s.assert_nothing_to_seal();
        assert!(s.fp(&["revert", "@", "--dry-run"]).ok().contains("left alone"));
        agent.turn("told only once", "g");
        let back = s.fp(&["timetravel", "good", "--yes"]).ok();
        assert!(back.contains(&format!("left alone  {left_out} (more than")), "{back}");
        assert_eq!((s.read("f"), s.exists("app/main")), ("good".into(), false));
        assert!(s.exists(format!("{folder}199")));
    }
}
