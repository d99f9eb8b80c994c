//! What is ignored, or in the safe zone, without the user saying so. The names that patterns
//! cannot catch are in `editors.rs` and `secrets.rs`.

use std::sync::LazyLock;

use gix::glob::pattern::Case;

use super::patterns::Patterns;
use super::{editors, secrets};
use crate::model::files::path;

pub static IGNORED: LazyLock<Patterns> = LazyLock::new(|| {
    let journals = ["", "-journal", "-wal", "-shm"];
    let databases = ["sqlite", "sqlite3", "db"]
        .map(|kind| journals.map(|journal| format!("*.{kind}{journal}")).join(" "));
    // A folder named like a log or a database is source code: `com.example.db/`.
    Patterns::from_words(&format!(
        "*.log {} !*.log/ !*.db/ !*.sqlite/ !*.sqlite3/ node_modules __pycache__ .cache",
        databases.join(" ")
    ))
});

/// A folder that holds one of these is ignored.
pub const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub static SAFE: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::from_words(".env .env.* !.env*.example !.env*.sample !.env*.template")
});

/// These name folders and source files too, unlike those in `secrets.rs`.
pub static SAFE_UNLESS_TRACKED: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::from_words(
        "*.local *.local.* .envrc .npmrc .netrc .pypirc id_rsa id_ecdsa id_ed25519",
    )
});

/// The lines that keep the store out of git.
pub const STORE_EXCLUDES: [&str; 2] = [".jj/", ".fp/"];

/// The paths beside `path` of which it may be a copy.
pub fn originals(path: &str) -> impl Iterator<Item = String> {
    let (folder, name) = path::split(path);
    editors::originals(name).into_iter().map(move |name| path::join(folder, name))
}

/// How firmly the safe zone holds a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Safe {
    UnlessTracked,
    Always,
}

pub fn safe_by_built_ins(path: &str, is_folder: bool, case: Case) -> Option<Safe> {
    let by = |patterns: &Patterns| patterns.verdict(path, is_folder, case);
    match by(&SAFE) {
        Some(is_safe) => is_safe.then_some(Safe::Always),
        None => (by(&SAFE_UNLESS_TRACKED) == Some(true)
            || !is_folder && secrets::is_usual_home(path))
        .then_some(Safe::UnlessTracked),
    }
}

/// Whether a built-in rule of the safe zone names `path`, or what it is a copy of.
pub fn is_secret_by_name(path: &str, is_folder: bool) -> bool {
    let is_named = |path: &str| safe_by_built_ins(path, is_folder, Case::Sensitive).is_some();
    is_named(path) || originals(path).any(|original| is_named(&original))
}
