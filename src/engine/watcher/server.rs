//! The watcher's own life: answering, and leaving when it is of no more use.

use std::io::Write as _;
use std::os::fd::{AsFd as _, FromRawFd as _, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::events::Events;
use super::messages::{self, Request, WatcherStatus};
use super::socket::{self, View};
use crate::base::environment::watcher_idle_time;
use crate::engine::fs::stat::Stat;
use crate::engine::fs::{disk, write};
use crate::engine::store::StoreDir;
use crate::model::scan::Stamp;

/// As long as a turn may go without a step.
const IDLE: Duration = Duration::from_secs(30 * 60);
/// How often it looks whether it is still wanted.
const ROUND: Duration = Duration::from_secs(2);
/// Between two readings of the queue, so that a program that writes all the time costs little.
const LULL: Duration = Duration::from_millis(10);
/// For a hook that has connected and says nothing.
const PATIENCE: Duration = Duration::from_secs(1);

/// A file as it was when the watcher started.
struct Witness(PathBuf, Stamp);

impl Witness {
    fn of(place: PathBuf) -> Option<Self> {
        let stamp = Stat::of(&place.metadata().ok()?).stamp;
        Some(Self(place, stamp))
    }

    fn is_unchanged(&self) -> bool {
        Self::of(self.0.clone()).is_some_and(|now| now.1 == self.1)
    }
}

struct Server<'a> {
    root: &'a Path,
    view: View,
    events: Events,
    missed: usize,
    last_used: Instant,
}

/// Listens on the socket that is its stdin.
pub fn serve(root: &Path, allowance: usize) -> Result<()> {
    close_inherited_files()?;
    let listener = UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr().context("Only a hook starts a watcher")?;
    let place = socket::places_for(root).next().and_then(Witness::of);
    let place = place.context("Its socket has gone")?;
    let program = Witness::of(std::env::current_exe()?).context("fp has gone")?;
    let served = Events::new(root.to_owned(), allowance).and_then(|events| {
        let (view, last_used) = (View::of(root)?, Instant::now());
        let server = Server { root, view, events, missed: 0, last_used };
        server.run(&listener, || place.is_unchanged() && program.is_unchanged())
    });
    if place.is_unchanged() {
        write::discard(&place.0)?;
    }
    served
}

/// An agent may have left a pipe or a lock open for its hook, and be waiting for that to be closed.
fn close_inherited_files() -> Result<()> {
    let folder = Path::new("/proc/self/fd");
    for name in disk::names_in(folder)? {
        // The one through which they were listed is closed already.
        if let Some(number) =
            name.parse().ok().filter(|&it| it > 2 && folder.join(&name).is_symlink())
        {
            // SAFETY: it is open, and nothing in this process has opened a file yet.
            drop(unsafe { OwnedFd::from_raw_fd(number) });
        }
    }
    Ok(())
}

impl Server<'_> {
    fn run(mut self, listener: &UnixListener, is_installed: impl Fn() -> bool) -> Result<()> {
        let (mut last_round, timeout) = (Instant::now(), Timespec::try_from(ROUND)?);
        let lull = Timespec::try_from(LULL)?;
        loop {
            let mut ready = [
                PollFd::new(listener, PollFlags::IN),
                PollFd::new(&self.events.inotify, PollFlags::IN),
            ];
            rustix::io::retry_on_intr(|| poll(&mut ready, Some(&timeout)))?;
            if ready[0].revents().is_empty() {
                self.events.drain()?;
                rustix::io::retry_on_intr(|| {
                    poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&lull))
                })?;
            } else {
                self.answer(listener.accept()?.0)?;
            }
            if last_round.elapsed() >= ROUND {
                last_round = Instant::now();
                if !is_installed() || !self.is_wanted() {
                    return Ok(());
                }
            }
        }
    }

    fn is_wanted(&self) -> bool {
        self.last_used.elapsed() < watcher_idle_time().unwrap_or(IDLE)
            && View::of(self.root).is_ok_and(|view| view == self.view)
            && StoreDir::find(self.root).is_ok_and(|store| store.is_some())
    }

    /// A hook that gets no answer walks.
    fn answer(&mut self, mut connection: UnixStream) -> Result<()> {
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        let heard = socket::is_own(&connection).then(|| messages::read(&connection).ok());
        let Some((view, request)): Option<(Option<View>, _)> = heard.flatten() else {
            return Ok(());
        };
        self.events.drain()?;
        let reply = match request {
            Request::Status => Some(postcard::to_stdvec(&self.status())?),
            _ if view.as_ref() != Some(&self.view) => None,
            Request::News(mark) => {
                self.last_used = Instant::now();
                Some(postcard::to_stdvec(&self.events.news_since(mark))?)
            }
            Request::WatchOnly(folders) => self.events.watch_only(folders).map(|()| None)?,
            Request::WatchToo(folders) => self.events.watch_too(folders).map(|()| None)?,
            Request::Missed(changes) => {
                self.missed += changes;
                None
            }
        };
        reply.map(|reply| connection.write_all(&reply));
        Ok(())
    }

    fn status(&self) -> WatcherStatus {
        let Events { allowance, is_starved, .. } = self.events;
        let (pid, folders) = (std::process::id(), self.events.folders());
        WatcherStatus { pid, folders, allowance, is_starved, missed: self.missed }
    }
}
