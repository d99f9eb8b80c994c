//! Killing fp, or deleting the project under it, at every stage of the spare and of `fp recover`.
#![cfg(all(unix, debug_assertions))]

use serde_json::json;

use crate::harness::{FP, Sandbox};
use crate::picture::{Picture, holds, picture_of};
use crate::turns::claude;

/// A packed anchor, a loose one, a secret and a database.
fn scene() -> Sandbox {
    let s = Sandbox::new();
    for path in ["keys/.env", "dev.db", "dev.db-wal"] {
        s.write(path, format!("hunter2 in {path}"));
    }
    s.turn("A", "dir/f", "1");
    s.fp_with_git(&["gc"]).ok();
    claude(&s).play(|| s.write("dir/f", "2"));
    s
}

/// Runs `check` after a kill at each fail point in turn.
fn kill_everywhere<T>(set_up: impl Fn(&Sandbox) -> T, args: &[&str], check: impl Fn(&Sandbox, T)) {
    for point in 1.. {
        let s = scene();
        let (prepared, mut fp) = (set_up(&s), s.command_with_path(FP));
        fp.current_dir(&s.top).args(args).env("FP_TEST_KILL_AT", point.to_string());
        let payload = json!({ "session_id": "c1", "cwd": s.project });
        let run = s.run_with_stdin(fp, payload.to_string());
        println!("after a kill at {point}");
        check(&s, prepared);
        if run.code != -1 {
            run.ok();
            return assert!(point > 3, "{point}");
        }
    }
}

#[track_caller]
fn assert_whole(s: &Sandbox, picture: &Picture) {
    assert_eq!(&s.picture(), picture);
    assert!(s.show("A", "dir/f").unwrap() == "1" && !s.store_contains("hunter2"));
    s.assert_sound();
}

const POST: [&str; 5] = ["hook", "--speedster", "claude-code", "--phase", "post"];

fn open_turn(s: &Sandbox) -> [Picture; 2] {
    let before = s.picture();
    claude(s).said("pre");
    s.write("dir/f", "3");
    s.write("keys/.env", "hunter2, and longer");
    [before, s.picture()]
}

#[test]
fn a_hook_leaves_a_spare_that_is_whole() {
    kill_everywhere(open_turn, &POST, |s, pictures| {
        s.lose_and_recover();
        let found = s.picture();
        assert!(
            found.iter().all(|(path, it)| pictures.iter().any(|known| known.get(path) == Some(it)))
        );
        assert_eq!(found.len(), pictures[0].len());
        assert_whole(s, &found);
    });
}

#[test]
fn and_the_next_one_catches_it_up() {
    kill_everywhere(open_turn, &POST, |s, [_, after]| {
        claude(s).said("post");
        s.lose_and_recover();
        assert_whole(s, &after);
    });
}

#[test]
fn putting_the_store_back() {
    let delete_store = |s: &Sandbox| {
        let [_, after] = open_turn(s);
        s.remove(".jj");
        after
    };
    kill_everywhere(delete_store, &POST, |s, after| {
        claude(s).said("post");
        assert_whole(s, &after);
        assert_eq!((s.anchor_ids().len(), s.spares().len()), (3, 1));
    });
}

#[test]
fn recovering_a_project() {
    let delete = |s: &Sandbox| (s.picture(), s.remove(&s.project)).0;
    kill_everywhere(delete, &["recover", "project", "--yes"], |s, before| {
        if !s.vanished().is_empty() {
            s.fp_outside(&["recover", "project", "--yes"]).ok();
        }
        assert_whole(s, &before);
        assert_eq!((s.anchor_ids().len(), s.vanished().len()), (2, 0));
    });
}

#[test]
fn a_prompt_finishes_the_recovery_of_a_project_before_it_seals() {
    let delete = |s: &Sandbox| (s.picture(), s.remove(&s.project)).0;
    kill_everywhere(delete, &["recover", "project", "--yes"], |s, before| {
        let said = claude(s).play(|| ());
        if !s.vanished().is_empty() {
            assert!(s.picture().is_empty() && said.contains("fp recover"), "{said}");
            s.fp_outside(&["recover", "project", "--yes"]).ok();
        }
        assert_whole(s, &before);
        assert_eq!(s.anchor_ids().len(), 2);
    });
}

#[test]
fn recovering_files() {
    let destroy = |s: &Sandbox| {
        let before = s.picture();
        claude(s).play(|| {
            drop(s.sh("rm -r keys dev.db-wal; echo new > dev.db; echo j > dev.db-journal"))
        });
        s.write("dev.db", "hunter2, saved since");
        (before, s.picture())
    };
    kill_everywhere(
        destroy,
        &["recover", "project/keys", "project/dev.db", "--yes"],
        |s, (before, destroyed)| {
            s.fp(&["anchor"]).ok();
            if s.picture() == destroyed {
                s.fp(&["recover", "keys", "dev.db", "--yes"]).ok();
            }
            assert_whole(s, &before);
            assert!(s.home_contains("saved since"));
        },
    );
}

#[test]
fn upkeep_and_forget() {
    for args in
        [&["-C", "project", "gc"][..], &["-C", "project", "forget", "--path", "token", "--yes"]]
    {
        let with_token = |s: &Sandbox| {
            s.turn("secret", "token", "hunter3");
            s.remove("token");
            s.anchor("after");
            s.picture()
        };
        kill_everywhere(with_token, args, |s, before| {
            s.lose_and_recover();
            assert_whole(s, &before);
        });
    }
}

#[test]
fn forgetting_everything() {
    kill_everywhere(
        |_| (),
        &["-C", "project", "forget", "--all", "--yes"],
        |s, ()| {
            s.exists(".jj").then(|| s.fp(&["forget", "--all", "--yes"]).ok());
            assert!(!s.exists(".jj") && !s.exists(".fp") && s.spares().is_empty());
            assert!(!holds(&picture_of(&s.home, &[]), "hunter2"));
        },
    );
}

#[test]
fn a_project_that_is_deleted_under_upkeep_or_a_seal_takes_nothing_of_its_spare_along() {
    let (gc, anchor) = (&["gc"][..], &["anchor"][..]);
    for (args, point) in [(gc, "packed"), (gc, "pruned"), (anchor, "published"), (anchor, "link")] {
        for doomed in [".", ".jj/repo/store/.git/objects"] {
            let s = scene();
            s.write("dir/f", "3");
            // A seal that leaves the spare behind starts upkeep, which would race with the test.
            let upkeep = std::fs::File::open(s.path(".jj/repo/fp/upkeep.lock")).unwrap();
            (args == anchor).then(|| upkeep.lock().unwrap());
            let _ =
                s.fp_paused_at(point, args, |_| s.remove(s.path(doomed).canonicalize().unwrap()));
            std::fs::create_dir_all(&s.project).unwrap();
            s.lose_and_recover();
            assert_eq!(s.show("work", "dir/f").unwrap(), "2", "{point} {doomed}");
            assert_whole(&s, &s.picture());
        }
    }
}

#[test]
fn upkeep_starts_no_store_in_the_place_of_one_that_a_turn_deletes() {
    let s = scene();
    claude(&s).said("pre");
    assert_eq!(s.fp_paused_at("packed", &["gc"], |_| s.remove(".jj")).code, 1);
    assert!(claude(&s).said("post").contains("has been put back"));
    assert_whole(&s, &s.picture());
}
