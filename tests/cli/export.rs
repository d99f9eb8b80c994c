use insta::assert_snapshot;

use crate::harness::Sandbox;
use crate::picture::picture_of;

#[cfg(unix)]
#[test]
fn writes_the_commit_that_git_add_would_and_nothing_else() {
    let s = Sandbox::with_git();
    s.git(&["config", "user.name", "Configured Name"]);
    s.write("../library/code", "1");
    s.git(&["-C", "../library", "init", "-q"]);
    s.git(&["-C", "../library", "add", "."]);
    s.git(&["-C", "../library", "commit", "-qm", "init"]);
    s.git(&["submodule", "add", "-q", "../library", "library"]);
    for path in ["edited", "deleted/f", "to-folder", "to-file/f", "script", ".env", "large"] {
        s.write(path, "1\n");
    }
    s.commit_all("init");

    s.write(".gitattributes", "* text=auto\n*.raw -text\n");
    s.write(".gitignore", "brought-in\n");
    s.write(".fp/ignore", "!brought-in\n");
    ["deleted", "to-folder", "to-file"].into_iter().for_each(|path| s.remove(path));
    for path in ["edited", "new.raw", "to-folder/f", "to-file", "brought-in", "library/code"] {
        s.write(path, "two\r\nlines\r\n");
    }
    s.chmod("script", 0o700);
    s.symlink("edited", "link");
    s.mkdir("empty");
    s.write(".env", "KEY=hunter2");
    std::fs::File::create(s.path("large")).unwrap().set_len(60 << 20).unwrap();
    s.anchor("Do the work");

    let (git_before, files_before) = (picture_of(&s.path(".git"), &["objects"]), s.picture());
    s.fp(&["export", "@", "--branch", "agent/work"]).ok();
    let mut git_after = picture_of(&s.path(".git"), &["objects"]);
    git_after.retain(|path, _| !path.starts_with("refs/heads/agent"));
    assert_eq!((git_after, s.picture()), (git_before, files_before));
    s.git(&["fsck", "--strict"]);

    s.git(&["checkout", "--", ".env", "large"]);
    s.git(&["add", "-A"]);
    assert_eq!(
        s.git(&["ls-tree", "-r", "agent/work"]),
        s.git(&["ls-tree", "-r", &s.git(&["write-tree"])])
    );
    assert_eq!(
        s.git(&["log", "--format=%an: %B", "agent/work"]),
        "Configured Name: Do the work\n\nTest: init"
    );
}

#[test]
fn obeys_the_users_autocrlf_and_works_before_the_first_commit() {
    let s = Sandbox::with_git();
    s.write(s.home.join(".gitconfig"), "[core]\n\tautocrlf = input\n");
    s.turn("First", "a", "one\r\ntwo\r\n");
    assert_snapshot!(s.fp(&["export", "@", "--branch", "main"]), @"
    --- stderr
    Error: The branch `main` exists already.
    Hint: Choose another name for `--branch`.
    --- exit 1
    ");
    s.fp(&["export", "@", "--branch", "work"]).ok();
    assert_eq!(s.git(&["show", "work:a"]), "one\ntwo");
    assert_snapshot!(s.fp(&["export", "@", "--branch", "work"]), @"
    --- stderr
    Error: The branch `work` exists already.
    Hint: Choose another name for `--branch`.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["export", "@", "--branch", "a..b"]), @"
    --- stderr
    Error: `a..b` is not a valid branch name.
    Hint: Choose another name for `--branch`.
    --- exit 1
    ");
}

#[test]
fn refuses_a_changed_file_under_a_filter_by_name() {
    let s = Sandbox::with_git();
    let sha256_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    s.write(".gitattributes", "*.bin filter=lfs -text\n");
    s.write(
        "model.bin",
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256_of_abc}\nsize 3\n"),
    );
    s.commit_all("init");
    s.git(&["config", "filter.lfs.clean", "touch ran"]);
    s.write("model.bin", "abc");
    s.turn("unchanged", "a", "1");
    s.fp(&["export", "@", "--branch", "fine"]).ok();
    assert_eq!(s.git(&["diff", "--name-only", "main", "fine"]), "a");

    s.turn("changed", "model.bin", "abcd");
    let before = picture_of(&s.path(".git"), &[]);
    assert_snapshot!(s.fp(&["export", "@", "--branch", "refused"]), @"
    --- stderr
    Error: These changed files are under a git filter such as LFS, which fp does not run:
      model.bin
    Hint: Run `fp timetravel` to the anchor and commit with git.
    --- exit 1
    ");
    assert_eq!((picture_of(&s.path(".git"), &[]), s.exists("ran")), (before, false));
}

#[test]
fn paths_that_git_does_not_look_at_stay_as_in_the_base() {
    for command in [
        &["sparse-checkout", "set", "--no-sparse-index", "in"][..],
        &["sparse-checkout", "set", "--sparse-index", "in"],
        &["update-index", "--skip-worktree", "out/f"],
        &["update-index", "--assume-unchanged", "out/f"],
    ] {
        let s = Sandbox::with_git();
        let paths = ["in/f", "out/f"];
        paths.iter().for_each(|path| s.write(path, "1"));
        s.commit_all("init");
        s.git(command);
        paths.iter().filter(|path| s.exists(path)).for_each(|path| s.write(path, "2"));
        s.anchor("A");
        s.fp(&["export", "@", "--branch", "work"]).ok();
        assert_eq!(s.git(&["diff", "--name-only", "main", "work"]), "in/f", "{command:?}");
    }
}

#[test]
fn a_file_that_git_no_longer_tracks_leaves_the_commit() {
    let s = Sandbox::with_git();
    ["secrets", ".env"].into_iter().for_each(|path| s.write(path, "1"));
    s.commit_all("oops");
    s.git(&["rm", "-q", "--cached", "secrets"]);
    s.turn("Untrack it", ".gitignore", "secrets\n");
    s.fp(&["export", "@", "--branch", "work"]).ok();
    assert_eq!(s.git(&["ls-tree", "--name-only", "work"]), ".env\n.gitignore");
}
