//! The colours of a patch. The terminal's background is unknown, so none is painted, and every
//! colour has to read on both white and black.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use console::{Attribute, Color, Style, StyledObject};

use crate::app::readable::{Class, ReadablePatch, Span, SyntaxBudget};
use crate::model::diff::Role;

static HAS_256_COLORS: LazyLock<bool> = LazyLock::new(|| {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let term = env::var("TERM").unwrap_or_default();
    term.contains("256color") || is_set("COLORTERM") || is_set("WT_SESSION")
});

pub fn write_painted(
    out: &mut dyn Write,
    patch: &ReadablePatch,
    budget: &mut SyntaxBudget,
) -> io::Result<()> {
    for line in &patch.header {
        writeln!(out, "{}", Look::of_role(Role::Header).on(line))?;
    }
    for remark in &patch.remarks {
        writeln!(out, "{}", Look::of_remark().on(format_args!("\\ {remark}")))?;
    }
    for line in patch.lines(budget) {
        match line.role {
            Role::Removed | Role::Added => {
                write!(out, "{}", Look::of_sign(line.role).on(line.sign))?
            }
            _ => write!(out, "{}", line.sign)?,
        }
        for span in &line.spans {
            write!(out, "{}", Look::of_span(line.role, span).on(&span.text))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// How a piece of a patch looks, for this module and for the terminal browser.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub color: Option<Color>,
    pub is_bold: bool,
    pub is_dim: bool,
    pub is_reversed: bool,
    pub is_underlined: bool,
}

impl Look {
    pub fn of_role(role: Role) -> Self {
        let color = match role {
            Role::Header | Role::Context => None,
            Role::Hunk => Some(Color::Cyan),
            Role::Removed => Some(Color::Red),
            Role::Added => Some(Color::Green),
        };
        Self { color, is_bold: role == Role::Header, ..Self::default() }
    }

    /// A solid bar, which shows an added line even where syntax takes all of its green.
    pub fn of_sign(role: Role) -> Self {
        Self { is_reversed: matches!(role, Role::Removed | Role::Added), ..Self::of_role(role) }
    }

    pub fn of_remark() -> Self {
        Self { color: Some(Color::Magenta), is_bold: true, ..Self::default() }
    }

    pub fn of_span(role: Role, span: &Span) -> Self {
        let look = Self::of_role(role);
        match span.class {
            _ if span.is_changed => Self { is_reversed: true, ..look },
            _ if span.is_stand_in => Self { is_underlined: true, ..look },
            // Grey would make it look unchanged.
            Some(Class::Comment) if role == Role::Added => look,
            Some(class) => look.with_syntax(class),
            None => look,
        }
    }

    /// Red and green are taken. Of the other basic colours, yellow is lost on white and blue on black.
    fn with_syntax(self, class: Class) -> Self {
        let color = match (class, *HAS_256_COLORS) {
            (Class::Comment, true) => Color::Color256(244),
            (Class::String, true) => Color::Color256(136),
            (Class::Keyword, true) => Color::Color256(134),
            (Class::Constant | Class::Name, true) => Color::Color256(32),
            (Class::Comment, false) => return Self { is_dim: true, ..self },
            (Class::String | Class::Constant, false) => Color::Cyan,
            (Class::Keyword, false) => Color::Magenta,
            (Class::Name, false) => return self,
        };
        Self { color: Some(color), ..self }
    }

    fn on<T>(self, text: T) -> StyledObject<T> {
        let flags = [
            (self.is_bold, Attribute::Bold),
            (self.is_dim, Attribute::Dim),
            (self.is_reversed, Attribute::Reverse),
            (self.is_underlined, Attribute::Underlined),
        ];
        let style = self.color.map_or(Style::new(), |color| Style::new().fg(color));
        flags
            .into_iter()
            .filter(|flag| flag.0)
            .fold(style, |it, flag| it.attr(flag.1))
            .apply_to(text)
    }
}
