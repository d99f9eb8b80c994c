//! When each agent was last heard from. The time of an empty file says so, which costs a hook next
//! to nothing and cannot be half written.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use crate::agents::machine::Machine;
use crate::base::environment::{now_ms, unix_ms};
use crate::model::turn::{Event, EventKind};

#[derive(Clone, Copy)]
pub enum Sighting {
    Turn,
    /// A session that may have had no turn.
    Session,
    /// Setup has written its hooks. The file that they are in changes for other reasons too.
    Wiring,
}

impl Sighting {
    fn file(self, machine: &Machine, slug: &str) -> PathBuf {
        let ending = match self {
            Self::Turn => "turn",
            Self::Session => "session",
            Self::Wiring => "wiring",
        };
        machine.own_folder().join("seen").join(format!("{slug}.{ending}"))
    }

    pub fn last_ms(self, machine: &Machine, slug: &str) -> Option<i64> {
        self.file(machine, slug).metadata().and_then(|file| file.modified()).ok().map(unix_ms)
    }

    /// Nothing is noted before setup has made fp's own folder, or if it cannot be written.
    pub fn note(self, slug: &str) -> Option<()> {
        let path = self.file(&Machine::current().ok()?, crate::agents::find(slug)?.slug());
        let open = || File::options().create(true).truncate(false).write(true).open(&path);
        let file =
            open().or_else(|_| fs::create_dir(path.with_file_name("")).and_then(|()| open()));
        file.ok()?.set_modified(UNIX_EPOCH + Duration::from_millis(now_ms().try_into().ok()?)).ok()
    }
}

pub fn note(event: &Event) {
    let sighting = if event.kind == EventKind::Leave { Sighting::Session } else { Sighting::Turn };
    sighting.note(&event.speedster);
}
