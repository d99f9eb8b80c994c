//! The rules, on tables of files.

use proptest::collection::vec;
use proptest::prelude::*;

use super::patterns;
use crate::model::files::{Uncovered, path};
use crate::model::fixture::{World, any_lines, any_path, for_all};

fn tracking(mut world: World, paths: &str) -> World {
    world.tracked = paths.split(' ').map(str::to_owned).collect();
    world
}

#[test]
fn built_in_rules_need_no_gitignore() {
    let world = World::with(
        "node_modules/a web/__pycache__/a .cache/a target/CACHEDIR.TAG target/a venv/pyvenv.cfg \
         venv/bin/python a.log app.sqlite app.sqlite3-wal app.db app.db-journal .env \
         sub/.env.production a.local settings.local.json .envrc .npmrc .netrc .pypirc keys/id_rsa \
         id_ecdsa id_ed25519 sub/.jj/a sub/.fp/a .env.example .env.sample .env.local.template \
         com.example.db/Code.java id_rsa.pub",
    );
    assert_eq!(
        world.covered(),
        ".env.example .env.local.template .env.sample com.example.db/Code.java id_rsa.pub"
    );
}

#[test]
fn editors_scratch_files_are_ignored_like_any_built_in() {
    let files = ".f.swp a/.f.swo .#f #f# .~lock.a.odt# ~$a.docx .f.kate-swp .DS_Store Thumbs.db \
        movie.swf #general#/a .kept.swp a/.DS_Store";
    let mut world = tracking(World::with(files), "a/.DS_Store");
    world.write(".gitignore", "!.kept.swp\n");
    assert_eq!(world.covered(), "#general#/a .gitignore .kept.swp a/.DS_Store movie.swf");
}

#[test]
fn a_database_that_is_brought_in_brings_its_journals() {
    let files = |names: &[&str], endings: &[&str]| {
        let all =
            names.iter().flat_map(|name| endings.iter().map(move |it| format!("{name}.db{it}")));
        all.collect::<Vec<_>>().join(" ")
    };
    let all = files(&["a", "b", "c", "data/d", "e", "other"], &["", "-journal", "-wal", "-shm"]);
    let mut world = tracking(World::with(&all), "c.db");
    world.write(".gitignore", "!b.db\ndata/\nc.db-*\n");
    world.write(".fp/ignore", "!a.db\n!data/d.db\n!e.db\ne.db-*\n");
    let whole = files(&["a", "b", "c", "data/d"], &["", "-journal", "-wal"]);
    assert_eq!(world.covered(), format!(".gitignore {whole} e.db"));
}

fn any_world() -> impl Strategy<Value = (Vec<String>, [String; 3])> {
    (vec(any_path(), 1..6), [any_lines(), any_lines(), any_lines()])
}

fn world_of((paths, lines): &(Vec<String>, [String; 3])) -> World {
    let mut world = World::with(&paths.join(" "));
    for (file, text) in [".fp/ignore", ".gitignore", "a/.gitignore"].iter().zip(lines) {
        world.write(file, text);
    }
    world
}

#[test]
fn no_ignore_line_and_no_tracking_brings_a_secret_in() {
    for_all((any_world(), any_path()), |(layout, listed)| {
        let mut world = world_of(&layout);
        world.write(".fp/safe", &patterns::literal(&listed));
        world.tracked = layout.0;
        world.exceptions.covered.extend(world.files.keys().cloned());
        for path in world.files.keys().filter(|path| !path.starts_with(".fp")) {
            let is_secret =
                path.split('/').any(|name| name == ".env") || path::is_within(path, &listed);
            assert_eq!(world.exclusion(path) == Some(Uncovered::Safe), is_secret, "{path}");
        }
    });
}

#[test]
fn git_ignores_nothing_that_it_tracks() {
    for_all(any_world(), |layout| {
        let mut world = world_of(&layout);
        world.remove(".fp");
        world.tracked = layout.0.into_iter().filter(|path| world.text(path).is_some()).collect();
        for path in &world.tracked {
            assert_ne!(world.exclusion(path), Some(Uncovered::Ignored), "{path}");
        }
    });
}

#[test]
fn a_scan_covers_a_file_exactly_if_asking_about_it_does() {
    for_all((any_world(), vec(any_path(), 0..3)), |(layout, tracked)| {
        let mut world = world_of(&layout);
        world.tracked = tracked.into_iter().filter(|path| world.text(path).is_some()).collect();
        let scan = world.scan();
        for path in world.files.keys().filter(|path| world.text(path).is_some()) {
            assert_eq!(scan.seen(path).node().is_some(), world.exclusion(path).is_none(), "{path}");
        }
    });
}
