//! The ways in which checkpoint tools have lost people's work, each with its right outcome.
#![cfg(unix)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt as _;

use insta::assert_snapshot;

use crate::harness::{FP, Sandbox};
use crate::picture::picture_of;

fn grow(s: &Sandbox, path: &str, bytes: u64) {
    File::options().create(true).append(true).open(s.path(path)).unwrap().set_len(bytes).unwrap();
}

mod a_change_is_missed {
    use super::*;

    #[test]
    fn same_size_and_mtime() {
        let s = Sandbox::new();
        let a = s.turn("A", "f", "aaaa");
        let overwrite = |content: &str| {
            let mtime = s.path("f").metadata().unwrap().modified().unwrap();
            s.write("f", content);
            File::options().write(true).open(s.path("f")).unwrap().set_modified(mtime).unwrap();
        };
        overwrite("bbbb");
        let b = s.anchor("B");
        overwrite("cccc");
        let safety = s.travel(&a)["safetyAnchor"].as_str().unwrap().to_owned();
        assert_eq!(
            [s.read("f"), s.show(&b, "f").unwrap(), s.show(&safety, "f").unwrap()],
            ["aaaa", "bbbb", "cccc"]
        );
    }

    #[test]
    fn a_name_comes_or_goes_in_a_folder_whose_mtime_is_put_back() {
        let s = Sandbox::new();
        s.turn("A", "deep/old", "1");
        let mtime = s.path("deep").metadata().unwrap().modified().unwrap();
        // By now the folder's listing is remembered.
        std::thread::sleep(std::time::Duration::from_millis(20));
        s.assert_nothing_to_seal();
        s.rename("deep/old", "deep/new");
        File::open(s.path("deep")).unwrap().set_modified(mtime).unwrap();
        s.anchor("B");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "A\tdeep/new\nD\tdeep/old\n");
    }

    #[cfg(debug_assertions)]
    #[test]
    fn a_folder_is_away_or_swapped_during_the_scan() {
        for is_swapped in [false, true] {
            let s = Sandbox::new();
            // These fill the first round of reading.
            grow(&s, "a1", 40 << 20);
            grow(&s, "a2", 41 << 20);
            s.write("src/sub/f", "mine");
            std::thread::sleep(std::time::Duration::from_millis(20));
            s.fp_paused_at("stored", &["anchor"], |_| {
                s.rename("src", "../aside");
                if is_swapped {
                    s.write("src/sub/f", "else");
                }
            })
            .ok();
            if is_swapped {
                s.remove("src");
            }
            s.rename("../aside", "src");
            assert_eq!(s.show(&s.anchor("B"), "src/sub/f").unwrap(), "mine");
        }
    }

    #[test]
    fn git_removes_a_file_that_was_covered_only_for_being_tracked() {
        for take_back in [&["timetravel", "A", "--yes"], &["revert", "B", "--yes"]] {
            let s = Sandbox::with_git();
            s.write("config.local.ts", "1");
            s.commit_all("init");
            s.anchor("A");
            s.git(&["mv", "config.local.ts", "config.ts"]);
            s.anchor("B");
            assert_eq!(s.fp(&["_files", "@"]).ok(), "D\tconfig.local.ts\nA\tconfig.ts\n");
            s.fp(take_back).ok();
            assert_eq!((s.read("config.local.ts"), s.exists("config.ts")), ("1".into(), false));
            s.assert_nothing_to_seal();
            s.travel("B");
            assert!(!s.exists("config.local.ts"));
        }
    }

    #[test]
    fn a_nested_project_whose_rules_cannot_be_read() {
        let s = Sandbox::new();
        s.write("volume/.fp/safe", "secret");
        s.write("volume/secret", "hunter2");
        s.write("f", "1");
        s.chmod("volume/.fp", 0);
        s.fp_as_user(&["anchor"]).ok();
        assert_eq!(s.fp_as_user(&["_files", "@"]).ok(), "A\tf\n");
        assert!(s.fp_as_user(&["status"]).ok().contains("volume (not readable)"));
        s.chmod("volume/.fp", 0o700);
    }

    #[test]
    fn nested_repositories() {
        let s = Sandbox::with_git();
        s.write("clone/f", "1");
        s.git(&["-C", "clone", "init", "-q"]);
        s.write("plain/f", "1");
        let (a, at_a) = (s.anchor("A"), s.picture());
        s.git(&["-C", "plain", "init", "-q"]);
        s.assert_nothing_to_seal();
        s.write("clone/f", "2");
        s.write("plain/f", "2");
        s.write("later/f", "2");
        s.git(&["-C", "later", "init", "-q"]);
        let gits = || {
            ["clone", "plain", "later"].map(|folder| picture_of(&s.path(folder).join(".git"), &[]))
        };
        let (b, at_b, gits_before) = (s.anchor("B"), s.picture(), gits());
        s.travel(&a);
        let mut found = s.picture();
        found.remove("later").expect("it still shelters its .git");
        assert_eq!(found, at_a);
        s.assert_nothing_to_seal();
        s.travel(&b);
        assert_eq!((s.picture(), gits()), (at_b, gits_before));
    }

    #[test]
    fn a_force_added_file() {
        let s = Sandbox::with_git();
        s.write("gen/f", "1");
        let a = s.turn("A", ".gitignore", "gen/\n");
        s.git(&["add", "-f", "gen/f"]);
        let b = s.anchor("B");
        s.turn("C", "gen/f", "2");
        s.travel(&b);
        assert_eq!(s.read("gen/f"), "1");
        s.travel(&a);
        s.assert_nothing_to_seal();
    }

    #[test]
    fn git_removes_the_last_tracked_file_of_an_ignored_folder() {
        let s = Sandbox::with_git();
        [".vscode/settings", ".vscode/mine"].into_iter().for_each(|path| s.write(path, "1"));
        s.write(".gitignore", ".vscode/\n");
        s.git(&["add", "-f", ".vscode/settings"]);
        let a = s.anchor("A");
        s.git(&["rm", "-qf", ".vscode/settings"]);
        let b = s.anchor("B");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "D\t.vscode/settings\n");
        for (id, exists) in [(&a, true), (&b, false)] {
            s.travel(id);
            s.assert_nothing_to_seal();
            assert_eq!((s.exists(".vscode/settings"), s.exists(".vscode/mine")), (exists, true));
        }
        s.fp(&["revert", &b, "--yes"]).ok();
        assert_eq!(s.read(".vscode/settings"), "1");
    }

    #[test]
    fn what_cannot_be_held() {
        let s = Sandbox::new();
        for path in ["volume/pg", "locked", "sub/.gitignore", "sub/f", "f"] {
            s.write(path, "1");
        }
        s.fp_as_user(&["anchor", "-m", "readable"]).ok();
        for path in ["volume", "locked", "sub/.gitignore"] {
            s.chmod(path, 0);
        }
        s.run(s.command_with_path("mkfifo").arg("pipe")).ok();
        s.symlink("loop", "loop");
        s.symlink(OsStr::from_bytes(b"\xff"), "odd-link");
        // Some file systems refuse such a name.
        let has_odd_name = fs::write(s.path(OsStr::from_bytes(b"caf\xe9")), "1").is_ok();
        s.fp_as_user(&["anchor", "-m", "A"]).ok();
        assert_eq!(s.fp_as_user(&["_files", "@"]).ok(), "A\tloop\n");
        if has_odd_name {
            assert_snapshot!(s.fp_as_user(&["status"]).ok().split("Store:").next().unwrap(), @r"
            At muwwoskn A (human, just now)
            On timeline #1
            No unsealed changes.
            fp cannot hold these, and leaves them alone:
              caf\xE9 (its name or link target is not UTF-8)
              locked (not readable)
              odd-link (its name or link target is not UTF-8)
              pipe (not a regular file)
              sub/.gitignore (not readable)
              volume (not readable)
            ");
        }

        let at_a = s.picture();
        s.write("f", "2");
        s.write("sub/f", "2");
        s.fp_as_user(&["timetravel", "A", "--yes"]).ok();
        assert_eq!(s.picture(), at_a);
        let run = s.fp_as_user(&["timetravel", "readable", "--yes"]);
        assert!(
            run.code == 1 && run.stdout.contains("not restored  volume (not readable)"),
            "{run}"
        );
        s.chmod("volume", 0o755);
        assert_eq!(s.read("volume/pg"), "1");
    }

    #[test]
    fn files_that_come_and_go_during_the_scan() {
        let s = Sandbox::new();
        let stop = std::sync::atomic::AtomicBool::new(false);
        let runs = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.load(std::sync::atomic::Ordering::Relaxed) {
                    (0..30).for_each(|file| {
                        s.write(format!("build/{}/{file}", file % 5), file.to_string())
                    });
                    s.remove("build");
                    s.write("build", "now a file");
                    s.remove("build");
                }
            });
            let runs: Vec<_> = (0..30).map(|_| s.fp(&["anchor"])).collect();
            stop.store(true, std::sync::atomic::Ordering::Relaxed);
            runs
        });
        runs.into_iter().for_each(|run| drop(run.ok()));
        s.store_git(&["fsck", "--strict"]);
    }
}

