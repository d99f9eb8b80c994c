//! The process that tells a step which paths have changed, so that it need not walk the project.
//!
//! It knows nothing of rules or anchors: scans tell it which folders to watch, and ask what has
//! happened there since a mark. Where it cannot tell, or does not answer, the step walks.

#[cfg(target_os = "linux")]
mod events;
mod messages;
#[cfg(target_os = "linux")]
mod server;
#[cfg(target_os = "linux")]
mod socket;

use std::path::Path;

use serde::de::DeserializeOwned;

use self::messages::Request;
pub use self::messages::{MOST_PATHS, Mark, News, WatcherStatus};
#[cfg(target_os = "linux")]
pub use self::server::serve;
use crate::base::environment::watch_from;
use crate::model::scan::Route;

/// With fewer, a walk takes no longer than the rest of a step.
const FEWEST_FILES: u64 = 2000;

/// The watcher of the project at a root, whether or not one is running.
pub struct Watcher<'a>(&'a Path);

impl<'a> Watcher<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self(root)
    }

    pub fn is_worth(route: &Route) -> bool {
        cfg!(target_os = "linux") && route.files >= watch_from().unwrap_or(FEWEST_FILES)
    }

    /// Unless one is there, or it would take too many of the user's watches. Needs the store's lock.
    pub fn start(&self, route: &Route) {
        #[cfg(target_os = "linux")]
        if socket::start(self.0, route.folders.len()).is_ok() {
            self.watch_only(route);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = route;
    }

    /// `None` if there is no answer.
    pub fn news_since(&self, mark: Option<Mark>) -> Option<News> {
        self.ask(Request::News(mark))
    }

    pub fn status(&self) -> Option<WatcherStatus> {
        self.ask(Request::Status)
    }

    /// These two say whether it has been told.
    pub fn watch_only(&self, route: &Route) -> bool {
        self.send(Request::WatchOnly(route.folders.clone())).is_some()
    }

    pub fn watch_too(&self, folders: Vec<String>) -> bool {
        self.send(Request::WatchToo(folders)).is_some()
    }

    pub fn note_missed(&self, changes: usize) {
        self.send(Request::Missed(changes));
    }

    fn ask<T: DeserializeOwned>(&self, request: Request) -> Option<T> {
        messages::read(self.send(request)?).ok()
    }

    fn send(&self, request: Request) -> Option<impl std::io::Read> {
        #[cfg(target_os = "linux")]
        return socket::send(self.0, request).ok();
        #[cfg(not(target_os = "linux"))]
        return (self.0, request, None::<std::io::Empty>).2;
    }
}

#[cfg(not(target_os = "linux"))]
pub fn serve(_: &Path, _: usize) -> anyhow::Result<()> {
    anyhow::bail!("Only Linux has a watcher")
}
