//! The panes of a comparison: its files, and one file's changes.

use console::truncate_str;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Modifier, Style, Stylize as _};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::overlay::wrap;
use super::panes::{frame_pane, highlight, paint, style};
use super::state::{Browser, Pane};
use crate::app::browse::dialog::Dialog;
use crate::app::browse::patch::ShownLine;
use crate::app::wording::Tone;
use crate::base::text::count;
use crate::model::diff::Role;
use crate::terminal::paint::Look;

const REST: &str = "The rest is too long to show here; `fp diff` prints it all.";

pub fn draw_files(frame: &mut Frame, browser: &mut Browser, area: Rect) {
    let reader = &browser.listing.history.reader;
    let title = browser.subject().map_or("Files".to_owned(), |subject| subject.title(reader));
    let (files, has_focus) = (browser.files().cloned(), browser.chosen.pane == Pane::ChangedFiles);
    let entries = files.as_ref().map_or(&[][..], |files| &files.entries);
    let corner = match entries.len() {
        0 => String::new(),
        total => format!(" {} of {} ", browser.chosen.file.at + 1, count(total, "file")),
    };
    let area = frame_pane(frame, area, has_focus, &title, &corner);
    browser.chosen.file.scroll_into_view(area.height.into());
    let cursor = browser.chosen.file;
    let mut lines = Vec::new();
    for (place, entry) in entries.iter().enumerate().skip(cursor.top).take(cursor.height) {
        let status =
            Span::styled(format!("{} ", entry.status), style(Tone::of_status(entry.status)));
        let line =
            Line::from(vec![status, tail(&entry.label, area.width.saturating_sub(2)).into()]);
        lines.push(if place == cursor.at { highlight(line, has_focus, area.width) } else { line });
    }
    if files.is_some() && entries.is_empty() {
        lines.push("No file differs.".dim().into());
    }
    frame.render_widget(Paragraph::new(lines), area);
}

/// The end of a path that is too long, since that is where its name is.
fn tail(path: &str, width: u16) -> String {
    let backward: String = path.chars().rev().collect();
    truncate_str(&backward, usize::from(width).max(1), "…").chars().rev().collect()
}

pub fn draw_patch(frame: &mut Frame, browser: &mut Browser, area: Rect) {
    let label = browser.entry().map(|entry| tail(&entry.label, area.width.saturating_sub(4)));
    let counts = browser.patch().filter(|patch| patch.added + patch.removed > 0);
    let corner = counts.map_or(String::new(), |it| format!(" +{} -{} ", it.added, it.removed));
    let has_focus = browser.chosen.pane == Pane::Patch;
    let area = frame_pane(frame, area, has_focus, label.as_deref().unwrap_or("Diff"), &corner);
    if let Some(error) = &browser.failure {
        let lines: Vec<_> = Dialog::of_error(error).lines.iter().map(paint).collect();
        return frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
    }
    let Some(patch) = browser.patch() else { return };
    let remarks = patch.remarks.iter().map(String::as_str).chain(patch.is_cut.then_some(REST));
    let remarks =
        remarks.map(|remark| Line::styled(remark.to_owned(), style_of(Look::of_remark())));
    let remarks: Vec<_> = remarks.flat_map(|line| wrap(&line, area.width.into())).collect();
    let heights = [Constraint::Length(remarks.len() as u16), Constraint::Fill(1)];
    let [above, area] = Layout::vertical(heights).areas(area);
    frame.render_widget(Paragraph::new(remarks), above);

    let height = usize::from(area.height);
    let top = browser.chosen.line.at.min(patch.lines.len().saturating_sub(height));
    let shown = &patch.lines[top..patch.lines.len().min(top + height)];
    draw_lines(frame, shown, browser.hunk(), browser.chosen.column, area);
    (browser.chosen.line.at, browser.chosen.line.height) = (top, height);
}

fn draw_lines(
    frame: &mut Frame,
    lines: &[ShownLine],
    hunk: Option<&String>,
    column: u16,
    area: Rect,
) {
    let number = |line: &ShownLine| line.numbers.1.or(line.numbers.0);
    let digits = lines.iter().filter_map(number).max().unwrap_or(0).to_string().len().max(2);
    let (mut margin, mut text) = (Vec::new(), Vec::new());
    for line in lines {
        let sign = match line.role {
            Role::Added => "+",
            Role::Removed => "-",
            _ => " ",
        };
        let number = number(line).map(|number| number.to_string()).unwrap_or_default();
        let bar = if hunk.is_some() && line.hunk.as_ref() == hunk { "▌" } else { " " };
        let sign = Span::styled(sign, style_of(Look::of_sign(line.role)));
        margin.push(format!("{number:>digits$}").dim() + bar.cyan() + sign);
        let spans = line.spans.iter();
        text.push(Line::from_iter(
            spans.map(|it| Span::styled(&it.text, style_of(Look::of_span(line.role, it)))),
        ));
    }
    let widths = [Constraint::Length(digits as u16 + 2), Constraint::Fill(1)];
    let [left, right] = Layout::horizontal(widths).areas(area);
    frame.render_widget(Paragraph::new(margin), left);
    frame.render_widget(Paragraph::new(text).scroll((0, column)), right);
}

fn style_of(look: Look) -> Style {
    let color = look.color.map(|color| match color {
        console::Color::Red => Color::Red,
        console::Color::Green => Color::Green,
        console::Color::Cyan => Color::Cyan,
        console::Color::Magenta => Color::Magenta,
        console::Color::Color256(index) => Color::Indexed(index),
        _ => Color::Reset,
    });
    let mut style = Style { fg: color, ..Style::new() };
    style.add_modifier.set(Modifier::BOLD, look.is_bold);
    style.add_modifier.set(Modifier::DIM, look.is_dim);
    style.add_modifier.set(Modifier::REVERSED, look.is_reversed);
    style.add_modifier.set(Modifier::UNDERLINED, look.is_underlined);
    style
}
