//! Reaching a watcher, and starting one. Its socket is in a folder of the user's and not in the
//! project, where it would trouble whatever copies that.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::net::Shutdown;
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use rustix::fs::inotify;
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};
use socket2::{Domain, SockAddr, Socket, Type};

use super::messages::{self, Request, WatcherStatus};
use crate::base::environment::{detach_reading, users_command};
use crate::base::quick_hash::quick_hash;
use crate::engine::fs::{disk, write};
use crate::engine::spare::DataFolder;

/// After this long, walking is the quicker way.
const PATIENCE: Duration = Duration::from_millis(50);
/// All of a user's watchers together take no more than this part of the watches.
const SHARE: usize = 4;
const MOST_WATCHERS: usize = 8;

/// What a process finds at a project's path. In a sandbox that may be other files.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct View([u64; 3]);

impl View {
    pub fn of(root: &Path) -> Result<Self> {
        let (root, mounts) = (root.metadata()?, fs::metadata("/proc/self/ns/mnt")?);
        Ok(Self([root.dev(), root.ino(), mounts.ino()]))
    }
}

/// A hook may have been started without the variable that names the first.
fn folders() -> impl Iterator<Item = PathBuf> {
    let runtime = dirs::runtime_dir().filter(|it| it.is_dir()).map(|it| it.join("flashpoint"));
    let data = DataFolder::of_user().ok().map(|data| data.path().to_owned());
    runtime.into_iter().chain(data).map(|folder| folder.join("watchers"))
}

/// Each version of fp has watchers of its own.
fn name_for(root: &Path) -> String {
    format!("{:016x}", quick_hash((env!("CARGO_PKG_VERSION"), root)))
}

pub fn places_for(root: &Path) -> impl Iterator<Item = PathBuf> {
    folders().map(|folder| folder.join(name_for(root)))
}

/// A socket's address holds only 107 bytes, so it leads through the open folder.
fn with_address<T>(
    place: &Path,
    work: impl FnOnce(&str) -> std::io::Result<T>,
) -> std::io::Result<T> {
    let folder = fs::File::open(place.with_file_name(""))?;
    let name = place.file_name().unwrap_or_default().display();
    work(&format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))
}

fn connect(place: &Path) -> std::io::Result<UnixStream> {
    with_address(place, |address| {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket.connect(&SockAddr::unix(address)?)?;
        Ok(OwnedFd::from(socket).into())
    })
}

pub fn is_own(connection: &UnixStream) -> bool {
    socket_peercred(connection).is_ok_and(|peer| peer.uid == geteuid())
}

fn say(mut connection: UnixStream, view: Option<View>, request: Request) -> Result<UnixStream> {
    ensure!(is_own(&connection), "The watcher is another user's");
    connection.write_all(&postcard::to_stdvec(&(view, request))?)?;
    connection.shutdown(Shutdown::Write)?;
    Ok(connection)
}

pub fn send(root: &Path, request: Request) -> Result<UnixStream> {
    let connection = places_for(root).find_map(|place| connect(&place).ok());
    say(connection.context("There is no watcher")?, Some(View::of(root)?), request)
}

/// The sockets at which something listens. Those that a killed watcher has left are removed.
fn living() -> Result<Vec<(PathBuf, UnixStream)>> {
    let mut living = Vec::new();
    for folder in folders() {
        for place in disk::names_in(&folder)?.iter().map(|name| folder.join(name)) {
            match connect(&place) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    write::discard(&place)?
                }
                connected => living.extend(disk::unless_gone(connected)?.map(|it| (place, it))),
            }
        }
    }
    Ok(living)
}

/// How many watches a new watcher of so many folders may take, which leaves it room to grow.
fn allowance(folders: usize, others: Vec<UnixStream>) -> Result<usize> {
    ensure!(others.len() < MOST_WATCHERS, "There are too many watchers");
    let limit: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_user_watches")?.trim().parse()?;
    let mut room = limit / SHARE;
    for other in others {
        let status: WatcherStatus = messages::read(say(other, None, Request::Status)?)?;
        room = room.saturating_sub(status.allowance);
    }
    ensure!(folders < room, "There are too few watches");
    Ok(room.min(folders + folders / 2 + 500))
}

/// It gets its socket as stdin, so it can be spoken to at once.
pub fn start(root: &Path, folders: usize) -> Result<()> {
    let (places, others): (Vec<_>, Vec<_>) = living()?.into_iter().unzip();
    ensure!(!places.iter().any(|it| it.ends_with(name_for(root))), "It is running already");
    let (allowance, place) = (allowance(folders, others)?, places_for(root).next());
    let place = place.context("The home folder is unknown")?;
    let folder = place.parent().expect("a socket is in a folder");
    write::make_private_folders(folder)?;
    let found = folder.metadata()?;
    ensure!(found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0, "It is not private");
    // The user may have no inotify instance left, and then each step would start one in vain.
    inotify::init(inotify::CreateFlags::CLOEXEC)?;
    let listener = with_address(&place, |address| UnixListener::bind(address))?;
    let mut watcher = users_command(std::env::current_exe()?);
    watcher.current_dir("/").arg("_watch").arg(root).arg(allowance.to_string());
    Ok(detach_reading(&mut watcher, OwnedFd::from(listener).into())?)
}
