//! The process environment: git's variables, and the clock.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};

pub const DAY_MS: i64 = 24 * 60 * 60 * 1000;

const NO_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// What stands in for the user's git variables while fp runs.
pub const GIT_ISOLATION: [(&str, &str); 2] =
    [("GIT_CONFIG_GLOBAL", NO_FILE), ("GIT_CONFIG_NOSYSTEM", "1")];

static USERS_GIT_VARIABLES: OnceLock<HashMap<OsString, OsString>> = OnceLock::new();

fn is_git_variable(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"GIT_")
}

/// Sets the user's `GIT_*` variables and git configuration aside. jj-lib would apply them to the
/// store, where they can point at the real repository or make opening fail.
///
/// # Safety
///
/// Changes the environment, so it must run before any other thread starts.
pub unsafe fn isolate() {
    let variables = USERS_GIT_VARIABLES
        .get_or_init(|| env::vars_os().filter(|(name, _)| is_git_variable(name)).collect());
    for name in variables.keys() {
        unsafe { env::remove_var(name) };
    }
    for (name, value) in GIT_ISOLATION {
        unsafe { env::set_var(name, value) };
    }
}

/// A variable as the user set it, before [`isolate`].
pub fn users_variable(name: &str) -> Option<OsString> {
    match USERS_GIT_VARIABLES.get() {
        Some(variables) if is_git_variable(name.as_ref()) => {
            variables.get(OsStr::new(name)).cloned()
        }
        _ => env::var_os(name),
    }
}

/// A command that runs in the environment fp was started with.
pub fn users_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    if let Some(variables) = USERS_GIT_VARIABLES.get() {
        for (name, _) in GIT_ISOLATION {
            command.env_remove(name);
        }
        command.envs(variables);
    }
    command
}

/// Milliseconds since the epoch. Tests fix it with `FP_TEST_NOW`.
pub fn now_ms() -> i64 {
    test_number("FP_TEST_NOW").unwrap_or_else(|| Utc::now().timestamp_millis())
}

pub fn unix_ms(time: SystemTime) -> i64 {
    DateTime::<Utc>::from(time).timestamp_millis()
}

/// The seed that makes anchor ids repeat in tests.
pub fn id_seed() -> Option<i64> {
    test_number("FP_TEST_SEED")
}

/// The number of threads, for tests that count on the order of system calls.
pub fn worker_count() -> Option<usize> {
    test_number("FP_TEST_WORKERS")?.try_into().ok()
}

/// How many files a project needs to get a watcher, for tests on small ones.
pub fn watch_from() -> Option<u64> {
    test_number("FP_TEST_WATCH_FROM")?.try_into().ok()
}

/// How long a watcher stays without being asked, for tests that cannot wait.
pub fn watcher_idle_time() -> Option<Duration> {
    Some(Duration::from_millis(test_number("FP_TEST_WATCHER_IDLE")?.try_into().ok()?))
}

fn test_number(name: &str) -> Option<i64> {
    env::var(name).ok()?.parse().ok()
}

/// Starts a process that outlives this one and holds none of its streams open.
pub fn detach(command: &mut Command) -> std::io::Result<()> {
    detach_reading(command, Stdio::null())
}

pub fn detach_reading(command: &mut Command, stdin: Stdio) -> std::io::Result<()> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_GROUP_WITHOUT_WINDOW: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_GROUP_WITHOUT_WINDOW);
    }
    let mut child = command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A server lives long enough to have to collect it.
    std::thread::spawn(move || child.wait());
    Ok(())
}