mod a_restore_destroys_something {
    use super::*;

    #[test]
    fn ignored_data_survives_going_back_past_its_rule() {
        for rule in ["data/", "data/*", "db"] {
            let s = Sandbox::with_git();
            let a = s.turn("A", "f", "1");
            let b = s.turn("B", ".gitignore", rule);
            s.write("data/db", "precious");
            for id in [&a, &b, &a] {
                s.travel(id);
                s.assert_nothing_to_seal();
                assert_eq!(s.read("data/db"), "precious");
            }
            s.turn("work goes on", "f", "2");
            assert!(!s.store_contains("precious"), "{rule}");
            assert!(s.fp(&["status"]).ok().contains("Still ignored"));
            s.turn("an ignore file is edited", ".gitignore", "other\n");
            assert!(!s.store_contains("precious"), "{rule}");
            s.turn("a line is about it", ".gitignore", &format!("!{rule}\n"));
            assert_eq!(s.show("@", "data/db").unwrap(), "precious");
        }
    }

    #[test]
    fn only_a_line_about_the_path_ends_the_exception() {
        let s = Sandbox::new();
        let a = s.turn("A", "f", "1");
        s.write("data/db", "precious");
        s.turn("B", ".gitignore", "data/\n");
        s.travel(&a);
        s.git(&["init", "-q"]);
        s.turn("C", "package/.gitignore", "dist\n");
        s.travel(&a);
        assert!(s.read("data/db") == "precious" && !s.store_contains("precious"));
        s.write(".fp/ignore", "other\n");
        s.assert_nothing_to_seal();
        s.write(".fp/ignore", "!data\n");
        assert_eq!(s.show(&s.anchor("D"), "data/db").unwrap(), "precious");
    }

