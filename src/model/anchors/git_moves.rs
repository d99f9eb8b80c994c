//! What git did during a turn, as its anchor records it.

use std::fmt;

use super::anchor::{Anchor, Label};
use super::trailers::{BEGAN, BROUGHT, UPSTREAM};

/// Stands for the state before a repository's first commit.
const NO_COMMIT: &str = "none";
const UNSURE: &str = "unsure";

/// The difference between two commits, which git put into the files and is not the turn's work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitMove {
    pub from: Option<String>,
    pub to: Option<String>,
    /// If not, only the files can tell whether it reached them: a soft reset is logged as a hard one is.
    pub is_sure: bool,
}

impl fmt::Display for GitMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", word(&self.from), word(&self.to))?;
        if self.is_sure { Ok(()) } else { write!(f, " {UNSURE}") }
    }
}

fn word(commit: &Option<String>) -> &str {
    commit.as_deref().unwrap_or(NO_COMMIT)
}

fn commit(word: &str) -> Option<String> {
    (word != NO_COMMIT).then(|| word.to_owned())
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitMoves {
    /// The commit that git was on when the turn began.
    pub began: Option<String>,
    /// The last commit that it merged, or rebased onto.
    pub upstream: Option<String>,
    /// In the order in which they apply.
    pub moves: Vec<GitMove>,
}

impl GitMoves {
    /// Whether git is on another commit than at its parent, and nothing says how it got there.
    pub fn are_unknown(anchor: &Anchor, parent: impl FnOnce() -> Option<Anchor>) -> bool {
        anchor.git.commit.is_some()
            && Self::recorded_in(&anchor.label).is_none()
            && parent().is_some_and(|parent| parent.git.commit != anchor.git.commit)
    }

    /// Those since its parent. Each step records all that git has done in its turn so far.
    pub fn new_in(anchor: &Anchor, parent: impl FnOnce() -> Option<Anchor>) -> Vec<GitMove> {
        let mut moves = Self::recorded_in(&anchor.label).unwrap_or_default().moves;
        let step = (!moves.is_empty()).then(parent).flatten().filter(Anchor::is_step);
        if let Some(earlier) = step.and_then(|step| Self::recorded_in(&step.label)) {
            moves.retain(|it| !earlier.moves.contains(it));
        }
        moves
    }

    pub fn recorded_in(label: &Label) -> Option<Self> {
        let parse = |text: &str| {
            let mut words = text.split(' ');
            let (from, to) = (commit(words.next()?), commit(words.next()?));
            Some(GitMove { from, to, is_sure: words.next() != Some(UNSURE) })
        };
        let began = commit(label.extras(BEGAN).next()?);
        let upstream = label.extras(UPSTREAM).next().map(str::to_owned);
        Some(Self { began, upstream, moves: label.extras(BROUGHT).filter_map(parse).collect() })
    }

    pub fn record_in(&self, label: &mut Label) {
        label.extra.push((BEGAN.to_owned(), word(&self.began).to_owned()));
        label.extra.extend(self.upstream.clone().map(|commit| (UPSTREAM.to_owned(), commit)));
        label.extra.extend(self.moves.iter().map(|it| (BROUGHT.to_owned(), it.to_string())));
    }
}
