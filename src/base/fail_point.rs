//! Places where a test can kill or pause a debug build.
//!
//! `FP_TEST_KILL_AT=N` kills the process at the Nth point it passes. `FP_TEST_PAUSE_AT=NAME` stops
//! it at the first point of that name, until it gets `SIGCONT`; `FP_TEST_PANIC_AT=NAME`
//! panics there.

#[cfg(all(debug_assertions, unix))]
pub fn pass(name: &str) {
    use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    static PAUSED: AtomicBool = AtomicBool::new(false);
    let passed = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    if std::env::var("FP_TEST_KILL_AT").is_ok_and(|at| at.parse() == Ok(passed)) {
        kill_process(getpid(), Signal::KILL).ok();
    }
    assert!(!std::env::var("FP_TEST_PANIC_AT").is_ok_and(|at| at == name), "at {name}");
    if std::env::var("FP_TEST_PAUSE_AT").is_ok_and(|at| at == name)
        && !PAUSED.swap(true, Ordering::Relaxed)
    {
        kill_process(getpid(), Signal::STOP).ok();
    }
}

#[cfg(not(all(debug_assertions, unix)))]
pub fn pass(_: &str) {}
