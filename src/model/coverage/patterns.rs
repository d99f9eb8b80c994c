//! Files in gitignore syntax.

use std::sync::{Arc, OnceLock};

use gix::glob::pattern::{Case, Mode};
use gix::ignore::Search;

use crate::model::files::path;

/// One file's patterns, parsed when they are first needed.
pub struct Patterns {
    text: Vec<u8>,
    parsed: OnceLock<Search>,
}

impl Patterns {
    pub fn new(text: Vec<u8>) -> Self {
        Self { text, parsed: OnceLock::new() }
    }

    pub fn from_words(words: &str) -> Self {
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

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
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

/// Why a line can never match what its writer meant.
pub fn fault_in(line: &str) -> Option<&'static str> {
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
