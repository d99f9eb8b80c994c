//! Ctrl-C, where dying on the spot would leave something behind.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{io, process};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

struct Flags {
    was_pressed: Arc<AtomicBool>,
    exits_at_once: Arc<AtomicBool>,
}

/// As a shell reports Ctrl-C.
const EXIT_CODE: i32 = 130;

/// The first use takes the signal over.
static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { was_pressed: Arc::default(), exits_at_once: Arc::new(true.into()) };
    flag::register_conditional_shutdown(SIGINT, EXIT_CODE, flags.exits_at_once.clone()).ok();
    flag::register(SIGINT, flags.was_pressed.clone()).ok();
    flags
});

/// Runs a prompt, and after Ctrl-C gives back the cursor that it has hidden before exiting.
pub(super) fn during<T>(prompt: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let before = FLAGS.exits_at_once.swap(false, Ordering::Relaxed);
    let answer = prompt();
    FLAGS.exits_at_once.store(before, Ordering::Relaxed);
    if was_pressed() || answer.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::Interrupted) {
        console::Term::stderr().show_cursor().ok();
        process::exit(EXIT_CODE);
    }
    answer
}

/// From now on, Ctrl-C only shows in [`was_pressed`].
pub fn defer() {
    FLAGS.exits_at_once.store(false, Ordering::Relaxed);
}

/// Like [`defer`], and so do `kill` and the closing of the terminal.
pub fn defer_every_end() -> io::Result<()> {
    defer();
    flag::register(SIGTERM, FLAGS.was_pressed.clone())?;
    // Under `nohup`, which takes the terminal away, a hangup must stay ignored.
    #[cfg(unix)]
    if console::Term::stderr().is_term() {
        flag::register(signal_hook::consts::SIGHUP, FLAGS.was_pressed.clone())?;
    }
    Ok(())
}

pub fn was_pressed() -> bool {
    FLAGS.was_pressed.load(Ordering::Relaxed)
}
