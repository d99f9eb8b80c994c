//! What each key does.

use std::mem;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Browser, ListCursor, Overlay, Pane};
use crate::app::browse::dialog::{self, BrowserAction, Dialog};

pub const HELP: [(&str, &str); 17] = [
    ("↑ ↓  j k", "move; also PgUp PgDn, and Home End or g G"),
    ("Tab Enter", "go on to the files, then the diff; Esc goes back"),
    ("← →  h l", "change pane, or scroll a wide diff"),
    ("[ ]", "previous or next file"),
    ("z", "give the diff the whole screen"),
    ("d", "what this turn changed, or what a timetravel would do"),
    ("m", "mark this row, then move to another to compare"),
    ("s", "open or close this turn's steps"),
    ("v", "every timeline, or only the current one"),
    ("/", "search titles, prompts, notes and ids"),
    ("@", "go to the anchor that the files are on"),
    ("a", "anchor: seal the files now"),
    ("t", "timetravel to this anchor"),
    ("f", "restore this file as it is in this anchor"),
    ("r", "revert this turn, and keep everything since"),
    ("X", "forget this anchor for good"),
    ("q", "quit"),
];
const SIDEWAYS: u16 = 16;

pub fn press(browser: &mut Browser, key: KeyEvent) {
    // Both at once is AltGr, which types characters.
    let chord = key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
    if chord == KeyModifiers::CONTROL || chord == KeyModifiers::ALT {
        browser.chosen.is_leaving |= key.code == KeyCode::Char('c');
        return;
    }
    if browser.is_writing() {
        return;
    }
    let (chosen, code) = (&mut browser.chosen, key.code);
    match (mem::take(&mut chosen.overlay), code) {
        (Overlay::None, _) => browse(browser, code),
        (Overlay::Search, KeyCode::Esc) => chosen.scope.search.clear(),
        (Overlay::Search, KeyCode::Enter | KeyCode::Down | KeyCode::Up) => {}
        (Overlay::Search, _) => {
            edit(&mut chosen.scope.search, code);
            chosen.overlay = Overlay::Search;
        }
        (Overlay::Title(_), KeyCode::Esc) => {}
        (Overlay::Title(title), KeyCode::Enter) => {
            browser.start(move |project| dialog::seal(project, &title))
        }
        (Overlay::Title(mut title), _) => {
            edit(&mut title, code);
            chosen.overlay = Overlay::Title(title);
        }
        (Overlay::Dialog(dialog), KeyCode::Char('y' | 'Y')) => agree(browser, dialog),
        (overlay, _) => {
            let cursor = ListCursor { at: chosen.overlay_scroll.into(), top: 0, height: 10 };
            if let Some(at) = moved(cursor, u16::MAX.into(), code) {
                (chosen.overlay, chosen.overlay_scroll) = (overlay, at as u16);
            }
        }
    }
}

fn edit(text: &mut String, code: KeyCode) {
    match code {
        KeyCode::Char(c) => text.push(c),
        KeyCode::Backspace => drop(text.pop()),
        _ => {}
    }
}

fn agree(browser: &mut Browser, mut dialog: Dialog) {
    if dialog.questions.len() > 1 {
        dialog.questions.remove(0);
        browser.chosen.overlay = Overlay::Dialog(dialog);
    } else if let Some(plan) = dialog.plan {
        browser.start(|project| plan.carry_out(project));
    }
}

/// Where a key takes a cursor in a list of `length`, if it is a key that moves.
fn moved(ListCursor { at, height, .. }: ListCursor, length: usize, code: KeyCode) -> Option<usize> {
    let to = match code {
        KeyCode::Up | KeyCode::Char('k') => at.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => at + 1,
        KeyCode::PageUp => at.saturating_sub(height),
        KeyCode::PageDown | KeyCode::Char(' ') => at + height,
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => length,
        _ => return None,
    };
    Some(to.min(length.saturating_sub(1)))
}

