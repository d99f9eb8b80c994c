//! A hermetic place to run fp: its own home, an empty environment, a fixed clock and fixed ids.

use std::ffi::OsStr;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::Value;
use tempfile::TempDir;

pub const FP: &str = env!("CARGO_BIN_EXE_fp");
/// 09:00 UTC on 2 March 2026.
const START_MS: i64 = 1_772_442_000_000;

pub struct Sandbox {
    _guard: TempDir,
    /// The folder that holds `home` and `project`. Output shows it as `$SANDBOX`.
    pub top: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    now_ms: AtomicI64,
}

#[must_use = "check the result"]
pub struct Run {
    pub stdout: String,
    pub stderr: String,
    /// Stdout exactly as it was written.
    pub bytes: Vec<u8>,
    /// The exit code, or -1 after a signal.
    pub code: i32,
}

impl Run {
    /// Stdout of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stdout)?;
        if !self.stderr.is_empty() {
            write!(f, "--- stderr\n{}", self.stderr)?;
        }
        if self.code != 0 {
            writeln!(f, "--- exit {}", self.code)?;
        }
        Ok(())
    }
}

impl Sandbox {
    /// An empty project without git.
    pub fn new() -> Self {
        let guard = tempfile::Builder::new().prefix("fp-test").tempdir().unwrap();
        let top = dunce::canonicalize(guard.path()).unwrap();
        let (home, project) = (top.join("home"), top.join("project"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&project).unwrap();
        Self { _guard: guard, top, home, project, now_ms: AtomicI64::new(START_MS) }
    }

    /// An empty git repository on the branch `main`.
    pub fn with_git() -> Self {
        let sandbox = Self::new();
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox
    }

    /// Where spares and rescue copies are kept.
    pub fn data_folder(&self) -> PathBuf {
        let mac = cfg!(target_os = "macos");
        self.home
            .join(if mac { "Library/Application Support" } else { ".local/share" })
            .join("flashpoint")
    }

    /// For damage that the spare would mend.
    pub fn without_spare(self) -> Self {
        self.write(self.data_folder().join("off"), "");
        self
    }

    /// `program` in the project, with an empty `PATH`. Each call moves the clock on by a second.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let now_ms = self.now_ms.fetch_add(1000, Ordering::Relaxed);
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear();
        command
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home)
            .env("PATH", "")
            .env("SHELL", "/bin/sh")
            .env("TZ", "UTC");
        command.env("FP_TEST_NOW", now_ms.to_string()).env("FP_TEST_SEED", "1");
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
    }

    /// Like [`Self::command`], with the machine's `PATH`.
    pub fn command_with_path(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub fn run(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap_or_else(|error| {
            panic!(
                "This test needs `{}`, which did not start: {error}",
                command.get_program().display()
            )
        });
        self.finished(output)
    }

    pub fn run_with_stdin(&self, command: Command, stdin: impl Into<Vec<u8>>) -> Run {
        self.finished(assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap())
    }

    pub fn finished(&self, output: std::process::Output) -> Run {
        let text =
            |bytes| String::from_utf8_lossy(bytes).replace(self.top.to_str().unwrap(), "$SANDBOX");
        Run {
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            bytes: output.stdout.clone(),
            code: output.status.code().unwrap_or(-1),
        }
    }

    pub fn fp(&self, args: &[&str]) -> Run {
        self.run(self.command(FP).args(args))
    }

    /// Real git, which must succeed; returns its stdout without the last line break.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut command = self.command_with_path("git");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
            command.env(format!("GIT_{role}_DATE"), "2026-03-02T09:00:00Z");
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "protocol.file.allow=always"]);
        self.run(command.args(args)).ok().trim_end_matches('\n').to_owned()
    }

    pub fn pass_minutes(&self, minutes: i64) {
        self.now_ms.fetch_add(minutes * 60_000, Ordering::Relaxed);
    }

    /// For a test in which fp compares its clock with the times of files.
    #[cfg(unix)]
    pub fn catch_up(&self) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap();
        self.now_ms.store(now.as_millis() as i64, Ordering::Relaxed);
    }

    /// The time that the last command was given, plus the minutes that have passed since.
    #[cfg(unix)]
    pub fn last_command_ms(&self) -> i64 {
        self.now_ms.load(Ordering::Relaxed) - 1000
    }

    /// A path in the project; an absolute one stays as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project.join(path)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Removes a file, a link or a whole folder.
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }
}

/// A number from the environment of the tests.
#[cfg(unix)]
pub fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
