//! The `.fp/safe` files that have a say in a project, and the store's copies of them, which stay
//! in force when `git clean` removes one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use super::rule_files::read_own;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, StoreDir, state_files};
use crate::model::anchors::History;
use crate::model::coverage::patterns;

/// Stands for the main work tree of a linked one. No folder in a project has this path.
const MAIN_WORK_TREE: &str = "/";

/// By the folder that holds the `.fp`.
type Texts = BTreeMap<String, String>;

pub struct SafeFiles {
    copies: Texts,
    /// The files that have been read since the copies were.
    found: Mutex<Texts>,
}

fn copies_in(store: Option<&StoreDir>) -> Result<Texts> {
    Ok(store.map_or(Ok(None), |dir| dir.state_file(state_files::SAFE).load())?.unwrap_or_default())
}

impl SafeFiles {
    pub fn of(store: Option<&StoreDir>) -> Result<Self> {
        Ok(Self { copies: copies_in(store)?, found: Mutex::default() })
    }

    /// The rules for the whole project: the main work tree's, and then its own.
    pub fn outermost(&self, project: &Project) -> Result<String> {
        let text = |root| self.read(if root == project.root() { "" } else { MAIN_WORK_TREE }, root);
        project.setting_roots().map(text).collect()
    }

    /// The rules of `folder`, which is at `place`.
    pub fn read(&self, folder: &str, place: &Path) -> Result<String> {
        let text = match read_own(&place.join(".fp").join("safe"))? {
            None if !folder.is_empty() => copies_in(StoreDir::find(place)?.as_ref())?.remove(""),
            text => text,
        };
        let Some(text) = text else { return Ok(self.copy(folder)) };
        self.found.lock().unwrap().insert(folder.to_owned(), text.clone());
        Ok(text)
    }

    pub fn copy(&self, folder: &str) -> String {
        self.copies.get(folder).cloned().unwrap_or_default()
    }

    /// The copies, with what has been read since.
    pub fn texts(&self) -> Texts {
        self.copies.clone().into_iter().chain(self.found.lock().unwrap().clone()).collect()
    }

    /// Those of nested projects.
    pub fn nested(&self) -> impl Iterator<Item = (String, String)> + use<> {
        self.texts().into_iter().filter(|(folder, _)| !["", MAIN_WORK_TREE].contains(&&**folder))
    }

    /// Brings the copies up to date with what has been read.
    pub fn keep(&self, root: &Path, store: &LockedStore) -> Result<()> {
        let mut copies = self.texts();
        copies.retain(|folder, _| !matches!(disk::look(&root.join(folder)), Ok(None)));
        if copies == self.copies {
            Ok(())
        } else {
            store.dir.state_file(state_files::SAFE).save(&copies)
        }
    }
}

/// Takes the copies from the newest anchor, whose rules may be older than theirs. So if their
/// file `is_damaged`, the `.fp/safe` files must be there to correct them.
pub fn recall_safe_rules(
    project: &Project,
    history: &History,
    store: &LockedStore,
    is_damaged: bool,
) -> Result<()> {
    let newest = history.snapshot_at(history.records.len().checked_sub(1));
    let texts = newest.map(|files| files.meta.gaps.safe).unwrap_or_default();
    let file = store.dir.state_file(state_files::SAFE);
    let has_file = |folder: &str| safe_file_of(project, folder).is_file();
    let is_backed = has_file("") || !texts.is_empty() && texts.keys().all(|it| has_file(it));
    if is_damaged && !is_backed {
        let known: Vec<_> = texts.values().flat_map(|text| patterns::rules(text)).collect();
        return Err(problem(
            format!(
                "{} is damaged, and it was the only copy of the rules of a `.fp/safe` that is gone. Nothing is sealed, since that could store a secret. The last anchor knew these: {}",
                file.path().display(),
                if known.is_empty() { "none".to_owned() } else { known.join(" ") }
            ),
            "Write `.fp/safe` again, even if empty, then run `fp anchor`.",
        ));
    }
    if !is_damaged && !texts.is_empty() && !is_backed {
        let gone =
            format!("{} was gone. The rules are those of the last anchor", file.path().display());
        store.notices.leave(gone + ", and `fp status` lists them.")?;
    }
    if is_damaged || !texts.is_empty() { file.save(&texts) } else { Ok(()) }
}

fn safe_file_of(project: &Project, folder: &str) -> PathBuf {
    let place = match folder {
        MAIN_WORK_TREE => project.setting_roots().next().unwrap_or(project.root()).to_owned(),
        folder => project.root().join(folder),
    };
    place.join(".fp").join("safe")
}

/// The patterns of each `.fp/safe` that is gone, which are in force all the same.
pub fn kept_safe_rules(project: &Project) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for (folder, text) in copies_in(project.store()?.as_ref())? {
        let origin = match folder.as_str() {
            "" => String::new(),
            MAIN_WORK_TREE => " (in the main work tree)".to_owned(),
            nested => format!(" (in {nested})"),
        };
        if !safe_file_of(project, &folder).exists() {
            rules.extend(patterns::rules(&text).map(|rule| format!("{rule}{origin}")));
        }
    }
    Ok(rules)
}
