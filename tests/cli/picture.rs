//! What a folder holds, read without fp; and shorthands for the commands that most tests use.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Run, Sandbox};

#[derive(Clone, PartialEq, Eq)]
pub enum Thing {
    File(Vec<u8>, u32),
    Link(String),
    Folder(u32),
    Other,
}

impl std::fmt::Debug for Thing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(bytes, mode) => {
                write!(f, "file {mode:o} \"{}\"", bytes[..bytes.len().min(80)].escape_ascii())
            }
            Self::Link(target) => write!(f, "link to {target}"),
            Self::Folder(mode) => write!(f, "folder {mode:o}"),
            Self::Other => write!(f, "special file"),
        }
    }
}

pub type Picture = BTreeMap<String, Thing>;

/// Bytes that do not compress.
pub fn noise(bytes: u32) -> Vec<u8> {
    (0..bytes / 4)
        .flat_map(|word| word.wrapping_mul(0x9e37_79b9).wrapping_mul(word | 1).to_be_bytes())
        .collect()
}

/// Everything below `top` but the names in `skipped`.
pub fn picture_of(top: &Path, skipped: &[&str]) -> Picture {
    let mut picture = Picture::new();
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if skipped.iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            #[cfg(unix)]
            let mode = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o7777;
            #[cfg(not(unix))]
            let mode = 0;
            let thing = match metadata.file_type() {
                kind if kind.is_symlink() => {
                    Thing::Link(fs::read_link(&path).unwrap().to_string_lossy().into())
                }
                kind if kind.is_file() => Thing::File(fs::read(&path).unwrap_or_default(), mode),
                kind if kind.is_dir() => Thing::Folder(mode),
                _ => Thing::Other,
            };
            let names: Vec<_> =
                path.strip_prefix(top).unwrap().iter().map(|name| name.to_string_lossy()).collect();
            picture.insert(names.join("/"), thing);
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

pub fn holds(picture: &Picture, text: &str) -> bool {
    let has_text = |bytes| String::from_utf8_lossy(bytes).contains(text);
    picture.values().any(|thing| matches!(thing, Thing::File(bytes, _) if has_text(bytes)))
}

impl Sandbox {
    /// The project without its `.git`, `.jj` and `.fp` folders.
    pub fn picture(&self) -> Picture {
        picture_of(&self.project, &[".git", ".jj", ".fp"])
    }

    /// Seals a change, and returns the new id.
    #[track_caller]
    pub fn anchor(&self, title: &str) -> String {
        self.anchor_with(&["-m", title])
    }

    #[track_caller]
    pub fn anchor_with(&self, args: &[&str]) -> String {
        let run = self.fp(&[&["anchor", "--json"], args].concat());
        assert_eq!(run.code, 0, "{run}");
        let report = run.json();
        assert_eq!(report["sealed"], true, "nothing was sealed for {args:?}");
        report["anchor"]["id"].as_str().unwrap().to_owned()
    }

    /// Writes a file and seals it as a speedster's turn.
    #[track_caller]
    pub fn turn(&self, title: &str, path: &str, content: &str) -> String {
        self.write(path, content);
        self.anchor_with(&["-m", title, "--speedster", "claude-code", "--session", "s1"])
    }

    /// A timetravel that must succeed.
    #[track_caller]
    pub fn travel(&self, anchor: &str) -> Value {
        let run = self.fp(&["timetravel", anchor, "--yes", "--json"]);
        assert_eq!(run.code, 0, "{run}");
        run.json()
    }

    /// The ids of all anchors, newest first.
    pub fn anchor_ids(&self) -> Vec<String> {
        let rows = self.fp(&["_timeline"]).json()["rows"].as_array().unwrap().clone();
        rows[1..].iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn assert_nothing_to_seal(&self) {
        let status = self.fp(&["status", "--json"]).json();
        assert_eq!(status["unsealed"], serde_json::json!([]));
        assert_eq!(self.fp(&["anchor", "--json"]).json()["sealed"], false);
    }

    /// A file of an anchor, if it holds one there.
    pub fn show(&self, anchor: &str, path: &str) -> Option<String> {
        let run = self.fp(&["_show", anchor, path]);
        (run.code == 0).then_some(run.stdout)
    }

    /// Runs fp in the folder above the project, which may be gone.
    pub fn fp_outside(&self, args: &[&str]) -> Run {
        self.run(self.command(crate::harness::FP).current_dir(&self.top).args(args))
    }

    /// The names of the folders that `fp recover` lists as vanished.
    pub fn vanished(&self) -> Vec<String> {
        let listing = self.fp_outside(&["recover", "--json"]).json();
        let name = |it: &Value| {
            Path::new(it["root"].as_str().unwrap()).file_name().unwrap().display().to_string()
        };
        listing["projects"].as_array().unwrap().iter().map(name).collect()
    }

    /// Deletes the project's folder, and has it rebuilt.
    #[track_caller]
    pub fn lose_and_recover(&self) {
        self.remove(&self.project);
        self.fp_outside(&["recover", "project", "--yes"]).ok();
    }

    pub fn sh(&self, script: &str) -> String {
        self.run(self.command_with_path("bash").args(["-ec", script, crate::harness::FP])).ok()
    }

    /// Runs fp with `git` on PATH, which upkeep needs.
    pub fn fp_with_git(&self, args: &[&str]) -> Run {
        self.run(self.command_with_path(crate::harness::FP).args(args))
    }

    #[cfg(unix)]
    pub fn stored_history(&self) -> flashpoint::model::anchors::History {
        use flashpoint::engine::{Project, Reader};
        Reader::open(&Project::at(&self.project).unwrap()).unwrap().history
    }

    pub fn store_git(&self, args: &[&str]) -> String {
        self.git(&[&["--git-dir=.jj/repo/store/.git"], args].concat())
    }

    /// Whether any object or any other file of the store, or an object of its spare, contains `text`.
    pub fn store_contains(&self, text: &str) -> bool {
        self.store_git(&["cat-file", "--batch-all-objects", "--batch"]).contains(text)
            || holds(&picture_of(&self.path(".jj"), &[]), text)
            || self.spare_objects().contains(text)
    }

    /// The folder of each spare.
    pub fn spares(&self) -> Vec<std::path::PathBuf> {
        let entries = fs::read_dir(self.data_folder().join("spares")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The objects of every spare, unpacked.
    pub fn spare_objects(&self) -> String {
        let mut git = self.command_with_path("git");
        self.run(git.current_dir(&self.top).args(["init", "-q", "--bare", "reader"])).ok();
        let read = |spare: &std::path::PathBuf| {
            let mut git = self.command_with_path("git");
            git.current_dir(self.top.join("reader"))
                .env("GIT_OBJECT_DIRECTORY", spare.join("objects"));
            self.run(git.args(["cat-file", "--batch-all-objects", "--batch"])).ok()
        };
        self.spares().iter().filter(|spare| spare.join("objects").exists()).map(read).collect()
    }

    /// Whether anything that fp keeps outside the project contains `text`.
    pub fn home_contains(&self, text: &str) -> bool {
        self.spare_objects().contains(text) || holds(&picture_of(&self.home, &[]), text)
    }

    /// Where the store keeps a loose object.
    #[cfg(unix)]
    pub fn loose_object(&self, hash: &str) -> std::path::PathBuf {
        self.path(".jj/repo/store/.git/objects").join(&hash[..2]).join(&hash[2..])
    }

    /// The store's files with this extension, which is `pack` or `idx`.
    pub fn packs(&self, extension: &str) -> Vec<std::path::PathBuf> {
        let entries = fs::read_dir(self.path(".jj/repo/store/.git/objects/pack")).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
    }

    /// What `fp check --verify` says of the store.
    pub fn verified(&self) -> Value {
        self.fp(&["check", "--verify", "--json"]).json()["store"].clone()
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        assert_eq!(self.verified()["todo"], serde_json::json!([]));
    }

    /// A sandbox with a copy of this one's project.
    #[cfg(unix)]
    pub fn copy(&self) -> Self {
        let is_off = self.data_folder().join("off").exists();
        let copy = if is_off { Self::new().without_spare() } else { Self::new() };
        copy.run(copy.command_with_path("cp").arg("-a").arg(self.path(".")).arg(&copy.project))
            .ok();
        copy.pass_minutes(10);
        copy
    }

    /// Cuts a file to zero bytes, as a power cut does.
    #[cfg(unix)]
    pub fn empty_out(&self, path: impl AsRef<Path>) {
        self.remove(&path);
        self.write(&path, "");
    }

    pub fn commit_all(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", message]);
    }

    pub fn mkdir(&self, path: &str) {
        fs::create_dir_all(self.path(path)).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    #[cfg(unix)]
    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), std::os::unix::fs::PermissionsExt::from_mode(mode))
            .unwrap();
    }

    #[cfg(unix)]
    pub fn symlink(&self, target: impl AsRef<Path>, path: &str) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    /// Runs fp as someone whom permissions bind. Under root, the sandbox is first given to `nobody`.
    #[cfg(unix)]
    pub fn fp_as_user(&self, args: &[&str]) -> Run {
        use std::os::unix::process::CommandExt as _;
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.fp(args);
        }
        let copy = self.top.join("fp");
        // A process of its own copies it: a thread's open handle would leak into others' children.
        self.run(self.command_with_path("cp").arg("-n").arg(crate::harness::FP).arg(&copy)).ok();
        self.run(self.command_with_path("chown").args(["-hR", "65534:65534"]).arg(&self.top)).ok();
        self.run(self.command(copy).uid(NOBODY).gid(NOBODY).args(args))
    }

    /// Runs fp up to the named fail point, does `meanwhile`, and lets it go on.
    #[cfg(all(unix, debug_assertions))]
    pub fn fp_paused_at(
        &self,
        point: &str,
        args: &[&str],
        meanwhile: impl FnOnce(&mut std::process::Child),
    ) -> Run {
        use std::process::Stdio;

        use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
        let mut command = self.command_with_path(crate::harness::FP);
        command
            .args(args)
            .env("FP_TEST_PAUSE_AT", point)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let pid = Pid::from_child(&child);
        let (_, status) = waitpid(Some(pid), WaitOptions::UNTRACED).unwrap().unwrap();
        assert!(status.stopped(), "fp never came to `{point}`");
        meanwhile(&mut child);
        kill_process(pid, Signal::CONT).unwrap();
        self.finished(child.wait_with_output().unwrap())
    }
}
