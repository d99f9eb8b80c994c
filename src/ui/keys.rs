//! What each key does.

use std::mem;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Aspect, Browser, ListCursor, Overlay, Pane};
use super::story::story;
use crate::app::browse::dialog::{self, BrowserAction, Dialog, Offer, Work};
use crate::app::browse::files::Subject;
use crate::model::diff::Comparison;
use crate::model::files::Kind;

pub const HELP: [(&str, &str); 20] = [
    ("↑ ↓  j k", "move; also PgUp PgDn, and Home End or g G"),
    ("Tab Enter", "go on to the files, then the diff; Esc goes back"),
    ("← →  h l", "change pane, or scroll a wide diff"),
    ("[ ]  N n", "previous or next file; choose a hunk, for r and A"),
    ("i", "the whole prompt, notes and commands, and any trouble"),
    ("z", "give the diff the whole screen"),
    ("d", "what this turn changed, or what a timetravel would do"),
    ("S", "the net work of this turn's session"),
    ("m", "mark this row, then move to another to compare"),
    ("s", "open or close this turn's steps"),
    ("v", "every timeline, or only the current one"),
    ("/", "search titles, prompts, ids, paths and changed lines"),
    ("@", "go to the anchor that the files are on"),
    ("a", "anchor: seal the files now"),
    ("t", "timetravel to this anchor"),
    ("f", "restore this file as it is in this anchor"),
    ("r  R", "revert this turn, session or hunk; or its change to this file"),
    ("A  P", "apply this turn, session or hunk; or its change to this file"),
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
        (Overlay::Dialog(mut dialog), KeyCode::Char(key))
            if dialog.offers.first().is_some_and(|offer| key_of(offer) == key) =>
        {
            let action = dialog.offers.swap_remove(0).action;
            browser.start(|project| action.propose(project));
        }
        (overlay, _) => {
            let cursor = ListCursor { at: chosen.overlay_scroll.into(), top: 0, height: 10 };
            if let Some(at) = moved(cursor, u16::MAX.into(), code) {
                (chosen.overlay, chosen.overlay_scroll) = (overlay, at as u16);
            }
        }
    }
}

pub fn key_of(offer: &Offer) -> char {
    offer.label.chars().next().unwrap_or_default().to_ascii_lowercase()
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
    let lines = browser.patch().map_or(0, |patch| patch.lines.len());
    let chosen = &mut browser.chosen;
    match pane {
        Pane::Anchors => {
            chosen.row.at =
                moved(chosen.row, browser.listing.total(), code).unwrap_or(chosen.row.at)
        }
        Pane::Patch => chosen.line.at = moved(chosen.line, lines, code).unwrap_or(chosen.line.at),
        Pane::ChangedFiles => {
            if let Some(place) = moved(chosen.file, files, code).filter(|&to| to != chosen.file.at)
            {
                browser.choose_file(place);
                browser.chosen.path = browser.entry().map(|entry| entry.path.clone());
            }
        }
    }
}

/// Chooses the hunk after or before the chosen one or, with none, the first from the top line on.
fn choose_hunk(browser: &mut Browser, is_forward: bool) {
    const LINES_ABOVE: usize = 3;
    let Some(patch) = browser.patch() else { return };
    let ids =
        patch.lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.hunk.as_ref()?)));
    let mut starts: Vec<_> = ids.collect();
    starts.dedup_by_key(|(_, id)| *id);
    let place = match starts.iter().position(|(_, id)| Some(*id) == browser.hunk()) {
        Some(place) if is_forward => place + 1,
        Some(place) => place.saturating_sub(1),
        None => starts.partition_point(|(at, _)| *at < browser.chosen.line.at),
    };
    if let Some((at, id)) = starts.get(place).or(starts.last()).map(|(at, id)| (*at, (*id).clone()))
    {
        let chosen = &mut browser.chosen;
        (chosen.hunk, chosen.line.at) = (Some(id), at.saturating_sub(LINES_ABOVE));
        chosen.pane = Pane::Patch;
    }
}

fn action(browser: &Browser, code: KeyCode) -> Option<BrowserAction> {
    let id = browser.selected()?.to_string();
    let subject = browser.subject()?;
    let is_its_diff =
        matches!(subject, Subject::Session(_) | Subject::Compared(Comparison::Turn(_)));
    let work = match subject {
        Subject::Session(session) => Work { session: Some(session), ..Work::default() },
        Subject::Compared(_) => Work {
            id: Some(id.clone()),
            hunks: browser.hunk().into_iter().cloned().collect(),
            ..Work::default()
        },
    };
    // A folder's path would stand for all that is in it.
    let file = browser.entry().filter(|entry| entry.kind != Kind::Folder);
    let in_file = |work: Work| {
        let file = file.filter(|file| !file.brought && is_its_diff)?;
        let paths = [&file.path].into_iter().chain(&file.old_path).cloned().collect();
        Some(Work { paths, hunks: Vec::new(), ..work })
    };
    Some(match code {
        KeyCode::Char('t') => BrowserAction::Timetravel { id, paths: Vec::new() },
        KeyCode::Char('f') => BrowserAction::Timetravel { id, paths: vec![file?.path.clone()] },
        KeyCode::Char('r') => BrowserAction::Revert(work),
        KeyCode::Char('A') => BrowserAction::Apply(work),
        KeyCode::Char('R') => BrowserAction::Revert(in_file(work)?),
        KeyCode::Char('P') => BrowserAction::Apply(in_file(work)?),
        KeyCode::Char('X') => BrowserAction::Forget { id },
        _ => return None,
    })
}

fn browse(browser: &mut Browser, code: KeyCode) {
    if let Some(action) = action(browser, code) {
        return browser.start(|project| action.propose(project));
    }
    if code == KeyCode::Char('i') {
        (browser.chosen.overlay, browser.chosen.overlay_scroll) =
            (Overlay::Dialog(story(browser)), 0);
        return;
    }
    let (selected, has_hunk) = (browser.selected(), browser.hunk().is_some());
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
        (KeyCode::Char(key @ ('d' | 'S')), _) => {
            let aspect = if key == 'd' { Aspect::Timetravel } else { Aspect::Session };
            chosen.aspect = if chosen.aspect == aspect { Aspect::Turn } else { aspect };
            chosen.mark = None;
        }
        (KeyCode::Char(key @ ('n' | 'N')), _) => choose_hunk(browser, key == 'n'),
        (KeyCode::Esc, _) if has_hunk => chosen.hunk = None,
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