    #[test]
    fn the_way_back_brings_an_ignored_file_that_an_old_anchor_holds_too() {
        for paths in [&[][..], &["--", "config"]] {
            let s = Sandbox::new();
            let ids = [
                s.turn("A", "config", "1"),
                s.turn("B", "config", "2"),
                s.turn("C", ".gitignore", "config\n"),
            ];
            let report = s.fp(&[&["timetravel", "A", "--yes", "--json"], paths].concat()).json();
            assert_eq!(s.read("config"), "1");
            s.fp(&[&["timetravel", report["returnTo"].as_str().unwrap(), "--yes"], paths].concat())
                .ok();
            assert_eq!(s.read("config"), "2");
            s.travel("A");
            let count = s.anchor_ids().len();
            [2, 1, 2, 0].into_iter().for_each(|stop| drop(s.travel(&ids[stop])));
            assert_eq!(s.anchor_ids().len(), count, "looking around adds no anchor");
        }
    }

    #[test]
    fn coming_back_leaves_ignored_paths_as_they_were() {
        let s = Sandbox::new();
        let empty = s.anchor("empty");
        s.write("out/old.js", "1");
        let (a, b) = (s.turn("A", "config", "1"), s.turn("B", "config", "2"));
        s.remove("out");
        let c = s.turn("C", ".gitignore", "config\nout/\n");
        let (home, at_home) = (s.turn("D", "f", "1"), s.picture());
        for stops in [&[&b, &a][..], &[&b, &empty], &[&b, &a, &c], &[&c, &b, &a]] {
            stops.iter().chain([&&home]).for_each(|stop| drop(s.travel(stop)));
            assert_eq!((s.picture(), s.anchor_ids().len()), (at_home.clone(), 5), "{stops:?}");
        }
        s.travel(&empty);
        s.travel(&home);
        [&b, &a, &c].into_iter().for_each(|stop| drop(s.travel(stop)));
        s.write("config", "mine");
        s.travel(&home);
        assert!(s.read("config") == "mine" && !s.store_contains("mine"));
    }

    #[test]
    fn a_file_that_was_in_the_safe_zone_at_the_target_is_not_deleted() {
        for take_back in [&["timetravel", "A", "--yes"], &["revert", "B", "--yes"]] {
            let s = Sandbox::with_git();
            s.turn("A", ".envrc", "mine");
            s.commit_all("everything");
            s.anchor("B");
            s.fp(take_back).ok();
            assert_eq!(s.read(".envrc"), "mine");
        }
    }

    #[test]
    fn an_ignored_file_comes_back_at_the_anchor_under_the_safety_anchor_too() {
        let s = Sandbox::new();
        s.turn("A", "data", "old");
        s.write("data", "mine");
        s.turn("B", ".gitignore", "data\n");
        let before = s.picture();
        s.travel("A");
        assert_eq!(s.read("data"), "old");
        s.travel("B");
        assert_eq!(s.picture(), before);
        s.assert_nothing_to_seal();
    }

    #[test]
    fn a_preview_stores_no_ignored_file() {
        let s = Sandbox::new();
        s.turn("A", "config", "1");
        s.turn("B", ".gitignore", "config\n");
        s.write("config", "hunter2");
        assert_eq!(s.fp(&["timetravel", "A"]).code, 1);
        assert!(!s.store_contains("hunter2"));
    }

    #[test]
    fn ignored_data_survives_the_loss_of_its_rule() {
        let lose_gitignore = |s: &Sandbox| s.remove(".gitignore");
        let lose_marker = |s: &Sandbox| s.remove("data/CACHEDIR.TAG");
        let lose_own_rule = |s: &Sandbox| s.remove(".fp/ignore");
        let cases = [
            (".gitignore", lose_gitignore as fn(&Sandbox)),
            ("data/CACHEDIR.TAG", lose_marker),
            (".fp/ignore", lose_own_rule),
        ];
        for (rule_file, lose) in cases {
            for take_back in [&["timetravel", "A", "--yes"], &["revert", "B", "--yes"]] {
                let s = Sandbox::new();
                s.write("data/db", "precious");
                s.turn("A", rule_file, "data/\n");
                lose(&s);
                s.anchor("B");
                s.fp(take_back).ok();
                assert_eq!(s.read("data/db"), "precious", "{rule_file}");
                s.assert_nothing_to_seal();
            }
        }
    }

