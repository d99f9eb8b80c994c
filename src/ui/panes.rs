//! The screen: anchors on the left; on the right the chosen one, its files and one file's changes.

use console::truncate_str;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize as _};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use super::changes::{draw_files, draw_patch};
use super::overlay::wrap;
use super::state::{Browser, Overlay, Pane};
use crate::app::anchors::Counts;
use crate::app::browse::files::Subject;
use crate::app::browse::listing::{Row, RowKind};
use crate::app::browse::troubles::TroubleKind;
use crate::app::wording::{self, Tone};
use crate::base::text::{count, inert, one_line};
use crate::terminal::show;

const MOST_LANES: usize = 6;
/// From this width on, a row has room for its speedster.
const ROOMY: usize = 54;
const HINTS: [(&str, &str); 8] = [
    ("?", "help"),
    ("t", "timetravel"),
    ("d", "flip diff"),
    ("m", "mark"),
    ("v", "timelines"),
    ("/", "search"),
    ("a", "anchor"),
    ("q", "quit"),
];
const HUNK_HINTS: [(&str, &str); 4] = [
    ("r", "revert this hunk"),
    ("A", "apply it"),
    ("n N", "next, previous"),
    ("Esc", "whole turn"),
];
const SESSION_HINTS: [(&str, &str); 4] =
    [("?", "help"), ("r", "revert this session"), ("A", "apply it"), ("S", "one turn")];
const MOST_DETAILS: usize = 3;

pub fn style(tone: Tone) -> Style {
    show::style_of!(tone, Style::new())
}

pub fn paint(line: &wording::Line) -> Line<'static> {
    line.0.iter().map(|(tone, text)| Span::styled(text.clone(), style(*tone))).collect()
}

pub fn draw(frame: &mut Frame, browser: &mut Browser) {
    let [header, body, footer] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    if browser.chosen.is_zoomed {
        draw_patch(frame, browser, body);
    } else {
        let width = (body.width / 20 * 9).min(70);
        let [left, right] =
            Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(body);
        let details = details(browser, right.width.into());
        let files = browser.files().map_or(1, |files| files.entries.len());
        let files = files.clamp(1, usize::from(body.height / 5).max(1));
        let [top, middle] = [details.len(), files + 2].map(|rows| Constraint::Length(rows as u16));
        let [top, middle, bottom] =
            Layout::vertical([top, middle, Constraint::Fill(1)]).areas(right);
        draw_anchors(frame, browser, left);
        let details: Vec<_> = details.into_iter().map(|line| fit(line, top.width.into())).collect();
        frame.render_widget(Paragraph::new(details), top);
        draw_files(frame, browser, middle);
        draw_patch(frame, browser, bottom);
    }
    draw_header(frame, browser, header);
    draw_footer(frame, browser, footer);
}

