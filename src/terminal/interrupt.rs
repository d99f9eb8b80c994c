//! Ctrl-C, where dying on the spot would leave something behind.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};
use std::{io, process};

static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static WAS_PRESSED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Gives back the cursor that a prompt has hidden, and exits as a shell would report Ctrl-C.
pub(super) fn quit() -> ! {
    console::Term::stderr().show_cursor().ok();
    process::exit(130)
}

/// From now on, Ctrl-C goes through [`quit`].
pub(super) fn catch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let handler = || match IS_DEFERRED.load(Ordering::Relaxed) {
            true => WAS_PRESSED.store(true, Ordering::Relaxed),
            false => quit(),
        };
        ctrlc::set_handler(handler).ok();
    });
}

/// From now on, Ctrl-C only shows in [`was_pressed`].
pub fn defer() {
    IS_DEFERRED.store(true, Ordering::Relaxed);
    catch();
}

/// Like [`defer`], and so do `kill` and the closing of the terminal.
pub fn defer_every_end() -> io::Result<()> {
    defer();
    signal_hook::flag::register(signal_hook::consts::SIGTERM, WAS_PRESSED.clone())?;
    // Under `nohup`, which takes the terminal away, a hangup must stay ignored.
    #[cfg(unix)]
    if console::Term::stderr().is_term() {
        signal_hook::flag::register(signal_hook::consts::SIGHUP, WAS_PRESSED.clone())?;
    }
    Ok(())
}

pub fn was_pressed() -> bool {
    WAS_PRESSED.load(Ordering::Relaxed)
}