    #[test]
    fn an_ignored_file_in_the_targets_way_is_saved_first() {
        for rule_file in [".gitignore", ".git/info/exclude"] {
            let s = Sandbox::with_git();
            let a = s.turn("A", "notes", "old");
            s.remove("notes");
            s.turn("B", rule_file, "notes\n");
            s.write("notes", "new");
            let safety = s.travel(&a)["safetyAnchor"].as_str().unwrap().to_owned();
            assert_eq!(
                (s.read("notes"), s.show(&safety, "notes").unwrap()),
                ("old".into(), "new".into())
            );
            s.travel(&safety);
            assert_eq!(s.read("notes"), "new");
            s.travel(&a);
            assert_eq!(s.anchor_ids().len(), 3, "looking around adds no anchor");
            s.turn("covered again", "notes", "edited");
        }
    }

    #[test]
    fn only_the_held_part_of_an_ignored_folder_is_touched() {
        let s = Sandbox::new();
        let a = s.turn("A", "data/schema", "old");
        s.turn("B", ".gitignore", "data/\n");
        s.write("data/schema", "new");
        s.write("data/db", "precious");
        s.travel(&a);
        assert_eq!((s.read("data/schema"), s.read("data/db")), ("old".into(), "precious".into()));
        s.assert_nothing_to_seal();
        assert!(!s.store_contains("precious"));
    }

    #[test]
    fn files_over_the_limit_stay() {
        let s = Sandbox::new();
        s.write("data", "small");
        let a = s.turn("A", "f", "1");
        grow(&s, "data", 80 << 20);
        grow(&s, "video", (50 << 20) + 1);
        let b = s.turn("B", "f", "2");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "M\tf\n");
        assert_snapshot!(s.fp(&["timetravel", &a, "--yes"]), @"
        Now at plvvwkkv A (claude-code, just now)
          changed  f
          not restored  data (larger than 50 MiB)
          left alone  video (larger than 50 MiB)
        1 file changed.
        To return: fp timetravel muwwoskn
        --- stderr
        Warning: 1 path could not be restored.
        --- exit 1
        ");
        assert_eq!(
            (s.read("f"), s.path("data").metadata().unwrap().len(), s.exists("video")),
            ("1".into(), 80 << 20, true)
        );
        s.assert_nothing_to_seal();
        s.travel(&b);
        s.remove("data");
        assert_eq!(
            s.travel(&b)["warnings"][0],
            "data was too large or not readable at muwwoskn, so this is the last version before that."
        );
        assert_eq!(s.read("data"), "small");
        grow(&s, "video", 50 << 20);
        s.anchor("exactly at the limit");
    }

    #[test]
    fn todays_safe_zone_wins() {
        let s = Sandbox::with_git();
        s.write(".env", "KEY=hunter2");
        s.write("gone", "old");
        s.write("config", "old");
        s.commit_all("oops");
        let a = s.anchor("A");
        s.write(".fp/safe", "config\ngone\n");
        s.write("config", "new secret");
        s.remove("gone");
        s.turn("B", "f", "1");
        s.travel(&a);
        assert_eq!((s.read("config"), s.exists("gone")), ("new secret".into(), false));
        s.assert_nothing_to_seal();
        assert!(!s.store_contains("hunter2") && !s.store_contains("new secret"));
    }

    #[test]
    fn a_nested_safe_file_only_adds() {
        let s = Sandbox::new();
        s.write(".fp/safe", "*.pem\n");
        s.write("vendor/.fp/safe", "!*.pem\n!.env\n*.own\n!public.own\n");
        ["a.pem", ".env", "a.own", "public.own"]
            .iter()
            .for_each(|name| s.write(format!("vendor/{name}"), "1"));
        s.anchor("A");
        assert_eq!(s.fp(&["_files", "@"]).ok(), "A\tvendor/public.own\n");
    }

    #[test]
    fn a_linked_worktree_is_a_project_of_its_own() {
        let s = Sandbox::with_git();
        s.write("f", "1");
        s.commit_all("init");
        let a = s.turn("A", "trees/other/f", "held by A");
        s.remove("trees");
        s.git(&["worktree", "add", "-q", "trees/other"]);
        s.write("trees/other/f", "theirs");
        s.turn("B", "f", "2");
        s.travel(&a);
        assert_eq!(s.read("trees/other/f"), "theirs");
        assert!(!s.store_contains("theirs"));
        s.fp(&["-C", "trees/other", "anchor"]).ok();
        assert_eq!(s.fp(&["-C", "trees/other", "_show", "@", "f"]).ok(), "theirs");
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let s = Sandbox::new();
        s.write("g", "1");
        s.write("hard", "1");
        let (a, at_a) = (s.turn("A", "src/f", "1"), s.picture());
        for name in ["f", "g", "hard"] {
            s.write(s.home.join(name), "outside");
        }
        let outside = picture_of(&s.home, &["flashpoint"]);
        ["src", "g", "hard"].into_iter().for_each(|path| s.remove(path));
        s.symlink(&s.home, "src");
        s.symlink(s.home.join("g"), "g");
        fs::hard_link(s.home.join("hard"), s.path("hard")).unwrap();
        s.fp(&["timetravel", &a, "--yes", "--", "src/f"]).ok();
        s.travel(&a);
        assert_eq!((s.picture(), picture_of(&s.home, &["flashpoint"])), (at_a, outside));
    }

