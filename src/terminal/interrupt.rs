//! Ctrl-C, where dying on the spot would leave something behind.

use std::process;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static WAS_PRESSED: AtomicBool = AtomicBool::new(false);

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

pub fn was_pressed() -> bool {
    WAS_PRESSED.load(Ordering::Relaxed)
}
