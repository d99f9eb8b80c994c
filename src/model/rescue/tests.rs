use super::*;
use crate::model::files::{Hash, Kind, Node, PathFilter, Uncovered};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
const MIB: u64 = 1 << 20;

/// Each look gives one file a size, or deletes it; by a turn unless it is the person's.
fn index_after(looks: &[(&str, Option<u64>, bool)]) -> Index {
    let mut index = Index::default();
    for (look, &(path, size, is_turn)) in (1..).zip(looks) {
        let turn = Cause::Turn { key: look.to_string(), speedster: String::new() };
        let moment = Moment {
            look,
            unix_ms: 0,
            order: look,
            cause: if is_turn { turn } else { Cause::Person },
        };
        let new = Entry { worth: Worth::Other, stamp: None, versions: Vec::new() };
        let entry = index.entries.entry(path.to_owned()).or_insert(new);
        let node = Node { kind: Kind::File, hash: Hash::of_blob(&look.to_be_bytes()), mode: 0 };
        match size {
            Some(size) => {
                entry.note(&moment, vec![SavedFile { path: path.to_owned(), node, size }], size)
            }
            None => entry.end_present(&moment, None),
        }
    }
    index
}

fn looks_kept(index: &Index) -> Vec<u64> {
    index.entries.values().flat_map(|entry| &entry.versions).map(|it| it.look).collect()
}

#[test]
fn what_can_be_made_again_gets_no_copy() {
    for (path, why, worth) in [
        (".env", Uncovered::Safe, Some(Worth::Secret)),
        ("build/dev.SQLITE3-wal", Uncovered::Ignored, Some(Worth::Database)),
        ("build/model.bin", Uncovered::TooLarge, Some(Worth::Other)),
        ("notes/ideas.md", Uncovered::Ignored, Some(Worth::Other)),
        ("server.log", Uncovered::Ignored, Some(Worth::Log)),
        ("assets/model.obj", Uncovered::Ignored, Some(Worth::Log)),
        ("assets/level.map", Uncovered::Ignored, Some(Worth::Other)),
        ("dist/app.js", Uncovered::Ignored, None),
        ("src/main.o", Uncovered::Ignored, None),
        ("dev.db-shm", Uncovered::Ignored, None),
        (".env.swp", Uncovered::Safe, None),
        ("pipe", Uncovered::Special, None),
    ] {
        assert_eq!(worth_of(path, why), worth, "{path}");
    }
}

#[test]
fn secrets_and_databases_get_room_first() {
    let files = vec![
        ("video", Worth::Other, vec![60 * MIB]),
        ("huge", Worth::Secret, vec![100 * MIB + 1]),
        ("notes", Worth::Other, vec![MIB]),
        ("db", Worth::Database, vec![100 * MIB, 100 * MIB]),
    ];
    assert_eq!(
        Vec::from_iter(admit(files)),
        [("huge", LeftOut::TooLarge), ("video", LeftOut::NoRoom)]
    );
}

#[test]
fn five_turns_stay_and_what_was_destroyed_stays_for_thirty_days() {
    let mut looks = vec![("f", Some(100), false), ("f", Some(49), true)];
    looks.extend([("f", Some(49), true); 7]);
    looks.extend([("f", Some(49), false); 4]);
    looks.extend([("g", Some(1), false), ("g", None, true)]);
    let mut index = index_after(&looks);
    index.drop_old(30 * DAY_MS);
    assert_eq!(looks_kept(&index), [1, 4, 5, 6, 7, 8, 11, 12, 13, 14]);
    index.drop_old(31 * DAY_MS);
    assert_eq!(looks_kept(&index), [4, 5, 6, 7, 8, 11, 12, 13]);
}

#[test]
fn earlier_versions_never_push_out_a_destroyed_one_and_databases_stay_longest() {
    let big = Some(100 * MIB);
    let mut looks = vec![("a", big, false), ("a", None, true)];
    looks.extend([("b", big, true); 4]);
    let mut index = index_after(&looks);
    assert_eq!((index.drop_old(0), looks_kept(&index)), (vec![], vec![1, 4, 5, 6]));

    looks.extend([("c", big, true), ("c", None, true)].repeat(10));
    let mut index = index_after(&looks);
    index.entries.get_mut("a").unwrap().worth = Worth::Database;
    assert_eq!(
        (index.drop_old(0), &looks_kept(&index)[..5]),
        (vec!["c".to_owned()], &[1, 4, 5, 6, 9][..])
    );
}

#[test]
fn a_folder_gets_back_its_last_change_and_what_is_still_destroyed() {
    let one = Some(9);
    let index = index_after(&[
        ("d/gone", one, false),
        ("d/old", one, false),
        ("d/new", one, false),
        ("d/gone", None, true),
        ("d/old", one, true),
        ("d/new", one, true),
        ("d/new", one, false),
    ]);
    let filter = PathFilter::new(["d".to_owned()]);
    let (last, destroyed) =
        index.before_last_change(&filter, |path| one.filter(|_| path != "d/gone"));
    assert_eq!(
        [last, destroyed].map(|all| all.iter().map(|it| it.look).collect::<Vec<_>>()),
        [[3], [1]]
    );
}