fn move_in(browser: &mut Browser, pane: Pane, code: KeyCode) {
    let files = browser.files().map_or(0, |files| files.entries.len());
    let chosen = &mut browser.chosen;
    match pane {
        Pane::Anchors => {
            chosen.row.at =
                moved(chosen.row, browser.listing.total(), code).unwrap_or(chosen.row.at)
        }
        Pane::Patch => {
            chosen.line.at = moved(chosen.line, browser.patch.len(), code).unwrap_or(chosen.line.at)
        }
        Pane::ChangedFiles => {
            if let Some(place) = moved(chosen.file, files, code).filter(|&to| to != chosen.file.at)
            {
                browser.choose_file(place);
                browser.chosen.path = browser.entry().map(|entry| entry.path.clone());
            }
        }
    }
}

fn browse(browser: &mut Browser, code: KeyCode) {
    let (selected, path) = (browser.selected(), browser.entry().map(|entry| entry.path.clone()));
    let action = selected.and_then(|id| match code {
        KeyCode::Char('t') => Some(BrowserAction::Timetravel(id)),
        KeyCode::Char('f') => Some(BrowserAction::RestoreFile(id, path?)),
        KeyCode::Char('r') => Some(BrowserAction::Revert(id)),
        KeyCode::Char('X') => Some(BrowserAction::Forget(id)),
        _ => None,
    });
    if let Some(action) = action {
        return browser.start(|project| action.propose(project));
    }
    let chosen = &mut browser.chosen;
    match (code, chosen.pane) {
        (KeyCode::Char('q'), _) => chosen.is_leaving = true,
        (KeyCode::Char('?'), _) => (chosen.overlay, chosen.overlay_scroll) = (Overlay::Help, 0),
        (KeyCode::Char('/'), _) => (chosen.overlay, chosen.pane) = (Overlay::Search, Pane::Anchors),
        (KeyCode::Char('a'), _) => chosen.overlay = Overlay::Title(String::new()),
        (KeyCode::Char('v'), _) => chosen.scope.all ^= true,
        (KeyCode::Char('z'), _) => {
            (chosen.is_zoomed, chosen.pane) = (!chosen.is_zoomed, Pane::Patch)
        }
        (KeyCode::Char('d'), _) => {
            (chosen.as_timetravel, chosen.mark) = (!chosen.as_timetravel, None)
        }
        (KeyCode::Char('m'), _) => {
            chosen.mark = Some(selected).filter(|_| chosen.mark != Some(selected))
        }
        (KeyCode::Char('s'), _) => {
            if let Some((place, id)) = browser.listing.turn_at(chosen.row.at) {
                chosen.row.at = place;
                if !chosen.scope.open.remove(&id.to_string()) {
                    chosen.scope.open.insert(id.to_string());
                }
            }
        }
        (KeyCode::Char('@'), _) => {
            let current = browser.listing.history.reader.history.current();
            let place = current.and_then(|id| browser.listing.place_of(id));
            chosen.row.at = place.unwrap_or(chosen.row.at);
        }
        (KeyCode::Char('['), _) => move_in(browser, Pane::ChangedFiles, KeyCode::Up),
        (KeyCode::Char(']'), _) => move_in(browser, Pane::ChangedFiles, KeyCode::Down),
        (KeyCode::Right | KeyCode::Char('l'), Pane::Patch) => {
            chosen.column = chosen.column.saturating_add(SIDEWAYS)
        }
        (KeyCode::Left | KeyCode::Char('h'), Pane::Patch) if chosen.column > 0 => {
            chosen.column = chosen.column.saturating_sub(SIDEWAYS)
        }
        (KeyCode::Tab, Pane::Patch) => chosen.pane = Pane::Anchors,
        (KeyCode::Tab | KeyCode::Enter | KeyCode::Right | KeyCode::Char('l'), pane) => {
            chosen.pane = if pane == Pane::Anchors { Pane::ChangedFiles } else { Pane::Patch }
        }
        (KeyCode::BackTab, Pane::Anchors) => chosen.pane = Pane::Patch,
        (KeyCode::Esc, Pane::Anchors) if chosen.mark.is_some() => chosen.mark = None,
        (KeyCode::Esc, Pane::Anchors) => chosen.scope.search.clear(),
        (KeyCode::BackTab | KeyCode::Esc | KeyCode::Left | KeyCode::Char('h'), pane) => {
            chosen.pane = if pane == Pane::Patch { Pane::ChangedFiles } else { Pane::Anchors }
        }
        (_, pane) => move_in(browser, pane, code),
    }
    browser.chosen.is_zoomed &= browser.chosen.pane == Pane::Patch;
}
