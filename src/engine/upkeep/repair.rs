//! The safe choice for each state file that is damaged, and the messages that tell of it.

use anyhow::Result;

use crate::engine::history::{Linkage, Tombstones, read_commit};
use crate::engine::reader::Reader;
use crate::engine::store::{FileSpec, state_files};
use crate::engine::writer::Writer;

impl Reader {
    /// The state files that the next writer will have to deal with.
    pub fn damaged_state(&self) -> Result<Vec<&'static FileSpec>> {
        self.store.as_ref().map_or(Ok(Vec::new()), |store| store.damaged_state())
    }
}

impl Writer {
    /// Afterwards each state file can be relied on, but for `intent` and `bisect`, which are left
    /// to whoever settles them.
    pub fn mend_state(&self) -> Result<()> {
        let mut damaged = self.dir.damaged_state()?;
        damaged.retain(|file| ![state_files::INTENT, state_files::BISECT].contains(file));
        // The others' messages go there.
        damaged.sort_by_key(|file| *file != state_files::NOTICES);
        for file in damaged {
            match file {
                state_files::FORMAT => self.dir.state_format()?,
                state_files::SAFE => self.recall_safe_rules(true)?,
                state_files::OVERRIDES => {
                    self.keep_ignoring_what_was_left_out(Default::default())?
                }
                state_files::FORGOTTEN => self.forget_what_is_unlisted()?,
                _ => self.dir.state_file(file).remove()?,
            }
            self.tell_of_damage(file, "")?;
        }
        if !self.dir.state_file(state_files::SAFE).exists()? {
            self.recall_safe_rules(false)?;
        }
        self.dir.note_birth()
    }

    pub fn forget_what_is_unlisted(&self) -> Result<()> {
        let (objects, records) = (&self.objects, &self.history.records);
        let mut tombstones = Tombstones::default();
        // A commit that was not read may lead to any other.
        if records.iter().all(|record| record.linkage != Linkage::Unknown) {
            let commits = objects.all_commits()?.into_iter();
            tombstones.0.extend(commits.filter_map(|it| Some(read_commit(objects, it).ok()?.0.id)));
            records.iter().for_each(|record| _ = tombstones.0.remove(&record.id));
        }
        let file = self.dir.state_file(state_files::FORGOTTEN);
        if tombstones.0.is_empty() { file.remove() } else { file.save(&tombstones) }
    }

    pub fn tell_of_damage(&self, file: &FileSpec, advice: &str) -> Result<()> {
        let path = self.dir.own(file);
        let notice = format!("{} was damaged. {} {advice}", path.display(), file.if_damaged);
        self.leave_notice(notice.trim_end().to_owned())
    }

    /// Keeps a message for the next command that has someone to tell.
    pub fn leave_notice(&self, notice: String) -> Result<()> {
        let file = self.dir.state_file(state_files::NOTICES);
        let mut notices: Vec<String> = file.load()?.unwrap_or_default();
        notices.retain(|earlier| *earlier != notice);
        notices.push(notice);
        self.notices.replace(notices.clone());
        file.save(&notices)
    }

    /// The messages that are waiting. Each is handed out once.
    pub fn take_notices(&self) -> Vec<String> {
        let file = self.dir.state_file(state_files::NOTICES);
        // This writer's own are handed out even while the drive is failing.
        let own = self.notices.take();
        let waiting = file.load().ok().flatten().filter(|_| file.remove().is_ok());
        waiting.unwrap_or(own)
    }
}