    #[test]
    fn a_folder_with_uncovered_files_is_not_replaced() {
        let s = Sandbox::new();
        let a = s.turn("A", "x", "a file");
        s.remove("x");
        s.write("x/.env", "secret");
        let run = s.fp(&["timetravel", &a, "--yes"]);
        assert!(run.code == 1 && run.stdout.contains("not restored  x "), "{run}");
        assert_eq!(s.read("x/.env"), "secret");
    }

    #[cfg(debug_assertions)]
    #[test]
    fn an_editor_saves_at_the_worst_moment() {
        for point in ["planned", "saved", "intended", "looked"] {
            for (path, at_a) in [("changed", Some("1")), ("deleted", None), ("created", Some("1"))]
            {
                let s = Sandbox::new();
                at_a.into_iter().for_each(|content| s.write(path, content));
                let a = s.anchor("A");
                if path == "created" {
                    s.remove(path)
                } else {
                    s.write(path, "2")
                }
                let run =
                    s.fp_paused_at(point, &["timetravel", &a, "--yes"], |_| s.write(path, "3"));
                assert!(
                    run.code == 1 && run.stdout.contains(&format!("not restored  {path}")),
                    "{point}: {run}"
                );
                assert_eq!(s.read(path), "3", "{point}");
            }
        }
    }

    #[cfg(debug_assertions)]
    #[test]
    fn a_folder_becomes_a_link_at_the_worst_moment() {
        let s = Sandbox::new();
        s.write("src/other", "1");
        let a = s.turn("A", "src/f", "1");
        s.remove("src/f");
        let run = s.fp_paused_at("intended", &["timetravel", &a, "--yes"], |_| {
            s.remove("src");
            s.symlink(&s.home, "src");
        });
        assert_eq!((run.code, picture_of(&s.home, &[".local", "Library"]).len()), (1, 0));
    }

    #[test]
    fn a_damaged_copy_of_the_present_is_stored_again() {
        for object in [":src/f", ":src", "^{tree}", ":.fp/meta", ""] {
            let s = Sandbox::new();
            let a = s.turn("A", "src/f", "old");
            s.mkdir("empty");
            s.turn("B", "src/f", "the only copy");
            let commit = s.store_git(&["log", "--all", "--grep=^B$", "--format=%H"]);
            s.empty_out(s.loose_object(&s.store_git(&["rev-parse", &format!("{commit}{object}")])));
            let back = s.travel(&a)["returnTo"].as_str().unwrap().to_owned();
            assert_eq!(s.read("src/f"), "old");
            s.travel(&back);
            assert_eq!(s.read("src/f"), "the only copy", "{object}");
        }
    }

    #[test]
    fn a_damaged_pack_is_worked_around() {
        for is_sealed_again in [false, true] {
            let s = Sandbox::new();
            let a = s.turn("A", "f", "old");
            let noise: String = (0..40_000_u64)
                .map(|n| format!("{:x}", n.wrapping_mul(0x9e3779b97f4a7c15) >> 40))
                .collect();
            let b = s.turn("B", "f", &noise);
            s.fp_with_git(&["gc"]).ok();
            let packs = picture_of(&s.path(".jj/repo/store/.git/objects/pack"), &[]);
            let pack = s
                .path(".jj/repo/store/.git/objects/pack")
                .join(packs.keys().find(|name| name.ends_with(".pack")).unwrap());
            let mut bytes = fs::read(&pack).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle..middle + 8].fill(0);
            s.remove(&pack);
            s.write(&pack, bytes);
            if is_sealed_again {
                s.write("copy", &noise);
                let c = s.anchor("C");
                assert_eq!(s.show(&c, "copy").unwrap(), noise);
            }
            s.travel(&a);
            s.travel(&b);
            assert_eq!(s.read("f"), noise);
        }
    }

    #[test]
    fn a_damaged_copy_of_the_target_is_named_and_the_rest_restored() {
        let s = Sandbox::new().without_spare();
        s.write("f", "lost");
        let a = s.turn("A", "g", "1");
        s.empty_out(s.loose_object(&s.git(&["hash-object", "f"])));
        s.write("f", "present");
        s.turn("B", "g", "2");
        let run = s.fp(&["timetravel", &a, "--yes"]);
        assert!(
            run.code == 1 && run.stdout.contains("not restored  f (the store's copy is damaged)"),
            "{run}"
        );
        assert_eq!((s.read("f"), s.read("g")), ("present".into(), "1".into()));
        let check = s.fp(&["check", "--verify"]);
        assert!(check.code == 1 && check.stdout.contains(&a), "{check}");
    }

    #[test]
    fn without_a_safety_anchor_nothing_changes() {
        for shut in ["store/.git/objects", "op_store/operations", "store/.git/fp"] {
            let s = Sandbox::new();
            s.write("f", "1");
            s.fp_as_user(&["anchor", "-m", "A"]).ok();
            s.write("f", "unsealed");
            s.chmod(format!(".jj/repo/{shut}"), 0o500);
            let run = s.fp_as_user(&["timetravel", "A", "--yes"]);
            assert_eq!((run.code, s.read("f")), (1, "unsealed".into()), "{shut}");
            s.chmod(format!(".jj/repo/{shut}"), 0o700);
        }
    }
}

