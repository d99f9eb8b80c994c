//! The help and the dialogs, which lie over the panes.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Stylize as _;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::keys::{HELP, key_of};
use super::panes::paint;
use super::state::{Browser, Overlay};

const WIDTH: u16 = 80;
const LEGEND: &str = "@ you are here   ○ off current path   ↯ flashpoint   ▸ has steps";

pub fn draw(frame: &mut Frame, browser: &mut Browser) {
    let (body, prompt): (Vec<_>, _) = match &browser.chosen.overlay {
        Overlay::Help => {
            let line = |(keys, what): (&str, &'static str)| {
                Line::from(vec![format!("{keys:11}").cyan().bold(), what.into()])
            };
            (HELP.map(line).into(), Line::from(LEGEND).dim())
        }
        Overlay::Dialog(dialog) => {
            let ask = |question| paint(question).bold() + " [y/N]".cyan();
            let close = || match dialog.offers.first() {
                Some(offer) => {
                    let key = format!("{} ", key_of(offer)).cyan().bold();
                    key + offer.label.into() + ". Any other key closes this.".dim()
                }
                None => Line::from("Any key closes this.").dim(),
            };
            (
                dialog.lines.iter().map(paint).collect(),
                dialog.questions.first().map_or_else(close, ask),
            )
        }
        _ => return,
    };
    let width = WIDTH.min(frame.area().width);
    let room = usize::from(width.saturating_sub(4));
    let mut body: Vec<_> = body.iter().flat_map(|line| wrap(line, room)).collect();
    let prompt = wrap(&prompt, room);
    let height = (body.len() + prompt.len() + 3).min(frame.area().height.into()) as u16;
    let area = frame.area().centered(Constraint::Length(width), Constraint::Length(height));
    let mut block =
        Block::bordered().border_type(BorderType::Rounded).padding(Padding::horizontal(1));
    let heights = [Constraint::Fill(1), Constraint::Length(prompt.len() as u16)];
    let [above, below] = Layout::vertical(heights).spacing(1).areas(block.inner(area));

    // A long list gives way in the middle, so that the total and the warnings stay in sight.
    let (hidden, kept) = (body.len().saturating_sub(above.height.into()), above.height / 2);
    let scroll = usize::from(browser.chosen.overlay_scroll).min(hidden);
    browser.chosen.overlay_scroll = scroll as u16;
    body.drain(..scroll);
    if hidden > scroll {
        let gap = usize::from(kept)..=usize::from(kept) + hidden - scroll;
        let more = Line::from(format!("  ↓ {} more lines", hidden - scroll + 1)).dim();
        if *gap.end() < body.len() {
            body.splice(gap, [more]);
        }
        block = block.title_bottom(Line::from(" ↑↓ scroll ").right_aligned());
    }
    frame.render_widget(Block::new().dim(), frame.area());
    frame.render_widget(Clear, area);
    frame.render_widget(block.cyan(), area);
    frame.render_widget(Paragraph::new(body).reset(), above);
    frame.render_widget(Paragraph::new(prompt).reset(), below);
}

/// Breaks at spaces where it can. A dialog's height must be known before it is drawn.
pub fn wrap(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    let (mut lines, mut last) = (Vec::new(), Line::default());
    for span in &line.spans {
        let style = line.style.patch(span.style);
        for word in span.content.split_inclusive(' ') {
            let letters: Vec<_> = word.chars().collect();
            for piece in letters.chunks((width / 2).max(1)).map(String::from_iter) {
                if last.width() + Span::raw(piece.trim_end()).width() > width {
                    lines.push(std::mem::take(&mut last));
                }
                last.push_span(Span::styled(piece, style));
            }
        }
    }
    lines.push(last);
    lines
}
