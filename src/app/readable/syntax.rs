//! Which parts of a line are keywords, strings and so on.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use gix::bstr::ByteSlice as _;
use serde::Serialize;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::model::diff::lines;

/// A longer line is minified or data, and some grammars take quadratic time on it.
const MOST_LINE_BYTES: usize = 1_000;
/// How many lines above a hunk are read, to learn whether it starts in a comment or a string.
const MOST_LEAD_IN_LINES: usize = 400;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Comment,
    String,
    Constant,
    Keyword,
    /// Of a function, a type, a tag or a key.
    Name,
}

/// The innermost scope that is listed decides, by its first entry.
static CLASSES: LazyLock<Vec<(Scope, Option<Class>)>> = LazyLock::new(|| {
    let table = [
        ("keyword.operator.word keyword.operator.logical.python", Some(Class::Keyword)),
        ("keyword.operator meta.interpolation meta.template.expression source", None),
        ("comment", Some(Class::Comment)),
        ("string markup.raw.inline markup.underline.link", Some(Class::String)),
        ("constant support.constant", Some(Class::Constant)),
        (
            "keyword storage variable.language markup.heading entity.name.section",
            Some(Class::Keyword),
        ),
        ("entity support variable.function", Some(Class::Name)),
    ];
    let entries = table.into_iter().flat_map(|(names, class)| {
        names.split(' ').map(move |name| (Scope::new(name).expect("the scope is valid"), class))
    });
    entries.collect()
});

/// How much parsing is left for the files of one diff. It is far slower than all else.
pub struct SyntaxBudget {
    shown_bytes: usize,
    lead_in_bytes: usize,
    /// For text on which a grammar backtracks; other text runs out of bytes first.
    time: Duration,
}

impl SyntaxBudget {
    pub const FULL: Self =
        Self { shown_bytes: 512 << 10, lead_in_bytes: 256 << 10, time: Duration::from_secs(4) };
    /// For a first look, which must not be waited for.
    pub const QUICK: Self = Self { time: Duration::from_millis(60), ..Self::FULL };
    /// The syntaxes are then never loaded.
    pub const NONE: Self = Self { shown_bytes: 0, lead_in_bytes: 0, time: Duration::ZERO };

    pub fn is_spent(&self) -> bool {
        self.shown_bytes == 0 || self.time.is_zero()
    }
}

pub struct Highlighter<'a> {
    path: &'a str,
    text: &'a [u8],
    budget: &'a mut SyntaxBudget,
    /// Made for the first line that is asked for; `Some(None)` if no syntax fits.
    parser: Option<Option<Parser<'a>>>,
}

impl<'a> Highlighter<'a> {
    pub fn new(path: &'a str, text: &'a [u8], budget: &'a mut SyntaxBudget) -> Self {
        Self { path, text, budget, parser: None }
    }

    /// Byte ranges of the line `number`, which counts from 1 and rises from call to call.
    pub fn classes(&mut self, number: usize) -> Vec<(Range<usize>, Class)> {
        if self.budget.is_spent() {
            return Vec::new();
        }
        let Some(parser) = self.parser.get_or_insert_with(|| Parser::new(self.path, self.text))
        else {
            return Vec::new();
        };
        parser.advance_to(number - 1, self.budget);
        let length = parser.lines[parser.next].len().min(MOST_LINE_BYTES);
        self.budget.shown_bytes = self.budget.shown_bytes.saturating_sub(length);
        parser.parse_next(self.budget).unwrap_or_default()
    }
}

fn syntax_of(path: &str, text: &[u8]) -> Option<&'static SyntaxReference> {
    let name = path.rsplit('/').next()?;
    let by_shebang = || {
        let first =
            text.lines().next().filter(|it| it.starts_with(b"#!") && it.len() <= MOST_LINE_BYTES);
        SYNTAXES.find_syntax_by_first_line(first?.to_str().ok()?)
    };
    let syntax = SYNTAXES
        .find_syntax_by_extension(name)
        .or_else(|| SYNTAXES.find_syntax_by_extension(name.rsplit_once('.')?.1))
        .or_else(by_shebang);
    syntax.filter(|syntax| syntax.name != "Plain Text")
}

struct Parser<'a> {
    syntax: &'static SyntaxReference,
    lines: Vec<&'a [u8]>,
    next: usize,
    state: ParseState,
    scopes: ScopeStack,
}

impl<'a> Parser<'a> {
    fn new(path: &str, text: &'a [u8]) -> Option<Self> {
        let syntax = syntax_of(path, text)?;
        let (state, scopes) = (ParseState::new(syntax), ScopeStack::new());
        Some(Self { syntax, lines: lines(text), next: 0, state, scopes })
    }

    fn restart_at(&mut self, place: usize) {
        (self.next, self.state, self.scopes) =
            (place, ParseState::new(self.syntax), ScopeStack::new());
    }

    fn advance_to(&mut self, place: usize, budget: &mut SyntaxBudget) {
        let lead_in =
            |start: usize| self.lines[start..place].iter().map(|it| it.len()).sum::<usize>();
        let earliest = place.saturating_sub(MOST_LEAD_IN_LINES);
        let start = Some(self.next)
            .filter(|&next| next >= earliest)
            .or_else(|| (earliest..=place).rev().find(|&it| self.looks_top_level(it)))
            .filter(|&start| lead_in(start) <= budget.lead_in_bytes)
            .unwrap_or(place);
        budget.lead_in_bytes -= lead_in(start);
        if start != self.next {
            self.restart_at(start);
        }
        while self.next < place {
            self.parse_next(budget);
        }
    }

    /// An unindented line after an empty one is seldom inside a comment or a string.
    fn looks_top_level(&self, place: usize) -> bool {
        let is_unindented = self.lines[place].first().is_some_and(|it| !it.is_ascii_whitespace());
        is_unindented && self.lines[..place].last().is_none_or(|it| it.trim_ascii().is_empty())
    }

    fn parse_next(&mut self, budget: &mut SyntaxBudget) -> Option<Vec<(Range<usize>, Class)>> {
        let line = self.lines[self.next];
        self.next += 1;
        if line.len() > MOST_LINE_BYTES || budget.time.is_zero() {
            return None;
        }
        let start = Instant::now();
        let classes = self.parse(&for_grammars(line));
        budget.time = budget.time.saturating_sub(start.elapsed());
        if classes.is_none() {
            self.restart_at(self.next);
        }
        classes
    }

    fn parse(&mut self, line: &str) -> Option<Vec<(Range<usize>, Class)>> {
        let (mut classes, mut start) = (Vec::new(), 0);
        for (offset, step) in self.state.parse_line(line, &SYNTAXES).ok()? {
            if offset > start {
                classes.extend(self.class().map(|class| (start..offset, class)));
                start = offset;
            }
            self.scopes.apply(&step).ok()?;
        }
        classes.extend(self.class().map(|class| (start..line.len(), class)));
        Some(classes)
    }

    fn class(&self) -> Option<Class> {
        let entry = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(entry)?.1
    }
}

/// UTF-8 that ends in a line feed, with each character where it was.
fn for_grammars(line: &[u8]) -> String {
    let line = line.lines().next().unwrap_or_default();
    let parts = line.utf8_chunks().flat_map(|it| [it.valid(), &"???"[..it.invalid().len()]]);
    parts.chain(["\n"]).collect()
}