mod a_restore_is_not_exact {
    use super::*;

    #[test]
    fn modes_and_empty_folders_under_any_umask() {
        let s = Sandbox::new();
        for (path, mode) in [
            ("private/key", 0o600),
            ("tool", 0o750),
            ("set-id", 0o4755),
            ("read-only", 0o444),
            ("plain", 0o644),
        ] {
            s.write(path, path);
            s.chmod(path, mode);
        }
        s.mkdir("empty/deeper");
        s.chmod("private", 0o700);
        s.chmod("empty", 0o2775);
        let (a, at_a) = (s.anchor("A"), s.picture());
        s.chmod("private/key", 0o644);
        s.anchor("only a mode");
        s.remove("empty/deeper");
        s.anchor("only a folder");
        for umask in ["000", "077"] {
            fs::read_dir(&s.project)
                .unwrap()
                .flatten()
                .filter(|entry| entry.file_name() != ".jj")
                .for_each(|entry| s.remove(entry.path()));
            s.run(s.command("/bin/sh").args([
                "-c",
                &format!("umask {umask}; exec \"$0\" timetravel {a} --yes"),
                FP,
            ]))
            .ok();
            assert_eq!(s.picture(), at_a);
        }
    }

    #[cfg(debug_assertions)]
    #[test]
    fn a_private_file_is_never_readable_by_others() {
        let s = Sandbox::new();
        s.write("private/key", "secret");
        s.chmod("private", 0o700);
        let a = s.anchor("A");
        s.remove("private");
        let mode = |path: &str| {
            std::os::unix::fs::MetadataExt::mode(&s.path(path).metadata().unwrap()) & 0o777
        };
        s.fp_paused_at("mode", &["timetravel", &a, "--yes"], |_| {
            assert_eq!((mode("private"), mode(".jj")), (0o700, 0o700))
        })
        .ok();
    }

    #[test]
    fn bytes_and_letter_case() {
        let s = Sandbox::with_git();
        s.git(&["config", "core.autocrlf", "true"]);
        s.git(&["config", "filter.lfs.clean", "false"]);
        s.write(".gitattributes", "* text=auto eol=lf\n*.bin filter=lfs\n");
        s.write("mixed", "\u{feff}a\r\nb\nc\r");
        s.write("model.bin", b"\0real bytes");
        let (a, at_a) = (s.turn("A", "dir/readme", "1"), s.picture());
        s.rename("dir/readme", "dir/README");
        s.rename("dir", "DIR");
        s.write("mixed", "a\nb\nc\n");
        s.remove("model.bin");
        let (b, at_b) = (s.anchor("B"), s.picture());
        s.travel(&a);
        assert_eq!(s.picture(), at_a);
        s.travel(&b);
        assert_eq!(s.picture(), at_b);
    }

    #[test]
    fn read_only_folders() {
        let s = Sandbox::new();
        s.write("shut/f", "1");
        s.chmod("shut", 0o555);
        s.fp_as_user(&["anchor", "-m", "A"]).ok();
        let at_a = s.picture();
        s.chmod("shut", 0o755);
        s.write("shut/f", "2");
        s.write("shut/inner/g", "2");
        s.chmod("shut/inner", 0o500);
        s.chmod("shut", 0o555);
        s.fp_as_user(&["timetravel", "A", "--yes"]).ok();
        assert_eq!(s.picture(), at_a);
        s.chmod("shut", 0o755);
    }

    #[test]
    fn a_restore_by_root_leaves_files_with_their_owner() {
        let s = Sandbox::new();
        s.write("g", "1");
        s.write("dir/f", "1");
        s.fp_as_user(&["anchor", "-m", "A"]).ok();
        s.remove("dir");
        s.write("g", "2");
        s.travel("A");
        let owner =
            |path: &str| std::os::unix::fs::MetadataExt::uid(&s.path(path).metadata().unwrap());
        assert_eq!(["g", "dir", "dir/f"].map(owner), [owner("."); 3]);
        s.fp_with_git(&["gc"]).ok();
        let store = picture_of(&s.path(".jj"), &[]).into_keys();
        assert!(store.into_iter().all(|path| owner(&format!(".jj/{path}")) == owner(".")));
    }

