//! `fp ui`: the terminal browser. `state` is what it knows, `keys` changes that, the rest draws it.

mod changes;
mod keys;
mod loader;
mod overlay;
mod panes;
mod state;
mod story;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::state::Browser;
use crate::engine::Project;

/// Work that ends within this time never shows as loading.
const BLINK: Duration = Duration::from_millis(30);
const IDLE: Duration = Duration::from_millis(400);

pub fn run(project: Project) -> Result<()> {
    let mut browser = Browser::open(project)?;
    // This also installs the panic hook that gives the terminal back.
    let mut terminal = ratatui::try_init()?;
    let result = browse(&mut terminal, &mut browser);
    ratatui::restore();
    result
}

fn browse(terminal: &mut DefaultTerminal, browser: &mut Browser) -> Result<()> {
    let is_told_to_end = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGTERM, is_told_to_end.clone())?;
    while !browser.is_over() {
        let start = Instant::now();
        browser.catch_up();
        while browser.is_busy() && start.elapsed() < BLINK {
            thread::sleep(Duration::from_millis(2));
            browser.catch_up();
        }
        terminal.draw(|frame| {
            panes::draw(frame, browser);
            overlay::draw(frame, browser);
        })?;
        #[cfg(debug_assertions)]
        assert!(std::env::var_os("FP_TEST_PANIC").is_none(), "a test asked for this panic");
        let mut patience = if browser.is_busy() { BLINK } else { IDLE };
        while event::poll(patience)? {
            match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => keys::press(browser, key),
                _ => {}
            }
            patience = Duration::ZERO;
        }
        browser.chosen.is_leaving |= is_told_to_end.load(Ordering::Relaxed);
    }
    Ok(())
}
