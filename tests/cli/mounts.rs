//! Mounts inside the project, and power cuts. These need root, so they run only with `--ignored`.
#![cfg(target_os = "linux")]

use crate::harness::{FP, Sandbox};

/// Runs a script that must succeed, in a mount namespace of its own, and returns its output.
#[track_caller]
fn in_own_mounts(script: &str) -> String {
    let s = Sandbox::new();
    let prelude = r#"trap 'echo "failed: $BASH_COMMAND" >&2' ERR
        unset FP_TEST_SEED
        fp() { "$0" "$@"; }
        # Goes on in a copy of what has reached the disk.
        cut_power() { cd "$top"; cp image "cut$1"; mkdir "after$1"; mount -o loop "cut$1" "after$1"; cd "after$1/p"; }
        on_a_disk() { top=$PWD; truncate -s 64M image; mkfs.ext4 -q image; mkdir m; mount -o loop,commit=300 image m; mkdir m/p; cd m/p; }
    "#;
    let mut unshare = s.command_with_path("unshare");
    s.run(unshare.args(["--mount", "bash", "-Eec", &format!("{prelude}{script}"), FP])).ok()
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_after_a_restore_takes_nothing_back() {
    for files in [2, 300] {
        for restore in ["timetravel A --yes", "timetravel A --yes -- .", "revert B --yes"] {
            in_own_mounts(&format!(
                r#"on_a_disk
                mkdir -p gone/deep kept; ln -s kept link; echo 1 > gone/deep/f; chmod 700 gone
                for n in $(seq {files}); do seq $n 2000 > kept/$n; done
                fp anchor -m A; cp -a . "$top/wanted"
                rm -r gone link; echo 2 > added
                for n in $(seq {files}); do seq $n 3000 > kept/$n; done
                fp anchor -m B; sync -f .
                fp {restore}
                cut_power 1
                diff -r --no-dereference -x .jj . "$top/wanted"; test "$(stat -c %a gone)" = 700
                fp anchor; diff -r --no-dereference -x .jj . "$top/wanted"
                fp timetravel B --yes; seq 3000 | cmp - kept/1"#
            ));
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_after_an_anchor_or_upkeep_loses_no_anchor() {
    in_own_mounts(
        r#"on_a_disk
        for n in $(seq 200); do seq $n > $n; done
        fp anchor -m A; echo 2 > 1; fp anchor -m B
        cut_power 1; fp _show A 200 | cmp - <(seq 200); test "$(fp _show B 1)" = 2; fp blame 1
        cd "$top/m/p"; echo 3 > 1; fp anchor -m C; fp forget B --yes
        cut_power 2; fp _show A 200 | cmp - <(seq 200); test "$(fp _show C 1)" = 3
        test "$(fp log | grep -c human)" = 2"#,
    );
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_takes_at_most_the_steps_of_the_turn_under_way() {
    in_own_mounts(
        r#"on_a_disk
        hook() { echo '{"session_id": "s", "prompt": "work"}' | fp hook --speedster codex --phase $1; }
        mkdir d; echo 0 > d/f; hook pre
        echo 1 > d/f; hook step; echo passing > g; hook step; rm g; hook step; hook post
        cut_power 1; fp check --verify --json > "$top/said" || true; grep -q '"damage":\[\]' "$top/said"
        test "$(fp _show @ d/f)" = 1; test "$(fp log --steps --json | grep -o '"phase":"step"' | wc -l)" = 3
        cd "$top/m/p"; hook pre; echo 2 > d/f; hook step; echo 3 > d/f; hook step
        sync .jj/repo/store/.git/fp/steps .jj/repo/store/.git/fp d/f
        cut_power 2; fp anchor -m after; test "$(fp _show @ d/f)" = 3
        fp check --verify --json > "$top/said" || true; grep -q '"damage":\[\]' "$top/said""#,
    );
}

#[test]
#[ignore = "needs root"]
fn no_watcher_is_relied_on_across_a_mount_or_from_a_sandbox() {
    in_own_mounts(
        r#"export FP_TEST_WATCH_FROM=0; mkdir data; echo 1 > f
        hook="echo '{\"session_id\": \"s\"}' | $0 hook --speedster codex --phase"
        has_walked() { rm -f .jj/repo/store/.git/fp/survey; $1 sh -c "$hook step"; test -e .jj/repo/store/.git/fp/survey; }
        settle() { for n in $(seq 200); do has_walked || return 0; sleep 0.05; done; false; }
        sh -c "$hook pre"; settle
        has_walked 'unshare --mount'; settle
        mount -t tmpfs none data; has_walked; has_walked; has_walked
        umount data; settle"#,
    );
}

#[test]
#[ignore = "needs root"]
fn a_watcher_takes_only_a_share_of_the_watches() {
    let said = in_own_mounts(
        r#"export FP_TEST_WATCH_FROM=0; echo 40 > ../limit; mount --bind ../limit /proc/sys/fs/inotify/max_user_watches
        hook() { echo '{"session_id": "s"}' | fp hook --speedster codex --phase $1; }
        for project in large:12 first:5 second:5; do
            mkdir "$project"; cd "$project"; mkdir $(seq "${project#*:}"); echo 1 > f
            hook pre; hook step; sleep 1; fp status | grep -c Watcher || true; cd ..
        done"#,
    );
    assert_eq!(said, "0\n1\n0\n");
}

#[test]
#[ignore = "needs root"]
fn a_mount_that_the_anchor_did_not_have_is_left_alone_and_named() {
    for mount in ["mount --bind ../other 'my data'", "mount -t tmpfs none 'my data'"] {
        for restore in ["timetravel A --yes", "timetravel A --yes -- .", "revert B --yes"] {
            let said = in_own_mounts(&format!(
                r#"mkdir 'my data' ../other; echo 1 > f; fp anchor -m A
                {mount}; mkdir 'my data/deep'; echo precious > 'my data/deep/x'; echo 2 > f; fp anchor -m B
                fp {restore}; test "$(cat f 'my data/deep/x')" = $'1\nprecious'"#
            ));
            assert!(said.contains("left alone  my data (mounted since that anchor)"), "{said}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn another_file_system_in_the_same_place_is_written_to_only_by_name() {
    let said = in_own_mounts(
        r#"mkdir data ../one ../two; echo one > ../one/f; echo two > ../two/f; echo two > ../two/g
        mount --bind ../one data; fp anchor -m A; umount data; mount --bind ../two data
        fp timetravel A --yes && exit 1; test "$(cat data/f data/g)" = $'two\ntwo'
        fp timetravel A --yes -- data/f; test "$(cat data/f data/g)" = $'one\ntwo'"#,
    );
    assert!(said.contains("not restored  data (mounted since that anchor)"), "{said}");
}

#[test]
#[ignore = "needs root"]
fn a_mount_that_the_anchor_had_is_restored_like_any_folder() {
    in_own_mounts(
        r#"mkdir mount; mount -t tmpfs none mount
        echo 1 > mount/changed; echo 1 > mount/deleted; chmod 600 mount/deleted; fp anchor -m A
        echo 2 > mount/changed; echo 2 > mount/added; rm mount/deleted; fp anchor -m B
        check() { (cd mount; test "$(ls -A; cat changed deleted; stat -c %a deleted)" = $'changed\ndeleted\n1\n1\n600'); }
        fp timetravel A --yes; check
        fp timetravel B --yes; fp revert B --yes; check"#,
    );
}

#[test]
#[ignore = "needs root"]
fn modes_and_links_that_a_file_system_cannot_show_have_not_changed() {
    in_own_mounts(
        r#"top=$PWD; mkdir p m; cd p; echo 1 > f; chmod 640 f; ln -s f link; fp anchor -m A; rm link
        truncate -s 64M ../image; mkfs.exfat ../image; device=$(losetup -f --show ../image)
        trap 'cd /; umount "$top/m"; losetup -d $device' EXIT; mount.exfat-fuse $device ../m
        cp -r . ../m/p; cd ../m/p
        unchanged() { fp diff > "$top/diff"; test ! -s "$top/diff"; }
        unchanged; echo 2 > f; fp anchor -m B; unchanged
        cp -r . "$top/back"; cd "$top/back"; echo 3 > f; fp timetravel B --yes
        test "$(stat -c %a f) $(readlink link) $(cat f)" = '640 f 2'"#,
    );
}

#[test]
#[ignore = "needs root"]
fn an_unplugged_drive_is_no_vanished_project() {
    for drive in ["mount -o loop image m", "mount --bind shelf m"] {
        let said = in_own_mounts(&format!(
            r#"top=$PWD; truncate -s 64M image; mkfs.ext4 -q image; mkdir m shelf other; {drive}
            mkdir m/p; echo 1 > m/p/f; fp -C m/p anchor -m A; echo > other/f; fp -C other anchor
            later() {{ export FP_TEST_NOW=$((FP_TEST_NOW + 40 * 86400000)); fp -C other gc; }}
            umount m; later; later; fp recover; fp recover m/p --yes && exit 1
            {drive}; later; rm -r m/p; fp recover m/p --yes; test "$(cat m/p/f)" = 1"#
        ));
        assert!(said.contains("m/p (out of reach"), "{said}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_full_home_stops_no_anchor_and_keeps_its_last_room() {
    let said = in_own_mounts(
        r#"mount -t tmpfs -o size=8M none ~; echo 1 > f; fp anchor -m A
        head -c 7900000 /dev/urandom > large; fp anchor -m B; fp gc --auto; fp status
        test "$(df --output=avail ~ | tail -1)" -gt 4000
        cat /dev/zero > ~/filler || true; echo KEY=1 > .env
        fp run -- sh -c 'echo 2 > f'; test "$(fp _show @ f)" = 2; fp status
        rm ~/filler; fp forget --path large --yes; fp status"#,
    );
    let states: Vec<_> = said.lines().filter(|line| line.contains("up to date")).collect();
    assert!(
        states[0].ends_with("nearly full") && states[1].starts_with("There is no spare"),
        "{said}"
    );
    assert!(states[2].starts_with("Spare: up to date"), "{said}");
}

#[test]
#[ignore = "needs root"]
fn a_full_home_keeps_neither_the_store_nor_the_project_from_coming_back() {
    in_own_mounts(
        r#"mount -t tmpfs -o size=1M none ~; echo 1 > f; echo KEY=1 > .env; fp anchor -m A
        fp run -- sh -c 'cat /dev/zero > ~/filler; rm -r .jj .env; echo 2 > f'
        fp timetravel @- --yes; fp recover .env --yes; test "$(cat f .env)" = $'1\nKEY=1'
        cd ..; rm -r project; fp recover project --yes; test "$(cat project/{f,.env})" = $'1\nKEY=1'"#,
    );
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_takes_no_rescue_copy() {
    in_own_mounts(
        r#"on_a_disk; mkdir ../home; export HOME=$top/m/home; echo > f; seq 999 > .env
        fp run -- rm .env; cut_power 1; umount "$top/m"; mount --bind "$top/after1" "$top/m"; cd "$top/m/p"
        fp anchor; fp recover .env --yes; seq 999 | cmp - .env"#,
    );
}

#[test]
#[ignore = "needs root"]
fn what_root_adds_to_a_users_spare_is_that_users() {
    in_own_mounts(
        r#"echo 1 > f; echo KEY=1 > .env; chown -R 65534 . ~
        fp run -- sh -c 'echo 2 > f'; fp gc; echo 3 > f; fp anchor
        test -z "$(find ~ .jj ! -user 65534)""#,
    );
}