/// Ends a line that is too long with an ellipsis.
fn fit(mut line: Line<'static>, mut room: usize) -> Line<'static> {
    line.spans.retain_mut(|span| {
        let is_shown = room > 0;
        if is_shown && span.width() > room {
            span.content = truncate_str(&span.content, room, "…").into_owned().into();
        }
        room = room.saturating_sub(span.width());
        is_shown
    });
    line
}

/// Draws a pane's frame, and gives the area inside.
pub fn frame_pane(
    frame: &mut Frame,
    area: Rect,
    has_focus: bool,
    title: &str,
    corner: &str,
) -> Rect {
    let edge = if has_focus { Style::new().cyan() } else { Style::new().dim() };
    let title = Line::from(format!(" {title} ")).bold().not_dim();
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(edge)
        .title(fit(title, area.width.saturating_sub(2).into()))
        .title_bottom(Line::from(corner).right_aligned());
    frame.render_widget(&block, area);
    block.inner(area)
}

pub fn highlight(line: Line<'static>, has_focus: bool, width: u16) -> Line<'static> {
    if !has_focus {
        return line.bold().underlined();
    }
    Line::from(
        console::pad_str(&line.to_string(), width.into(), console::Alignment::Left, None)
            .into_owned(),
    )
    .reversed()
}

fn draw_header(frame: &mut Frame, browser: &Browser, area: Rect) {
    let name = browser.project.root().file_name().unwrap_or_default().to_string_lossy();
    let mut line = Line::from(vec![" fp ".yellow().bold(), inert(&name).into_owned().bold()]);
    // Whoever seals only by hand has no use for hooks.
    if let Some(trouble) = browser.troubles.iter().find(|it| it.kind != TroubleKind::Unwired) {
        line.push_span(format!("  {}", one_line(&trouble.message)).red());
    }
    if let Some(turn) = browser.open_turns.first() {
        line.push_span(format!("  {}", turn.describe()).yellow());
    }
    frame.render_widget(fit(line, area.width.into()), area);
    if browser.is_busy() {
        frame.render_widget(Line::from(" working… ").dim().right_aligned(), area);
    }
}

fn draw_footer(frame: &mut Frame, browser: &Browser, area: Rect) {
    let (prompt, text) = match &browser.chosen.overlay {
        Overlay::Search => (" Search: ", &browser.chosen.scope.search),
        Overlay::Title(title) => (" Title (Enter seals, Esc cancels): ", title),
        _ => {
            let hints = match browser.subject() {
                Some(Subject::Session(_)) => &SESSION_HINTS[..],
                _ if browser.hunk().is_some() => &HUNK_HINTS,
                _ => &HINTS,
            };
            let hint = |&(key, what)| [format!(" {key} ").cyan().bold(), Span::from(what).dim()];
            return frame.render_widget(Line::from_iter(hints.iter().flat_map(hint)), area);
        }
    };
    let line = Line::from(vec![prompt.cyan().bold(), inert(text).into()]);
    let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
    let hidden = width.saturating_sub(area.width.saturating_sub(1));
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    frame.set_cursor_position((area.x + width - hidden, area.y));
}

fn draw_anchors(frame: &mut Frame, browser: &mut Browser, area: Rect) {
    let (listing, has_focus) = (&browser.listing, browser.chosen.pane == Pane::Anchors);
    let title = match listing.scope.search.trim() {
        "" if listing.scope.all => format!("{}, all shown", listing.history.heading()),
        "" => listing.history.heading(),
        search => format!("Search: {}", inert(search)),
    };
    let so_far = if listing.is_searching { " so far" } else { "" };
    let total = format!(" {}{so_far} ", count(listing.anchors, "anchor"));
    let area = frame_pane(frame, area, has_focus, &title, &total);
    browser.chosen.row.scroll_into_view(area.height.into());
    let (cursor, mut lines, mut end) = (browser.chosen.row, Vec::new(), 0);
    let rows = listing.rows(cursor.top, cursor.height);
    let lanes = rows.iter().map(|row| row.graph.above.len()).max().unwrap_or(1).min(MOST_LANES);
    for (row, place) in rows.iter().zip(cursor.top..) {
        if let Some(git) = &row.git {
            let line = Line::from_iter([gutter(row, lanes)].into_iter().chain(paint(git)));
            lines.push(fit(line, area.width.into()).dim());
        }
        let line = row_line(browser, row, place, lanes, area.width.into());
        if place == cursor.at {
            lines.push(highlight(line, has_focus, area.width));
            end = lines.len();
        } else {
            lines.push(line);
        }
    }
    if listing.anchors == 0 && listing.scope.search.is_empty() {
        lines.extend(
            ["", "  a seals the first anchor.", "  `fp setup` seals every turn."].map(Line::from),
        );
    }
    // Git headings take lines too.
    lines.drain(..end.saturating_sub(cursor.height));
    frame.render_widget(Paragraph::new(lines), area);
}

/// The lines that enter a row from above.
fn gutter(row: &Row, lanes: usize) -> Span<'static> {
    let cell = |lane| if row.graph.above.get(lane) == Some(&true) { "│ " } else { "  " };
    (0..lanes).map(cell).collect::<String>().into()
}

fn count_spans(counts: Counts) -> impl Iterator<Item = Span<'static>> {
    let span = |(tone, text)| Span::styled(format!(" {text}"), style(tone));
    wording::counts(counts).into_iter().map(span)
}

