//! A difference as a patch.

use std::io::{self, IsTerminal as _, Write};

use anyhow::Result;
use console::Style;

use crate::base::text::inert_lines;
use crate::engine::query::Differ;
use crate::model::diff::{Diff, Role, patch};

/// Returns the files whose change a patch cannot express.
pub fn write_patch(out: &mut dyn Write, differ: Differ<'_>, diff: &Diff) -> Result<Vec<String>> {
    // A pipe gets the exact bytes; a screen gets nothing that could steer it.
    let is_for_reading = io::stdout().is_terminal() || console::colors_enabled();
    let mut unshown = Vec::new();
    for file in &diff.files {
        let (old, new) = differ.contents(diff.comparison, file)?;
        let lines = patch::of_file(file, &old, &new);
        unshown.extend(lines.is_empty().then(|| file.path.clone()));
        for line in lines {
            if is_for_reading {
                let text = String::from_utf8_lossy(&line.text);
                let text = format!("{}{}", line.sign(), inert_lines(&text));
                writeln!(out, "{}", role_style(line.role).apply_to(text))?;
            } else {
                out.write_all(&[line.sign().as_bytes(), &line.text, b"\n"].concat())?;
            }
        }
    }
    Ok(unshown)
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