    #[test]
    fn the_longest_names_and_deep_folders() {
        let s = Sandbox::new();
        s.write("n".repeat(255), "1");
        let (a, at_a) = (s.turn("A", &format!("{}f", "d/".repeat(400)), "1"), s.picture());
        s.remove("d");
        s.remove("n".repeat(255));
        s.travel(&a);
        assert_eq!(s.picture(), at_a);
    }
}

mod the_store_or_the_repository_is_harmed {
    use super::*;

    #[test]
    fn git_add_stash_and_clean() {
        let s = Sandbox::with_git();
        s.write("f", "1");
        s.commit_all("init");
        s.write(".fp/safe", "secret\n");
        let a = s.turn("A", "untracked", "1");
        s.git(&["add", "-A"]);
        assert_eq!(s.git(&["diff", "--cached", "--name-only"]), "untracked");
        s.git(&["reset", "-q"]);
        s.git(&["stash", "-a"]);
        s.anchor("stashed");
        s.git(&["stash", "pop"]);
        s.git(&["clean", "-fdxq"]);
        assert!(!s.exists(".fp/safe"));
        assert!(s.fp(&["status"]).ok().contains("until you write a new one:\n  secret\n"));
        s.write("secret", "hunter2");
        s.travel(&a);
        assert_eq!((s.read("untracked"), s.read("secret")), ("1".into(), "hunter2".into()));
        assert!(!s.store_contains("hunter2"));

        s.remove(".git");
        s.git(&["init", "-q"]);
        s.git(&["add", "-A"]);
        assert_eq!(s.git(&["ls-files"]), "f\nsecret\nuntracked");
    }

    #[test]
    fn git_clean_takes_a_safe_file_from_elsewhere() {
        let s = Sandbox::with_git();
        s.write("sub/f", "1");
        s.commit_all("init");
        s.git(&["worktree", "add", "-q", "../linked"]);
        s.write(".fp/safe", "first\n");
        s.write("../linked/sub/.fp/safe", "second\n");
        let fp = |args: &[&str]| s.fp(&[&["-C", "../linked"], args].concat()).ok();
        fp(&["anchor"]);
        s.git(&["clean", "-fdxq"]);
        s.git(&["-C", "../linked", "clean", "-fdxq"]);
        ["first", "sub/second", "plain"]
            .iter()
            .for_each(|path| s.write(format!("../linked/{path}"), "1"));
        fp(&["anchor"]);
        assert_eq!(fp(&["_files", "@"]), "A\tplain\n");
        assert!(fp(&["status"]).contains("  first (in the main work tree)\n  second (in sub)\n"));
    }

    #[test]
    fn the_repository_lies_in_the_project_under_another_name() {
        for is_linked in [false, true] {
            let s = Sandbox::new();
            s.git(&["init", "-q", "--separate-git-dir=.bare"]);
            if is_linked {
                s.remove(".git");
                s.symlink(".bare", ".git");
            }
            s.write(".gitignore", "");
            let a = s.anchor("A");
            s.git(&["add", ".gitignore"]);
            s.git(&["commit", "-qm", "later"]);
            s.assert_nothing_to_seal();
            let before = picture_of(&s.path(".bare"), &[]);
            s.travel(&a);
            assert_eq!(picture_of(&s.path(".bare"), &[]), before);
        }
    }

    #[test]
    fn every_dot_git_is_deleted() {
        let s = Sandbox::with_git();
        let a = s.turn("A", "f", "1");
        if s.path(".jj").metadata().unwrap().created().is_err() {
            return eprintln!("skipped: this file system keeps no birth times");
        }
        [".git", ".jj/repo/.git", ".jj/repo/store/.git", ".jj/working_copy/.git"]
            .into_iter()
            .for_each(|path| s.remove(path));
        s.turn("B", "f", "2");
        s.travel(&a);
        assert!(s.read("f") == "1" && s.exists(".jj/repo/.git") && !s.exists(".fp"));
    }

    #[test]
    fn git_variables_that_point_at_the_repository() {
        let s = Sandbox::with_git();
        s.write("f", "1");
        s.commit_all("init");
        s.write(".git/info/exclude", ".jj/\n.fp/\n");
        let before = picture_of(&s.path(".git"), &[]);
        let variables = [
            ("GIT_DIR", ".git"),
            ("GIT_COMMON_DIR", ".git"),
            ("GIT_INDEX_FILE", ".git/index"),
            ("GIT_WORK_TREE", ""),
            ("GIT_OBJECT_DIRECTORY", ".git/objects"),
        ];
        for (round, args) in [
            &["anchor"][..],
            &["anchor"],
            &["timetravel", "@-", "--yes"],
            &["gc"],
            &["forget", "--off-path", "--yes"],
        ]
        .into_iter()
        .enumerate()
        {
            s.write("f", round.to_string());
            s.run(
                s.command_with_path(FP)
                    .args(args)
                    .envs(variables.map(|(name, path)| (name, s.path(path)))),
            )
            .ok();
        }
        assert_eq!(picture_of(&s.path(".git"), &[]), before);
        s.remove(".git");
        s.travel("@");
        assert_eq!(s.read("f"), "0");
    }

