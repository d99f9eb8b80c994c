//! The colours of a patch. The terminal's background is unknown, so none is painted, and every
//! colour has to read on both white and black.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use console::Style;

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
        writeln!(out, "{}", role_style(Role::Header).apply_to(line))?;
    }
    for remark in &patch.remarks {
        writeln!(out, "{}", Style::new().magenta().bold().apply_to(format_args!("\\ {remark}")))?;
    }
    for line in patch.lines(budget) {
        match line.role {
            // A solid bar, which shows an added line even where syntax takes all of its green.
            Role::Removed | Role::Added => {
                write!(out, "{}", role_style(line.role).reverse().apply_to(line.sign))?
            }
            _ => write!(out, "{}", line.sign)?,
        }
        for span in &line.spans {
            write!(out, "{}", span_style(line.role, span).apply_to(&span.text))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn role_style(role: Role) -> Style {
    match role {
        Role::Header => Style::new().bold(),
        Role::Hunk => Style::new().cyan(),
        Role::Context => Style::new(),
        Role::Removed => Style::new().red(),
        Role::Added => Style::new().green(),
    }
}

fn span_style(role: Role, span: &Span) -> Style {
    let style = role_style(role);
    match span.class {
        _ if span.is_changed => style.reverse(),
        _ if span.is_stand_in => style.underlined(),
        // Grey would make it look unchanged.
        Some(Class::Comment) if role == Role::Added => style,
        Some(class) => with_syntax(style, class),
        None => style,
    }
}

/// Red and green are taken. Of the other basic colours, yellow is lost on white and blue on black.
fn with_syntax(style: Style, class: Class) -> Style {
    match (class, *HAS_256_COLORS) {
        (Class::Comment, true) => style.color256(244),
        (Class::String, true) => style.color256(136),
        (Class::Keyword, true) => style.color256(134),
        (Class::Constant | Class::Name, true) => style.color256(32),
        (Class::Comment, false) => style.dim(),
        (Class::String | Class::Constant, false) => style.cyan(),
        (Class::Keyword, false) => style.magenta(),
        (Class::Name, false) => style,
    }
}
