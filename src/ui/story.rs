//! In full, what the panes cut short.

use super::state::Browser;
use crate::app::anchors::AnchorReport;
use crate::app::browse::dialog::Dialog;
use crate::app::notes::Note;
use crate::app::wording::{self, Line, Tone};
use crate::model::anchors::ToolUse;

pub fn story(browser: &Browser) -> Dialog {
    let lines_of = |tone, text: &str| {
        let lines = text.lines().map(|line| Line::default().and(tone, line.replace('\t', "    ")));
        [Line::default()].into_iter().chain(lines).collect::<Vec<_>>()
    };
    let anchor = browser.listing.row_at(browser.chosen.row.at).and_then(|row| row.anchor);
    let mut lines = vec![
        anchor.as_ref().map_or(Line::plain("The workspace"), |it| Line::default().and_anchor(it)),
    ];
    if let Some(AnchorReport { prompt, notes, tools, .. }) = &anchor {
        lines.extend(prompt.iter().flat_map(|prompt| lines_of(Tone::Plain, prompt)));
        let note = |note: &Note| format!("{}: {}", note.kind.word(), note.text);
        lines.extend(notes.iter().flat_map(|it| lines_of(Tone::Muted, &note(it))));
        let tool = |used: &ToolUse| format!("{} {}", used.tool, wording::tool_target(used));
        lines.extend(tools.iter().flat_map(|it| lines_of(Tone::Changed, &tool(it))));
    }
    lines.extend(browser.troubles.iter().flat_map(|it| lines_of(Tone::Warning, &it.message)));
    Dialog { lines, ..Dialog::default() }
}