    #[test]
    fn someone_elses_jj_repository() {
        let s = Sandbox::with_git();
        match std::env::var_os("FP_TEST_JJ") {
            Some(jj) => {
                drop(s.run(s.command_with_path(jj).args(["git", "init", "--colocate"])).ok())
            }
            None => s.write(".jj/repo/store/type", "git"),
        }
        let theirs = picture_of(&s.path(".jj"), &[]);
        let a = s.turn("A", "f", "1");
        s.turn("B", "f", "2");
        s.fp_with_git(&["gc"]).ok();
        s.travel(&a);
        assert_eq!((s.read("f"), picture_of(&s.path(".jj"), &[])), ("1".into(), theirs));
        s.git(&["clean", "-fdxq"]);
        s.travel("latest");
        assert!(s.read("f") == "2" && s.exists(".fp/.jj/repo"));
    }

    #[test]
    fn a_clone_that_ships_a_store_or_a_link_to_one() {
        let other = Sandbox::new();
        other.turn("theirs", "f", "theirs");
        let untouched = picture_of(&other.project, &[]);
        for (linked, target) in
            [(".jj", ".jj"), (".jj/repo", ".jj/repo"), (".fp", ""), (".fp/.jj", ".jj")]
        {
            let s = Sandbox::new();
            s.mkdir(linked.split_once('/').map_or("", |(folder, _)| folder));
            s.symlink(other.path(target), linked);
            assert!(s.anchor_ids().is_empty());
            s.turn("mine", "f", "mine");
            assert_eq!(s.anchor_ids().len(), 1);
        }
        let s = Sandbox::new();
        s.write(".jj/repo/store/git_target", other.path(".jj/repo/store/.git").to_str().unwrap());
        s.write(".jj/repo/fp/format", "1");
        s.symlink(&other.project, ".fp");
        assert_snapshot!(s.fp(&["anchor"]), @"
        --- stderr
        Error: There is no place for a store in $SANDBOX/project: `.jj` and `.fp` hold something that fp did not make.
        Hint: Move `.fp` out of the way, then run `fp anchor`.
        --- exit 1
        ");
        assert_eq!(picture_of(&other.project, &[]), untouched);
    }

    #[test]
    fn the_home_folder_and_above() {
        let s = Sandbox::new();
        s.git(&["-C", "../home", "init", "-q"]);
        s.write("../home/notes/f", "1");
        let before = picture_of(&s.top, &[]);
        assert_snapshot!(s.fp(&["-C", "../home", "anchor"]), @"
        --- stderr
        Error: No project here: $SANDBOX/home is your home folder or above it.
        Hint: Change into a project's folder, or name one with `-C DIR`.
        --- exit 1
        ");
        assert_eq!((s.fp(&["-C", "..", "anchor"]).code, s.fp(&["-C", "/", "anchor"]).code), (1, 1));
        assert_eq!(picture_of(&s.top, &[]), before);
        s.fp(&["-C", "../home/notes", "anchor"]).ok();
        assert!(s.exists("../home/notes/.jj") && !s.exists("../home/.jj"));
    }

    #[test]
    fn any_file_beside_the_objects_cut_to_zero_bytes() {
        let build = || {
            let s = Sandbox::new();
            let ids = ["1", "2", "3"].map(|content| s.turn(content, "f", content));
            s.travel(&ids[1]);
            (s, ids)
        };
        let parts = [
            "working_copy",
            "repo/op_store/operations",
            "repo/op_store/views",
            "repo/op_heads",
            "repo/index",
            "repo/fp",
            "repo/store/.git/fp",
            "repo/store/extra",
            "repo/store/.git/refs",
            "repo/store/.git/HEAD",
            "repo/store/git_target",
            "repo/.git",
            "",
        ];
        for part in parts {
            let (s, ids) = build();
            let is_hit = |path: &String| path.starts_with(part) && !path.contains("git/objects");
            for path in picture_of(&s.path(".jj"), &[])
                .into_keys()
                .filter(is_hit)
                .map(|path| s.path(".jj").join(path))
                .filter(|path| path.is_file())
            {
                s.empty_out(path);
            }
            assert_eq!(s.anchor_ids().len(), 3, "{part}");
            let newest = s.turn("4", "f", "4");
            assert!(part.is_empty() || s.fp(&["_parent", &newest]).ok().trim() == ids[1], "{part}");
            s.fp_with_git(&["gc"]).ok();
            for (id, content) in ids.iter().zip(["1", "2", "3"]) {
                s.travel(id);
                assert_eq!(s.read("f"), content, "{part}");
            }
        }
    }
}
