//! The last hook failure in each project. It is kept outside the project, because the trouble may
//! be the store, or that there must not be one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agents::machine::Machine;
use crate::base::environment::{DAY_MS, now_ms};
use crate::base::text::{age, inert_lines};

/// How long a failure is still shown once hooks work again, and how often a refusal is rethought.
const MEMORY_MS: i64 = DAY_MS;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookFailure {
    pub message: String,
    pub speedster: String,
    pub unix_ms: i64,
    /// Whether a hook has succeeded since.
    pub recovered: bool,
    /// For a project that is too big: a fingerprint of what could change that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refused_at: Option<String>,
}

impl HookFailure {
    pub fn describe(&self) -> String {
        let since = if self.recovered { " (hooks have worked since)" } else { "" };
        let age = age(self.unix_ms, now_ms());
        let line = format!("A hook of {} failed {age}{since}: {}", self.speedster, self.message);
        inert_lines(&line).into_owned()
    }
}

pub struct FailureLog {
    file: Option<PathBuf>,
    pub last: Option<HookFailure>,
}

impl FailureLog {
    pub fn of(root: &Path) -> Self {
        let name = format!("{:08x}.json", crc32fast::hash(root.as_os_str().as_encoded_bytes()));
        let file =
            Machine::current().ok().map(|machine| machine.own_folder().join("failures").join(name));
        let last =
            file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        let is_news = |last: &HookFailure| !last.recovered || now_ms() - last.unix_ms < MEMORY_MS;
        Self { file, last: last.filter(is_news) }
    }

    /// Whether the project was found too big, and nothing has happened to change that.
    pub fn still_refuses(&self, fingerprint: impl FnOnce() -> String) -> bool {
        self.last.as_ref().is_some_and(|last| {
            // A refusal from the future would silence the hooks until the clock caught up.
            let is_fresh = !last.recovered && (0..MEMORY_MS).contains(&(now_ms() - last.unix_ms));
            is_fresh && last.refused_at.as_ref().is_some_and(|then| *then == fingerprint())
        })
    }

    /// Tells whether the user has yet to hear of it.
    pub fn record(self, speedster: &str, message: &str, refused_at: Option<String>) -> bool {
        let is_known = self.last.as_ref().is_some_and(|last| {
            last.message == message
                || !last.recovered && last.refused_at.is_some() && refused_at.is_some()
        });
        let (message, speedster) = (message.to_owned(), speedster.to_owned());
        self.save(&HookFailure {
            message,
            speedster,
            unix_ms: now_ms(),
            recovered: false,
            refused_at,
        });
        !is_known
    }

    pub fn succeed(self) {
        if let Some(last) = self.last.clone().filter(|last| !last.recovered) {
            self.save(&HookFailure { recovered: true, ..last });
        }
    }

    /// If even this fails, the user is warned every time instead of once.
    fn save(&self, failure: &HookFailure) {
        let (Some(file), Ok(json)) = (&self.file, serde_json::to_vec(failure)) else { return };
        file.parent().map(fs::create_dir_all);
        fs::write(file, json).ok();
    }
}