fn row_line(
    browser: &Browser,
    row: &Row,
    place: usize,
    lanes: usize,
    width: usize,
) -> Line<'static> {
    let id = browser.listing.id_at(place);
    let (mut line, mut end) = (Line::default(), Line::default());
    match (&row.anchor, row.kind) {
        (Some(anchor), RowKind::Anchor) => {
            let drawn = row.graph.draw(wording::mark(anchor));
            let cell = |c: char| match c {
                '@' => "@".green().bold(),
                c => c.to_string().into(),
            };
            line.extend(drawn.chars().chain(std::iter::repeat(' ')).take(lanes * 2).map(cell));
            line.extend(anchor.flashpoint.then(|| "↯ ".yellow().bold()));
            let is_open = browser.listing.scope.open.contains(&anchor.id);
            line.extend(
                (row.steps + row.loose_steps > 0).then(|| if is_open { "▾ " } else { "▸ " }.cyan()),
            );
        }
        (_, RowKind::Step) => line.extend([gutter(row, lanes), "· ".into()]),
        (_, RowKind::Fork) => line.push_span("├─╴"),
        _ => line.push_span(format!("{:1$}", "◇", lanes * 2).cyan()),
    }
    if browser.chosen.mark == Some(id) {
        line.push_span("[from] ".magenta().bold());
    }
    line.push_span(row.title.clone());
    if let Some(anchor) = row.anchor.as_ref().filter(|_| row.kind != RowKind::Fork) {
        let counts = id.and_then(|id| *browser.counts.get(&id)?);
        end.extend(counts.into_iter().flat_map(count_spans));
        if width >= ROOMY {
            end.push_span(format!(" {:>11.11}", inert(&anchor.speedster)).cyan());
        }
        end.push_span(
            format!(" {:>3}", row.age.trim_end_matches(" ago").trim_start_matches("just ")).dim(),
        );
    }
    let room = width.saturating_sub(end.width());
    let mut line = fit(line, room);
    line.push_span(" ".repeat(room.saturating_sub(line.width())));
    line.extend(end);
    let is_off_path = row.anchor.as_ref().is_some_and(|anchor| !anchor.on_current_path);
    if is_off_path || row.kind == RowKind::Step { line.dim() } else { line }
}

fn details(browser: &Browser, width: usize) -> Vec<Line<'static>> {
    let Some(row) = browser.listing.rows(browser.chosen.row.at, 1).pop() else {
        let verdict =
            if browser.listing.is_searching { " Searching…" } else { " No anchor fits." };
        return vec![verdict.into(), " Esc ends the search.".dim().into()];
    };
    let Some(anchor) = row.anchor else {
        return vec![" The workspace".bold().into(), " Your files as they are now".dim().into()];
    };
    let place = match anchor.timeline {
        0 => "step".to_owned(),
        number => format!("#{number}"),
    };
    let mut lines = vec![
        Line::from(vec![
            format!(" {} ", anchor.id).magenta().bold(),
            wording::title(&anchor).bold(),
        ]),
        Line::from(vec![
            format!(" {}", inert(&anchor.speedster)).cyan(),
            format!(" · {} · {place}", row.time).dim(),
        ]),
    ];
    let prompt = anchor.prompt.as_deref().map(one_line).filter(|prompt| *prompt != anchor.title);
    lines.extend(prompt.map(|prompt| Line::from(format!(" > {prompt}")).italic()));
    for note in anchor.notes.iter().take(2) {
        let kind = format!(" {}: ", note.kind.word()).blue();
        lines.push(Line::from(vec![kind, one_line(&note.text).into()]));
    }
    let tools = anchor.tools.chunks(1).map(|used| format!(" {}", wording::tools(used)).yellow());
    lines.extend(tools.take(MOST_DETAILS).map(Line::from));
    let found = row.found.filter(|found| !found.label.is_empty());
    lines.extend(found.map(|found| " found: ".blue() + found.label.into()));
    let remarks = browser.files().into_iter().flat_map(|files| &files.remarks).take(MOST_DETAILS);
    let remarks =
        remarks.flat_map(|it| wrap(&it.as_str().yellow().into(), width.saturating_sub(1)));
    lines.extend(remarks.map(|line| Line::from_iter([" ".into()].into_iter().chain(line))));
    lines
}
