//! Which uncovered files get a rescue copy, and in what order.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::model::coverage::is_scratch;
use crate::model::files::{Uncovered, path};

/// The first get room first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Worth {
    Secret,
    Database,
    Other,
    /// Or another file that is cleared all the time, so its loss raises no alarm.
    Log,
}

/// Build output, dependencies and caches, where git ignores them.
const REGENERABLE_FOLDERS: &str = "\
    node_modules bower_components jspm_packages .pnpm-store .yarn .npm .next .nuxt .output .svelte-kit \
    .angular .astro .docusaurus .expo .turbo .nx .vite .parcel-cache .nyc_output storybook-static \
    playwright-report test-results dist build _build .build out target bin obj Debug Release _site coverage \
    htmlcov vendor deps _deps cache .cache .ccache CMakeFiles __pycache__ .venv venv site-packages .eggs .tox \
    .nox .pixi .mypy_cache .pytest_cache .ruff_cache .hypothesis .gradle .m2 .bloop .metals Pods Carthage \
    DerivedData .dart_tool .terraform .terragrunt-cache .serverless cdk.out .stack-work dist-newstyle \
    elm-stuff .elixir_ls zig-out zig-cache .zig-cache .direnv .sass-cache .vscode-test .vs";
const REGENERABLE_ENDINGS: &str = "\
    .o .o.d .o.cmd .a .a.cmd .so .dylib .dll .ko .gch .pch .rlib .class .pyc .pyo .beam .elc .js.map .css.map \
    .tsbuildinfo .eslintcache .coverage .gcda .gcno .profraw .pid";
/// Nearly always a program's own, but an `.obj` can be a model and a `.pdb` a protein.
const DOUBTFUL_EXTENSIONS: &[&str] =
    &["log", "tmp", "cache", "obj", "lib", "exe", "pdb", "d", "hi", "aux"];
/// SQLite's and DuckDB's.
const JOURNALS: [&str; 3] = ["-wal", "-journal", ".wal"];
const DATABASE_EXTENSIONS: &[&str] =
    &["db", "db3", "sqlite", "sqlite3", "duckdb", "mdb", "accdb", "rdb", "realm"];
const LOG_FOLDERS: &[&str] = &["log", "logs", "tmp", "temp", ".tmp"];

fn is_one_of(name: &str, extensions: &[&str]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

fn is_regenerable_file(name: &str) -> bool {
    static ENDINGS: LazyLock<Vec<&str>> =
        LazyLock::new(|| REGENERABLE_ENDINGS.split(' ').collect());
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn journals_of(database: &str) -> [String; 3] {
    JOURNALS.map(|ending| format!("{database}{ending}"))
}

/// The database of which `path` would be a journal.
pub fn database_of(path: &str) -> Option<&str> {
    JOURNALS.iter().find_map(|ending| path.strip_suffix(ending))
}

/// Or the journal of one.
pub fn is_database(path: &str) -> bool {
    is_one_of(database_of(path).unwrap_or(path), DATABASE_EXTENSIONS)
}

pub fn is_regenerable_folder(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| REGENERABLE_FOLDERS.split(' ').collect());
    NAMES.contains(name) || name.ends_with(".egg-info") || name.starts_with("cmake-build-")
}

/// Of a file that is uncovered for this reason, or lies in a folder that is.
pub fn worth_of(file: &str, why: Uncovered) -> Option<Worth> {
    let (folder, name) = path::split(file);
    let is_in = |kind: &dyn Fn(&str) -> bool| folder.split('/').any(kind);
    Some(match why {
        _ if is_scratch(name) || name.ends_with("-shm") => return None,
        Uncovered::Safe => Worth::Secret,
        Uncovered::Ignored | Uncovered::TooLarge | Uncovered::Excess if is_database(name) => {
            Worth::Database
        }
        Uncovered::TooLarge | Uncovered::Excess => Worth::Other,
        Uncovered::Ignored if is_regenerable_file(name) || is_in(&is_regenerable_folder) => {
            return None;
        }
        Uncovered::Ignored
            if is_one_of(name, DOUBTFUL_EXTENSIONS) || is_in(&|it| LOG_FOLDERS.contains(&it)) =>
        {
            Worth::Log
        }
        Uncovered::Ignored => Worth::Other,
        _ => return None,
    })
}
