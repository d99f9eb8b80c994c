//! The watches on a project's folders, and the paths that they have reported.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::messages::{MOST_PATHS, Mark, News};
use crate::model::files::path;

const WANTED: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

/// After these, a name no longer leads to the folder that was watched under it.
const RENAMING: ReadFlags = ReadFlags::CREATE
    .union(ReadFlags::DELETE)
    .union(ReadFlags::MOVED_FROM)
    .union(ReadFlags::MOVED_TO);

pub struct Events {
    root: PathBuf,
    pub inotify: OwnedFd,
    watches: BTreeMap<String, i32>,
    folders: HashMap<i32, String>,
    pub allowance: usize,
    pub is_starved: bool,
    now: Mark,
    /// Each path with the count of events when it last changed.
    changed: HashMap<String, u64>,
    /// The earliest count since which those are all.
    known_since: u64,
}

impl Events {
    pub fn new(root: PathBuf, allowance: usize) -> Result<Self> {
        Ok(Self {
            root,
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            watches: BTreeMap::new(),
            folders: HashMap::new(),
            allowance,
            is_starved: false,
            now: Mark { watcher: getrandom::u64()?, events: 0 },
            changed: HashMap::new(),
            known_since: 0,
        })
    }

    pub fn folders(&self) -> usize {
        self.watches.len()
    }

    /// A write has queued its event by the time that it returns, so an empty queue is a barrier.
    pub fn drain(&mut self) -> Result<()> {
        let (mut buffer, inotify) = ([MaybeUninit::uninit(); 1 << 16], self.inotify.try_clone()?);
        let mut reader = inotify::Reader::new(inotify, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) => self.hear(event.wd(), event.events(), event.file_name())?,
                Err(Errno::AGAIN) => return Ok(()),
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn hear(&mut self, watch: i32, what: ReadFlags, name: Option<&std::ffi::CStr>) -> Result<()> {
        if what.contains(ReadFlags::QUEUE_OVERFLOW) {
            self.lose_track();
        }
        let Some(folder) = self.folders.get(&watch) else { return Ok(()) };
        match name.map(|name| name.to_str().map(|name| path::join(folder, name))) {
            Some(Ok(path)) => {
                if what.intersects(RENAMING) {
                    self.unwatch_within(&path);
                }
                self.note(path);
            }
            Some(Err(_)) => self.note(folder.clone()),
            None if !what.contains(ReadFlags::IGNORED) => {}
            None if folder.is_empty() => bail!("The project has gone"),
            None => {
                let folder = folder.clone();
                self.unwatch_within(&folder);
                self.note(folder);
            }
        }
        Ok(())
    }

    fn note(&mut self, path: String) {
        self.now.events += 1;
        self.changed.insert(path, self.now.events);
        if self.changed.len() > MOST_PATHS {
            self.changed.clear();
            self.known_since = self.now.events;
        }
    }

    /// Folders may have moved unseen, so the watches are no good either.
    fn lose_track(&mut self) {
        self.unwatch_within("");
        self.note(String::new());
    }

    fn unwatch_within(&mut self, place: &str) {
        let inside = self.watches.range(path::join(place, "")..).map(|(folder, _)| folder);
        let inside: Vec<_> = inside.take_while(|it| path::is_within(it, place)).cloned().collect();
        inside.iter().map(String::as_str).chain([place]).for_each(|folder| self.unwatch(folder));
    }

    fn unwatch(&mut self, folder: &str) {
        if let Some(watch) = self.watches.remove(folder) {
            self.folders.remove(&watch);
            // That of a deleted folder has ended by itself.
            inotify::remove_watch(&self.inotify, watch).ok();
        }
    }

    pub fn watch_only(&mut self, folders: Vec<String>) -> Result<()> {
        let wanted: HashSet<_> = folders.iter().collect();
        let others: Vec<_> =
            self.watches.keys().filter(|it| !wanted.contains(it)).cloned().collect();
        others.iter().for_each(|folder| self.unwatch(folder));
        self.watch_too(folders)
    }

    /// Fails past the allowance. The next step that walks starts a watcher with a new one.
    pub fn watch_too(&mut self, mut folders: Vec<String>) -> Result<()> {
        folders.retain(|folder| !self.watches.contains_key(folder));
        ensure!(self.watches.len() + folders.len() <= self.allowance, "There are too many folders");
        for folder in folders {
            if self.is_starved {
                break;
            }
            match inotify::add_watch(&self.inotify, self.root.join(&folder), WANTED) {
                // It has been moved here since the queue was drained.
                Ok(watch) if self.folders.contains_key(&watch) => self.lose_track(),
                Ok(watch) => {
                    self.folders.insert(watch, folder.clone());
                    self.watches.insert(folder.clone(), watch);
                }
                // No scan can list it either. It is asked for again by the next.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::LOOP) => {}
                Err(_) => {
                    self.is_starved = true;
                    self.lose_track();
                }
            }
            self.note(folder);
        }
        Ok(())
    }

    /// What came before `mark` is forgotten.
    pub fn news_since(&mut self, mark: Option<Mark>) -> News {
        let is_known = |mark: &Mark| {
            mark.watcher == self.now.watcher && mark.events >= self.known_since && !self.is_starved
        };
        let since = mark.filter(is_known).map(|mark| mark.events);
        self.known_since = since.unwrap_or(self.now.events);
        self.changed.retain(|_, events| *events > self.known_since);
        News { mark: self.now, paths: since.map(|_| self.changed.keys().cloned().collect()) }
    }
}
