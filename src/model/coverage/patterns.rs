//! Files in gitignore syntax, and the lists that are built in.

use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Context as _, Result};
use gix::glob::pattern::{Case, Mode};
use gix::ignore::Search;

use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::model::path;

pub static SAFE: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::from_words(".env .env.* !.env*.example !.env*.sample !.env*.template")
});

/// These name folders and source files too, unlike those in `secrets.rs`.
pub static SAFE_UNLESS_TRACKED: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::from_words(
        "*.local *.local.* .envrc .npmrc .netrc .pypirc id_rsa id_ecdsa id_ed25519",
    )
});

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

/// One file's patterns, parsed when they are first needed.
pub struct Patterns {
    text: Vec<u8>,
    parsed: OnceLock<Search>,
}

impl Patterns {
    pub fn new(text: Vec<u8>) -> Self {
        Self { text, parsed: OnceLock::new() }
    }

    fn from_words(words: &str) -> Self {
        Self::new(words.replace(' ', "\n").into_bytes())
    }

    fn search(&self) -> &Search {
        self.parsed.get_or_init(|| {
            let mut search = Search::default();
            search.add_patterns_buffer(&self.text, "", None, Default::default());
            search
        })
    }

    /// What the last matching line says: `true` for a plain pattern, `false` for a `!pattern`.
    pub fn verdict(&self, path: &str, is_folder: bool, case: Case) -> Option<bool> {
        self.last_match(path, is_folder, case).map(|(_, is_plain)| is_plain)
    }

    /// The number of the last matching line, with its [`Self::verdict`].
    pub fn last_match(&self, path: &str, is_folder: bool, case: Case) -> Option<(usize, bool)> {
        let found =
            self.search().pattern_matching_relative_path(path.into(), Some(is_folder), case)?;
        Some((found.sequence_number, !found.pattern.is_negative()))
    }

    /// Whether a `!pattern` spells out a way into `folder`.
    pub fn lifts_inside(&self, folder: &str) -> bool {
        let mut patterns =
            self.search().patterns.iter().flat_map(|list| &list.patterns).map(|line| &line.pattern);
        patterns.any(|pattern| {
            let text = pattern.text.to_string();
            let leads_there = |above: &str| {
                gix::glob::wildmatch(
                    above.into(),
                    folder.into(),
                    gix::glob::wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
                )
            };
            pattern.is_negative()
                && !pattern.mode.contains(Mode::NO_SUB_DIR)
                && path::ancestors(&text).any(leads_there)
        })
    }
}

/// Pattern files stacked from the root inward; the innermost that matches decides.
#[derive(Clone, Default)]
pub struct Layers(Option<Arc<(String, Patterns, Layers)>>);

impl Layers {
    /// With the patterns of a file in `folder` on top.
    pub fn with(self, folder: &str, text: Vec<u8>) -> Self {
        if text.is_empty() {
            self
        } else {
            Self(Some(Arc::new((folder.to_owned(), Patterns::new(text), self))))
        }
    }

    pub fn verdict(&self, path: &str, is_folder: bool, case: Case) -> Option<bool> {
        let (folder, patterns, outer) = self.0.as_deref()?;
        let own =
            path::below(path, folder).and_then(|path| patterns.verdict(path, is_folder, case));
        own.or_else(|| outer.verdict(path, is_folder, case))
    }

    /// For rules that only add: a `!pattern` lifts nothing but lines of its own file.
    pub fn any_matches(&self, path: &str, is_folder: bool, case: Case) -> bool {
        self.0.as_deref().is_some_and(|(folder, patterns, outer)| {
            path::below(path, folder).and_then(|path| patterns.verdict(path, is_folder, case))
                == Some(true)
                || outer.any_matches(path, is_folder, case)
        })
    }
}

/// The lines that are neither blank nor comments.
pub fn rules(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
}

/// Reads one of fp's own pattern files. Git skips a line that it cannot use; here that could
/// put a secret into the store, so it is an error.
pub fn read_own(path: &Path) -> Result<Option<String>> {
    let bytes = match fs::metadata(path) {
        Err(error) if disk::is_gone(&error) => return Ok(None),
        Ok(file) if !file.is_file() => Err(std::io::Error::other("it is not a regular file")),
        _ => fs::read(path),
    };
    let bytes = bytes.with_context(|| format!("Cannot read {}", path.display()))?;
    let text =
        String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
            problem(
                format!("{} is not UTF-8 text.", path.display()),
                "Save it as UTF-8, then run the command again.",
            )
        })?;
    let text = text.trim_start_matches('\u{feff}');
    for (index, line) in text.lines().enumerate() {
        if let Some(fault) = fault_in(line) {
            let message = format!("Line {} of {} {fault}: {line}", index + 1, path.display());
            return Err(problem(
                message,
                "Correct that pattern, then run the command again. Nothing was changed.",
            ));
        }
    }
    Ok(Some(format!("{text}\n")))
}

/// Why a line can never match what its writer meant.
fn fault_in(line: &str) -> Option<&'static str> {
    if line.contains('\r') {
        return Some("has a carriage return without a line feed");
    }
    if line.starts_with('#') {
        return None;
    }
    let mut open = false;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                None => return Some("ends in a backslash"),
                Some(next) if next.is_alphanumeric() => {
                    return Some("has a backslash where folders need `/`");
                }
                Some(_) => {}
            },
            '[' => open = true,
            ']' => open = false,
            _ => {}
        }
    }
    match line.trim_start_matches('!') {
        _ if open => Some("has a `[` that is never closed"),
        pattern if pattern.starts_with("./") => {
            Some("starts with `./`, where the root is written `/`")
        }
        pattern
            if pattern.starts_with([' ', '\t'])
                && !pattern.trim().is_empty()
                && !pattern.trim().starts_with('#') =>
        {
            Some("starts with white space, which would count as part of the name")
        }
        _ => None,
    }
}

/// The pattern that matches exactly `path`.
pub fn literal(path: &str) -> String {
    let escape = |character: char| match character {
        '\n' | '\r' => "?".to_owned(),
        '\\' | '*' | '?' | '[' | ']' | ' ' => format!("\\{character}"),
        _ => character.to_string(),
    };
    std::iter::once("/".to_owned()).chain(path.chars().map(escape)).collect()
}
