//! Messages that wait in the store for the next command that has someone to tell.

use std::cell::RefCell;

use anyhow::Result;

use super::dir::StoreDir;
use super::state_files::{self, FileSpec};

pub struct Notices {
    dir: StoreDir,
    own: RefCell<Vec<String>>,
}

impl Notices {
    pub(super) fn of(dir: StoreDir) -> Self {
        Self { dir, own: RefCell::default() }
    }

    pub fn tell_of_damage(&self, file: &FileSpec, advice: &str) -> Result<()> {
        let path = self.dir.own(file);
        let notice = format!("{} was damaged. {} {advice}", path.display(), file.if_damaged);
        self.leave(notice.trim_end().to_owned())
    }

    pub fn leave(&self, notice: String) -> Result<()> {
        let file = self.dir.state_file(state_files::NOTICES);
        let mut notices: Vec<String> = file.load()?.unwrap_or_default();
        notices.retain(|earlier| *earlier != notice);
        notices.push(notice);
        self.own.replace(notices.clone());
        file.save(&notices)
    }

    /// The messages that are waiting. Each is handed out once.
    pub fn take(&self) -> Vec<String> {
        let file = self.dir.state_file(state_files::NOTICES);
        // This writer's own are handed out even while the drive is failing.
        let own = self.own.take();
        let waiting = file.load().ok().flatten().filter(|_| file.remove().is_ok());
        waiting.unwrap_or(own)
    }
}
