use insta::assert_snapshot;

use crate::harness::{FP, Sandbox};

#[test]
fn seals_only_changes_and_names_otherwise() {
    let s = Sandbox::new();
    s.write("a", "1");
    assert_snapshot!(s.fp(&["anchor", "-m", "First"]), @"Sealed plvvwkkv First  +1");
    assert_snapshot!(s.fp(&["anchor"]), @"Nothing changed since plvvwkkv First");
    assert_snapshot!(s.fp(&["anchor", "-m", "works"]), @"Nothing changed; named plvvwkkv [works]");
    s.write("a", "2");
    assert_snapshot!(s.fp(&["anchor"]), @"Sealed muwwoskn 09:00 02/03/2026  ~1");
    assert_eq!(s.anchor_ids().len(), 2);
    assert_eq!(s.show("works", "a").unwrap(), "1");
    assert_eq!(s.show("First", "a").unwrap(), "1");
}

#[test]
fn an_empty_project_gets_a_first_anchor_to_return_to() {
    let s = Sandbox::new();
    let empty = s.anchor("empty");
    s.turn("scaffold", "src/a", "1");
    s.travel(&empty);
    assert!(s.picture().is_empty());
}

#[test]
fn the_commit_has_the_documented_trailers() {
    let s = Sandbox::with_git();
    s.write("a", "1");
    s.commit_all("init");
    s.turn("Line one\n\nFp-Speedster: forged \u{1b}[31m", "a", "2");
    s.fp(&["anchor", "-m", "a name"]).ok();
    let newest = s.store_git(&["log", "--all", "--grep=Fp-Name", "--format=%B"]);
    assert_snapshot!(newest.replace(&s.git(&["rev-parse", "HEAD"]), "$HEAD"), @"
    Line one Fp-Speedster: forged [31m

    Fp-Session: s1
    Fp-Speedster: claude-code
    Fp-Phase: manual
    Fp-Base: $HEAD
    Fp-Branch: main
    Fp-Name: a name
    Fp-Order: 0
    Fp-Time: 1772442003000
    Fp-Revision: 1
    ");
}

#[test]
fn a_session_id_cannot_forge_a_trailer() {
    let s = Sandbox::new();
    let session = "x\nFp-Phase: pre\n\"";
    s.anchor_with(&["--session", session]);
    let anchor = &s.fp(&["log", "--json"]).json()["anchors"][0];
    assert_eq!(
        (anchor["session"].as_str(), anchor["phase"].as_str()),
        (Some(session), Some("manual"))
    );
}

#[test]
fn naming_an_old_anchor_keeps_every_id_and_file() {
    let s = Sandbox::new();
    let ids = ["1", "2", "3"].map(|content| s.turn(content, "a", content));
    s.travel(&ids[0]);
    s.fp(&["anchor", "-m", "start"]).ok();
    assert_eq!(s.anchor_ids(), ids.iter().rev().cloned().collect::<Vec<_>>());
    s.travel("latest");
    assert_eq!(s.read("a"), "3");
}

#[test]
fn the_real_repository_gains_only_the_excludes() {
    let s = Sandbox::with_git();
    s.write("a", "1");
    s.commit_all("init");
    s.write(".git/info/exclude", "mine");
    let mut before = crate::picture::picture_of(&s.path(".git"), &[]);
    let first = s.anchor("first");
    s.turn("second", "a", "2");
    s.travel(&first);
    assert_eq!(s.read(".git/info/exclude"), "mine\n.jj/\n.fp/\n");
    let mut after = crate::picture::picture_of(&s.path(".git"), &[]);
    before.remove("info/exclude");
    after.remove("info/exclude");
    assert_eq!(before, after);
    assert_eq!(s.git(&["status", "--porcelain"]), "");
}

#[test]
fn commands_that_read_create_nothing() {
    let s = Sandbox::with_git();
    s.write("a", "1");
    let before = crate::picture::picture_of(&s.top, &[]);
    assert_snapshot!(s.fp(&["log"]), @"
    --- stderr
    Error: There are no anchors in $SANDBOX/project yet.
    Hint: Run `fp anchor` to seal the first one, or `fp setup` to have every agent turn sealed.
    --- exit 1
    ");
    assert_snapshot!(s.fp(&["status"]), @"
    No anchors in $SANDBOX/project yet.
    --- stderr
    Hint: Run `fp anchor` to seal the first one, or `fp setup` to have every agent turn sealed.
    ");
    for args in [
        &["diff"][..],
        &["timetravel", "@", "--yes"],
        &["blame", "a"],
        &["gc"],
        &["forget", "--all", "--yes"],
        &["revert", "@", "--yes"],
    ] {
        let run = s.fp(args);
        assert!(run.code == 1 && run.stderr.contains("no anchors"), "{run}");
    }
    assert_eq!(crate::picture::picture_of(&s.top, &[]), before);
}

#[test]
fn the_root_is_found_from_below_and_a_submodule_belongs_to_it() {
    let s = Sandbox::with_git();
    s.write("../library/code", "1");
    s.git(&["-C", "../library", "init", "-q"]);
    s.git(&["-C", "../library", "add", "."]);
    s.git(&["-C", "../library", "commit", "-qm", "init"]);
    s.git(&["submodule", "add", "-q", "../library", "vendor/library"]);
    s.fp(&["-C", "vendor/library", "anchor"]).ok();
    assert!(s.exists(".jj") && !s.exists("vendor/library/.jj"));
    assert_eq!(s.show("@", "vendor/library/code").unwrap(), "1");
}

#[test]
fn a_nested_clone_points_to_the_outer_project_or_has_its_own_store() {
    let s = Sandbox::with_git();
    s.write("inner/a", "1");
    s.git(&["-C", "inner", "init", "-q"]);
    s.anchor("outer");
    assert_snapshot!(s.fp(&["-C", "inner", "log"]), @"
    --- stderr
    Error: There are no anchors in $SANDBOX/project/inner yet.
    Hint: The project around it covers these files: add `-C $SANDBOX/project`, or run `fp anchor` to start a history here.
    --- exit 1
    ");
    s.fp(&["-C", "inner", "anchor"]).ok();
    assert!(s.exists("inner/.jj"));
    s.assert_nothing_to_seal();
}

#[test]
fn a_store_of_a_newer_format_is_refused_untouched() {
    let s = Sandbox::new();
    s.turn("first", "a", "1");
    assert_eq!(s.read(".jj/repo/fp/format"), "2");
    s.write(".jj/repo/fp/format", "3");
    s.write("a", "2");
    let before = crate::picture::picture_of(&s.project, &[]);
    assert_snapshot!(s.fp(&["anchor"]), @"
    --- stderr
    Error: The store in $SANDBOX/project/.jj has format 3; this fp reads up to format 2.
    Hint: Upgrade fp and run `fp setup` again. Nothing was changed.
    --- exit 1
    ");
    for args in [&["log"][..], &["_tip"], &["gc"], &["timetravel", "@", "--yes"]] {
        assert!(s.fp(args).stderr.contains("has format 3"));
    }
    assert_eq!(crate::picture::picture_of(&s.project, &[]), before);
}

#[test]
fn a_broken_git_configuration_does_not_matter() {
    let s = Sandbox::with_git();
    s.write(s.home.join(".gitconfig"), "[core]\n\tcompression = much\n\tautocrlf = maybe\n[broken");
    s.write("a", "1");
    s.run(s.command(FP).arg("anchor").env("GIT_CONFIG_COUNT", "nonsense")).ok();
    assert_eq!(s.show("@", "a").unwrap(), "1");
}

#[test]
#[ignore = "needs FP_TEST_JJ"]
fn stock_jj_reads_the_store_and_stores_nothing() {
    let jj =
        std::env::var_os("FP_TEST_JJ").expect("This test needs FP_TEST_JJ to name a jj binary");
    let s = Sandbox::with_git();
    s.write(".env", "KEY=hunter2");
    let first = s.turn("First turn", "a", "1");
    let jj = |args: &[&str]| s.run(s.command_with_path(&jj).args(args));
    let log = jj(&["--ignore-working-copy", "log"]).ok();
    assert!(log.contains(&first) && log.contains("First turn"), "{log}");

    jj(&["status"]).ok();
    let second = s.turn("Second turn", "a", "2");
    // Even a command that rewrites history takes nothing from fp.
    jj(&["abandon", &first]).ok();
    drop(jj(&["workspace", "update-stale"]));
    assert_eq!(s.anchor_ids(), [second, first.clone()]);
    s.travel(&first);
    assert_eq!(s.read("a"), "1");
    assert!(!s.store_contains("hunter2"));
    s.fp_with_git(&["gc"]).ok();
    assert!(jj(&["--ignore-working-copy", "log"]).ok().contains("Second turn"));

    // Neither a step nor a relinked anchor has passed through jj's backend.
    let step = {
        crate::turns::claude(&s).turn("Third turn", "b");
        s.fp(&["_anchor", "@"]).json()["steps"][0]["id"].as_str().unwrap().to_owned()
    };
    s.travel(&first);
    s.fp(&["anchor", "-m", "a name"]).ok();
    let log = jj(&["--ignore-working-copy", "log", "-r", "all()"]).ok();
    assert!([&step, &s.anchor_ids()[0]].iter().all(|id| log.contains(*id)), "{log}");
}

#[test]
fn git_accepts_the_packs_of_a_large_anchor() {
    let s = Sandbox::new();
    // Some contents repeat, and the folders are enough for a pack of their own.
    (0..300)
        .for_each(|file| s.write(format!("{file}/f"), (file % 250).to_string().repeat(file % 250)));
    s.anchor("many");
    let counts = s.store_git(&["count-objects", "-v"]);
    assert!(counts.contains("in-pack: 503\npacks: 2\n"), "{counts}");
    s.store_git(&["fsck", "--strict", "--full"]);
    assert_eq!(s.show("many", "299/f"), Some("49".repeat(49)));
}

#[test]
fn a_name_that_is_given_again_moves() {
    let s = Sandbox::new();
    for content in ["1", "2"] {
        s.turn(content, "a", content);
        s.fp(&["anchor", "-m", "works"]).ok();
        assert_eq!(s.show("works", "a").unwrap(), content);
    }
}
