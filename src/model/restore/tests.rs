//! What holds for every plan, on tables of files.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::Index;

use super::planner::Planned;
use crate::model::anchors::AnchorId;
use crate::model::coverage::{Loan, Loans};
use crate::model::disk::Disk as _;
use crate::model::files::{Change, PathFilter, Uncovered, leaf, path};
use crate::model::fixture::{World, any_lines, any_path, for_all};

/// Writes, removals where there is no text, and the new `.gitignore`.
type Edits = (Vec<(String, Option<u8>)>, Option<String>);

/// Each round of edits but the last is sealed. The index chooses the anchor to go to.
fn for_all_worlds(property: impl Fn(World, AnchorId, String)) {
    let edits = (vec((any_path(), option::weighted(0.8, 0..3_u8)), 1..5), option::of(any_lines()));
    for_all(
        (vec(edits, 2..5), any::<Index>(), any_path()),
        |(rounds, target, path): (Vec<Edits>, _, _)| {
            let (mut world, mut anchors) = (World::with(""), Vec::new());
            for (round, (edits, ignored)) in rounds.iter().enumerate() {
                for (path, text) in edits {
                    match text {
                        Some(text) => world.write(path, &text.to_string()),
                        None => world.remove(path),
                    }
                }
                ignored.iter().for_each(|lines| world.write(".gitignore", lines));
                anchors.extend((round + 1 < rounds.len()).then(|| world.seal()));
            }
            property(world, *target.get(&anchors), path);
        },
    );
}

fn travel(world: &World, id: AnchorId) -> Planned {
    world.plan(id, &PathFilter::default(), Loans::new())
}

#[test]
fn each_file_of_the_anchor_comes_back_or_is_named() {
    for_all_worlds(|mut world, id, _| {
        let planned = travel(&world, id);
        world.carry_out(&planned);
        let (nothing, target) =
            (world.history.snapshot_at(None).unwrap(), world.history.snapshot(id).unwrap());
        for Change { path, after, .. } in
            nothing.changes_to(&target, &PathFilter::default()).unwrap()
        {
            let is_back = leaf(after)
                .is_none_or(|held| world.file_hash(&path).unwrap() == Some(Some(held.hash)));
            let is_named = planned
                .plan
                .left_alone
                .iter()
                .any(|it| it.failed && path::is_within(&path, &it.path));
            assert!(is_back || is_named, "{path}");
        }
    });
}

#[test]
fn a_plan_starts_from_the_disk_and_leaves_no_file_without_its_folder() {
    for_all_worlds(|mut world, id, _| {
        let planned = travel(&world, id);
        for Change { path, before, .. } in &planned.plan.changes {
            assert_eq!(before.is_some(), world.files.contains_key(path), "{path}");
            assert_eq!(leaf(*before).map(|it| it.hash), world.file_hash(path).unwrap().flatten());
        }
        world.carry_out(&planned);
        for above in world.files.keys().flat_map(|path| path::ancestors(path)) {
            assert_eq!(world.files.get(above), Some(&None), "{above}");
        }
    });
}

#[test]
fn an_uncovered_file_goes_only_if_it_is_ignored_in_the_way_and_borrowed() {
    for_all_worlds(|world, id, _| {
        let Planned { plan, loan_changes, .. } = travel(&world, id);
        for Change { path, before, after } in
            plan.changes.iter().filter(|it| leaf(it.before).is_some())
        {
            let Some(why) = world.exclusion(path) else { continue };
            assert!(why == Uncovered::Ignored && after.is_some(), "{path}");
            assert_eq!(loan_changes.borrowed[path].was, *before, "{path}");
            assert!(plan.has_unsealed || loan_changes.held_already.contains(path), "{path}");
        }
    });
}

#[test]
fn once_there_nothing_is_left_to_do_and_nothing_ignored_has_become_covered() {
    for_all_worlds(|mut world, id, _| {
        let planned = travel(&world, id);
        let is_untouched = |path: &&String| {
            planned.plan.changes.iter().all(|it| it.path != **path)
                && !planned.forced.contains(*path)
        };
        let files =
            world.files.keys().filter(|path| world.text(path).is_some()).filter(is_untouched);
        let uncovered: Vec<_> =
            files.filter(|path| world.exclusion(path).is_some()).cloned().collect();
        world.carry_out(&planned);
        uncovered.iter().for_each(|path| assert!(world.exclusion(path).is_some(), "{path}"));
        assert_eq!(travel(&world, id).plan.changes, []);
    });
}

#[test]
fn restoring_a_path_touches_only_it_and_the_way_there() {
    for_all_worlds(|world, id, wanted| {
        let plan = world.plan(id, &PathFilter::new([wanted.clone()]), Loans::new()).plan;
        for Change { path, .. } in &plan.changes {
            assert!(path::is_within(path, &wanted) || path::is_within(&wanted, path), "{path}");
        }
    });
}

#[test]
fn a_borrowed_file_is_given_back_at_an_anchor_without_a_version_of_its_own() {
    let mut world = World::with("config");
    let old = world.seal();
    world.write(".gitignore", "config");
    let new = world.seal();
    world.write("config", "mine");

    let there = travel(&world, old);
    world.carry_out(&there);
    assert_eq!(world.text("config"), Some("x"));
    let since = world.history.next_order;
    let loans = there
        .loan_changes
        .borrowed
        .into_iter()
        .map(|(path, loan)| (path, vec![Loan { since, ..loan }]));
    let back = world.plan(new, &PathFilter::default(), loans.collect());
    world.carry_out(&back);
    assert_eq!(
        (world.text("config"), world.exclusion("config")),
        (Some("mine"), Some(Uncovered::Ignored))
    );
    assert_eq!(back.loan_changes.settled["config"], since);
}

#[test]
fn what_is_given_back_wins_over_a_folder_that_the_anchor_only_saved() {
    for mine in [Some("mine"), None] {
        let mut world = World::with("a/f");
        let saved = world.seal_with(|gaps| gaps.uncovered.extend(["a".to_owned()]));
        world.write("a", "mine");
        let was = mine.and(world.scan().seen("a").node());
        world.write("a", "lent");
        world.seal();

        let loan = Loan { was, lent: None, is_covered: true, is_passing: false, since: 1 };
        let planned =
            world.plan(saved, &PathFilter::default(), [("a".to_owned(), vec![loan])].into());
        world.carry_out(&planned);
        assert_eq!((world.text("a"), world.text("a/f")), (mine, None));
    }
}
